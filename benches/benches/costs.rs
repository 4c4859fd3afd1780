//! Whether the cost of `Strings` follows the work: what calls read from a file, how they grow with
//! the number of parts, and the memory of small columns.
//!
//! Arguments are files or folders of lines. TPC-H comments are always included.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use anyhow::Result;
use gfsst_bench::data::{Dataset, tpch_comments};
use gfsst_strings::scan::ScanOptions;
use gfsst_strings::{Bitmap, Options, Predicate, ReadAt, Strings};
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

type Call = fn(&Strings) -> gfsst_strings::Result<()>;

const READS: [(&str, Call); 6] = [
    ("iterate", |strings| scan(strings, ScanOptions::default())),
    ("filter and decode", |strings| {
        scan(strings, ScanOptions::default().with_predicate(Predicate::Contains(b"e")))
    }),
    ("equal-empty", |strings| strings.matches(Predicate::Equal(b"")).map(drop)),
    ("min", |strings| strings.min().map(drop)),
    ("out of range", |strings| strings.matches(Predicate::Equal(b"\xFF\xFF")).map(drop)),
    ("gather 256", |strings| strings.gather::<i64>(&spread(strings, 256)).map(drop)),
];

const OTHER_CALLS: [(&str, Call); 10] = [
    ("decode", |strings| strings.decode::<i64>().map(drop)),
    ("like", |strings| strings.matches(Predicate::Like("%special%")).map(drop)),
    ("slice each part", |strings| {
        strings.part_rows().try_for_each(|rows| strings.slice(rows.start + 1..rows.end).map(drop))
    }),
    ("gather in twos", |strings| {
        strings.part_rows().try_for_each(|rows| strings.gather::<i64>(&[rows.start, 0]).map(drop))
    }),
    ("filter", |strings| {
        strings.filter(&(0..strings.len()).map(|row| row % 2 == 0).collect::<Bitmap>()).map(drop)
    }),
    ("take", |strings| strings.take((0..strings.len()).step_by(3).map(Some)).map(drop)),
    ("hashes", |strings| strings.hashes(0).map(drop)),
    ("groups", |strings| strings.groups().map(drop)),
    ("check", Strings::check),
    ("save and open", |strings| Strings::open(strings.to_bytes()?).map(drop)),
];

fn main() -> Result<()> {
    let paths: Vec<PathBuf> = std::env::args_os()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .map(Into::into)
        .collect();
    let mut all = vec![Dataset::new("tpch-comments", tpch_comments(128 << 20))];
    all.extend(Dataset::open_all(&paths)?);

    println!("Bytes read over the size of the file, and rounds of requests");
    for data in &all {
        print_reads(data)?;
    }
    println!("\nTime and peak memory for 100,000 parts, over those for 10,000");
    print_growth(&all[0])?;
    println!(
        "\nMemory for 1,600 columns of 128 rows that have been queried, over their saved size"
    );
    all.iter().try_for_each(print_small_columns)
}

fn scan(strings: &Strings, options: ScanOptions) -> gfsst_strings::Result<()> {
    strings.batches(&options)?.try_for_each(|batch| batch.map(drop))
}

/// `count` rows from all over the column, in no order.
fn spread(strings: &Strings, count: usize) -> Vec<usize> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..count).map(|_| rng.usize(..strings.len())).collect()
}

/// A file that counts the bytes and the rounds of its requests.
#[derive(Default)]
struct Counted {
    file: Vec<u8>,
    bytes: AtomicUsize,
    rounds: AtomicUsize,
}

impl ReadAt for Counted {
    fn size(&self) -> io::Result<u64> {
        self.file.size()
    }

    fn fill_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.fill_some_at(&mut [(offset, buffer)]).map(drop)
    }

    fn fill_some_at(&self, requests: &mut [(u64, &mut [u8])]) -> io::Result<usize> {
        self.rounds.fetch_add(1, Relaxed);
        self.bytes.fetch_add(requests.iter().map(|(_, buffer)| buffer.len()).sum(), Relaxed);
        requests.iter_mut().try_for_each(|(offset, buffer)| self.file.fill_at(*offset, buffer))?;
        Ok(requests.len())
    }
}

fn print_reads(data: &Dataset) -> Result<()> {
    let file = Strings::encode_iter(data.rows().map(Some), &Options::default())?.to_bytes()?;
    let file = Arc::new(Counted { file, ..Counted::default() });
    print!("{:20}", data.name);
    for (name, call) in READS {
        let strings = Strings::open(file.clone())?;
        file.bytes.store(0, Relaxed);
        file.rounds.store(0, Relaxed);
        call(&strings)?;
        let share = file.bytes.load(Relaxed) as f64 / file.file.len() as f64;
        print!(" | {name} {share:.3} in {}", file.rounds.load(Relaxed));
    }
    println!();
    Ok(())
}

fn print_growth(data: &Dataset) -> Result<()> {
    let (rows, options): (Vec<_>, _) = (data.rows().collect(), Options::default().with_threads(1));
    let parts = rows
        .chunks(16)
        .take(100_000)
        .map(|rows| Strings::encode_iter(rows.iter().map(Some), &options));
    let parts = parts.collect::<Result<Vec<_>, _>>()?;
    let open =
        |count| Strings::open(Strings::concat(&parts[..count])?.to_bytes()?)?.with_threads(1);
    let columns = [open(10_000)?, open(100_000)?];
    for (name, call) in READS.into_iter().chain(OTHER_CALLS) {
        let (mut seconds, mut bytes) = ([f64::MAX; 2], [0.0; 2]);
        for size in [0, 1].repeat(5) {
            HEAP.reset_peak_usage();
            let (before, start) = (HEAP.current_usage(), Instant::now());
            call(&columns[size])?;
            seconds[size] = seconds[size].min(start.elapsed().as_secs_f64());
            bytes[size] = (HEAP.peak_usage() - before).max(1) as f64;
        }
        let (time, memory) = (seconds[1] / seconds[0], bytes[1] / bytes[0]);
        println!(
            "{name:20} | time {time:4.1}, to {:6.1} ms | memory {memory:4.1}",
            1e3 * seconds[1]
        );
    }
    Ok(())
}

fn print_small_columns(data: &Dataset) -> Result<()> {
    let (rows, options): (Vec<_>, _) = (data.rows().collect(), Options::default());
    let (before, mut columns) = (HEAP.current_usage(), Vec::with_capacity(1600));
    for rows in rows.chunks(128).cycle().take(1600) {
        let strings = Strings::encode_iter(rows.iter().map(Some), &options)?;
        strings.decode::<i32>()?;
        strings.matches(Predicate::Contains(b"e"))?;
        columns.push(strings);
    }
    let saved: u64 = columns.iter().map(Strings::compressed_len).sum();
    println!("{:20} | {:.2}", data.name, (HEAP.current_usage() - before) as f64 / saved as f64);
    Ok(())
}
