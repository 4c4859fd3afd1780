//! The survey's generated data. Each input is made once, and kept in a file for later workers.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::event::Event;
use crate::data::{Dataset, Kind};

/// A kind of data and its length.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Input(pub Kind, pub usize);

impl Input {
    /// Its name in results, such as `mixed 256MiB`.
    pub fn name(self) -> String {
        format!("{} {}", self.0.name(), size_name(self.1))
    }

    /// The arguments with which `once` makes the same data.
    pub fn arguments(self) -> String {
        format!("--kind {} --size {}", self.0.name(), size_name(self.1))
    }
}

/// `len` in the largest unit that divides it.
pub fn size_name(len: usize) -> String {
    let units = [(1_000_000_000, "GB"), (1 << 20, "MiB"), (1_000_000, "MB"), (1 << 10, "KiB")];
    match units.into_iter().chain([(1000, "KB")]).find(|(unit, _)| len.is_multiple_of(*unit)) {
        Some((unit, name)) => format!("{}{name}", len / unit),
        None => len.to_string(),
    }
}

pub struct Inputs<'a> {
    folder: &'a Path,
}

impl<'a> Inputs<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self { folder }
    }

    pub fn path(&self, input: Input) -> Result<PathBuf> {
        let path = self.folder.join(input.name());
        if !path.exists() {
            // A worker that is killed must not leave half an input under the final name.
            let unfinished = self.folder.join("unfinished");
            let generate = || anyhow::Ok(fs::write(&unfinished, input.0.generate(input.1)?)?);
            Event::prepare(&format!("Generating {}", input.name()), generate)?;
            fs::rename(unfinished, &path)?;
        }
        Ok(path)
    }

    pub fn open(&self, input: Input) -> Result<Dataset> {
        Ok(Dataset::open_all(&[self.path(input)?])?.remove(0))
    }
}
