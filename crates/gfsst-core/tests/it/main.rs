//! The integration tests, in one binary so that they link once.

mod column;
mod column_faults;
mod column_filters;
mod column_saved;
mod memory;
mod range_source;
mod rows;
mod table;
mod version_1;

gfsst_testkit::test_each_cpu_path!();
