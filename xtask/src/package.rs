//! Checks the published crates as their users get them.

use std::path::Path;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::CARGO;

const LIBRARIES: [&str; 8] = [
    "gfsst-codec",
    "gfsst-core",
    "gfsst-strings",
    "gfsst-gpu",
    "gfsst-pipeline",
    "gfsst-arrow",
    "gfsst-table",
    "gfsst",
];
const VERSION: &str = env!("CARGO_PKG_VERSION");
const REQUIRED_FILES: [&str; 3] = ["README.md", "LICENSE-MIT", "LICENSE-APACHE"];

fn published() -> impl Iterator<Item = &'static str> {
    LIBRARIES.into_iter().chain(["gfsst-cli"])
}

/// Checks each library alone, with and without its features, and what the packages hold.
pub fn check(sh: &Shell) -> Result<()> {
    for library in LIBRARIES {
        for features in [None, Some("--no-default-features")] {
            cmd!(sh, "{CARGO} clippy --package {library} {features...} -- -D warnings").run()?;
        }
    }
    for feature in ["arrow", "streams", "gpu", "table"] {
        cmd!(sh, "{CARGO} clippy --package gfsst --features {feature} -- -D warnings").run()?;
    }
    let packages = published().flat_map(|name| ["--package", name]);
    // Cargo's own check would build against the copy of each sibling that it unpacked last time.
    cmd!(sh, "{CARGO} package --allow-dirty --no-verify {packages...}").run()?;
    for name in published() {
        let archive = archive(name)?;
        let listing = cmd!(sh, "tar -tzf {archive}").read()?;
        let holds = |start: &str| {
            listing.lines().any(|file| file.starts_with(&format!("{name}-{VERSION}/{start}")))
        };
        let is_for_users = LIBRARIES.contains(&name) && name != "gfsst-codec";
        let example = is_for_users.then_some("examples/");
        for wanted in REQUIRED_FILES.into_iter().chain(example) {
            ensure!(holds(wanted), "the package of {name} has no {wanted}");
        }
    }
    let target = crate::target_dir()?;
    let (folder, _target) = (target.join("package"), sh.push_env("CARGO_TARGET_DIR", target));
    let patches = &unpack(sh, &folder)?;
    // These two depend on all the others.
    for (name, features) in [("gfsst", Some("--features=arrow,gpu")), ("gfsst-cli", None)] {
        let manifest = folder.join(format!("{name}-{VERSION}/Cargo.toml"));
        cmd!(sh, "{CARGO} check --quiet --manifest-path {manifest} {features...} {patches...}")
            .run()?;
    }
    Ok(())
}

/// Unpacks the packages in `folder`, and returns the arguments that make cargo use those.
fn unpack(sh: &Shell, folder: &Path) -> Result<Vec<String>> {
    let mut patches = Vec::new();
    for name in published() {
        let (archive, path) = (archive(name)?, folder.join(format!("{name}-{VERSION}")));
        sh.remove_path(&path)?;
        cmd!(sh, "tar -xzmf {archive} -C {folder}").run()?;
        patches.extend(["--config".into(), format!("patch.crates-io.{name}.path={path:?}")]);
    }
    Ok(patches)
}

fn archive(name: &str) -> Result<std::path::PathBuf> {
    Ok(crate::target_dir()?.join(format!("package/{name}-{VERSION}.crate")))
}

/// Does [`check`]; then, outside the checkout, installs the command from git and from the packages,
/// and builds a new crate on each of the three main libraries.
pub fn install(sh: &Shell) -> Result<()> {
    check(sh)?;
    let outside = sh.create_temp_dir()?;
    let _directory = sh.push_dir(outside.path());
    let _target = sh.push_env("CARGO_TARGET_DIR", crate::target_dir()?.join("install"));
    let (root, patches) = (crate::root(), &unpack(sh, outside.path())?);
    sh.copy_file(root.join("README.md"), "input")?;

    cmd!(sh, "{CARGO} install --debug --root git --git file://{root} gfsst-cli").run()?;
    cmd!(sh, "{CARGO} install --debug --root packaged --path gfsst-cli-{VERSION} {patches...}")
        .run()?;
    for installed in ["git", "packaged"] {
        let gfsst = outside.path().join(installed).join("bin/gfsst");
        let frame = cmd!(sh, "{gfsst} -c input").output()?.stdout;
        let restored = cmd!(sh, "{gfsst} -dc").stdin(frame).output()?.stdout;
        ensure!(restored == sh.read_binary_file("input")?, "the {installed} gfsst is wrong");
    }

    for library in ["gfsst", "gfsst-core", "gfsst-pipeline"] {
        let manifest = write_user_crate(sh, library)?;
        let manifest = Path::new(&manifest);
        cmd!(sh, "{CARGO} run --manifest-path {manifest} {patches...}").run()?;
        let tree = cmd!(sh, "{CARGO} tree --manifest-path {manifest} {patches...}").read()?;
        ensure!(library == "gfsst-pipeline" || !tree.contains("cudarc"), "{library} needs cudarc");
    }
    Ok(())
}

/// Writes a program that round-trips the file `input` with `library`, and returns its manifest.
fn write_user_crate(sh: &Shell, library: &str) -> Result<String> {
    const MAIN: &str = r#"fn main() {
        let input = std::fs::read("input").unwrap();
        let frame = gfsst::compress(&input).unwrap();
        assert!(frame.len() < input.len() && gfsst::decompress(&frame).unwrap() == input);
    }"#;
    let manifest = format!("uses-{library}/Cargo.toml");
    let text = format!(
        "[package]\nname = 'uses-{library}'\nedition = '2024'\n\
         [dependencies]\ngfsst = {{ package = '{library}', version = '{VERSION}' }}\n"
    );
    sh.write_file(&manifest, text)?;
    sh.write_file(format!("uses-{library}/src/main.rs"), MAIN)?;
    Ok(manifest)
}
