//! The C library. `include/gfsst.h` is generated from these files.
//!
//! # Safety
//!
//! The header's rules are what every function here asks of its caller: each pointer is null, or is
//! to as many live items as its type or length says, which nothing else writes meanwhile.
#![allow(clippy::missing_safety_doc)]

mod arguments;
mod arrow;
mod device_memory;
mod output;
mod source;

// The header has these in this order, which blank lines keep from rustfmt.
mod status;

mod options;

mod frames;

mod range;

mod predicate;
mod strings;

mod rows;

mod builder;

mod device_allocator;

mod device_frames;

mod device_strings;

mod device_reader;
