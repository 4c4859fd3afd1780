//! Times contenders in turns, so that a noisy machine treats them alike.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use gfsst_core::Level;
use serde::{Deserialize, Serialize};

use crate::data::Dataset;
use crate::gpu::Device;
pub use crate::mismatch::ensure_same;

/// What was timed, apart from the data.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Case {
    pub codec: String,
    pub operation: String,
    pub threads: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device: Option<String>,
    /// Whether a stand-in for a GPU ran it, which makes its time meaningless.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stand_in: bool,
}

impl Case {
    pub fn is_ours(&self) -> bool {
        self.codec.starts_with("gfsst")
    }

    pub fn is_on_gpu(&self) -> bool {
        self.device.is_some()
    }

    /// The codec, with its level unless that is the default.
    pub fn label(&self) -> String {
        match self.level.as_deref() {
            None | Some("default") => self.codec.clone(),
            Some(level) => format!("{} {level}", self.codec),
        }
    }
}

/// The best time of one case on one data set.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Measurement {
    pub dataset: String,
    #[serde(flatten)]
    pub case: Case,
    pub bytes: u64,
    pub seconds: f64,
    pub ratio: f64,
}

impl Measurement {
    pub fn gigabytes_per_second(&self) -> f64 {
        self.bytes as f64 / self.seconds / 1e9
    }
}

type Turn<'a> = Box<dyn FnMut(&mut Round) -> Result<()> + 'a>;

/// One codec set up on one data set, with its contexts and buffers.
pub struct Contender<'a> {
    case: Case,
    turn: Turn<'a>,
}

impl<'a> Contender<'a> {
    /// `turn` runs each of the codec's operations once, through the [`Round`] that it is given.
    pub fn new(codec: &str, turn: impl FnMut(&mut Round) -> Result<()> + 'a) -> Self {
        let case = Case { codec: codec.into(), threads: 1, ..Case::default() };
        Self { case, turn: Box::new(turn) }
    }

    /// Records that it uses `threads` threads rather than one.
    #[must_use]
    pub fn with_threads(mut self, threads: usize) -> Self {
        self.case.threads = threads;
        self
    }

    /// Records its level.
    #[must_use]
    pub fn with_level(mut self, level: Level) -> Self {
        self.case.level = Some(crate::level::name(level).into());
        self
    }

    /// Records that it runs on `device`.
    #[must_use]
    pub(crate) fn on(mut self, device: &Device) -> Self {
        (self.case.device, self.case.stand_in) = (Some(device.name().into()), device.is_stand_in());
        self
    }

    /// If this is gfsst, warms it up and then has `observer` run each operation of one turn.
    pub(crate) fn observe(&mut self, observer: Observer) -> Result<()> {
        if !self.case.is_ours() {
            return Ok(());
        }
        (self.turn)(&mut Round::new(true, None))?;
        let case = &self.case;
        let mut named = |operation: &str, work: &mut dyn FnMut()| {
            observer(&format!("{} {operation}", case.label()), work);
        };
        (self.turn)(&mut Round::new(false, Some(&mut named)))
    }
}

/// Is given an operation's name and its work, and must run that once.
pub type Observer<'a> = &'a mut dyn FnMut(&str, &mut dyn FnMut());

/// Collects what one contender does in one turn.
pub struct Round<'a> {
    observer: Option<Observer<'a>>,
    warming_up: bool,
    ratio: f64,
    times: Vec<(String, usize, Duration)>,
}

impl<'a> Round<'a> {
    fn new(warming_up: bool, observer: Option<Observer<'a>>) -> Self {
        Self { observer, warming_up, ratio: 1.0, times: Vec::new() }
    }

    /// Runs `work` as `operation` where an observer can see it, and leaves timing to the caller.
    pub fn run<T>(&mut self, operation: &str, work: impl FnOnce() -> T) -> T {
        let Some(observer) = &mut self.observer else { return work() };
        let (mut work, mut result) = (Some(work), None);
        observer(operation, &mut || result = work.take().map(|work| work()));
        result.expect("an observer runs the work once")
    }

    /// Times `work` as `operation` on `bytes` of uncompressed data.
    pub fn time<T>(&mut self, operation: &str, bytes: usize, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = black_box(self.run(operation, work));
        self.record(operation, bytes, start.elapsed());
        result
    }

    /// Records a time that was measured some other way.
    pub fn record(&mut self, operation: &str, bytes: usize, time: Duration) {
        self.times.push((operation.into(), bytes, time));
    }

    /// Sets the compression ratio of all this turn's operations. It is 1 otherwise.
    pub fn set_ratio(&mut self, raw_len: usize, compressed_len: usize) {
        self.ratio = raw_len as f64 / compressed_len as f64;
    }

    /// Whether this is the round whose times do not count.
    pub fn is_warming_up(&self) -> bool {
        self.warming_up
    }

    /// Runs `check` in the warm-up round, whose times do not count.
    pub fn check(&self, check: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.warming_up { check() } else { Ok(()) }
    }
}

/// Runs a warm-up round and then `rounds` more, and keeps each case's best time in `results`.
pub(crate) fn race(
    dataset: &Dataset,
    contenders: &mut [Contender],
    rounds: usize,
    results: &mut Vec<Measurement>,
) -> Result<()> {
    for number in 0..=rounds {
        for Contender { case, turn } in &mut *contenders {
            let mut round = Round::new(number == 0, None);
            turn(&mut round).with_context(|| format!("{} on {}", case.label(), dataset.name))?;
            for (operation, bytes, time) in round.times.into_iter().filter(|_| number > 0) {
                let case = Case { operation, ..case.clone() };
                let seconds = time.max(Duration::from_nanos(1)).as_secs_f64();
                match results.iter_mut().find(|result| result.case == case) {
                    Some(best) if best.seconds <= seconds => {}
                    Some(best) => (best.seconds, best.ratio) = (seconds, round.ratio),
                    None => results.push(Measurement {
                        dataset: dataset.name.clone(),
                        case,
                        bytes: bytes as u64,
                        seconds,
                        ratio: round.ratio,
                    }),
                }
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_best_time_after_the_warm_up() {
        let mut times = [1, 7, 3, 5].into_iter().map(Duration::from_secs);
        let contender = Contender::new("a", |round| {
            round.record("encode", 8, times.next().unwrap());
            round.set_ratio(8, 2);
            Ok(())
        });
        let mut results = Vec::new();
        race(&Dataset::new("d", vec![]), &mut [contender], 3, &mut results).unwrap();
        assert_eq!((results.len(), results[0].seconds, results[0].ratio), (1, 3.0, 4.0));
    }

    #[test]
    fn a_wrong_round_trip_stops_the_race() {
        let contender = Contender::new("a", |round| round.check(|| ensure_same(b"x", b"y")));
        let error = race(&Dataset::new("d", vec![]), &mut [contender], 1, &mut vec![]).unwrap_err();
        assert_eq!(
            format!("{error:#}"),
            "a on d: mismatch at offset 0: expected 0x78, actual 0x79"
        );
    }
}
