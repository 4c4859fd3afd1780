//! Prints 160 MB of TPC-H comments, for timing whole commands.

use std::io::{self, Write};

fn main() -> io::Result<()> {
    io::stdout().write_all(&gfsst_bench::data::tpch_comments(160_000_000))
}
