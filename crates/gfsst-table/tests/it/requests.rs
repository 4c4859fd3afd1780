//! What is read from a file, and in how many rounds.

use std::io;
use std::ops::Range;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use arrow_array::{Int64Array, RecordBatch, StringArray};
use bytes::Bytes;
use gfsst_table::{Comparison, Fetch, Fetching, Filter, Predicate, ReadAt, ScanOptions, Table};

use crate::data::{assert_same, batch_of};
use crate::{file_of, read};

const ROWS: usize = 120_000;

/// A file that notes the bytes of each round of requests.
struct Watched {
    file: Vec<u8>,
    rounds: Mutex<Vec<usize>>,
}

impl Watched {
    /// The rounds and the bytes since the last call.
    fn take(&self) -> (usize, usize) {
        let rounds = std::mem::take(&mut *self.rounds.lock().unwrap());
        (rounds.len(), rounds.iter().sum())
    }
}

impl ReadAt for Watched {
    fn size(&self) -> io::Result<u64> {
        self.file.size()
    }

    fn fill_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.fill_some_at(&mut [(offset, buffer)]).map(drop)
    }

    fn fill_some_at(&self, requests: &mut [(u64, &mut [u8])]) -> io::Result<usize> {
        self.rounds.lock().unwrap().push(requests.iter().map(|(_, buffer)| buffer.len()).sum());
        requests.iter_mut().try_for_each(|(offset, buffer)| self.file.fill_at(*offset, buffer))?;
        Ok(requests.len())
    }
}

fn rows() -> RecordBatch {
    let mut rng = fastrand::Rng::with_seed(1);
    let names = (0..ROWS).map(|row| format!("{row:06} {}", rng.u64(..)));
    batch_of(vec![
        ("name", Arc::new(StringArray::from_iter_values(names))),
        ("id", Arc::new(Int64Array::from_iter_values(0..ROWS as i64))),
        ("noise", Arc::new(Int64Array::from_iter_values((0..ROWS).map(|_| rng.i64(..))))),
    ])
}

#[test]
fn only_what_is_needed_is_read_in_few_rounds() {
    let batch = rows();
    let source = Arc::new(Watched { file: file_of(&batch, 40_000), rounds: Mutex::default() });
    let table = Table::open(source.clone()).unwrap();
    assert_eq!(source.take().0, 1);
    let chunk_len = |column| table.column_info(column).unwrap().compressed_len as usize / 3;
    let scan = |options: ScanOptions| (read(&table, &options).unwrap().num_rows(), source.take());
    let filtered = |filter| ScanOptions::default().with_filter(filter);
    let no_columns: [&str; 0] = [];

    assert_eq!(scan(ScanOptions::default().with_columns(no_columns)), (ROWS, (0, 0)));
    let (rows, (rounds, bytes)) = scan(ScanOptions::default());
    assert!(rows == ROWS && rounds == 3 && bytes < source.file.len(), "{rounds} {bytes}");

    // Statistics settle whole groups, either way.
    let late = Filter::compare("id", Comparison::GreaterOrEqual, 80_000);
    let early = Filter::compare("name", Comparison::Less, "040000");
    assert_eq!(table.scan(&filtered(late.clone())).unwrap().groups().unwrap(), [2]);
    assert_eq!(table.scan(&filtered(early.clone())).unwrap().groups().unwrap(), [0]);
    assert_eq!(scan(filtered(late.clone()).with_columns(no_columns)), (40_000, (0, 0)));
    assert_eq!(scan(filtered(Filter::all([late, early]))), (0, (0, 0)));

    // Tests of several small chunks share a round.
    let both =
        [Filter::compare("noise", Comparison::Less, 0), Filter::compare("id", Comparison::Less, 9)];
    assert_eq!(scan(filtered(Filter::all(both)).with_columns(["noise"])).1.0, 1);

    // A column that is tested and given is read once, and of the others only a page.
    let (rows, (rounds, bytes)) =
        scan(filtered(Filter::matches("name", Predicate::Like("05000_ %")).unwrap()));
    assert!(
        rows == 10 && rounds == 2 && bytes < chunk_len(0) * 11 / 10 + 40_000,
        "{rounds} {bytes}"
    );
    let (rows, (rounds, bytes)) = scan(ScanOptions::default().with_limit(5));
    assert!(rows == 5 && rounds <= 2 && bytes < 100_000, "{rounds} {bytes}");

    let taken = table.take(&[119_999, 7, 60_000], None).unwrap();
    assert_same(&taken.slice(2, 1), &batch.slice(60_000, 1));
    let (rounds, bytes) = source.take();
    assert!(rounds <= 4 && bytes < source.file.len() / 5, "{rounds} {bytes}");
}

/// Storage whose every answer takes a second poll.
struct Remote(Bytes);

impl Fetch for Remote {
    fn fetch<'a>(&'a self, ranges: &'a [Range<u64>]) -> Fetching<'a> {
        let mut has_waited = false;
        Box::pin(std::future::poll_fn(move |_| {
            let each =
                ranges.iter().map(|range| self.0.slice(range.start as usize..range.end as usize));
            if std::mem::replace(&mut has_waited, true) {
                Poll::Ready(Ok(each.collect()))
            } else {
                Poll::Pending
            }
        }))
    }
}

fn wait<T>(future: impl Future<Output = T> + Send) -> T {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(result) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return result;
        }
    }
}

#[test]
fn asynchronous_storage_is_read_by_group() {
    let batch = rows().slice(0, 3000);
    let file = Bytes::from(file_of(&batch, 1000));
    let table = wait(Table::open_async(Remote(file.clone()), file.len() as u64)).unwrap();
    let filter = Filter::matches("name", Predicate::StartsWith(b"0015")).unwrap();
    let scan = table.scan(&ScanOptions::default().with_filter(filter)).unwrap();
    assert_eq!(scan.groups().unwrap(), [1]);
    let found: Vec<_> = wait(scan.read_group(1)).unwrap().map(Result::unwrap).collect();
    assert_eq!(found, [batch.slice(1500, 100)]);
    assert!(scan.batches().unwrap_err().to_string().contains("read_group"));
    assert!(table.take(&[0], None).is_err() && table.column("name").is_err());
}
