//! The `Write` adapter.

use std::io::{self, ErrorKind, Write};

use gfsst_codec::frame::MAX_INDEX_ENTRIES;
use gfsst_pipeline::{CompressOptions, Error, Level, Phase, RangeReader, Writer, decompress};

use crate::reader::read_all;
use crate::samples::{compressor, frame, mixed, segments_of, text};

#[test]
fn bytes_equal_the_one_shot_call_however_writes_are_split_and_flushed() {
    let mut rng = fastrand::Rng::with_seed(1);
    let data = [mixed(1, 5 << 20), text(2, 4 << 20)].concat();
    let cases = [
        (CompressOptions::default(), 0),
        (CompressOptions::default(), 1),
        (CompressOptions::default(), 300_000),
        (segments_of(1024), 4096),
        (segments_of(1025), 50_000),
        (segments_of(1 << 20), 8 << 20),
        (segments_of(3 << 20).with_level(Level::Fast), data.len()),
        (segments_of(5_000_001), data.len()),
    ];
    for (options, len) in cases {
        let (data, mut compressor) = (&data[..len], compressor(&options));
        let expected = compressor.compress(data).unwrap();
        for longest in [len + 1, len / 7 + 2, 700] {
            let mut writer = Writer::new(&mut compressor, Vec::new());
            let mut rest = data;
            while !rest.is_empty() {
                let part;
                (part, rest) = rest.split_at(rng.usize(..=2 * longest).min(rest.len()));
                writer.write_all(part).unwrap();
                if rng.bool() {
                    writer.flush().unwrap();
                }
            }
            assert!(writer.finish().unwrap().0 == expected, "{options:?}, {len}, {longest}");
        }
    }
}

#[test]
fn a_frame_with_several_indexes_is_written_and_read() {
    let sample = text(3, 1024);
    let table = RangeReader::open(frame(&sample, &segments_of(1024))).unwrap().table(0).unwrap();
    let options = segments_of(1024).with_table(table);
    for segments in [MAX_INDEX_ENTRIES, MAX_INDEX_ENTRIES + 1] {
        let data = sample.repeat(segments);
        let mut writer = Writer::new(compressor(&options), Vec::new());
        writer.write_all(&data).unwrap();
        let file = writer.finish().unwrap().0;
        assert!(file == frame(&data, &options));
        assert!(read_all(&file[..]).unwrap() == data);
        let reader = RangeReader::open(&file).unwrap();
        assert_eq!((reader.frame_count(), reader.segments().len()), (1, segments));
        reader.verify().unwrap();
    }
}

#[test]
fn flush_makes_whole_segments_readable_and_keeps_the_rest() {
    let data = text(4, 2500);
    let mut writer = Writer::new(compressor(&segments_of(1024)), Vec::new());
    writer.write_all(&data).unwrap();
    assert!(writer.get_ref().is_empty());
    writer.flush().unwrap();
    let mut decoded = Vec::new();
    let mut reader =
        gfsst_pipeline::Reader::new(crate::samples::decompressor(1), &writer.get_ref()[..]);
    let error = io::Read::read_to_end(&mut reader, &mut decoded).unwrap_err();
    assert_eq!((error.kind(), &decoded[..]), (ErrorKind::UnexpectedEof, &data[..2048]));
}

#[test]
fn a_writer_dropped_unfinished_leaves_a_truncated_file_and_a_good_context() {
    let mut compressor = compressor(&segments_of(1024));
    for len in [0, 100, 1024, 5000] {
        let (data, mut file) = (text(5, len), Vec::new());
        let mut writer = Writer::new(&mut compressor, &mut file);
        writer.write_all(&data).unwrap();
        writer.flush().unwrap();
        drop(writer);
        assert_eq!(decompress(&file), Err(Error::Truncated { offset: file.len() as u64 }));
        assert_eq!(compressor.compress(&data).unwrap(), frame(&data, &segments_of(1024)));
    }
}

/// Refuses its first write or flush, and takes everything after.
#[derive(Debug)]
struct FailsOnce {
    on_write: bool,
    on_flush: bool,
}

fn full_once(armed: &mut bool) -> io::Result<()> {
    if std::mem::take(armed) { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
}

impl Write for FailsOnce {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        full_once(&mut self.on_write).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        full_once(&mut self.on_flush)
    }
}

#[test]
fn a_failure_of_the_sink_is_reported_and_sticks() {
    let is_full = |error| matches!(error, Error::Io { kind: ErrorKind::StorageFull, .. });
    for on_write in [true, false] {
        let start = || {
            let sink = FailsOnce { on_write, on_flush: !on_write };
            let mut writer = Writer::new(compressor(&segments_of(1024)), sink);
            writer.write_all(&text(6, 3000)).unwrap();
            writer
        };
        assert!(is_full(start().finish().unwrap_err()));

        let mut writer = start();
        assert_eq!(writer.flush().unwrap_err().kind(), ErrorKind::StorageFull);
        assert_eq!(writer.write(b"more").unwrap_err().kind(), ErrorKind::StorageFull);
        assert_eq!(writer.flush().unwrap_err().kind(), ErrorKind::StorageFull);
        assert!(is_full(writer.finish().unwrap_err()));
    }
}

#[test]
fn finish_reports_the_phases_of_compression() {
    let mut writer = Writer::new(compressor(&CompressOptions::default()), io::sink());
    writer.write_all(&text(7, 100_000)).unwrap();
    let phases: Vec<_> = writer.finish().unwrap().1.phases().map(|(phase, _)| phase).collect();
    use Phase::*;
    assert_eq!(phases, [TableGeneration, Precomputation, Encoding, Postprocessing]);
}

#[test]
fn ending_a_frame_leaves_a_valid_file_of_all_input() {
    let options = segments_of(1024);
    let (first, second) = (text(8, 2500), text(9, 10));
    let mut writer = Writer::new(compressor(&options), Vec::new());
    for data in [&first[..], &[], &second] {
        writer.write_all(data).unwrap();
        writer.end_frame().unwrap();
        assert!(decompress(writer.get_ref()).unwrap().ends_with(data));
    }
    let frames = [frame(&first, &options), frame(&second, &options)].concat();
    assert_eq!(writer.finish().unwrap().0, frames);
}

#[test]
fn a_writer_that_is_cut_short_gives_all_input_and_reads_as_truncated() {
    let (data, mut file) = (text(10, 2500), Vec::new());
    let mut writer = Writer::new(compressor(&segments_of(1024)), &mut file);
    writer.write_all(&data).unwrap();
    writer.cut_short().unwrap();
    let mut decoded = Vec::new();
    let mut reader = gfsst_pipeline::Reader::new(crate::samples::decompressor(1), &file[..]);
    let error = io::Read::read_to_end(&mut reader, &mut decoded).unwrap_err();
    assert_eq!((error.kind(), decoded), (ErrorKind::UnexpectedEof, data));
}
