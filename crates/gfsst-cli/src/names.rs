//! What messages call a file.

use std::path::Path;

/// `path` with any control characters escaped, so that it cannot drive a terminal.
pub fn printable(path: &Path) -> String {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    path.to_string_lossy().chars().map(escape).collect()
}
