//! An engine's queries on `Strings`, against Arrow's kernels. Every call makes its own result, and
//! nothing is kept from one to the next.
//!
//! | Peer | What it queries |
//! |---|---|
//! | `arrow` | A `StringArray` |
//! | `arrow tuned` | That or a `DictionaryArray`, whichever is faster for the query. Its ratio is the smaller one's |
//! | `decode+arrow` | The same `Strings`, decoded first: whole or in batches, whichever is faster for the query |

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, BooleanArray, Datum, DictionaryArray, Scalar, StringArray};
use arrow_buffer::{Buffer, OffsetBuffer};
use arrow_ord::cmp;
use arrow_schema::ArrowError;
use arrow_select::take::take;
use arrow_string::like;
use gfsst_core::Bitmap;
use gfsst_strings::scan::{Batch, ScanOptions};
use gfsst_strings::{Decoded, Options, Predicate, Strings};
use hashbrown::HashSet;

use super::Settings;
use crate::data::Dataset;
use crate::harness::Contender;

const IN_VALUES: usize = 100;
const BATCH_ROWS: usize = 8192;
/// A turn repeats a short query for about this long.
const TURN_TIME: Duration = Duration::from_millis(2);

type Kernel = fn(&dyn Datum, &dyn Datum) -> Result<BooleanArray, ArrowError>;
type Side = dyn FnMut(&Query) -> Result<Answer>;

#[derive(Clone)]
enum Query {
    With(String, fn(&str) -> Predicate, Kernel),
    In(StringArray),
    Min,
    Length,
}

/// What either side makes of a query, in the form that comes to it for free.
enum Answer {
    Bitmap(Bitmap),
    Booleans(BooleanArray),
    Row(Option<Vec<u8>>),
    Lengths(Vec<u32>),
    Array(ArrayRef),
    Batches(#[expect(dead_code, reason = "it is only timed")] Vec<Answer>),
}

/// The values for `equal`, `less` and `in` are rows from across the column.
fn queries(array: &StringArray) -> Vec<(&'static str, Query)> {
    let row = |step: usize| array.value(array.len() * step / IN_VALUES).to_owned();
    let middle =
        (IN_VALUES / 2..IN_VALUES).map(row).find(|row| !row.is_empty()).unwrap_or_default();
    let like =
        |pattern: &str| Query::With(pattern.into(), |text| Predicate::Like(text), like::like);
    vec![
        ("like-special", like("%special%requests%")),
        ("like-prefix", like("http://%")),
        ("like-google", like("%google%")),
        ("like-suffix", like("%.html")),
        ("ilike", Query::With("%Google%".into(), |text| Predicate::ILike(text), like::ilike)),
        ("equal-empty", Query::With("".into(), |text| Predicate::Equal(text.as_bytes()), cmp::eq)),
        (
            "not-empty",
            Query::With("".into(), |text| Predicate::NotEqual(text.as_bytes()), cmp::neq),
        ),
        ("equal", Query::With(middle.clone(), |text| Predicate::Equal(text.as_bytes()), cmp::eq)),
        ("less", Query::With(middle, |text| Predicate::Less(text.as_bytes()), cmp::lt)),
        ("in", Query::In(StringArray::from_iter_values((0..IN_VALUES).map(row)))),
        ("min", Query::Min),
        ("length", Query::Length),
    ]
}

impl Query {
    fn on_strings(&self, strings: &Strings) -> Result<Answer> {
        Ok(match self {
            Self::With(text, predicate, _) => Answer::Bitmap(strings.matches(predicate(text))?),
            Self::In(values) => {
                let values: Vec<_> = values.iter().flatten().map(str::as_bytes).collect();
                Answer::Bitmap(strings.matches(Predicate::In(&values))?)
            }
            Self::Min => Answer::Row(strings.min()?),
            Self::Length => Answer::Lengths(strings.lengths()?),
        })
    }

    fn on_array(&self, array: &StringArray) -> Result<Answer> {
        Ok(match self {
            Self::With(text, _, kernel) => Answer::Booleans(kernel(array, &scalar(text))?),
            // Arrow has no kernel for a list, and engines use a hash set.
            Self::In(values) => {
                let values: HashSet<&str> = values.iter().flatten().collect();
                Answer::Booleans(BooleanArray::from_unary(array, |row| values.contains(row)))
            }
            Self::Min => Answer::Row(arrow_arith::aggregate::min_string(array).map(Into::into)),
            Self::Length => Answer::Array(arrow_string::length::length(array)?),
        })
    }

    /// Each distinct value is tested once. Every value of `array` must be in use.
    fn on_dictionary(&self, array: &DictionaryArray<Int32Type>) -> Result<Answer> {
        let for_each_row = |of_values: &dyn Array| take(of_values, array.keys(), None);
        Ok(match self.on_array(array.values().as_string())? {
            Answer::Booleans(answers) => {
                Answer::Booleans(for_each_row(&answers)?.as_boolean().clone())
            }
            Answer::Array(answers) => Answer::Array(for_each_row(&answers)?),
            of_all => of_all,
        })
    }
}

/// In a buffer that is never empty: `memcmp` can be a hundred times slower on a dangling pointer.
fn scalar(text: &str) -> Scalar<StringArray> {
    Scalar::new(StringArray::from(vec![text, " "]).slice(0, 1))
}

fn agree(ours: Answer, arrows: Answer) -> bool {
    match (ours, arrows) {
        (Answer::Bitmap(ours), Answer::Booleans(arrows)) => {
            ours.ones().eq(arrows.values().set_indices())
        }
        (Answer::Row(ours), Answer::Row(arrows)) => ours == arrows,
        (Answer::Lengths(ours), Answer::Array(arrows)) => {
            ours == bytemuck::cast_slice::<_, u32>(arrows.as_primitive::<Int32Type>().values())
        }
        _ => false,
    }
}

pub(super) fn contenders<'a>(data: &'a Dataset, settings: &Settings) -> Result<Vec<Contender<'a>>> {
    let array = StringArray::from_iter_values(data.rows().map(String::from_utf8_lossy));
    let (level, len) = (settings.levels[0], array.value_data().len());
    if len == 0 {
        return Ok(Vec::new());
    }
    let options = Options::default().with_level(level);
    let strings = Strings::encode(array.value_data(), array.value_offsets(), None, &options)?;
    let (queries, size) = (queries(&array), strings.compressed_len() as usize);
    let dictionary: DictionaryArray<Int32Type> = array.iter().collect();
    for (name, query) in &queries {
        for arrows in [query.on_array(&array)?, query.on_dictionary(&dictionary)?] {
            ensure!(agree(query.on_strings(&strings)?, arrows), "{name} is wrong");
        }
    }

    let contender = |name, size, mut sides: Vec<Box<Side>>| {
        let queries = queries.clone();
        Contender::new(name, move |round| {
            round.set_ratio(len, size);
            for (operation, query) in &queries {
                // The race keeps the best time that is recorded for an operation.
                for side in &mut sides {
                    round.record(operation, len, best_time(|| side(query))?);
                }
            }
            Ok(())
        })
    };
    let mut all = Vec::new();
    for &threads in &settings.threads {
        let strings = strings.clone().with_threads(threads)?;
        let ours = Box::new(move |query: &Query| query.on_strings(&strings));
        all.push(contender("gfsst-cpu", size, vec![ours]).with_level(level).with_threads(threads));
    }
    let batch = array.slice(0, array.len().min(BATCH_ROWS));
    all.push(appending(strings.clone(), batch, options.with_threads(1)).with_level(level));

    let plain = || {
        let array = array.clone();
        Box::new(move |query: &Query| query.on_array(&array))
    };
    let plain_size = array.to_data().get_slice_memory_size()?;
    let least_size = plain_size.min(dictionary.to_data().get_slice_memory_size()?);
    let indexed = Box::new(move |query: &Query| query.on_dictionary(&dictionary));
    all.push(contender("arrow", plain_size, vec![plain()]));
    all.push(contender("arrow tuned", least_size, vec![plain(), indexed]));

    let (strings, mut decoded) = (strings.with_threads(1)?, Decoded::default());
    let (scanned, mut batch) = (strings.clone(), Batch::default());
    let whole = Box::new(move |query: &Query| decoded_first(query, &strings, &mut decoded));
    let batched = Box::new(move |query: &Query| decoded_in_batches(query, &scanned, &mut batch));
    all.push(contender("decode+arrow", size, vec![whole, batched]));
    Ok(all)
}

/// The least time of `run`, which is repeated if it is short.
fn best_time(mut run: impl FnMut() -> Result<Answer>) -> Result<Duration> {
    let (turn, mut best) = (Instant::now(), Duration::MAX);
    while best == Duration::MAX || turn.elapsed() < TURN_TIME {
        let start = Instant::now();
        black_box(run()?);
        best = best.min(start.elapsed());
    }
    Ok(best)
}

/// Encoding a batch, alone and with its joining to the column.
fn appending<'a>(strings: Strings, batch: StringArray, options: Options) -> Contender<'a> {
    Contender::new("gfsst-cpu", move |round| {
        let (offsets, start) = (batch.value_offsets(), Instant::now());
        let encoded = Strings::encode(batch.value_data(), offsets, None, &options)?;
        let (encoding, len) = (start.elapsed(), encoded.decoded_len() as usize);
        black_box(Strings::concat([&strings, &encoded])?);
        round.record("append-batch", len, start.elapsed());
        round.record("encode-batch", len, encoding);
        // These operations are listed with the column's others, so they have its ratio.
        round.set_ratio(strings.decoded_len() as usize, strings.compressed_len() as usize);
        Ok(())
    })
}

/// Decodes into reused memory and runs Arrow's kernel, sparing it the check for UTF-8.
fn decoded_first(query: &Query, strings: &Strings, decoded: &mut Decoded<i32>) -> Result<Answer> {
    strings.decode_into(decoded)?;
    let (bytes, offsets) =
        (std::mem::take(&mut decoded.bytes), std::mem::take(&mut decoded.offsets));
    // SAFETY: the column was made from strings, and decoding gives offsets that rise from zero.
    let array = unsafe {
        StringArray::new_unchecked(
            OffsetBuffer::new_unchecked(offsets.into()),
            Buffer::from_vec(bytes),
            None,
        )
    };
    let answer = query.on_array(&array)?;
    let (offsets, bytes, _) = array.into_parts();
    decoded.bytes = bytes.into_vec().map_err(|_| anyhow!("Arrow kept the buffer"))?;
    decoded.offsets = offsets.into_inner().into();
    Ok(answer)
}

/// As [`decoded_first`], a batch at a time, so that the decoded rows stay in the cache.
fn decoded_in_batches(query: &Query, strings: &Strings, batch: &mut Batch) -> Result<Answer> {
    let mut batches = strings.batches(&ScanOptions::default().with_batch_rows(BATCH_ROWS))?;
    let mut answers = Vec::new();
    while batches.next_into(batch)? {
        let rows = gfsst_arrow::strings::to_array(batch)?;
        let (offsets, bytes, nulls) = rows.as_binary::<i32>().clone().into_parts();
        // SAFETY: the column was made from strings, and the parts are those of a valid array.
        let array = unsafe { StringArray::new_unchecked(offsets, bytes, nulls) };
        answers.push(query.on_array(&array)?);
    }
    Ok(Answer::Batches(answers))
}
