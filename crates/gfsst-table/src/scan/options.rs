//! What a scan is asked for.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{BooleanArray, RecordBatch};
use arrow_schema::DataType;

use crate::{Filter, Result};

/// Which rows and columns a scan gives, and how. By default it gives all, in the table's own types,
/// in batches of at most 8,192 rows.
#[derive(Clone, Debug, Default)]
pub struct ScanOptions {
    pub(super) columns: Option<Vec<String>>,
    pub(super) filter: Option<Filter>,
    pub(super) functions: Vec<(Vec<String>, RowFunction)>,
    pub(super) limit: Option<usize>,
    pub(super) rows: Option<Range<usize>>,
    pub(super) batch_rows: Option<usize>,
    pub(super) has_views: bool,
    pub(super) types: Vec<(String, DataType)>,
    pub(super) threads: usize,
}

impl ScanOptions {
    /// Gives only the columns with these names, in this order. With none, batches have only a row count.
    #[must_use]
    pub fn with_columns(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { columns: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Keeps only the rows for which `filter` is true. It may test columns that are not given.
    #[must_use]
    pub fn with_filter(self, filter: Filter) -> Self {
        Self { filter: Some(filter), ..self }
    }

    /// Also keeps only the rows for which `function` is true, for a test that a [`Filter`] cannot express.
    ///
    /// It is given batches of the columns with these `names`, for the rows that have passed the filter
    /// and any earlier function. The other columns are then read only for the rows that it keeps.
    #[must_use]
    pub fn with_function(
        mut self,
        names: impl IntoIterator<Item: Into<String>>,
        function: impl Fn(&RecordBatch) -> Result<BooleanArray> + Send + Sync + 'static,
    ) -> Self {
        let names = names.into_iter().map(Into::into).collect();
        self.functions.push((names, RowFunction(Arc::new(function))));
        self
    }

    /// Stops after the first `rows` that pass.
    #[must_use]
    pub fn with_limit(self, rows: usize) -> Self {
        Self { limit: Some(rows), ..self }
    }

    /// Looks only at this range of the table's rows, such as those of [some groups](crate::Table::group_rows).
    #[must_use]
    pub fn with_rows(self, rows: Range<usize>) -> Self {
        Self { rows: Some(rows), ..self }
    }

    /// Sets the most rows in a batch, which is at least one. A batch also ends with its group.
    #[must_use]
    pub fn with_batch_rows(self, rows: usize) -> Self {
        Self { batch_rows: Some(rows.max(1)), ..self }
    }

    /// Sets whether columns with offsets come as `Utf8View` and `BinaryView`. A value that a group
    /// stores once is then decoded once, and shared by its rows.
    #[must_use]
    pub fn with_views(self, has_views: bool) -> Self {
        Self { has_views, ..self }
    }

    /// Gives the string or binary column with that `name` in another such type, or as a dictionary.
    /// With `UInt32` keys, the batches of a group share the dictionary that it stores.
    #[must_use]
    pub fn with_type(mut self, name: impl Into<String>, data_type: DataType) -> Self {
        self.types.push((name.into(), data_type));
        self
    }

    /// Sets the threads of [`Scan::batches`](super::Scan::batches), as [`Options`](crate::Options::with_threads)
    /// does for writing. Each of several threads holds a decoded group, but a single one only a batch.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }
}

type Function = dyn Fn(&RecordBatch) -> Result<BooleanArray> + Send + Sync;

/// A caller's own test of rows.
#[derive(Clone)]
pub struct RowFunction(pub Arc<Function>);

impl fmt::Debug for RowFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("function")
    }
}
