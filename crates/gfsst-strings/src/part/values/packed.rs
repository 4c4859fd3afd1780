//! Reads values that are packed, and the misfits among them.

use std::ops::Range;

use gfsst_codec::arch::vectorised;
use gfsst_codec::memory::{append, reserve, resize};
use gfsst_codec::packed::{Packing, UNPACK_SLACK};

use super::output::Output;
use super::{SHORT_LEN, copy_value};
use crate::Result;
use crate::part::lengths::{Lengths, SCATTERED_VALUES, Span};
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
            self.packing.unpack((stream, bytes.start), &[symbols], room);
            Ok(())
        })
    }

    /// Appends the first of some scattered values at once, up to `most` bytes, and says how many. It stops
    /// at any that is not just some symbols of a stream at hand.
    #[inline]
    fn unpack_each(
        &self,
        spans: &[Span],
        most: usize,
        output: &mut impl Output,
        ends: &mut Vec<usize>,
    ) -> Result<usize> {
        let Some(stream) = self.codes.whole().filter(|_| self.packing.is_bare()) else {
            return Ok(0);
        };
        let (unit_len, base) = (self.packing.unit_len(), output.written());
        let most_units = self.most_symbols / unit_len;
        let (mut values, mut own_ends) =
            ([const { 0..0 }; SCATTERED_VALUES], [0; SCATTERED_VALUES]);
        let (mut count, mut len, mut last) = (0, 0, 0);
        for ((value, end), &(start, units)) in values.iter_mut().zip(&mut own_ends).zip(spans) {
            if units == 0
                || start.saturating_add(units) > most_units
                || units * unit_len > most - len
            {
                break;
            }
            *value = start * unit_len..(start + units) * unit_len;
            (count, len, last) = (count + 1, len + units * unit_len, value.end.max(last));
            *end = base + len;
        }
        if self.packing.stream_len(last) > stream.len() as u64 {
            return Err(self.codes.out_of_range());
        }
        append(ends, &own_ends[..count])?;
        output.write(len, UNPACK_SLACK, |room| {
            self.packing.unpack((stream, 0), &values[..count], room);
            Ok(())
        })?;
        Ok(count)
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
        let span = vectorised(
            #[inline(always)]
            || {
                let group = self.lengths.group_of(value)?;
                self.lengths.span(group, value)
            },
        )?;
        self.append_value(value, span, output)
    }

    #[inline]
    fn append_value(
        &mut self,
        value: usize,
        (start, units): Span,
        output: &mut impl Output,
    ) -> Result<()> {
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
        for mut indices in indices.chunks(SCATTERED_VALUES) {
            let mut spans = [(0, 0); SCATTERED_VALUES];
            self.lengths.find_spans(indices, &mut spans, |_| ())?;
            let mut spans = &spans[..indices.len()];
            while !indices.is_empty() {
                let room = limit - output.written();
                let mut count = self.stream.unpack_each(spans, room, output, ends)?;
                if count == 0 {
                    if indices[0] != NULL {
                        self.append_value(indices[0] as usize, spans[0], output)?;
                    }
                    append(ends, &[output.written()])?;
                    count = 1;
                }
                if output.written() > limit {
                    return Ok(ends.len() - before);
                }
                (indices, spans) = (&indices[count..], &spans[count..]);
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
            // Both factors fit 32 bits, and vectors multiply those at once.
            let end_of = move |&end: &usize| {
                base + (end - first) as u32 as usize * (unit_len as u32 as usize)
            };
            vectorised(
                #[inline(always)]
                || ends.extend(bounds[1..].iter().map(end_of)),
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
