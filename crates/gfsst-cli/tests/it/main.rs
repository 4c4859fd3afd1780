//! The `gfsst` command, run as a user runs it.
#![cfg(target_os = "linux")]

mod backends;
mod changes;
mod conventions;
mod examples;
mod features;
mod folder;
mod grep;
mod habits;
mod limits;
mod lines;
mod named;
mod outputs;
mod processes;
mod saved;
mod select;
#[cfg(feature = "parquet")]
mod tables;
