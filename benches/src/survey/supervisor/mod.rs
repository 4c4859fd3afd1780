//! Runs the workers of one step. After a crash or a hang, a new worker takes up the next case.

use std::collections::VecDeque;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::event::Event;
use super::process::{Output, Process};
use super::record::Record;

/// `compute-sanitizer` starts each of its lines with this.
const SANITIZER_MARK: &str = "========= ";
/// The lines of a worker's last words, or of a sanitizer's report, that explain a failure.
const EXPLAINING_LINES: usize = 4;

#[derive(Clone, Copy)]
pub struct Limits {
    /// For the whole step.
    pub total: Duration,
    /// A case that prints nothing for this long has hung.
    pub silence: Duration,
}

pub struct Supervisor<'a> {
    /// The worker, to whose arguments `--from`, `--trace` and `--avoid` are added.
    pub command: &'a Command,
    pub limits: Limits,
    /// Is called after each case that gave figures, so that no later one can lose them.
    pub save: &'a dyn Fn(&Record) -> Result<()>,
}

/// What is known of one worker.
#[derive(Default)]
struct Progress {
    /// The number of the case that has begun and not ended.
    running: Option<usize>,
    /// The number of the case after the last that began.
    next: usize,
    can_trace: bool,
    has_failed: bool,
    is_preparing: bool,
    kernel: Option<String>,
    last_lines: VecDeque<String>,
    /// The start of a sanitizer's first report.
    findings: Vec<String>,
}

impl Progress {
    /// `cause`, with the kernel that was running and what a sanitizer has found.
    fn explain(&mut self, cause: &str) -> String {
        let mut text = cause.to_owned();
        if let Some(kernel) = &self.kernel {
            text += &format!(", in the kernel {kernel}");
        }
        if !self.findings.is_empty() {
            text += &format!(": {}", std::mem::take(&mut self.findings).join(" | "));
        }
        text
    }

    fn hear(&mut self, line: &str) {
        let Some(finding) = line.strip_prefix(SANITIZER_MARK).map(str::trim) else {
            self.last_lines.push_back(line.trim().into());
            self.last_lines.drain(..self.last_lines.len().saturating_sub(EXPLAINING_LINES));
            return;
        };
        let is_routine = finding == "COMPUTE-SANITIZER" || finding.contains("SUMMARY");
        if !is_routine && !finding.is_empty() && self.findings.len() < EXPLAINING_LINES {
            self.findings.push(finding.into());
        }
    }
}

impl Supervisor<'_> {
    pub fn run(&self, record: &mut Record) -> Result<()> {
        let deadline = Instant::now() + self.limits.total;
        let mut from = 0;
        loop {
            let progress = self.follow(from, false, deadline, record)?;
            if progress.next == from {
                // The worker began no case, so another would not either.
                break;
            }
            from = progress.next;
            let ended_badly = progress.has_failed && progress.can_trace;
            if ended_badly && Instant::now() < deadline {
                self.retrace(from - 1, deadline, record)?;
            }
            if from == record.plan.len() || Instant::now() >= deadline {
                break;
            }
        }
        if let Some(first) = record.plan.get(from) {
            let after = record.plan.len() - from - 1;
            record.fail(format!("`{first}` and {after} after it"), "not reached");
        }
        Ok(())
    }

    /// Runs a case that failed once more, with a wait after each kernel, to learn which is at fault.
    fn retrace(&self, number: usize, deadline: Instant, record: &mut Record) -> Result<()> {
        let mut second = Record::default();
        let progress = self.follow(number, true, deadline, &mut second)?;
        record.log(&format!("Again, one kernel at a time:\n{}", second.log));
        record.hung_kernels.append(&mut second.hung_kernels);
        let Some(failure) = record.failures.last_mut() else { return Ok(()) };
        if second.passed > 0 {
            failure.cause += "; it passes with a wait after each kernel";
        } else if let Some(kernel) = progress.kernel {
            failure.cause += &format!("; run again, it stops in the kernel {kernel}");
        }
        Ok(())
    }

    /// Follows one worker until it ends or is given up on.
    fn follow(
        &self,
        from: usize,
        trace: bool,
        deadline: Instant,
        record: &mut Record,
    ) -> Result<Progress> {
        let mut arguments = vec![format!("--from={from}")];
        arguments.extend(trace.then(|| "--trace".into()));
        arguments.extend(record.hung_kernels.iter().map(|kernel| format!("--avoid={kernel}")));
        let time_left = || deadline.saturating_duration_since(Instant::now());
        let mut process = Process::start(self.command, &arguments, time_left())?;
        let mut progress = Progress { next: from, ..Progress::default() };
        let mut saved_figures = record.figures.len();
        let cause = loop {
            let can_hang = progress.running.is_some() && !progress.is_preparing;
            let wait = if can_hang { self.limits.silence.min(time_left()) } else { time_left() };
            let line = match process.read(wait)? {
                Output::Line(line) if !wait.is_zero() => line,
                Output::Line(_) | Output::Silence if time_left().is_zero() => {
                    break "the step ran out of time".into();
                }
                Output::Line(_) | Output::Silence => {
                    record.hung_kernels.extend(progress.kernel.clone());
                    break format!("hung for {:.0} s", wait.as_secs_f64());
                }
                // A worker ends by itself after a failure that has left the device unusable.
                Output::Ended(status)
                    if progress.running.is_none()
                        && progress.findings.is_empty()
                        && (status.success() || progress.has_failed) =>
                {
                    progress.can_trace &= !status.success();
                    return Ok(progress);
                }
                Output::Ended(status) => {
                    let last_words = Vec::from(std::mem::take(&mut progress.last_lines));
                    break format!("ended with {status} [{}]", last_words.join(" | "));
                }
            };
            progress.is_preparing = false;
            let Some(event) = Event::parse(&line) else {
                record.log(&line);
                progress.hear(&line);
                continue;
            };
            let ends_case = matches!(event, Event::Passed | Event::Failed(_));
            let has_findings = !progress.findings.is_empty();
            note(event, &mut progress, record);
            if ends_case && !trace && record.figures.len() > saved_figures {
                saved_figures = record.figures.len();
                (self.save)(record)?;
            }
            // A sanitizer prints only its first few reports, so later cases need a new one.
            if ends_case && has_findings {
                return Ok(progress);
            }
        };
        let case = match progress.running {
            Some(number) => record.plan[number].clone(),
            None if progress.next == from => "starting".into(),
            None => format!("after `{}`", record.plan[progress.next - 1]),
        };
        record.fail(case, progress.explain(&cause));
        progress.has_failed = progress.running.is_some();
        Ok(progress)
    }
}

fn note(event: Event, progress: &mut Progress, record: &mut Record) {
    let mut end_case = |cause: Option<&str>| {
        let Some(number) = progress.running.take() else { return };
        let reported = (!progress.findings.is_empty()).then_some("the sanitizer reports");
        let cause = cause.or(reported);
        progress.has_failed = cause.is_some();
        match cause {
            Some(cause) => record.fail(record.plan[number].clone(), progress.explain(cause)),
            None => record.passed += 1,
        }
    };
    match event {
        Event::Passed => end_case(None),
        Event::Failed(cause) => end_case(Some(&cause)),
        Event::Begin { number, can_trace } => {
            record.log(&format!("== {}", record.plan[number]));
            progress.running = Some(number);
            progress.next = number + 1;
            progress.can_trace = can_trace;
            progress.kernel = None;
            progress.last_lines.clear();
        }
        Event::Kernel(kernel) => {
            record.kernels.extend(kernel.clone());
            progress.kernel = kernel;
        }
        Event::Preparing => progress.is_preparing = true,
        Event::Device(name) => record.device = Some(name),
        Event::Plan(names) => record.plan = names,
        Event::Absent(lack) => record.absent = Some(lack),
        Event::Figure(figure) => record.figures.push(figure),
        Event::Note(text) => record.notes.push(text),
    }
}

#[cfg(test)]
mod tests;
