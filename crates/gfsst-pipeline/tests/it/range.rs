//! The lazy reader.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Mutex;

use gfsst_pipeline::SeekReader;
use gfsst_pipeline::{
    Backend, CompressOptions, Corruption, Decompressor, Error, RangeReader, ReadAt,
};

use crate::samples::{frame, mixed, segments_of, text};

/// Data, and a file of four frames for it with segments of many sizes.
fn joined() -> (Vec<u8>, Vec<u8>) {
    let parts = [
        (mixed(1, 300_000), 1 << 20),
        (vec![], 1024),
        (text(2, 9000), 1500),
        (text(3, 200_000), 70_000),
    ];
    let file = parts.iter().flat_map(|(data, size)| frame(data, &segments_of(*size))).collect();
    (parts.map(|(data, _)| data).concat(), file)
}

/// Notes every range that is read.
struct Watched<'a>(&'a [u8], Mutex<Vec<Range<u64>>>);

impl Watched<'_> {
    fn take_reads(&self) -> Vec<Range<u64>> {
        std::mem::take(&mut self.1.lock().unwrap())
    }
}

impl ReadAt for Watched<'_> {
    fn size(&self) -> io::Result<u64> {
        self.0.size()
    }

    fn fill_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.1.lock().unwrap().push(offset..offset + buffer.len() as u64);
        self.0.fill_at(offset, buffer)
    }
}

#[test]
fn threads_read_any_range_of_a_file_with_any_cache() {
    let (data, bytes) = joined();
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&bytes).unwrap();
    for cache_size in [0, 10_000, usize::MAX] {
        let reader = RangeReader::open(&file).unwrap().with_cache_size(cache_size);
        let read_ranges = |seed| {
            let mut rng = fastrand::Rng::with_seed(seed);
            for _ in 0..200 {
                let grid = [1, 2048, 65_536][rng.usize(..3)];
                let offset = rng.usize(..data.len() + 100) / grid * grid;
                let longest = 1 << rng.u32(..19);
                let mut found = vec![0; rng.usize(..longest) / grid * grid];
                let len = reader.read_at(offset as u64, &mut found).unwrap();
                let rest = data.get(offset..).unwrap_or_default();
                assert!(found[..len] == rest[..rest.len().min(found.len())], "at {offset}");
            }
        };
        std::thread::scope(|scope| {
            for seed in 0..4 {
                scope.spawn(move || read_ranges(seed));
            }
        });
        assert_eq!(reader.read_at(u64::MAX, &mut [0; 8]), Ok(0));
        reader.verify().unwrap();
    }
}

#[test]
fn the_listing_covers_the_data_and_the_frames() {
    let (data, file) = joined();
    let reader = RangeReader::open(&file).unwrap();
    assert_eq!(reader.frame_count(), 4);
    assert_eq!(reader.compressed_len(), file.len() as u64);
    assert_eq!(reader.decompressed_len(), data.len() as u64);
    let last = reader.segments().last().unwrap();
    assert_eq!((last.frame(), last.decompressed_range()), (3, 449_000..509_000));
    assert_eq!(last.compressed_range().end, file.len() as u64 - 64 - 3 * 32);
    let count = reader.segments().len();
    assert_ne!(reader.table(0).unwrap(), reader.table(count - 1).unwrap());
    assert!(matches!(reader.table(count), Err(Error::InvalidArgument(_))));

    let empty = RangeReader::open(frame(b"", &CompressOptions::default())).unwrap();
    assert_eq!((empty.frame_count(), empty.decompressed_len(), empty.segments()), (1, 0, &[][..]));
    assert_eq!((empty.read_at(0, &mut [0]), empty.verify()), (Ok(0), Ok(())));
}

#[test]
fn opening_thousands_of_frames_reads_only_their_indexes() {
    for segments in [1, 2] {
        let one = frame(&text(4, segments * 1024), &segments_of(1024));
        let file = one.repeat(3000);
        let source = Watched(&file, Mutex::default());
        let reader = RangeReader::open(&source).unwrap();
        assert_eq!((reader.frame_count(), reader.segments().len()), (3000, 3000 * segments));
        let reads = source.take_reads();
        assert_eq!(reads.len(), 3000 * segments);
        let (frame_len, index_len) = (one.len() as u64, (segments as u64 + 2) * 32);
        assert!(reads.iter().all(|read| read.start % frame_len >= frame_len - index_len));
        assert_eq!(reads.iter().map(|read| read.end - read.start).sum::<u64>(), 3000 * index_len);
    }
}

#[test]
fn a_table_is_read_once_unless_the_cache_has_dropped_it() {
    let file = frame(&text(5, 100 * 1024), &segments_of(1024));
    let source = Watched(&file, Mutex::default());
    for (cache_size, reads_on_return) in [(1 << 20, 1), (30_000, 2)] {
        let reader = RangeReader::open(&source).unwrap().with_cache_size(cache_size);
        let reads_for = |segment: usize| {
            source.take_reads();
            reader.read_at(segment as u64 * 1024, &mut [0; 10]).unwrap();
            let (reads, own) = (source.take_reads(), reader.segments()[segment].compressed_range());
            assert!(reads.iter().all(|read| own.start <= read.start && read.end <= own.end));
            reads.len()
        };
        assert!((0..100).all(|segment| reads_for(segment) == 2 && reads_for(segment) == 1));
        assert_eq!(reads_for(0), reads_on_return);
    }
}

#[test]
fn damage_spoils_only_the_ranges_that_need_it() {
    let data = text(6, 4 * 65_536);
    let intact = frame(&data, &segments_of(2 * 65_536));
    let second = RangeReader::open(&intact).unwrap().segments()[1].compressed_range();
    let cases = [
        (second.start + 12, 2..4, Corruption::HeaderChecksum),
        (second.start + 45, 2..4, Corruption::RecordChecksum),
        (second.end - 100, 3..4, Corruption::BlockChecksum),
    ];
    for (at, spoilt_blocks, expected) in cases {
        let mut file = intact.clone();
        file[at as usize] ^= 4;
        let reader = RangeReader::open(&file).unwrap();
        for block in (0..4).rev() {
            let mut found = [0; 100];
            match reader.read_at(block as u64 * 65_536, &mut found) {
                Err(Error::Corrupt { cause, .. }) if spoilt_blocks.contains(&block) => {
                    assert_eq!(cause, expected);
                }
                result => {
                    assert_eq!((result, spoilt_blocks.contains(&block)), (Ok(100), false));
                    assert_eq!(found, data[block * 65_536..][..100]);
                }
            }
        }
    }
}

#[test]
fn a_segment_from_another_file_is_not_read_as_ours() {
    let noise =
        |seed: u64| (0..2048).map(|at| fastrand::Rng::with_seed(seed + at).u8(..)).collect();
    let [mut file, other] =
        [0, 5000].map(noise).map(|data: Vec<u8>| frame(&data, &segments_of(1024)));
    assert_eq!(file.len(), other.len());
    let first = RangeReader::open(&file).unwrap().segments()[0].compressed_range().end as usize;
    file[..first].copy_from_slice(&other[..first]);
    let result = RangeReader::open(&file).unwrap().read_at(0, &mut [0; 10]);
    assert_eq!(result, Err(Error::Corrupt { offset: 0, cause: Corruption::Sequence }));
}

#[test]
fn a_seek_reader_reads_anywhere_and_further_ahead_when_in_order() {
    gfsst_emulator::install();
    let (data, file) = joined();
    for backend in [Backend::Cpu, Backend::Gpu].into_iter().take(1 + cfg!(feature = "gpu") as usize)
    {
        let source = Watched(&file, Mutex::default());
        let decompressor = Decompressor::new(backend, &Default::default()).unwrap();
        let mut reader = SeekReader::open(decompressor, &source).unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..40 {
            let (offset, len) = (random.usize(..data.len()), random.usize(1..200_000));
            let read = reader.read_at(offset as u64, len).unwrap();
            assert!((1..=len).contains(&read.len()) && data[offset..].starts_with(read));
        }
        assert_eq!(reader.read_at(data.len() as u64, 1).unwrap(), b"");
    }

    let data = text(4, 4 << 20);
    let file = frame(&data, &CompressOptions::default().with_level(gfsst_pipeline::Level::Fast));
    let source = Watched(&file, Mutex::default());
    let decompressor = Decompressor::new(Backend::Cpu, &Default::default()).unwrap();
    let (mut reader, mut read) = (SeekReader::open(decompressor, &source).unwrap(), Vec::new());
    while read.len() < data.len() {
        read.extend_from_slice(reader.read_at(read.len() as u64, 8192).unwrap());
    }
    assert!(read == data && source.take_reads().len() < 12);
}
