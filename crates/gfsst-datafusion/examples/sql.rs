//! Runs a line of SQL on a table, which is called `t`.
//!
//! ```sh
//! cargo run --release --manifest-path crates/gfsst-datafusion/Cargo.toml --example sql -- \
//!     lineitem.gfsst "SELECT count(*) FROM t WHERE l_comment LIKE '%express%'"
//! ```

use std::process::ExitCode;

use datafusion::error::Result;
use datafusion::prelude::SessionContext;

#[tokio::main]
async fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, query] = &arguments[..] else {
        eprintln!("usage: sql FILE|DIR QUERY, where the query calls the table t");
        return ExitCode::from(2);
    };
    let outcome = run(path, query).await.inspect_err(|error| eprintln!("error: {error}"));
    ExitCode::from(u8::from(outcome.is_err()))
}

async fn run(path: &str, query: &str) -> Result<()> {
    let context = SessionContext::new();
    context.register_table("t", gfsst_datafusion::open(&context, path).await?)?;
    context.sql(query).await?.show().await
}
