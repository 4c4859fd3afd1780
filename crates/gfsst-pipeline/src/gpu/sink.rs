//! Joins the small frames that the device writes into the caller's frames.

use std::ops::Range;

use gfsst_codec::frame::{FrameBuilder, HEADER_LEN, Header, MAX_INDEX_ENTRIES, check_capacity};
use gfsst_codec::pool::Pool;
use gfsst_gpu::Gpu;

use super::slot::{Slot, copy_all, goes_directly};
use crate::{Error, Result, decompressed_len};

/// A piece of one stream, which the device makes a frame of.
pub struct Piece {
    pub stream: usize,
    /// Its place in the slot's input.
    pub input: Range<usize>,
    /// The room for its frame in the slot's output, and later the frame, which packing may move.
    pub output: Range<usize>,
    pub ends_stream: bool,
    /// Whether its frame is in staging, or on its way there.
    pub is_staged: bool,
}

/// Where the frames of pieces go, in order.
pub trait Sink {
    /// Whether [`Self::take`] is likely to download the frame of `piece` itself.
    fn downloads(&self, piece: &Piece) -> bool;

    /// Takes the frames of a round.
    fn take(&mut self, pieces: &[Piece], slot: &mut Slot) -> Result<()>;
}

/// One frame under way, which goes out through `put`. Its owner ends it.
pub struct Streamed<'a> {
    pub builder: &'a mut FrameBuilder,
    pub put: &'a mut dyn FnMut(&[u8]),
}

impl Sink for Streamed<'_> {
    fn downloads(&self, _: &Piece) -> bool {
        false
    }

    fn take(&mut self, pieces: &[Piece], slot: &mut Slot) -> Result<()> {
        // All that can fail comes first, since the CPU can take over only from a round's start.
        pieces.iter().try_for_each(|piece| check(piece, staged(piece, slot)?))?;
        let staging = slot.output.staging.bytes_mut()?;
        for piece in pieces {
            adopt(&mut staging[piece.output.clone()], self.builder, &mut self.put);
        }
        Ok(())
    }
}

/// A frame for each pair of input and output.
pub struct Batch<'a, 'input, 'output> {
    pub streams: &'a mut [(&'input [u8], &'output mut [u8])],
    gpu: Gpu,
    pool: &'a Pool,
    builder: &'a mut FrameBuilder,
    results: &'a mut Vec<Result<usize>>,
    /// Of the frame under way. Bytes that do not fit are counted too.
    len: usize,
    segments: usize,
}

impl<'a, 'input, 'output> Batch<'a, 'input, 'output> {
    /// Pushes a result as each frame ends.
    pub fn new(
        gpu: Gpu,
        pool: &'a Pool,
        builder: &'a mut FrameBuilder,
        streams: &'a mut [(&'input [u8], &'output mut [u8])],
        results: &'a mut Vec<Result<usize>>,
    ) -> Self {
        builder.reset();
        Self { streams, gpu, pool, builder, results, len: 0, segments: 0 }
    }

    /// In place, a frame leaves no gap for an index. No piece has half an index of segments.
    fn may_download(&self) -> bool {
        self.segments < MAX_INDEX_ENTRIES / 2
    }

    fn take_one(&mut self, piece: &Piece, slot: &mut Slot) -> Result<()> {
        let may_download = !piece.is_staged && self.may_download();
        let Self { streams, gpu, pool, builder, results, len, segments } = self;
        let output = &mut *streams[piece.stream].1;
        let place = output.get_mut(*len..*len + piece.output.len());
        *segments += match place.filter(|place| may_download && goes_directly(*gpu, place)) {
            Some(place) => {
                slot.stream.download(slot.output.device.slice(piece.output.clone())?, place)?;
                check(piece, place)?;
                adopt(place, builder, |records| *len += records.len())
            }
            None => {
                let frame = staged(piece, slot)?;
                check(piece, frame)?;
                adopt(frame, builder, |bytes| put(pool, output, len, bytes))
            }
        };
        if piece.ends_stream {
            builder.finish(|bytes| put(pool, output, len, bytes));
            results.push(check_capacity(*len as u64, output.len() as u64).map(|()| *len));
            (*len, *segments) = (0, 0);
        }
        Ok(())
    }
}

impl Sink for Batch<'_, '_, '_> {
    fn downloads(&self, piece: &Piece) -> bool {
        let start = self.streams[piece.stream].1.get(..piece.output.len());
        self.may_download() && start.is_some_and(|start| goes_directly(self.gpu, start))
    }

    fn take(&mut self, pieces: &[Piece], slot: &mut Slot) -> Result<()> {
        pieces.iter().try_for_each(|piece| self.take_one(piece, slot))
    }
}

/// Appends `bytes` to the first `len` of `output` if they fit, and counts them either way.
fn put(pool: &Pool, output: &mut [u8], len: &mut usize, bytes: &[u8]) {
    let place = output.get_mut(*len..*len + bytes.len());
    copy_all(pool, bytes.len(), place.into_iter().zip([bytes]));
    *len += bytes.len();
}

/// The frame of `piece` in staging, once it has arrived.
fn staged<'a>(piece: &Piece, slot: &'a mut Slot) -> Result<&'a mut [u8]> {
    if !piece.is_staged {
        slot.output.fetch(&slot.stream, piece.output.clone())?;
    }
    Ok(&mut slot.output.staging.bytes_mut()?[piece.output.clone()])
}

/// Checks the headers of `frame`.
fn check(piece: &Piece, frame: &[u8]) -> Result<()> {
    if decompressed_len(frame) != Ok(piece.input.len() as u64) {
        return Err(Error::Gpu("the device wrote a malformed frame".into()));
    }
    Ok(())
}

/// Enters the segments of a checked `frame` in `builder`, gives them the headers that it makes, and puts them
/// out with any index that fills up between them. Returns how many there were.
fn adopt(frame: &mut [u8], builder: &mut FrameBuilder, mut put: impl FnMut(&[u8])) -> usize {
    let (mut unsent, mut segments) = (0..0, 0);
    while let Some(header) = Header::parse(&frame[unsent.end..], 0).ok().filter(Header::has_data) {
        builder.make_room(|index| {
            put(&frame[unsent.clone()]);
            unsent.start = unsent.end;
            put(index);
        });
        let Header { raw_len, body_len, meta_crc, .. } = header;
        let renewed = builder.add_segment(raw_len as usize, body_len as usize, meta_crc);
        frame[unsent.end..][..HEADER_LEN].copy_from_slice(&renewed);
        unsent.end += header.record_len() as usize;
        segments += 1;
    }
    put(&frame[unsent]);
    segments
}
