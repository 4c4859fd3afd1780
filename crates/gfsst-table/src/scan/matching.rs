//! Finds the rows of a group that a condition holds for.

use std::ops::Range;
use std::pin::Pin;

use arrow_buffer::BooleanBuffer;
use bumpalo::Bump;
use gfsst_strings::scan::{Batch, Layout, ScanOptions, Step};

use super::group::{Read, fetch};
use super::pages::Pages;
use super::strings::PartScans;
use crate::Result;
use crate::filter::{Condition, Keys, StringTest, Test};
use crate::index::MAX_GROUP_ROWS;
use crate::numbers::Number;
use crate::source::Reader;
use crate::table::GroupRef;

const SMALL_CHUNK: u64 = 512 << 10;

/// Whether the index leaves it open that a row of `group` passes.
pub fn may_match(condition: &Condition, group: &GroupRef) -> Result<bool> {
    let any_gives = |answer: bool, operands: &[Condition]| -> Result<bool> {
        for operand in operands {
            if may_match(operand, group)? == answer {
                return Ok(true);
            }
        }
        Ok(false)
    };
    match condition {
        Condition::All(operands) => Ok(!any_gives(false, operands)?),
        Condition::Any(operands) => any_gives(true, operands),
        Condition::Test(column, Test::Keys(keys)) => {
            Ok(verdict(keys, group, *column) != Some(false))
        }
        Condition::Test(column, Test::Strings(test)) => {
            // A scan that is done before it has asked for any bytes was decided by its part's bounds.
            let (arena, rows) = (Bump::new(), [group.file.rows_of(group.number)]);
            let options = options_of(test, &arena).with_ranges(&rows).with_batch_rows(1);
            for scan in group.file.strings(*column)?.outline.scans(&options)? {
                if scan?.step(&mut Batch::default())? != Step::Done {
                    return Ok(true);
                }
            }
            Ok(false)
        }
    }
}

fn verdict(keys: &Keys, group: &GroupRef, column: usize) -> Option<bool> {
    let number = Number::of(group.file.schema.field(column).data_type());
    keys.verdict(group.chunk(column), group.entry().rows, number)
}

fn options_of<'a>(test: &'a StringTest, arena: &'a Bump) -> ScanOptions<'a> {
    ScanOptions::default()
        .with_predicate(test.borrow(arena))
        .with_layout(Layout::RowNumbers)
        .with_batch_rows(MAX_GROUP_ROWS)
}

/// The stored bytes that `condition` reads in `group`, which is a fair measure of its time.
fn cost(condition: &Condition, group: &GroupRef) -> u64 {
    match condition {
        Condition::Test(column, _) => group.chunk(*column).len(),
        Condition::All(operands) | Condition::Any(operands) => {
            operands.iter().map(|operand| cost(operand, group)).fold(0, u64::saturating_add)
        }
    }
}

/// Where the small chunks lie that `condition` may have to read in `group`.
///
/// Its tests read one after another, each only what the last has left. For a small chunk that saves
/// less than its round of requests costs, so these are all fetched first.
pub fn small_chunks(condition: &Condition, group: &GroupRef) -> Vec<Range<u64>> {
    let (Condition::All(operands) | Condition::Any(operands)) = condition else {
        return Vec::new();
    };
    let of_operand = |operand: &Condition| match operand {
        Condition::Test(column, Test::Keys(keys)) if verdict(keys, group, *column).is_some() => {
            Vec::new()
        }
        Condition::Test(column, _) => {
            let chunk = group.chunk(*column);
            Vec::from_iter((chunk.len() <= SMALL_CHUNK).then(|| chunk.range.clone()))
        }
        _ => small_chunks(operand, group),
    };
    operands.iter().flat_map(of_operand).collect()
}

pub struct Matcher<'a, 'b> {
    pub group: &'a GroupRef,
    pub reader: &'a mut Reader<'b>,
    /// The table's limit on decoded bytes.
    pub limit: u64,
}

impl Matcher<'_, '_> {
    /// Those of the rows `among` that `condition` holds for. No others are read.
    pub fn find<'a>(
        &'a mut self,
        condition: &'a Condition,
        mut among: BooleanBuffer,
    ) -> Pin<Box<dyn Future<Output = Result<BooleanBuffer>> + Send + 'a>> {
        Box::pin(async move {
            let operands = match condition {
                _ if among.count_set_bits() == 0 => return Ok(among),
                Condition::Test(column, test) => return self.test(*column, test, among).await,
                Condition::All(operands) | Condition::Any(operands) => operands,
            };
            let mut operands: Vec<&Condition> = operands.iter().collect();
            operands.sort_by_cached_key(|operand| cost(operand, self.group));
            if let Condition::All(_) = condition {
                for operand in operands {
                    among = self.find(operand, among).await?;
                }
                return Ok(among);
            }
            let mut undecided = among.clone();
            for operand in operands {
                undecided = &undecided ^ &self.find(operand, undecided.clone()).await?;
            }
            Ok(&among ^ &undecided)
        })
    }

    async fn test(
        &mut self,
        column: usize,
        test: &Test,
        among: BooleanBuffer,
    ) -> Result<BooleanBuffer> {
        let group = self.group;
        let mut read = [match test {
            Test::Strings(test) => {
                let arena = Bump::new();
                let options = options_of(test, &arena);
                Read::Strings(PartScans::new(group, column, &among, options, self.limit)?)
            }
            Test::Keys(keys) => match verdict(keys, group, column) {
                Some(true) => return Ok(among),
                Some(false) => return Ok(BooleanBuffer::new_unset(among.len())),
                None => Read::Pages(Pages::new(group.chunk(column), &among, self.limit)),
            },
        }];
        fetch(&mut read, self.reader).await?;
        match (read, test) {
            ([Read::Strings(scans)], _) => scans.into_matches(among.len()),
            ([Read::Pages(pages)], Test::Keys(keys)) => {
                let data_type = group.file.schema.field(column).data_type();
                Ok(&among & &pages.into_cursor(data_type)?.matches(keys, among.len())?)
            }
            ([Read::Pages(_)], Test::Strings(_)) => unreachable!("strings have no pages"),
        }
    }
}
