//! [`Strings`](gfsst_strings::Strings) in device memory.

mod arrow;
mod build;
mod column;
mod directory;
mod layout;
mod load;
mod read;
mod rows;

pub use self::arrow::ArrowDeviceArray;
pub use self::build::DeviceBuilder;
pub use self::column::DeviceStrings;
pub use self::read::{DeviceMaskMut, DeviceReader, DeviceRowsMut, Extent, Form, Selection};
pub use self::rows::DeviceRows;
