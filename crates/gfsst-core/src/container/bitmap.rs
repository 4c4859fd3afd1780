//! One bit for each row.

use std::ops::Range;

use crate::memory::{append, concat, or_panic, reserve, zeroed};
use crate::{Error, Result, bits};

/// One bit for each row, least significant first as in Arrow: which are valid, or which match.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bitmap {
    /// Exactly enough for `len` bits, with the rest of the last byte clear.
    bytes: Vec<u8>,
    len: usize,
}

impl Bitmap {
    /// The first `len` bits of `bytes`.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if there are fewer, and [`Error::OutOfMemory`].
    pub fn from_bytes(bytes: &[u8], len: usize) -> Result<Self> {
        let bytes = bytes.get(..len.div_ceil(8)).ok_or_else(|| {
            Error::InvalidArgument(format!("{} bytes do not hold {len} bits", bytes.len()))
        })?;
        Ok(Self::trimmed(concat(&[bytes])?, len))
    }

    /// How many bits there are.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no bits.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether bit `index` is set. None is past the end.
    #[inline]
    pub fn is_set(&self, index: usize) -> bool {
        self.bytes.get(index / 8).is_some_and(|byte| byte >> (index % 8) & 1 == 1)
    }

    /// How many bits are set.
    pub fn count_ones(&self) -> usize {
        self.bytes.iter().map(|byte| byte.count_ones() as usize).sum()
    }

    /// The indices of the set bits, rising.
    pub fn ones(&self) -> impl Iterator<Item = usize> {
        self.bytes.iter().enumerate().flat_map(|(at, &byte)| {
            let mut rest = byte;
            std::iter::from_fn(move || {
                let bit = (rest != 0).then(|| rest.trailing_zeros() as usize)?;
                rest &= rest - 1;
                Some(8 * at + bit)
            })
        })
    }

    /// The bits, eight to a byte. Those past the end are clear.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// [`Self::as_bytes`], without a copy.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    pub(super) fn collect(bits: impl IntoIterator<Item = bool>) -> Result<Self> {
        let mut bitmap = Self::default();
        bits.into_iter().try_for_each(|bit| bitmap.push(bit))?;
        Ok(bitmap)
    }

    #[inline]
    pub(super) fn push(&mut self, bit: bool) -> Result<()> {
        if self.len.is_multiple_of(8) {
            append(&mut self.bytes, &[0])?;
        }
        self.bytes[self.len / 8] |= u8::from(bit) << (self.len % 8);
        self.len += 1;
        Ok(())
    }

    pub(super) fn slice(&self, bits: Range<usize>) -> Result<Self> {
        let byte = |at: usize| self.bytes.get(bits.start / 8 + at).copied().unwrap_or(0);
        let shifted = |at| (u16::from_le_bytes([byte(at), byte(at + 1)]) >> (bits.start % 8)) as u8;
        let mut bytes = Vec::new();
        reserve(&mut bytes, bits.len().div_ceil(8))?;
        bytes.extend((0..bits.len().div_ceil(8)).map(shifted));
        Ok(Self::trimmed(bytes, bits.len()))
    }

    fn trimmed(mut bytes: Vec<u8>, len: usize) -> Self {
        let spare = 8 * bytes.len() - len;
        if let Some(last) = bytes.last_mut() {
            *last &= u8::MAX >> spare;
        }
        Self { bytes, len }
    }
}

impl FromIterator<bool> for Bitmap {
    fn from_iter<I: IntoIterator<Item = bool>>(bits: I) -> Self {
        or_panic(Self::collect(bits))
    }
}

/// The bits of `bitmap` in `range`, as words whose other bits are clear.
pub fn words_of(bitmap: &Bitmap, range: Range<usize>) -> Result<Vec<u64>> {
    let mut words = bits::ones(range.len())?;
    for (word, start) in words.iter_mut().zip(range.step_by(64)) {
        let (bytes, mut window) = (&bitmap.bytes[start / 8..], [0; 16]);
        match bytes.first_chunk() {
            Some(&whole) => window = whole,
            None => window[..bytes.len()].copy_from_slice(bytes),
        }
        *word &= (u128::from_le_bytes(window) >> (start % 8)) as u64;
    }
    Ok(words)
}

/// Joins `pieces`: each some words, and how many bits they hold. Their other bits are clear.
pub fn bitmap_of<'a>(
    pieces: impl IntoIterator<Item = (&'a [u64], usize), IntoIter: Clone>,
) -> Result<Bitmap> {
    let pieces = pieces.into_iter();
    let len: usize = pieces.clone().map(|(_, len)| len).sum();
    let (mut bytes, mut start) = (zeroed(len as u64 / 8 + 24)?, 0);
    for (words, len) in pieces {
        let places = bytes[start / 8..].as_chunks_mut().0;
        let mut carry = u64::from(places[0][0]);
        for (place, &word) in places.iter_mut().zip(words.iter().chain([&0])) {
            let shifted = u128::from(word) << (start % 8);
            (*place, carry) = ((shifted as u64 | carry).to_le_bytes(), (shifted >> 64) as u64);
        }
        start += len;
    }
    bytes.truncate(len.div_ceil(8));
    Ok(Bitmap { bytes, len })
}
