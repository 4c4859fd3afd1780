//! How much of a file each call reads, and in how many rounds of requests.

use std::io;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use gfsst_strings::scan::ScanOptions;
use gfsst_strings::{Bitmap, Codec, Options, Predicate, ReadAt, Result, Strings};

use crate::rows::*;
use crate::scans::varied_column;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Counts {
    bytes: usize,
    rounds: usize,
    longest: usize,
}

/// A file that counts what is read from it.
struct Watched(Vec<u8>, Mutex<Counts>);

impl Watched {
    fn open(strings: &Strings) -> Result<(Strings, Arc<Self>)> {
        let file = Arc::new(Self(strings.to_bytes()?, Mutex::default()));
        let strings = Strings::open(file.clone())?;
        file.counts();
        Ok((strings, file))
    }

    /// What has been read since the last call.
    fn counts(&self) -> Counts {
        std::mem::take(&mut self.1.lock().unwrap())
    }
}

impl ReadAt for Watched {
    fn size(&self) -> io::Result<u64> {
        self.0.size()
    }

    fn fill_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.fill_all_at(&mut [(offset, buffer)])
    }

    fn fill_all_at(&self, requests: &mut [(u64, &mut [u8])]) -> io::Result<()> {
        let mut counts = self.1.lock().unwrap();
        counts.rounds += 1;
        for (_, buffer) in &*requests {
            (counts.bytes, counts.longest) =
                (counts.bytes + buffer.len(), counts.longest.max(buffer.len()));
        }
        self.0.fill_all_at(requests)
    }
}

/// Four equal parts in a file, and the rows of one.
fn four_parts() -> Result<(Strings, Arc<Watched>, Rows)> {
    let rows = sentences(1, 60_000, 42);
    let part = encode(&rows, &Options::default().with_codec(Codec::Fsst));
    Watched::open(&Strings::concat([&part; 4])?).map(|(strings, file)| (strings, file, rows))
}

#[test]
fn a_scan_reads_no_byte_twice_and_a_part_at_a_time() -> Result<()> {
    let (strings, file, _) = four_parts()?;
    for options in
        [ScanOptions::default(), ScanOptions::default().with_predicate(Predicate::Like("%e%"))]
    {
        assert!(
            strings.batches(&options)?.map(|batch| batch.unwrap().len()).sum::<usize>() > 100_000
        );
        let counts = file.counts();
        assert!(
            counts.bytes <= file.0.len() && counts.longest < file.0.len() / 4 && counts.rounds == 4,
            "{counts:?}"
        );
    }
    Ok(())
}

#[test]
fn only_what_is_wanted_is_read() -> Result<()> {
    let (strings, file, rows) = four_parts()?;
    let part_len = file.0.len() / 4;
    let both = Strings::concat([&strings, &strings.slice(60_000..120_000)?])?;
    assert_eq!((both.len(), file.counts().bytes), (300_000, 0));

    let some = strings.slice(70_000..72_000)?;
    assert!(rows_of(&some.decode::<i32>()?) == rows[10_000..12_000]);
    assert!(file.counts().bytes < part_len / 5);

    let one: Bitmap = (0..strings.len()).map(|row| row == 130_000).collect();
    assert_eq!(strings.matches_among(Predicate::Like("%_%"), &one)?, one);
    assert!(file.counts().bytes < part_len / 10);

    // The lengths show which rows are empty.
    strings.matches(Predicate::Equal(b""))?;
    assert!(file.counts().bytes < file.0.len() / 10);
    Ok(())
}

#[test]
fn the_index_answers_what_the_bounds_settle() -> Result<()> {
    let (strings, file, rows) = four_parts()?;
    assert_eq!(
        [strings.min()?, strings.max()?],
        [rows.iter().min(), rows.iter().max()].map(|row| row.cloned().flatten())
    );
    for (predicate, count) in [
        (Predicate::Equal(b"\xFF"), 0),
        (Predicate::Less(b"\xFF"), strings.len()),
        (Predicate::Like("~%x"), 0),
        (Predicate::In(&[b"~", b"~~"]), 0),
        (Predicate::And(&[Predicate::Contains(b"e"), Predicate::IsNull]), 0),
    ] {
        assert_eq!(strings.matches(predicate)?.count_ones(), count);
    }
    assert_eq!(file.counts(), Counts::default());
    Ok(())
}

#[test]
fn gathering_takes_three_rounds_in_any_encoding() -> Result<()> {
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let (column, rows) = varied_column(&mut rng);
        let (strings, file) = Watched::open(&column)?;
        let picks: Vec<_> =
            (0..[3, 256][seed as usize % 2]).map(|_| rng.usize(..rows.len())).collect();
        assert!(
            rows_of(&strings.gather::<i32>(&picks)?).iter().eq(picks.iter().map(|&row| &rows[row]))
        );
        let counts = file.counts();
        assert!(counts.rounds <= 3 && counts.bytes <= file.0.len(), "{counts:?}");
    }
    Ok(())
}
