//! Reads chosen rows and columns, a group at a time.
//!
//! In each group the filter narrows a selection of rows, one column after another. The bytes that the
//! rows which are left need are then fetched for all columns together, and decoded a batch at a time.

mod batches;
mod group;
mod matching;
mod options;
pub mod pages;
mod strings;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema, SchemaRef};
use gfsst_codec::error::check_range;
use gfsst_codec::pool::Pool;

pub use self::batches::Batches;
pub use self::group::GroupBatches;
use self::options::RowFunction;
pub use self::options::ScanOptions;
#[cfg(doc)]
use crate::Error;
use crate::filter::Condition;
use crate::table::column_number;
use crate::{Result, Table, invalid};

const BATCH_ROWS: usize = 8192;

/// A scan that has been checked against its table. Clones are cheap.
///
/// [`Self::batches`] reads all of it. An engine can instead share [`Self::groups`] among its own tasks.
#[derive(Clone)]
pub struct Scan(Arc<Plan>);

struct Plan {
    table: Table,
    output: Projection,
    condition: Option<Condition>,
    functions: Vec<(Projection, RowFunction)>,
    rows: Range<usize>,
    limit: usize,
    batch_rows: usize,
    threads: usize,
}

/// Some of the table's columns, in the types that were asked for.
struct Projection {
    schema: SchemaRef,
    /// The table's number for each column of `schema`.
    columns: Vec<usize>,
}

impl Table {
    /// Plans a scan. Nothing is read.
    ///
    /// # Errors
    ///
    /// [`Error::RowOutOfRange`], and [`Error::InvalidArgument`] for a column that is not there, a type
    /// that does not suit its column, or a filter that [does not suit the table](crate::Filter::check).
    pub fn scan(&self, options: &ScanOptions) -> Result<Scan> {
        let stored = self.schema();
        let mut types: Vec<&DataType> = stored.fields().iter().map(|f| f.data_type()).collect();
        for data_type in types.iter_mut().filter(|_| options.has_views) {
            match data_type {
                DataType::Utf8 | DataType::LargeUtf8 => *data_type = &DataType::Utf8View,
                DataType::Binary | DataType::LargeBinary => *data_type = &DataType::BinaryView,
                _ => {}
            }
        }
        let projection = |names: Option<&[String]>, types: &[&DataType]| -> Result<Projection> {
            let columns = self.column_numbers(names)?;
            let field = |&column: &usize| {
                stored.field(column).clone().with_data_type(types[column].clone())
            };
            let fields: Vec<Field> = columns.iter().map(field).collect();
            let schema = Arc::new(Schema::new_with_metadata(fields, stored.metadata().clone()));
            Ok(Projection { schema, columns })
        };
        let mut functions = Vec::new();
        for (names, function) in &options.functions {
            functions.push((projection(Some(names), &types)?, function.clone()));
        }
        for (name, to) in &options.types {
            let from = &mut types[column_number(stored, name)?];
            if *from != to && !(crate::strings::is_stored(from) && crate::strings::is_stored(to)) {
                return Err(invalid(format_args!("the column {name:?} of {from} cannot be {to}")));
            }
            *from = to;
        }

        let rows = options.rows.clone().unwrap_or(0..self.len());
        check_range(&rows, self.len())?;
        Pool::check(options.threads)?;
        Ok(Scan(Arc::new(Plan {
            table: self.clone(),
            output: projection(options.columns.as_deref(), &types)?,
            functions,
            condition: options.filter.as_ref().map(|f| Condition::new(f, stored)).transpose()?,
            rows,
            limit: options.limit.unwrap_or(usize::MAX),
            batch_rows: options.batch_rows.unwrap_or(BATCH_ROWS),
            threads: options.threads,
        })))
    }

    /// The numbers of the columns with these `names`, or of all.
    pub(crate) fn column_numbers(&self, names: Option<&[impl AsRef<str>]>) -> Result<Vec<usize>> {
        match names {
            Some(names) => {
                names.iter().map(|name| column_number(self.schema(), name.as_ref())).collect()
            }
            None => Ok((0..self.schema().fields().len()).collect()),
        }
    }
}

impl Scan {
    /// The schema of its batches.
    pub fn schema(&self) -> &SchemaRef {
        &self.0.output.schema
    }

    /// The numbers of the groups that have rows in its range, less those that their statistics rule out.
    ///
    /// # Errors
    ///
    /// Damage in the index. Nothing is read.
    pub fn groups(&self) -> Result<Vec<usize>> {
        let mut groups = Vec::new();
        for group in self.0.groups_in_range() {
            if self.0.may_match(group)? {
                groups.push(group);
            }
        }
        Ok(groups)
    }

    /// Applies the filter to one `group`, and fetches what the rows that pass need. The result
    /// decodes them with no more I/O. The scan's limit holds for each group by itself.
    ///
    /// This starts no threads, and waits only if the table came from [`Table::open_async`].
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if there is no such group, damage, and whatever the source reports.
    pub async fn read_group(&self, group: usize) -> Result<GroupBatches> {
        if group >= self.0.table.groups.len() {
            return Err(invalid(format_args!("there is no group {group}")));
        }
        self.0.read_group(group, self.0.limit).await
    }
}

impl Plan {
    fn groups_in_range(&self) -> Range<usize> {
        let groups = &self.table.groups;
        let first = groups.partition_point(|group| group.rows.end <= self.rows.start);
        let end = groups.partition_point(|group| group.rows.start < self.rows.end);
        if self.rows.is_empty() { 0..0 } else { first..end }
    }

    fn may_match(&self, group: usize) -> Result<bool> {
        let group = &self.table.groups[group];
        self.condition.as_ref().map_or(Ok(true), |condition| matching::may_match(condition, group))
    }
}

impl fmt::Debug for Scan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Plan { table, output, condition, rows, .. } = &*self.0;
        let mut fields = f.debug_struct("Scan");
        fields
            .field("table", table)
            .field("columns", &output.columns)
            .field("condition", condition);
        fields.field("rows", rows).finish_non_exhaustive()
    }
}
