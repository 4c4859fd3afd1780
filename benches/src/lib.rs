//! Data sets, peers and runners for measuring and validating gfsst.

mod bench;
mod cycles;
pub mod data;
pub mod harness;
mod level;
mod mismatch;
pub mod peers;
mod report;
mod validate;

pub use bench::BenchArgs;
pub use validate::ValidateArgs;
