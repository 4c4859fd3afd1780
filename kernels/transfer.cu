// Moves the small things that the host reads and writes: samples, headers, tables and directories.
#include "warp.cuh"

// A warp to a range.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS) copy_ranges(const CopyParams p) {
    if (warp_in_grid() >= p.count) return;
    const CopyRange range = at<const CopyRange>(p.ranges)[warp_in_grid()];
    const u64 staged = p.staging + range.staged_at;
    warp_copy(p.is_scatter ? range.address : staged, p.is_scatter ? staged : range.address, range.len);
}

// One warp follows the chain of records, and lists their headers for the host to judge.
// It stops when the list is full or the file ends, which may be within a header.
extern "C" __global__ void __launch_bounds__(WARP_LANES) list_headers(const ListParams p) {
    static_assert(HEADER_LEN == WARP_LANES, "a lane takes a byte");
    u64 offset = 0;
    for (u32 record = 0; record < p.capacity && offset < p.len; record++) {
        const u32 byte = offset + lane_id() < p.len ? at<const u8>(p.file)[offset + lane_id()] : 0;
        at<u8>(p.headers)[record * HEADER_LEN + lane_id()] = byte;
        u32 body_len = 0;
#pragma unroll
        for (u32 place = 0; place < 4; place++) {
            body_len |= __shfl_sync(ALL_LANES, byte, BODY_LEN_AT + place) << 8 * place;
        }
        offset += u64(HEADER_LEN) + body_len;
    }
}
