//! Mixed data from the machine's own files, whose kind changes as often as in a tar archive.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};
use walkdir::WalkDir;

/// Each gives an equal share, and makes up for any before it that has too little.
const FOLDERS: [&str; 4] = ["/usr/include", "/usr/share", "/usr/bin", "/usr/lib"];
/// Smaller files take longer to open than to read, above all on a cold disk.
const LEAST_FILE_LEN: u64 = 16 << 10;
/// A file gives at most one byte in this many, so that no large library stands for all.
const LEAST_FILES: usize = 64;

/// Exactly `len` bytes. If the machine has too few, they repeat.
pub fn system_files(len: usize) -> Result<Vec<u8>> {
    join(&FOLDERS, len)
}

fn join(folders: &[impl AsRef<Path>], len: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(len);
    for (number, folder) in folders.iter().enumerate() {
        let end = len * (number + 1) / folders.len();
        // Any files will do, so those that cannot be read are passed over.
        for entry in WalkDir::new(folder).sort_by_file_name().into_iter().flatten() {
            let room = (end - bytes.len()).min(len.div_ceil(LEAST_FILES));
            if room == 0 {
                break;
            }
            if entry.metadata().is_ok_and(|file| file.is_file() && file.len() >= LEAST_FILE_LEN) {
                let file = File::open(entry.path());
                drop(file.and_then(|file| file.take(room as u64).read_to_end(&mut bytes)));
            }
        }
    }
    ensure!(len == 0 || !bytes.is_empty(), "found no files to make mixed data of");
    while bytes.len() < len {
        bytes.extend_from_within(..bytes.len().min(len - bytes.len()));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_the_start_of_each_large_file_and_repeats_to_the_length() {
        let folder = tempfile::tempdir().unwrap();
        for (name, len) in [("a", 20_000), ("b", 100), ("c", 20_000)] {
            std::fs::write(folder.path().join(name), name.repeat(len)).unwrap();
        }
        let folders = [&folder.path().join("missing"), folder.path()];
        assert_eq!(join(&folders, 128).unwrap(), b"aacc".repeat(32));
        assert!(join(&folders[..1], 128).is_err());
    }
}
