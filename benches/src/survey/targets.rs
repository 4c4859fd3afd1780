//! The speeds that gfsst aims for on an H100, against those that the survey has measured.

use super::inputs::Input;
use super::steps::{HEADLINE_LEN, SMALL_SEGMENTS_LEN, TARGET_LEN};
use crate::data::Kind;
use crate::harness::Measurement;

const LARGE: Input = Input(Kind::TpchComments, TARGET_LEN);
const COMMENTS: Input = Input(Kind::TpchComments, HEADLINE_LEN);
const MIXED: Input = Input(Kind::Mixed, HEADLINE_LEN);
const SEGMENTS: Input = Input(Kind::TpchComments, SMALL_SEGMENTS_LEN);
const OURS: &str = "gfsst-gpu";

/// A figure, by its codec, operation and input.
type Key = (&'static str, &'static str, Input);

enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

/// A bound on a speed in GB/s, or on its ratio to the speed of `per`.
struct Target {
    name: &'static str,
    speed: Key,
    per: Option<Key>,
    bound: Bound,
}

const TARGETS: [Target; 7] = [
    Target {
        name: "Compress 2 GB with training, GB/s",
        speed: (OURS, "compress", LARGE),
        per: None,
        bound: Bound::AtLeast(500.0),
    },
    Target {
        name: "Decompress 2 GB, GB/s",
        speed: (OURS, "decompress", LARGE),
        per: None,
        bound: Bound::AtLeast(1400.0),
    },
    Target {
        name: "Compress 2 GB, times the speed of nvCOMP's LZ4",
        speed: (OURS, "compress", LARGE),
        per: Some(("nvcomp-lz4", "compress", LARGE)),
        bound: Bound::AtLeast(30.0),
    },
    Target {
        name: "Compress mixed data, times as long as TPC-H",
        speed: (OURS, "compress", COMMENTS),
        per: Some((OURS, "compress", MIXED)),
        bound: Bound::AtMost(1.4),
    },
    Target {
        name: "Decompress mixed data, times as long as TPC-H",
        speed: (OURS, "decompress", COMMENTS),
        per: Some((OURS, "decompress", MIXED)),
        bound: Bound::AtMost(1.15),
    },
    Target {
        name: "Decompress 64 KiB segments, times as long as one",
        speed: (OURS, "decompress", SEGMENTS),
        per: Some((OURS, "decompress-segments", SEGMENTS)),
        bound: Bound::AtMost(2.0),
    },
    Target {
        name: "Decompress 512 joined frames, times as long as one",
        speed: (OURS, "decompress", SEGMENTS),
        per: Some((OURS, "decompress-joined", SEGMENTS)),
        bound: Bound::AtMost(2.0),
    },
];

/// The name, bound, value and outcome of each target that a real GPU has given the figures for.
pub fn rows(figures: &[&Measurement]) -> Vec<[String; 4]> {
    let speed = |(codec, operation, input): Key| {
        let found = figures.iter().find(|figure| {
            let case = &figure.case;
            case.label() == codec && case.operation == operation && figure.dataset == input.name()
        });
        found.filter(|figure| !figure.case.stand_in).map(|figure| figure.gigabytes_per_second())
    };
    let row = |target: &Target| {
        let value = speed(target.speed)? / target.per.map_or(Some(1.0), speed)?;
        let (bound, is_met) = match target.bound {
            Bound::AtLeast(least) => (format!("{least} or more"), value >= least),
            Bound::AtMost(most) => (format!("{most} or less"), value <= most),
        };
        let outcome = if is_met { "met" } else { "MISSED" };
        Some([target.name.into(), bound, format!("{value:.2}"), outcome.into()])
    };
    TARGETS.iter().filter_map(row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::Case;

    fn figure((codec, operation, input): Key, speed: f64, stand_in: bool) -> Measurement {
        let (codec, operation) = (codec.into(), operation.into());
        let case = Case { codec, operation, stand_in, ..Case::default() };
        let seconds = input.1 as f64 / 1e9 / speed;
        Measurement { dataset: input.name(), case, bytes: input.1 as u64, seconds, ratio: 2.0 }
    }

    #[test]
    fn only_a_real_gpu_at_the_full_size_meets_or_misses_a_target() {
        let figures = [
            figure((OURS, "compress", LARGE), 600.0, false),
            figure(("nvcomp-lz4", "compress", LARGE), 25.0, false),
            figure((OURS, "decompress", LARGE), 2000.0, true),
            figure((OURS, "decompress", COMMENTS), 1500.0, false),
            figure((OURS, "compress", COMMENTS), 450.0, false),
            figure((OURS, "compress", MIXED), 300.0, false),
        ];
        let rows = rows(&Vec::from_iter(&figures));
        let found = Vec::from_iter(rows.iter().map(|row| row[1..].join(", ")));
        let expected =
            ["500 or more, 600.00, met", "30 or more, 24.00, MISSED", "1.4 or less, 1.50, MISSED"];
        assert_eq!(found, expected);
    }
}
