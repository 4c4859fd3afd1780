// The first step of decompression: follows each file's chain of headers, checks them as the CPU's
// `Sequence` does, and shares out the records' bodies.
//
// Each header tells where the next one is, so a walk along them is a chain of dependent loads. To shorten it, the file
// is cut into *legs* at guessed checkpoints, and each lane walks one leg. A leg is used only if the leg before it ends
// in exactly the state that was guessed. So a wrong guess costs time, but changes no result.
#include "common/call.cuh"
#include "frames/blocks.cuh"
#include "frames/checkpoint.cuh"
#include "frames/decompress_layout.cuh"

// The checksum terms, copied to shared memory so that no look-up waits for global memory.
__shared__ HeaderTerms terms;

struct Fault {
    u32 status, detail;
    u64 offset;
};

// Checks that a file's records come in a valid order.
struct Sequence {
    FrameTally tally;
    // The last record of a frame counts as an `END`, even if it is `NAMED`.
    u32 previous_kind = 0;

    // The state at a checkpoint. An empty tally stands for the start of a frame.
    static DEVICE Sequence at_checkpoint(const FrameTally& tally) { return {tally, tally == FrameTally{} ? 0 : KIND_DATA}; }

    // Whether a walk that goes on from here checks the same as one from the checkpoint with `guess`.
    DEVICE bool is_at_checkpoint(const FrameTally& guess) const {
        return tally == guess && previous_kind != KIND_INDEX && previous_kind != KIND_NAMED &&
               (guess == FrameTally{}) == (previous_kind == KIND_END);
    }

    // Takes the next header, and returns whether it may come here. Lanes meet different kinds of record at the same
    // time, so it computes the answer for every kind and selects one. Only `NAMED` records take a branch.
    DEVICE bool accept(const StoredHeader& stored, const Header& header) {
        if (header.kind == KIND_NAMED) return accept_named(header);
        const bool is_index = header.kind == KIND_INDEX, closes_index = header.kind == KIND_MORE || header.kind == KIND_END;
        FrameTally added = tally, closed = tally;
        added.add(terms, stored);
        const bool fits_as_item = (header.raw_pos == tally.raw_pos) & (tally.entries < MAX_INDEX_ENTRIES);
        const bool is_expected = is_index       ? header == tally.index_header()
                                 : closes_index ? header == closed.close(header.kind)
                                                : fits_as_item;
        const bool is_in_order = is_expected & (closes_index == (previous_kind == KIND_INDEX)) & (previous_kind != KIND_NAMED);
        if (!is_index) tally = closes_index ? closed : added;
        previous_kind = header.kind;
        return is_in_order;
    }

    DEVICE bool accept_named(const Header& header) {
        const bool may_follow = previous_kind == 0 || previous_kind == KIND_END || previous_kind == KIND_NAMED;
        const bool is_next = high_half(header.raw_pos) == low_half(tally.raw_pos / BLOCK_LEN);
        const bool is_full = header.raw_len == BLOCK_LEN;
        tally.raw_pos = is_full ? tally.raw_pos + BLOCK_LEN : 0;
        previous_kind = is_full ? KIND_NAMED : KIND_END;
        return may_follow & is_next;
    }
};

DEVICE bool has_known_kind(const Header& header) {
    return (header.kind - KIND_DATA <= KIND_END - KIND_DATA) | (header.kind == KIND_NAMED) |
           (header.kind >= FIRST_SKIPPABLE_KIND);
}

// Whether the fields of a segment, or of a `NAMED` or skippable record, are within their limits. Other kinds pass.
DEVICE bool is_within_limits(const Header& header) {
    if (header.kind == KIND_NAMED) {
        const u32 tiles_len = header.body_len - bare_sizes_len(header.raw_len);
        return (header.tile_log == TILE_LOG) & (header.raw_len <= BLOCK_LEN) & (tiles_len <= header.raw_len) &
               (8 * tiles_len >= header.raw_len) & ((header.raw_len != 0) | (header.meta_crc == 0));
    }
    const bool suits_segment = (header.tile_log >= 8) & (header.tile_log <= 15) & (header.raw_len - 1 < MAX_SEGMENT_LEN) &
                               (header.raw_len <= 8 * u64(header.body_len));
    const bool suits_other = (header.kind < FIRST_SKIPPABLE_KIND) | ((header.tile_log | header.raw_len) == 0);
    return header.kind == KIND_DATA ? suits_segment : suits_other;
}

// What is wrong with the record at `offset` in a file of `len` bytes, in the order in which the CPU checks.
DEVICE Fault check_record(const StoredHeader& stored, Sequence& sequence, u64 offset, u64 len) {
    const Header header = stored.fields();
    const bool has_magic = stored.starts_with_magic(len - offset), has_checksum = stored.has_its_checksum(terms);
    const bool is_in_order = sequence.accept(stored, header), is_whole = header.record_len() <= len - offset;
    const bool is_sound = stored.is_well_formed() & has_known_kind(header) & is_within_limits(header);
    if (has_magic & has_checksum & stored.has_known_version() & is_sound & is_in_order & is_whole) return {};

    if (!has_magic) return {NOT_GFSST, 0, offset};
    if (len - offset < HEADER_LEN) return {TRUNCATED, 0, len};
    if (!has_checksum) return {CORRUPT, BAD_HEADER_CHECKSUM << 8, offset};
    if (!stored.has_known_version()) return {UNSUPPORTED_VERSION, stored.version(), offset};
    if (stored.is_well_formed() && !has_known_kind(header)) return {UNSUPPORTED_RECORD, header.kind, offset};
    if (!is_sound) return {CORRUPT, BAD_HEADER << 8, offset};
    return is_in_order ? Fault{TRUNCATED, 0, len} : Fault{CORRUPT, BAD_SEQUENCE << 8, offset};
}

// Groups the consecutive records of a leg into stretches, which `decode_blocks` divides into tasks.
struct StretchList {
    // The address for the next stretch, or null if the call only wants the decoded length.
    u64 next;
    const u32 tasks_per_block;
    // The stretch that is being filled. Its end is the walk's current offset.
    Stretch open;
    u64 raw_len = 0, tasks = 0;

    DEVICE void add(const Header& header) {
        if (header.record_len() >= STRETCH_LEN) close();
        const bool is_data = header.has_blocks();
        tasks = max(tasks, open.first_task + 1 + (is_data ? header.blocks() * tasks_per_block : 0));
        raw_len += is_data ? header.raw_len : 0;
        open.end += header.record_len();
        if (open.end - open.start >= STRETCH_LEN) close();
    }

    DEVICE void close() {
        if (open.start == open.end) return;
        if (next != 0) {
            *at<Stretch>(next) = open;
            next += sizeof(Stretch);
        }
        open = {open.end, open.end, raw_len, tasks};
    }
};

constexpr u64 NO_STOP = ~0ull;

DEVICE StoredHeader header_at(Span file, u64 offset) {
    return StoredHeader::load(file.address + offset, file.len - min(file.len, offset));
}

// Checks and lists records up to the first that starts at or after `stop`, or to the end of the file.
// `stored` is the header at which the walk stands.
DEVICE Fault walk(const DecompressParams& p, Span file, Sequence& sequence, StretchList& list, StoredHeader& stored,
                  const volatile u64& stop) {
    for (u64 offset = list.open.end; offset < stop && (offset != file.len || sequence.previous_kind != KIND_END);) {
        const Header header = stored.fields();
        // The next header is on its way while this one is checked.
        const u64 next = offset + header.record_len();
        const StoredHeader after = header_at(file, next);
        const Fault fault = check_record(stored, sequence, offset, file.len);
        if (fault.status != SUCCEEDED) return fault;
        // A call that only wants the decoded length needs no table.
        const bool needs_table = header.kind == KIND_NAMED && header.raw_len != 0 && list.next != 0;
        if (needs_table && low_half(header.raw_pos) != p.table_id) return {WRONG_TABLE, low_half(header.raw_pos), offset};
        list.add(header);
        offset = next;
        stored = after;
    }
    return {};
}

// The mask of the lanes that walk a leg, given each lane's guessed `offset`: lane 0, and each lane whose guess is past
// the one before. If the guesses go backwards, the file is not valid, and only lane 0 walks.
DEVICE u32 lanes_with_legs(u64 offset) {
    const u32 guessed = __ballot_sync(ALL_LANES, offset != 0) | 1;
    if (guessed == 1) return 1;
    const u32 earlier = guessed & ((1u << lane_id()) - 1 | 1);
    const u64 before = __shfl_sync(ALL_LANES, offset, 31 - __clz(earlier));
    const u32 advancing = __ballot_sync(ALL_LANES, offset > before);
    return __any_sync(ALL_LANES, offset != 0 && offset < before) ? 1 : advancing | 1;
}

// The address for the stretches of this lane's leg, which begins at `start`. There is room up to the next leg's.
DEVICE u64 stretches_of_leg(const FileJob& job, u64 start) {
    return job.stretches + (2 * (start / STRETCH_LEN) + SPARE_STRETCHES * lane_id()) * sizeof(Stretch);
}

// Walks the legs that start at `guesses`, one for each lane, and reports the file's outcome. `stored` is the file's
// first header. `decode_blocks` may later replace a success by a flaw. All lanes must call.
DEVICE void list_file(const DecompressParams& p, const FileJob& job, const Checkpoint* guesses, StoredHeader stored) {
    const u32 lane = lane_id();
    const u64 start = guesses[lane].offset;
    const u32 legs = lanes_with_legs(start), later_legs = legs >> lane >> 1;
    const u32 next = lane + __ffs(later_legs);
    const Span file = {job.input, job.len};
    if (start != 0) stored = header_at(file, start);
    Sequence sequence = Sequence::at_checkpoint(guesses[lane].tally);
    StretchList list{job.stretches == 0 ? 0 : stretches_of_leg(job, start), p.tasks_per_block, {start, start}};

    // If a leg does not arrive at the next one's checkpoint, all later legs are discarded. Unless that leg has met a
    // fault, its lane then walks the rest of the file.
    Fault fault = {};
    u32 last_leg = 0;
    // Each lane's stopping point is kept in shared memory, because the walk needs every register.
    __shared__ u64 stops[MAX_LEGS];
    volatile u64& stop = stops[lane];
    stop = next == lane ? NO_STOP : guesses[next].offset;
#pragma unroll 1
    for (u32 walking = legs; walking != 0; stop = NO_STOP) {
        if (walking >> lane & 1) fault = walk(p, file, sequence, list, stored, stop);
        __syncwarp();
        const bool is_sound = fault.status == SUCCEEDED;
        const bool arrives = is_sound && list.open.end == stop && sequence.is_at_checkpoint(guesses[next].tally);
        last_leg = __ffs(__ballot_sync(ALL_LANES, !arrives) & walking) - 1;
        walking = __ballot_sync(ALL_LANES, lane == last_leg && is_sound && stop != NO_STOP);
    }

    const bool counts = (legs >> lane & 1) != 0 && lane <= last_leg;
    if (counts) list.close();
    u64 tasks = counts ? list.tasks : 0, raw_len = counts ? list.raw_len : 0;
    if (last_leg != 0) tasks = warp_inclusive_sum(tasks), raw_len = warp_inclusive_sum(raw_len);
    const u32 number = __popc(legs & ((1u << lane) - 1));
    const u64 stretches = stretches_of_leg(job, guesses[lane].offset);
    const u32 count = (list.next - stretches) / sizeof(Stretch), first_count = __shfl_sync(ALL_LANES, count, 0);
    if (counts && job.stretches != 0) {
        at<Leg>(job.legs)[number] = {tasks - list.tasks, raw_len - list.raw_len, stretches, count};
    }
    if (lane != last_leg) return;
    const bool fits = raw_len <= job.capacity, has_tasks = fault.status == SUCCEEDED && fits;
    at<File>(p.files)[blockIdx.x] = {job, has_tasks ? tasks : 0, ~0ull, number + 1, first_count};
    if (fault.status != SUCCEEDED) {
        report(p.reports, blockIdx.x, fault.status, fault.offset, fault.detail,
               fault.status == WRONG_TABLE ? p.table_id : 0);
    } else {
        report(p.reports, blockIdx.x, fits ? SUCCEEDED : OUTPUT_TOO_SMALL, raw_len, 0, fits ? 0 : job.capacity);
    }
}

// Each group takes one file. All warps but the first guess a checkpoint each, and then the first warp walks the legs.
extern "C" __global__ void __launch_bounds__(MAX_LEGS* WARP_LANES) list_records(const DecompressParams p) {
    static_assert(MAX_LEGS == WARP_LANES, "a lane walks a leg");
    __shared__ __align__(8) u8 memory[MAX_LEGS * sizeof(Checkpoint)];
    Checkpoint* guesses = reinterpret_cast<Checkpoint*>(memory);
    __shared__ StoredHeader first_header;
    __shared__ FileJob shared_job;
    const Stamper stamper(p.stamps);
    const FileJob job = blockIdx.x == 0 ? p.first_file : at<const FileJob>(p.host_files)[blockIdx.x];
    const u32 warp = warp_in_group(), legs = min(low_half(job.most_legs), warps_in_group());
    if (warp == 0) {
        // The first leg needs no guess, so its header is loaded while the other warps guess.
        const StoredHeader first = StoredHeader::load(job.input, job.len);
        static_assert(sizeof(terms) % (WARP_LANES * sizeof(uint4)) == 0, "all lanes copy in each round");
#pragma unroll
        for (u32 unit = 0; unit < sizeof(terms) / sizeof(uint4); unit += WARP_LANES) {
            const uint4 vector = reinterpret_cast<const uint4*>(&HEADER_TABLES.terms)[unit + lane_id()];
            reinterpret_cast<uint4*>(&terms)[unit + lane_id()] = vector;
        }
        if (lane_id() == 0 || lane_id() >= legs) guesses[lane_id()] = {};
        if (lane_id() == 0) first_header = first, shared_job = job;
    } else if (warp < legs) {
        const Checkpoint guess = guess_checkpoint({job.input, job.len}, u64(float(job.len) * warp / legs));
        if (lane_id() == 0) guesses[warp] = guess;
    }
    __syncthreads();
    if (warp == 0) list_file(p, shared_job, guesses, first_header);
}
