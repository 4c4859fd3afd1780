//! Searches text on all threads, in *pieces* that are cut without regard to its lines.
//!
//! A thread decodes a piece and searches it while it is in the cache. The lines that cross from one piece
//! to the next are put together afterwards, in order, by the [`Printer`].

use std::io::Write;
use std::ops::{ControlFlow, Range};

use anyhow::Result;
use gfsst_codec::in_order::InOrder;
use gfsst_codec::pool::Pool;
use gfsst_strings::lines::LineRegex;
use memchr::{memchr, memchr_iter, memrchr};

use super::listing::Style;
use super::printer::Printer;

/// It stays in the second-level cache, and is long enough for a range read's fastest decoder.
const PIECE_LEN: usize = 256 << 10;
/// How many pieces for each thread may wait for an earlier one, which bounds their memory.
const PIECES_AHEAD: usize = 16;

/// What was found in a piece. Its *whole* lines are those between its first newline and its last.
#[derive(Default)]
pub struct Piece {
    /// What comes before the first newline.
    pub head: Vec<u8>,
    /// What comes after the last newline, if there is one.
    pub tail: Option<Vec<u8>>,
    /// How many whole lines it has. They are counted only where their numbers can be shown.
    pub whole_lines: u64,
    /// How many of them match.
    pub count: u64,
    /// The first that is not UTF-8, if that was asked and none matches.
    pub first_not_utf8: Option<u64>,
    /// The lines that are to be printed, and for each its number and where it lies in them.
    lines: Vec<u8>,
    places: Vec<(u64, Range<usize>)>,
}

impl Piece {
    /// Each whole line that is to be printed, with its number among them.
    pub fn matches(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.places.iter().map(|(number, place)| (*number, &self.lines[place.clone()]))
    }
}

/// Text that can be read at any offset.
pub trait Text: Sync {
    fn len(&self) -> u64;

    /// The `len` bytes from `offset` on. They may be put in `room`.
    fn read<'a>(&'a self, offset: u64, len: usize, room: &'a mut Vec<u8>) -> Result<&'a [u8]>;
}

impl Text for &[u8] {
    fn len(&self) -> u64 {
        <[u8]>::len(self) as u64
    }

    fn read<'a>(&'a self, offset: u64, len: usize, _: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        Ok(&self[offset as usize..][..len])
    }
}

impl Text for gfsst_pipeline::RangeReader<std::fs::File> {
    fn len(&self) -> u64 {
        self.decompressed_len()
    }

    fn read<'a>(&'a self, offset: u64, len: usize, room: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        room.resize(len, 0);
        self.read_at(offset, room)?;
        Ok(room)
    }
}

/// What searching keeps from one text to the next.
pub struct Searcher<'a> {
    regex: &'a LineRegex,
    style: Style,
    pool: &'a Pool,
    /// Each thread's room for a piece.
    rooms: Vec<Vec<u8>>,
}

impl<'a> Searcher<'a> {
    pub fn new(regex: &'a LineRegex, style: Style, pool: &'a Pool) -> Self {
        Self { regex, style, pool, rooms: Vec::new() }
    }

    /// Gives `printer` all of `text`, or what comes before a piece that cannot be read.
    pub fn search<W: Write + Send>(
        &mut self,
        text: &impl Text,
        printer: &mut Printer<W>,
    ) -> Result<()> {
        let count = text.len().div_ceil(PIECE_LEN as u64);
        let jobs = count.try_into().unwrap_or(usize::MAX);
        let wish =
            Wish { regex: self.regex, style: self.style, checks_utf8: printer.suspects_encoding() };
        let mut early = Vec::new();
        let order = InOrder::new(printer, PIECES_AHEAD * self.pool.width(jobs), &mut early);
        let print = |printer: &mut &mut Printer<W>, piece: Result<Piece>| match piece
            .and_then(|piece| printer.print_piece(&piece))
        {
            Ok(()) if !printer.is_done() => ControlFlow::Continue(()),
            outcome => ControlFlow::Break(outcome),
        };
        let numbers = (0..count).take_while(|&number| order.may_start(number));
        self.pool.run(&mut self.rooms, jobs, numbers, |room, number| {
            let offset = number * PIECE_LEN as u64;
            let len = (text.len() - offset).min(PIECE_LEN as u64) as usize;
            let piece = text.read(offset, len, room).and_then(|text| wish.find(text));
            order.finish(number, piece, print, drop);
        });
        order.into_sink().1.unwrap_or(Ok(()))
    }
}

/// What is to be found in each piece.
struct Wish<'a> {
    regex: &'a LineRegex,
    style: Style,
    checks_utf8: bool,
}

impl Wish<'_> {
    fn find(&self, text: &[u8]) -> Result<Piece> {
        let (Some(first), Some(last)) = (memchr(b'\n', text), memrchr(b'\n', text)) else {
            return Ok(Piece { head: text.to_vec(), ..Piece::default() });
        };
        let whole = &text[first + 1..=last];
        let lines_in = |range: Range<usize>| memchr_iter(b'\n', &whole[range]).count() as u64;
        let found = self.regex.find(whole)?;
        let mut piece = Piece {
            head: text[..first].to_vec(),
            tail: Some(text[last + 1..].to_vec()),
            count: found.len() as u64,
            ..Piece::default()
        };
        let checks_utf8 = self.checks_utf8 && found.is_empty();
        if checks_utf8 && let Err(error) = simdutf8::compat::from_utf8(whole) {
            piece.first_not_utf8 = Some(lines_in(0..error.valid_up_to()));
        }
        let mut counted = 0;
        if self.style.shows_lines() {
            piece.lines.reserve_exact(found.iter().map(Range::len).sum());
            for line in found {
                if self.style == Style::Numbered {
                    piece.whole_lines += lines_in(counted..line.start);
                    counted = line.start;
                }
                let start = piece.lines.len();
                piece.lines.extend(&whole[line]);
                piece.places.push((piece.whole_lines, start..piece.lines.len()));
            }
        }
        if self.style == Style::Numbered || checks_utf8 {
            piece.whole_lines += lines_in(counted..whole.len());
        }
        Ok(piece)
    }
}
