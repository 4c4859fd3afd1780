//! Columns of each encoding: their sizes, and their building, queries and scans.

use anyhow::{Result, ensure};
use gfsst_bench::LEVELS;
use gfsst_bench::data::Dataset;
use gfsst_bench::harness::Observer;
use gfsst_strings::scan::{Batch, Layout, ScanOptions};
use gfsst_strings::{Codec, Encoding, Options, Predicate, Strings};
use gfsst_testkit::{Rows, identifiers, log_lines, short_runs};

use crate::observe_call;

const LIKE: Predicate = Predicate::Like("%special%requests%");

/// Each column's name, its rows, and the codec that it is here for, if any.
fn columns(data: &Dataset) -> [(&'static str, Rows, Option<Codec>); 6] {
    let (rows, mut rng) = (Vec::from_iter(data.rows()), fastrand::Rng::with_seed(1));
    let repeat = |_| rng.choice(&rows[..1000]).filter(|_| rng.u8(..10) > 0).map(|row| row.to_vec());
    [
        ("distinct", rows.iter().map(|row| Some(row.to_vec())).collect(), None),
        ("repeated", rows.iter().map(repeat).collect(), None),
        ("runs", short_runs(1, 40_000), None),
        ("log", log_lines(1, 8000), Some(Codec::Edits)),
        ("uuids", identifiers(1, 20_000, 0), Some(Codec::Packed)),
        ("tokens", identifiers(1, 20_000, 4), Some(Codec::Packed)),
    ]
}

fn encode(rows: &Rows, options: &Options) -> gfsst_core::Result<Strings> {
    Strings::encode_iter(rows.iter().map(Option::as_deref), options)
}

pub fn print_sizes(data: &Dataset) -> Result<()> {
    for (column, rows, _) in columns(data) {
        for (name, level) in LEVELS {
            let strings = encode(&rows, &Options::default().with_level(level))?;
            println!("compressed bytes: strings {column} {name} = {}", strings.compressed_len());
        }
    }
    Ok(())
}

/// Queries that hash with a random seed are left out, as their counts vary.
pub fn observe(data: &Dataset, observer: Observer) -> Result<()> {
    let options = Options::default().with_threads(1);
    for (column, rows, codec) in columns(data) {
        let strings = encode(&rows, &options)?;
        let has = |codec| strings.parts().all(|part| part.encoding == Encoding::Direct(codec));
        ensure!(codec.is_none_or(has), "the column {column} no longer has the codec {codec:?}");

        let mut rng = fastrand::Rng::with_seed(1);
        let picks: Vec<usize> = (0..1000).map(|_| rng.usize(..rows.len())).collect();
        let row = rows[7..].iter().flatten().next().map_or(&[][..], Vec::as_slice);
        let mask = strings.matches(Predicate::Less(row))?;
        let opened = Strings::open(strings.to_bytes()?)?.with_threads(1)?;
        let (all, matches) = (ScanOptions::default(), |test| strings.matches(test).map(drop));
        let calls: [(&str, &dyn Fn() -> gfsst_core::Result<()>); 13] = [
            ("encode", &|| encode(&rows, &options).map(drop)),
            ("decode", &|| strings.decode::<u32>().map(drop)),
            ("gather", &|| strings.gather::<u32>(&picks).map(drop)),
            ("equal", &|| matches(Predicate::Equal(row))),
            ("prefix", &|| matches(Predicate::StartsWith(&row[..row.len().min(3)]))),
            ("like", &|| matches(LIKE)),
            ("min", &|| strings.min().map(drop)),
            ("lengths", &|| strings.lengths().map(drop)),
            ("filter", &|| strings.filter(&mask).map(drop)),
            ("scan", &|| scan(&strings, all)),
            ("scan views", &|| scan(&strings, all.with_layout(Layout::Views))),
            ("scan selected", &|| scan(&strings, all.with_selection(&mask))),
            ("scan opened like", &|| scan(&opened, all.with_predicate(LIKE))),
        ];
        for (name, call) in calls {
            observe_call(observer, &format!("strings {column} {name}"), call)?;
        }
    }
    Ok(())
}

fn scan(strings: &Strings, options: ScanOptions) -> gfsst_core::Result<()> {
    let (mut batches, mut batch) = (strings.batches(&options)?, Batch::default());
    while batches.next_into(&mut batch)? {}
    Ok(())
}
