// What the trials of a part's tables say. The twin of `build/way.rs` in gfsst-strings.
#pragma once
#include "strings/build/slots.cuh"
#include "train/layout.cuh"

DEVICE SegmentTable& fsst_table_of(const DraftPart& part) { return at<SegmentTable>(part.p.fsst_tables)[part.number]; }

// Lists the text of a part for the trainer of FSST tables, or else no rows.
DEVICE void list_for_fsst(const DraftPart& part, bool is_trained) {
    const Text& text = part.draft.coded;
    at<SampledColumn>(part.p.fsst_columns)[part.number] = {text.offsets, is_trained ? text.count : 0, text.bytes, 0};
}

// How many symbols of an FSST table have fewer than `len` bytes, and their bytes.
DEVICE Tally shorter_symbols(const SegmentTable& table, u32 len) {
    Tally shorter = {};
    for (u32 own = 1; own < len; own++) shorter.count += table.stored[own - 1], shorter.len += table.stored[own - 1] * own;
    return shorter;
}

DEVICE Tally all_symbols(const SegmentTable& table) { return shorter_symbols(table, MAX_FSST_LEN + 1); }

// The bytes of table and codes that a part would take under the table of `trial`, whose saved form has `table_len`.
DEVICE u64 expected_len(const Draft& draft, u32 trial, u32 table_len) {
    const u32 len = draft.coded.len;
    return u64(draft.trial_lens[trial]) * len / SampleSlots(len, TRIAL_LEN).nominal_len() + table_len;
}

// The same under the quickest FSST table, once `try_rival` has run.
DEVICE u64 rival_len(const DraftPart& part) {
    const Tally symbols = all_symbols(fsst_table_of(part));
    return expected_len(part.draft, RIVAL_TRIAL, HEADER_LEN + round_up(symbols.count + symbols.len, ALIGNMENT));
}
