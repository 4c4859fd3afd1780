//! The `gfsst` command, run as a user runs it.
#![cfg(target_os = "linux")]

mod backends;
mod conventions;
mod features;
mod folder;
mod processes;
