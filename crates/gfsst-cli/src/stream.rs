//! Standard input, output and error as plain files, with no buffer that reads ahead or cuts at lines.

use std::fs::File;
use std::io;
#[cfg(not(windows))]
pub use std::os::fd::AsFd as Stream;
#[cfg(windows)]
pub use std::os::windows::io::AsHandle as Stream;

/// The name of standard input or standard output on the command line.
pub const STANDARD_STREAM: &str = "-";

pub fn as_file(stream: impl Stream) -> io::Result<File> {
    #[cfg(not(windows))]
    let borrowed = stream.as_fd();
    #[cfg(windows)]
    let borrowed = stream.as_handle();
    Ok(borrowed.try_clone_to_owned()?.into())
}
