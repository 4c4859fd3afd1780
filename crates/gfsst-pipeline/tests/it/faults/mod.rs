//! Damaged, forged and awkward frames, through every reader of every backend.

mod damage;
#[cfg(feature = "gpu")]
mod device;
mod forged;
mod inputs;
mod named;

use std::io::Read;

use fastrand::Rng;
use gfsst_pipeline::{
    Backend, DecompressOptions, Decompressor, Error, RangeReader, Reader, Result, SymbolTable,
    decompressed_len,
};
use gfsst_testkit::reference_decode_with;

/// What surrounds an output, to show a write beyond it.
const CANARY: u8 = 0xA5;

/// The CPU, then the GPU: a real one if there is one, and else the emulator.
fn backends() -> Vec<Backend> {
    if cfg!(feature = "gpu") {
        gfsst_emulator::install();
        return vec![Backend::Cpu, Backend::Gpu];
    }
    vec![Backend::Cpu]
}

/// Every way to read a whole file. The contexts are reused, so they must outlive each error.
struct Readers {
    /// One for each of [`backends`].
    contexts: Vec<Decompressor>,
    unchecked: Vec<Decompressor>,
    /// The GPU, being slow when emulated, sees one file in this many.
    gpu_share: u32,
    rng: Rng,
    /// What every reader gives to frames that name their table.
    table: Option<SymbolTable>,
}

/// The options of a reader that has `table`.
fn reading(table: Option<&SymbolTable>, verify: bool) -> DecompressOptions {
    let options = DecompressOptions::default().with_threads(1).with_block_checksums(verify);
    table.cloned().into_iter().fold(options, DecompressOptions::with_table)
}

impl Readers {
    fn new(gpu_share: u32) -> Self {
        Self::with_table(gpu_share, None)
    }

    fn with_table(gpu_share: u32, table: Option<SymbolTable>) -> Self {
        let contexts = |verify| {
            let options = reading(table.as_ref(), verify);
            backends().into_iter().map(|on| Decompressor::new(on, &options).unwrap()).collect()
        };
        let rng = Rng::with_seed(gpu_share.into());
        Self { contexts: contexts(true), unchecked: contexts(false), gpu_share, rng, table }
    }

    fn open<'a>(&self, file: &'a [u8]) -> Result<RangeReader<&'a [u8]>> {
        match self.table.clone() {
            Some(table) => RangeReader::open_with_table(file, table),
            None => RangeReader::open(file),
        }
    }

    /// Reads `file` in every way, checks that all agree with each other and with the reference
    /// decoder, and returns what the one-shot call says.
    fn read(&mut self, file: &[u8]) -> Result<Vec<u8>> {
        let used = if self.rng.u32(..self.gpu_share) == 0 { self.contexts.len() } else { 1 };
        let whole = agreed(&mut self.contexts[..used], |context| into_exact_buffer(context, file));
        let streamed = agreed(&mut self.contexts[..used], |context| {
            let mut decoded = Vec::new();
            Reader::new(context, file).read_to_end(&mut decoded)?;
            Ok(decoded)
        });
        let unchecked =
            agreed(&mut self.unchecked[..used], |context| into_exact_buffer(context, file));
        #[cfg(feature = "gpu")]
        if used > 1 {
            device::check(file, self.table.as_ref(), [&whole, &unchecked], self.rng.bool());
        }
        let verified = self.open(file).and_then(|reader| reader.verify());

        // With several faults in a file, readers may meet different ones first.
        let symbols = self.table.as_ref().map(|table| Vec::from_iter(table.symbols()));
        let expected = reference_decode_with(file, symbols.as_deref());
        assert!(whole.as_ref().ok() == expected.as_ref(), "one-shot: {:?}", whole.err());
        assert!(streamed.as_ref().ok() == expected.as_ref(), "stream: {:?}", streamed.err());
        assert!(expected.is_none() || unchecked == whole);
        assert_eq!(verified.is_ok(), expected.is_some(), "verify: {verified:?}");
        whole
    }

    /// Checks that `file` is refused, and that a range of it is refused or is that of `original`.
    fn refuse(&mut self, file: &[u8], original: &[u8]) -> Error {
        if let Ok(reader) = self.open(file) {
            assert_eq!(reader.decompressed_len(), original.len() as u64);
            for (start, range) in self.ranges(&reader) {
                assert!(
                    range.is_err()
                        || range.is_ok_and(|range| original[start..].starts_with(&range))
                );
            }
        }
        self.read(file).map(drop).expect_err("a damaged file was accepted")
    }

    /// Checks that `file` gives `decoded`, whole and in ranges.
    fn accept(&mut self, file: &[u8], decoded: &[u8]) {
        assert!(self.read(file).unwrap() == decoded);
        for (start, range) in self.ranges(&self.open(file).unwrap()) {
            assert!(decoded[start..].starts_with(&range.unwrap()));
        }
    }

    /// Reads everything as one range, and a few ranges at random. Gives each with its start.
    fn ranges(&mut self, reader: &RangeReader<&[u8]>) -> [(usize, Result<Vec<u8>>); 4] {
        let total = reader.decompressed_len() as usize;
        assert!(total as u64 <= 8 * reader.compressed_len());
        std::array::from_fn(|number| {
            let start = if number == 0 { 0 } else { self.rng.usize(..=total) };
            let len = if number == 0 { total } else { self.rng.usize(..=total - start).min(3000) };
            let mut range = vec![0; len];
            let read = reader.read_at(start as u64, &mut range);
            (start, read.inspect(|&read| assert_eq!(read, len)).map(|_| range))
        })
    }
}

/// What `read` gives on the CPU, which the GPU must match exactly, errors included.
fn agreed(
    contexts: &mut [Decompressor],
    read: impl FnMut(&mut Decompressor) -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    let mut results = contexts.iter_mut().map(read);
    let cpu = results.next().unwrap();
    for gpu in results {
        assert!(gpu == cpu, "the GPU gave {:?}, and the CPU {:?}", gpu.err(), cpu.as_ref().err());
    }
    cpu
}

fn into_exact_buffer(context: &mut Decompressor, file: &[u8]) -> Result<Vec<u8>> {
    let len = decompressed_len(file)? as usize;
    assert!(len <= 8 * file.len());
    let mut buffer = vec![CANARY; len + 128];
    let written = context.decompress_into(file, &mut buffer[64..][..len]);
    assert!(buffer[..64].iter().chain(&buffer[64 + len..]).all(|&byte| byte == CANARY));
    assert_eq!(written?, len);
    Ok(buffer[64..][..len].to_vec())
}
