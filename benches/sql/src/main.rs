//! The suite `sql` of `cargo xtask bench`. It is a program of its own, because DataFusion is such a long build.

mod data;
mod queries;
mod race;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;
use serde::Serialize;

use crate::data::Dataset;
use crate::queries::Kind;
use crate::race::{Cost, Sessions};

/// Times DataFusion on gfsst tables, and on the same rows in Parquet with zstd
#[derive(Parser)]
#[command(name = "cargo xtask bench", bin_name = "cargo xtask bench")]
struct Args {
    /// Also run ClickBench's queries on this folder, whose files URL, Title, Referer and SearchPhrase have a row to a line
    #[arg(value_name = "DIR")]
    clickbench: Option<PathBuf>,
    /// This suite runs only by itself
    #[arg(long, value_parser = ["sql"])]
    suite: Option<String>,
    /// TPC-H's scale factor
    #[arg(long, default_value = "1")]
    scale: f64,
    /// Thread counts, with commas
    #[arg(short = 'T', long, value_delimiter = ',', default_value = "1,2")]
    threads: Vec<NonZeroUsize>,
    /// The fewest timed rounds, after a checked warm-up
    #[arg(short = 'n', long, default_value = "5")]
    rounds: NonZeroUsize,
    /// Time this query instead of the suite's, on `hits` if DIR is given and else on TPC-H; may be repeated
    #[arg(long)]
    sql: Vec<String>,
    /// Keep the tables in this folder, and use those that are there
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Write the results as JSON, in the form of the other suites
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

#[derive(Serialize)]
struct Report {
    machine: String,
    results: Vec<Measurement>,
}

#[derive(Serialize)]
struct Measurement {
    dataset: &'static str,
    codec: &'static str,
    operation: String,
    threads: usize,
    /// The bytes of the data set's first table in Arrow, and how many times smaller its file is.
    bytes: u64,
    ratio: f64,
    #[serde(flatten)]
    cost: Cost,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let scratch = tempfile::tempdir()?;
    let folder = args.keep.as_deref().unwrap_or(scratch.path());
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let sample =
        args.clickbench.as_ref().map(|sample| data::clickbench(folder, sample)).transpose()?;
    let datasets: Vec<Dataset> =
        [data::tpch(folder, args.scale)?].into_iter().chain(sample).collect();

    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let machine = model.map_or(std::env::consts::ARCH, |model| model.1).to_string();
    println!(
        "{machine}. Best of {} or more interleaved rounds, after a checked warm-up.",
        args.rounds
    );
    println!(
        "Each pair is gfsst-table / parquet, with Parquet's filter pushdown on or off, whichever is better.\n"
    );
    for table in datasets.iter().map(|dataset| &dataset.tables[0]) {
        let [ours, theirs] = [table.gfsst.metadata()?.len(), table.parquet.metadata()?.len()];
        println!(
            "{}: {ours} / {theirs} bytes, which is {:.3}",
            table.name,
            ours as f64 / theirs as f64
        );
    }

    let mut report = Report { machine, results: Vec::new() };
    println!(
        "\n| Query | Threads | ms | Speed | CPU ms | Speed by CPU | Peak MB |\n|---|--:|--:|--:|--:|--:|--:|"
    );
    for threads in &args.threads {
        let mut speeds = Vec::new();
        for dataset in &datasets {
            speeds.extend(args.measure(dataset, threads.get(), &mut report.results)?);
        }
        let mean = |which: usize| {
            (speeds.iter().map(|speed| speed[which].ln()).sum::<f64>() / speeds.len() as f64).exp()
        };
        println!(
            "| Geometric mean on strings | {threads} | | {:.2}× | | {:.2}× | |",
            mean(0),
            mean(1)
        );
    }
    if let Some(path) = &args.json {
        let json = serde_json::to_string_pretty(&report)? + "\n";
        std::fs::write(path, json).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

impl Args {
    /// Prints a row for each query. For those on strings, returns our speed by the clock and by CPU time.
    fn measure(
        &self,
        dataset: &Dataset,
        threads: usize,
        results: &mut Vec<Measurement>,
    ) -> Result<Vec<[f64; 2]>> {
        let own =
            self.sql.iter().zip(1..).map(|(sql, n)| (format!("sql{n}"), Kind::Strings, &sql[..]));
        let queries: Vec<_> = match (self.sql.is_empty(), dataset.name) {
            (true, _) => dataset.queries.iter().map(|q| (q.name.into(), q.kind, q.sql)).collect(),
            (false, "tpch") if self.clickbench.is_some() => Vec::new(),
            (false, _) => own.collect(),
        };
        let (sessions, table) = (Sessions::new(dataset, threads)?, &dataset.tables[0]);
        let (bytes, mut speeds) = (table.decoded_len()?, Vec::new());
        for (name, kind, sql) in queries {
            let [ours, theirs] = sessions.race(sql, self.rounds.get()).context(name.clone())?;
            let pair = |of: fn(Cost) -> f64| format!("{:.1} / {:.1}", of(ours), of(theirs));
            let speed = [theirs.seconds / ours.seconds, theirs.cpu_seconds / ours.cpu_seconds];
            println!(
                "| {name} | {threads} | {} | {:.2}× | {} | {:.2}× | {} |",
                pair(|cost| cost.seconds * 1e3),
                speed[0],
                pair(|cost| cost.cpu_seconds * 1e3),
                speed[1],
                pair(|cost| cost.peak_bytes as f64 / 1e6),
            );
            speeds.extend((kind == Kind::Strings).then_some(speed));
            for (codec, cost, file) in
                [("gfsst-table", ours, &table.gfsst), ("parquet", theirs, &table.parquet)]
            {
                let (operation, ratio) =
                    (name.clone(), bytes as f64 / file.metadata()?.len() as f64);
                results.push(Measurement {
                    dataset: dataset.name,
                    codec,
                    operation,
                    threads,
                    bytes,
                    ratio,
                    cost,
                });
            }
        }
        Ok(speeds)
    }
}
