//! Builds a perfect hash of 256 slots by displacing buckets of keys, largest first.

use std::iter::successors;

use crate::codebook::{Codebook, ESCAPE};

/// A symbol as a hash has split it.
pub struct Key {
    pub code: u8,
    pub bucket: u8,
    pub offset: u8,
}

/// A slot for every key: its offset plus its bucket's displacement, wrapping.
pub struct Placement {
    /// By bucket.
    pub displacements: [u8; 256],
    /// By slot.
    pub buckets: [u8; 256],
    /// By slot, and `ESCAPE` in an empty one.
    pub codes: [u8; 256],
}

impl Placement {
    /// Places `keys`, leaving out any whose symbol in `book` came earlier. `None` if it cannot.
    pub fn new(book: &Codebook, keys: impl Iterator<Item = Key>) -> Option<Self> {
        // Each bucket is a list of codes, and so are the buckets of each size.
        let (mut heads, mut next) = ([ESCAPE; 256], [ESCAPE; 256]);
        let (mut sizes, mut offsets) = ([0u8; 256], [0; 256]);
        let (mut used, mut used_count) = ([0; 256], 0);
        for Key { code, bucket, offset } in keys {
            let bucket = usize::from(bucket);
            if let Some(twin) = list(heads[bucket], &next).find(|&other| offsets[other] == offset) {
                (book.get(twin as u8) == book.get(code)).then_some(())?;
                continue;
            }
            offsets[usize::from(code)] = offset;
            next[usize::from(code)] = std::mem::replace(&mut heads[bucket], code);
            used[used_count] = bucket as u8;
            used_count += usize::from(sizes[bucket] == 0);
            sizes[bucket] += 1;
        }
        let used = &mut used[..used_count];
        used.sort_unstable_by_key(|&bucket| !sizes[usize::from(bucket)]);

        let mut placed = Self { displacements: [0; 256], buckets: [0; 256], codes: [ESCAPE; 256] };
        let mut lowest_free = 0;
        for &mut bucket in used {
            let head = heads[usize::from(bucket)];
            let slot = |code: usize, by: u8| usize::from(offsets[code].wrapping_add(by));
            while placed.codes[usize::from(lowest_free)] != ESCAPE {
                lowest_free += 1;
            }
            let mut choices = (lowest_free..=u8::MAX)
                .map(|slot: u8| slot.wrapping_sub(offsets[usize::from(head)]));
            let by = choices
                .find(|&by| list(head, &next).all(|code| placed.codes[slot(code, by)] == ESCAPE))?;
            placed.displacements[usize::from(bucket)] = by;
            for code in list(head, &next) {
                (placed.buckets[slot(code, by)], placed.codes[slot(code, by)]) =
                    (bucket, code as u8);
            }
        }
        Some(placed)
    }
}

/// The codes from `head` on, where `next` links them and `ESCAPE` ends them.
fn list(head: u8, next: &[u8; 256]) -> impl Iterator<Item = usize> {
    let codes = successors(Some(head), |&code| Some(next[usize::from(code)]));
    codes.take_while(|&code| code != ESCAPE).map(usize::from)
}
