//! Files of many gigabytes that take little memory, because their parts repeat.

use std::io::{self, Read};

use gfsst_codec::frame::{FrameBuilder, HEADER_LEN, records};
use gfsst_pipeline::{CompressOptions, RangeReader, ReadAt};

use crate::samples::{decompressor, frame, text};

/// Parts end to end. `None` stands for a copy of `body`.
struct Repeating {
    body: Vec<u8>,
    parts: Vec<Option<Vec<u8>>>,
}

impl Repeating {
    /// One frame of `copies` segments, each of which decodes to `data`.
    fn new(data: &[u8], copies: usize) -> Self {
        let single =
            frame(data, &CompressOptions::default().with_level(gfsst_pipeline::Level::Fast));
        let record = records(&single).next().unwrap().unwrap();
        assert_eq!(record.header.raw_len as usize, data.len());
        let (mut builder, mut parts) = (FrameBuilder::default(), Vec::new());
        for _ in 0..copies {
            let header = builder.add_segment(data.len(), record.body.len(), record.header.meta_crc);
            parts.extend([Some(header.to_vec()), None]);
        }
        builder.finish(|bytes| parts.push(Some(bytes.to_vec())));
        Self { body: record.body.to_vec(), parts }
    }

    fn parts(&self) -> impl Iterator<Item = &[u8]> {
        self.parts.iter().map(|part| part.as_deref().unwrap_or(&self.body))
    }
}

impl ReadAt for Repeating {
    fn size(&self) -> io::Result<u64> {
        Ok(self.parts().map(|part| part.len() as u64).sum())
    }

    fn fill_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        for part in self.parts() {
            let skipped = offset.min(part.len() as u64);
            offset -= skipped;
            let filled = (&part[skipped as usize..]).read(buffer)?;
            buffer = &mut buffer[filled..];
        }
        assert!(buffer.is_empty(), "read past the end");
        Ok(())
    }
}

#[test]
fn positions_past_4_gib_are_written_and_found() {
    let data = text(1, 1 << 20);
    let reader = RangeReader::open(Repeating::new(&data, 30_000)).unwrap();
    assert_eq!(reader.decompressed_len(), 30_000 << 20);
    assert!(reader.compressed_len() > 1 << 32);
    let mut found = [0; 100];
    for edge in [1 << 32, 29_999 << 20] {
        assert_eq!(reader.read_at(edge - 50, &mut found), Ok(100));
        assert_eq!(found[..], [&data[data.len() - 50..], &data[..50]].concat());
    }
}

#[test]
fn a_stream_reads_past_4_gib() {
    let mut data = vec![0; 32 << 20];
    fastrand::Rng::with_seed(2).fill(&mut data);
    let file = Repeating::new(&data, 129);
    let source = file
        .parts()
        .fold(Box::new(io::empty()) as Box<dyn Read>, |all, part| Box::new(all.chain(part)));
    // The cut proves that offsets in the file, too, count past 32 bits.
    let cut = file.size().unwrap() - HEADER_LEN as u64;
    let mut reader = gfsst_pipeline::Reader::new(decompressor(0), source.take(cut));
    let (mut decoded, mut total) = (vec![0; data.len()], 0u64);
    let error = loop {
        match reader.read_exact(&mut decoded) {
            Ok(()) => total += decoded.len() as u64,
            Err(error) => break gfsst_pipeline::Error::from(error),
        }
    };
    assert_eq!((total, error), (129 << 25, gfsst_pipeline::Error::Truncated { offset: cut }));
    assert!(decoded == data);
}
