//! Files of many records, whose headers the device walks in several legs at once.

use fastrand::Rng;
use gfsst_gpu::{CompressOptions, Level, SymbolTable};
use gfsst_testkit::{Index, Item, Segment, forge, mutate, reseal_frames, split_records};

use crate::frames::Contexts;
use crate::{noise, text};

/// A segment of `len` bytes that is stored as it is, and so is quick to make and to decode.
fn raw_segment(rng: &mut Rng, len: usize) -> Item {
    let data = noise(rng.u64(..), len);
    Item::Data(Segment::encode(rng, Vec::new(), 11, &data))
}

/// Segments and skippable records of about `len` bytes in all, with a `MORE` after one item in `more`.
fn random_frame(rng: &mut Rng, len: usize, longest: usize, more: usize) -> Vec<u8> {
    let mut items = Vec::new();
    for _ in 0..2 * len / longest {
        let len = rng.usize(1..longest);
        items.push(match rng.u8(..8) {
            0 => Item::Other(200, noise(1, len)),
            _ => raw_segment(rng, len),
        });
        items.extend((rng.usize(..more) == 0).then_some(Item::More));
    }
    forge(&items)
}

/// Files that lead the guesses through each of their ways, and some that mislead them.
fn files(rng: &mut Rng) -> Vec<(&'static str, Vec<u8>)> {
    let mut joined = |count, len, longest| -> Vec<u8> {
        (0..count).flat_map(|_| random_frame(rng, len, longest, 1000)).collect()
    };
    let (small, large) = (joined(150, 1500, 3000), joined(3, 70_000, 5000));
    let (empty, one_index) = (forge(&[]).repeat(1100), joined(1, 250_000, 3000));
    // The frames in a record's body look like the file's own to a search.
    let nested = forge(&[Item::Other(128, small[..100_000].to_vec())]);
    vec![
        ("several indexes", random_frame(rng, 250_000, 3000, 25)),
        ("large frames, then small ones", [&large[..], &small].concat()),
        ("empty frames between others", [&one_index[..], &empty, &large, &empty].concat()),
        ("frames within a record", [&small[..], &nested, &nested, &small].concat()),
        ("one index", one_index),
        ("small frames", small),
    ]
}

#[test]
fn any_layout_of_records_gives_the_cpus_bytes() {
    let mut contexts = Contexts::new(&CompressOptions::default());
    for (name, file) in files(&mut Rng::with_seed(1)) {
        let contents = gfsst_core::decompress(&file).unwrap();
        for skew in [0, 3] {
            let found = contexts.decompress(&file, contents.len(), [skew, 0]);
            assert!(found.as_ref() == Ok(&contents), "{name} at {skew}: {:?}", found.err());
        }
    }
}

#[test]
fn a_bad_header_in_any_leg_gives_the_cpus_error() {
    let (mut contexts, mut rng) = (Contexts::new(&CompressOptions::default()), Rng::with_seed(2));
    let mut refused = 0;
    for (name, file) in files(&mut rng) {
        let lens = split_records(&file).into_iter().map(<[u8]>::len);
        let starts: Vec<_> =
            lens.scan(0, |end, len| Some(std::mem::replace(end, *end + len))).collect();
        for case in 0..24 {
            let mut damaged = file.clone();
            for _ in 0..rng.usize(1..=2) {
                // Half of the damage is to the last index, on which guesses rest.
                let last = starts.len() - rng.usize(1..=2);
                let start = starts[if rng.bool() { last } else { rng.usize(..starts.len()) }];
                let end = (start + [32, 32, 2000][case % 3]).min(file.len());
                mutate(&mut rng, &mut damaged[start..end]);
            }
            match case % 4 {
                0 => damaged.truncate(rng.usize(file.len() / 2..=file.len())),
                1 => reseal_frames(&mut damaged, Index::Keep),
                2 => reseal_frames(&mut damaged, Index::Rebuild),
                _ => {}
            }
            let found = contexts.decompress(&damaged, 2 * file.len(), [case % 2 * 5, 0]);
            assert!(found == gfsst_core::decompress(&damaged), "{name} {case}: {:?}", found.err());
            refused += usize::from(found.is_err());
        }
    }
    assert!(refused > 100, "{refused}");
}

#[test]
fn damage_to_any_block_of_any_length_fails_its_checksum() {
    let (mut contexts, mut rng) = (Contexts::new(&CompressOptions::default()), Rng::with_seed(3));
    // A warp divides 4 KiB at a time. Tiles of 256 bytes make blocks of 8 KiB, and a last one of any length.
    for last_len in [1, 4048, 4064, 4080, 8112, 8128, 8144] {
        let data = noise(last_len as u64, 5 * 8192 + last_len);
        let file = forge(&[Item::Data(Segment::encode(&mut rng, Vec::new(), 8, &data))]);
        assert!(contexts.decompress(&file, data.len(), [0, 0]).unwrap() == data, "{last_len}");
        let body_end = split_records(&file)[0].len();
        for place in (200..body_end).step_by(4099).chain([body_end - 1]) {
            let mut damaged = file.clone();
            damaged[place] ^= 1;
            let expected = gfsst_core::decompress(&damaged).unwrap_err();
            assert_eq!(contexts.decompress(&damaged, data.len(), [0, 0]), Err(expected));
        }
    }
}

#[test]
fn an_index_of_any_length_gets_the_cpus_chain() {
    let input = text(4, 70 * 2048);
    let table = SymbolTable::train(input.as_slice(), Level::Fast);
    let options = CompressOptions::default().with_segment_size(2048).with_table(table);
    let mut contexts = Contexts::new(&options);
    for segments in [30, 31, 32, 33, 63, 64, 70] {
        contexts.check(&input[..segments * 2048], [0, segments % 2]);
    }
}
