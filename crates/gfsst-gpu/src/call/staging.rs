//! Pinned memory from which kernels read their jobs.
//!
//! A call's jobs must stay until it ends, and the next call may not wait for that. So calls take
//! consecutive parts of a page, and a full page is set aside until its last reader has ended.

use bytemuck::Pod;
use gfsst_core::Result;

use crate::Stream;
use crate::driver::{Completion, Event, Pinned};

/// Holds the jobs of hundreds of small calls.
const MIN_PAGE_WORDS: usize = 8 << 10;

pub struct Staging {
    done: Completion,
    page: Pinned<u64>,
    used: usize,
    set_aside: Vec<(Pinned<u64>, Event)>,
}

/// One call's part of a page.
pub struct Stage<'a>(&'a mut [u64]);

impl Staging {
    pub fn new(done: &Completion) -> Self {
        Self { done: done.clone(), page: Pinned::new(done), used: 0, set_aside: Vec::new() }
    }

    /// Starts the page anew, once all calls have ended.
    pub fn clear(&mut self) {
        self.used = 0;
    }

    /// `len` bytes for a call on `stream`, which already follows all earlier calls.
    pub fn take(&mut self, stream: Stream, len: usize) -> Result<Stage<'_>> {
        let words = len.div_ceil(size_of::<u64>());
        if self.used + words > self.page.len() {
            self.turn_page(stream, words)?;
        }
        self.used += words;
        Ok(Stage(&mut self.page[self.used - words..self.used]))
    }

    fn turn_page(&mut self, stream: Stream, words: usize) -> Result<()> {
        let is_free = |(page, read): &(Pinned<u64>, Event)| {
            page.len() >= words && read.is_done().unwrap_or(false)
        };
        let free = match self.set_aside.iter().position(is_free) {
            Some(free) => free,
            None => {
                let mut page = Pinned::new(&self.done);
                page.resize(words.max(MIN_PAGE_WORDS).next_power_of_two())?;
                self.set_aside.push((page, Event::new(self.done.gpu())?));
                self.set_aside.len() - 1
            }
        };
        let (page, read) = &mut self.set_aside[free];
        read.record(stream)?;
        std::mem::swap(page, &mut self.page);
        self.used = 0;
        Ok(())
    }
}

impl<'a> Stage<'a> {
    /// Writes `items`, which are made of whole words, and returns them where the device reads them.
    pub fn put<T: Pod>(&mut self, items: impl ExactSizeIterator<Item = T>) -> &'a [T] {
        let words = items.len() * size_of::<T>() / size_of::<u64>();
        let place = self.0.split_off_mut(..words).expect("the call has asked for enough");
        let place: &mut [T] = bytemuck::cast_slice_mut(place);
        place.iter_mut().zip(items).for_each(|(place, item)| *place = item);
        place
    }
}
