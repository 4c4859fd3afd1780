//! The `validate` command.

mod frames;

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::data::{Dataset, tpch_comments};
use crate::level::LEVELS;

/// The arguments of `gfsst-bench validate`.
#[derive(clap::Args)]
pub struct ValidateArgs {
    /// Files, or folders of them, to check after the built-in inputs
    #[arg(value_name = "FILE|DIR")]
    paths: Vec<PathBuf>,
}

impl ValidateArgs {
    /// Stops at the first difference.
    pub fn run(&self) -> Result<()> {
        let files = Dataset::open_all(&self.paths)?;
        let mut inputs = vec![Dataset::new("tpch-comments", tpch_comments(1 << 20))];
        inputs.extend(files);
        for (name, level) in LEVELS {
            let mut backends = frames::Backends::new(level)?;
            for input in &inputs {
                backends
                    .cross(input.bytes())
                    .with_context(|| format!("{}, level {name}", input.name))?;
            }
        }
        println!("All agree.");
        Ok(())
    }
}
