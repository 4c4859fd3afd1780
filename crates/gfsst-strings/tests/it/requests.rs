//! How much of a file each call reads, and in how many rounds of requests.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use gfsst_strings::scan::ScanOptions;
use gfsst_strings::{Bitmap, Codec, Options, PageCache, Predicate, ReadAt, Result, Strings};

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
        self.fill_some_at(&mut [(offset, buffer)]).map(drop)
    }

    fn fill_some_at(&self, requests: &mut [(u64, &mut [u8])]) -> io::Result<usize> {
        let mut counts = self.1.lock().unwrap();
        counts.rounds += 1;
        for (_, buffer) in &*requests {
            (counts.bytes, counts.longest) =
                (counts.bytes + buffer.len(), counts.longest.max(buffer.len()));
        }
        requests.iter_mut().try_for_each(|(offset, buffer)| self.0.fill_at(*offset, buffer))?;
        Ok(requests.len())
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
fn a_short_slice_of_a_dictionary_reads_little_of_its_part() -> Result<()> {
    let (values, mut rng) = (sentences(1, 500, 20), Rng::with_seed(1));
    let rows: Rows = (0..600_000).map(|_| rng.choice(&values).cloned().flatten()).collect();
    let (strings, file) = Watched::open(&encode(&rows, &Options::default()))?;
    assert!(rows_of(&strings.slice(300_000..302_048)?.decode::<i32>()?) == rows[300_000..302_048]);
    assert!(file.counts().bytes < file.0.len() / 4);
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
        let mut picks: Vec<_> =
            (0..[3, 256][seed as usize % 2]).map(|_| rng.usize(..rows.len())).collect();
        assert!(
            rows_of(&strings.gather::<i32>(&picks)?).iter().eq(picks.iter().map(|&row| &rows[row]))
        );
        let counts = file.counts();
        assert!(counts.rounds <= 3 && counts.bytes <= file.0.len(), "{counts:?}");
        picks.sort_unstable();
        let taken = strings.take(picks.iter().copied().map(Some))?;
        assert!(file.counts().rounds <= 3);
        assert!(rows_of(&taken.decode::<i32>()?).iter().eq(picks.iter().map(|&row| &rows[row])));
    }
    Ok(())
}

#[test]
fn with_a_cache_no_page_is_fetched_twice() -> Result<()> {
    for seed in 0..20 {
        let mut rng = Rng::with_seed(seed);
        let (column, rows) = varied_column(&mut rng);
        let (strings, file) = Watched::open(&column)?;
        let cache = PageCache::new(usize::MAX);
        strings.cache_pages(&cache);
        for _ in 0..30 {
            let picks: Vec<_> = (0..rng.usize(1..40)).map(|_| rng.usize(..rows.len())).collect();
            let gathered = rows_of(&strings.gather::<i32>(&picks)?);
            assert!(gathered.iter().eq(picks.iter().map(|&row| &rows[row])));
            let row = rng.usize(..rows.len());
            assert_eq!(strings.get(row)?, rows[row]);
        }
        assert!(file.counts().bytes <= file.0.len());
        assert!(rows_of(&strings.decode::<i32>()?) == rows);
        drop(strings);
        assert_eq!(cache.used(), 0);
    }
    Ok(())
}

#[test]
fn a_cache_fills_up_to_its_capacity_and_prefers_what_leads_to_codes() -> Result<()> {
    for (capacity, last_rounds) in [(usize::MAX, 0), (2_400_000, 1)] {
        let (strings, file, rows) = four_parts()?;
        let cache = PageCache::new(capacity);
        strings.cache_pages(&cache);
        let mut rng = Rng::with_seed(1);
        let mut gather = || {
            let picks: Vec<_> = (0..256).map(|_| rng.usize(..strings.len())).collect();
            let gathered = rows_of(&strings.gather::<i32>(&picks).unwrap());
            assert!(gathered.iter().eq(picks.iter().map(|&row| &rows[row % rows.len()])));
        };
        // Threads may fill the cache while another is between its rounds.
        std::thread::scope(|scope| {
            scope.spawn(|| {
                (0..strings.len())
                    .step_by(997)
                    .try_for_each(|row| strings.get(row).map(drop))
                    .unwrap()
            });
            (0..20).for_each(|_| gather());
        });
        (0..5).for_each(|_| gather());
        file.counts();
        gather();
        assert_eq!(file.counts().rounds, last_rounds, "{} {}", file.0.len(), cache.used());
        assert_eq!(strings.is_in_memory(), last_rounds == 0);
        assert!(cache.used() <= capacity);

        strings.check()?;
        assert!(file.counts().bytes > file.0.len() * 9 / 10);
    }
    Ok(())
}

#[test]
fn edits_that_are_read_much_get_a_quicker_copy_if_it_fits() -> Result<()> {
    let mut rows = sentences(1, 20_000, 42);
    rows.sort();
    rows.iter_mut().step_by(7).for_each(|row| *row = None);
    let column = encode(&rows, &Options::default().with_codec(Codec::Edits));
    for capacity in [usize::MAX, 2 * column.compressed_len() as usize] {
        let (mut strings, file) = Watched::open(&column)?;
        let (cache, mut rng) = (PageCache::new(capacity), Rng::with_seed(1));
        strings.cache_pages(&cache);
        strings = strings.slice(5..rows.len())?;
        for _ in 0..30 {
            let picks: Vec<_> = (0..256).map(|_| rng.usize(..strings.len())).collect();
            let gathered = rows_of(&strings.gather::<i32>(&picks)?);
            assert!(gathered.iter().eq(picks.iter().map(|&row| &rows[5 + row])));
            assert_eq!(strings.get(picks[0])?, gathered[0]);
        }
        assert_eq!(cache.used() > file.0.len(), capacity == usize::MAX);
        drop(strings);
        assert_eq!(cache.used(), 0);
    }
    Ok(())
}

#[test]
fn a_slice_is_copied_once() -> Result<()> {
    let (strings, file, _) = four_parts()?;
    let some = strings.slice(70_000..72_000)?;
    let len = some.compressed_len();
    file.counts();
    assert_eq!((some.compressed_len(), some.parts().len()), (len, 1));
    some.hashes(0).and(some.min())?;
    assert_eq!(file.counts(), Counts::default());
    some.check()?;
    assert!(file.counts().bytes > 0);
    Ok(())
}

/// A file that takes one request a call, and notes the most that were waiting at once.
#[derive(Default)]
struct Distant {
    file: Vec<u8>,
    waiting: AtomicUsize,
    most_waiting: AtomicUsize,
    /// Requests fail once this many have been made.
    limit: AtomicUsize,
}

impl ReadAt for Distant {
    fn size(&self) -> io::Result<u64> {
        self.file.size()
    }

    fn fill_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.most_waiting.fetch_max(self.waiting.fetch_add(1, Relaxed) + 1, Relaxed);
        std::thread::sleep(Duration::from_millis(50));
        self.waiting.fetch_sub(1, Relaxed);
        self.limit
            .fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1))
            .map_err(|_| io::Error::other("the link is down"))?;
        self.file.fill_at(offset, buffer)
    }
}

#[test]
fn requests_to_a_slow_source_wait_side_by_side() -> Result<()> {
    let (_, file, rows) = four_parts()?;
    let file =
        Arc::new(Distant { file: file.0.clone(), limit: usize::MAX.into(), ..Distant::default() });
    let (strings, picks): (_, Vec<_>) =
        (Strings::open(file.clone())?, (0..240_000).step_by(4001).collect());
    assert!(
        rows_of(&strings.gather::<i32>(&picks)?)
            .iter()
            .eq(picks.iter().map(|&row| &rows[row % 60_000]))
    );
    assert!(file.most_waiting.load(Relaxed) > 1);
    file.limit.store(20, Relaxed);
    assert!(strings.gather::<i32>(&picks).unwrap_err().to_string().contains("the link is down"));
    Ok(())
}
