//! What frames, rows, strings and training share: the host's side of `kernels/common/`.

pub mod encode_table;
pub mod layout;
pub mod shared;
pub mod tables;
pub mod transfer;
