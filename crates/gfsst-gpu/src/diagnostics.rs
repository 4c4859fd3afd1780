//! Shows and steers what calls ask of the GPU, for tests and benchmarks.
//!
//! Nothing here changes a result. It follows the kernels, so it may change between releases.
//!
//! ```
//! use gfsst_gpu::diagnostics::count_calls;
//!
//! let (sum, counts) = count_calls(|| 1 + 1);
//! assert_eq!((sum, counts.launches, counts.waits), (2, 0, 0));
//! ```

pub use crate::driver::{CallCounts, count_calls};
pub use crate::tuning::{Spread, force_spread};
