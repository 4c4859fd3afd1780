//! Leads from the indices of values to their bytes, in any codec.
//!
//! Queries work on *codes* under [`View::table`]. Where values have no codes of their own, because they are
//! packed or edited, they are decoded first and stand as their own codes under the plain table.

mod coded;
mod copy;
mod edited;
mod output;
mod packed;

use std::ops::Range;

use gfsst_codec::filter::Batch;

use self::coded::Coded;
pub use self::copy::{COPY_SLACK, SHORT_LEN, copy_value, copy_values, span_of};
use self::edited::Edited;
pub use self::edited::{BLOCK_ENTRY_LEN, Blocks};
use self::output::{Output, Place, Reused};
use self::packed::Packed;
pub use self::packed::{MISFIT_ENTRY_LEN, Misfits, symbols_of};
use super::{STRIPE_VALUES, Section, ValueTable, View, u32_at};
use crate::{Codec, Corruption, Error, Result};

/// Text is about this many times as long as its codes.
const TEXT_PER_CODE: usize = 4;

pub struct Values<'a> {
    view: &'a View<'a>,
    reader: Reader<'a>,
}

enum Reader<'a> {
    Coded(Coded<'a>),
    Decoding(Decoder<'a>, Decoded),
}

/// The values that were last decoded for a query.
#[derive(Default)]
struct Decoded {
    bytes: Reused,
    bounds: Vec<usize>,
}

impl Decoded {
    fn restart(&mut self) -> &mut Self {
        self.bytes.clear();
        self.bounds.clear();
        self.bounds.push(0);
        self
    }
}

/// A reader of values that have no codes of their own.
#[expect(clippy::large_enum_variant, reason = "a box would cost each single row an allocation")]
enum Decoder<'a> {
    Edited(Edited<'a>),
    Packed(Packed<'a>),
}

impl<'a> Values<'a> {
    #[inline(always)]
    pub fn new(view: &'a View) -> Self {
        let decoding = |decoder| Reader::Decoding(decoder, Decoded::default());
        let reader = match view.value_table() {
            ValueTable::Rows(table) => Reader::Coded(Coded::new(view, table)),
            ValueTable::Edits(table) => decoding(Decoder::Edited(Edited::new(view, table))),
            ValueTable::Packed(packing) => decoding(Decoder::Packed(Packed::new(view, packing))),
        };
        Self { view, reader }
    }

    /// Where each stripe starts among the decoded values, rising from zero, and where the last ends.
    pub fn stripe_starts(view: &View) -> Result<Vec<u32>> {
        let outline = view.outline();
        let count = outline.values.div_ceil(STRIPE_VALUES) + 1;
        let starts: Vec<u32> = if outline.codec == Codec::Edits {
            let mut blocks = Blocks::new(view);
            (0..count)
                .map(|stripe| blocks.start_of(stripe * STRIPE_VALUES))
                .collect::<Result<_>>()?
        } else {
            let mut cursor = view.cursor(Section::Stripes);
            let stored = cursor.get(0..4 * count)?;
            (0..count).map(|stripe| u32_at(stored, stripe)).collect()
        };
        let ends = [starts[0], starts[count - 1]].map(|end| end as usize);
        if !starts.is_sorted() || ends != [0, outline.values_len] {
            return Err(view.corrupt(Corruption::Offsets));
        }
        Ok(starts)
    }

    /// The values in `stripes`.
    pub fn of_stripes(view: &View, stripes: Range<usize>) -> Range<usize> {
        stripes.start * STRIPE_VALUES..view.outline().values.min(stripes.end * STRIPE_VALUES)
    }

    /// Writes the values of `stripe` to the start of `output`, where they must take `len` bytes.
    ///
    /// Replaces `ends` with where each ends, and leaves junk in the rest of `output`.
    pub fn decode_stripe(
        &mut self,
        stripe: usize,
        output: &mut [u8],
        len: usize,
        ends: &mut Vec<usize>,
    ) -> Result<()> {
        let values = Self::of_stripes(self.view, stripe..stripe + 1);
        ends.clear();
        let decoded = match &mut self.reader {
            Reader::Coded(coded) => coded.decode_stripe(values, (output, len), ends),
            Reader::Decoding(decoder, _) => {
                let mut place = Place::new(output, len);
                decoder.append_all(values, &[], &mut place, ends).and_then(|()| place.finish())
            }
        };
        in_part(self.view, decoded)
    }

    /// Appends the first values of `run`, up to about `most` bytes of codes, and says how many.
    ///
    /// That is at least one, and none past the end of its stripe.
    pub fn decode_run(
        &mut self,
        run: Range<usize>,
        most: usize,
        batch: &mut Batch,
    ) -> Result<usize> {
        let run = run.start..run.end.min((run.start + 1).next_multiple_of(STRIPE_VALUES));
        let count = match &mut self.reader {
            Reader::Coded(coded) => coded.decode_run(run, most, batch),
            Reader::Decoding(decoder, _) => {
                decoder.append_first(run, text_for(most), &[], &mut batch.bytes, &mut batch.ends)
            }
        };
        in_part(self.view, count)
    }

    /// The decoded bytes of all values before `value`, which may be the end.
    pub fn decoded_start(&mut self, value: usize) -> Result<usize> {
        let (view, outline) = (self.view, self.view.outline());
        if value == outline.values {
            return Ok(outline.values_len);
        }
        let (first, start) = if outline.codec == Codec::Edits {
            let first = value - value % outline.block_values;
            (first, Blocks::new(view).start_of(first)?)
        } else {
            let stripe = value / STRIPE_VALUES;
            let mut stripes = view.cursor(Section::Stripes);
            (stripe * STRIPE_VALUES, u32_at(stripes.get(4 * stripe..4 * stripe + 4)?, 0))
        };
        let mut before = Batch::default();
        if first < value {
            self.with_run(first..value, &[], |codes, bounds| {
                view.table().measure_rows(codes, bounds, &mut before)
            })?;
        }
        let start = start as usize + before.ends.last().unwrap_or(&0);
        if start <= outline.values_len { Ok(start) } else { Err(view.corrupt(Corruption::Offsets)) }
    }

    /// Appends the bytes of value `index`.
    #[inline(always)]
    pub fn get(&mut self, index: u32, bytes: &mut Vec<u8>) -> Result<()> {
        let decoded = match &mut self.reader {
            Reader::Coded(coded) => coded.get(index as usize, bytes),
            Reader::Decoding(Decoder::Edited(edited), _) => edited.get(index as usize, bytes),
            Reader::Decoding(Decoder::Packed(packed), _) => packed.get(index as usize, bytes),
        };
        in_part(self.view, decoded)
    }

    /// Appends as many values of `indices` as have about `most` bytes of codes, and says how many.
    ///
    /// [`NULL`](super::NULL) gives an empty one.
    pub fn gather(&mut self, indices: &[u32], most: usize, batch: &mut Batch) -> Result<usize> {
        let count = match &mut self.reader {
            Reader::Coded(coded) => coded.gather(indices, most, batch),
            Reader::Decoding(decoder, _) => {
                decoder.gather(indices, text_for(most), &mut batch.bytes, &mut batch.ends)
            }
        };
        in_part(self.view, count)
    }

    /// Calls `visit` with the codes of `stripe`, and the bounds of its values in them.
    pub fn with_stripe(
        &mut self,
        stripe: usize,
        visit: impl FnOnce(&[u8], &[usize]) -> Result<()>,
    ) -> Result<()> {
        self.with_stripe_holding(stripe, &[], visit)
    }

    /// As [`Self::with_stripe`], but a value that is seen to lack `needle` without being decoded is empty.
    pub fn with_stripe_holding(
        &mut self,
        stripe: usize,
        needle: &[u8],
        visit: impl FnOnce(&[u8], &[usize]) -> Result<()>,
    ) -> Result<()> {
        self.with_run(Self::of_stripes(self.view, stripe..stripe + 1), needle, visit)
    }

    /// As [`Self::with_stripe`], for as many values of `indices` as have about `most` bytes of codes.
    pub fn with_codes(
        &mut self,
        indices: &[u32],
        most: usize,
        visit: impl FnOnce(&[u8], &[usize]) -> Result<()>,
    ) -> Result<()> {
        let visited = match &mut self.reader {
            Reader::Coded(coded) => coded.with_codes(indices, most, visit),
            Reader::Decoding(decoder, decoded) => {
                let Decoded { bytes, bounds } = decoded.restart();
                decoder
                    .gather(indices, text_for(most), bytes, bounds)
                    .and_then(|_| visit(bytes.bytes(), bounds))
            }
        };
        in_part(self.view, visited)
    }

    /// As [`Self::with_stripe_holding`], for `values` that lie in one stripe.
    fn with_run(
        &mut self,
        values: Range<usize>,
        needle: &[u8],
        visit: impl FnOnce(&[u8], &[usize]) -> Result<()>,
    ) -> Result<()> {
        let visited = match &mut self.reader {
            Reader::Coded(coded) => coded.with_run(values, visit),
            Reader::Decoding(decoder, decoded) => {
                let Decoded { bytes, bounds } = decoded.restart();
                decoder
                    .append_all(values, needle, bytes, bounds)
                    .and_then(|()| visit(bytes.bytes(), bounds))
            }
        };
        in_part(self.view, visited)
    }
}

impl Decoder<'_> {
    /// Appends one or more of the first values of `run`, up to about `most` bytes, and says how many.
    ///
    /// Values that are seen to lack `needle` are left empty.
    fn append_first(
        &mut self,
        run: Range<usize>,
        most: usize,
        needle: &[u8],
        output: &mut impl Output,
        ends: &mut Vec<usize>,
    ) -> Result<usize> {
        match self {
            Self::Edited(edited) => edited.append_first(run, needle, output, ends),
            Self::Packed(packed) => packed.append_first(run, most, needle, output, ends),
        }
    }

    fn append_all(
        &mut self,
        mut run: Range<usize>,
        needle: &[u8],
        output: &mut impl Output,
        ends: &mut Vec<usize>,
    ) -> Result<()> {
        while !run.is_empty() {
            run.start += self.append_first(run.clone(), usize::MAX, needle, output, ends)?;
        }
        Ok(())
    }

    fn gather(
        &mut self,
        indices: &[u32],
        most: usize,
        output: &mut impl Output,
        ends: &mut Vec<usize>,
    ) -> Result<usize> {
        match self {
            Self::Edited(edited) => edited.gather(indices, most, output, ends),
            Self::Packed(packed) => packed.gather(indices, most, output, ends),
        }
    }
}

/// The bytes of text that go with about `codes` bytes of codes.
fn text_for(codes: usize) -> usize {
    codes.saturating_mul(TEXT_PER_CODE)
}

/// Turns an error about codes into one that gives the offset of their part.
#[inline]
fn in_part<T>(view: &View, result: Result<T>) -> Result<T> {
    result.map_err(|error| match error {
        Error::InvalidCodes(cause) => view.corrupt(cause),
        error => error,
    })
}
