//! The table of one data set's results.

use comfy_table::{CellAlignment, Table, presets};

use crate::harness::Measurement;

/// A Markdown table whose columns in `numeric` are aligned right.
pub fn markdown<const N: usize>(
    header: [&str; N],
    numeric: std::ops::Range<usize>,
    rows: impl IntoIterator<Item = [String; N]>,
) -> Table {
    let mut table = Table::new();
    table.load_preset(presets::ASCII_MARKDOWN).set_header(header).add_rows(rows);
    for column in table.column_iter_mut().take(numeric.end).skip(numeric.start) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    table
}

/// `results` grouped by operation, each with gfsst's speed relative to it.
pub fn results_table(results: &[Measurement]) -> Table {
    // Timed with every suite, the control must not decide the order of the operations.
    let is_control = |result: &Measurement| result.case.codec == "memcpy";
    let mut sorted: Vec<&Measurement> = results.iter().collect();
    sorted.sort_by_key(|result| {
        let same = |other: &Measurement| are_rivals(other, result);
        let group = results.iter().position(|other| same(other) && !is_control(other));
        (group.unwrap_or(usize::MAX), is_control(result))
    });
    let rows = sorted.into_iter().map(|result| {
        let case = &result.case;
        let timed = |text: String| if case.stand_in { "-".into() } else { text };
        [
            case.operation.clone(),
            case.label(),
            case.threads.to_string(),
            format!("{:.3}", result.ratio),
            timed(format!("{:.3}", result.seconds * 1e3)),
            if is_training(result) { "-".into() } else { timed(speed(result)) },
            comparison(result, results).unwrap_or_default(),
        ]
    });
    markdown(["Operation", "Codec", "Threads", "Ratio", "ms", "GB/s", "Compared"], 2..6, rows)
}

/// `results` with a row for each codec and a column for each operation.
pub fn brief_table(results: &[Measurement]) -> Table {
    let results = || results.iter().filter(|result| result.case.codec != "memcpy");
    let name = |Measurement { case, .. }: &Measurement| match case.threads {
        1 => case.label(),
        threads => format!("{}, {threads} threads", case.label()),
    };
    let (mut codecs, mut operations) = (Vec::<&Measurement>::new(), Vec::<&Measurement>::new());
    for result in results() {
        if !codecs.iter().any(|codec| name(codec) == name(result)) {
            codecs.push(result);
        }
        if !operations.iter().any(|other| other.case.operation == result.case.operation) {
            operations.push(result);
        }
    }
    let titles = operations.iter().map(|result| {
        format!("{}{}", result.case.operation, if is_in_ms(result) { ", ms" } else { "" })
    });
    let mut table = Table::new();
    table.load_preset(presets::ASCII_MARKDOWN);
    table.set_header(["Codec".into(), "Ratio".into()].into_iter().chain(titles));
    for codec in codecs {
        let own = || results().filter(|result| name(result) == name(codec));
        let cells = operations.iter().map(|Measurement { case, .. }| {
            match own().find(|result| result.case.operation == case.operation) {
                Some(result) if result.case.stand_in => "-".into(),
                Some(result) if is_in_ms(result) => format!("{:.3}", result.seconds * 1e3),
                Some(result) => speed(result),
                None => String::new(),
            }
        });
        table.add_row([name(codec), ratios(own())].into_iter().chain(cells));
    }
    table
        .column_iter_mut()
        .skip(1)
        .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table
}

/// The ratio of `results`, or its range if their operations store the data in different ways.
fn ratios<'a>(results: impl Iterator<Item = &'a Measurement>) -> String {
    let (least, most) = results.fold((f64::INFINITY, 0.0), |(least, most), result| {
        (result.ratio.min(least), result.ratio.max(most))
    });
    let [least, most] = [least, most].map(|ratio| format!("{ratio:.2}"));
    if least == most { least } else { format!("{least} to {most}") }
}

/// Training reads a sample, so its time says nothing about a number of bytes.
fn is_training(result: &Measurement) -> bool {
    result.case.operation == "train"
}

fn is_in_ms(result: &Measurement) -> bool {
    is_training(result)
        || ["take", "get"].iter().any(|&name| result.case.operation.starts_with(name))
}

/// GB/s, to two digits at least.
pub fn speed(result: &Measurement) -> String {
    let speed = result.gigabytes_per_second();
    format!("{speed:.*}", if speed < 0.1 { 4 } else { 2 })
}

fn are_rivals(a: &Measurement, b: &Measurement) -> bool {
    a.case.operation == b.case.operation && a.case.is_on_gpu() == b.case.is_on_gpu()
}

fn comparison(result: &Measurement, results: &[Measurement]) -> Option<String> {
    let case = &result.case;
    if case.stand_in {
        return Some("checked on a stand-in, not timed on a GPU".into());
    }
    let mut ours = (results.iter())
        .filter(|other| are_rivals(other, result))
        .filter(|other| other.case.is_ours() && !other.case.stand_in);
    if case.is_ours() {
        let single = ours.find(|one| one.case.label() == case.label() && one.case.threads == 1)?;
        (case.threads > 1).then(|| format!("{:.2}× one thread", single.seconds / result.seconds))
    } else {
        let first = ours.next()?;
        let speed = first.gigabytes_per_second() / result.gigabytes_per_second();
        Some(format!("{} is {speed:.2}× as fast", first.case.label()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::tests::result;

    #[test]
    fn one_operation_does_not_lend_its_ratio_to_the_others() {
        let mut results = [result("a", 9.47), result("a", 7.84), result("b", 2.0)];
        results[1].case.operation = "append".into();
        let table = brief_table(&results).to_string();
        assert!(table.contains("| 7.84 to 9.47 |") && table.contains(" 2.00 |"), "{table}");
    }
}
