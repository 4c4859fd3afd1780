#![doc = include_str!("../README.md")]

mod counting;
mod filter;
mod format;
mod function;
mod memory;
mod opener;
mod sink;
mod source;
mod statistics;
mod store;

use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::datasource::listing::{
    ListingOptions, ListingTable, ListingTableConfig, ListingTableUrl,
};
use datafusion::datasource::provider::DefaultTableFactory;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SessionStateBuilder;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::prelude::SessionContext;
pub use format::GfsstFormat;
pub use memory::MemoryTable;

use crate::counting::CountInScan;

/// The extension of a table's files, and the format's name in SQL.
const EXTENSION: &str = "gfsst";

/// Teaches `context` the format, for `CREATE EXTERNAL TABLE … STORED AS GFSST` and `COPY … TO 'name.gfsst'`,
/// and has it count repeated strings by their dictionary indices. A second call changes nothing.
///
/// # Errors
///
/// Whatever DataFusion reports.
pub fn register(context: &SessionContext) -> Result<()> {
    let state = context.state_ref();
    let mut state = state.write();
    if state.physical_optimizers().iter().any(|rule| rule.name() == CountInScan.name()) {
        return Ok(());
    }
    *state = SessionStateBuilder::new_from_existing(state.clone())
        .with_session_id(state.session_id().into())
        .with_table_factory(EXTENSION.to_uppercase(), Arc::new(DefaultTableFactory::new()))
        .with_physical_optimizer_rule(Arc::new(CountInScan))
        .build();
    state.register_file_format(Arc::new(GfsstFormat::default()), true)
}

/// The table in the file at `url`, or in the `.gfsst` files of the folder there. A URL may be a plain path.
///
/// Folders with names such as `year=2026` become columns. `INSERT` adds files to a folder. This also
/// calls [`register`].
///
/// # Errors
///
/// If there is no such file, or an index is damaged, or the files' schemas cannot be merged.
pub async fn open(context: &SessionContext, url: &str) -> Result<Arc<dyn TableProvider>> {
    register(context)?;
    let (state, url) = (context.state(), ListingTableUrl::parse(url)?);
    let extension = if url.is_collection() { format!(".{EXTENSION}") } else { String::new() };
    let options =
        ListingOptions::new(Arc::new(GfsstFormat::default())).with_file_extension(extension);
    let config = ListingTableConfig::new(url).with_listing_options(options);
    let config = config.infer_partitions_from_path(&state).await?.infer_schema(&state).await?;
    let cache = state.runtime_env().cache_manager.get_file_statistic_cache();
    Ok(Arc::new(ListingTable::try_new(config)?.with_cache(cache)))
}

/// `error` as one of DataFusion's, from which it can be downcast.
fn external(error: gfsst_table::Error) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}
