//! What contexts and streams allocate. It is a binary of its own because it replaces the allocator.

#[path = "it/samples.rs"]
mod samples;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::io::{self, Read, Write};

use gfsst_codec::frame::{Header, Kind};
use gfsst_codec::geometry::MAX_SEGMENT_LEN;
use gfsst_pipeline::{
    Backend, CompressOptions, DecompressOptions, Error, Level, RangeReader, Reader, Writer,
};
use gfsst_testkit::{Example, Index, mutate, reseal_frames};

use self::samples::{compressor, decompressor, frame, mixed, segments_of, text};

#[derive(Clone, Copy, Debug, Default)]
struct Usage {
    allocations: usize,
    held: isize,
    peak: isize,
}

thread_local! {
    // Tests run side by side, and each keeps its contexts on its own thread.
    static USAGE: Cell<Usage> = const { Cell::new(Usage { allocations: 0, held: 0, peak: 0 }) };
}

struct Counting;

// SAFETY: every call goes to the system allocator unchanged, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Usage { allocations, held, peak } = USAGE.get();
        let held = held + layout.size() as isize;
        USAGE.set(Usage { allocations: allocations + 1, held, peak: peak.max(held) });
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        USAGE.set(Usage { held: USAGE.get().held - layout.size() as isize, ..USAGE.get() });
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn usage_of(work: impl FnOnce()) -> Usage {
    USAGE.take();
    work();
    USAGE.take()
}

/// Warms both contexts on some streams, then counts what other streams of those sizes allocate.
macro_rules! assert_warm_calls_allocate_nothing {
    ($compressor:expr, $decompressor:expr) => {
        let (mut compressor, mut decompressor) = ($compressor.unwrap(), $decompressor.unwrap());
        let mut allocations_for = |seed: u64| {
            let inputs = [300_000, 0, 1000, 16_384].map(|len| mixed(seed + len as u64, len));
            let mut frames =
                inputs.each_ref().map(|input| vec![0; compressor.max_compressed_len(input.len())]);
            let mut outputs = inputs.each_ref().map(|input| vec![0; input.len()]);
            let usage = usage_of(|| {
                for (input, (frame, output)) in
                    inputs.iter().zip(frames.iter_mut().zip(&mut outputs))
                {
                    let len = compressor.compress_into(input, frame).unwrap();
                    frame.truncate(len);
                    decompressor.decompress_into(frame, output).unwrap();
                    assert!(decompressor.decompress_into(&frame[..len - 1], output).is_err());
                }
                let results = compressor.compress_batch(&mut pairs(&inputs, &mut frames));
                assert!(results.iter().all(Result::is_ok));
                let results = decompressor.decompress_batch(&mut pairs(&frames, &mut outputs));
                assert!(results.iter().all(Result::is_ok));
            });
            assert!(outputs == inputs);
            usage.allocations
        };
        assert!(allocations_for(1) > 0);
        assert_eq!([1, 2].map(allocations_for), [0, 0]);
    };
}

fn pairs<'a>(
    inputs: &'a [Vec<u8>; 4],
    outputs: &'a mut [Vec<u8>; 4],
) -> [(&'a [u8], &'a mut [u8]); 4] {
    let mut inputs = inputs.iter();
    outputs.each_mut().map(|output| (&inputs.next().unwrap()[..], &mut output[..]))
}

#[test]
fn warm_contexts_on_one_thread_allocate_nothing() {
    let one_thread = CompressOptions::default().with_threads(1);
    let file = frame(&text(9, 9000), &one_thread);
    let table = RangeReader::open(file).unwrap().table(0).unwrap();
    let levels = [Level::Fast, Level::Default, Level::Best];
    let levels = levels.map(|level| one_thread.clone().with_level(level));
    let decoding = DecompressOptions::default().with_threads(1);
    for options in levels.iter().chain([&one_thread.with_table(table).with_segment_size(50_000)]) {
        assert_warm_calls_allocate_nothing!(
            gfsst_core::Compressor::new(options),
            gfsst_core::Decompressor::new(&decoding)
        );
        for backend in [Backend::Cpu, Backend::Auto] {
            assert_warm_calls_allocate_nothing!(
                gfsst_pipeline::Compressor::new(backend, options),
                gfsst_pipeline::Decompressor::new(backend, &decoding)
            );
        }
    }
}

#[test]
fn a_decompressor_is_warm_even_if_its_first_frame_had_no_table() {
    let mut noise = vec![0; 50_000];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    let frames = [noise, text(4, 50_000)].map(|input| frame(&input, &CompressOptions::default()));
    let (mut decompressor, mut output) = (decompressor(1), vec![0; 50_000]);
    let usages = frames.each_ref().map(|frame| {
        usage_of(|| assert_eq!(decompressor.decompress_into(frame, &mut output), Ok(50_000)))
    });
    assert_eq!(usages[1].allocations, 0);
}

#[test]
fn a_writer_holds_its_batch_and_a_tiny_input_costs_little() {
    let mut compressor = compressor(&segments_of(1 << 20).with_level(Level::Fast).with_threads(1));
    let data = text(1, 1 << 20);
    let mut peak_for = |piece: &[u8], pieces| {
        let usage = usage_of(|| {
            let mut writer = Writer::new(&mut compressor, io::sink());
            (0..pieces).for_each(|_| writer.write_all(piece).unwrap());
            writer.finish().unwrap();
        });
        usage.peak
    };
    assert!(peak_for(&data, 48) < 22 << 20);
    assert!(peak_for(&data[..100], 1) < 4096);
}

fn peak_of_reading(source: impl Read, expected: Result<u64, Error>) -> isize {
    let mut reader = Reader::new(decompressor(1), source);
    let mut read = || io::copy(&mut reader, &mut io::sink()).map_err(Error::from);
    usage_of(|| assert_eq!(read(), expected)).peak
}

#[test]
fn a_reader_holds_a_few_blocks_of_a_large_segment() {
    let options = segments_of(MAX_SEGMENT_LEN).with_level(Level::Fast);
    let file = frame(&text(2, 1 << 20).repeat(48), &options);
    assert!(peak_of_reading(&file[..], Ok(48 << 20)) < 16 << 20);
    assert!(peak_of_reading(&frame(b"tiny", &options)[..], Ok(4)) < 16 << 10);
}

#[test]
fn a_reader_allocates_for_bytes_that_arrive_not_for_those_claimed() {
    let skippable = Header { body_len: u32::MAX - 15, ..Header::new(Kind(200)) }.to_bytes();
    let source = skippable.chain(io::repeat(0).take(100 << 20));
    let truncated = |offset| Err(Error::Truncated { offset });
    assert!(peak_of_reading(source, truncated((100 << 20) + 32)) < 16 << 20);
    assert!(peak_of_reading(&skippable[..], truncated(32)) < 16 << 10);

    let file = frame(&text(3, 1 << 20).repeat(8), &segments_of(MAX_SEGMENT_LEN));
    assert!(peak_of_reading(&file[..5000], truncated(5000)) < 32 << 10);
}

#[test]
fn forged_lengths_cause_no_outsized_allocation() {
    let (valid, mut rng) = (Example::small().file, fastrand::Rng::with_seed(1));
    for _ in 0..5000 {
        let mut file = valid.clone();
        mutate(&mut rng, &mut file);
        reseal_frames(&mut file, if rng.bool() { Index::Keep } else { Index::Rebuild });
        let usage = usage_of(|| {
            let whole = decompressor(1).decompress(&file).is_ok();
            let streamed = io::copy(&mut Reader::new(decompressor(1), &file[..]), &mut io::sink());
            assert_eq!(streamed.is_ok(), whole);
            let range = RangeReader::open(&file).and_then(|file| file.read_at(8000, &mut [0; 500]));
            assert!(range.is_ok() || !whole);
        });
        assert!(usage.peak < 8 * file.len() as isize + (64 << 10), "{usage:?}");
    }
}
