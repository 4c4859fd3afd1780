//! Runs the targets in `fuzz/` under libFuzzer and AddressSanitizer.

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

const TARGETS: [&str; 5] = ["frame", "column", "strings", "table", "codec"];
/// Valid files of every kind, from which the fuzzer starts.
const SEEDS: [&str; 2] =
    ["crates/gfsst-core/tests/fixtures", "crates/gfsst-strings/tests/fixtures"];

/// `arguments` are the seconds for each target, 300 by default, and then the targets if not all.
pub fn run(sh: &Shell, arguments: &[&str]) -> Result<()> {
    let (seconds, targets) = arguments.split_first().unwrap_or((&"300", &[]));
    let seconds: std::num::NonZeroU32 = seconds.parse().context("SECONDS must be 1 or more")?;
    let known = targets.iter().all(|target| TARGETS.contains(target));
    ensure!(known, "the fuzz targets are {}", TARGETS.join(", "));
    let version = cmd!(sh, "cargo +nightly fuzz --version").quiet().read();
    version.context("needs `rustup toolchain install nightly` and `cargo install cargo-fuzz`")?;

    for target in if targets.is_empty() { &TARGETS } else { targets } {
        let corpus = sh.create_dir(format!("fuzz/corpus/{target}"))?;
        // Tracing comparisons finds magic numbers. The codec has none, and it would take most of the time.
        let tracing = (*target == "codec").then_some("--no-trace-compares");
        cmd!(sh, "cargo +nightly fuzz run --debug-assertions {tracing...} {target}")
            .arg(corpus)
            .args(SEEDS)
            .arg("--")
            .arg(format!("-max_total_time={seconds}"))
            // No input is long, so a larger allocation or a longer run is a fault.
            .args(["-max_len=8192", "-malloc_limit_mb=16", "-timeout=20", "-print_final_stats=1"])
            .run()?;
    }
    Ok(())
}
