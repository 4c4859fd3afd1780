// The two steps of a reading call that run in a single group: the prefix sum over the warps, and the report.
#include "common/group.cuh"
#include "strings/read/reading.cuh"
#include "strings/read/value.cuh"

// Turns the warps' sums into exclusive prefix sums, and puts the total after them.
extern "C" __global__ void __launch_bounds__(SCAN_THREADS) scan_warp_sums(const WarpSums sums) {
    const u64 total = group_scan_in_place(at<u64>(sums.address), sums.count);
    if (threadIdx.x == 0) at<u64>(sums.address)[sums.count] = total;
}

// Returns the fault in the first bad value of `stripe`. If every value is good, the fault is that the stripe's
// stated length is wrong. Each thread checks one value, and all threads must call.
DEVICE u32 name_fault(const Part& part, u64 stripe) {
    if (part.codec != CODED_CODEC) return (part.codec == EDITS_CODEC ? BAD_SCRIPT : BAD_DECODED_LENGTH) << 8;
    __shared__ u32 first_fault;
    if (threadIdx.x == 0) first_fault = STRIPE_VALUES << 16 | BAD_DECODED_LENGTH << 8;
    __syncthreads();
    const u32 value = (stripe - part.first_stripe) * STRIPE_VALUES + threadIdx.x;
    const u32 fault = value < part.values ? measure_value(part, span_of_value(part, value)).fault : 0;
    if (fault != 0) atomicMin(&first_fault, threadIdx.x << 16 | fault);
    __syncthreads();
    return first_fault & 0xffff;
}

DEVICE JobOutcome outcome_of(const FinishParams& p, const ReadState& state, u64 rows) {
    if (state.first_bad_index != NO_FAULT) {
        return {load_offset(p.indices, state.first_bad_index), ROW_OUT_OF_RANGE, 0, p.call.rows};
    }
    if (state.first_bad_stripe != NO_FAULT) {
        const Part& part = *part_of_stripe(p.call, state.first_bad_stripe);
        return {part.offset, CORRUPT, name_fault(part, state.first_bad_stripe)};
    }
    if (state.first_bad_part != NO_FAULT) {
        return {at<const Part>(p.call.parts)[state.first_bad_part].offset, CORRUPT, BAD_DECODED_LENGTH << 8};
    }
    if (rows > p.output.rows) return {rows, TOO_MANY_ROWS, 0, p.output.rows};
    const u64 len = load_count(p.len);
    if (len > p.output.max_offset) return {len, OFFSET_OVERFLOW, 0, p.output.max_offset};
    if (len > p.output.capacity) return {len, OUTPUT_TOO_SMALL, 0, p.output.capacity};
    return {len, SUCCEEDED};
}

// Reports two outcomes, for the bytes and for the rows of the result, and resets the state for the next call.
extern "C" __global__ void __launch_bounds__(STRIPE_VALUES) finish_reading(const FinishParams p) {
    const Stamper stamper(p.call.stamps);
    const ReadState state = state_of(p.call);
    // The count may be in the state, so it is read before that is reset.
    const u64 rows = load_count(p.rows);
    const JobOutcome outcome = outcome_of(p, state, rows);
    __syncthreads();
    if (threadIdx.x != 0) return;
    state_of(p.call) = {NO_FAULT, NO_FAULT, NO_FAULT, 0};
    if (p.output.offsets.address != 0) store_offset(p.output.offsets, 0, 0);
    report(p.reports, 0, outcome.status, outcome.len, outcome.detail, outcome.limit);
    if (outcome.status != SUCCEEDED)
        return report(p.reports, 1, outcome.status, outcome.len, outcome.detail, outcome.limit);
    report(p.reports, 1, SUCCEEDED, rows, 0, state.count);
}
