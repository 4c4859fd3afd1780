//! All the inputs of a run. They are found before any work starts, so that no output can be one.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Error, Result};
use walkdir::{DirEntry, WalkDir};

use crate::args::Args;
use crate::identity::FileId;
use crate::input::{is_stdin, name};
use crate::joined;
use crate::names::printable;
use crate::report;
use crate::stream::{self, STANDARD_STREAM};

pub const SUFFIX: &str = ".gfsst";

pub fn has_suffix(path: &Path) -> bool {
    path.extension().is_some_and(|extension| *extension == SUFFIX[1..])
}

#[derive(Default)]
pub struct Files {
    pub paths: Vec<PathBuf>,
    /// Those, and the table, by what they are.
    by_id: HashMap<FileId, PathBuf>,
    /// Why some of a folder's files are missing from `paths`.
    failures: Vec<Error>,
}

impl Files {
    pub fn find(args: &Args) -> Self {
        let mut files = Self::default();
        if args.files.is_empty() {
            files.paths.push(STANDARD_STREAM.into());
        }
        for path in &args.files {
            if args.recursive && !is_stdin(path) && path.is_dir() {
                files.walk(args, path);
            } else {
                files.paths.push(path.clone());
            }
        }
        for path in &files.paths {
            let id = if is_stdin(path) { FileId::of_stream(io::stdin()) } else { FileId::at(path) };
            files.by_id.extend(id.map(|id| (id, path.clone())));
        }
        files
            .by_id
            .extend(args.table.iter().flat_map(|path| Some((FileId::at(path)?, path.clone()))));
        files
    }

    /// The input that `id` is, if it is one.
    pub fn with_id(&self, id: Option<FileId>) -> Option<&Path> {
        self.by_id.get(&id?).map(PathBuf::as_path)
    }

    /// Reports each file that fails, and goes on with the rest.
    pub fn for_each(&self, mut work: impl FnMut(&Path) -> Result<()>) -> ExitCode {
        let mut code = self.report_failures().unwrap_or(ExitCode::SUCCESS);
        for path in &self.paths {
            if let Err(error) = work(path).map_err(joined::explain).with_context(|| name(path)) {
                code = report::failure(&error);
            }
        }
        code
    }

    /// Returns the exit code if a message would be written into an input that holds data.
    pub fn refuse_input_as_stderr(&self) -> Option<ExitCode> {
        let stderr = stream::as_file(io::stderr()).ok()?;
        let input = self
            .with_id(FileId::of(&stderr))
            .filter(|_| stderr.metadata().is_ok_and(|m| m.len() > 0))?;
        // Not even this message may go there.
        if let Ok(mut terminal) = File::options().write(true).open("/dev/tty") {
            let _ = writeln!(terminal, "gfsst: standard error is the input {}", printable(input));
        }
        Some(report::failure_code().into())
    }

    /// Says which folders could not be read, and returns the exit code if there were any.
    pub fn report_failures(&self) -> Option<ExitCode> {
        self.failures.iter().fold(None, |_, error| Some(report::failure(error)))
    }

    /// Adds the regular files under `folder` that are to be converted, in order of their names.
    fn walk(&mut self, args: &Args, folder: &Path) {
        let streams = [FileId::of_stream(io::stdout()), FileId::of_stream(io::stderr())];
        let skip = |entry: &DirEntry, why| {
            tracing::warn!("gfsst: {}: skipped, since {why}", printable(entry.path()));
        };
        for entry in WalkDir::new(folder).min_depth(1).sort_by_file_name() {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) if has_suffix(entry.path()) != args.reads_compressed() => {}
                Ok(entry) if !entry.file_type().is_file() => {
                    skip(&entry, "it is not a regular file");
                }
                Ok(entry)
                    if FileId::at(entry.path()).is_some_and(|id| streams.contains(&Some(id))) =>
                {
                    skip(&entry, "the command writes to it");
                }
                Ok(entry) => self.paths.push(entry.into_path()),
                Err(error) => {
                    let name = printable(error.path().unwrap_or(folder));
                    let cause = error.into_io_error().unwrap_or(io::ErrorKind::Other.into());
                    self.failures.push(Error::new(cause).context(name));
                }
            }
        }
    }
}
