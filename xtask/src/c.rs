//! Installs the C library, and tests it as installed.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::built::Built;

const CRATE: &str = "crates/gfsst-c";
const CHECKS: &str = "-g -Wall -Wextra -Wpedantic -Werror -fsanitize=address,undefined \
                      -fno-sanitize-recover=all -pthread";

pub fn install(sh: &Shell, prefix: &Path) -> Result<()> {
    let prefix = std::path::absolute(prefix)?;
    copy_to(sh, &Built::by(sh, &["build", "--release", "--package", "gfsst-c"])?, &prefix)?;
    println!("installed; add {} to PKG_CONFIG_PATH", prefix.join("lib/pkgconfig").display());
    Ok(())
}

fn copy_to(sh: &Shell, built: &Built, prefix: &Path) -> Result<()> {
    let headers = sh.read_dir(format!("{CRATE}/include"))?;
    let files = (headers.into_iter().map(|header| (header, "include")))
        .chain(built.c_libraries().map(|library| (library, "lib")))
        .chain([(Path::new(CRATE).join("gfsst.pc"), "lib/pkgconfig")]);
    for (file, folder) in files {
        let folder = sh.create_dir(prefix.join(folder))?;
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let installed = folder.join(name.replace("gfsst_c.", "gfsst."));
        // Writing over a shared library would crash the programs that are using it.
        sh.remove_path(&installed)?;
        sh.copy_file(&file, installed)?;
    }
    Ok(())
}

/// Compiles and runs the test programs and the manual's examples, under AddressSanitizer.
pub fn test(sh: &Shell, built: &Built) -> Result<()> {
    let (prefix, emulator) = (crate::target_dir()?.join("c"), built.emulator_dir()?);
    copy_to(sh, built, &prefix)?;
    let tests = crate::root().join(CRATE).join("tests");
    let mut programs =
        Vec::from(["host.c", "strings.cpp", "device.cpp"].map(|name| tests.join(name)));
    programs.extend(write_examples(sh, &prefix)?);

    let _directory = sh.push_dir(&prefix);
    let _packages = sh.push_env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig"));
    let _cuda = sh.push_env("LIBRARY_PATH", &emulator);
    let _libraries =
        sh.push_env("LD_LIBRARY_PATH", std::env::join_paths([prefix.join("lib"), emulator])?);
    let shared = cmd!(sh, "pkg-config --cflags --libs gfsst").read()?;
    let fixed = cmd!(sh, "pkg-config --cflags --libs --static gfsst").read()?;
    let fixed = fixed.replace("-lgfsst", "-l:libgfsst.a");
    let builds = programs.iter().map(|program| (program, &shared)).chain([(&programs[0], &fixed)]);
    for (source, flags) in builds {
        let is_c = source.extension() == Some("c".as_ref());
        let (compiler, standard) = if is_c { ("cc", "-std=c99") } else { ("c++", "-std=c++17") };
        let flags = CHECKS.split_whitespace().chain(flags.split_whitespace());
        cmd!(sh, "{compiler} {standard} {source} {flags...} -lcuda -o program").run()?;
        cmd!(sh, "{prefix}/program").run()?;
    }
    Ok(())
}

/// Each block of C in the manual is a whole program.
fn write_examples(sh: &Shell, folder: &Path) -> Result<Vec<PathBuf>> {
    let manual = sh.read_file("docs/c.md")?;
    let examples = manual.split("```").filter_map(|block| block.strip_prefix("c\n"));
    let write = |(number, example)| {
        let path = folder.join(format!("example-{number}.c"));
        Ok(sh.write_file(&path, example).map(|()| path)?)
    };
    examples.enumerate().map(write).collect()
}
