//! Encodes by parsing pieces of input to tokens in interleaved lanes, then packing the tokens.
//!
//! 1. Tiles or rows are copied into eight lanes, each followed by a *separator*: a byte that is in no
//!    longer symbol. No match can cross it, so the loop checks no lengths. The input may contain it.
//! 2. All lanes step together with no branch. A step hashes three bytes to the only long symbol that
//!    can match, and otherwise takes the best of one or two bytes from a table of 65,536 entries.
//! 3. Tokens are packed into codes. Separators are dropped, and their places are the rows' offsets.
//!
//! A table from elsewhere may have two long symbols in one hash slot, or leave no byte free. Its
//! pieces are parsed one at a time along hash chains, at a third or a quarter of the speed.
//!
//! On Zen 3 to 5, six or ten lanes, or BMI2 masks in the step, came within 5% of this. Storing a long
//! symbol's word and mask side by side was 3% slower, and the step in assembly under 2% faster.
//! Merging a step's two token loads into one costs 10% or more, which a volatile load prevents.

mod index;
mod pack;
#[cfg(target_arch = "x86_64")]
mod pack_avx2;
mod packed;
mod parse;

use bytemuck::Zeroable;

use self::index::Index;
use self::packed::Packed;
use self::parse::{LANE_TARGET, LANES, Lanes};
use crate::Result;
use crate::arch::Isa;
use crate::codebook::Codebook;
use crate::geometry::{ROW_PIECE_LEN, TILE_LEN};
use crate::memory::append;

/// Working memory for one thread.
#[derive(Zeroable)]
pub struct Buffers {
    lanes: Lanes,
    packed: Packed,
}

/// Encodes under any table on any CPU.
pub struct LaneEncoder {
    isa: Isa,
    book: Codebook,
    index: Box<Index>,
    /// A byte that no match can cross. If the table leaves none, or has colliding symbols, pieces
    /// are parsed one at a time.
    separator: Option<u8>,
}

/// A position in a batch of rows: the next byte that has not been copied to a lane, and its row.
#[derive(Clone, Copy, Default)]
struct Cursor {
    row: usize,
    byte: usize,
}

impl LaneEncoder {
    /// Allocates an encoder, which is of no use until it is loaded.
    pub fn unloaded(isa: Isa) -> Self {
        Self { isa, book: Codebook::EMPTY, index: bytemuck::zeroed_box(), separator: None }
    }

    pub fn load(&mut self, book: &Codebook) {
        self.book.clone_from(book);
        self.separator = self.index.load(book);
    }

    #[cfg(test)]
    pub fn is_interleaved(&self) -> bool {
        self.separator.is_some()
    }

    /// Gives `store` each tile of `input` and its codes.
    pub fn encode_tiles(
        &self,
        buffers: &mut Buffers,
        input: &[u8],
        mut store: impl FnMut(&[u8], &[u8]),
    ) {
        let Some(separator) = self.separator else {
            return input
                .chunks(TILE_LEN)
                .for_each(|tile| store(tile, self.encode_alone(buffers, tile)));
        };
        let Buffers { lanes, packed } = buffers;
        for batch in input.chunks(LANES * TILE_LEN) {
            let (mut tiles, mut end) = (batch.chunks(TILE_LEN), 0);
            let ends = std::array::from_fn(|_| {
                end = tiles.next().map_or(end, |tile| lanes.put(end, tile, separator));
                end
            });
            lanes.parse(&self.index, &ends, batch.as_ptr_range().end);
            for (lane, tile) in batch.chunks(TILE_LEN).enumerate() {
                let tokens = lanes.tokens(lane);
                store(tile, packed.pack::<false>(self.isa, &tokens[..tokens.len() - 1]).0);
            }
        }
    }

    /// As [`super::Encoder::encode_rows`].
    pub fn encode_rows(
        &self,
        buffers: &mut Buffers,
        bytes: &[u8],
        bounds: &[usize],
        codes: &mut Vec<u8>,
        ends: &mut Vec<usize>,
    ) -> Result<()> {
        let [first, ref row_ends @ ..] = *bounds else { return Ok(()) };
        let Some(separator) = self.separator else {
            for row in bounds.windows(2) {
                for piece in bytes[row[0]..row[1]].chunks(ROW_PIECE_LEN) {
                    append(codes, self.encode_alone(buffers, piece))?;
                }
                ends.push(codes.len());
            }
            return Ok(());
        };
        let Buffers { lanes, packed } = buffers;
        let mut next = Cursor { row: 0, byte: first };
        while next.row < row_ends.len() {
            let cursors = self.parse_rows(lanes, separator, bytes, row_ends, next);
            for (lane, pair) in cursors.windows(2).enumerate() {
                let (from, to) = (pair[0], pair[1]);
                let row_ends = &row_ends[from.row..to.row];
                let is_cut = *row_ends.last().unwrap_or(&from.byte) != to.byte;
                let mut lane_codes = packed.pack::<true>(self.isa, lanes.tokens(lane));
                // There are too many separators if the input itself contains that byte. Those are
                // data.
                if lane_codes.1.len() != row_ends.len() + usize::from(is_cut) {
                    let mut start = from.byte;
                    let pieces = row_ends.iter().chain([&to.byte]);
                    lanes.unmark_input(
                        lane,
                        pieces.map(|&end| end - std::mem::replace(&mut start, end)),
                    );
                    lane_codes = packed.pack::<true>(self.isa, lanes.tokens(lane));
                }
                let (base, marks) = (codes.len(), &lane_codes.1[..row_ends.len()]);
                ends.extend(marks.iter().map(|&mark| base + usize::from(mark)));
                append(codes, lane_codes.0)?;
            }
            next = cursors[LANES];
        }
        Ok(())
    }

    /// Fills and parses the lanes from `next` on. Returns where each starts, and the last one ends.
    ///
    /// Only a lane's last piece can end in the middle of a row, since a piece of full length fills
    /// the lane.
    fn parse_rows(
        &self,
        lanes: &mut Lanes,
        separator: u8,
        bytes: &[u8],
        row_ends: &[usize],
        mut next: Cursor,
    ) -> [Cursor; LANES + 1] {
        let text_left = row_ends[row_ends.len() - 1] - next.byte + row_ends.len() - next.row;
        let target = text_left.div_ceil(LANES).clamp(1, LANE_TARGET);
        // The narrowest copy that most rows fit, going by their mean length.
        let put_short_rows = match text_left / (row_ends.len() - next.row) {
            0..10 => Lanes::put_short_rows::<16>,
            10..20 => Lanes::put_short_rows::<32>,
            20..30 => Lanes::put_short_rows::<48>,
            30..45 => Lanes::put_short_rows::<64>,
            _ => Lanes::put_short_rows::<128>,
        };
        let (mut cursors, mut lane_ends, mut at) = ([next; LANES + 1], [0; LANES], 0);
        for lane in 0..LANES {
            let full = at + target;
            loop {
                let count;
                (at, count) = put_short_rows(
                    lanes,
                    at..full,
                    bytes,
                    next.byte,
                    &row_ends[next.row..],
                    separator,
                );
                if count > 0 {
                    next = Cursor { row: next.row + count, byte: row_ends[next.row + count - 1] };
                }
                let Some(&row_end) = row_ends.get(next.row).filter(|_| at < full) else { break };
                let len = row_end - next.byte;
                if len > ROW_PIECE_LEN {
                    at = lanes.put(at, &bytes[next.byte..][..ROW_PIECE_LEN], separator);
                    next.byte += ROW_PIECE_LEN;
                } else {
                    at = lanes.put(at, &bytes[next.byte..row_end], separator);
                    next = Cursor { row: next.row + 1, byte: row_end };
                }
            }
            (cursors[lane + 1], lane_ends[lane]) = (next, at);
        }
        lanes.parse(&self.index, &lane_ends, bytes.as_ptr().wrapping_add(next.byte));
        cursors
    }

    fn encode_alone<'a>(&self, buffers: &'a mut Buffers, piece: &[u8]) -> &'a [u8] {
        let tokens = buffers.lanes.spare_tokens();
        let count = self.index.parse_alone(&self.book, piece, tokens);
        buffers.packed.pack::<false>(self.isa, &tokens[..count]).0
    }
}
