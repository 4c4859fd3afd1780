//! The device's cuts and tables against the CPU's.

use fastrand::Rng;
use gfsst_gpu::diagnostics::count_calls;
use gfsst_gpu::{
    CompressOptions, DeviceBuffer, DeviceCompressor, DeviceRowCodec, Error, Level, Queue, Result,
    Stream, SymbolTable,
};
use gfsst_testkit::{edge_lengths, hard_inputs, split_records};

use crate::{gpu, noise, text, upload};

const ON_DEVICE: [Level; 2] = [Level::Fast, Level::Default];

/// Compresses `inputs` in one call, at various alignments, and returns the frames.
fn check_frames(options: &CompressOptions, inputs: &[&[u8]]) -> Vec<Vec<u8>> {
    let mut cpu = gfsst_core::Compressor::new(options).unwrap();
    let frames: Vec<_> = inputs.iter().map(|input| cpu.compress(input).unwrap()).collect();
    let skews = || (0..9).cycle();
    let uploaded: Vec<_> = inputs.iter().zip(skews()).map(|(i, skew)| upload(i, skew)).collect();
    let room = |input: &&[u8]| DeviceBuffer::new(gpu(), cpu.max_compressed_len(input.len()));
    let mut outputs = inputs.iter().map(room).collect::<Result<Vec<_>>>().unwrap();
    let mut jobs: Vec<_> = (uploaded.iter().zip(skews()).zip(&mut outputs))
        .map(|((from, skew), to)| (from.slice(skew..).unwrap(), to.slice_mut(..).unwrap()))
        .collect();
    let mut compressor = DeviceCompressor::new(gpu(), options).unwrap();
    compressor.queue(Queue::new(Stream::DEFAULT), &mut jobs).unwrap();
    for (job, len) in compressor.results().unwrap().iter().enumerate() {
        let frame = outputs[job].to_host(..len.clone().unwrap()).unwrap();
        assert!(frame == frames[job], "input {job}, of {} bytes: {options:?}", inputs[job].len());
    }
    frames
}

fn check_tables(inputs: &[&[u8]]) {
    for level in ON_DEVICE {
        check_frames(&CompressOptions::default().with_level(level), inputs);
    }
}

/// Words of every frequency, over a few or all of the byte values, so that tables overflow.
fn vocabulary(rng: &mut Rng, len: usize) -> Vec<u8> {
    let (alphabet, words) = (noise(rng.u64(..), 1 << rng.u32(1..11)), 1 << rng.u32(2..12));
    let mut word =
        || (0..rng.usize(1..10)).map(|_| alphabet[rng.usize(..alphabet.len())]).collect();
    let words: Vec<Vec<u8>> = (0..words).map(|_| word()).collect();
    let mut pick = || {
        let rank = rng.usize(..words.len());
        words[rng.usize(..=rank)].iter().copied()
    };
    std::iter::repeat_with(&mut pick).flatten().take(len).collect()
}

#[test]
fn hard_inputs_get_the_cpus_tables() {
    let inputs = hard_inputs();
    check_tables(&inputs.iter().map(|(_, input)| &input[..]).collect::<Vec<_>>());
}

#[test]
fn every_edge_length_gets_the_cpus_table() {
    let lens: Vec<_> = edge_lengths().into_iter().filter(|&len| len <= (64 << 10) + 1).collect();
    let text = text(1, 70_000);
    check_tables(&lens.iter().map(|&len| &text[..len]).collect::<Vec<_>>());
}

#[test]
fn any_vocabulary_gets_the_cpus_table() {
    let mut rng = Rng::with_seed(2);
    let input = |_| {
        let most = 1 << rng.u32(10..18);
        let len = rng.usize(..most);
        vocabulary(&mut rng, len)
    };
    let inputs: Vec<_> = (0..30).map(input).collect();
    check_tables(&inputs.iter().map(Vec::as_slice).collect::<Vec<_>>());
}

/// Noise, which takes no time to encode, whose range of values shifts by much or by little.
fn drifting(rng: &mut Rng, len: usize, longest_run: usize) -> Vec<u8> {
    let (mut input, mut gap) = (noise(rng.u64(..), len), 0u8);
    let mut rest = &mut input[..];
    while !rest.is_empty() {
        let run;
        (run, rest) = rest.split_at_mut(rng.usize(1..longest_run).min(rest.len()));
        gap = gap.wrapping_add(rng.u8(..) >> rng.u32(..6));
        run.iter_mut().for_each(|byte| *byte = (*byte % 64).wrapping_add(gap));
    }
    input
}

#[test]
fn cuts_fall_where_the_cpus_do() {
    let mut rng = Rng::with_seed(3);
    let inputs = [(262_143, 100_000), (262_144, 200_000), (900_000, 60_000), (4_500_000, 900_000)]
        .map(|(len, longest_run)| drifting(&mut rng, len, longest_run));
    let frames = check_frames(&CompressOptions::default(), &inputs.each_ref().map(|i| &i[..]));
    assert!(split_records(&frames[3]).len() > 5);
}

#[test]
fn a_long_window_is_cut_in_longer_pieces() {
    // Blocks of one value get tables in no time, and noise gets none.
    let mut input = noise(4, 35_000_000);
    for start in [0, 1_300_000, 4_100_000, 33_000_000] {
        input[start..][..300_000].fill(7);
    }
    let options = CompressOptions::default().with_segment_size(34_000_000);
    assert!(split_records(&check_frames(&options, &[&input])[0]).len() > 8);
}

fn train(bytes: &[u8], offsets: &[i64], level: Level) -> Result<SymbolTable> {
    let (bytes, offsets) = (upload(bytes, 3), DeviceBuffer::from_host(gpu(), offsets)?);
    DeviceRowCodec::train(gpu(), Stream::DEFAULT, bytes.slice(3..)?, offsets.slice(..)?, level)
}

/// Trains on rows of `lens` that follow the first five `bytes`, and returns the last table.
fn check_rows(bytes: &[u8], lens: impl Iterator<Item = usize>, levels: &[Level]) -> SymbolTable {
    let mut offsets = vec![5];
    lens.for_each(|len| offsets.push(offsets[offsets.len() - 1] + len as i64));
    let row = |row: usize| &bytes[offsets[row] as usize..offsets[row + 1] as usize];
    let check = |&level| {
        let (rows, table) = (offsets.len() - 1, train(bytes, &offsets, level).unwrap());
        assert_eq!(table, SymbolTable::train_rows(rows, row, level), "{rows} rows at {level:?}");
        table
    };
    levels.iter().map(check).collect::<Vec<_>>().pop().unwrap()
}

#[test]
fn columns_get_the_cpus_tables() {
    let mut rng = Rng::with_seed(5);
    for (rows, longest) in [
        (0, 0),
        (9, 0),
        (1, 3),
        (40, 9),
        (999, 30),
        (1300, 60),
        (70_000, 1),
        (4000, 70),
        (9, 30_000),
    ] {
        let bytes = vocabulary(&mut rng, 5 + rows * longest);
        check_rows(&bytes, (0..rows).map(|_| rng.usize(..=longest)), &ON_DEVICE);
    }
    check_rows(&noise(5, 80_005), std::iter::repeat_n(1, 80_000), &ON_DEVICE);
    check_rows(&noise(5, 80_005), std::iter::repeat_n(800, 100), &ON_DEVICE);
    check_rows(&text(5, 90_000), (0..1000).map(|row| row % 90), &[Level::Best]);
}

#[test]
fn empty_rows_do_not_hide_the_others() {
    let bytes = text(6, 330_000);
    let every_other = check_rows(&bytes, (0..32_768).map(|row| row % 2 * 20), &ON_DEVICE);
    let one_long = (0..16_384).map(|row| if row == 5001 { 200_000 } else { 0 });
    for table in [every_other, check_rows(&bytes, one_long, &ON_DEVICE)] {
        assert!(table.estimate_ratio(&bytes) > 3.0);
    }
}

#[test]
fn bad_offsets_train_nothing() {
    let bytes = text(7, 30_000);
    let mut one_falls: Vec<i64> = (0..=30_000).collect();
    one_falls[20_000] = 0;
    for offsets in [&[0, 30_001][..], &[5, 4], &[-1, 4], &[0, i64::MAX, 9], &one_falls] {
        for level in [Level::Fast, Level::Best] {
            assert!(matches!(train(&bytes, offsets, level), Err(Error::InvalidArgument(_))));
        }
    }
    assert!(!train(&bytes, &[0, 30_000], Level::Fast).unwrap().is_empty());
}

#[test]
fn a_column_trains_with_one_wait_and_pins_no_memory() {
    // Another test could be using the memory that the first call leaves.
    gfsst_emulator::run_alone(|| {
        let (bytes, offsets) = (upload(&text(8, 9000), 0), [0i32, 4000, 9000]);
        let offsets = DeviceBuffer::from_host(gpu(), &offsets).unwrap();
        let (bytes, offsets) = (bytes.slice(..).unwrap(), offsets.slice(..).unwrap());
        for level in [Level::Default, Level::Best] {
            let train = || DeviceRowCodec::train(gpu(), Stream::DEFAULT, bytes, offsets, level);
            let (first, (second, counts)) = (train().unwrap(), count_calls(train));
            assert_eq!((second, counts.pinned_allocations, counts.waits), (Ok(first), 0, 1));
        }
    });
}
