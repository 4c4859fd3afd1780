//! The segments whose tables a lazy reader has loaded.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, PoisonError, RwLock};

use crate::frame::{OwnedSegment, Segment};
use crate::fsst::Decoder;

/// A checked segment, ready to decode.
pub(super) struct Loaded {
    pub segment: OwnedSegment,
    pub decoder: Decoder,
}

impl Loaded {
    pub fn new(segment: Segment) -> Self {
        Self { segment: OwnedSegment::new(segment), decoder: Decoder::compact(&segment.codebook()) }
    }

    fn memory(&self) -> usize {
        let segment = self.segment.get();
        size_of::<Self>() + segment.meta_len().max(segment.table_bytes().len())
    }
}

/// Drops the oldest first, so a hit writes nothing and threads share the lock.
pub(super) struct Cache {
    capacity: usize,
    entries: RwLock<Entries>,
}

#[derive(Default)]
struct Entries {
    by_number: HashMap<usize, Arc<Loaded>>,
    oldest_first: VecDeque<usize>,
    memory: usize,
}

impl Cache {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, entries: RwLock::default() }
    }

    pub fn get(&self, number: usize) -> Option<Arc<Loaded>> {
        self.entries.read().unwrap_or_else(PoisonError::into_inner).by_number.get(&number).cloned()
    }

    pub fn insert(&self, number: usize, loaded: &Arc<Loaded>) {
        let mut entries = self.entries.write().unwrap_or_else(PoisonError::into_inner);
        // Another thread may have loaded it meanwhile.
        if loaded.memory() > self.capacity || entries.by_number.contains_key(&number) {
            return;
        }
        entries.by_number.insert(number, Arc::clone(loaded));
        entries.oldest_first.push_back(number);
        entries.memory += loaded.memory();
        while entries.memory > self.capacity
            && let Some(oldest) = entries.oldest_first.pop_front()
        {
            entries.memory -= entries.by_number.remove(&oldest).map_or(0, |old| old.memory());
        }
    }
}
