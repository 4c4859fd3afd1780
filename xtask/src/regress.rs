//! Compares what can be measured without noise with a committed baseline.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::{CARGO, ptx};

const BASELINE: &str = "benches/baseline.txt";

/// Values by name. A name starts with its kind, and less is better for all.
type Metrics = BTreeMap<String, u64>;

/// By how many per cent a metric may grow.
fn tolerance(name: &str) -> f64 {
    match name.split(':').next() {
        Some("instructions") => 3.0,
        Some("compressed bytes") => 0.1,
        _ => 0.0,
    }
}

pub fn update(sh: &Shell) -> Result<()> {
    let mut text = header(sh)? + "\n";
    for (name, value) in measure(sh)? {
        text += &format!("{name} = {value}\n");
    }
    sh.write_file(BASELINE, text)?;
    println!("Rewrote {BASELINE}.");
    Ok(())
}

pub fn check(sh: &Shell) -> Result<()> {
    let (recorded, current) = (sh.read_file(BASELINE)?, measure(sh)?);
    if !recorded.starts_with(&header(sh)?) {
        println!(
            "note: the baseline is of another compiler or target, which moves instruction counts"
        );
    }
    let (failures, gains) = compare(&parse(&recorded)?, &current);
    gains.iter().for_each(|gain| println!("better: {gain}"));
    ensure!(
        failures.is_empty(),
        "these have regressed:\n  {}\nIf that is intended, run `cargo xtask regress --update`.",
        failures.join("\n  ")
    );
    println!("None of {} metrics has regressed.", current.len());
    Ok(())
}

fn header(sh: &Shell) -> Result<String> {
    let (compiler, target) = (cmd!(sh, "rustc --version").read()?, std::env::consts::ARCH);
    Ok(format!("# Written by `cargo xtask regress --update` with {compiler} on {target}."))
}

fn measure(sh: &Shell) -> Result<Metrics> {
    let program = cmd!(sh, "{CARGO} run --release --package gfsst-bench --bin metrics");
    let program = program.arg("--features=tables");
    let mut metrics = parse(&program.read()?)?;
    for kernel in ptx::resources(sh)? {
        for (kind, value) in [
            ("registers", kernel.registers),
            ("spill and stack bytes", kernel.spill_bytes + kernel.stack_bytes),
            ("shared bytes", kernel.shared_bytes),
        ] {
            metrics
                .insert(format!("{kind}: {} {}", kernel.kernel, kernel.architecture.name), value);
        }
    }
    Ok(metrics)
}

fn parse(text: &str) -> Result<Metrics> {
    let metric = |line: &str| {
        let (name, value) =
            line.split_once(" = ").with_context(|| format!("not a metric: {line}"))?;
        Ok((name.to_owned(), value.parse()?))
    };
    text.lines().filter(|line| !line.starts_with('#')).map(metric).collect()
}

/// Describes what has grown past its tolerance, come or gone; and what has shrunk past it.
fn compare(baseline: &Metrics, current: &Metrics) -> (Vec<String>, Vec<String>) {
    let gone = baseline.keys().filter(|name| !current.contains_key(*name));
    let mut failures: Vec<String> =
        gone.map(|name| format!("{name} is no longer measured")).collect();
    let mut gains = Vec::new();
    for (name, &now) in current {
        let Some(&before) = baseline.get(name) else {
            failures.push(format!("{name} has no baseline"));
            continue;
        };
        let change = 100.0 * (now as f64 - before as f64) / before.max(1) as f64;
        let allowed = tolerance(name);
        if change.abs() > allowed {
            let list = if change > 0.0 { &mut failures } else { &mut gains };
            list.push(format!("{name}: {before} to {now} ({change:+.1}%, tolerance {allowed}%)"));
        }
    }
    (failures, gains)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failures(before: &str, after: &str) -> Vec<String> {
        compare(&parse(before).unwrap(), &parse(after).unwrap()).0
    }

    #[test]
    fn growth_fails_only_past_the_tolerance() {
        let before = "# comment\ninstructions: encode = 1000\nallocations: encode = 0";
        assert!(
            failures(before, "instructions: encode = 1030\nallocations: encode = 0").is_empty()
        );
        assert!(failures(before, "instructions: encode = 500\nallocations: encode = 0").is_empty());
        assert_eq!(
            failures(before, "instructions: encode = 1031\nallocations: encode = 1"),
            [
                "allocations: encode: 0 to 1 (+100.0%, tolerance 0%)",
                "instructions: encode: 1000 to 1031 (+3.1%, tolerance 3%)"
            ]
        );
    }

    #[test]
    fn a_metric_cannot_come_or_go_unnoticed() {
        assert_eq!(failures("a = 1", "b = 1"), ["a is no longer measured", "b has no baseline"]);
    }
}
