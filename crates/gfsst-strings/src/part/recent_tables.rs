//! The tables of small parts, which do not keep their own.
//!
//! A table that is ready to decode takes 10 KB or more, which is several times the size of a small
//! part. So each thread keeps the few that it used last, and loads any other from the part's data.

use std::cell::RefCell;

use super::{PAGE_LEN, Part, ValueTable};
use crate::Codec;

/// A part with less data than this keeps no table.
const SMALL_PART_LEN: usize = 2 * PAGE_LEN;
const RECENT_TABLES: usize = 8;

thread_local! {
    /// Each table after its stored form, with the last to be loaded first.
    static RECENT: RefCell<Vec<(Vec<u8>, ValueTable)>> = const { RefCell::new(Vec::new()) };
}

impl Part {
    /// Whether the part is large enough to keep its table once that is loaded.
    pub fn keeps_table(&self) -> bool {
        self.outline.codec == Codec::Plain || self.data_len >= SMALL_PART_LEN
    }

    /// The part's table from the bytes of its section, or `None` if they are malformed.
    pub fn load_table(&self, stored: &[u8]) -> Option<ValueTable> {
        let codec = self.outline.codec;
        let load = || ValueTable::from_bytes(codec, stored);
        if self.keeps_table() {
            return load();
        }
        let find_or_load = |recent: &RefCell<Vec<(Vec<u8>, ValueTable)>>| {
            let mut recent = recent.borrow_mut();
            let found =
                recent.iter().find(|(bytes, table)| table.codec() == codec && bytes == stored);
            if let Some((_, table)) = found {
                return Some(table.clone());
            }
            let table = load()?;
            recent.truncate(RECENT_TABLES - 1);
            recent.insert(0, (stored.to_vec(), table.clone()));
            Some(table)
        };
        // A thread that is ending may have dropped its list already.
        RECENT.try_with(find_or_load).unwrap_or_else(|_| load())
    }
}
