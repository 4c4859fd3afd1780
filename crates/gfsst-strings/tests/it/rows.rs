//! The ways to encode rows, and to read them back.

use fastrand::Rng;
use gfsst_strings::{Bitmap, Codec, Decoded, Encoding, Offset, Options, Strings};
pub use gfsst_testkit::{Rows, random_rows, sentences};
use gfsst_testkit::{identifiers, near_repeats, short_runs, with_odd_rows};

pub const CODECS: [Codec; 5] =
    [Codec::Plain, Codec::Fsst, Codec::Wide, Codec::Packed, Codec::Edits];

/// `count` random rows and a random codec. Most of the time the rows are of a kind that suits the codec.
pub fn random_column(rng: &mut Rng, count: usize) -> (Rows, Codec) {
    let codec = CODECS[rng.usize(..CODECS.len())];
    let rows = match (codec, rng.u8(..4)) {
        (Codec::Packed, 1..) => identifiers(rng.u64(..), count, rng.usize(..)),
        (Codec::Edits, 1..) => near_repeats(rng, count),
        (_, 1) => short_runs(rng.u64(..), count),
        _ => return (random_rows(rng, count), codec),
    };
    (with_odd_rows(rng, rows), codec)
}

pub fn encode(rows: &Rows, options: &Options) -> Strings {
    Strings::encode_iter(rows.iter().map(Option::as_ref), options).unwrap()
}

pub fn encodings(strings: &Strings) -> Vec<Encoding> {
    strings.parts().map(|part| part.encoding).collect()
}

/// The rows in Arrow's layout, after some junk, with `in_nulls` in each null row.
pub fn flatten<O: TryFrom<usize, Error: std::fmt::Debug>>(
    rows: &Rows,
    in_nulls: &[u8],
) -> (Vec<u8>, Vec<O>, Bitmap) {
    let (mut bytes, mut offsets) = (b"junk".to_vec(), vec![4.try_into().unwrap()]);
    for row in rows {
        bytes.extend(row.as_deref().unwrap_or(in_nulls));
        offsets.push(bytes.len().try_into().unwrap());
    }
    (bytes, offsets, rows.iter().map(Option::is_some).collect())
}

pub fn rows_of<O: Offset>(decoded: &Decoded<O>) -> Rows {
    decoded.rows().map(|row| row.map(<[u8]>::to_vec)).collect()
}

/// Checks that every way of reading `strings` gives `rows`.
#[track_caller]
pub fn assert_holds(strings: &Strings, rows: &Rows) {
    let mut rng = Rng::with_seed(rows.len() as u64);
    // Few rows come first, while nothing has been read whole.
    for count in [0, 1, 5, 700, 9000].map(|count| if rows.is_empty() { 0 } else { count }) {
        let mut picks: Vec<_> = (0..count).map(|_| rng.usize(..rows.len())).collect();
        for row in picks.iter().copied().take(20) {
            assert!(strings.get(row).unwrap() == rows[row], "row {row}");
        }
        if rng.bool() {
            picks.sort();
        }
        let gathered = strings.gather::<u64>(&picks).unwrap();
        assert!(rows_of(&gathered).iter().eq(picks.iter().map(|&row| &rows[row])), "{count} rows");
    }
    let nulls = rows.iter().filter(|row| row.is_none()).count();
    let mut decoded = strings.gather::<i32>(&[0, 0][..rows.len().min(2)]).unwrap();
    strings.decode_into(&mut decoded).unwrap();
    assert!(rows_of(&decoded) == *rows);
    assert_eq!((strings.len(), strings.null_count()), (rows.len(), nulls));
    assert_eq!(strings.decoded_len(), rows.iter().flatten().map(|row| row.len() as u64).sum());
    assert_eq!(
        (decoded.bytes.len() as u64, decoded.validity.is_some()),
        (strings.decoded_len(), nulls > 0)
    );

    let mut expected = rows.iter().map(Option::as_deref);
    for part in (0..strings.parts().len()).map(|part| strings.unpack(part).unwrap()) {
        assert!(part.numbers.iter().all(|&number| Some(part.value(number)) == expected.next()));
    }
    assert_eq!(expected.next(), None);
}
