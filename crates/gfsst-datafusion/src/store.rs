//! Opens tables in an object store, and keeps their indexes in DataFusion's cache of file metadata.

use std::any::Any;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use datafusion::common::HashMap;
use datafusion::error::Result;
use datafusion::execution::cache::cache_manager::{
    CachedFileMetadataEntry, FileMetadata, FileMetadataCache,
};
use gfsst_table::{Fetch, Fetching, Table};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore};

use crate::external;

/// About how many bytes an opened table holds for each byte of its index.
const MEMORY_PER_INDEX_BYTE: usize = 4;

/// The table in `object`.
pub async fn open(
    store: &Arc<dyn ObjectStore>,
    object: &ObjectMeta,
    cache: &FileMetadataCache,
) -> Result<Table> {
    let path = &object.location;
    // The cache knows only paths, which two stores may share.
    if let Some(entry) = cache.get(path).filter(|entry| entry.meta == *object)
        && let Some(opened) = entry.file_metadata.as_any().downcast_ref::<Opened>()
        && Arc::ptr_eq(&opened.store, store)
    {
        return Ok(opened.table.clone());
    }
    let table = Table::open_async(Object { store: store.clone(), path: path.clone() }, object.size);
    let table =
        table.await.map_err(|error| external(error).context(format!("cannot open {path}")))?;
    let opened = Arc::new(Opened { store: store.clone(), table: table.clone() });
    cache.put(path, CachedFileMetadataEntry::new(object.clone(), opened));
    Ok(table)
}

struct Object {
    store: Arc<dyn ObjectStore>,
    path: Path,
}

impl Fetch for Object {
    fn fetch<'a>(&'a self, ranges: &'a [Range<u64>]) -> Fetching<'a> {
        Box::pin(async { self.store.get_ranges(&self.path, ranges).await.map_err(io::Error::from) })
    }
}

struct Opened {
    store: Arc<dyn ObjectStore>,
    table: Table,
}

impl FileMetadata for Opened {
    fn as_any(&self) -> &dyn Any {
        self
    }

    fn memory_size(&self) -> usize {
        MEMORY_PER_INDEX_BYTE * self.table.index_len() as usize
    }

    fn extra_info(&self) -> HashMap<String, String> {
        HashMap::new()
    }
}
