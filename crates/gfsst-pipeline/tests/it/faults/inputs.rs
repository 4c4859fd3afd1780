//! Inputs and buffers that are awkward for a writer.

use gfsst_pipeline::{CompressOptions, Compressor, Error, Level, SymbolTable};
use gfsst_testkit::{edge_lengths, hard_inputs, noise, text};

use super::{CANARY, Readers, backends};
use crate::samples::segments_of;

/// Every backend, and the CPU again on several threads.
struct Writers(Vec<Compressor>);

impl Writers {
    fn new(options: &CompressOptions) -> Self {
        let settings =
            backends().into_iter().map(|backend| (backend, 1)).chain([(backends()[0], 3)]);
        let context = |(on, threads)| Compressor::new(on, &options.clone().with_threads(threads));
        Self(settings.map(context).map(Result::unwrap).collect())
    }

    /// The frame on which all agree. Each gets a buffer of just the size that it asks for.
    fn write(&mut self, input: &[u8]) -> Vec<u8> {
        let mut frames = self.0.iter_mut().map(|writer| {
            let mut frame = vec![0; writer.max_compressed_len(input.len())];
            let len = writer.compress_into(input, &mut frame).unwrap();
            frame.truncate(len);
            frame
        });
        let first = frames.next().unwrap();
        assert!(frames.all(|frame| frame == first), "writers differ on {} bytes", input.len());
        first
    }
}

fn trained_on(text: &[u8]) -> CompressOptions {
    CompressOptions::default().with_table(SymbolTable::train(&text.repeat(4000), Level::Default))
}

#[test]
fn hard_inputs_give_one_frame_that_round_trips() {
    let mut readers = Readers::new(2);
    for level in [Level::Fast, Level::Default] {
        let mut writers = Writers::new(&CompressOptions::default().with_level(level));
        for (name, input) in hard_inputs() {
            println!("{name} at {level:?}");
            readers.accept(&writers.write(&input), &input);
        }
    }
}

#[test]
fn edge_lengths_give_one_frame_that_round_trips() {
    let (mut writers, mut readers) = (Writers::new(&CompressOptions::default()), Readers::new(3));
    for len in edge_lengths() {
        let input = text(len as u64, len);
        readers.accept(&writers.write(&input), &input);
    }
}

#[test]
fn noise_grows_by_at_most_a_fifth_of_a_percent() {
    for options in [CompressOptions::default(), segments_of(128 << 10), trained_on(b"a")] {
        let mut writers = Writers::new(&options);
        for len in edge_lengths().into_iter().filter(|len| *len < 5000 || len % 2 == 1) {
            let bound = writers.0[0].max_compressed_len(len);
            assert!(writers.write(&noise(1, len)).len() <= bound);
        }
        for len in (0..usize::BITS - 1).flat_map(|log| (1 << log) - 1..=(1 << log) + 1) {
            assert!(writers.0[0].max_compressed_len(len) <= len + len / 500 + 256, "{len}");
        }
    }
}

#[test]
fn the_bound_holds_for_the_smallest_segments() {
    let mut writers = Writers::new(&segments_of(1024));
    for len in [1023, 1024, 1025, 10_241] {
        let input = noise(2, len);
        Readers::new(1).accept(&writers.write(&input), &input);
    }
}

#[test]
fn a_last_escape_needs_exactly_its_room() {
    let mut writers = Writers::new(&trained_on(b"a"));
    for count in (0..40).chain((400..528).step_by(8)) {
        let input = [vec![b'a'; count], vec![0xFE]].concat();
        let frame = writers.write(&input);
        let needed = frame.len() as u64;
        for writer in &mut writers.0 {
            let mut buffer = vec![CANARY; frame.len() + 1];
            let short = writer.compress_into(&input, &mut buffer[..frame.len() - 1]);
            assert_eq!(short, Err(Error::OutputTooSmall { needed, available: needed - 1 }));
            assert_eq!(buffer[frame.len() - 1..], [CANARY; 2]);
            assert_eq!(writer.compress_into(&input, &mut buffer[..frame.len()]), Ok(frame.len()));
            assert_eq!(buffer, [&frame[..], &[CANARY]].concat());
            assert_eq!(writer.compress_into(&input, &mut buffer), Ok(frame.len()));
        }
    }
}

#[test]
fn what_follows_the_input_is_not_matched_as_zeros() {
    let unit = b"ab\0\0\0\0\0\0";
    let (mut writers, mut readers) = (Writers::new(&trained_on(unit)), Readers::new(1));
    for (units, zeros) in
        [0, 100, 255].into_iter().flat_map(|units| (0..=8).map(move |n| (units, n)))
    {
        let input = [unit.repeat(units), b"ab".to_vec(), vec![0; zeros]].concat();
        readers.accept(&writers.write(&input), &input);
    }
}

#[test]
fn the_highest_ratio_is_nearly_eight() {
    let mut writers = Writers::new(&CompressOptions::default());
    for input in [vec![0; 120_000], b"01234567".repeat(15_000)] {
        assert!(writers.write(&input).len() * 77 < input.len() * 10);
    }
}
