//! The kernels refuse exactly the frames and strings that the CPU does, and read the others as it does.
//!
//! Without a GPU they run in the emulator, whose guard pages catch any access out of bounds.

#![no_main]

use gfsst_gpu::diagnostics::{Spread, force_spread};
use gfsst_gpu::{
    DecompressOptions, DeviceBuffer, DeviceDecompressor, DeviceReader, DeviceRowsMut,
    DeviceStrings, Gpu, Result, Selection, Stream,
};
use gfsst_strings::{Predicate, Strings};
use gfsst_testkit::{Index, reseal_frames, reseal_strings};

const LIMIT: usize = 1 << 17;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    gfsst_emulator::install();
    let (gpu, choice) = (Gpu::new(0).unwrap(), input.len() % 2);
    force_spread(Some([Spread::Fine, Spread::Coarse][choice]));
    let mut frames = input.to_vec();
    reseal_frames(&mut frames, Index::Rebuild);
    check_frames(gpu, &frames).unwrap();
    if let Ok(strings) = Strings::from_bytes(reseal_strings(input))
        && strings.len() < 5000
        && strings.decoded_len() < LIMIT as u64
    {
        check_strings(gpu, &strings, ["%e_%", "%a________t%"][choice]).unwrap();
    }
});

fn check_frames(gpu: Gpu, file: &[u8]) -> Result<()> {
    let (options, mut expected) = (DecompressOptions::default().with_threads(1), vec![0; LIMIT]);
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

fn check_strings(gpu: Gpu, strings: &Strings, pattern: &str) -> Result<()> {
    let expected = strings.decode::<i32>();
    let Ok(column) = DeviceStrings::upload(gpu, strings) else {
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
