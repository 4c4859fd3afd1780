//! Gathers what `gfsst-bench survey` needs on a machine that has a GPU, but no Rust and no network.

use std::path::Path;

use anyhow::{Result, ensure};
use walkdir::WalkDir;
use xshell::{Shell, cmd};

use crate::{CARGO, python, wheels};

/// It is inside the working tree even when cargo builds elsewhere, so that both travel together.
const KIT: &str = "target/gpu-kit";
/// For the kit and the working tree together, as some machines take an upload of only 64 MiB.
const MOST_BYTES: u64 = 60 << 20;
/// Stands in the kit for `gfsst-bench`. It unpacks that beside itself, which is where the survey looks for the kit.
const LAUNCHER: &str = r#"#!/bin/sh
set -e
program="$0.unpacked"
if ! [ "$program" -nt "$0.gz" ]; then
    gzip -dc "$0.gz" > "$program.$$"
    chmod +x "$program.$$"
    mv "$program.$$" "$program"
fi
exec "$program" "$@"
"#;

pub fn build(sh: &Shell) -> Result<()> {
    cmd!(sh, "{CARGO} build --release --package gfsst-bench --package gfsst-cli")
        // The survey converts no Parquet, which would take much of the kit's room.
        .args(["--no-default-features", "--features", "gfsst-cli/gpu"])
        .args(["--bin", "gfsst-bench", "--bin", "gfsst"])
        .run()?;
    let wheel = python::wheel(sh, "release")?;

    let kit = crate::root().join(KIT);
    sh.remove_path(&kit)?;
    let scripts = sh.create_dir(kit.join("python"))?;
    for name in ["gfsst-bench", "gfsst"] {
        let program = crate::target_dir()?.join("release").join(name);
        cmd!(sh, "strip {program} -o {kit}/{name}").run()?;
    }
    // Packed, each program takes a third of the room. The survey unpacks the command.
    cmd!(sh, "gzip {kit}/gfsst-bench").run()?;
    sh.write_file(kit.join("gfsst-bench"), LAUNCHER)?;
    cmd!(sh, "chmod +x {kit}/gfsst-bench").run()?;
    cmd!(sh, "tar -czf {kit}/gfsst.tar.gz -C {kit} gfsst").run()?;
    sh.remove_path(kit.join("gfsst"))?;
    sh.copy_file(wheel, &kit)?;
    for file in sh.read_dir("benches/python")? {
        if file.extension() == Some("py".as_ref()) {
            sh.copy_file(file, &scripts)?;
        }
    }
    sh.copy_file(wheels::NVCOMP.fetch(sh)?, &kit)?;
    sh.copy_file(wheels::NVCOMP_LICENCE.fetch(sh)?, kit.join("LICENSE-nvcomp"))?;

    let (kit_bytes, tree_bytes) = (folder_bytes(&kit)?, working_tree_bytes(sh)?);
    let sizes = format!("{KIT} holds {}, and the working tree {}", mib(kit_bytes), mib(tree_bytes));
    let most = mib(MOST_BYTES);
    ensure!(kit_bytes + tree_bytes < MOST_BYTES, "{sizes}: together they must be under {most}");
    println!("{sizes}.");
    println!("Copy it to a machine with a GPU, and run `{KIT}/gfsst-bench survey` there.");
    Ok(())
}

fn folder_bytes(folder: &Path) -> Result<u64> {
    let files = WalkDir::new(folder).into_iter().map(|entry| Ok(entry?.metadata()?));
    files.map(|file: Result<_>| file.map(|file| if file.is_file() { file.len() } else { 0 })).sum()
}

/// The size of the files that git tracks, and of those that it does not ignore.
fn working_tree_bytes(sh: &Shell) -> Result<u64> {
    let names = cmd!(sh, "git ls-files -z --cached --others --exclude-standard").read()?;
    // A tracked file may have been deleted.
    let files = names.split_terminator('\0').flat_map(|name| crate::root().join(name).metadata());
    Ok(files.map(|file| file.len()).sum())
}

fn mib(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}
