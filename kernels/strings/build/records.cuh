// Gives a table that was trained on the device the header of its saved form.
#pragma once
#include "frames/header.cuh"

// Pads the `len` bytes that follow the header of the record at `address`, writes that header, and returns the record's
// length. All threads of the group must call, and have written their share of the body.
DEVICE u32 finish_record(u64 address, u32 kind, u32 len, u32 raw_len) {
    const u32 body_len = round_up(len, ALIGNMENT);
    if (len + threadIdx.x < body_len) at<u8>(address + HEADER_LEN)[len + threadIdx.x] = 0;
    __syncthreads();
    const u32 crc = group_crc(address + HEADER_LEN, body_len);
    if (threadIdx.x == 0) StoredHeader::of({kind, 0, body_len, raw_len, 0, crc}).store(address);
    return HEADER_LEN + body_len;
}
