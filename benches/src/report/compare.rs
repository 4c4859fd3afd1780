//! Compares two runs. Speeds are taken relative to memcpy, so that the machine's mood cancels.

use anyhow::{Result, ensure};

use super::{Report, markdown};
use crate::harness::Measurement;

/// Prints the change in each case that both runs have, and fails if gfsst lost more than
/// `threshold` per cent of its speed in any. Names the cases that it cannot compare, and fails if
/// those are all of gfsst's.
pub fn compare(old: &Report, new: &Report, threshold: Option<f64>) -> Result<()> {
    let (mut rows, mut slower) = (Vec::new(), Vec::new());
    let mut compares_ours = false;
    for result in new.results.iter().filter(|result| !is_control(result)) {
        let case = &result.case;
        let same = |other: &&Measurement| other.dataset == result.dataset && other.case == *case;
        let before = old.results.iter().find(same).and_then(|before| relative_speed(old, before));
        let (Some(before), Some(after)) = (before, relative_speed(new, result)) else {
            println!("Not compared, as only one run timed it: {}", describe(result));
            continue;
        };
        compares_ours |= case.is_ours();
        let change = 100.0 * (after / before - 1.0);
        if case.is_ours() && threshold.is_some_and(|threshold| change < -threshold) {
            slower.push(describe(result));
        }
        rows.push([
            result.dataset.clone(),
            case.operation.clone(),
            case.label(),
            case.threads.to_string(),
            format!("{before:.4}"),
            format!("{after:.4}"),
            format!("{change:+.1}%"),
        ]);
    }
    ensure!(compares_ours, "the two runs have no case of gfsst's in common");
    println!("Speed ÷ memcpy's. Old: {}. New: {}.\n", old.machine, new.machine);
    let header = ["Data", "Operation", "Codec", "Threads", "Old", "New", "Change"];
    println!("{}", markdown(header, 3..7, rows));
    ensure!(slower.is_empty(), "slower than the threshold allows: {}", slower.join("; "));
    Ok(())
}

fn describe(Measurement { case, dataset, .. }: &Measurement) -> String {
    format!("{} {} (threads: {}) on {dataset}", case.label(), case.operation, case.threads)
}

fn is_control(result: &Measurement) -> bool {
    result.case.codec == "memcpy"
}

fn relative_speed(report: &Report, result: &Measurement) -> Option<f64> {
    let control = (report.results.iter())
        .filter(|other| other.dataset == result.dataset && is_control(other))
        .map(Measurement::gigabytes_per_second)
        .reduce(f64::max)?;
    (!result.case.stand_in).then(|| result.gigabytes_per_second() / control)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::tests::result;

    fn run(ours: f64, peer: f64, memcpy: f64) -> Report {
        let results =
            vec![result("gfsst-cpu", ours), result("lz4", peer), result("memcpy", memcpy)];
        Report { machine: "m".into(), results }
    }

    #[test]
    fn only_our_own_slowdown_passes_the_threshold() {
        let old = run(4.0, 8.0, 1.0);
        assert!(compare(&old, &run(8.0, 16.0, 2.0), Some(5.0)).is_ok(), "a slower machine");
        assert!(compare(&old, &run(4.0, 16.0, 1.0), Some(5.0)).is_ok(), "a slower peer");
        assert!(compare(&old, &run(5.0, 8.0, 1.0), None).is_ok(), "no threshold");
        assert!(compare(&old, &run(5.0, 8.0, 1.0), Some(25.0)).is_ok());
        let error = compare(&old, &run(5.0, 8.0, 1.0), Some(15.0)).unwrap_err();
        assert!(error.to_string().ends_with("gfsst-cpu compress (threads: 1) on d"));
    }

    #[test]
    fn peers_alone_are_no_comparison() {
        let mut new = run(4.0, 8.0, 1.0);
        new.results[0].case.threads = 2;
        assert!(compare(&run(4.0, 8.0, 1.0), &new, None).is_err());
    }
}
