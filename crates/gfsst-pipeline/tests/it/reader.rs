//! The `Read` adapter.

use std::io::{self, BufRead, ErrorKind, Read};

use gfsst_pipeline::{
    CompressOptions, Corruption, Error, Phase, RangeReader, Reader, Result, decompress,
};
use gfsst_testkit::{Example, decoded_len_within};

use crate::samples::{decompressor, frame, mixed, segments_of, text};

pub fn read_all(source: impl Read) -> Result<Vec<u8>> {
    let mut decoded = Vec::new();
    Reader::new(decompressor(0), source).read_to_end(&mut decoded)?;
    Ok(decoded)
}

/// Gives its bytes in pieces of random length, with interruptions.
struct Trickle<'a> {
    bytes: &'a [u8],
    longest: usize,
    rng: fastrand::Rng,
}

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.rng.usize(..=self.longest).min(buffer.len()) {
            0 => Err(ErrorKind::Interrupted.into()),
            len => self.bytes.read(&mut buffer[..len]),
        }
    }
}

#[test]
fn joined_frames_decode_however_both_sides_are_split() {
    let parts = [
        (text(1, 5000), segments_of(1024)),
        (Vec::new(), CompressOptions::default()),
        (mixed(2, 9 << 20), CompressOptions::default()),
        (text(3, 1), CompressOptions::default()),
        (text(4, 5 << 20), segments_of(300_001)),
    ];
    let file: Vec<u8> = parts.iter().flat_map(|(data, options)| frame(data, options)).collect();
    let data = parts.map(|(data, _)| data).concat();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut decompressor = decompressor(0);
    for (longest_in, longest_out) in [(40, 10 << 20), (70_000, 3000), (10 << 20, 10 << 20)] {
        let source = Trickle { bytes: &file, longest: longest_in, rng: rng.fork() };
        let mut reader = Reader::new(&mut decompressor, source);
        let (mut buffer, mut rest) = (vec![0; longest_out], &data[..]);
        while !rest.is_empty() {
            let mut len = rng.usize(..=longest_out);
            if rng.bool() {
                len = reader.read(&mut buffer[..len]).unwrap();
            } else {
                len = reader.fill_buf().unwrap().read(&mut buffer[..len]).unwrap();
                reader.consume(len);
            }
            assert!(rest.split_off(..len) == Some(&buffer[..len]));
        }
        assert_eq!(reader.read(&mut buffer).unwrap(), 0);
        assert_eq!(reader.fill_buf().unwrap(), b"");
        assert!(!reader.stats().time(Phase::Decoding).is_zero());
    }
}

#[test]
fn every_reader_names_a_fault_as_the_one_shot_call_does() {
    let file = [frame(&text(5, 2100), &segments_of(1024)), frame(b"end", &segments_of(1024))];
    let (frame_edge, file) = (file[0].len(), file.concat());
    let cuts = (0..file.len()).filter(|&len| len != frame_edge).map(|len| file[..len].to_vec());
    let flips = (0..file.len()).map(|at| {
        let mut damaged = file.clone();
        damaged[at] ^= 1 << (at % 8);
        damaged
    });
    let foreign =
        [b"plain text".to_vec(), [&file[..], b"\n"].concat(), [b"\n", &file[..]].concat()];
    for input in cuts.chain(flips).chain(foreign) {
        let expected = decompress(&input).unwrap_err();
        assert_eq!(read_all(&input[..]).unwrap_err(), expected);
        assert_eq!(RangeReader::open(&input).and_then(|reader| reader.verify()), Err(expected));
    }
}

#[test]
fn an_error_follows_the_bytes_before_it_and_sticks() {
    let data = text(6, 5 << 20);
    let mut file = frame(&data, &CompressOptions::default());
    let in_last_block = file.len() - 200;
    file[in_last_block] ^= 1;
    let mut decompressor = decompressor(0);
    let mut reader = Reader::new(&mut decompressor, &file[..]);
    let mut decoded = Vec::new();
    let error = Error::from(reader.read_to_end(&mut decoded).unwrap_err());
    assert!(matches!(error, Error::Corrupt { cause: Corruption::BlockChecksum, .. }));
    assert!(decoded == data[..data.len() - (64 << 10)]);
    assert_eq!(Error::from(reader.read(&mut [0; 10]).unwrap_err()), error);
    assert_eq!(Error::from(reader.fill_buf().unwrap_err()), error);

    file[in_last_block] ^= 1;
    assert!(decompressor.decompress(&file).unwrap() == data);
}

struct Stalled;

impl Read for Stalled {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::new(ErrorKind::TimedOut, "stalled"))
    }
}

#[test]
fn every_intact_block_comes_before_the_error() {
    let small = Example::small();
    let data = mixed(7, 5 << 20);
    let large = frame(&data, &segments_of(3 << 20));
    let mut decompressor = decompressor(2);
    let (mut buffer, mut decoded) = (vec![0; 4 << 20], Vec::<u8>::new());
    for (file, data, step) in [(&small.file, &small.decoded, 1), (&large, &data, 299_993)] {
        for at in (0..file.len()).step_by(step) {
            let mut flipped = file.clone();
            flipped[at] ^= 4;
            let (cut, stalled) = (&mut &file[..at], &mut file[..at].chain(Stalled));
            for source in [cut as &mut dyn Read, stalled, &mut &flipped[..]] {
                let mut reader = Reader::new(&mut decompressor, source);
                // A long buffer is decoded into, and a short one is copied to.
                let room = if at % 2 == 0 { buffer.len() } else { 1000 };
                decoded.clear();
                while let Ok(len) = reader.read(&mut buffer[..room]) {
                    assert!(len > 0, "the fault at {at} went unseen");
                    decoded.extend(&buffer[..len]);
                }
                assert!(decoded == data[..decoded_len_within(file, at)], "the fault is at {at}");
            }
        }
    }
}

#[test]
fn a_frame_that_has_arrived_does_not_wait_for_the_next() {
    let file = frame(b"first message", &CompressOptions::default());
    // A source that is asked for more shows it by its limit running down.
    let mut reader = Reader::new(decompressor(1), file.chain(io::repeat(0).take(1)));
    assert_eq!(reader.fill_buf().unwrap(), b"first message");
    assert_eq!(reader.get_ref().get_ref().1.limit(), 1);
}

#[test]
fn a_failure_of_the_source_is_kept() {
    let file = frame(b"first message", &CompressOptions::default());
    let error = read_all(file.chain(Stalled)).unwrap_err();
    let Error::Io { kind, message, source } = error else { panic!("{error}") };
    assert_eq!((kind, &*message), (ErrorKind::TimedOut, "stalled"));
    assert_eq!(source.get_ref().unwrap().to_string(), "stalled");
}
