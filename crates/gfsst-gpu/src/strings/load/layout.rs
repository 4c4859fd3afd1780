//! The constants and structs that the host shares with the kernels that load and save a column.

use gfsst_strings::format;

use crate::common::shared::shared;
use crate::strings::layout::Part;

shared! {
    header "strings/load/layout.cuh" includes "strings/layout.cuh";
    constants {
        const PAGE_LEN = format::PAGE_LEN;
        /// The groups that check the layout of each part.
        const CHECKING_GROUPS = 64;
    }

    /// How far a part's values are from being of one length, which decides how calls share their work.
    struct Unevenness {
        /// The most bytes of codes in a stripe.
        longest_stripe: u32,
        /// No value has more bytes of codes.
        longest_value: u32,
        /// The most scratch that it takes to decode one value alone.
        slot_len: u32,
        /// The most decoded bytes in a stripe of a packed part.
        longest_unpacked: u32,
        /// The most decoded bytes in a block of edits.
        longest_block: u32,
    }

    /// The parameters for making a column ready to be read.
    struct PrepareParams {
        /// The column's array of `Part` in host memory, and its place in device memory.
        host_parts: u64,
        parts: u64,
        /// Room in host memory for each part's [`Unevenness`].
        unevenness: u64,
    }

    /// The data of one part, on its way between a column and its saved form.
    struct PartMove {
        from: u64,
        to: u64,
        len: u64,
        /// The pages of all earlier parts.
        first_page: u64,
        /// Room for the checksum of each page, at any alignment.
        checksums: u64,
    }

    /// The parameters for copying the data of parts.
    struct PagesParams {
        moves: u64,
        pages: u64,
        move_count: u32,
        /// Whether the column is where the data goes.
        is_loading: u32,
    }

    /// A record header that lacks the checksum of its body, and its own.
    struct Seal {
        header: u64,
        body: u64,
        body_len: u64,
        /// Where the index repeats the checksum of the body, or zero.
        copy: u64,
    }

    /// The parameters for completing headers.
    struct SealParams {
        seals: u64,
    }

    /// What a part's outline says that its sections must agree with.
    struct PartLimits {
        values_len: u32,
        /// Where the lengths of groups or blocks may end at the latest.
        lengths_end: u32,
        planes: u32,
        index_planes: u32,
        misfit_len: u32,
        unused: u32,
    }

    struct UncheckedPart {
        part: Part,
        limits: PartLimits,
    }

    /// The parameters for checking the layouts of parts.
    struct CheckParams {
        parts: u64,
        /// A word for each part, which starts as zero and stays so if the part is sound.
        faults: u64,
    }
}

impl Unevenness {
    pub fn max(self, other: Self) -> Self {
        Self {
            longest_stripe: self.longest_stripe.max(other.longest_stripe),
            longest_value: self.longest_value.max(other.longest_value),
            slot_len: self.slot_len.max(other.slot_len),
            longest_unpacked: self.longest_unpacked.max(other.longest_unpacked),
            longest_block: self.longest_block.max(other.longest_block),
        }
    }
}
