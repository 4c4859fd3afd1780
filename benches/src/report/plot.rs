//! Draws ratio against throughput, for compression and for decompression.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::harness::Measurement;

const FONT: &str = "sans-serif";
const OURS: RGBColor = RGBColor(0x00, 0x5A, 0xB5);
const PEERS: RGBColor = RGBColor(0x60, 0x60, 0x60);
const GRID: RGBColor = RGBColor(0xE4, 0xE4, 0xE4);
const LINE_HEIGHT: i32 = 15;

/// Writes an SVG of one data set's `results`.
pub fn plot(path: &Path, machine: &str, results: &[Measurement]) -> Result<()> {
    let panels = [
        ("Compression, with training", points(results, ["compress", "compress-device"])),
        ("Decompression", points(results, ["decompress", "decompress-device"])),
    ];
    ensure!(!panels[0].1.is_empty(), "the plot needs the suite `frames` or `gpu`");
    let mut svg = String::new();
    {
        let page = SVGBackend::with_string(&mut svg, (960, 420)).into_drawing_area();
        page.fill(&WHITE)?;
        let title = format!("{}; {machine}", results[0].dataset);
        let page = page.margin(10, 0, 0, 0).titled(&title, (FONT, 17))?;
        for (area, (caption, points)) in page.split_evenly((1, 2)).iter().zip(&panels) {
            draw_panel(area, caption, points)?;
        }
    }
    std::fs::write(path, svg).with_context(|| format!("cannot write {}", path.display()))
}

/// Real codecs on real hardware; of a GPU codec, its figure for data that is already there.
fn points<'a>(results: &'a [Measurement], [host, device]: [&str; 2]) -> Vec<&'a Measurement> {
    let shown = |result: &&Measurement| {
        let case = &result.case;
        let operation = if case.codec == "gfsst-gpu" || case.codec.starts_with("nvcomp") {
            device
        } else {
            host
        };
        case.operation == operation && case.codec != "memcpy" && !case.stand_in
    };
    results.iter().filter(shown).collect()
}

fn draw_panel(
    area: &DrawingArea<SVGBackend, Shift>,
    caption: &str,
    points: &[&Measurement],
) -> Result<()> {
    let speeds = || points.iter().map(|point| point.gigabytes_per_second());
    let (slowest, fastest) = (speeds().fold(f64::MAX, f64::min), speeds().fold(0.0, f64::max));
    let best_ratio = points.iter().map(|point| point.ratio).fold(1.0, f64::max);
    // The room on the right is for the labels.
    let speed_range = slowest / 1.3..fastest * (1.3 * fastest / slowest).powf(0.6);
    let ticks = (-3..5).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10_f64.powi(power)));
    let ticks: Vec<f64> = ticks.filter(|tick| speed_range.contains(tick)).collect();
    let mut chart = ChartBuilder::on(area)
        .caption(caption, (FONT, 19))
        .margin(14)
        .x_label_area_size(42)
        .y_label_area_size(48)
        .build_cartesian_2d(
            speed_range.log_scale().with_key_points(ticks),
            1.0..best_ratio * 1.12,
        )?;
    (chart.configure_mesh())
        .x_desc("GB/s (log scale)")
        .y_desc("Compression ratio")
        .x_label_formatter(&|speed| format!("{}", *speed as f32))
        .y_labels(7)
        .max_light_lines(0)
        .bold_line_style(GRID)
        .label_style((FONT, 16))
        .draw()?;

    let mut labels: Vec<(i32, i32)> = Vec::new();
    for point in points {
        let case = &point.case;
        let colour = if case.is_ours() { OURS } else { PEERS };
        let place = (point.gigabytes_per_second(), point.ratio);
        let (x, y) = chart.backend_coord(&place);
        let is_free = |shift: &i32| {
            let clear = |&(left, middle): &(i32, i32)| {
                (left - x).abs() > 130 || (middle - y - shift).abs() >= LINE_HEIGHT
            };
            labels.iter().all(clear)
        };
        let shift = (0..40).flat_map(|step| [-step, step]).find(is_free).unwrap_or(0);
        labels.push((x, y + shift));
        let threads =
            if case.threads > 1 { format!(", {} threads", case.threads) } else { "".into() };
        let style = (FONT, 16).into_font().color(&colour).pos(Pos::new(HPos::Left, VPos::Center));
        let marker = EmptyElement::at(place)
            + Circle::new((0, 0), 5, colour.filled())
            + Text::new(case.label() + &threads, (9, shift), style);
        chart.draw_series([marker])?;
    }
    Ok(())
}
