//! What is read of a saved column, and what a failing source or sink does.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use gfsst_strings::{Codec, Corruption, Error, Level, Options, ReadAt, Strings, Writer};

use crate::rows::*;

/// Bytes that count how many of them are read, and fail past a budget.
struct Metered {
    bytes: Vec<u8>,
    read: AtomicUsize,
    budget: usize,
}

impl ReadAt for Metered {
    fn size(&self) -> io::Result<u64> {
        self.bytes.size()
    }

    fn fill_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        if self.read.fetch_add(buffer.len(), Relaxed) + buffer.len() > self.budget {
            return Err(io::Error::other("over the budget"));
        }
        self.bytes.fill_at(offset, buffer)
    }
}

#[test]
fn one_row_reads_a_few_pages() {
    let rows = sentences(1, 100_000, 50);
    let bytes = encode(&rows, &Options::default()).to_bytes().unwrap();
    assert!(bytes.len() > 1_000_000);
    let source = Arc::new(Metered { bytes, read: 0.into(), budget: 100_000 });
    let strings = Strings::open(source.clone()).unwrap();
    assert!(source.read.load(Relaxed) <= 256 && strings.len() == 100_000);
    assert_eq!(strings.get(77_777).unwrap(), rows[77_777]);
    assert_eq!(strings.decode::<u32>().unwrap_err().to_string(), "over the budget");
}

#[test]
fn damage_spoils_only_the_rows_of_its_page() {
    let rows = sentences(1, 20_000, 50);
    let mut saved = encode(&rows, &Options::default().with_level(Level::Fast)).to_bytes().unwrap();
    saved[100_000] ^= 1;
    for strings in [Strings::from_bytes(saved.clone()).unwrap(), Strings::open(saved).unwrap()] {
        let mut spoilt = 0;
        for (row, expected) in rows.iter().enumerate().step_by(10) {
            match strings.get(row) {
                Err(Error::Corrupt {
                    offset: 91_809..=100_000,
                    cause: Corruption::BlockChecksum,
                }) => spoilt += 10,
                found => assert_eq!(found.as_ref(), Ok(expected)),
            }
        }
        assert!((100..1000).contains(&spoilt), "{spoilt}");
        assert!(strings.check().is_err() && strings.to_bytes().is_err());
    }
}

#[test]
fn a_limit_refuses_large_results() {
    let strings = encode(&vec![Some(vec![7; 1000]); 1000], &Options::default());
    let limited = |limit| strings.clone().with_limit(limit);
    assert_eq!(limited(1_004_004).decode::<u32>().unwrap().bytes.len(), 1_000_000);
    let over = Error::LimitExceeded { needed: 1_004_004, limit: 1_004_003 };
    assert_eq!(limited(1_004_003).decode::<u32>(), Err(over));
    assert_eq!(limited(5008).unpack(0).unwrap().bytes.len(), 1000);
    let small = limited(999);
    for result in
        [small.get(0).map(drop), small.gather::<u32>(&[0]).map(drop), small.unpack(0).map(drop)]
    {
        assert!(matches!(result, Err(Error::LimitExceeded { limit: 999, .. })));
    }
}

#[test]
fn offsets_that_are_too_narrow_are_refused_at_once() {
    let one = encode(&vec![Some(vec![7; 1 << 20]); 30], &Options::default()).to_bytes().unwrap();
    let strings = Strings::from_bytes(one.repeat(100)).unwrap();
    let overflow = Error::OffsetOverflow { needed: 3000 << 20, limit: i32::MAX as u64 };
    assert_eq!(strings.decode::<i32>(), Err(overflow));
}

#[test]
fn a_writer_that_lost_a_part_does_not_finish() {
    /// Fails once.
    struct Flaky(bool);
    impl Write for Flaky {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            if std::mem::take(&mut self.0) {
                Err(io::Error::other("no room"))
            } else {
                Ok(bytes.len())
            }
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let options = Options::default().with_codec(Codec::Plain).with_threads(1);
    let (mut writer, row) = (Writer::new(Flaky(true), &options).unwrap(), vec![0; 17 << 20]);
    let pushed = (0..3).try_for_each(|_| writer.push(Some(&row)));
    assert_eq!(pushed.unwrap_err().to_string(), "no room");
    assert_eq!(writer.finish().map(drop).unwrap_err().to_string(), "no room");
}
