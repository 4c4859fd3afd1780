//! Reads any byte range of a file, and nothing that the range does not need.

mod cache;
mod index;
mod source;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use self::cache::{Cache, Loaded};
use self::index::Index;
pub use self::index::SegmentInfo;
use self::source::InOrder;
pub use self::source::ReadAt;
use crate::decompress::engine::decode_runs;
use crate::frame::{Block, BlockRun, HEADER_LEN, Header, Scanner, Segment};
use crate::fsst::Decoder;
use crate::memory::{resize, zeroed};
use crate::pool::Pool;
use crate::{Corruption, Error, Result, SymbolTable};

const DEFAULT_CACHE_SIZE: usize = 16 << 20;
/// A read of this much from one segment repays a faster decoder than the cache's.
const LONG_READ_LEN: usize = 256 << 10;
/// Decoded bytes that [`RangeReader::verify`] checks at a time.
const VERIFY_BATCH_LEN: usize = 4 << 20;

/// Random access to the decompressed bytes of a file of one frame or many.
///
/// Opening reads only the indexes. A segment's table is read and checked on first use, then kept in
/// a cache of bounded size. Reads take `&self`, so threads can share one reader.
///
/// ```
/// # mod gfsst { pub use gfsst_codec::{Error, RangeReader, compress::compress}; }
/// use gfsst::RangeReader;
///
/// let file = gfsst::compress(b"north gate, north pier")?;
/// let reader = RangeReader::open(file)?;
/// let mut word = [0; 4];
/// assert_eq!(reader.read_at(6, &mut word)?, 4);
/// assert_eq!(&word, b"gate");
/// # Ok::<(), gfsst::Error>(())
/// ```
pub struct RangeReader<S> {
    source: S,
    table: Option<SymbolTable>,
    index: Index,
    cache: Cache,
}

impl<S: ReadAt> RangeReader<S> {
    /// Merges the indexes of all frames in `source`. Reads no table and no block.
    ///
    /// # Errors
    ///
    /// Rejects truncated, foreign and empty input, trailing junk and a damaged index, as
    /// [`decompress`](crate::decompress::decompress) does. Other damage is found when it is read.
    pub fn open(source: S) -> Result<Self> {
        let index = Index::read(&source)?;
        Ok(Self { source, table: None, index, cache: Cache::new(DEFAULT_CACHE_SIZE) })
    }

    /// As [`Self::open`], for a file whose frames may [name](crate::CompressOptions::with_named_table) `table`.
    ///
    /// Those have no index, so it reads the header of each record: one for each 64 KiB of their data.
    ///
    /// # Errors
    ///
    /// As [`Self::open`]. A frame that names another table fails when it is read.
    pub fn open_with_table(source: S, table: SymbolTable) -> Result<Self> {
        let (index, _) = Index::walk(&source)?;
        Ok(Self { source, table: Some(table), index, cache: Cache::new(DEFAULT_CACHE_SIZE) })
    }

    /// Sets how much memory the loaded tables may take. The default is 16 MiB.
    #[must_use]
    pub fn with_cache_size(self, bytes: usize) -> Self {
        Self { cache: Cache::new(bytes), ..self }
    }

    /// The length of the decompressed data.
    pub fn decompressed_len(&self) -> u64 {
        self.segments().last().map_or(0, |segment| segment.decompressed_range().end)
    }

    /// The length of the file.
    pub fn compressed_len(&self) -> u64 {
        self.index.file_len
    }

    /// How many frames the file holds.
    pub fn frame_count(&self) -> u64 {
        self.index.frames
    }

    /// The segments of all frames, in order.
    pub fn segments(&self) -> &[SegmentInfo] {
        &self.index.segments
    }

    /// The symbol table of one of [`Self::segments`].
    ///
    /// # Errors
    ///
    /// Fails if there is no such segment, or its table is damaged or cannot be read.
    pub fn table(&self, segment: usize) -> Result<SymbolTable> {
        let count = self.segments().len();
        if segment >= count {
            let message = format!("segment {segment} is out of range for {count} segments");
            return Err(Error::InvalidArgument(message));
        }
        Ok(SymbolTable::from_codebook(self.load(segment)?.segment.get().codebook()))
    }

    /// Fills `output` with the decompressed bytes from `offset` on, and returns how many there
    /// were: fewer than asked for only at the end of the data.
    ///
    /// Verifies each block that the range touches, and decodes only the tiles that it touches, on
    /// the calling thread.
    ///
    /// # Errors
    ///
    /// Fails if what the range needs is damaged or cannot be read. The contents of `output` are then
    /// unspecified, and other ranges stay readable.
    pub fn read_at(&self, offset: u64, output: &mut [u8]) -> Result<usize> {
        let len = self.decompressed_len().saturating_sub(offset).min(output.len() as u64) as usize;
        let first = self.segments().partition_point(|info| info.decompressed_range().end <= offset);
        let (mut done, mut number) = (0, first);
        let mut scratch = Scratch::default();
        while done < len {
            let range = self.segments()[number].decompressed_range();
            let at = offset + done as u64;
            let part = &mut output[done..len.min(done.saturating_add((range.end - at) as usize))];
            let loaded = self.load(number)?;
            self.read_in_segment(&loaded, (at - range.start) as usize, part, &mut scratch)?;
            (done, number) = (done + part.len(), number + 1);
        }
        Ok(len)
    }

    /// Reads, checks and decodes the whole file, in bounded memory, on rayon's current pool.
    ///
    /// # Errors
    ///
    /// Reports the first fault in the file.
    pub fn verify(&self) -> Result<()> {
        let len = self.index.file_len;
        let mut scanner =
            Scanner::new(InOrder { source: &self.source, offset: 0, len }, self.table.clone());
        let (mut decoders, mut decoded) = (Vec::new(), Vec::new());
        let mut listed = self.segments().iter().map(|info| (info.offset, info.header));
        // Checksums tie an index to its records, but a range read relies on their being equal.
        let mut unlisted = None;
        while let len @ 1.. = scanner.next_batch(VERIFY_BATCH_LEN)? {
            resize(&mut decoded, len, 0)?;
            let runs = scanner.runs().map(Ok);
            decode_runs(&Pool::Current, &mut decoders, true, runs, &mut decoded[..len])?;
            for run in scanner.runs().filter(|run| run.blocks.start == 0) {
                if listed.next() != Some((run.segment.offset(), *run.segment.header())) {
                    unlisted.get_or_insert(run.segment.offset());
                }
            }
        }
        let mismatch = unlisted.or(listed.next().map(|(offset, _)| offset));
        mismatch.map_or(Ok(()), |offset| Err(Corruption::Index.at(offset)))
    }

    fn load(&self, number: usize) -> Result<Arc<Loaded>> {
        if let Some(loaded) = self.cache.get(number) {
            return Ok(loaded);
        }
        let SegmentInfo { header, offset, .. } = self.segments()[number];
        let mut start = zeroed((HEADER_LEN + Segment::max_meta_len(&header)) as u64)?;
        self.source.fill_at(offset, &mut start)?;
        if Header::parse(&start, offset)? != header {
            return Err(Corruption::Sequence.at(offset));
        }
        let segment = Segment::parse(header, offset, &start[HEADER_LEN..], self.table.as_ref())?;
        let loaded = Arc::new(Loaded::new(segment));
        self.cache.insert(number, &loaded);
        Ok(loaded)
    }

    /// Fills `output` from byte `start` of a segment, which holds enough.
    fn read_in_segment(
        &self,
        loaded: &Loaded,
        mut start: usize,
        mut output: &mut [u8],
        scratch: &mut Scratch,
    ) -> Result<()> {
        let segment = loaded.segment.get();
        let tile_len = 1 << segment.header().tile_log;
        let fastest = (output.len() >= LONG_READ_LEN).then(|| Decoder::new(&segment.codebook()));
        let decoder = fastest.as_ref().unwrap_or(&loaded.decoder);
        while !output.is_empty() {
            let entry = segment.block(start / segment.header().block_len());
            let wanted = start - entry.raw.start
                ..entry.raw.len().min(start - entry.raw.start + output.len());
            let first_tile = wanted.start / tile_len;
            let tiles =
                first_tile * tile_len..entry.raw.len().min(wanted.end.next_multiple_of(tile_len));
            let part;
            (part, output) = output.split_at_mut(wanted.len());
            start += part.len();

            resize(&mut scratch.stored, entry.stored_len, 0)?;
            self.source.fill_at(entry.offset, &mut scratch.stored)?;
            let block = Block::parse(entry, &scratch.stored, true)?;
            if tiles == wanted {
                block.decode(decoder, first_tile, part)?;
            } else {
                resize(&mut scratch.tiles, tiles.len(), 0)?;
                block.decode(decoder, first_tile, &mut scratch.tiles)?;
                part.copy_from_slice(&scratch.tiles[wanted.start - tiles.start..][..part.len()]);
            }
        }
        Ok(())
    }
}

#[derive(Default)]
struct Scratch {
    stored: Vec<u8>,
    tiles: Vec<u8>,
}

impl<S> fmt::Debug for RangeReader<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Index { frames, segments, .. } = &self.index;
        let mut f = f.debug_struct("RangeReader");
        f.field("frames", frames).field("segments", &segments.len()).finish_non_exhaustive()
    }
}

/// Does what an eager reader would do on opening, for the benchmark that compares the two.
pub fn load_every_table(reader: &RangeReader<impl ReadAt>) -> Result<()> {
    (0..reader.segments().len()).try_for_each(|number| reader.load(number).map(drop))
}

/// Reads, in one access to `stored`, the blocks that hold `wanted` up to the end of its first segment.
///
/// `decode` gets them unchecked, with the offset of their first decompressed byte.
///
/// # Panics
///
/// If `wanted` is empty, or starts past the data.
pub fn with_blocks<T>(
    reader: &RangeReader<impl ReadAt>,
    wanted: Range<u64>,
    stored: &mut Vec<u8>,
    decode: impl FnOnce(u64, BlockRun) -> Result<T>,
) -> Result<T> {
    let segments = reader.segments();
    let number = segments.partition_point(|info| info.decompressed_range().end <= wanted.start);
    let (loaded, range) = (reader.load(number)?, segments[number].decompressed_range());
    let segment = loaded.segment.get();
    let block_of = |offset: u64| (offset - range.start) as usize / segment.header().block_len();
    let blocks = block_of(wanted.start)..block_of(wanted.end.min(range.end) - 1) + 1;
    let first = segment.block(blocks.start);
    resize(stored, segment.stored_range(blocks.clone()).len(), 0)?;
    reader.source.fill_at(first.offset, stored)?;
    decode(range.start + first.raw.start as u64, BlockRun { segment, blocks, stored })
}
