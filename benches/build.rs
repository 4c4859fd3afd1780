//! Lets `gfsst-bench` see which kernels it launches, and tells it which there are.

use std::{fs, io};

const PTX_DIR: &str = "../crates/gfsst-gpu/ptx";

fn main() -> io::Result<()> {
    // `src/main.rs` has the wrapper.
    println!("cargo::rustc-link-arg-bin=gfsst-bench=-Wl,--wrap=dlsym");

    println!("cargo::rerun-if-changed={PTX_DIR}");
    let mut kernels = Vec::new();
    for file in fs::read_dir(PTX_DIR)? {
        let text = fs::read_to_string(file?.path())?;
        let names = text.lines().filter_map(|line| line.split_once(".entry ")?.1.split_once('('));
        kernels.extend(names.map(|(name, _)| name.to_owned()));
    }
    kernels.sort();
    println!("cargo::rustc-env=GFSST_KERNELS={}", kernels.join(" "));
    Ok(())
}
