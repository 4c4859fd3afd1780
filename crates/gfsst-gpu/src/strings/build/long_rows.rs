//! Queues the kernels that share the bytes of long rows among warps. `long_rows.cuh` explains them.
//!
//! Each step does nothing if the host knows that the column has no such row.
//!
//! Two long rows that differ could, by a chance of about one in 2<sup>64</sup>, have the same randomly
//! seeded hash. That is noticed, and their part goes without a dictionary.

use gfsst_core::Result;

use super::launch::{Launcher, Workspace, fill};
use super::layout::{BuildParams, CHUNK_ROW_LEN};
use crate::driver::{Kernel, Module, module};

static MODULE: Module = module!("build_long_rows");
static HASH_LONG_ROWS: Kernel<BuildParams> = Kernel::new(&MODULE, "hash_long_rows");
pub static COMPARE_LONG_ROWS: Kernel<BuildParams> = Kernel::new(&MODULE, "compare_long_rows");
pub static COPY_LONG_VALID_ROWS: Kernel<BuildParams> = Kernel::new(&MODULE, "copy_long_valid_rows");
pub static COPY_LONG_DISTINCT_ROWS: Kernel<BuildParams> =
    Kernel::new(&MODULE, "copy_long_distinct_rows");

impl Launcher<'_> {
    /// Makes room for a word for each long row. The kernels that select or hash rows need it.
    pub fn reserve_long_rows(&mut self) -> Result<()> {
        let len = self.chunks() * size_of::<u64>();
        let Workspace { params, for_long_rows, .. } = &mut *self.workspace;
        for_long_rows.reserve(self.stream, len.next_multiple_of(16)).map(|at| params.long_rows = at)
    }

    /// Leaves the hash of each long row in its word.
    pub fn hash_long_rows(&mut self) -> Result<()> {
        self.reserve_long_rows()?;
        let (address, len) = (self.workspace.params.long_rows, self.chunks() * size_of::<u64>());
        // SAFETY: that is the memory just reserved.
        unsafe { fill(self.stream, address, len, 0) }?;
        self.by_chunk(&HASH_LONG_ROWS)
    }

    /// Launches a warp for each chunk.
    pub fn by_chunk(&self, kernel: &Kernel<BuildParams>) -> Result<()> {
        // SAFETY: the rows are lent, their offsets were checked, and the words have been reserved.
        unsafe { self.stream.launch(kernel, self.chunks(), &self.workspace.params) }
    }

    fn chunks(&self) -> usize {
        if self.may_have_long_rows { self.kept_len / CHUNK_ROW_LEN + self.draft_count() } else { 0 }
    }
}
