//! The fast encoder: pieces of input become tokens in lanes, and tokens are packed into codes.

mod index;
mod lanes;
mod pack;
#[cfg(target_arch = "x86_64")]
mod pack_avx2;

use bytemuck::Zeroable;

use self::index::Index;
use self::lanes::{LANE_TARGET, LANES, Lanes};
use self::pack::Packed;
use super::isa::Isa;
use crate::codebook::Codebook;
use crate::geometry::{ROW_PIECE_LEN, TILE_LEN};

/// Working memory for one encoding thread, allocated on first use.
#[derive(Default)]
pub struct EncodeScratch(Option<Box<Buffers>>);

#[derive(Zeroable)]
struct Buffers {
    lanes: Lanes,
    packed: Packed,
}

impl EncodeScratch {
    fn buffers(&mut self) -> &mut Buffers {
        self.0.get_or_insert_with(bytemuck::zeroed_box)
    }
}

/// A table's look-up structures for encoding, shared by threads.
pub struct Encoder {
    isa: Isa,
    book: Codebook,
    index: Box<Index>,
    /// With none, the table does not suit lanes and pieces are parsed one at a time.
    separator: Option<u8>,
}

/// The first byte of a run of rows that is not yet in a lane.
#[derive(Clone, Copy, Default)]
struct Cursor {
    row: usize,
    byte: usize,
}

impl Encoder {
    /// Prepares to encode under `book`.
    pub fn new(book: &Codebook) -> Self {
        Self::with_isa(book, Isa::best())
    }

    /// As [`Self::new`], on a chosen path.
    pub fn with_isa(book: &Codebook, isa: Isa) -> Self {
        let mut index = bytemuck::zeroed_box::<Index>();
        Self { isa, book: book.clone(), separator: index.load(book), index }
    }

    /// Switches to `book` without allocating.
    pub fn load(&mut self, book: &Codebook) {
        self.book.clone_from(book);
        self.separator = self.index.load(book);
    }

    /// Encodes one block's `input` to the start of `output`, tile after tile, and returns the total.
    ///
    /// A tile whose codes would not be shorter than its input is copied instead. `sizes` gets each
    /// tile's stored size. `output` must hold `BLOCK_LEN` bytes; what follows the total is junk.
    pub fn encode_tiles(
        &self,
        scratch: &mut EncodeScratch,
        input: &[u8],
        sizes: &mut [u16],
        output: &mut [u8],
    ) -> usize {
        let buffers = scratch.buffers();
        let mut total = 0;
        for (batch, sizes) in input.chunks(LANES * TILE_LEN).zip(sizes.chunks_mut(LANES)) {
            if let Some(separator) = self.separator {
                let (mut tiles, mut end) = (batch.chunks(TILE_LEN), 0);
                let ends = std::array::from_fn(|_| {
                    end = tiles.next().map_or(end, |tile| buffers.lanes.put(end, tile, separator));
                    end
                });
                buffers.lanes.parse(&self.index, &ends);
            }
            for (lane, (tile, size)) in batch.chunks(TILE_LEN).zip(sizes).enumerate() {
                let codes = if self.separator.is_some() {
                    let tokens = buffers.lanes.tokens(lane);
                    buffers.packed.pack::<false>(self.isa, &tokens[..tokens.len() - 1]).0
                } else {
                    self.encode_alone(buffers, tile)
                };
                let stored = if codes.len() < tile.len() { codes } else { tile };
                output[total..][..stored.len()].copy_from_slice(stored);
                *size = stored.len() as u16;
                total += stored.len();
            }
        }
        total
    }

    /// Appends the codes of the rows between consecutive `bounds`, which rise within `bytes`.
    ///
    /// Pushes the length of `codes` to `ends` after each row.
    pub fn encode_rows(
        &self,
        scratch: &mut EncodeScratch,
        bytes: &[u8],
        bounds: &[usize],
        codes: &mut Vec<u8>,
        ends: &mut Vec<usize>,
    ) {
        let [first, ref row_ends @ ..] = *bounds else { return };
        let buffers = scratch.buffers();
        let Some(separator) = self.separator else {
            for row in bounds.windows(2) {
                for piece in bytes[row[0]..row[1]].chunks(ROW_PIECE_LEN) {
                    codes.extend(self.encode_alone(buffers, piece));
                }
                ends.push(codes.len());
            }
            return;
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
                codes.extend(lane_codes.0);
            }
            next = cursors[LANES];
        }
    }

    /// Fills and parses the lanes from `next` on. Returns where each starts, and the last one ends.
    ///
    /// Only a lane's last piece can stop short of its row's end, since such a piece fills a lane.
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
        let (mut cursors, mut lane_ends, mut at) = ([next; LANES + 1], [0; LANES], 0);
        for lane in 0..LANES {
            let full = at + target;
            while let Some(&row_end) = row_ends.get(next.row).filter(|_| at < full) {
                let len = row_end - next.byte;
                if len > ROW_PIECE_LEN {
                    at = lanes.put(at, &bytes[next.byte..][..ROW_PIECE_LEN], separator);
                    next.byte += ROW_PIECE_LEN;
                } else {
                    at = lanes.put_prefix(at, &bytes[next.byte..], len, separator);
                    next = Cursor { row: next.row + 1, byte: row_end };
                }
            }
            (cursors[lane + 1], lane_ends[lane]) = (next, at);
        }
        lanes.parse(&self.index, &lane_ends);
        cursors
    }

    fn encode_alone<'a>(&self, buffers: &'a mut Buffers, piece: &[u8]) -> &'a [u8] {
        let tokens = buffers.lanes.spare_tokens();
        let count = self.index.parse_alone(&self.book, piece, tokens);
        buffers.packed.pack::<false>(self.isa, &tokens[..count]).0
    }
}
