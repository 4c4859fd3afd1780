//! Compiles `kernels/` to the PTX that gfsst-gpu embeds.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;
use xshell::Shell;

use crate::nvrtc::{NamedFile, Nvrtc};
use crate::ptxas::{self, Resources};
use crate::wheels;

const KERNEL_DIR: &str = "kernels";
const PTX_DIR: &str = "crates/gfsst-gpu/ptx";
const HASHES: &str = "crates/gfsst-gpu/ptx/hashes.txt";
const FLAGS: [&str; 3] = ["--std=c++17", "--gpu-architecture=compute_75", "-lineinfo"];

/// Rewrites the PTX and its hashes, and prints what each kernel needs of a GPU.
pub fn compile(sh: &Shell) -> Result<()> {
    let nvrtc = Nvrtc::load(&wheels::NVRTC.fetch(sh)?)?;
    let headers = sources(sh, KERNEL_DIR, "cuh")?;
    // NVRTC puts the working directory before the file names in its line information.
    let machine_path = format!("\"{}/", std::env::current_dir()?.display());
    let mut modules = BTreeMap::new();
    for source in sources(sh, KERNEL_DIR, "cu")? {
        let ptx = nvrtc.compile(&source, &headers, &FLAGS)?.replace(&machine_path, "\"");
        let name = Path::new(&source.name).file_name().context("a file has no name")?;
        let path = Path::new(PTX_DIR).join(name).with_extension("ptx");
        ensure!(modules.insert(path, ptx).is_none(), "another module is named as {}", source.name);
    }
    sh.remove_path(PTX_DIR)?;
    for (path, ptx) in modules {
        sh.write_file(path, ptx)?;
    }
    sh.write_file(HASHES, hashes(sh)?)?;
    ptxas::print_table(&resources(sh)?);
    Ok(())
}

/// What each kernel of the committed PTX needs of a GPU.
pub fn resources(sh: &Shell) -> Result<Vec<Resources>> {
    ptxas::resources(sh, PTX_DIR, &sources(sh, PTX_DIR, "ptx")?)
}

/// Fails if a source, a flag or the PTX has changed since [`compile`]. Needs no compiler.
pub fn check(sh: &Shell) -> Result<()> {
    let (recorded, current) = (sh.read_file(HASHES)?, hashes(sh)?);
    let mut changed: Vec<&str> = (lines_only_in(&current, &recorded))
        .chain(lines_only_in(&recorded, &current))
        .filter_map(|line| Some(line.split_once("  ")?.1))
        .collect();
    changed.sort_unstable();
    changed.dedup();
    ensure!(
        changed.is_empty(),
        "the PTX is out of date; run `cargo xtask ptx`. Changed: {}",
        changed.join(", ")
    );
    println!("The PTX is current.");
    Ok(())
}

fn lines_only_in<'a>(text: &'a str, other: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter(move |line| !other.lines().any(|other| other == *line))
}

fn hashes(sh: &Shell) -> Result<String> {
    let compiler = format!("{} {}", wheels::NVRTC.requirement, FLAGS.join(" "));
    let mut inputs = vec![NamedFile { name: "compiler and flags".into(), text: compiler }];
    for (folder, extension) in [(KERNEL_DIR, "cuh"), (KERNEL_DIR, "cu"), (PTX_DIR, "ptx")] {
        inputs.extend(sources(sh, folder, extension)?);
    }
    let line =
        |NamedFile { name, text }| format!("{}  {name}\n", sha1_smol::Sha1::from(text).digest());
    Ok(inputs.into_iter().map(line).collect())
}

/// The files under `folder` with `extension`, each named by its path from there, in order.
fn sources(sh: &Shell, folder: &str, extension: &str) -> Result<Vec<NamedFile>> {
    let (folder, mut sources) = (sh.current_dir().join(folder), Vec::new());
    for entry in WalkDir::new(&folder).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension() == Some(extension.as_ref()) {
            let name = path.strip_prefix(&folder)?.to_string_lossy().into_owned();
            sources.push(NamedFile { name, text: sh.read_file(path)? });
        }
    }
    Ok(sources)
}
