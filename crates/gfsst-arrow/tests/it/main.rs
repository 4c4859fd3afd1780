//! Columns against Arrow's own arrays and kernels.

mod arrays;
mod batches;
mod filters;
mod memory;
mod queries;
mod strings;

use fastrand::Rng;

gfsst_testkit::test_each_cpu_path!();

/// Characters of every UTF-8 length, and those that `LIKE` or a regular expression treats specially.
const CHARACTERS: [&str; 16] =
    ["a", "a", "a", "a", "b", "b", " ", "é", "東", "🦀", "\n", "\0", "%", "_", "\\", "."];

fn random_text(rng: &mut Rng, len: usize) -> String {
    (0..len).map(|_| CHARACTERS[rng.usize(..CHARACTERS.len())]).collect()
}

/// Short rows with some empty and some long ones, and in most cases nulls.
fn random_rows(rng: &mut Rng, count: usize) -> Vec<Option<String>> {
    let null_share = [0.0, 0.1, 0.9][rng.usize(..3)];
    let rows = (0..count).map(|_| {
        let len = if rng.u8(..) == 0 { rng.usize(..3000) } else { rng.usize(..10) };
        (rng.f64() >= null_share).then(|| random_text(rng, len))
    });
    rows.collect()
}
