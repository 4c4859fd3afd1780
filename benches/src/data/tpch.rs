//! Comments from TPC-H's generator.

use rayon::prelude::*;
use tpchgen::generators::{LineItemGenerator, OrderGenerator};

/// A little under the size of `l_comment`, with its newlines, at scale factor 1.
const BYTES_PER_SCALE_FACTOR: usize = 160_000_000;
/// Threads generate this many parts of each scale factor, of about 1 MB each.
const PARTS_PER_SCALE_FACTOR: usize = 160;

/// The first `len` bytes of TPC-H's `l_comment` column, one comment to a line.
pub fn tpch_comments(len: usize) -> Vec<u8> {
    let scale_factor = len.div_ceil(BYTES_PER_SCALE_FACTOR).max(1);
    let generate = |part: usize| {
        let (parts, mut text) = (scale_factor * PARTS_PER_SCALE_FACTOR, Vec::new());
        for item in LineItemGenerator::new(scale_factor as f64, part as i32 + 1, parts as i32) {
            text.extend_from_slice(item.l_comment.as_bytes());
            text.push(b'\n');
        }
        text
    };
    let parts = len.div_ceil(BYTES_PER_SCALE_FACTOR / PARTS_PER_SCALE_FACTOR);
    let mut text = (0..parts).into_par_iter().map(generate).collect::<Vec<_>>().concat();
    assert!(text.len() >= len, "the parts are long enough");
    text.truncate(len);
    text
}

/// The `o_comment` column at scale factor 1, one comment to a line.
pub fn order_comments() -> Vec<u8> {
    let orders = OrderGenerator::new(1.0, 1, 1).into_iter();
    orders.flat_map(|order| order.o_comment.bytes().chain([b'\n'])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_join_to_the_column() {
        let items = LineItemGenerator::new(1.0, 1, 1).into_iter();
        let column = items.flat_map(|item| item.l_comment.bytes().chain([b'\n']));
        assert!(tpch_comments(2_500_000).into_iter().eq(column.take(2_500_000)));
    }
}
