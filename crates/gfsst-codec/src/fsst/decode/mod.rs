//! The fast decoder. It expands a chunk of codes at a time and only notes whether any was bad. A
//! slow pass then finds the cause.
//!
//! Rows are expanded as one string while the offset of every code is noted. A row's end is then one
//! look-up, which also shows whether it falls inside an escape. Prefetching the codes gains 4 to 9% on
//! large files, and prefetching the output gained nothing.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;

use std::mem::MaybeUninit;

use self::portable::{WideLens, expand_short};
use crate::arch::{Isa, IsaKind};
use crate::codebook::{Codebook, ESCAPE, MAX_SYMBOL_LEN};
use crate::memory::{append, refused, reserve};
use crate::{Corruption, Error, Result};

/// The most codes expanded at a time.
const CHUNK: usize = 2048;
/// Strings of up to this many codes take a plain loop, which is done before a vector path would be
/// set up.
const SHORT_STRING: usize = 32;
/// Codes by which a vector may run past the end of a chunk.
const SLACK: usize = 64;
/// How far ahead codes are prefetched: one block, so that the next block is in cache when its
/// checksum is computed.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
const PREFETCH: usize = crate::geometry::BLOCK_LEN;
/// Set in the start of a code that is the literal of an escape. A row that ends just before such a
/// code is damaged.
const IN_ESCAPE: u16 = 0x8000;

/// For each code of a chunk, the offset of its symbol in the chunk's output.
type Starts = [MaybeUninit<u16>; CHUNK + SLACK];
/// A buffer that a chunk is expanded to when the caller's own is too nearly full for stores that
/// overshoot.
type Bounce = [MaybeUninit<u8>; room_for(CHUNK)];

/// The bytes that expanding `codes` codes may write, with the overshoot of wide stores.
const fn room_for(codes: usize) -> usize {
    (codes + SLACK) * MAX_SYMBOL_LEN
}

/// What a chunk of known codes expands to.
struct Expanded {
    len: usize,
    /// Whether the last code is an escape, whose literal would be in the next chunk.
    ends_in_escape: bool,
}

/// A table prepared for decoding.
#[derive(Clone)]
pub struct Decoder {
    book: Codebook,
    path: Path,
}

/// The table in the form that one instruction set needs. Holding one proves that the CPU supports
/// that set.
#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "only a table too large to move is boxed")]
enum Path {
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Planes),
    #[cfg(target_arch = "x86_64")]
    Avx2(Box<avx2::ShiftableSymbols>),
    #[cfg(target_arch = "aarch64")]
    Neon(neon::Words),
    Portable(WideLens),
}

impl Decoder {
    /// Prepares to decode under `book`.
    pub fn new(book: &Codebook) -> Self {
        Self::with_isa(book, Isa::current())
    }

    /// As [`Self::new`], on the fastest path that allocates nothing.
    pub fn compact(book: &Codebook) -> Self {
        let isa = Isa::current();
        #[cfg(target_arch = "x86_64")]
        if isa.kind() == IsaKind::Avx2 {
            return Self { book: book.clone(), path: Path::Portable(WideLens::new(book)) };
        }
        Self::with_isa(book, isa)
    }

    /// As [`Self::new`], on a chosen path.
    pub fn with_isa(book: &Codebook, isa: Isa) -> Self {
        let portable = || Path::Portable(WideLens::new(book));
        let path = match isa.kind() {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: `isa` proves the CPU's support.
            IsaKind::Avx512 => Path::Avx512(unsafe { avx512::Planes::new(book) }),
            #[cfg(target_arch = "x86_64")]
            IsaKind::Avx2 => avx2::ShiftableSymbols::new(book).map_or_else(portable, Path::Avx2),
            #[cfg(target_arch = "aarch64")]
            IsaKind::Neon => Path::Neon(neon::Words::new(book)),
            IsaKind::Portable => portable(),
        };
        Self { book: book.clone(), path }
    }

    /// Switches to `book`. It allocates nothing.
    pub fn load(&mut self, book: &Codebook) {
        self.book.clone_from(book);
        match &mut self.path {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: the path proves the CPU's support.
            Path::Avx512(planes) => *planes = unsafe { avx512::Planes::new(book) },
            #[cfg(target_arch = "x86_64")]
            Path::Avx2(symbols) => {
                if !symbols.load(book) {
                    self.path = Path::Portable(WideLens::new(book));
                }
            }
            #[cfg(target_arch = "aarch64")]
            Path::Neon(words) => *words = neon::Words::new(book),
            Path::Portable(lens) => *lens = WideLens::new(book),
        }
    }

    /// Fills `output` from one block's tiles, which lie end to end in `stored`.
    ///
    /// The caller has checked that there is one of `sizes` for each `tile_len` of `output`, that
    /// none exceeds its tile, and that they add up to `stored`. The error is the first bad tile's:
    /// what the naive decoder says of it, or else the wrong length.
    pub fn decode_tiles(
        &self,
        mut stored: &[u8],
        sizes: &[u16],
        tile_len: usize,
        mut output: &mut [u8],
    ) -> Result<(), Corruption> {
        for &size in sizes {
            let codes;
            (codes, stored) = stored.split_at(size.into());
            let len = tile_len.min(output.len());
            if codes.len() == len {
                output[..len].copy_from_slice(codes);
            } else if self.expand_over(codes, output) != Some(len) {
                return Err(self.fault(codes).unwrap_or(Corruption::DecodedLength));
            }
            output = &mut output[len..];
        }
        Ok(())
    }

    /// Appends the expansion of one string's `codes`, or nothing on an error.
    #[inline]
    pub fn decode(&self, codes: &[u8], output: &mut Vec<u8>) -> Result<()> {
        if codes.len() > SHORT_STRING {
            return self.decode_long(codes, output);
        }
        let spare = output.spare_capacity_mut();
        if spare.len() < SHORT_STRING * MAX_SYMBOL_LEN {
            let bounce = &mut [MaybeUninit::uninit(); SHORT_STRING * MAX_SYMBOL_LEN];
            append(output, expand_short(&self.book, codes, bounce).map_err(Error::InvalidCodes)?)?;
        } else {
            let len = expand_short(&self.book, codes, spare).map_err(Error::InvalidCodes)?.len();
            // SAFETY: that much of the spare room is filled.
            unsafe { output.set_len(output.len() + len) };
        }
        Ok(())
    }

    fn decode_long(&self, codes: &[u8], output: &mut Vec<u8>) -> Result<()> {
        let start = output.len();
        let starts = &mut [MaybeUninit::uninit(); _];
        let appended =
            for_each_chunk(codes, |_, chunk| self.append::<false>(chunk, output, starts));
        appended.ok_or_else(|| {
            let wanted = (output.len() + room_for(CHUNK)) as u64;
            output.truncate(start);
            self.fault(codes).map_or_else(|| refused::<u8>(wanted), Error::InvalidCodes)
        })
    }

    /// Appends the rows whose codes lie between consecutive `bounds`, which rise within `codes`.
    ///
    /// Pushes the length of `output` to `ends` after each row. The error is the first bad row's.
    pub fn decode_rows(
        &self,
        codes: &[u8],
        bounds: &[usize],
        output: &mut Vec<u8>,
        ends: &mut Vec<usize>,
    ) -> Result<()> {
        reserve(ends, bounds.len().saturating_sub(1))?;
        let before = (output.len(), ends.len());
        let append = |chunk: &[u8], _, starts: &mut _| self.append::<true>(chunk, output, starts);
        if expand_rows(codes, bounds, before.0, ends, append).is_some() {
            return Ok(());
        }
        output.truncate(before.0);
        ends.truncate(before.1);
        for row in bounds.windows(2) {
            self.decode(&codes[row[0]..row[1]], output)?;
            ends.push(output.len());
        }
        Ok(())
    }

    /// As [`Self::decode_rows`], but to the start of `output`, leaving junk in the rest.
    ///
    /// Returns the length, unless a row is bad or they do not fit. `ends` must have room for them.
    pub fn decode_rows_over(
        &self,
        codes: &[u8],
        bounds: &[usize],
        output: &mut [u8],
        ends: &mut Vec<usize>,
    ) -> Option<usize> {
        expand_rows(codes, bounds, 0, ends, |chunk, len, starts| {
            self.overwrite::<true>(chunk, &mut output[len..], starts)
        })
    }

    /// Expands `codes` at the start of `output`, leaving junk in the rest. Returns the length.
    fn expand_over(&self, codes: &[u8], output: &mut [u8]) -> Option<usize> {
        let mut len = 0;
        for_each_chunk(codes, |_, chunk| {
            let starts = &mut [MaybeUninit::uninit(); _];
            self.overwrite::<false>(chunk, &mut output[len..], starts)
                .inspect(|done| len += done.len)
        })?;
        Some(len)
    }

    /// Expands a chunk at the start of `output`. `None` for an unknown code, or if it does not fit.
    #[inline(always)]
    fn overwrite<const ROWS: bool>(
        &self,
        chunk: &[u8],
        output: &mut [u8],
        starts: &mut Starts,
    ) -> Option<Expanded> {
        if output.len() >= room_for(chunk.len()) {
            // SAFETY: there is room.
            return unsafe { self.expand::<ROWS>(chunk, output.as_mut_ptr(), starts) };
        }
        let bounce = &mut [MaybeUninit::uninit(); _];
        let (expanded, bytes) = self.expand_aside::<ROWS>(chunk, bounce, starts)?;
        output.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(expanded)
    }

    /// Appends a chunk, growing `output` only if the bytes themselves do not fit.
    ///
    /// `None` for an unknown code, or if the memory is refused.
    #[inline]
    fn append<const ROWS: bool>(
        &self,
        chunk: &[u8],
        output: &mut Vec<u8>,
        starts: &mut Starts,
    ) -> Option<Expanded> {
        let spare = output.spare_capacity_mut();
        if spare.len() < room_for(chunk.len()) {
            let bounce = &mut [MaybeUninit::uninit(); _];
            let (expanded, bytes) = self.expand_aside::<ROWS>(chunk, bounce, starts)?;
            append(output, bytes).ok()?;
            return Some(expanded);
        }
        // SAFETY: there is room, and the expansion fills as many bytes as it says.
        unsafe {
            let expanded = self.expand::<ROWS>(chunk, spare.as_mut_ptr().cast(), starts)?;
            output.set_len(output.len() + expanded.len);
            Some(expanded)
        }
    }

    fn expand_aside<'a, const ROWS: bool>(
        &self,
        chunk: &[u8],
        bounce: &'a mut Bounce,
        starts: &mut Starts,
    ) -> Option<(Expanded, &'a [u8])> {
        let bytes = bounce[..room_for(chunk.len())].as_mut_ptr().cast();
        // SAFETY: there is room, and the expansion fills as many bytes as it says.
        unsafe {
            let expanded = self.expand::<ROWS>(chunk, bytes, starts)?;
            let bytes = std::slice::from_raw_parts(bytes, expanded.len);
            Some((expanded, bytes))
        }
    }

    /// Expands `chunk` to `output`, and with `ROWS` fills `starts`. `None` for an unknown code.
    ///
    /// # Safety
    ///
    /// `output` has [`room_for`] the chunk.
    #[inline]
    unsafe fn expand<const ROWS: bool>(
        &self,
        chunk: &[u8],
        output: *mut u8,
        starts: &mut Starts,
    ) -> Option<Expanded> {
        assert!(chunk.len() <= CHUNK);
        // SAFETY: the caller vouches for the room, and the path for the CPU.
        unsafe {
            match &self.path {
                #[cfg(target_arch = "x86_64")]
                Path::Avx512(planes) => planes.expand::<ROWS>(chunk, output, starts),
                #[cfg(target_arch = "x86_64")]
                Path::Avx2(symbols) => symbols.expand::<ROWS>(chunk, output, starts),
                #[cfg(target_arch = "aarch64")]
                Path::Neon(words) => words.expand::<ROWS>(&self.book, chunk, output, starts),
                Path::Portable(lens) => lens.expand::<ROWS>(&self.book, chunk, output, starts),
            }
        }
    }

    /// The first thing wrong with `codes`.
    #[cold]
    fn fault(&self, codes: &[u8]) -> Option<Corruption> {
        let mut codes = codes.iter();
        while let Some(&code) = codes.next() {
            match code {
                ESCAPE if codes.next().is_none() => return Some(Corruption::DanglingEscape),
                ESCAPE => {}
                _ if self.book.get(code).is_none() => return Some(Corruption::UnknownCode(code)),
                _ => {}
            }
        }
        None
    }
}

/// Given a bit for each code of 255, returns those that are escape markers and not literals. In a
/// run of 255s, markers and literals alternate, starting with a marker.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn markers(runs: u64) -> u64 {
    const ODD_BITS: u64 = 0xAAAA_AAAA_AAAA_AAAA;
    // Every second bit of each run is wanted, whether the run starts at an odd or an even position.
    // The subtraction's borrow flips the alternating mask within the runs that need it.
    ((runs << 1 | ODD_BITS).wrapping_sub(runs) ^ ODD_BITS) & runs
}

/// Expands all rows as one string, which is right unless one ends inside an escape.
///
/// `expand` is given each chunk and the length of the output so far, which starts at `len` and is
/// returned. It fills the starts. `ends` has room for the rows.
#[inline(always)]
fn expand_rows(
    codes: &[u8],
    bounds: &[usize],
    mut len: usize,
    ends: &mut Vec<usize>,
    mut expand: impl FnMut(&[u8], usize, &mut Starts) -> Option<Expanded>,
) -> Option<usize> {
    let (&first, mut row_ends) = bounds.split_first()?;
    let codes = codes.get(first..*row_ends.last()?)?;
    let starts = &mut [MaybeUninit::uninit(); _];
    for_each_chunk(codes, |at, chunk| {
        let (base, chunk_start) = (len, first + at);
        let expanded = expand(chunk, len, starts)?;
        let (mut count, mut flags) = (0, 0);
        for (end, row_end) in ends.spare_capacity_mut().iter_mut().zip(row_ends) {
            let code = row_end.wrapping_sub(chunk_start);
            let Some(start) = starts[..chunk.len()].get(code) else { break };
            // SAFETY: the expansion has filled a start for each code of the chunk.
            let start = unsafe { start.assume_init() };
            end.write(base + usize::from(start));
            flags |= start;
            count += 1;
        }
        // SAFETY: the loop has filled `count` spare places.
        unsafe { ends.set_len(ends.len() + count) };
        (row_ends, len) = (&row_ends[count..], len + expanded.len);
        (flags & IN_ESCAPE == 0).then_some(expanded)
    })?;
    ends.resize(ends.len() + row_ends.len(), len);
    Some(len)
}

/// Calls `expand` with the position and the codes of each chunk. If a chunk ends in an escape
/// marker, the next one starts with that marker again.
#[inline(always)]
fn for_each_chunk(
    codes: &[u8],
    mut expand: impl FnMut(usize, &[u8]) -> Option<Expanded>,
) -> Option<()> {
    let mut at = 0;
    loop {
        let end = codes.len().min(at + CHUNK);
        let ends_in_escape = expand(at, &codes[at..end])?.ends_in_escape;
        if end == codes.len() {
            return (!ends_in_escape).then_some(());
        }
        at = end - usize::from(ends_in_escape);
    }
}
