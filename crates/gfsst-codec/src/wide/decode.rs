//! Expands wide codes, a *window* at a time: first to entries of the table, then to their bytes.
//!
//! Each symbol takes a store of its own. Joining four with AVX-512's `vpcompressb` was no faster on a Zen 5.

use bytemuck::Zeroable;

use super::book::{MAX_WIDE_LEN, WideBook};
use super::split::{ROOM, Split, entry_of};
use crate::arch::Isa;
use crate::arch::prefetch_output;
use crate::filter::{Alphabet, Symbol};
use crate::memory::{Kept, reserve, with_kept};
use crate::{Corruption, Error, Result};

/// Rows of up to this many bytes of codes take a plain loop, which is done before a window would be
/// set up.
const SHORT_ROW_LEN: usize = 32;

#[derive(Clone, Copy)]
#[repr(align(16))]
struct Padded([u8; MAX_WIDE_LEN]);

/// Working memory. Clearing it for each call would cost more than a few rows do.
#[derive(Zeroable)]
struct Window {
    split: Split,
    /// The bytes of output before each code.
    before: [u16; ROOM],
}

thread_local!(static WINDOW: Kept<Window> = const { Kept::new(None) });

/// A table's look-up structure for decoding, with an entry for every code there could be.
pub struct WideDecoder {
    symbols: Vec<Padded>,
    /// At most `MAX_WIDE_LEN`, and zero for a code with no symbol.
    lens: Vec<u8>,
    pages: u8,
    isa: Isa,
}

impl WideDecoder {
    pub(super) fn new(book: &WideBook, isa: Isa) -> Self {
        let pages = book.pages();
        let entries = 256 * (usize::from(pages) + 1);
        let (mut symbols, mut lens) = (vec![Padded([0; _]); entries], vec![0; entries]);
        for (symbol, code) in book.codes() {
            let [first, second] = code.to_le_bytes();
            let entry = usize::from(entry_of(first, second, pages));
            (symbols[entry], lens[entry]) = (Padded(symbol.padded()), symbol.len() as u8);
        }
        Self { symbols, lens, pages, isa }
    }

    /// How many first bytes start a code of two.
    pub fn pages(&self) -> u8 {
        self.pages
    }

    /// Appends the bytes of one row.
    pub fn decode_row(&self, codes: &[u8], bytes: &mut Vec<u8>) -> Result<()> {
        if codes.len() > SHORT_ROW_LEN {
            return self.decode_long_row(codes, bytes);
        }
        let (mut codes, mut entries, mut count) = (codes.iter().copied(), [0; SHORT_ROW_LEN], 0);
        while let Some(first) = codes.next() {
            let second = if first < self.pages { codes.next().ok_or(CUT_CODE)? } else { 0 };
            (entries[count], count) = (entry_of(first, second, self.pages), count + 1);
        }
        self.append(&entries[..count], bytes, None).map(drop)
    }

    fn decode_long_row(&self, mut codes: &[u8], bytes: &mut Vec<u8>) -> Result<()> {
        with_kept(&WINDOW, |Window { split, .. }| {
            while !codes.is_empty() {
                codes = &codes[split.load(codes, self.pages, self.isa).ok_or(CUT_CODE)?..];
                self.append(split.entries(), bytes, None)?;
            }
            Ok(())
        })
    }

    /// Appends the bytes of the rows between consecutive `bounds`, which rise within `codes`.
    ///
    /// Pushes the length of `bytes` to `ends` after each row.
    pub fn decode_rows(
        &self,
        codes: &[u8],
        bounds: &[usize],
        bytes: &mut Vec<u8>,
        ends: &mut Vec<usize>,
    ) -> Result<()> {
        let len = bytes.len();
        self.expand_rows(codes, bounds, len, ends, |entries, _, before| {
            self.append(entries, bytes, Some(before))
        })
        .map(drop)
    }

    /// As [`Self::decode_rows`], but to the start of `output`, leaving junk in the rest.
    ///
    /// Returns the length, and fails if the rows do not fit.
    pub fn decode_rows_over(
        &self,
        codes: &[u8],
        bounds: &[usize],
        output: &mut [u8],
        ends: &mut Vec<usize>,
    ) -> Result<usize> {
        self.expand_rows(codes, bounds, 0, ends, |entries, len, before| {
            let (output, mut aside) = (&mut output[len..], Vec::new());
            if output.len() >= entries.len() * MAX_WIDE_LEN {
                // SAFETY: there is room.
                return Ok(unsafe { self.expand(entries, output.as_mut_ptr(), Some(before)) });
            }
            let output = output.get_mut(..self.append(entries, &mut aside, Some(before))?);
            output.ok_or(Error::InvalidCodes(Corruption::DecodedLength))?.copy_from_slice(&aside);
            Ok(aside.len())
        })
    }

    /// As [`Self::decode_rows`], but only finds where the rows would end, from zero.
    pub fn measure_rows(
        &self,
        codes: &[u8],
        bounds: &[usize],
        ends: &mut Vec<usize>,
    ) -> Result<()> {
        let measure = |entries: &[u16], _, before: &mut [u16]| {
            let mut len = 0;
            for (&entry, before) in entries.iter().zip(&mut *before) {
                (*before, len) = (len, len + u16::from(self.lens[usize::from(entry)]));
            }
            before[entries.len()] = len;
            Ok(len.into())
        };
        self.expand_rows(codes, bounds, 0, ends, measure).map(drop)
    }

    /// Splits the codes into windows, and calls `expand` with each window's entries and the length
    /// of the output so far, which starts at `len`. Returns the final length.
    #[inline(always)]
    fn expand_rows(
        &self,
        codes: &[u8],
        bounds: &[usize],
        mut len: usize,
        ends: &mut Vec<usize>,
        mut expand: impl FnMut(&[u16], usize, &mut [u16]) -> Result<usize>,
    ) -> Result<usize> {
        let &[mut start, .., last] = bounds else { return Ok(len) };
        let mut rows = &bounds[1..];
        reserve(ends, rows.len())?;
        with_kept(&WINDOW, |Window { split, before }| {
            before[ROOM - 1] = u16::MAX;
            while !rows.is_empty() {
                let taken =
                    split.load(&codes[start..last], self.pages, self.isa).ok_or(CUT_CODE)?;
                let ended;
                (ended, rows) = rows.split_at(rows.partition_point(|&end| end <= start + taken));
                let written = expand(split.entries(), len, before)?;
                if !split.push_ends(before, ended, (start, len), ends, self.isa) {
                    return Err(CUT_CODE);
                }
                (start, len) = (start + taken, len + written);
            }
            Ok(len)
        })
    }

    /// As [`Self::expand`], to the end of `bytes`.
    #[inline(always)]
    fn append(
        &self,
        entries: &[u16],
        bytes: &mut Vec<u8>,
        before: Option<&mut [u16]>,
    ) -> Result<usize> {
        reserve(bytes, entries.len() * MAX_WIDE_LEN)?;
        // SAFETY: there is room, and the expansion fills as many bytes as it says.
        unsafe {
            let len = self.expand(entries, bytes.spare_capacity_mut().as_mut_ptr().cast(), before);
            bytes.set_len(bytes.len() + len);
            Ok(len)
        }
    }

    /// Writes the symbols of `entries` to `output`, and returns their total length. Fills any `before`
    /// with the offset of each symbol, and then that length.
    ///
    /// # Safety
    ///
    /// `output` has room for `MAX_WIDE_LEN` bytes an entry. Entries come from `entry_of` or `Split`.
    #[inline]
    unsafe fn expand(&self, entries: &[u16], output: *mut u8, before: Option<&mut [u16]>) -> usize {
        let (symbols, lens, mut written) = (&self.symbols[..], &self.lens[..], 0);
        let mut write = |entry: u16| {
            let start = written;
            // Storing sixteen bytes avoids a branch on the length.
            // SAFETY: the table has every such entry, and none moves `written` past its room.
            unsafe {
                let len = *lens.get_unchecked(usize::from(entry));
                let symbol = symbols.get_unchecked(usize::from(entry)).0;
                output.add(written).cast::<[u8; MAX_WIDE_LEN]>().write(symbol);
                written += usize::from(len);
            }
            start
        };
        let Some(before) = before else {
            let (fours, rest) = entries.as_chunks::<4>();
            fours.iter().for_each(|four| four.iter().for_each(|&entry| _ = write(entry)));
            rest.iter().for_each(|&entry| _ = write(entry));
            return written;
        };
        // Alternating stores to two arrays are slow, so the offsets are stored four at a time.
        let (eights, rest) = entries.as_chunks::<8>();
        for (eight, before) in eights.iter().zip(before.as_chunks_mut::<8>().0) {
            let mut last = 0;
            for (four, before) in eight.as_chunks::<4>().0.iter().zip(before.as_chunks_mut::<4>().0)
            {
                let [a, b, c, d] = four.each_ref().map(|&entry| write(entry) as u64);
                let starts = (a | b << 16 | c << 32 | d << 48).to_le();
                (*before, last) = (bytemuck::must_cast::<_, [u16; 4]>(starts).map(u16::from_le), d);
            }
            prefetch_output(output.wrapping_add(last as usize), 1);
        }
        for (&entry, before) in rest.iter().zip(&mut before[8 * eights.len()..]) {
            *before = write(entry) as u16;
        }
        before[entries.len()] = written as u16;
        written
    }
}

const CUT_CODE: Error = Error::InvalidCodes(Corruption::DanglingEscape);

impl Alphabet for WideDecoder {
    const MAX_LEN: usize = MAX_WIDE_LEN;

    fn entries(&self) -> usize {
        self.lens.len()
    }

    #[inline(always)]
    fn entry(&self, first: u8, second: u8) -> (usize, usize) {
        (entry_of(first, second, self.pages).into(), 1 + usize::from(first < self.pages))
    }

    #[inline(always)]
    fn symbol(&self, entry: usize) -> Symbol {
        Symbol { word: u128::from_le_bytes(self.symbols[entry].0), len: self.lens[entry].into() }
    }
}
