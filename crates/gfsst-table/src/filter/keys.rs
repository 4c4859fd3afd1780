//! Any test of one column of numbers, as the set of [keys](Number::key) that pass.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use gfsst_codec::arch::vectorised;

use super::Comparison;
use crate::index::Chunk;
use crate::numbers::{Integer, Number};

/// With more ranges than this, a search for each row is faster than a pass for each range.
const MOST_PASSES: usize = 16;

/// A column of another type can only be tested for nulls, so its set has all keys or none.
#[derive(Clone, Debug, Default)]
pub struct Keys {
    /// The first and last key of each range. They rise, and no two touch.
    ranges: Vec<(i128, i128)>,
    pub passes_null: bool,
}

impl Keys {
    pub fn only_null() -> Self {
        Self { ranges: Vec::new(), passes_null: true }
    }

    /// The keys of a `column` that compare so with any of `values` that is not null, or `None` if
    /// their types do not suit each other.
    pub fn comparing(column: &DataType, comparison: Comparison, values: &ArrayRef) -> Option<Self> {
        let mut ranges = Vec::new();
        for (below, above) in neighbours(column, values)? {
            let less = above.checked_sub(1).map(|last| (i128::MIN, last));
            let greater = below.checked_add(1).map(|first| (first, i128::MAX));
            match comparison {
                Comparison::Equal => ranges.push((above, below)),
                Comparison::NotEqual => ranges.extend(less.into_iter().chain(greater)),
                Comparison::Less => ranges.extend(less),
                Comparison::LessOrEqual => ranges.push((i128::MIN, below)),
                Comparison::Greater => ranges.extend(greater),
                Comparison::GreaterOrEqual => ranges.push((above, i128::MAX)),
            }
        }
        Some(Self::of_ranges(ranges, false))
    }

    fn of_ranges(mut ranges: Vec<(i128, i128)>, passes_null: bool) -> Self {
        ranges.retain(|(first, last)| first <= last);
        ranges.sort_unstable();
        ranges.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1.saturating_add(1);
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        Self { ranges, passes_null }
    }

    /// The set of all that this one lacks, which includes null if this one does not.
    pub fn complement(&self) -> Self {
        let (mut ranges, mut next) = (Vec::new(), Some(i128::MIN));
        for &(first, last) in &self.ranges {
            ranges.extend(next.zip(first.checked_sub(1)));
            next = last.checked_add(1);
        }
        ranges.extend(next.map(|first| (first, i128::MAX)));
        Self::of_ranges(ranges, !self.passes_null)
    }

    pub fn union(sets: &[Self]) -> Self {
        let ranges = sets.iter().flat_map(|set| set.ranges.iter().copied()).collect();
        Self::of_ranges(ranges, sets.iter().any(|set| set.passes_null))
    }

    pub fn intersection(sets: &[Self]) -> Self {
        Self::union(&sets.iter().map(Self::complement).collect::<Vec<_>>()).complement()
    }

    pub fn contains(&self, key: i128) -> bool {
        self.next_range(key).is_some_and(|(first, _)| first <= key)
    }

    /// The first range that does not end before `key`.
    fn next_range(&self, key: i128) -> Option<(i128, i128)> {
        self.ranges.get(self.ranges.partition_point(|&(_, last)| last < key)).copied()
    }

    /// Whether all `rows` of `chunk` pass or all fail, if its statistics make that certain.
    pub fn verdict(&self, chunk: &Chunk, rows: u32, number: Option<Number>) -> Option<bool> {
        if chunk.nulls == rows {
            return Some(self.passes_null);
        }
        let (least, greatest) = match chunk.bounds().zip(number) {
            Some(((least, greatest), number)) => {
                (number.key(least).into(), number.key(greatest).into())
            }
            None => (i128::MIN, i128::MAX),
        };
        let values_pass = match self.next_range(least) {
            Some((first, last)) if first <= least && greatest <= last => true,
            Some((first, _)) if first <= greatest => return None,
            _ => false,
        };
        (chunk.nulls == 0 || values_pass == self.passes_null).then_some(values_pass)
    }

    /// A bit for each of the `stored` integers, which for those `among` tells whether its key is in the set.
    pub fn test<I: Integer>(
        &self,
        stored: &[I],
        number: Number,
        among: &BooleanBuffer,
    ) -> BooleanBuffer {
        let mut words = vec![0u64; stored.len().div_ceil(64)];
        if self.ranges.len() <= MOST_PASSES {
            self.ranges.iter().for_each(|&range| mark_range(stored, number, range, &mut words));
        } else {
            for row in among.set_indices() {
                let passes = self.contains(number.key(stored[row].into()).into());
                words[row / 64] |= u64::from(passes) << (row % 64);
            }
        }
        words.iter_mut().for_each(|word| *word = word.to_le());
        BooleanBuffer::new(words.into(), 0, stored.len())
    }
}

/// Sets the bit of each of the `stored` integers whose key is in `range`.
fn mark_range<I: Integer>(stored: &[I], number: Number, range: (i128, i128), words: &mut [u64]) {
    let first = i64::try_from(range.0.max(i64::MIN.into()));
    let last = i64::try_from(range.1.min(i64::MAX.into()));
    let (Ok(first), Ok(last)) = (first, last) else { return };
    // Each arm is compiled with its own way of finding keys, so that its loop can use vectors.
    match number {
        Number::U32 => mark(stored, |value| Number::U32.key(value), (first, last), words),
        Number::U64 => mark(stored, |value| Number::U64.key(value), (first, last), words),
        Number::F32 => mark(stored, |value| Number::F32.key(value), (first, last), words),
        Number::F64 => mark(stored, |value| Number::F64.key(value), (first, last), words),
        _ => mark(stored, |value| value, (first, last), words),
    }
}

fn mark<I: Integer>(
    stored: &[I],
    key: impl Fn(i64) -> i64,
    (first, last): (i64, i64),
    words: &mut [u64],
) {
    let is_within = |value: I| key(value.into()).wrapping_sub(first) as u64 <= last.abs_diff(first);
    let (whole, rest) = stored.as_chunks::<64>();
    vectorised(
        #[inline(always)]
        || {
            for (word, values) in words.iter_mut().zip(whole) {
                *word |=
                    (0..64).fold(0, |bits, row| bits | u64::from(is_within(values[row])) << row);
            }
        },
    );
    for (row, &value) in rest.iter().enumerate() {
        words[whole.len()] |= u64::from(is_within(value)) << row;
    }
}

/// For each of `values` that is not null, the nearest keys of a `column` at or below it and at or above it.
fn neighbours(column: &DataType, values: &ArrayRef) -> Option<Vec<(i128, i128)>> {
    let (number, given) = (Number::of(column)?, values.data_type());
    let mut keys = Vec::new();
    match (column, given) {
        (_, DataType::Null) => {}
        (DataType::Float32, DataType::Float64) => {
            for value in values.as_primitive::<Float64Type>().iter().flatten() {
                let nearest = value as f32;
                let key = i128::from(number.key((nearest.to_bits() as i32).into()));
                let nearest = f64::from(nearest);
                keys.push((key - i128::from(nearest > value), key + i128::from(nearest < value)));
            }
        }
        (DataType::Float64, DataType::Float32) => {
            let each = values.as_primitive::<Float32Type>().iter().flatten();
            let each = each.map(|value| number.key(f64::from(value).to_bits() as i64).into());
            keys.extend(each.map(|key| (key, key)));
        }
        _ if column == given || (column.is_integer() && given.is_integer()) => {
            let own = Number::of(given)?;
            // The keys of unsigned 64-bit integers start from the least signed one.
            let zero = |number| if number == Number::U64 { i128::from(i64::MIN) } else { 0 };
            own.for_each(values, |stored| {
                let key = if own == Number::I128 { stored } else { own.key(stored as i64).into() };
                let key = key - zero(own) + zero(number);
                keys.push((key, key));
            });
        }
        _ => return None,
    }
    Some(keys)
}
