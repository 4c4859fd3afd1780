// The second step of decompression: checks the bodies of the records, and decodes their blocks.
//
// All checks run, in any order, and each reports its flaw. The one with the lowest offset, and among those the lowest
// cause, wins, because it is the one that the CPU meets first.
//
// gfsst-gpu's `frames/decompress/layout.rs` explains *legs*, *stretches* and *tasks*.
#include "common/call.cuh"
#include "frames/long_crc.cuh"
#include "frames/stored_block.cuh"
#include "frames/stored_segment.cuh"

// The record that a warp is working on, whose header `list_records` has accepted, and the warp's task.
//
// It is kept in shared memory and read again at each use, because the decoder needs every register.
struct __align__(16) Cursor {
    u32 kind, tile_log, body_len, raw_len;
    // The address of the record's body, and where its contents go.
    u64 body, output;
    // Which block of each record the task works on, or `WHOLE_BODY`; and which part of that block is its share.
    u32 block, part;
    u32 meta_crc, file_number;
    // The record's place in the file, and the end of its stretch.
    u64 offset, stretch_end;
    u64 next_task;

    DEVICE Header header() const { return {kind, tile_log, body_len, raw_len, 0, meta_crc}; }
};

constexpr u32 WHOLE_BODY = ~0u;

DEVICE Cursor& cursor() {
    __shared__ Cursor cursors[GROUP_WARPS];
    return cursors[warp_in_group()];
}

// Reports a flaw, if there is one, `within` bytes after the start of the record.
DEVICE void reject(const DecompressParams& p, u32 flaw, u64 within = 0) {
    if (flaw == 0 || lane_id() != 0) return;
    const u32 file_number = cursor().file_number;
    u64* first_flaw = &at<File>(p.files)[file_number].first_flaw;
    // Other warps may report at the same time. So a warp repeats its report, with the earliest flaw so far, until no
    // earlier one has arrived while it was writing.
#pragma unroll 1
    for (u64 mine = (cursor().offset + within) << 16 | flaw, first; (first = atomicMin(first_flaw, mine)) != mine;) {
        mine = min(mine, first);
        report(p.reports, file_number, CORRUPT, mine >> 16, mine & 0xffff);
        fence_system();
    }
}

// Whether each entry of an index is a header, and their chain is the index's. All threads must call, and
// only the first warp's get the result.
DEVICE bool is_valid_index(const Header& index, u64 entries) {
    const u32 count = index.body_len / HEADER_LEN;
    bool are_headers = true;
#pragma unroll 1
    for (u32 number = threadIdx.x; number < count; number += GROUP_THREADS) {
        const StoredHeader entry = StoredHeader::load(entries + number * HEADER_LEN);
        are_headers &= entry.starts_with_magic(HEADER_LEN) & entry.has_its_checksum(HEADER_TABLES.terms) &
                       entry.has_known_version() & entry.is_well_formed();
    }
    return __syncthreads_and(are_headers) && warp_in_group() == 0 && warp_chain(entries, count, 0) == index.meta_crc;
}

// Part of a record's body, and the checksum that it must have.
struct Checksum {
    enum Verifier : u32 { NOBODY, THIS_WARP, THE_GROUP } verifier;
    u32 start, len, expected;
};

// Checks a record's body, except for its blocks and their directory entries. Returns the checksum that must still be
// verified. All threads must call.
DEVICE Checksum check_body(const DecompressParams& p) {
    const Header header = cursor().header();
    if (header.kind >= FIRST_SKIPPABLE_KIND) return {Checksum::THE_GROUP, 0, header.body_len, header.meta_crc};
    if (header.kind == KIND_INDEX && !is_valid_index(header, cursor().body) && warp_in_group() == 0) {
        reject(p, BAD_INDEX << 8);
    }
    if (header.kind != KIND_DATA) return {};
    const StoredSegment segment(header, cursor().body, p.table);
    const bool fits = segment.fits();
    reject(p, !fits ? BAD_TABLE << 8 : !segment.has_zero_padding() ? BAD_RECORD_PADDING << 8 : 0);
    return {fits ? Checksum::THE_GROUP : Checksum::NOBODY, 0, segment.meta_len(), header.meta_crc};
}

// Decodes the task's tiles of a block. All threads must call.
DEVICE void decode_tiles(const DecompressParams& p) {
    __shared__ StoredBlock tiles;
    __shared__ SharedFsstTable table;
    __shared__ Staging staging[GROUP_WARPS];
    const u32 warp_tiles = WARP_LANES / GROUP_WARPS >> p.split_log;
    const u32 first = (cursor().part * GROUP_WARPS + warp_in_group()) * warp_tiles;
    if (first >= WARP_LANES) return;
    // The last record's table and tiles may still be in use.
    __syncthreads();
    const StoredSegment segment(cursor().header(), cursor().body, p.table);
    if (!segment.fits()) return;
    const StoredSegment::Entry entry = segment.entry(cursor().block);
    segment.load_table(table);
    if (!entry.is_valid) return reject(p, BAD_DIRECTORY << 8);
    if (warp_in_group() == 0) {
        const u64 output = cursor().output + u64(cursor().block) * cursor().header().block_len();
        tiles.open(cursor().body + entry.start, entry.stored_len, output, entry.raw_len, cursor().tile_log,
                   cursor().kind == KIND_NAMED);
    }
    __syncthreads();
    if (tiles.layout_flaw == 0 && tiles.decode(table, staging[warp_in_group()], first, first + warp_tiles)) return;
    reject(p, tiles.layout_flaw != 0 ? tiles.layout_flaw : tiles.codes_flaw(table), u64(HEADER_LEN) + entry.start);
}

// The block checksum that this warp must verify, if any. One warp on a whole block costs less than four warps on its
// quarters. So the last task of every fourth block verifies four blocks, one for each warp.
DEVICE Checksum block_checksum(const DecompressParams& p) {
    if (!p.verify || cursor().part != p.tasks_per_block - 1) return {};
    const Header header = cursor().header();
    const bool is_shared = header.blocks() < GROUP_WARPS || cursor().body % 4 != 0;
    const u32 block = cursor().block + (is_shared ? 0 : warp_in_group());
    if (!is_shared && (cursor().block % GROUP_WARPS != 0 || block >= header.blocks())) return {};
    const StoredSegment segment(header, cursor().body, p.table);
    if (!segment.fits()) return {};
    const StoredSegment::Entry entry = segment.entry(block);
    if (!entry.is_valid) return {};
    return {is_shared ? Checksum::THE_GROUP : Checksum::THIS_WARP, entry.start, entry.stored_len, entry.crc};
}

// Does the task's work on the record. All threads must call.
DEVICE void work_on_record(const DecompressParams& p) {
    Checksum checksum = {};
    if (cursor().block == WHOLE_BODY) {
        checksum = check_body(p);
    } else if (cursor().header().has_blocks() && cursor().block < cursor().header().blocks()) {
        decode_tiles(p);
        checksum = block_checksum(p);
    }
    if (checksum.verifier == Checksum::NOBODY) return;
    const bool is_own = checksum.verifier == Checksum::THIS_WARP;
    const u64 address = cursor().body + checksum.start;
    const u32 crc = is_own ? warp_long_crc(address, checksum.len) : group_crc_of_bytes(address, checksum.len);
    if (crc == checksum.expected || (!is_own && warp_in_group() != 0)) return;
    if (cursor().block == WHOLE_BODY) return reject(p, BAD_RECORD_CHECKSUM << 8);
    reject(p, BAD_BLOCK_CHECKSUM << 8, u64(HEADER_LEN) + checksum.start);
}

// Points the cursor at the start of the stretch of `task`. All lanes must call.
DEVICE void start_task(const DecompressParams& p, const File& file, u32 file_number, u64 task) {
    const Leg* legs = at<const Leg>(file.job.legs);
    const u32 leg_number = warp_find(file.leg_count, task, [=](u32 index) { return legs[index].first_task; });
    // Most files have only one leg. Its fields are also in `file`, which saves a dependent load.
    const Leg leg = leg_number == 0 ? Leg{0, 0, file.job.stretches, file.first_stretch_count} : legs[leg_number];
    const Stretch* stretches = at<const Stretch>(leg.stretches);
    const u64 in_leg = task - leg.first_task;
    const Stretch stretch =
        stretches[warp_find(leg.stretch_count, in_leg, [=](u32 index) { return stretches[index].first_task; })];
    const u32 in_stretch = in_leg - stretch.first_task, block = (in_stretch - 1) / p.tasks_per_block;
    __syncwarp();
    if (lane_id() == 0) {
        Cursor& start = cursor();
        start.next_task = task + file.job.groups;
        start.offset = stretch.start;
        start.stretch_end = stretch.end;
        start.body = file.job.input + stretch.start + HEADER_LEN;
        start.output = p.output_base + file.job.output + leg.raw_pos + stretch.raw_pos;
        start.file_number = file_number;
        start.block = in_stretch == 0 ? WHOLE_BODY : block;
        start.part = in_stretch - 1 - block * p.tasks_per_block;
    }
    __syncwarp();
}

// Reads the header of the record at the cursor. All lanes must call.
DEVICE void enter_record() {
    Cursor& record = cursor();
    const Header header = StoredHeader::fields_at(record.body - HEADER_LEN);
    if (lane_id() == 0) {
        record.kind = header.kind;
        record.tile_log = header.tile_log;
        record.body_len = header.body_len;
        record.raw_len = header.raw_len;
        record.meta_crc = header.meta_crc;
    }
    __syncwarp();
}

// Moves the cursor past its record, and returns whether the stretch has another. All lanes must call.
DEVICE bool leave_record() {
    Cursor& record = cursor();
    const u64 len = u64(HEADER_LEN) + record.body_len, offset = record.offset + len;
    if (offset >= record.stretch_end) return false;
    __syncwarp();
    if (lane_id() == 0) {
        record.offset = offset;
        record.body = record.body + len;
        if (record.header().has_blocks()) record.output = record.output + record.raw_len;
    }
    __syncwarp();
    return true;
}

// Each group takes one task at a time. The first task of a stretch checks the bodies of its records. Each of the others
// decodes part of a block, at the same place in every record of the stretch.
extern "C" __global__ void __launch_bounds__(GROUP_THREADS, DECODING_GROUPS) decode_blocks(const DecompressParams p) {
    const Stamper stamper(p.stamps);
    const File* files = at<const File>(p.files);
    u32 number = warp_find(p.file_count, blockIdx.x, [=](u32 index) { return files[index].job.first_group; });
    for (bool is_first = true;; is_first = false) {
        const File file = files[number];
        const u64 task = is_first ? blockIdx.x - file.job.first_group : cursor().next_task;
        if (task >= file.tasks) return;
        start_task(p, file, number, task);
        do {
            enter_record();
            work_on_record(p);
        } while (leave_record());
        number = cursor().file_number;
    }
}
