//! Times a query on each format in turn, so that a noisy machine treats them alike.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use cpu_time::ProcessTime;
use datafusion::arrow::util::pretty::pretty_format_batches;
use datafusion::prelude::{ParquetReadOptions, SessionConfig, SessionContext};
use peak_alloc::PeakAlloc;
use serde::Serialize;
use tokio::runtime::Runtime;

use crate::data::Dataset;

/// A short query gets more rounds, since one interruption would be much of its time.
const LEAST_TIME: Duration = Duration::from_millis(500);

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// The least that a query has cost in any round. Planning is part of it.
#[derive(Clone, Copy, Serialize)]
pub struct Cost {
    pub seconds: f64,
    pub cpu_seconds: f64,
    /// The most that Rust's heap held above what it did before the query.
    pub peak_bytes: usize,
}

impl Cost {
    fn least(self, other: Self) -> Self {
        Self {
            seconds: self.seconds.min(other.seconds),
            cpu_seconds: self.cpu_seconds.min(other.cpu_seconds),
            peak_bytes: self.peak_bytes.min(other.peak_bytes),
        }
    }
}

/// Sessions on one data set with one number of threads.
pub struct Sessions {
    runtime: Runtime,
    /// On gfsst tables, on Parquet, and on Parquet with its filter pushdown.
    contexts: [SessionContext; 3],
}

impl Sessions {
    pub fn new(dataset: &Dataset, threads: usize) -> Result<Self> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(threads).build()?;
        let contexts = [false, false, true].map(|pushes_down| {
            let mut config = SessionConfig::new().with_target_partitions(threads);
            let parquet = &mut config.options_mut().execution.parquet;
            (parquet.pushdown_filters, parquet.reorder_filters) = (pushes_down, pushes_down);
            SessionContext::new_with_config(config)
        });
        runtime.block_on(async {
            for table in &dataset.tables {
                let provider =
                    gfsst_datafusion::open(&contexts[0], &table.gfsst.to_string_lossy()).await?;
                contexts[0].register_table(table.name, provider)?;
                for context in &contexts[1..] {
                    let path = table.parquet.to_string_lossy();
                    context
                        .register_parquet(table.name, &path, ParquetReadOptions::default())
                        .await?;
                }
            }
            anyhow::Ok(())
        })?;
        Ok(Self { runtime, contexts })
    }

    /// The cost of `sql` on gfsst tables, and on Parquet at whichever setting is better for each measure.
    pub fn race(&self, sql: &str, rounds: usize) -> Result<[Cost; 2]> {
        let mut answers = Vec::new();
        for context in &self.contexts {
            let batches =
                self.runtime.block_on(async { context.sql(sql).await?.collect().await })?;
            answers.push(pretty_format_batches(&batches)?.to_string());
        }
        ensure!(answers[0] == answers[1], "the answers differ:\n{}\n{}", answers[0], answers[1]);

        let mut best =
            [Cost { seconds: f64::MAX, cpu_seconds: f64::MAX, peak_bytes: usize::MAX }; 3];
        let (start, mut round) = (Instant::now(), 0);
        while round < rounds || start.elapsed() < LEAST_TIME {
            round += 1;
            for (context, best) in self.contexts.iter().zip(&mut best) {
                *best = best.least(self.time(context, sql)?);
            }
        }
        Ok([best[0], best[1].least(best[2])])
    }

    fn time(&self, context: &SessionContext, sql: &str) -> Result<Cost> {
        HEAP.reset_peak_usage();
        let (held, start, cpu_start) = (HEAP.current_usage(), Instant::now(), ProcessTime::now());
        self.runtime.block_on(async { context.sql(sql).await?.collect().await })?;
        Ok(Cost {
            seconds: start.elapsed().as_secs_f64(),
            cpu_seconds: cpu_start.elapsed().as_secs_f64(),
            peak_bytes: HEAP.peak_usage().saturating_sub(held),
        })
    }
}
