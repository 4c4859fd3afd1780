//! Scans in batches of 2,048 rows, against the same work on the whole column at once.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, ensure};
use gfsst_strings::scan::{Batch, Layout, ScanOptions};
use gfsst_strings::{Decoded, Options, Predicate, Strings};

use super::Settings;
use crate::data::Dataset;
use crate::harness::Contender;

const PATTERNS: [(&str, Predicate); 3] = [
    ("scan-contains", Predicate::Contains(b"special")),
    ("scan-prefix", Predicate::StartsWith(b"http://")),
    ("scan-regex", Predicate::Regex("special.*requests")),
];

pub(super) fn contenders<'a>(data: &'a Dataset, settings: &Settings) -> Result<Vec<Contender<'a>>> {
    let level = settings.levels[0];
    let strings =
        Strings::encode_iter(data.rows().map(Some), &Options::default().with_level(level))?
            .with_threads(1)?;
    if strings.decoded_len() == 0 {
        return Ok(Vec::new());
    }
    for (name, predicate) in PATTERNS {
        ensure!(
            in_batches(&strings, Some(predicate))? == strings.matches(predicate)?.count_ones(),
            "{name} is wrong"
        );
    }
    let mut decoded = Decoded::<i64>::default();
    let whole =
        contender("gfsst-whole", strings.clone(), move |strings, predicate| match predicate {
            Some(predicate) => Ok(strings.matches(predicate)?.count_ones()),
            None => Ok(strings.decode_into(&mut decoded).map(|()| decoded.offsets.len() - 1)?),
        });
    Ok(vec![contender("gfsst-cpu", strings, in_batches).with_level(level), whole.with_level(level)])
}

/// Times `run`, which counts the rows that pass a predicate, and without one decodes all.
fn contender<'a>(
    name: &'static str,
    strings: Strings,
    mut run: impl FnMut(&Strings, Option<Predicate>) -> Result<usize> + 'a,
) -> Contender<'a> {
    let len = strings.decoded_len() as usize;
    Contender::new(name, move |round| {
        round.set_ratio(len, strings.compressed_len() as usize);
        let matching = PATTERNS.map(|(operation, predicate)| (operation, Some(predicate)));
        for (operation, predicate) in [("scan-decode", None)].into_iter().chain(matching) {
            let start = Instant::now();
            black_box(run(&strings, predicate)?);
            round.record(operation, len, start.elapsed());
        }
        Ok(())
    })
}

fn in_batches(strings: &Strings, predicate: Option<Predicate>) -> Result<usize> {
    let options = predicate.map_or_else(ScanOptions::default, |predicate| {
        ScanOptions::default().with_predicate(predicate).with_layout(Layout::RowNumbers)
    });
    let (mut batches, mut batch, mut rows) = (strings.batches(&options)?, Batch::default(), 0);
    while batches.next_into(&mut batch)? {
        rows += black_box(&batch).len();
    }
    Ok(rows)
}
