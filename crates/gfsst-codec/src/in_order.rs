//! Hands the results of numbered jobs to one sink, in order, whichever threads finish first.
//!
//! A thread that finishes early leaves its result behind and takes the next job. Whoever finishes the job
//! whose turn it is passes on all results that have become due.

use std::ops::ControlFlow;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::pool::lock;

/// The way from the jobs of a [`Pool::run`](crate::pool::Pool::run) to a sink `S`. Their results are of type
/// `T`, and the sink may end the work early with an outcome `B`.
pub struct InOrder<'a, S, T, B> {
    line: Mutex<Line<'a, S, T, B>>,
    has_moved: Condvar,
    /// How far work may run ahead of the sink, which bounds the results that wait.
    lead: u64,
}

struct Line<'a, S, T, B> {
    sink: S,
    next: u64,
    early: &'a mut Vec<(u64, T)>,
    outcome: Option<B>,
    /// Waking is a system call, so it is done only if a thread waits.
    sleepers: usize,
}

impl<'a, S, T, B> InOrder<'a, S, T, B> {
    /// Jobs count from zero, and at most `lead` may start from the one that the sink needs next. Results
    /// wait in `early`, which a caller can keep so that a later run allocates nothing.
    pub fn new(sink: S, lead: usize, early: &'a mut Vec<(u64, T)>) -> Self {
        early.clear();
        let line = Mutex::new(Line { sink, next: 0, early, outcome: None, sleepers: 0 });
        Self { line, has_moved: Condvar::new(), lead: lead as u64 }
    }

    /// Waits until job `number` may start. Returns false if the sink has ended the work.
    pub fn may_start(&self, number: u64) -> bool {
        self.wait_until(|next| number < next + self.lead).outcome.is_none()
    }

    /// Waits until all jobs before `number` have been passed on, and then lets that one `write` some of
    /// its result. Returns false if the sink has ended the work.
    pub fn write_early(&self, number: u64, write: impl FnOnce(&mut S) -> ControlFlow<B>) -> bool {
        let mut line = self.wait_until(|next| number == next);
        if line.outcome.is_none() {
            line.outcome = write(&mut line.sink).break_value();
            self.wake(&line);
        }
        line.outcome.is_none()
    }

    /// Ends job `number`, and has the sink `take` each result that is due. What that returns goes to
    /// `then`, during which other threads can use the sink.
    pub fn finish<U>(
        &self,
        number: u64,
        result: T,
        mut take: impl FnMut(&mut S, T) -> ControlFlow<B, U>,
        mut then: impl FnMut(U),
    ) {
        let mut line = lock(&self.line);
        line.early.push((number, result));
        while line.outcome.is_none()
            && let Some(due) = line.early.iter().position(|&(number, _)| number == line.next)
        {
            let (_, result) = line.early.swap_remove(due);
            line.next += 1;
            let taken = take(&mut line.sink, result);
            self.wake(&line);
            match taken {
                ControlFlow::Break(outcome) => line.outcome = Some(outcome),
                ControlFlow::Continue(rest) => {
                    drop(line);
                    then(rest);
                    line = lock(&self.line);
                }
            }
        }
    }

    /// The sink, and the outcome with which it has ended the work, if it has.
    pub fn into_sink(self) -> (S, Option<B>) {
        let line = self.line.into_inner().unwrap_or_else(PoisonError::into_inner);
        (line.sink, line.outcome)
    }

    fn wait_until(&self, is_ready: impl Fn(u64) -> bool) -> MutexGuard<'_, Line<'a, S, T, B>> {
        let mut line = lock(&self.line);
        line.sleepers += 1;
        let waited =
            self.has_moved.wait_while(line, |line| line.outcome.is_none() && !is_ready(line.next));
        line = waited.unwrap_or_else(PoisonError::into_inner);
        line.sleepers -= 1;
        line
    }

    fn wake(&self, line: &Line<'a, S, T, B>) {
        if line.sleepers > 0 {
            self.has_moved.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pool::Pool;

    #[test]
    fn results_are_passed_on_in_order_however_they_end() {
        let mut early = Vec::new();
        let order = InOrder::<_, _, ()>::new((), 4, &mut early);
        let finish = |number| {
            let mut taken = Vec::new();
            order.finish(
                number,
                number,
                |(), own| ControlFlow::Continue(own),
                |own| taken.push(own),
            );
            taken
        };
        assert_eq!([3, 1, 0, 2].map(finish), [vec![], vec![], vec![0, 1], vec![2, 3]]);
    }

    #[test]
    fn threads_keep_to_the_order_and_all_stop_when_the_sink_does() {
        let pool = Pool::new(4).unwrap();
        for (lead, last) in [(1, 1999), (3, 700), (50, 701), (50, 5000)] {
            let mut early = Vec::new();
            let order = InOrder::new(Vec::new(), lead, &mut early);
            let push = |sink: &mut Vec<u64>, item| {
                sink.push(item);
                if item == last { ControlFlow::Break(item) } else { ControlFlow::Continue(()) }
            };
            let numbers = (0..1000).take_while(|&number| order.may_start(number));
            pool.run(&mut Vec::new(), 1000, numbers, |(), number| {
                if number % 7 == 0 {
                    order.write_early(number, |sink| push(sink, 2 * number));
                }
                order.finish(number, 2 * number + 1, push, drop);
            });
            let expected = (0..2000.min(last + 1)).filter(|item| item % 2 == 1 || item % 14 == 0);
            assert_eq!(order.into_sink(), (expected.collect(), (last < 2000).then_some(last)));
        }
    }
}
