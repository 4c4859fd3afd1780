//! Launches, waits and memory.

use gfsst_gpu::diagnostics::count_calls;
use gfsst_gpu::{CompressOptions, DeviceBuffer, Error, Level, Phase, Stream};

use crate::frames::Contexts;
use crate::{gpu, noise, table, text, upload};

#[test]
fn a_warm_context_allocates_nothing_and_waits_once() {
    let input = upload(&text(1, 400_000), 0);
    let mut frame = DeviceBuffer::new(gpu(), 500_000).unwrap();
    let mut output = DeviceBuffer::new(gpu(), 400_000).unwrap();
    let Contexts { mut compressor, mut decompressor, .. } =
        Contexts::new(&CompressOptions::default());
    for is_warm in [false, true] {
        let (from, to) = (input.slice(..).unwrap(), frame.slice_mut(..).unwrap());
        let (len, packing) = count_calls(|| compressor.compress_into(Stream::DEFAULT, from, to));
        let (from, to) = (frame.slice(..len.unwrap()).unwrap(), output.slice_mut(..).unwrap());
        let (len, unpacking) =
            count_calls(|| decompressor.decompress_into(Stream::DEFAULT, from, to));
        assert_eq!(len, Ok(400_000));
        assert_eq!([packing, unpacking].map(|counts| counts.allocations == 0), [is_warm; 2]);
        assert!(!is_warm || [packing.waits, unpacking.waits] == [1, 1]);
    }
    let phases: Vec<_> = compressor.stats().phases().map(|(phase, _)| phase).collect();
    use Phase::*;
    assert_eq!(phases, [TableGeneration, Precomputation, Encoding, Postprocessing]);
    assert!(!decompressor.stats().time(Decoding).is_zero());
}

#[test]
fn scratch_stays_within_its_bound() {
    let changing = [text(2, 140_000), noise(2, 140_000), vec![b'x'; 140_000]].concat();
    let defaults = CompressOptions::default;
    let ready = defaults().with_table(table(["a"]));
    for options in [
        defaults(),
        defaults().with_level(Level::Best),
        defaults().with_segment_size(30_000),
        ready,
    ] {
        for len in [0, 1, 5000, changing.len()] {
            let Contexts { mut compressor, .. } = Contexts::new(&options);
            let input = upload(&changing[..len], 0);
            let mut frame = DeviceBuffer::new(gpu(), compressor.max_compressed_len(len)).unwrap();
            let (from, to) = (input.slice(..).unwrap(), frame.slice_mut(..).unwrap());
            let (result, counts) =
                count_calls(|| compressor.compress_into(Stream::DEFAULT, from, to));
            result.unwrap();
            assert!(
                counts.device_bytes <= compressor.scratch_len(len) as u64,
                "{len}: {options:?}"
            );
        }
    }
}

#[test]
fn a_buffer_larger_than_the_device_is_refused() {
    let huge = DeviceBuffer::<u8>::new(gpu(), 1 << 50).map(drop);
    assert_eq!(huge, Err(Error::OutOfDeviceMemory { requested: 1 << 50 }));
}

#[test]
fn running_out_of_device_memory_leaves_the_context_usable() {
    // Only the emulator can be made to run out at each allocation in turn.
    gfsst_emulator::run_alone(|| {
        let text = text(3, 100_000);
        let (input, mut frame) = (upload(&text, 0), DeviceBuffer::new(gpu(), 120_000).unwrap());
        let Contexts { mut compressor, .. } = Contexts::new(&CompressOptions::default());
        let mut compress = |limit: usize| {
            let _limit = gfsst_emulator::limit_memory(220_000 + limit).unwrap();
            let (from, to) = (input.slice(..).unwrap(), frame.slice_mut(..).unwrap());
            compressor.compress_into(Stream::DEFAULT, from, to)
        };
        let is_refusal = |result: &_| matches!(result, Err(Error::OutOfDeviceMemory { .. }));
        assert!(is_refusal(&compress(0)));
        let mut results = (0..1 << 30).step_by(10_000).map(compress);
        let len = results.find(|result| !is_refusal(result)).unwrap().unwrap();
        assert!(frame.to_host(..len).unwrap() == gfsst_core::compress(&text).unwrap());
    });
}
