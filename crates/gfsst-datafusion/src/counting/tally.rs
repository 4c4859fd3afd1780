//! Counts the distinct rows of batches whose columns are dictionaries.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Int64Array, RecordBatch, UInt32Array};
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::{SchemaRef, UInt32Type};
use datafusion::common::HashMap;
use datafusion::error::Result;

/// With no more possible rows than this, each has a counter of its own, and nothing is hashed.
const MOST_COUNTERS: u64 = 1 << 18;

/// The distinct rows of `batches`, whose columns are dictionaries with `UInt32` keys. A row may come more than once.
///
/// `schema` has the types of the dictionaries' values, and may end in one more column for each row's count.
pub fn counted_rows(
    batches: impl Iterator<Item = Result<RecordBatch>>,
    schema: &SchemaRef,
) -> Result<Vec<RecordBatch>> {
    let (mut counted, mut tally) = (Vec::new(), None::<Tally>);
    for batch in batches {
        let batch = batch?;
        let dictionaries =
            batch.columns().iter().map(|column| column.as_dictionary::<UInt32Type>().values());
        if let Some(done) = tally.take_if(|tally| {
            !tally.dictionaries.iter().zip(dictionaries.clone()).all(|(a, b)| Arc::ptr_eq(a, b))
        }) {
            counted.push(done.finish(schema)?);
        }
        tally = tally.or_else(|| Tally::new(dictionaries.cloned().collect()));
        match &mut tally {
            Some(tally) => tally.add(&batch),
            None => counted.push(each_once(&batch, schema)?),
        }
    }
    counted.extend(tally.map(|tally| tally.finish(schema)).transpose()?);
    Ok(counted)
}

/// The counts of rows under one set of dictionaries.
///
/// A row's *code* has a digit for each column: 0 for null, and otherwise one more than its index.
struct Tally {
    dictionaries: Vec<ArrayRef>,
    /// The count of every code, if there are few enough. Otherwise `hashed` has those that occur.
    counters: Vec<i64>,
    hashed: HashMap<u64, i64>,
}

impl Tally {
    /// `None` if the codes would not fit 64 bits.
    fn new(dictionaries: Vec<ArrayRef>) -> Option<Self> {
        let codes =
            dictionaries.iter().try_fold(1u64, |codes, values| codes.checked_mul(radix(values)))?;
        let counters = vec![0; if codes <= MOST_COUNTERS { codes as usize } else { 0 }];
        Some(Self { dictionaries, counters, hashed: HashMap::new() })
    }

    fn add(&mut self, batch: &RecordBatch) {
        let mut codes = vec![0u64; batch.num_rows()];
        for (column, values) in batch.columns().iter().zip(&self.dictionaries) {
            let (keys, radix) = (column.as_dictionary::<UInt32Type>().keys(), radix(values));
            let push = |(code, digit): (&mut u64, u64)| *code = *code * radix + digit;
            if keys.null_count() == 0 {
                codes
                    .iter_mut()
                    .zip(keys.values().iter().map(|&key| u64::from(key) + 1))
                    .for_each(push);
            } else {
                codes
                    .iter_mut()
                    .zip(keys.iter().map(|key| key.map_or(0, |key| u64::from(key) + 1)))
                    .for_each(push);
            }
        }
        if self.counters.is_empty() {
            codes.into_iter().for_each(|code| *self.hashed.entry(code).or_default() += 1);
        } else {
            codes.into_iter().for_each(|code| self.counters[code as usize] += 1);
        }
    }

    fn finish(self, schema: &SchemaRef) -> Result<RecordBatch> {
        let counted = (0..).zip(self.counters).filter(|&(_, count)| count > 0);
        let (mut codes, counts): (Vec<u64>, Vec<i64>) = counted.chain(self.hashed).unzip();
        let mut columns = Vec::new();
        for values in self.dictionaries.iter().rev() {
            let digit =
                |code: &mut u64| std::mem::replace(code, *code / radix(values)) % radix(values);
            let keys: UInt32Array =
                codes.iter_mut().map(|code| (digit(code) as u32).checked_sub(1)).collect();
            columns.insert(0, take(values, &keys, None)?);
        }
        with_counts(columns, counts, schema)
    }
}

fn radix(values: &ArrayRef) -> u64 {
    values.len() as u64 + 1
}

fn each_once(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let coded = batch.columns().iter().map(|column| column.as_dictionary::<UInt32Type>());
    let columns = coded.map(|column| take(column.values(), column.keys(), None));
    with_counts(columns.collect::<Result<_, _>>()?, vec![1; batch.num_rows()], schema)
}

fn with_counts(
    mut columns: Vec<ArrayRef>,
    counts: Vec<i64>,
    schema: &SchemaRef,
) -> Result<RecordBatch> {
    if columns.len() < schema.fields().len() {
        columns.push(Arc::new(Int64Array::from(counts)));
    }
    Ok(RecordBatch::try_new(schema.clone(), columns)?)
}
