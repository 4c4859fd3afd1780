//! The steps that read hardware counters, with Nsight Compute.

use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::{HEADLINE_LEN, find_tool, run_tool};
use crate::case::Case;
use crate::data::Kind;
use crate::survey::event::Event;
use crate::survey::inputs::Input;
use crate::survey::worker::{Serve, Worker};

/// A borrowed card's clocks are not ours to set. The raw page has every counter, in base units.
const OPTIONS: &str =
    "--clock-control none --set full --profile-from-start off --csv --page raw --print-units base";

const NANOSECONDS: &str = "gpu__time_duration.sum";
const WARPS: &str = "sm__warps_active.avg.per_cycle_active";
const L1: &str = "l1tex__data_pipe_lsu_wavefronts.avg.pct_of_peak_sustained_elapsed";
const DRAM: &str = "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed";

pub fn comments(worker: &Worker, serve: Serve) -> Result<()> {
    profile(worker, serve, Kind::TpchComments, &["decompress", "decode-strings", "compress"])
}

pub fn mixed(worker: &Worker, serve: Serve) -> Result<()> {
    profile(worker, serve, Kind::Mixed, &["decompress", "compress"])
}

/// The profiler replays each kernel about forty times, so calls of few kernels should come first.
fn profile(worker: &Worker, serve: Serve, kind: Kind, operations: &[&str]) -> Result<()> {
    let ncu = match find_tool("ncu") {
        Ok(ncu) => ncu,
        Err(lack) => {
            Event::Absent(lack.to_string()).send();
            return Ok(());
        }
    };
    let ncu = &ncu;
    let cases = operations.iter().map(|&operation| {
        let input = Input(kind, HEADLINE_LEN.min(worker.setup.size));
        Case::new(format!("{operation} {}", input.arguments()), move || {
            let table = worker.setup.results.join(format!("ncu-{operation}-{}.csv", kind.name()));
            let mut command = Command::new(ncu);
            command.args(OPTIONS.split(' ')).arg("--log-file").arg(&table);
            command.arg(env::current_exe()?).args(["once", operation, "--warm"]);
            let ran = run_tool(command.arg(worker.inputs.path(input)?));
            // The profiler's own errors go to its log file too.
            let text = fs::read_to_string(&table).unwrap_or_default();
            let error = text.lines().find(|line| line.starts_with("==ERROR=="));
            ran.with_context(|| error.unwrap_or("ncu").to_owned())?;
            Event::Note(format!("ncu, {operation} {}: {}", input.name(), longest(&text)?)).send();
            Ok(())
        })
    });
    serve(cases.collect())
}

/// Describes the kernel that took longest, from a table with a row for each launch.
fn longest(table: &str) -> Result<String> {
    let quoted = table.lines().filter_map(|line| line.strip_prefix('"')?.strip_suffix('"'));
    let mut rows = quoted.map(|line| Vec::from_iter(line.split("\",\"")));
    let header = rows.next().context("the profiler saw no kernel")?;
    let cell = |row: &[&str], name: &str| {
        let column = header.iter().position(|title| *title == name);
        column.and_then(|column| row.get(column)).map_or(String::new(), |cell| cell.to_string())
    };
    // The row after the header has the units, which are no numbers.
    let number = |row: &[&str], name| cell(row, name).replace(',', "").parse().unwrap_or(f64::NAN);
    let mut launches = Vec::from_iter(rows.skip(1));
    launches.sort_by(|a, b| number(b, NANOSECONDS).total_cmp(&number(a, NANOSECONDS)));
    ensure!(!launches.is_empty(), "the profiler saw no kernel");
    let total: f64 = launches.iter().map(|row| number(row, NANOSECONDS)).sum();
    let row = &launches[0];
    Ok(format!(
        "{} takes {:.0} of {:.0} µs, with {:.0} warps an SM, L1 at {:.0}% and DRAM at {:.0}%",
        cell(row, "Kernel Name"),
        number(row, NANOSECONDS) / 1e3,
        total / 1e3,
        number(row, WARPS),
        number(row, L1),
        number(row, DRAM),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_kernel_is_described() {
        let table = format!(
            "==PROF== Connected to process 1\n\
             \"ID\",\"Kernel Name\",\"{DRAM}\",\"{NANOSECONDS}\",\"{L1}\",\"{WARPS}\"\n\
             \"\",\"\",\"%\",\"ns\",\"%\",\"warp\"\n\
             \"0\",\"list\",\"0.10\",\"9,000\",\"1.00\",\"1.00\"\n\
             \"1\",\"decode\",\"55.20\",\"181,000\",\"90.60\",\"31.80\"\n"
        );
        let expected = "decode takes 181 of 190 µs, with 32 warps an SM, L1 at 91% and DRAM at 55%";
        assert_eq!(longest(&table).unwrap(), expected);
        assert!(longest("==WARNING== No kernels were profiled.\n").is_err());
    }
}
