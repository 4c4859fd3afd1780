//! Strings, as their users and their specification see them.

mod bounds;
mod choices;
mod faults;
mod groups;
mod lines;
mod machine;
mod memory;
mod parts;
mod queries;
mod regex;
mod requests;
mod round_trips;
mod rows;
mod saved;
mod scans;
mod sections;
mod small_parts;
mod sources;
mod version_1;
mod version_2;

gfsst_testkit::test_each_cpu_path!();
