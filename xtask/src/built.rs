//! Finds what cargo has built.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::Value;
use xshell::{Shell, cmd};

use crate::CARGO;

/// Cargo's messages about one build.
pub struct Built(Vec<Value>);

impl Built {
    /// The build of `cargo test --workspace`, which the tests of other languages share.
    pub fn for_tests(sh: &Shell) -> Result<Self> {
        Self::by(sh, &["test", "--workspace", "--no-run"])
    }

    pub fn by(sh: &Shell, arguments: &[&str]) -> Result<Self> {
        let messages =
            cmd!(sh, "{CARGO} {arguments...} --quiet --message-format json-render-diagnostics");
        Ok(Self(messages.read()?.lines().map(serde_json::from_str).collect::<Result<_, _>>()?))
    }

    /// The folder that holds the emulator as `libcuda.so`.
    pub fn emulator_dir(&self) -> Result<PathBuf> {
        let folder = self.of("gfsst-emulator").find_map(|message| message["out_dir"].as_str());
        folder.map(PathBuf::from).context("cargo did not say where it built the emulator")
    }

    /// The C library, shared and static.
    pub fn c_libraries(&self) -> impl Iterator<Item = PathBuf> {
        let is_library = |message: &&Value| message["target"]["name"] == "gfsst_c";
        let files = self.of("gfsst-c#").filter(is_library);
        let files = files.filter_map(|message| message["filenames"].as_array()).flatten();
        let is_for_c = |file: &&str| !file.ends_with(".rlib") && !file.ends_with(".rmeta");
        files.filter_map(Value::as_str).filter(is_for_c).map(PathBuf::from)
    }

    fn of(&self, package: &str) -> impl Iterator<Item = &Value> {
        let is_of = move |id: &str| id.contains(package);
        self.0.iter().filter(move |message| message["package_id"].as_str().is_some_and(is_of))
    }
}
