//! What became of a step.

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::harness::Measurement;

/// A log is cut off here, so that a flood of errors cannot swell the archive.
const MOST_LOG_LEN: usize = 2 << 20;

pub struct Failure {
    pub case: String,
    pub cause: String,
}

#[derive(Default)]
pub struct Record {
    pub step: &'static str,
    pub seconds: f64,
    pub device: Option<String>,
    /// What the step needs and cannot find.
    pub absent: Option<String>,
    /// The names of its cases.
    pub plan: Vec<String>,
    pub passed: usize,
    pub failures: Vec<Failure>,
    /// The kernels that traced cases have launched.
    pub kernels: BTreeSet<String>,
    /// Those that have hung, which the step's later workers avoid.
    pub hung_kernels: Vec<String>,
    pub figures: Vec<Measurement>,
    pub notes: Vec<String>,
    pub log: String,
}

impl Record {
    pub fn fail(&mut self, case: impl Into<String>, cause: impl Into<String>) {
        self.failures.push(Failure { case: case.into(), cause: cause.into() });
    }

    pub fn log(&mut self, line: &str) {
        if self.log.len() < MOST_LOG_LEN {
            writeln!(self.log, "{line}").expect("a string takes any text");
        }
    }

    /// The outcome in a few words.
    pub fn result(&self) -> String {
        if let Some(lack) = &self.absent {
            return format!("not run: {lack}");
        }
        let mut text = format!("{} of {} passed", self.passed, self.plan.len());
        if !self.failures.is_empty() {
            text = format!("FAILED: {text}");
        }
        if !self.kernels.is_empty() {
            text += &format!(", with {} kernels", self.kernels.len());
        }
        text
    }
}
