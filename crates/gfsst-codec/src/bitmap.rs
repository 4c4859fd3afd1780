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

    /// The bits that are set in both this bitmap and `other`.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if their lengths differ, and [`Error::OutOfMemory`].
    pub fn and(&self, other: &Self) -> Result<Self> {
        self.combine(other, |ours, theirs| ours & theirs)
    }

    /// The bits that are set in this bitmap, in `other` or in both.
    ///
    /// # Errors
    ///
    /// As [`Self::and`].
    pub fn or(&self, other: &Self) -> Result<Self> {
        self.combine(other, |ours, theirs| ours | theirs)
    }

    /// The bits that are clear in this bitmap.
    ///
    /// A null row matches no filter, so its bit is set in the opposite of a filter's result. For SQL's
    /// `NOT`, combine that with the column's validity by [`Self::and`].
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`].
    pub fn not(&self) -> Result<Self> {
        self.combine(self, |ours, _| !ours)
    }

    fn combine(&self, other: &Self, operation: impl Fn(u8, u8) -> u8) -> Result<Self> {
        if self.len != other.len {
            let message = format!("bitmaps of {} and {} bits do not combine", self.len, other.len);
            return Err(Error::InvalidArgument(message));
        }
        let mut bytes = Vec::new();
        reserve(&mut bytes, self.bytes.len())?;
        let pairs = self.bytes.iter().zip(&other.bytes);
        bytes.extend(pairs.map(|(&ours, &theirs)| operation(ours, theirs)));
        Ok(Self::trimmed(bytes, self.len))
    }

    /// The first `len` bits of `bytes`, which has no byte to spare. Clears the bits after them.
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
        or_panic(collect(bits))
    }
}

/// Builds a [`Bitmap`] a bit at a time, as the validity of rows is built. Memory may be refused.
#[derive(Default)]
pub struct BitmapBuilder {
    /// Every bit past `len` is set, so that the usual row, which is not null, costs no store.
    bytes: Vec<u8>,
    len: usize,
}

impl BitmapBuilder {
    /// How many bits have been pushed.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether no bits have been pushed.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Appends `bit`. After an error the builder is as it was.
    #[inline]
    pub fn push(&mut self, bit: bool) -> Result<()> {
        if self.len == 8 * self.bytes.len() {
            append(&mut self.bytes, &[u8::MAX; 64])?;
        }
        if !bit {
            self.bytes[self.len / 8] &= !(1 << (self.len % 8));
        }
        self.len += 1;
        Ok(())
    }

    /// Takes back the last bit, which must be there.
    pub fn pop(&mut self) {
        self.len -= 1;
        self.bytes[self.len / 8] |= 1 << (self.len % 8);
    }

    /// Forgets all bits, but keeps the memory.
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.len = 0;
    }

    /// The bits so far, eight to a byte. Any bits after them are set.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The bits that were pushed.
    pub fn finish(mut self) -> Bitmap {
        self.bytes.truncate(self.len.div_ceil(8));
        Bitmap::trimmed(self.bytes, self.len)
    }
}

/// As [`Bitmap::from_iter`], but reports a lack of memory as an error.
pub fn collect(bits: impl IntoIterator<Item = bool>) -> Result<Bitmap> {
    let (bits, mut bytes) = (bits.into_iter(), Vec::new());
    reserve(&mut bytes, bits.size_hint().0 / 8 + size_of::<u64>())?;
    // No branch depends on a bit, as those of a filter or of nulls are hard to predict.
    let (mut word, mut len) = (0, 0usize);
    for bit in bits {
        word |= u64::from(bit) << (len % 64);
        len += 1;
        if len.is_multiple_of(64) {
            append(&mut bytes, &std::mem::take(&mut word).to_le_bytes())?;
        }
    }
    append(&mut bytes, &word.to_le_bytes()[..(len % 64).div_ceil(8)])?;
    Ok(Bitmap { bytes, len })
}

/// A copy of the bits of `bitmap` in `range`.
pub fn slice(bitmap: &Bitmap, range: Range<usize>) -> Result<Bitmap> {
    let byte = |at: usize| bitmap.bytes.get(range.start / 8 + at).copied().unwrap_or(0);
    let shifted = |at| (u16::from_le_bytes([byte(at), byte(at + 1)]) >> (range.start % 8)) as u8;
    let mut bytes = Vec::new();
    reserve(&mut bytes, range.len().div_ceil(8))?;
    bytes.extend((0..range.len().div_ceil(8)).map(shifted));
    Ok(Bitmap::trimmed(bytes, range.len()))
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

/// Concatenates `pieces`, each of which is some words and the number of bits in them. Bits past
/// that number must be clear.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn and_or_and_not_agree_with_booleans() {
        let mut rng = fastrand::Rng::with_seed(1);
        for len in [0, 1, 7, 8, 9, 511, 512, 513] {
            let pairs: Vec<_> = (0..len).map(|_| (rng.bool(), rng.bool())).collect();
            let of = |bit: fn(bool, bool) -> bool| -> Bitmap {
                pairs.iter().map(|&(left, right)| bit(left, right)).collect()
            };
            let (left, right) = (of(|left, _| left), of(|_, right| right));
            assert!((0..len).all(|at| left.is_set(at) == pairs[at].0));
            assert_eq!(left.and(&right), Ok(of(|left, right| left && right)));
            assert_eq!(left.or(&right), Ok(of(|left, right| left || right)));
            assert_eq!(left.not(), Ok(of(|left, _| !left)));
            assert_eq!(left.not().unwrap().count_ones(), len - left.count_ones());
        }
    }

    #[test]
    fn bitmaps_of_different_lengths_do_not_combine() {
        let error = Bitmap::from_iter([true; 3]).and(&Bitmap::from_iter([true; 4])).unwrap_err();
        assert!(error.to_string().contains("3 and 4 bits"), "{error}");
    }

    #[test]
    fn a_bit_that_is_taken_back_leaves_no_trace() {
        let mut builder = BitmapBuilder::default();
        builder.push(false).unwrap();
        builder.pop();
        builder.push(true).unwrap();
        assert_eq!(builder.finish().as_bytes(), [1]);
    }
}
