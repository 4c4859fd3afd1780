//! Copies the data of parts between a column and its saved form, and computes the checksums of its pages.

use gfsst_core::Result;
use gfsst_strings::format::Outline;

use super::layout::{PagesParams, PartMove};
use crate::Stream;
use crate::call::reserve;
use crate::driver::{Completion, Kernel, Mirror, Module, module};

pub static MODULE: Module = module!("move_parts");
static COPY_PAGES: Kernel<PagesParams> = Kernel::new(&MODULE, "copy_pages");

pub struct Moves {
    list: Vec<PartMove>,
    pages: usize,
    on_device: Mirror<PartMove>,
}

impl Moves {
    /// No moves yet, for a call that ends with `done`.
    pub fn new(done: &Completion) -> Self {
        Self { list: Vec::new(), pages: 0, on_device: Mirror::new(done) }
    }

    /// The pages of the moves so far.
    pub fn pages(&self) -> usize {
        self.pages
    }

    /// Adds a part, whose checksums go to the address `checksums`.
    pub fn add(&mut self, outline: &Outline, [from, to]: [u64; 2], checksums: u64) -> Result<()> {
        reserve(&mut self.list, 1)?;
        let (len, first_page) = (outline.data_len() as u64, self.pages as u64);
        self.list.push(PartMove { from, to, len, first_page, checksums });
        self.pages += outline.page_count();
        Ok(())
    }

    /// # Safety
    ///
    /// Both sides of each move, and the room for its checksums, must be lent to the call.
    pub unsafe fn queue(&mut self, stream: Stream, is_loading: bool) -> Result<()> {
        let params = PagesParams {
            moves: self.on_device.send(stream, &self.list)?,
            pages: self.pages as u64,
            move_count: self.list.len() as u32,
            is_loading: is_loading.into(),
        };
        // SAFETY: the caller's promise.
        unsafe { stream.launch(&COPY_PAGES, self.pages, &params) }
    }
}
