//! The fast encoder, which has two ways to the same greedy parse.

#[cfg(target_arch = "x86_64")]
mod avx512;
mod lanes;

use crate::Result;
use crate::arch::Isa;
use crate::codebook::Codebook;
use crate::memory::reserve;

/// Working memory for one encoding thread, allocated on first use.
#[derive(Default)]
pub struct EncodeScratch {
    lanes: Option<Box<lanes::Buffers>>,
    #[cfg(target_arch = "x86_64")]
    span: Option<Box<avx512::Span>>,
}

/// A table's look-up structures for encoding, shared by threads.
pub struct Encoder {
    #[cfg(target_arch = "x86_64")]
    isa: Isa,
    /// Loaded only if there are no `maps`.
    lanes: lanes::LaneEncoder,
    #[cfg(target_arch = "x86_64")]
    maps: Option<avx512::Maps>,
}

impl Encoder {
    /// Prepares to encode under `book`.
    pub fn new(book: &Codebook) -> Self {
        Self::with_isa(book, Isa::current())
    }

    /// As [`Self::new`], on a chosen path.
    pub fn with_isa(book: &Codebook, isa: Isa) -> Self {
        let mut encoder = Self {
            #[cfg(target_arch = "x86_64")]
            isa,
            lanes: lanes::LaneEncoder::unloaded(isa),
            #[cfg(target_arch = "x86_64")]
            maps: None,
        };
        encoder.load(book);
        encoder
    }

    /// Switches to `book` without allocating.
    pub fn load(&mut self, book: &Codebook) {
        #[cfg(target_arch = "x86_64")]
        {
            self.maps = avx512::Maps::new(book, self.isa);
            if self.maps.is_some() {
                return;
            }
        }
        self.lanes.load(book);
    }

    /// Whether the table takes the fastest way that its instructions have.
    #[cfg(test)]
    pub fn is_at_full_speed(&self) -> bool {
        #[cfg(target_arch = "x86_64")]
        if self.isa.kind() == crate::arch::IsaKind::Avx512 {
            return self.maps.is_some();
        }
        self.lanes.is_interleaved()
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
        let stored = &mut StoredTiles { sizes, output, count: 0, len: 0 };
        #[cfg(target_arch = "x86_64")]
        if let Some(maps) = &self.maps {
            avx512::encode_tiles(maps, allocated(&mut scratch.span), input, stored);
            return stored.len;
        }
        self.lanes.encode_tiles(allocated(&mut scratch.lanes), input, |tile, codes| {
            if let Some(place) = stored.push(tile, codes.len()) {
                place.copy_from_slice(codes);
            }
        });
        stored.len
    }

    /// Appends the codes of the rows between consecutive `bounds`, which rise within `bytes`.
    ///
    /// Pushes the length of `codes` to `ends` after each row. Fails only if memory is refused.
    pub fn encode_rows(
        &self,
        scratch: &mut EncodeScratch,
        bytes: &[u8],
        bounds: &[usize],
        codes: &mut Vec<u8>,
        ends: &mut Vec<usize>,
    ) -> Result<()> {
        reserve(ends, bounds.len().saturating_sub(1))?;
        #[cfg(target_arch = "x86_64")]
        if let Some(maps) = &self.maps {
            return avx512::encode_rows(
                maps,
                allocated(&mut scratch.span),
                bytes,
                bounds,
                codes,
                ends,
            );
        }
        self.lanes.encode_rows(allocated(&mut scratch.lanes), bytes, bounds, codes, ends)
    }
}

/// The tiles of a block so far.
struct StoredTiles<'a> {
    sizes: &'a mut [u16],
    output: &'a mut [u8],
    count: usize,
    len: usize,
}

impl StoredTiles<'_> {
    /// Adds `tile`. Returns the place for its codes, unless they are so long that it was copied.
    fn push(&mut self, tile: &[u8], codes_len: usize) -> Option<&mut [u8]> {
        let place = &mut self.output[self.len..][..codes_len.min(tile.len())];
        self.sizes[self.count] = place.len() as u16;
        self.count += 1;
        self.len += place.len();
        if codes_len < tile.len() {
            return Some(place);
        }
        place.copy_from_slice(tile);
        None
    }
}

fn allocated<T: bytemuck::Zeroable>(memory: &mut Option<Box<T>>) -> &mut T {
    memory.get_or_insert_with(bytemuck::zeroed_box)
}
