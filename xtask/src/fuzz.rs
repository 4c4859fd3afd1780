//! Runs the targets in `fuzz/` under libFuzzer and AddressSanitizer.

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::CARGO;

const TARGETS: [&str; 12] = [
    "frame", "column", "strings", "rows", "like", "tables", "table", "codec", "wide", "edits",
    "packed", "device",
];
/// Valid files of every kind, from which the fuzzer starts.
const SEEDS: [&str; 3] = [
    "crates/gfsst-core/tests/fixtures",
    "crates/gfsst-strings/tests/fixtures",
    "crates/gfsst-table/tests/fixtures",
];
const FLAGS: &str = "-Zsanitizer=address --cfg fuzzing -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=4 -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table";
/// Finds magic numbers. It would take most of the time of a target that decodes much, whose seeds have them all.
const TRACE_COMPARES: &str = "-Cllvm-args=-sanitizer-coverage-trace-compares";

/// `arguments` are the seconds for each target, 600 by default, and then the targets if not all.
pub fn run(sh: &Shell, arguments: &[&str]) -> Result<()> {
    let (seconds, targets) = arguments.split_first().unwrap_or((&"600", &[]));
    let seconds: std::num::NonZeroU32 = seconds.parse().context("SECONDS must be 1 or more")?;
    let known = targets.iter().all(|target| TARGETS.contains(target));
    ensure!(known, "the fuzz targets are {}", TARGETS.join(", "));
    // Naming the target keeps the flags from build scripts.
    let host = cmd!(sh, "rustc --print host-tuple").quiet().read()?;

    for &target in if targets.is_empty() { &TARGETS } else { targets } {
        let (folder, tracing) = match target {
            "codec" | "wide" | "edits" | "packed" | "device" | "strings" | "rows" => {
                ("fuzz/target/plain", "")
            }
            _ => ("fuzz/target/traced", TRACE_COMPARES),
        };
        // A few short lines try a pattern or an encoder, and the other targets need room for their seeds.
        let max_len = match target {
            "like" => 400,
            "rows" => 4000,
            _ => 10_000,
        };
        let corpus = sh.create_dir(format!("fuzz/corpus/{target}"))?;
        let faults = sh.create_dir(format!("fuzz/artifacts/{target}"))?;
        cmd!(sh, "{CARGO} run --release --manifest-path fuzz/Cargo.toml --target {host}")
            // Only this target pays for building Arrow and Parquet.
            .args((target == "tables").then_some("--features=tables"))
            .args(["--target-dir", folder, "--bin", target, "--"])
            .arg(corpus)
            .args(SEEDS)
            .arg(format!("-artifact_prefix={}/", faults.display()))
            .arg(format!("-max_total_time={seconds}"))
            .arg(format!("-max_len={max_len}"))
            // No input is long, so a larger allocation or a longer run is a fault.
            .args(["-malloc_limit_mb=16", "-timeout=20", "-print_final_stats=1"])
            // Stable Rust has the sanitizer, but not its flag.
            .env("RUSTC_BOOTSTRAP", "1")
            .env("RUSTFLAGS", format!("{FLAGS} {tracing}"))
            .run()?;
    }
    Ok(())
}
