//! Many small parts cost memory and work in proportion to their size.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use gfsst_strings::{Codec, Encoding, Level, Options, ReadAt, Reader, Strings, WideTable, lines};
use gfsst_testkit::measure_memory;

use crate::rows::*;

fn shared_table(rows: &Rows) -> WideTable {
    WideTable::train_rows(rows.len(), |row| rows[row].as_deref().unwrap(), Level::Default)
}

#[test]
fn short_columns_take_at_most_three_times_their_saved_size() {
    let rows = sentences(1, 200 * 128, 50);
    let own = Options::default().with_threads(1);
    for options in [own.clone(), own.with_wide_table(shared_table(&rows))] {
        let build = |rows: &[Option<Vec<u8>>]| {
            Strings::encode_iter(rows.iter().map(Option::as_ref), &options).unwrap()
        };
        let read = |column: &Strings| (column.decode::<u32>().unwrap(), column.get(77).unwrap());
        // A thread's working memory does not grow with the columns, so it is left out.
        rows.chunks(128).take(10).for_each(|rows| drop(read(&build(rows))));

        let (columns, built) = measure_memory(|| Vec::from_iter(rows.chunks(128).map(build)));
        let saved_len: u64 = columns.iter().map(Strings::compressed_len).sum();
        let ((), reading) = measure_memory(|| columns.iter().for_each(|column| drop(read(column))));
        for held in [built.held, built.held + reading.held] {
            assert!(held as u64 <= 3 * saved_len, "{held} bytes for {saved_len}");
        }
        assert!(saved_len < columns.iter().map(Strings::decoded_len).sum());

        let (opened, opening) = measure_memory(|| {
            let open = |column: &Strings| Strings::from_bytes(column.to_bytes().unwrap()).unwrap();
            Vec::from_iter(columns.iter().map(open).inspect(|column| drop(read(column))))
        });
        assert!(opening.held as u64 <= 3 * saved_len, "{opening:?} for {saved_len}");
        assert_holds(&Strings::concat(&opened).unwrap(), &rows);
    }
}

#[test]
fn a_shared_table_is_stored_only_where_it_repays_its_size() {
    let rows = sentences(1, 30_000, 50);
    let shared = Options::default().with_wide_table(shared_table(&rows));
    let mut seen = Vec::new();
    for count in [2, 128, 1000, 3000, 30_000] {
        let rows = rows[..count].to_vec();
        let strings = encode(&rows, &shared);
        assert_holds(&strings, &rows);
        for codec in [Codec::Plain, Codec::Fsst] {
            let without = encode(&rows, &Options::default().with_codec(codec));
            assert!(strings.compressed_len() <= without.compressed_len(), "{count} rows");
        }
        seen.extend(encodings(&strings));
    }
    seen.dedup();
    assert_eq!(seen, [Codec::Plain, Codec::Fsst, Codec::Wide].map(Encoding::Direct));

    let untrained = encode(&rows[..128].to_vec(), &shared.with_dictionary(false));
    assert_eq!(encodings(&untrained), [Encoding::Direct(Codec::Plain)]);
}

#[test]
fn merging_encodes_runs_of_small_parts_and_shares_the_others() {
    let options = Options::default();
    let mut rows = sentences(1, 3000, 40);
    rows.iter_mut().step_by(7).for_each(|row| *row = None);
    let small = Vec::from_iter(rows.chunks(100).map(|rows| encode(&rows.to_vec(), &options)));
    let joined = Strings::concat(&small).unwrap();
    let merged = joined.merge_parts(&options).unwrap();
    assert!(merged.to_bytes() == encode(&rows, &options).to_bytes());
    assert!(merged.compressed_len() < joined.compressed_len());

    let long_rows = vec![Some(vec![7; 4 << 20])];
    let large = encode(&long_rows, &Options::default().with_codec(Codec::Plain));
    let mixed = Strings::concat([&joined, &large, &small[0], &large, &joined]).unwrap();
    let merged = mixed.with_limit(1 << 30).merge_parts(&options).unwrap();
    assert!(merged.parts().map(|part| part.rows).eq([3000, 1, 100, 1, 3000]));
    assert_eq!((encodings(&merged)[1], merged.limit()), (Encoding::Direct(Codec::Plain), 1 << 30));
    let expected = [&rows[..], &long_rows, &rows[..100], &long_rows, &rows].concat();
    assert!(rows_of(&merged.decode::<u32>().unwrap()) == expected);
    assert!(Strings::concat([]).unwrap().merge_parts(&options).unwrap().is_empty());
}

#[test]
fn merged_lines_still_lack_their_last_newline() {
    let options = Options::default();
    let saved = |text: &[u8]| lines::compress(text, Vec::new(), &options).unwrap();
    let joined = Strings::from_bytes([saved(b"north\n"), saved(b"south\neast")].concat()).unwrap();
    let mut text = Vec::new();
    lines::write(&joined.merge_parts(&options).unwrap(), &mut text).unwrap();
    assert_eq!(text, b"north\nsouth\neast");
}

/// A file that counts the requests and the bytes that are read from it.
struct Counted(Vec<u8>, Arc<[AtomicUsize; 2]>);

impl ReadAt for Counted {
    fn size(&self) -> io::Result<u64> {
        self.0.size()
    }

    fn fill_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.1[0].fetch_add(1, Relaxed);
        self.1[1].fetch_add(buffer.len(), Relaxed);
        self.0.fill_at(offset, buffer)
    }
}

/// What saving, opening and streaming so many `parts` allocate and read, under one index or many.
fn costs(parts: usize) -> Vec<usize> {
    let one = encode(&sentences(1, 2, 10), &Options::default().with_threads(1));
    let column = Strings::concat(std::iter::repeat_n(&one, parts)).unwrap();
    let (written, saving) = measure_memory(|| column.write_to(io::sink()));
    written.unwrap();
    let mut costs = vec![saving.total];
    for file in [column.to_bytes().unwrap(), one.to_bytes().unwrap().repeat(parts)] {
        let (count, streaming) = measure_memory(|| Reader::new(&file[..]).flatten().count());
        let reads = Arc::<[AtomicUsize; 2]>::default();
        let (opened, opening) = measure_memory(|| Strings::open(Counted(file, reads.clone())));
        assert_eq!((count, opened.unwrap().parts().len()), (parts, parts));
        costs.extend([streaming.total, opening.total, opening.held as usize]);
        costs.extend(reads.iter().map(|count| count.load(Relaxed)));
    }
    costs
}

#[test]
fn ten_times_the_parts_cost_at_most_twelve_times_as_much() {
    let (few, many) = (costs(10_000), costs(100_000));
    assert!(few.iter().zip(&many).all(|(few, many)| *many <= 12 * few), "{few:?} and {many:?}");
}
