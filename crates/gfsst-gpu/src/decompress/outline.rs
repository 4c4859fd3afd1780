//! Brings a device file's headers, tables and directories to the host, where the CPU's code checks them.

use std::ops::Range;

use gfsst_core::Result;
use gfsst_core::internal::format::{HEADER_LEN, Header, Kind, Segment, Sequence, check_body};

use crate::driver::{Gpu, Kernel, Mirror, Stream};
use crate::layout::{ListParams, WARP_LANES};
use crate::transfer::Transfer;

static LIST_HEADERS: Kernel<ListParams> = Kernel::new(&crate::transfer::MODULE, "list_headers");

/// Headers that the device lists for each wait.
const LIST_CAPACITY: usize = 2048;

/// All of a file but its blocks.
pub struct Outline {
    headers: Mirror<[u8; HEADER_LEN]>,
    /// Each record's header and offset, and the place of its body's start in `bodies`.
    records: Vec<(Header, u64, Range<usize>)>,
    bodies: Transfer,
}

impl Outline {
    pub fn new(gpu: Gpu) -> Self {
        Self { headers: Mirror::new(gpu), records: Vec::new(), bodies: Transfer::new(gpu) }
    }

    /// Reads and checks the headers, and returns the decompressed length.
    ///
    /// # Safety
    ///
    /// `file` must be `len` bytes of readable device memory.
    pub unsafe fn read_headers(&mut self, stream: Stream, file: u64, len: u64) -> Result<u64> {
        self.records.clear();
        self.bodies.clear();
        self.headers.resize(LIST_CAPACITY)?;
        let mut sequence = Sequence::default();
        let mut listed = LIST_CAPACITY;
        loop {
            let offset = sequence.offset();
            let mut bytes: &[u8] = &[];
            if offset < len {
                if listed == LIST_CAPACITY {
                    // SAFETY: the rest of the file is within the caller's promise.
                    unsafe { self.list(stream, file + offset, len - offset) }?;
                    listed = 0;
                }
                bytes = &self.headers[listed][..(len - offset).min(HEADER_LEN as u64) as usize];
                listed += 1;
            }
            let Some(header) = sequence.accept_within(bytes, len)? else {
                return Ok(sequence.raw_len());
            };
            let wanted = match header.kind {
                Kind::DATA => Segment::max_meta_len(&header),
                _ => header.body_len as usize,
            };
            let body =
                self.bodies.add(file + offset + HEADER_LEN as u64, std::iter::once(0..wanted));
            self.records.push((header, offset, body));
        }
    }

    /// Reads the rest, and returns each segment with its offset. Other records are checked in turn.
    ///
    /// # Safety
    ///
    /// The file whose headers were just read must still be there.
    pub unsafe fn read_segments(
        &mut self,
        stream: Stream,
    ) -> Result<impl Iterator<Item = Result<(Segment<'_>, u64)>>> {
        // SAFETY: `Sequence` accepts only records that lie within the file.
        unsafe { self.bodies.gather(stream) }?;
        Ok(self.records.iter().filter_map(|(header, offset, body)| {
            let body = &self.bodies.staged()[body.clone()];
            match header.kind {
                Kind::DATA => Some(Segment::parse(*header, *offset, body).map(|s| (s, *offset))),
                _ => check_body(header, *offset, body).err().map(Err),
            }
        }))
    }

    unsafe fn list(&mut self, stream: Stream, file: u64, len: u64) -> Result<()> {
        let capacity = (LIST_CAPACITY as u64).min(len.div_ceil(HEADER_LEN as u64));
        let params = ListParams { file, len, headers: self.headers.address(0), capacity };
        // SAFETY: the kernel stays within `len`, which is the caller's promise, and `capacity`.
        unsafe { stream.launch_groups(&LIST_HEADERS, 1, WARP_LANES, &params) }?;
        self.headers.download(stream, 0..capacity as usize)?;
        stream.wait()
    }
}
