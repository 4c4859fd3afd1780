//! The choice of backend, with a driver and without.

use crate::folder::{Folder, Run, compress, text};

#[test]
fn with_no_gpu_auto_uses_the_cpu_and_gpu_says_what_is_missing() {
    let data = text(1, 100_000);
    let folder = Folder::with(&[("a", &data), ("b.gfsst", &compress(&data))]);
    // Where there is a driver, this hides its devices.
    let run = |args| Run::of(folder.command(args).env("CUDA_VISIBLE_DEVICES", "-1"));
    assert!(run("--backend auto -c a").succeeds() == compress(&data));
    assert!(run("--backend auto -dc b.gfsst").succeeds() == data);
    for args in ["--backend gpu a", "--backend gpu -d b.gfsst"] {
        run(args).exits(1, &["gfsst: no usable GPU: "]);
    }
    assert_eq!(folder.names(), ["a", "b.gfsst"]);
}
