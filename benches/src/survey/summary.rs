//! The text that the survey prints last. Some machines return only the end of a command's output,
//! so it stays under 12,000 characters, however much has failed.

use comfy_table::{CellAlignment, Table, presets};

use super::record::{Failure, Record};
use super::targets;
use crate::harness::Measurement;
use crate::report::{describe_cpu, markdown, speed};

/// The failures of a step whose causes are given. The others are only named.
const EXPLAINED_FAILURES: usize = 3;
const MOST_LINE_LEN: usize = 400;
const MOST_FAILURES_LEN: usize = 3500;
const MOST_NOTES_LEN: usize = 1800;
/// The data sets in the table of figures. The survey's own come first.
const MOST_COLUMNS: usize = 7;

pub fn machine(records: &[&Record]) -> String {
    let device = records.iter().find_map(|record| record.device.as_deref());
    device.map_or(String::new(), |name| format!("{name}; ")) + &describe_cpu()
}

pub fn of_all(records: &[&Record]) -> String {
    let steps = records.iter().map(|record| {
        [record.step.into(), format!("{:.0}", record.seconds), shortened(record.result(), 60)]
    });
    let mut sections = vec![
        format!("# gfsst on {}", machine(records)),
        markdown(["Step", "s", "Result"], 1..2, steps).to_string(),
    ];
    let failed = records.iter().filter(|record| !record.failures.is_empty());
    let share = MOST_FAILURES_LEN / failed.clone().count().max(1);
    sections.extend(failed.map(|record| shortened(failures(record), share)));

    let figures = Vec::from_iter(records.iter().flat_map(|record| &record.figures));
    sections.extend(figures_table(&figures));
    let targets = targets::rows(&figures);
    if !targets.is_empty() {
        sections
            .push(markdown(["Target on an H100", "Bound", "Here", ""], 1..3, targets).to_string());
    }
    let notes = records.iter().flat_map(|record| &record.notes).map(|note| format!("- {note}"));
    sections.push(shortened(Vec::from_iter(notes).join("\n"), MOST_NOTES_LEN));
    sections.retain(|section| !section.is_empty());
    sections.join("\n\n") + "\n"
}

/// A step's failures, figures and notes, for printing as soon as it ends.
pub fn of_step(record: &Record) -> String {
    let mut lines = Vec::new();
    if !record.failures.is_empty() {
        lines.push(failures(record));
    }
    lines.extend(figures_table(&Vec::from_iter(&record.figures)));
    lines.extend(record.notes.iter().map(|note| format!("- {note}")));
    lines.into_iter().map(|line| line + "\n").collect()
}

pub fn failures_in_full(record: &Record) -> String {
    record.failures.iter().map(|failure| line(failure) + "\n").collect()
}

fn failures(record: &Record) -> String {
    let (explained, named) =
        record.failures.split_at(record.failures.len().min(EXPLAINED_FAILURES));
    let mut lines = vec![format!("Failures of {}:", record.step)];
    lines.extend(explained.iter().map(line));
    if !named.is_empty() {
        let names = Vec::from_iter(named.iter().map(|failure| failure.case.as_str()));
        lines.push(format!("- {} more: {}", named.len(), names.join("; ")));
    }
    Vec::from_iter(lines.into_iter().map(|line| shortened(line, MOST_LINE_LEN))).join("\n")
}

fn line(failure: &Failure) -> String {
    format!("- {}: {}", failure.case, failure.cause)
}

/// GB/s, with a row for each operation and a column for each data set.
fn figures_table(figures: &[&Measurement]) -> Option<String> {
    let row_name = |figure: &Measurement| {
        let label = figure.case.label();
        format!("{}{}", figure.case.operation, format!(" {label}").replace(" gfsst-gpu", ""))
    };
    let rows = distinct(figures.iter().map(|figure| row_name(figure)));
    let mut columns = distinct(figures.iter().map(|figure| figure.dataset.clone()));
    columns.truncate(MOST_COLUMNS);

    let mut table = Table::new();
    let titles = columns.iter().map(|name| shortened(name.replace("tpch-comments ", ""), 12));
    table
        .load_preset(presets::ASCII_MARKDOWN)
        .set_header(["GB/s".into()].into_iter().chain(titles));
    for row in rows {
        let cells = columns.iter().map(|column| {
            match figures.iter().find(|one| &one.dataset == column && row_name(one) == row) {
                Some(figure) if figure.case.stand_in => "-".into(),
                Some(figure) => speed(figure),
                None => String::new(),
            }
        });
        table.add_row([row.clone()].into_iter().chain(cells));
    }
    for column in table.column_iter_mut().skip(1) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    let caption = match figures.first()?.case.stand_in {
        true => "These were checked on a stand-in, and not timed on a GPU.",
        false => "A bare size is of TPC-H comments.",
    };
    Some(format!("{table}\n\n{caption}"))
}

fn distinct(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut found = Vec::new();
    for name in names {
        if !found.contains(&name) {
            found.push(name);
        }
    }
    found
}

fn shortened(text: String, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use super::super::steps::STEPS;
    use super::*;
    use crate::harness::Case;

    #[test]
    fn the_summary_stays_short_and_names_each_step_when_everything_fails() {
        let record = |step| {
            let mut record = Record { step, notes: vec!["n".repeat(300); 9], ..Record::default() };
            for number in 0..500 {
                record.fail(format!("case {number} of {step}"), "é".repeat(5000));
            }
            for number in 0..32 * 9 {
                let operation = format!("decompress-segments-{}", number % 32);
                let case = Case { codec: "gfsst-gpu".into(), operation, ..Case::default() };
                let dataset = format!("{} has a long name", number / 32);
                record.figures.push(Measurement {
                    dataset,
                    case,
                    bytes: 1 << 40,
                    seconds: 1.0,
                    ratio: 1.0,
                });
            }
            record
        };
        let records = Vec::from_iter(STEPS.iter().map(|step| record(step.name)));
        let text = of_all(&Vec::from_iter(&records));
        assert!(text.chars().count() < 12_000, "{}", text.chars().count());
        assert!(STEPS.iter().all(|step| text.contains(&format!("case 0 of {}:", step.name))));
    }
}
