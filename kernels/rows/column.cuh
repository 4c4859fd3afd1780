// The input of a call on rows, as `check_offsets` has found it.
#pragma once
#include "common/offsets.cuh"
#include "rows/layout.cuh"

struct Column : RowsState {
    const RowsParams& p;

    DEVICE explicit Column(const RowsParams& p) : RowsState(*at<const RowsState>(p.state)), p(p) {}

    DEVICE bool has_bad_offsets() const { return rejected_call == p.call; }

    // Whether the offsets are good, and the input is no longer than the scratch was laid out for.
    DEVICE bool is_usable() const { return !has_bad_offsets() && last - first <= p.max_len; }

    // Whether to write the result: all codes are known, and the length that `scan_lengths` found fits the output.
    DEVICE bool is_written() const {
        return is_usable() && first_unknown_code == ~0ull && total <= min(p.capacity, p.max_offset);
    }

    DEVICE u64 offset(u64 index) const { return load_offset(p.input_offsets, index); }
};
