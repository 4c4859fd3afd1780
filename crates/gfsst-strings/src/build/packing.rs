//! Finds a packing for a part's values from a sample, and packs them.

use gfsst_codec::arch::vectorised;
use gfsst_codec::bits;
use gfsst_codec::edits::constants::GRAM_MULTIPLIER;
use gfsst_codec::memory::append;
use gfsst_codec::packed::{Packer, Packing, train};

use super::text::Text;
use super::values::{EncodedValues, Index};
use crate::Result;
use crate::part::{MISFIT_ENTRY_LEN, STRIPE_VALUES, ValueTable, lengths};

/// Values in a first look, which rules out most columns for next to nothing.
pub const GLANCED_VALUES: usize = 48;
/// Values that a packing is trained on. That is enough to see each of 64 bytes at each position.
pub const TRAINED_VALUES: usize = 1024;
/// Values that it is then tried on.
pub const TRIED_VALUES: usize = 256;
/// Only this many bytes of a value are packed on trial, in whole groups of base64.
pub const TRIED_LEN: usize = 1024;

/// Each value is searched for words at up to this many places.
pub const WORD_PLACES: usize = 32;
/// Those lie within as many bytes as a pattern can have.
pub const WORD_SEARCH_LEN: usize = 256;
/// Their substrings are hashed to this many bits.
pub const WORD_HASH_BITS: u32 = 17;
/// A sample has words if it lacks one in this many of the different substrings that it could have.
pub const WORD_SHORTFALL: usize = 16;

/// Values that are packed at once unless one is a misfit: few enough that most such batches have none.
const PACKED_VALUES: usize = 32;

/// A packing, and the bytes that the part's values are expected to take with it.
pub struct Candidate {
    pub packing: Packing,
    pub len: usize,
    /// Whether the sample [has words](has_words), so that a wide table may do far better.
    pub has_words: bool,
}

impl Candidate {
    /// The packing that suits `text` best, if any is smaller than the text.
    pub fn of(text: Text) -> Result<Option<Self>> {
        if train(&sample(text, GLANCED_VALUES, 0)).next().is_none() {
            return Ok(None);
        }
        // The trial takes other values than the training, so that it meets the misfits that the part will.
        let trial = sample(text, TRIED_VALUES, 1);
        let (mut best, training) = (None::<Self>, sample(text, TRAINED_VALUES, 0));
        let has_words = has_words(&training);
        for packing in train(&training) {
            let len = expected_len(&packing, &trial, text.len())?;
            if len < best.as_ref().map_or(text.len(), |best| best.len) {
                best = Some(Self { packing, len, has_words });
            }
        }
        Ok(best)
    }
}

/// Those that are not empty among `count` values, which are spread evenly and then moved on by `shift`.
fn sample(text: Text<'_>, count: usize, shift: usize) -> Vec<&[u8]> {
    let (all, count) = (text.count() as u64, count.min(text.count()) as u64);
    let values = (0..count).map(|at| text.row(((at * all / count + shift as u64) % all) as usize));
    values.filter(|value| !value.is_empty()).collect()
}

/// Whether the bytes of `values` depend on their neighbours, as those of words do. A packing cannot use
/// that, and FSST has too few symbols to show how much a wide table would.
///
/// It counts the different substrings of four bytes, and compares that with the count when each of the
/// four is taken from another value.
fn has_words(values: &[&[u8]]) -> bool {
    let mut seen = [(); 2].map(|()| vec![0u64; 1 << WORD_HASH_BITS >> 6]);
    for first in 0..values.len() {
        let four: [_; 4] =
            std::array::from_fn(|next| values[(first + next * values.len() / 4) % values.len()]);
        let len = four.iter().fold(WORD_SEARCH_LEN, |len, value| len.min(value.len()));
        for at in (0..len.saturating_sub(3)).step_by(len.div_ceil(WORD_PLACES)) {
            let own = u32::from_le(bytemuck::pod_read_unaligned(&four[0][at..at + 4]));
            let mixed = u32::from_le_bytes(std::array::from_fn(|next| four[next][at + next]));
            for (seen, gram) in seen.iter_mut().zip([own, mixed]) {
                let hash =
                    (gram.wrapping_mul(GRAM_MULTIPLIER) >> (u32::BITS - WORD_HASH_BITS)) as usize;
                seen[hash / 64] |= 1 << (hash % 64);
            }
        }
    }
    let [own, mixed] = seen.map(|seen| bits::count(&seen));
    own < mixed - mixed / WORD_SHORTFALL
}

/// The bytes that a text of `len` would take under `packing`, going by the values of `trial`. Lengths are
/// left out, as they are from the estimates of tables.
fn expected_len(packing: &Packing, trial: &[&[u8]], len: usize) -> Result<usize> {
    let mut packer = Packer::new(packing);
    let (mut tried, mut symbols, mut misfit_len) = (0, 0, 0);
    for value in trial.iter().map(|value| &value[..value.len().min(TRIED_LEN)]) {
        tried += value.len();
        match packer.push(value)? {
            0 => misfit_len += MISFIT_ENTRY_LEN + value.len(),
            units => symbols += units * packing.unit_len(),
        }
    }
    let trial_len = packing.stream_len(symbols) + misfit_len as u64;
    Ok(packing.to_bytes().len() + (trial_len * len as u64 / tried.max(1) as u64) as usize)
}

impl EncodedValues {
    /// The values of `text` under `packing`. One thread is enough, as this is as quick as finding lines.
    pub fn packed(text: Text, packing: &Packing) -> Result<Self> {
        let mut data = packing.to_bytes();
        let table_len = data.len();
        data.resize(gfsst_codec::geometry::padded(table_len), 0);
        let (mut packer, mut lengths) = (Packer::new(packing), lengths::Packer::default());
        let (mut bounds, mut units) = (Vec::new(), 0);
        let (mut misfits, mut misfit_bytes) = (Vec::new(), Vec::new());
        for first in (0..text.count()).step_by(STRIPE_VALUES) {
            bounds.clear();
            bounds.push(units);
            let end = text.count().min(first + STRIPE_VALUES);
            for first in (first..end).step_by(PACKED_VALUES) {
                let offsets = &text.offsets[first..=end.min(first + PACKED_VALUES)];
                if packer.push_all(text.bytes, offsets)? {
                    bounds.extend(offsets.windows(2).map(|span| {
                        units += packer.units_in((span[1] - span[0]) as usize);
                        units
                    }));
                    continue;
                }
                for index in first..first + offsets.len() - 1 {
                    let (value, own) = (text.row(index), packer.push(text.row(index))?);
                    if own == 0 && !value.is_empty() {
                        append(&mut misfit_bytes, value)?;
                        let entry =
                            [index, misfit_bytes.len()].map(|word| (word as u32).to_le_bytes());
                        append(&mut misfits, entry.as_flattened())?;
                    }
                    units += own;
                    bounds.push(units);
                }
            }
            packer.flush(&mut data)?;
            vectorised(
                #[inline(always)]
                || lengths.push(&bounds),
            )?;
        }
        packer.finish(&mut data)?;
        Ok(Self {
            table: ValueTable::Packed(packing.clone()),
            data,
            table_len,
            count: text.count(),
            values_len: text.len(),
            extremes: text.extremes(),
            index: Index::of_lengths(lengths, 0..units, &text.stripe_starts())
                .with_misfits(misfits, misfit_bytes),
        })
    }
}
