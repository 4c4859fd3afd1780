//! Tests of the `gfsst-bench` program.

mod command;
mod survey;

use std::process::Command;

use tempfile::TempDir;

/// A folder with the files `data/a` and `data/b`.
fn workspace() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("data")).unwrap();
    for (name, rows) in [("data/a", 3000), ("data/b", 500)] {
        let text: String =
            (0..rows).map(|row| format!("order {} is on its way\n", row * row)).collect();
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

/// Returns all that the program printed, after checking its exit code. Programs in `bin`
/// come before the system's.
fn run(folder: &TempDir, arguments: &str, code: i32) -> String {
    let system = std::env::var_os("PATH").unwrap();
    let path = [folder.path().join("bin")].into_iter().chain(std::env::split_paths(&system));
    let output = Command::new(env!("CARGO_BIN_EXE_gfsst-bench"))
        .args(arguments.split(' '))
        .current_dir(folder)
        .env("LD_LIBRARY_PATH", gfsst_emulator::library_dir())
        .env("PATH", std::env::join_paths(path).unwrap())
        .env("GFSST_NVCOMP", "./no-nvcomp.so")
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{text}");
    text
}
