//! Finds the number that was given to an equal string before: the core of dictionaries and grouping.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::Result;
use crate::memory::refused;

/// A hash table from strings to their numbers. The caller keeps the strings, in any layout.
///
/// Hashes are seeded anew for each table, so crafted input cannot make them collide. The numbers are
/// the caller's, and do not depend on the seed.
#[derive(Default)]
pub struct Numbering {
    hasher: DefaultHashBuilder,
    entries: HashTable<Entry>,
}

/// Keeping the hash lets the table grow, and rule out most other strings, without reading any string.
#[derive(Clone, Copy)]
struct Entry {
    hash: u32,
    number: u32,
}

/// The hash table takes a bucket from the low bits of a hash and a tag from the high ones.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Numbering {
    /// Makes room for `more` strings.
    #[inline]
    pub fn reserve(&mut self, more: usize) -> Result<()> {
        let needed = self.entries.len().saturating_add(more) as u64;
        let reserved = self.entries.try_reserve(more, |entry| widen(entry.hash));
        reserved.map_err(|_| refused::<Entry>(needed))
    }

    /// The hash of `key` in this table. Threads can compute hashes ahead of the look-ups.
    #[inline]
    pub fn hash(&self, key: &[u8]) -> u32 {
        self.hasher.hash_one(key) as u32
    }

    /// The number of the string with `hash` for which `is_key` holds, if one was inserted.
    #[inline]
    pub fn find(&self, hash: u32, is_key: impl Fn(u32) -> bool) -> Option<u32> {
        let is_match = |entry: &Entry| entry.hash == hash && is_key(entry.number);
        self.entries.find(widen(hash), is_match).map(|entry| entry.number)
    }

    /// Gives `number` to a string with `hash` that [`Self::find`] did not find.
    #[inline]
    pub fn insert(&mut self, hash: u32, number: u32) -> Result<()> {
        self.reserve(1)?;
        self.entries.insert_unique(widen(hash), Entry { hash, number }, |entry| widen(entry.hash));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_whose_hashes_collide_keep_their_own_numbers() {
        let mut numbering = Numbering::default();
        for number in 0..1000 {
            assert_eq!(numbering.find(number % 7, |known| known == number), None);
            numbering.insert(number % 7, number).unwrap();
        }
        for number in 0..1000 {
            assert_eq!(numbering.find(number % 7, |known| known == number), Some(number));
        }
    }
}
