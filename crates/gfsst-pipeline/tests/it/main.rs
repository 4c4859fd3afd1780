//! The pipeline's public API, as its users call it.

mod contexts;
mod faults;
mod range;
mod reader;
mod samples;
mod sparse;
mod strings;
mod writer;
