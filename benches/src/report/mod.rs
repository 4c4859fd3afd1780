//! Results as JSON, Markdown tables and a plot.

mod compare;
mod plot;
mod table;

use std::path::Path;

use anyhow::{Context, Result};
pub use compare::compare;
pub use plot::plot;
use serde::{Deserialize, Serialize};
pub use table::{brief_table, markdown, results_table, speed};

use crate::harness::Measurement;

/// What `--json` writes.
#[derive(Serialize, Deserialize)]
pub struct Report {
    pub machine: String,
    pub results: Vec<Measurement>,
}

impl Report {
    pub fn load(path: &Path) -> Result<Self> {
        let context = || format!("cannot read results from {}", path.display());
        serde_json::from_slice(&std::fs::read(path).with_context(context)?).with_context(context)
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        std::fs::write(path, serde_json::to_string_pretty(self)? + "\n")
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

/// The processor, in words.
pub fn describe_cpu() -> String {
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    format!("{}, {} cores", model.map_or(std::env::consts::ARCH, |model| model.1), cores())
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// For each case that every data set has, the geometric means of its size, time and ratio.
pub fn geometric_means(datasets: &[Vec<Measurement>]) -> Vec<Measurement> {
    let mean_of = |first: &Measurement| {
        let find = |results: &'_ Vec<Measurement>| {
            results.iter().find(|result| result.case == first.case).cloned()
        };
        let all: Vec<Measurement> = datasets.iter().map(find).collect::<Option<_>>()?;
        let mean = |value: fn(&Measurement) -> f64| {
            (all.iter().map(|result| value(result).ln()).sum::<f64>() / all.len() as f64).exp()
        };
        Some(Measurement {
            dataset: format!("geometric mean of {} files", all.len()),
            case: first.case.clone(),
            bytes: mean(|result| result.bytes as f64).round() as u64,
            seconds: mean(|result| result.seconds),
            ratio: mean(|result| result.ratio),
        })
    };
    datasets.iter().take(1).flatten().filter_map(mean_of).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::Case;

    pub fn result(codec: &str, seconds: f64) -> Measurement {
        let (codec, operation) = (codec.into(), "compress".into());
        let case = Case { codec, operation, threads: 1, ..Case::default() };
        Measurement { dataset: "d".into(), case, bytes: 1_000_000_000, seconds, ratio: seconds }
    }

    #[test]
    fn means_are_geometric_and_cover_every_data_set() {
        let means =
            geometric_means(&[vec![result("a", 2.0), result("b", 1.0)], vec![result("a", 8.0)]]);
        assert_eq!(means.len(), 1);
        assert!((means[0].gigabytes_per_second() - 0.25).abs() < 1e-9);
        assert!((means[0].ratio - 4.0).abs() < 1e-9);
    }
}
