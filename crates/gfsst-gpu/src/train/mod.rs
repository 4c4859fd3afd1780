//! Cuts and training on the device, with the results of the CPU's trainer in gfsst-core.

mod column;
mod cuts;
mod layout;
mod tables;

use gfsst_core::Level;

pub use self::column::ListedColumns;
pub use self::cuts::queue_cuts;
pub use self::tables::Training;

/// Whether the device trains at `level`. The rounds of `Best` do not fit its shared memory.
pub fn runs_on_device(level: Level) -> bool {
    level != Level::Best
}
