//! Which encoding is chosen, and the sizes that are promised.

use fastrand::Rng;
use gfsst_strings::Codec::{Fsst, Plain, Wide};
use gfsst_strings::Encoding::{AllNull, Constant, Dictionary, Direct, Runs};
use gfsst_strings::{Level, Options, Strings};
use gfsst_testkit::noise;

use crate::rows::*;

const LEVELS: [Level; 3] = [Level::Fast, Level::Default, Level::Best];

fn at(level: Level) -> Options {
    Options::default().with_level(level)
}

#[test]
fn each_shape_gets_its_encoding() {
    let mut rng = Rng::with_seed(1);
    let (unique, few) = (sentences(1, 10_000, 30), sentences(2, 3, 14));
    let pick = |rng: &mut Rng, rows: &Rows| rows[rng.usize(..rows.len())].clone();
    let scattered: Rows = (0..10_000).map(|_| pick(&mut rng, &few)).collect();
    let sorted: Rows = unique.iter().flat_map(|row| vec![row.clone(); rng.usize(1..9)]).collect();
    let random = noise(1, 160_000).chunks(16).map(|row| Some(row.to_vec())).collect();
    let cases = [
        (unique, [Direct(Fsst), Direct(Wide), Direct(Wide)]),
        (scattered, [Dictionary(Plain); 3]),
        (sorted, [Runs(Fsst), Runs(Wide), Runs(Wide)]),
        (random, [Direct(Plain); 3]),
        (vec![few[0].clone(), None, few[0].clone()], [Constant; 3]),
        (vec![None; 3], [AllNull; 3]),
    ];
    for (rows, expected) in cases {
        let columns = LEVELS.map(|level| encode(&rows, &at(level)));
        assert_eq!(columns.each_ref().map(|strings| encodings(strings)[0]), expected);
        assert!(
            columns.is_sorted_by(|lower, higher| lower.compressed_len() >= higher.compressed_len())
        );
    }
}

#[test]
fn repeats_are_found_however_far_apart() {
    let once = sentences(1, 50_000, 60);
    let strings = encode(&[once.clone(), once].concat(), &at(Level::Default));
    assert_eq!(strings.parts().next().unwrap().values, 50_000);
}

#[test]
fn a_fixed_encoding_is_kept() {
    let few = sentences(1, 3, 14);
    let rows: Rows = (0..300).map(|row| few[row % 3].clone()).collect();
    for codec in CODECS {
        let fixed = |dictionary| {
            encode(&rows, &at(Level::Fast).with_codec(codec).with_dictionary(dictionary))
        };
        assert_eq!(
            [fixed(false), fixed(true)].map(|strings| encodings(&strings)[0]),
            [Direct(codec), Dictionary(codec)]
        );
    }
    assert_eq!(
        format!("{} {}", Runs(Wide), Dictionary(Fsst)),
        "dictionary+runs+wide dictionary+fsst"
    );
}

#[test]
fn a_million_nulls_or_copies_take_next_to_nothing() {
    // The longest makes several parts, which are joined again.
    for value in [None, Some(&b""[..]), Some(b"north"), Some(&noise(1, 70))] {
        let strings =
            Strings::encode_iter(std::iter::repeat_n(value, 1_000_000), &at(Level::Default))
                .unwrap();
        assert!(strings.compressed_len() < 400 && strings.parts().len() == 1, "{value:?}");
        let opened = Strings::from_bytes(strings.to_bytes().unwrap()).unwrap();
        assert_eq!((opened.len(), opened.get(999_999).unwrap().as_deref()), (1_000_000, value));
        opened.check().unwrap();
    }
}

#[test]
fn random_rows_grow_only_by_their_lengths() {
    let (bytes, mut rng) = (noise(1, 300_000), Rng::with_seed(1));
    let offsets: Vec<u32> = std::iter::successors(Some(0), |end| Some(end + rng.u32(4..68)))
        .take_while(|&end| end <= 300_000)
        .collect();
    for level in LEVELS {
        let strings = Strings::encode(&bytes, &offsets, None, &at(level)).unwrap();
        assert!(strings.compressed_len() < strings.decoded_len() + strings.len() as u64);
    }
}
