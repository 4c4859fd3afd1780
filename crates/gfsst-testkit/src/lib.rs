//! What gfsst's tests, fuzz targets and `validate` command share.
//!
//! The writer and the readers here follow `docs/format.md` and use no code of the product, so
//! agreeing with them shows that the product and its specification say the same.

mod forge;
mod inputs;
mod machine;
mod outline;
mod paths;
mod record;
mod reference;
mod reseal;
mod rows;
mod scarce;
mod strings;
mod table;
mod unusual;
mod values;

pub use forge::{Item, Segment, forge};
pub use inputs::{edge_lengths, hard_inputs, noise, text};
pub use machine::{
    IDENTIFIER_KINDS, identifiers, log_lines, near_repeats, short_runs, with_odd_rows,
};
pub use outline::{Outline, forge_strings, reseal_strings};
pub use paths::{PATH_VARIABLE, rerun_on};
pub use record::{decoded_len_within, split_records};
pub use reference::{reference_decode, reference_decode_with};
pub use reseal::{Index, mutate, reseal_column, reseal_frames, reseal_header, reseal_record};
pub use rows::{Rows, random_rows, sentences};
pub use scarce::{Allocated, Scarce, measure_memory, refuse_each};
pub use strings::reference_rows;
pub use table::reseal_table;
pub use unusual::{Example, unusual_files};
pub use values::{apply_edits, unpacker};
