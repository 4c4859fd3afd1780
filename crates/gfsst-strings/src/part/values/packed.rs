//! Reads values that are packed, and the misfits among them.

use std::ops::Range;

use gfsst_codec::arch::vectorised;
use gfsst_codec::memory::{append, reserve, resize};
use gfsst_codec::packed::{Packing, UNPACK_SLACK};

use super::output::Output;
use super::{SHORT_LEN, copy_value};
use crate::Result;
use crate::part::lengths::Lengths;
use crate::part::{Cursor, NULL, Section, View, u32_at};

/// A misfit's entry has the index of its value, and where its bytes end.
pub const MISFIT_ENTRY_LEN: usize = 8;

/// Reads the list of the values that do not fit the packing.
pub struct Misfits<'a> {
    entries: Cursor<'a>,
    count: usize,
}

impl<'a> Misfits<'a> {
    #[inline]
    pub fn new(view: &'a View) -> Self {
        Self { entries: view.cursor(Section::Misfits), count: view.outline().misfits }
    }

    /// Where the bytes of the misfits among `values` are said to lie.
    pub fn bytes_of(&mut self, values: Range<usize>) -> Result<Range<usize>> {
        let first = self.count_before(values.start)?;
        let is_only = |[index, _]: [usize; 2]| index == values.start;
        let end = match values.len() {
            1 => first + usize::from(first < self.count && is_only(self.entry(first)?)),
            _ => self.count_before(values.end)?,
        };
        if first >= end { Ok(0..0) } else { Ok(self.start(first)?..self.start(end)?) }
    }

    /// Fails unless the entries rise, and stay within `values` and within `len` bytes.
    pub fn check(&mut self, values: usize, len: usize) -> Result<()> {
        let (mut unlisted, mut unused) = (0..values, 0..=len);
        for number in 0..self.count {
            let [index, end] = self.entry(number)?;
            if !unlisted.contains(&index) || !unused.contains(&end) {
                return Err(self.entries.out_of_range());
            }
            (unlisted.start, unused) = (index + 1, end..=len);
        }
        Ok(())
    }

    fn count_before(&mut self, value: usize) -> Result<usize> {
        let (mut low, mut high) = (0, self.count);
        while low < high {
            let middle = low.midpoint(high);
            (low, high) =
                if self.entry(middle)?[0] < value { (middle + 1, high) } else { (low, middle) };
        }
        Ok(low)
    }

    fn start(&mut self, number: usize) -> Result<usize> {
        number.checked_sub(1).map_or(Ok(0), |before| Ok(self.entry(before)?[1]))
    }

    fn entry(&mut self, number: usize) -> Result<[usize; 2]> {
        let at = number * MISFIT_ENTRY_LEN;
        let entry = self.entries.get(at..at + MISFIT_ENTRY_LEN)?;
        Ok([0, 1].map(|word| u32_at(entry, word) as usize))
    }
}

pub struct Packed<'a> {
    stream: Stream<'a>,
    lengths: Lengths<'a>,
    misfits: Misfits<'a>,
    misfit_bytes: Cursor<'a>,
    /// Where each value of a run starts, in units from the first, and where the last ends.
    bounds: Vec<usize>,
    /// The symbols of a run whose values have a prefix or padding.
    symbols: Vec<u8>,
}

struct Stream<'a> {
    packing: &'a Packing,
    codes: Cursor<'a>,
    /// No sound part has more symbols than its values have bytes.
    most_symbols: usize,
}

impl Stream<'_> {
    /// Appends the symbols of `count` units, from unit `start` on.
    #[inline]
    fn unpack(&mut self, start: usize, count: usize, output: &mut impl Output) -> Result<()> {
        let symbols = symbols_of(self.packing, start..start.saturating_add(count));
        if symbols.end > self.most_symbols {
            return Err(self.codes.out_of_range());
        }
        if count == 0 {
            return Ok(());
        }
        let bytes = self.packing.bytes_of(symbols.clone());
        let stream = self.codes.at_least(bytes.start, bytes.len())?;
        output.write(symbols.len(), UNPACK_SLACK, |room| {
            self.packing.unpack((stream, bytes.start), symbols, room);
            Ok(())
        })
    }
}

/// The symbols in `units`, which may be anything that was read from a part.
#[inline]
pub fn symbols_of(packing: &Packing, units: Range<usize>) -> Range<usize> {
    units.start.saturating_mul(packing.unit_len())..units.end.saturating_mul(packing.unit_len())
}

impl<'a> Packed<'a> {
    #[inline]
    pub fn new(view: &'a View, packing: &'a Packing) -> Self {
        let most_symbols = view.outline().values_len;
        Self {
            stream: Stream { packing, codes: view.cursor(Section::Codes), most_symbols },
            lengths: Lengths::new(view),
            misfits: Misfits::new(view),
            misfit_bytes: view.cursor(Section::MisfitBytes),
            bounds: Vec::new(),
            symbols: Vec::new(),
        }
    }

    /// Appends one or more of the first values of `run`, up to about `most` bytes, and says how many.
    ///
    /// All but the misfits are left empty if the alphabets lack a byte of `needle`.
    pub fn append_first(
        &mut self,
        run: Range<usize>,
        most: usize,
        needle: &[u8],
        output: &mut impl Output,
        ends: &mut Vec<usize>,
    ) -> Result<usize> {
        let start = self.lengths.read_run(run.clone(), &mut self.bounds)?;
        let most_units = most / self.stream.packing.unit_len();
        let count = self.bounds[1..].partition_point(|&end| end <= most_units).max(1);
        reserve(ends, count)?;
        let start = self.stream.packing.may_hold(needle).then_some(start);
        let (mut done, limit) = (0, output.written().saturating_add(most));
        for place in 0..if self.misfits.count > 0 { count } else { 0 } {
            if self.bounds[place] != self.bounds[place + 1] {
                continue;
            }
            let span = self.misfits.bytes_of(run.start + place..run.start + place + 1)?;
            if span == (0..0) {
                continue;
            }
            self.append_fitting(start, done..place, output, ends)?;
            output.append(self.misfit_bytes.get(span)?)?;
            ends.push(output.written());
            done = place + 1;
            if output.written() > limit {
                return Ok(done);
            }
        }
        self.append_fitting(start, done..count, output, ends).map(|()| count)
    }

    /// Appends the bytes of `value`.
    #[inline]
    pub fn get(&mut self, value: usize, output: &mut impl Output) -> Result<()> {
        let (start, units) = vectorised(
            #[inline(always)]
            || {
                let group = self.lengths.group_of(value)?;
                self.lengths.span(group, value)
            },
        )?;
        if units == 0 {
            let span = self.misfits.bytes_of(value..value + 1)?;
            return if span == (0..0) {
                Ok(())
            } else {
                output.append(self.misfit_bytes.get(span)?)
            };
        }
        let packing = self.stream.packing;
        if packing.is_bare() {
            return self.stream.unpack(start, units, output);
        }
        let [prefix, padding] = packing.affixes(units.wrapping_mul(packing.unit_len()));
        output.append(prefix)?;
        self.stream.unpack(start, units, output)?;
        output.append(padding)
    }

    /// Appends about `most` bytes of the first values of `indices`, and says how many.
    pub fn gather(
        &mut self,
        indices: &[u32],
        most: usize,
        output: &mut impl Output,
        ends: &mut Vec<usize>,
    ) -> Result<usize> {
        let (before, limit) = (ends.len(), output.written().saturating_add(most));
        for &index in indices {
            if index != NULL {
                self.get(index as usize, output)?;
            }
            append(ends, &[output.written()])?;
            if output.written() > limit {
                break;
            }
        }
        Ok(ends.len() - before)
    }

    /// Appends the values at `places` in the bounds, none of them a misfit. Unit `start` is the bounds' first.
    ///
    /// With no `start` they are left empty.
    fn append_fitting(
        &mut self,
        start: Option<usize>,
        places: Range<usize>,
        output: &mut impl Output,
        ends: &mut Vec<usize>,
    ) -> Result<()> {
        let (packing, base) = (self.stream.packing, output.written());
        let Some(start) = start else { return resize(ends, ends.len() + places.len(), base) };
        let (bounds, unit_len) = (&self.bounds[places.start..=places.end], packing.unit_len());
        let (first, units) = (bounds[0], bounds[places.len()] - bounds[0]);
        if packing.is_bare() {
            self.stream.unpack(start + first, units, output)?;
            vectorised(
                #[inline(always)]
                || ends.extend(bounds[1..].iter().map(|end| base + (end - first) * unit_len)),
            );
            return Ok(());
        }
        self.symbols.clear();
        self.stream.unpack(start + first, units, &mut self.symbols)?;
        append(&mut self.symbols, &[0; SHORT_LEN])?;
        let values = bounds.windows(2).map(|span| {
            let len = (span[1] - span[0]) * unit_len;
            let [prefix, padding] = if len == 0 { [&[][..]; 2] } else { packing.affixes(len) };
            (prefix, (span[0] - first) * unit_len, len, padding)
        });
        let total =
            values.clone().map(|(prefix, _, len, padding)| prefix.len() + len + padding.len());
        output.write(total.sum(), SHORT_LEN, |room| {
            let mut filled = 0;
            for (prefix, from, len, padding) in values {
                room[filled..][..prefix.len()].copy_from_slice(prefix);
                filled += prefix.len();
                copy_value(&self.symbols[from..], len, &mut room[filled..]);
                filled += len;
                room[filled..][..padding.len()].copy_from_slice(padding);
                filled += padding.len();
                ends.push(base + filled);
            }
            Ok(())
        })
    }
}
