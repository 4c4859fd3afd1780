//! Queues the kernels that find where windows are cut.

use gfsst_codec::train::piece_len;
use gfsst_core::Result;

use super::layout::{CLUSTER_PIECES, CUT_THREADS, CutParams};
use crate::Stream;
use crate::common::layout::Stamps;
use crate::driver::{Kernel, Module, module};

static MODULE: Module = module!("cut");
static MERGE_CLUSTERS: Kernel<CutParams> = Kernel::new(&MODULE, "merge_clusters");
static CUT_WINDOWS: Kernel<CutParams> = Kernel::new(&MODULE, "cut_windows");

/// Beyond this many groups, a long window among many short ones does not get one for each cluster.
const AMPLE_GROUPS: usize = 2048;

/// Queues the cuts of `count` windows of at most `longest` bytes, at the default level.
///
/// Each window gets 16 words at `cuts`, with a bit for each piece that starts a segment.
///
/// # Safety
///
/// Until that is done, `spans` and `windows` must hold each window's `Span` and `WindowJob`, the
/// input must be readable, and the slots and the cuts must be writable.
pub unsafe fn queue_cuts(
    stream: Stream,
    stamps: Stamps,
    [spans, windows, cuts]: [u64; 3],
    count: usize,
    longest: usize,
) -> Result<()> {
    let clusters = longest.div_ceil(CLUSTER_PIECES * piece_len(longest));
    let each = clusters.min(AMPLE_GROUPS.div_ceil(count));
    let params =
        CutParams { stamps, spans, windows, cuts, groups_per_window: each as u32, unused: 0 };
    // SAFETY: the caller's promise.
    unsafe {
        stream.launch_groups(&MERGE_CLUSTERS, count * each, CUT_THREADS, &params)?;
        stream.launch_groups(&CUT_WINDOWS, count, CUT_THREADS, &params)
    }
}
