//! Launches, waits and memory.

use gfsst_gpu::internal::{HostCompressor, HostDecompressor, count_calls};
use gfsst_gpu::{CompressOptions, DecompressOptions, DeviceBuffer, Error, Level, Phase, Stream};

use crate::frames::Contexts;
use crate::{gpu, noise, table, text, upload};

#[test]
fn a_warm_context_allocates_nothing_and_waits_three_times() {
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
        for counts in [packing, unpacking] {
            assert_eq!((counts.waits, counts.allocations == 0), (3, is_warm));
        }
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
fn running_out_of_device_memory_leaves_the_context_usable() {
    let huge = DeviceBuffer::<u8>::new(gpu(), 1 << 50).map(drop);
    assert_eq!(huge, Err(Error::OutOfDeviceMemory { requested: 1 << 50 }));

    let input = text(3, 100_000);
    let mut compressor = HostCompressor::new(gpu(), &CompressOptions::default()).unwrap();
    let mut frame = vec![0; 120_000];
    // Only the emulator can be made to run out at each allocation in turn.
    let limits = (0..300_000).step_by(20_000).filter_map(gfsst_emulator::limit_memory);
    for _limit in limits {
        let result = compressor.compress_into(&input, &mut frame);
        assert!(matches!(result, Err(Error::OutOfDeviceMemory { .. })), "{result:?}");
    }
    let len = compressor.compress_into(&input, &mut frame).unwrap();
    assert!(frame[..len] == gfsst_core::compress(&input).unwrap());
}

#[test]
fn host_input_of_many_chunks_takes_no_more_device_memory() {
    // A chunk is at most 4,096 windows, so these are a little over two chunks and three.
    let options = CompressOptions::default().with_segment_size(1024).with_table(table::<&str>([]));
    let input = noise(4, 1009).repeat(13_000);
    let device_bytes = [8_400_000, input.len()].map(|len| {
        let mut compressor = HostCompressor::new(gpu(), &options).unwrap();
        let expected =
            gfsst_core::Compressor::new(&options).unwrap().compress(&input[..len]).unwrap();
        let mut frame = vec![0; expected.len()];
        let (result, counts) = count_calls(|| compressor.compress_into(&input[..len], &mut frame));
        assert!(result == Ok(frame.len()) && frame == expected);
        counts.device_bytes
    });
    assert!(device_bytes[1] < device_bytes[0] / 20 * 21, "{device_bytes:?}");
}

#[test]
fn a_batch_costs_the_same_launches_however_many_streams_it_has() {
    let mut compressor = HostCompressor::new(gpu(), &CompressOptions::default()).unwrap();
    let mut decompressor = HostDecompressor::new(gpu(), &DecompressOptions::default()).unwrap();
    let launches = [3, 60].map(|count| {
        let inputs: Vec<_> = (0..count).map(|n| text(n as u64, n * 97 % 5000)).collect();
        let mut frames: Vec<_> =
            inputs.iter().map(|input| gfsst_core::compress(input).unwrap()).collect();
        let (mut outputs, mut results) = (frames.clone(), Vec::new());
        outputs.iter_mut().for_each(|output| output.fill(0));
        outputs[1].pop();
        let mut streams = pairs(&inputs, &mut outputs);
        let ((), packing) = count_calls(|| compressor.compress_batch(&mut streams, &mut results));
        assert!(matches!(results[1], Err(Error::OutputTooSmall { .. })));
        assert!(
            (0..count)
                .all(|n| n == 1 || (results[n] == Ok(frames[n].len()) && outputs[n] == frames[n]))
        );

        // A bad block in one stream, and a bad header in another.
        let last_block_byte = frames[2].len() - 97;
        frames[2][last_block_byte] ^= 1;
        frames[1][9] ^= 1;
        let mut outputs: Vec<_> = inputs.iter().map(|input| vec![0; input.len()]).collect();
        let mut streams = pairs(&frames, &mut outputs);
        results.clear();
        let ((), unpacking) =
            count_calls(|| decompressor.decompress_batch(&mut streams, &mut results));
        for n in 0..count {
            assert_eq!(
                results[n].clone().map(|_| outputs[n].clone()),
                gfsst_core::decompress(&frames[n])
            );
        }
        (packing.launches, unpacking.launches)
    });
    assert_eq!(launches, [(6, 1); 2]);
}

fn pairs<'a>(inputs: &'a [Vec<u8>], outputs: &'a mut [Vec<u8>]) -> Vec<(&'a [u8], &'a mut [u8])> {
    inputs.iter().zip(outputs).map(|(input, output)| (&input[..], &mut output[..])).collect()
}
