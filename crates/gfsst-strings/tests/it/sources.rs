//! Saving to a path, and sources that change or that only the calling thread may read.

use std::fs::{self, File};
use std::io;
use std::thread::{self, ThreadId};

use gfsst_strings::{Bitmap, Error, Options, Predicate, ReadAt, SortOrder, Strings};

fn numbers(count: usize) -> Strings {
    let rows = (0..count).map(|row| (row % 7 > 0).then(|| (row * row).to_string()));
    Strings::encode_iter(rows, &Options::default()).unwrap()
}

#[test]
fn a_column_is_saved_over_the_file_that_it_reads() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.gfsst");
    numbers(1000).save(&path).unwrap();
    let opened = Strings::open(File::open(&path).unwrap()).unwrap();
    let twice = Strings::concat([&opened, &opened]).unwrap();
    twice.save(&path).unwrap();
    assert_eq!(fs::read(&path).unwrap(), twice.to_bytes().unwrap());

    let mut damaged = opened.to_bytes().unwrap();
    damaged[500] ^= 1;
    let error = Strings::from_bytes(damaged).unwrap().save(&path).unwrap_err();
    assert!(matches!(error, Error::Corrupt { .. }));
    assert_eq!(fs::read(&path).unwrap(), twice.to_bytes().unwrap());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    let error = opened.save(folder.path().join("missing/b")).unwrap_err();
    assert!(error.to_string().contains("missing/b"));
}

#[test]
fn a_second_check_finds_what_has_changed_since_the_first() {
    let saved = numbers(1000).to_bytes().unwrap();
    // The first is in the list of checksums, and the second in the data.
    for at in [81, 500] {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, &saved).unwrap();
        let opened = Strings::open(file.reopen().unwrap()).unwrap();
        opened.check().unwrap();
        let mut changed = saved.clone();
        changed[at] ^= 1;
        fs::write(&file, changed).unwrap();
        assert!(matches!(opened.check(), Err(Error::Corrupt { .. })));
    }
}

#[test]
fn joined_columns_keep_the_lowest_limit() {
    let (free, limited) = (numbers(1000), numbers(1000).with_limit(100));
    for columns in [[&free, &limited], [&limited, &free]] {
        assert_eq!(Strings::concat(columns).unwrap().limit(), 100);
    }
}

struct OnOneThread(Vec<u8>, ThreadId);

impl ReadAt for OnOneThread {
    fn size(&self) -> io::Result<u64> {
        self.0.size()
    }

    fn fill_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        assert_eq!(thread::current().id(), self.1);
        self.0.fill_at(offset, buffer)
    }

    fn needs_calling_thread(&self) -> bool {
        true
    }
}

#[test]
fn no_worker_reads_a_source_that_needs_the_calling_thread() {
    let part = numbers(60_000);
    let source = OnOneThread(part.to_bytes().unwrap().repeat(3), thread::current().id());
    let lazy = Strings::open(source).unwrap();
    let results = |strings: Strings| {
        let strings = strings.with_threads(4).unwrap();
        let mask: Bitmap = strings.matches(Predicate::Like("%77%")).unwrap();
        let made = [
            strings.filter(&mask),
            strings.slice(5..200_000),
            strings.take((0..strings.len()).step_by(999).map(Some)),
        ];
        (
            made.map(|made| made.unwrap().decode::<i32>().unwrap()),
            (strings.decode::<i32>(), strings.validity(), strings.hashes(1), strings.lengths()),
            (strings.max(), strings.sort_indices(SortOrder::default()), strings.to_bytes()),
        )
    };
    let expected = results(Strings::concat([&part; 4]).unwrap());
    assert!(results(Strings::concat([&part, &lazy]).unwrap()) == expected);
}
