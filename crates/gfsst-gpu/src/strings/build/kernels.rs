//! The kernels that build strings, by module.

use super::layout::{BuildParams, FillParams};
use crate::driver::{Kernel, Module, module};

static CUT: Module = module!("build_cut");
pub static CHECK_INPUT_OFFSETS: Kernel<BuildParams> = Kernel::new(&CUT, "check_input_offsets");
pub static SUM_KEPT_BYTES: Kernel<BuildParams> = Kernel::new(&CUT, "sum_kept_bytes");
pub static CUT_PARTS: Kernel<BuildParams> = Kernel::new(&CUT, "cut_parts");

static SELECT: Module = module!("build_select");
pub static MARK_VALID_ROWS: Kernel<BuildParams> = Kernel::new(&SELECT, "mark_valid_rows");
pub static SUM_VALID_ROWS: Kernel<BuildParams> = Kernel::new(&SELECT, "sum_valid_rows");
pub static SELECT_VALID_ROWS: Kernel<BuildParams> = Kernel::new(&SELECT, "select_valid_rows");
pub static SELECT_DISTINCT_ROWS: Kernel<BuildParams> = Kernel::new(&SELECT, "select_distinct_rows");

static REPEATS: Module = module!("build_repeats");
pub static FILL_WORDS: Kernel<FillParams> = Kernel::new(&REPEATS, "fill_words");
pub static GUESS_REPEATS: Kernel<BuildParams> = Kernel::new(&REPEATS, "guess_repeats");
pub static HASH_ROWS: Kernel<BuildParams> = Kernel::new(&REPEATS, "hash_rows");
pub static MARK_REPEATS: Kernel<BuildParams> = Kernel::new(&REPEATS, "mark_repeats");
pub static SUM_REPEATS: Kernel<BuildParams> = Kernel::new(&REPEATS, "sum_repeats");

static CHOOSE: Module = module!("build_choose");
pub static PLAN_DICTIONARIES: Kernel<BuildParams> = Kernel::new(&CHOOSE, "plan_dictionaries");
pub static CHOOSE_VALUES: Kernel<BuildParams> = Kernel::new(&CHOOSE, "choose_values");
pub static TRY_RIVAL: Kernel<BuildParams> = Kernel::new(&CHOOSE, "try_rival");
pub static TRY_WIDE: Kernel<BuildParams> = Kernel::new(&CHOOSE, "try_wide");
pub static CHOOSE_TABLE: Kernel<BuildParams> = Kernel::new(&CHOOSE, "choose_table");
pub static ASSIGN_WORK: Kernel<BuildParams> = Kernel::new(&CHOOSE, "assign_work");

static ENCODE: Module = module!("build_encode");
pub static ENCODE_VALUES: Kernel<BuildParams> = Kernel::new(&ENCODE, "encode_values");
pub static SUM_CODES: Kernel<BuildParams> = Kernel::new(&ENCODE, "sum_codes");
pub static PLACE_ENDS: Kernel<BuildParams> = Kernel::new(&ENCODE, "place_ends");
pub static MEASURE_LENGTHS: Kernel<BuildParams> = Kernel::new(&ENCODE, "measure_lengths");
pub static SUM_PLANES: Kernel<BuildParams> = Kernel::new(&ENCODE, "sum_planes");

static WRITE: Module = module!("build_write");
pub static START_PARTS: Kernel<BuildParams> = Kernel::new(&WRITE, "start_parts");
pub static WRITE_CODES: Kernel<BuildParams> = Kernel::new(&WRITE, "write_codes");
pub static WRITE_BATCHES: Kernel<BuildParams> = Kernel::new(&WRITE, "write_batches");
