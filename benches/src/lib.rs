//! Data sets, peers and runners for measuring and validating gfsst.

mod bench;
mod case;
mod cycles;
pub mod data;
mod gpu;
pub mod harness;
mod level;
mod mismatch;
mod once;
pub mod peers;
mod report;
mod survey;
mod validate;

pub use bench::BenchArgs;
pub use gpu::Device;
pub use gpu::launches::intercept;
pub use level::LEVELS;
pub use once::OnceArgs;
pub use survey::{SurveyArgs, WorkerArgs};
pub use validate::ValidateArgs;

/// Compiles the manual's examples. It is here because published crates cannot reach `docs`.
#[cfg(doctest)]
#[doc = include_str!("../../docs/library.md")]
struct LibraryManual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/gpu.md")]
struct GpuManual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/queries.md")]
struct QueriesManual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/strings.md")]
struct StringsManual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/columns.md")]
struct ColumnsManual;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
