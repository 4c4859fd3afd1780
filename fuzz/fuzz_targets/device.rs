//! The kernels refuse exactly the frames, strings and codes that the CPU does, and read the others as it does.
//!
//! Without a GPU they run in the emulator, whose guard pages catch any access out of bounds.

#![no_main]

use gfsst_core::{Column, SymbolTable};
use gfsst_gpu::diagnostics::{Spread, force_spread};
use gfsst_gpu::{
    DecompressOptions, DeviceBuffer, DeviceDecompressor, DeviceReader, DeviceRowCodec,
    DeviceRowsMut, DeviceStrings, Gpu, Result, Selection, Stream,
};
use gfsst_strings::{Predicate, Strings};
use gfsst_testkit::{Index, reseal_frames, reseal_strings};

const LIMIT: usize = 1 << 17;
/// The table that the seeds name.
const TABLE: &[u8] = include_bytes!("../../crates/gfsst-core/tests/fixtures/v1/rows.table");

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    gfsst_emulator::install();
    let (gpu, choice) = (Gpu::new(0).unwrap(), input.len() % 2);
    force_spread(Some([Spread::Fine, Spread::Coarse][choice]));
    let mut frames = input.to_vec();
    reseal_frames(&mut frames, Index::Rebuild);
    check_frames(gpu, &frames).unwrap();
    if input.len() < 500 {
        check_codes(gpu, input).unwrap();
    }
    let saved = reseal_strings(input);
    if let Ok(strings) = Strings::from_bytes(saved.clone())
        && strings.len() < 5000
        && strings.decoded_len() < LIMIT as u64
    {
        check_strings(gpu, &strings, &saved, ["%e_%", "%a________t%"][choice]).unwrap();
    }
});

fn check_frames(gpu: Gpu, file: &[u8]) -> Result<()> {
    let options = DecompressOptions::default().with_table(SymbolTable::from_bytes(TABLE)?);
    let (options, mut expected) = (options.with_threads(1), vec![0; LIMIT]);
    let len = gfsst_core::Decompressor::new(&options)?.decompress_into(file, &mut expected);
    let (input, mut output) = (DeviceBuffer::from_host(gpu, file)?, DeviceBuffer::new(gpu, LIMIT)?);
    let mut decompressor = DeviceDecompressor::new(gpu, &options)?;
    assert_eq!(
        decompressor.decompress_into(Stream::DEFAULT, input.slice(..)?, output.slice_mut(..)?),
        len
    );
    assert!(len.is_err() || expected.starts_with(&output.to_host(..len?)?));
    Ok(())
}

/// Takes `codes` as those of short rows, under a table for which one byte in four is no code.
fn check_codes(gpu: Gpu, codes: &[u8]) -> Result<()> {
    let table =
        SymbolTable::from_symbols((0..192).map(|code| vec![code; 1 + usize::from(code % 8)]))?;
    let ends = Vec::from_iter((0..=codes.len() as i32).step_by(1 + codes.len() % 12));
    let expected = Column::from_codes(&table, codes, &ends, None).and_then(|rows| rows.decode());
    let (mut bytes, mut offsets) =
        (DeviceBuffer::new(gpu, 8 * codes.len())?, DeviceBuffer::<i32>::new(gpu, ends.len())?);
    let (codes, ends) =
        (DeviceBuffer::from_host(gpu, codes)?, DeviceBuffer::from_host(gpu, &ends)?);
    let len = DeviceRowCodec::new(gpu, &table)?.decode(
        Stream::DEFAULT,
        codes.slice(..)?,
        ends.slice(..)?,
        bytes.slice_mut(..)?,
        offsets.slice_mut(..)?,
    );
    let found = len.and_then(|len| Ok((bytes.to_host(..len)?, offsets.to_host(..)?)));
    assert_eq!(found.ok(), expected.ok());
    Ok(())
}

fn check_strings(gpu: Gpu, strings: &Strings, saved: &[u8], pattern: &str) -> Result<()> {
    let expected = strings.decode::<i32>();
    // The host checks the layout of what it uploads, and a kernel that of what is loaded.
    let saved = DeviceBuffer::from_host(gpu, saved)?;
    let loaded = DeviceStrings::load(gpu, Stream::DEFAULT, saved.slice(..)?);
    assert_eq!(loaded.is_ok(), DeviceStrings::upload(gpu, strings).is_ok());
    let Ok(column) = loaded else {
        assert!(expected.is_err());
        return Ok(());
    };
    let (mut reader, rows) = (DeviceReader::new(gpu)?, strings.len());
    let mut mask = DeviceBuffer::new(gpu, rows.div_ceil(8))?;
    let found =
        reader.matches(Stream::DEFAULT, &column, Predicate::Like(pattern), mask.slice_mut(..)?);
    if expected.is_ok() {
        assert_eq!(
            found.and(mask.to_host(..))?,
            strings.matches(Predicate::Like(pattern))?.as_bytes()
        );
    }
    let indices = DeviceBuffer::from_host(gpu, &Vec::from_iter(0..rows as i32))?;
    for (selection, checks_all) in
        [(Selection::ALL, true), (Selection::gather(indices.slice(..)?), false)]
    {
        let mut bytes = DeviceBuffer::new(gpu, strings.decoded_len() as usize)?;
        let mut offsets = DeviceBuffer::<i32>::new(gpu, rows + 1)?;
        let output = DeviceRowsMut::new(bytes.slice_mut(..)?, offsets.slice_mut(..)?);
        let decoded = reader.decode(
            Stream::DEFAULT,
            &column,
            selection,
            output.with_validity(mask.slice_mut(..)?),
        );
        match &expected {
            Ok(rows) => assert!(
                decoded.and(bytes.to_host(..))? == rows.bytes
                    && offsets.to_host(..)? == rows.offsets
            ),
            Err(_) => assert!(decoded.is_err() || !checks_all),
        }
    }
    Ok(())
}
