//! Finds a packing for a part's values from a sample, and packs them.

use gfsst_codec::arch::vectorised;
use gfsst_codec::memory::append;
use gfsst_codec::packed::{Packer, Packing, train};

use super::text::Text;
use super::values::{EncodedValues, Index};
use crate::Result;
use crate::part::{MISFIT_ENTRY_LEN, STRIPE_VALUES, ValueTable, lengths};

/// Values in a first look, which rules out most columns for next to nothing.
const GLANCED_VALUES: usize = 48;
/// Values that a packing is trained on. That is enough to see each of 64 bytes at each position.
const TRAINED_VALUES: usize = 1024;
/// Only this many bytes of a value are packed on trial, in whole groups of base64.
const TRIED_LEN: usize = 1024;

/// A packing, and the bytes that the part's values are expected to take with it.
pub struct Candidate {
    pub packing: Packing,
    pub len: usize,
}

impl Candidate {
    /// The packing that suits `text` best, if any is smaller than the text.
    pub fn of(text: Text) -> Result<Option<Self>> {
        if train(&sample(text, GLANCED_VALUES, 0)).next().is_none() {
            return Ok(None);
        }
        // The trial takes other values than the training, so that it meets the misfits that the part will.
        let trial = sample(text, TRAINED_VALUES / 4, 1);
        let mut best: Option<Self> = None;
        for packing in train(&sample(text, TRAINED_VALUES, 0)) {
            let len = expected_len(&packing, &trial, text.len())?;
            if len < best.as_ref().map_or(text.len(), |best| best.len) {
                best = Some(Self { packing, len });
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

/// The bytes that a text of `len` would take under `packing`, going by the values of `trial`.
fn expected_len(packing: &Packing, trial: &[&[u8]], len: usize) -> Result<usize> {
    let mut packer = Packer::new(packing);
    let (mut tried, mut symbols, mut misfit_len, mut units) = (0, 0, 0, Vec::new());
    for value in trial.iter().map(|value| &value[..value.len().min(TRIED_LEN)]) {
        units.push(packer.push(value)?);
        tried += value.len();
        match units[units.len() - 1] {
            0 => misfit_len += MISFIT_ENTRY_LEN + value.len(),
            units => symbols += units * packing.unit_len(),
        }
    }
    let spread = units.iter().max().unwrap_or(&0) - units.iter().min().unwrap_or(&0);
    let lengths_len = trial.len() * (usize::BITS - spread.leading_zeros()) as usize / 8;
    let trial_len = packing.stream_len(symbols) + (misfit_len + lengths_len) as u64;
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
            for index in first..text.count().min(first + STRIPE_VALUES) {
                let (value, own) = (text.row(index), packer.push(text.row(index))?);
                if own == 0 && !value.is_empty() {
                    append(&mut misfit_bytes, value)?;
                    let entry = [index, misfit_bytes.len()].map(|word| (word as u32).to_le_bytes());
                    append(&mut misfits, entry.as_flattened())?;
                }
                units += own;
                bounds.push(units);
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
