//! The GPU against the CPU, through the public calls. Here rounds are short, so there are many.

use std::io::{Read, Write};

use gfsst_codec::decompress::block_runs;
use gfsst_codec::frame::{FrameBuilder, MAX_INDEX_ENTRIES, Output};
use gfsst_codec::pool::Pool;
use gfsst_gpu::PinnedBuffer;
use gfsst_gpu::diagnostics::count_calls;
use gfsst_testkit::{Example, Item, forge, text, unusual_files};

use super::*;
use crate::{
    Backend, CompressOptions, Compressor, DecompressOptions, Decompressor, Error, Level, Reader,
    SymbolTable, Writer,
};

fn compressor(options: &CompressOptions) -> Compressor {
    gfsst_emulator::install();
    Compressor::new(Backend::Gpu, options).unwrap()
}

fn decompressor() -> Decompressor {
    gfsst_emulator::install();
    Decompressor::new(Backend::Gpu, &DecompressOptions::default()).unwrap()
}

fn on_cpu(input: &[u8], options: &CompressOptions) -> Vec<u8> {
    gfsst_core::Compressor::new(options).unwrap().compress(input).unwrap()
}

fn ready(segment_size: usize) -> CompressOptions {
    let table = SymbolTable::train(&text(0, 20_000), Level::Fast);
    CompressOptions::default().with_table(table).with_segment_size(segment_size)
}

/// Text, noise and text again, which is cut where it changes.
fn changing(len: usize) -> Vec<u8> {
    let mut data = text(1, len);
    fastrand::Rng::with_seed(1).fill(&mut data[len / 4..len / 2]);
    data
}

fn pinned(bytes: &[u8]) -> PinnedBuffer {
    gfsst_emulator::install();
    let mut buffer = PinnedBuffer::new(Gpu::new(0).unwrap(), bytes.len()).unwrap();
    buffer.bytes_mut().unwrap().copy_from_slice(bytes);
    buffer
}

fn pairs<'a>(inputs: &'a [Vec<u8>], outputs: &'a mut [Vec<u8>]) -> Vec<(&'a [u8], &'a mut [u8])> {
    inputs.iter().zip(outputs).map(|(input, output)| (&input[..], &mut output[..])).collect()
}

#[test]
fn pinned_and_pageable_memory_give_the_cpus_bytes_and_cross_the_bus_once() {
    let input = changing(1_100_000);
    let sized = |size| CompressOptions::default().with_segment_size(size);
    for options in [ready(70_001), sized(300_000), sized(600_000).with_level(Level::Best)] {
        let frame = on_cpu(&input, &options);
        let (mut compressor, mut decompressor) = (compressor(&options), decompressor());
        let mut pageable = [input.clone(), frame.clone(), input.clone()];
        let mut pinned = pageable.each_ref().map(|bytes| pinned(bytes));
        let pinned = pinned.each_mut().map(|buffer| buffer.bytes_mut().unwrap());
        for [from, stored, to] in [pageable.each_mut().map(|bytes| &mut bytes[..]), pinned] {
            stored.fill(0);
            to.fill(0);
            let (len, packing) = count_calls(|| compressor.compress_into(from, stored));
            assert!(len == Ok(frame.len()) && *stored == frame, "{options:?}");
            let (len, unpacking) = count_calls(|| decompressor.decompress_into(stored, to));
            assert!(len == Ok(input.len()) && *to == input, "{options:?}");
            let crossed = [packing.uploaded, packing.downloaded];
            let crossed = [crossed, [unpacking.downloaded, unpacking.uploaded]];
            for (bytes, payload) in
                crossed.as_flattened().iter().zip([&input, &frame].iter().cycle())
            {
                let payload = payload.len() as u64;
                // Tables and headers cross too, and these rounds are so short that they add up.
                assert!(
                    (payload..payload + payload / 8).contains(bytes),
                    "{crossed:?}, {options:?}"
                );
            }

            let (needed, available) = (frame.len() as u64, frame.len() as u64 / 2);
            let short = compressor.compress_into(from, &mut stored[..available as usize]);
            assert_eq!(short, Err(Error::OutputTooSmall { needed, available }));
        }
    }
}

#[test]
fn pinned_memory_is_not_staged() {
    let (input, mut output) = (pinned(&text(2, 100_000)), pinned(&[0; 100_000]));
    let (gpu, pool) = (Gpu::new(0).unwrap(), Pool::Caller);
    let (input, mut slot) = (input.bytes().unwrap(), slot::Slot::new(gpu).unwrap());
    let parts = [b"north", &input[..50_000], b"gate", b"s", &input[50_000..99_990]];
    slot.upload(&pool, parts.into_iter(), false, |stream, all, _| {
        stream.copy(all, output.slice_mut(..)?)
    })
    .unwrap();
    assert!(output.bytes().unwrap() == parts.concat());
    assert_eq!(slot.input.staging.bytes().unwrap(), b"northgates");
}

#[test]
fn longer_input_takes_no_more_device_memory_and_a_warm_context_takes_none() {
    let (input, options) = (text(3, 10 * ROUND_LEN), ready(ROUND_LEN / 2));
    let (mut compressor, mut decompressor) = (compressor(&options), decompressor());
    let mut device_bytes = |len: usize| {
        let (frame, packing) = count_calls(|| compressor.compress(&input[..len]).unwrap());
        let (output, unpacking) = count_calls(|| decompressor.decompress(&frame).unwrap());
        assert!(output == input[..len]);
        (packing.device_bytes, unpacking.device_bytes)
    };
    assert!(matches!(device_bytes(8 * ROUND_LEN), (1.., 1..)));
    assert_eq!([input.len(), ROUND_LEN].map(device_bytes), [(0, 0); 2]);
}

#[test]
fn an_index_that_fills_up_within_a_round_is_written_there() {
    let options = ready(8200).with_table(SymbolTable::from_symbols(["a"]).unwrap());
    let (mut gpu, mut builder) = (compressor(&options), FrameBuilder::default());
    let (mut cpu, mut expected) = (Compressor::new(Backend::Cpu, &options).unwrap(), Vec::new());
    let input = [b'a'; 5 * 8200];
    for _ in 0..MAX_INDEX_ENTRIES - 2 {
        builder.add_segment(1, 16, 0);
    }
    let (mut twin, mut found, stopwatch) =
        (builder.clone(), Vec::<u8>::new(), &mut Default::default());
    gpu.offer(&mut builder, &input, true, stopwatch, &mut |bytes| found.extend(bytes)).unwrap();
    expected.resize(found.len(), 0);
    let mut output = Output::new(&mut expected);
    cpu.append(&mut twin, &input, &mut output, stopwatch);
    assert!(output.finish() == Ok(found.len()) && found == expected);
    assert!(found.len() > 32 * MAX_INDEX_ENTRIES);
}

#[test]
fn a_batch_gives_each_stream_the_cpus_result() {
    let lens = (0..40).map(|n| n * 997 % 5000).chain([600_000, 0, 70_000]);
    let inputs: Vec<_> = lens.zip(0..).map(|(len, seed)| text(seed, len)).collect();
    for options in [ready(100_000), CompressOptions::default().with_level(Level::Best)] {
        let mut frames: Vec<_> = inputs.iter().map(|input| on_cpu(input, &options)).collect();
        let mut outputs: Vec<_> = frames.iter().map(|frame| vec![0; frame.len()]).collect();
        outputs[1].pop();
        let mut compressor = compressor(&options);
        let results = compressor.compress_batch(&mut pairs(&inputs, &mut outputs));
        assert!(matches!(results[1], Err(Error::OutputTooSmall { .. })));
        for n in (0..inputs.len()).filter(|&n| n != 1) {
            assert!(results[n] == Ok(frames[n].len()) && outputs[n] == frames[n], "{n}");
        }

        // A bad header, a bad last block, and two bad blocks in different rounds.
        for (n, from_end) in [(1, frames[1].len() - 9), (2, 97), (40, 1000), (40, 100_000)] {
            let at = frames[n].len() - from_end;
            frames[n][at] ^= 1;
        }
        let mut outputs: Vec<_> = inputs.iter().map(|input| vec![0; input.len()]).collect();
        let mut decompressor = decompressor();
        let results = decompressor.decompress_batch(&mut pairs(&frames, &mut outputs));
        assert_eq!(results.iter().filter(|result| result.is_err()).count(), 3);
        for (n, frame) in frames.iter().enumerate() {
            let found = results[n].clone().map(|_| outputs[n].clone());
            assert!(found == gfsst_core::decompress(frame), "{n}");
        }
    }
}

#[test]
fn the_launches_of_a_batch_do_not_grow_with_its_streams() {
    let (mut compressor, mut decompressor) = (compressor(&ready(4096)), decompressor());
    let launches = [1, 16, 17, 32].map(|count| {
        let mut inputs: Vec<_> = (0..count).map(|seed| text(seed, 1000)).collect();
        let mut frames = vec![vec![0; 2000]; inputs.len()];
        let mut streams = pairs(&inputs, &mut frames);
        let (lens, packing) = count_calls(|| compressor.compress_batch(&mut streams).to_vec());
        frames.iter_mut().zip(lens).for_each(|(frame, len)| frame.truncate(len.unwrap()));
        let mut streams = pairs(&frames, &mut inputs);
        let (lens, unpacking) =
            count_calls(|| decompressor.decompress_batch(&mut streams).to_vec());
        assert!(lens.iter().all(|len| *len == Ok(1000)));
        // Kernels leave the frames in device memory, and only their own bytes come over the bus.
        assert_eq!(packing.downloaded, frames.iter().map(|frame| frame.len() as u64).sum::<u64>());
        (packing.launches, unpacking.launches)
    });
    // One more launch packs the frames of a round that has many.
    assert_eq!(launches[1..], [launches[0], (launches[0].0 + 1, 2), (launches[0].0 + 1, 2)]);
}

#[test]
fn damage_gives_the_cpus_first_error_and_a_reader_every_block_before_it() {
    let input = text(4, 700_000);
    let good = on_cpu(&input, &ready(200_000));
    let (middle, late, index) = (good.len() / 2, good.len() - 1000, good.len() - 40);
    let mut decompressor = decompressor();
    for flips in [&[middle, late, index][..], &[late, index], &[index], &[]] {
        let mut file = good.clone();
        flips.iter().for_each(|&at| file[at] ^= 1);
        assert!(decompressor.decompress(&file) == gfsst_core::decompress(&file));
        let mut cpu = Decompressor::new(Backend::Cpu, &DecompressOptions::default()).unwrap();
        let [found, expected] = [&mut decompressor, &mut cpu].map(|context| {
            let mut bytes = Vec::new();
            let ending = Reader::new(context, &file[..]).read_to_end(&mut bytes);
            (ending.map_err(Error::from), bytes)
        });
        assert!(found == expected && found.1.len() > 200_000 && input.starts_with(&found.1));
    }
}

#[test]
fn other_writers_files_decode_and_their_skippable_records_stay_on_the_host() {
    let mut decompressor = decompressor();
    for Example { name, file, decoded } in unusual_files() {
        assert!(decompressor.decompress(&file).unwrap() == decoded, "{name}");
    }
    let file = forge(&[Item::Other(200, vec![7; 1 << 20])]);
    let file = [file, on_cpu(b"north gate", &Default::default())].concat();
    let (decoded, counts) = count_calls(|| decompressor.decompress(&file));
    assert!(decoded.unwrap() == b"north gate" && counts.uploaded < 100_000);
}

#[test]
fn runs_that_outgrow_their_output_are_rejected() {
    gfsst_emulator::install();
    let frame = on_cpu(&text(5, 3 * ROUND_LEN), &ready(1 << 20));
    let mut gpu = GpuDecompressor::new(Gpu::new(0).unwrap(), &Default::default()).unwrap();
    let (pool, mut rejected) = (Pool::Caller, Vec::new());
    let files = [(7, block_runs(&frame, None), &mut [0; 1000][..])];
    gpu.decode(&pool, 1000, files.into_iter(), &mut |file| rejected.push(file)).unwrap();
    assert_eq!(rejected, [7]);
}

fn stream(compressor: &mut Compressor, input: &[u8]) -> crate::Result<Vec<u8>> {
    let mut writer = Writer::new(compressor, Vec::new());
    writer.write_all(input)?;
    Ok(writer.finish()?.0)
}

#[test]
fn a_writer_runs_ahead_of_its_sink_until_it_is_flushed() {
    let (input, options) = (text(6, 5 * ROUND_LEN + 100), ready(ROUND_LEN));
    let (expected, mut compressor) = (on_cpu(&input, &options), compressor(&options));
    let mut writer = Writer::new(&mut compressor, Vec::new());
    writer.write_all(&input[..2 * ROUND_LEN]).unwrap();
    assert!(writer.get_ref().is_empty());
    writer.flush().unwrap();
    let flushed = writer.get_ref();
    assert!(block_runs(flushed, None).flatten().count() == 2 && expected.starts_with(flushed));
    // What an abandoned writer left on the device does not reach the next.
    writer.write_all(&input[..ROUND_LEN]).unwrap();
    drop(writer);
    assert!(stream(&mut compressor, &input).unwrap() == expected);
}

#[test]
fn whenever_the_gpu_fails_auto_carries_on_and_gpu_names_the_status() {
    gfsst_emulator::run_alone(|| {
        // `Auto` gives the GPU these windows, and the CPU the last 100 bytes.
        let (input, options) = (text(7, (2 << 20) + 100), ready(512 << 10).with_threads(1));
        let frame = on_cpu(&input, &options);
        for (status, name) in [(226, "CUDA_ERROR_CONTAINED (226)"), (915, "unknown status (915)")] {
            let mut compressor = compressor(&options);
            gfsst_emulator::fail_after(0, status);
            let message = compressor.compress(&input).unwrap_err().to_string();
            assert!(message.starts_with("GPU failure: cu") && message.ends_with(name), "{message}");
            gfsst_emulator::fail_after(0, 0);
            assert!(compressor.compress(&input).unwrap() == frame);
        }
        let mut failures = 0;
        for calls in (0..).step_by(13) {
            let mut compressor = compressor(&options);
            compressor.become_auto();
            gfsst_emulator::fail_after(calls, 915);
            assert!(stream(&mut compressor, &input).unwrap() == frame, "{calls}");
            gfsst_emulator::fail_after(0, 0);
            if format!("{compressor:?}").contains("Auto") {
                break;
            }
            failures += 1;
        }
        assert!(failures > 5, "{failures}");
    });
}

#[test]
fn running_out_of_device_memory_leaves_the_contexts_usable() {
    gfsst_emulator::run_alone(|| {
        let (input, options) = (text(8, 2 * ROUND_LEN), ready(ROUND_LEN));
        let (mut compressor, mut decompressor) = (compressor(&options), decompressor());
        let limits = (0..1 << 30).step_by(100_000);
        let (refusals, frame) = (limits.enumerate())
            .find_map(|(refusals, limit)| {
                let _limit = gfsst_emulator::limit_memory(limit).unwrap();
                let frame = compressor.compress(&input);
                match frame.and_then(|frame| Ok((decompressor.decompress(&frame)?, frame))) {
                    Err(Error::OutOfDeviceMemory { .. }) => None,
                    other => Some((refusals, other.unwrap())),
                }
            })
            .unwrap();
        assert!(refusals > 5 && frame == (input.clone(), on_cpu(&input, &options)));
    });
}

#[test]
fn one_process_uses_the_devices_that_its_options_choose() {
    gfsst_emulator::run_alone(|| {
        let (input, options) = (text(9, 300_000), ready(100_000));
        let round_trip = |device| {
            let frame = compressor(&options.clone().with_device(device)).compress(&input).unwrap();
            let decoding = DecompressOptions::default().with_device(device);
            let output = Decompressor::new(Backend::Gpu, &decoding).unwrap().decompress(&frame);
            assert!(frame == on_cpu(&input, &options) && output.unwrap() == input);
        };
        std::thread::scope(|scope| {
            _ = [0, 1].map(|device| scope.spawn(move || round_trip(device)))
        });

        // With device 0 full, only a context that really is on device 1 can work.
        let _limit = gfsst_emulator::limit_memory(4 << 20).unwrap();
        let _full = gfsst_gpu::DeviceBuffer::<u8>::new(Gpu::new(0).unwrap(), 4 << 20).unwrap();
        round_trip(1);
        let refusal = compressor(&options).compress(&input);
        assert!(matches!(refusal, Err(Error::OutOfDeviceMemory { .. })));

        let missing = Compressor::new(Backend::Gpu, &options.clone().with_device(2)).unwrap_err();
        assert_eq!(missing.to_string(), "no usable GPU: there is no device 2; the driver has 2");
    });
}

#[test]
fn a_new_context_pins_no_memory_once_another_has_been_dropped() {
    gfsst_emulator::run_alone(|| {
        let input = text(10, 3 * ROUND_LEN);
        let round_trip = || {
            let frame = compressor(&ready(4096)).compress(&input).unwrap();
            assert!(decompressor().decompress(&frame).unwrap() == input);
        };
        round_trip();
        let ((), log) = gfsst_emulator::log_calls(round_trip);
        let unwanted = ["cuMemHostAlloc", "device_wait", "default_stream"];
        assert_eq!(log.iter().find(|call| unwanted.contains(&call.as_str())), None);
    });
}
