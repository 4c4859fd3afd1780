//! Writes the records that frame a run of segments.

use super::header::{HEADER_LEN, Header, Kind};
use super::named::{self, Label};
use super::segment::raw_segment_len;
use super::sequence::{MAX_INDEX_ENTRIES, Tally};
use crate::geometry::{BLOCK_LEN, MIN_CUT_LEN, TILE_LOG};

/// Bytes in the headers of an index and of the record that closes it.
const INDEX_OVERHEAD: usize = 2 * HEADER_LEN;

/// A caller's buffer that goes on counting once it is full, so an error can give the size needed.
pub struct Output<'a> {
    buffer: &'a mut [u8],
    len: usize,
}

impl<'a> Output<'a> {
    /// Starts at the beginning of `buffer`.
    pub fn new(buffer: &'a mut [u8]) -> Self {
        Self { buffer, len: 0 }
    }

    /// Counts `len` more bytes, and returns their place if the buffer holds them.
    pub fn advance(&mut self, len: usize) -> Option<&mut [u8]> {
        self.len += len;
        self.buffer.get_mut(self.len - len..self.len)
    }

    /// Appends `bytes` if the buffer holds them.
    pub fn put(&mut self, bytes: &[u8]) {
        if let Some(place) = self.advance(bytes.len()) {
            place.copy_from_slice(bytes);
        }
    }

    /// The room that is left.
    pub fn spare(&mut self) -> &mut [u8] {
        self.buffer.get_mut(self.len..).unwrap_or_default()
    }

    /// The length written, or an error if it did not all fit.
    pub fn finish(self) -> crate::Result<usize> {
        super::check_capacity(self.len as u64, self.buffer.len() as u64)?;
        Ok(self.len)
    }
}

/// The state of a frame being written: all that must outlive a segment.
#[derive(Clone, Debug, Default)]
pub struct FrameBuilder {
    tally: Tally,
    index: Vec<u8>,
    /// The table that the frame names. Such a frame has no index, and a block for each segment.
    table_id: Option<u32>,
}

impl FrameBuilder {
    /// For frames that name the table with `table_id`, or else hold their tables.
    pub fn new(table_id: Option<u32>) -> Self {
        Self { table_id, ..Self::default() }
    }

    /// The label of the next record, if the frame names its table.
    pub fn label(&self) -> Option<Label> {
        let number = (self.tally.raw_pos / BLOCK_LEN as u64) as u32;
        self.table_id.map(|table_id| Label { table_id, number })
    }

    /// Counts `raw_len` bytes of `NAMED` records whose headers the caller has written.
    pub fn add_named(&mut self, raw_len: usize) {
        self.tally.raw_pos += raw_len as u64;
    }

    /// What must follow the segments so far, so that a reader finds the frame truncated.
    pub fn truncation_mark(&self) -> &'static [u8] {
        // A short `NAMED` record would pass for the end of its frame, unless another starts after it.
        if self.table_id.is_some() { &super::MAGIC } else { &[] }
    }

    /// Abandons the frame, if one is under way.
    pub fn reset(&mut self) {
        self.tally = Tally::default();
        self.index.clear();
    }

    /// Enters a segment in the index and returns its header. Call [`Self::make_room`] first.
    pub fn add_segment(&mut self, raw_len: usize, body_len: usize, meta_crc: u32) -> [u8; 32] {
        if let Some(label) = self.label() {
            self.add_named(raw_len);
            return label.header(raw_len, body_len, meta_crc).to_bytes();
        }
        let header = Header {
            version: super::VERSION,
            kind: Kind::DATA,
            tile_log: TILE_LOG,
            body_len: body_len as u32,
            raw_len: raw_len as u32,
            raw_pos: self.tally.raw_pos,
            meta_crc,
        };
        self.tally.add(&header);
        let bytes = header.to_bytes();
        self.index.extend(bytes);
        bytes
    }

    /// Writes out the index if it can take no further segment.
    pub fn make_room(&mut self, put: impl FnMut(&[u8])) {
        if self.tally.entries as usize == MAX_INDEX_ENTRIES {
            self.write_index(Kind::MORE, put);
        }
    }

    /// Ends the frame, and is ready for another.
    pub fn finish(&mut self, mut put: impl FnMut(&[u8])) {
        let Some(label) = self.label() else { return self.write_index(Kind::END, put) };
        if self.tally.raw_pos.is_multiple_of(BLOCK_LEN as u64) {
            put(&label.header(0, 0, 0).to_bytes());
        }
        self.reset();
    }

    /// The most that `len` more bytes in windows of `window_len`, and the frame's end, can take.
    /// Saturates.
    pub fn max_len(&self, len: usize, window_len: usize) -> usize {
        if self.table_id.is_some() {
            return named::max_len(len);
        }
        let window = |len: usize| -> (u128, u128) {
            if len == 0 {
                return (0, 0);
            }
            // Cuts fall between blocks, so a cut adds only the overhead of one more segment.
            let cuts = (len / MIN_CUT_LEN).saturating_sub(1);
            let per_cut = 2 * raw_segment_len(BLOCK_LEN) - raw_segment_len(2 * BLOCK_LEN);
            ((raw_segment_len(len) + cuts * per_cut) as u128, cuts as u128 + 1)
        };
        let (whole, rest) = (window(window_len), window(len % window_len));
        let windows = (len / window_len) as u128;
        let entries = u128::from(self.tally.entries) + windows * whole.1 + rest.1;
        let indexes = entries.div_ceil(MAX_INDEX_ENTRIES as u128).max(1);
        let framing = entries * HEADER_LEN as u128 + indexes * INDEX_OVERHEAD as u128;
        usize::try_from(windows * whole.0 + rest.0 + framing).unwrap_or(usize::MAX)
    }

    fn write_index(&mut self, closer: Kind, mut put: impl FnMut(&[u8])) {
        put(&self.tally.index_header().to_bytes());
        put(&self.index);
        put(&self.tally.close(closer).to_bytes());
        self.index.clear();
    }
}
