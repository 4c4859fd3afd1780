//! Moves a column between the device and its other forms: [`Strings`](gfsst_strings::Strings) on the
//! host, and saved bytes in device memory.

mod host;
pub mod layout;
mod moves;
mod open;
mod save;
mod upload;
