//! Seeded rows of the kinds that each codec is made for.

use fastrand::Rng;
use gfsst_strings::Codec;
use gfsst_testkit::{Rows, noise, random_rows, text};

/// `count` rows that suit `codec`, with the nulls, runs and repeats of [`random_rows`].
pub fn rows_for(codec: Codec, rng: &mut Rng, count: usize) -> Rows {
    let mut values = match codec {
        Codec::Edits => near_repeats(rng, count),
        Codec::Packed => tokens(rng, count),
        _ => return random_rows(rng, count),
    }
    .into_iter();
    let mut replaced = std::collections::HashMap::new();
    let mut replace = |row| replaced.entry(row).or_insert_with(|| values.next().unwrap()).clone();
    random_rows(rng, count).into_iter().map(|row| row.map(&mut replace)).collect()
}

/// Values that are each a recent one with a few changes, some of them to bytes that scripts must escape.
pub fn near_repeats(rng: &mut Rng, count: usize) -> Vec<Vec<u8>> {
    let (len, reach) =
        ([12, 60, 60, 300, 2500][rng.usize(..if count > 200 { 4 } else { 5 })], rng.usize(1..6));
    let mut values: Vec<_> = (0..reach).map(|_| text(rng.u64(..), len)).collect();
    while values.len() < count {
        let mut value = values[values.len() - rng.usize(1..=reach)].clone();
        for _ in 0..rng.usize(..=2 + len / 40) {
            let (start, added) = (rng.usize(..=value.len()), rng.usize(..5));
            let removed = if rng.bool() { added } else { rng.usize(..5) };
            let added = (0..added)
                .map(|_| if rng.u8(..8) == 0 { rng.u8(0xF0..) } else { rng.u8(b'0'..=b'9') });
            value.splice(start..value.len().min(start + removed), added);
        }
        values.push(value);
    }
    values.truncate(count);
    values
}

/// Identifiers, numbers or base64, with a few values of other shapes.
pub fn tokens(rng: &mut Rng, count: usize) -> Vec<Vec<u8>> {
    const BASE64: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let (kind, misfits) = (rng.usize(..4), [0, 2][rng.usize(..2)]);
    let token = |_| {
        let (is_misfit, len) = (rng.u8(..100) < misfits, rng.usize(..70));
        let mut symbols = |len, alphabet: &[u8]| -> Vec<u8> {
            (0..len).map(|_| alphabet[rng.usize(..alphabet.len())]).collect()
        };
        match kind {
            _ if is_misfit => noise(len as u64, len),
            0 => [8, 4, 12].map(|len| symbols(len, b"0123456789abcdef")).join(&b'-'),
            1 => [b"order#".to_vec(), symbols(len + 1, b"0123456789")].concat(),
            2 => symbols(10 * len, b"ACGT"),
            _ => [symbols(len / 4 * 4 + 2 + len % 3, BASE64), vec![b'='; 2 - len % 3]].concat(),
        }
    };
    (0..count).map(token).collect()
}
