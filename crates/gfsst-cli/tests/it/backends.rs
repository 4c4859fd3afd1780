//! The choice of backend, with a driver and without.

use crate::folder::{Folder, Run, compress, text};

#[test]
fn with_no_gpu_auto_uses_the_cpu_and_gpu_says_what_is_missing() {
    let data = text(1, 100_000);
    let folder = Folder::with(&[("a", &data), ("b.gfsst", &compress(&data))]);
    // This hides a real driver's devices, and any stand-in for a driver.
    let run = |args| {
        Run::of(
            folder.command(args).env("CUDA_VISIBLE_DEVICES", "-1").env_remove("LD_LIBRARY_PATH"),
        )
    };
    assert!(run("--backend auto -c a").succeeds() == compress(&data));
    assert!(run("--backend auto -dc b.gfsst").succeeds() == data);
    for args in ["--backend gpu a", "--backend gpu -d b.gfsst"] {
        run(args).exits(1, &["gfsst: no usable GPU: "]);
    }
    assert_eq!(folder.names(), ["a", "b.gfsst"]);
}

#[cfg(feature = "gpu")]
#[test]
fn the_gpu_writes_the_bytes_and_reports_the_faults_of_the_cpu() {
    let data = text(2, 300_000);
    let mut damaged = compress(&data);
    let in_last_block = damaged.len() - 200;
    damaged[in_last_block] ^= 1;
    let folder = Folder::with(&[("a", &data), ("empty", b""), ("bad.gfsst", &damaged)]);
    let on_gpu = |args: &str| {
        let mut command = folder.command(&format!("--backend gpu {args}"));
        if gfsst_emulator::install() == gfsst_emulator::Driver::Emulator {
            command.env("LD_LIBRARY_PATH", gfsst_emulator::library_dir());
        }
        Run::of(&mut command)
    };
    for options in ["--level fast", "--segment-size 70000"] {
        on_gpu(&format!("{options} -f a empty")).succeeds();
        let expected = folder.run(&format!("--backend cpu {options} -c a empty")).succeeds();
        assert!([folder.read("a.gfsst"), folder.read("empty.gfsst")].concat() == expected);
        assert!(on_gpu("-dc a.gfsst empty.gfsst").succeeds() == data);
    }
    let message = folder.run("--backend cpu -d bad.gfsst").stderr();
    on_gpu("-d bad.gfsst").exits(1, &[&message, "block checksum mismatch"]);
    assert!(!folder.path("bad").exists());
    assert!(on_gpu("-dc bad.gfsst").exits(1, &[&message]) == data[..4 << 16]);

    let last = if gfsst_emulator::install() == gfsst_emulator::Driver::Emulator { 1 } else { 0 };
    assert!(on_gpu(&format!("--device {last} -c a")).succeeds() == compress(&data));
    for args in ["-c a", "-dc a.gfsst"] {
        on_gpu(&format!("--device 99 {args}")).exits(1, &["no device 99"]);
    }
    assert!(on_gpu("--backend auto --device 99 -c a").succeeds() == compress(&data));
}
