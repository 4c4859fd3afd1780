//! The operations `equals`, `starts-with`, `contains` and `like`, against decoding the same column
//! and running Arrow's kernel. Each time is the mean over needles cut from rows across the column.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use arrow_array::{BooleanArray, Datum, StringArray};
use arrow_buffer::{Buffer, OffsetBuffer};
use arrow_schema::ArrowError;
use arrow_string::like;
use gfsst_core::{Bitmap, Column};

use super::Settings;
use super::rows::Plain;
use crate::data::Dataset;
use crate::harness::Contender;

const NEEDLES: usize = 5;
/// Arrow's side decodes this many rows at a time, as an engine would, and so stays in the cache.
const BATCH_ROWS: usize = 8192;

struct Filter {
    operation: &'static str,
    /// Makes a needle from a row's characters.
    needle: fn(&[char]) -> String,
    ours: fn(&Column, &str) -> Bitmap,
    arrows: fn(&dyn Datum, &dyn Datum) -> Result<BooleanArray, ArrowError>,
}

const FILTERS: [Filter; 4] = [
    Filter {
        operation: "equals",
        needle: |row| row.iter().collect(),
        ours: |column, needle| column.equals(needle.as_bytes()),
        arrows: arrow_ord::cmp::eq,
    },
    Filter {
        operation: "starts-with",
        needle: |row| row[..row.len().div_ceil(2)].iter().collect(),
        ours: |column, needle| column.starts_with(needle.as_bytes()),
        arrows: like::starts_with,
    },
    Filter {
        operation: "contains",
        needle: |row| part(row, 1, 6),
        ours: |column, needle| column.contains(needle.as_bytes()),
        arrows: like::contains,
    },
    Filter {
        operation: "like",
        needle: |row| format!("%{}%{}_%", part(row, 0, 4), part(row, 2, 2)),
        ours: Column::like,
        arrows: like::like,
    },
];

/// Up to `len` characters from `thirds` thirds of the way into `row`.
fn part(row: &[char], thirds: usize, len: usize) -> String {
    row[row.len() * thirds / 3..].iter().take(len).collect()
}

pub(super) fn contenders<'a>(data: &'a Dataset, settings: &Settings) -> Result<Vec<Contender<'a>>> {
    let input = Plain::new(data.rows().map(|row| String::from_utf8_lossy(row).into_owned()));
    if input.bytes.is_empty() {
        return Ok(Vec::new());
    }
    let (level, len) = (settings.levels[0], input.bytes.len());
    let column = input.encode(&input.train(level))?;
    let rows: [Vec<char>; NEEDLES] = std::array::from_fn(|needle| {
        let row = input.row(input.len() * (2 * needle + 1) / (2 * NEEDLES));
        String::from_utf8_lossy(row).chars().collect()
    });
    let needles = FILTERS.map(|filter| rows.each_ref().map(|row| (filter.needle)(row)));

    let contender = |name, mut run: Box<Side>| {
        let (column, needles) = (column.clone(), needles.clone());
        Contender::new(name, move |round| {
            round.set_ratio(len, column.compressed_len());
            for (filter, needles) in FILTERS.iter().zip(&needles) {
                let start = Instant::now();
                needles.iter().try_for_each(|needle| run(&column, filter, needle))?;
                round.record(filter.operation, len, start.elapsed() / NEEDLES as u32);
            }
            Ok(())
        })
    };
    let mut buffers = Plain::default();
    for (filter, needles) in FILTERS.iter().zip(&needles) {
        for needle in needles {
            let batches = decode_and_filter(&column, filter, needle, &mut buffers)?;
            let expected: Bitmap = batches.iter().flat_map(BooleanArray::values).collect();
            ensure!(
                (filter.ours)(&column, needle) == expected,
                "{} {needle:?} is wrong",
                filter.operation
            );
        }
    }
    let ours = |column: &Column, filter: &Filter, needle: &str| {
        black_box((filter.ours)(column, needle));
        Ok(())
    };
    let arrows = move |column: &Column, filter: &Filter, needle: &str| {
        black_box(decode_and_filter(column, filter, needle, &mut buffers)?);
        Ok(())
    };
    Ok(vec![
        contender("gfsst-cpu", Box::new(ours)).with_level(level),
        contender("decode+arrow", Box::new(arrows)),
    ])
}

type Side = dyn FnMut(&Column, &Filter, &str) -> Result<()>;

/// Decodes into reused `buffers` and runs Arrow's kernel, sparing it the check for UTF-8.
fn decode_and_filter(
    column: &Column,
    filter: &Filter,
    needle: &str,
    buffers: &mut Plain,
) -> Result<Vec<BooleanArray>> {
    let needle = StringArray::new_scalar(needle);
    let batches = (0..column.len()).step_by(BATCH_ROWS).map(|first| {
        let Plain { mut bytes, mut offsets } = std::mem::take(buffers);
        let batch = column.slice(first..column.len().min(first + BATCH_ROWS))?;
        batch.decode_into(&mut bytes, &mut offsets)?;
        // SAFETY: the column was made from strings, and decoding gives offsets that rise from zero.
        let array = unsafe {
            let offsets = OffsetBuffer::new_unchecked(offsets.into());
            StringArray::new_unchecked(offsets, Buffer::from_vec(bytes), None)
        };
        let matches = (filter.arrows)(&array, &needle)?;
        let (offsets, bytes, _) = array.into_parts();
        let bytes = bytes.into_vec().map_err(|_| anyhow!("Arrow kept the buffer"))?;
        *buffers = Plain { bytes, offsets: offsets.into_inner().into() };
        Ok(matches)
    });
    batches.collect()
}
