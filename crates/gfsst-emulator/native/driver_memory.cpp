// The driver's functions that allocate, describe, copy and fill memory.

#include <cstring>
#include <string>

#include "capture.h"
#include "memory.h"
#include "scheduler.h"

using namespace emulator;

namespace {

// It holds no memory back, so that a use after a free shows.
struct Pool {
    int device;
};

struct PoolProperties {
    unsigned allocation_type, handle_types, location_type;
    int device;
    uint64_t rest[9];
};

constexpr unsigned ALLOCATION_TYPE_PINNED = 1, LOCATION_TYPE_DEVICE = 1, POOL_RELEASE_THRESHOLD = 4;
enum PointerAttribute : unsigned { MEMORY_TYPE = 2, DEVICE_ORDINAL = 9, RANGE_START = 11, RANGE_SIZE = 12 };

Status allocate_into(char** out, Space space, int device, size_t bytes) {
    TRY(check_unsafe_call());
    if (bytes == 0) return ERROR_INVALID_VALUE;
    return (*out = allocate(space, device, bytes)) ? SUCCESS : ERROR_OUT_OF_MEMORY;
}

// The memory cannot be touched until `stream` has come this far.
Status allocate_in_order(char** out, size_t bytes, Stream* stream) {
    // During a capture it would belong to the graph.
    if (stream->capture || !has_pools(stream->device)) return ERROR_NOT_SUPPORTED;
    if (bytes == 0) return answer(out, nullptr);
    // A pool can reuse memory whose free is still queued, by waiting for that.
    if (bytes > free_device_bytes(stream->device)) finish_frees(stream->device);
    TRY(allocate_into(out, Space::Device, stream->device, bytes));
    set_ready(*out, false);
    submit(stream, {{}, [start = *out] { set_ready(start, true); }, Task::INSTANT});
    return SUCCESS;
}

void free_now(Space space, void* start) {
    if (start && !release(space, start)) fault("%p is freed but is not an allocation", start);
}

Status free_when_idle(Space space, int device, void* start) {
    TRY(check_unsafe_call());
    TRY(check_device_wait(device));
    finish_device(device);
    free_now(space, start);
    return SUCCESS;
}

Status queue_copy(Stream* stream, void* to, const void* from, size_t bytes) {
    return enqueue(stream, [=] {
        check_range(to, bytes);
        check_range(from, bytes);
        memmove(to, from, bytes);
    });
}

// An address outside all allocations has zeros.
Status describe(void* out, PointerAttribute attribute, const Extent* found) {
    const Extent extent = found ? *found : Extent{};
    switch (attribute) {
        case MEMORY_TYPE: return answer(static_cast<unsigned*>(out), !found ? 0 : extent.space == Space::Pinned ? 1 : 2);
        case DEVICE_ORDINAL: return answer(static_cast<int*>(out), extent.device);
        case RANGE_START: return answer(static_cast<const char**>(out), extent.start);
        case RANGE_SIZE: return answer(static_cast<size_t*>(out), extent.bytes);
    }
    return ERROR_NOT_SUPPORTED;
}

}  // namespace

API gfsst_emulator_limit_memory(size_t bytes) {
    limit_thread_memory(bytes);
    return SUCCESS;
}

API cuMemAlloc_v2(char** start, size_t bytes) {
    IN_CONTEXT;
    return allocate_into(start, Space::Device, device, bytes);
}

API cuMemFree_v2(void* start) {
    IN_CONTEXT;
    return free_when_idle(Space::Device, device, start);
}

API cuMemHostAlloc(char** start, size_t bytes, unsigned) {
    IN_CONTEXT;
    return allocate_into(start, Space::Pinned, device, bytes);
}

API cuMemFreeHost(void* start) {
    IN_CONTEXT;
    return free_when_idle(Space::Pinned, device, start);
}

API cuMemPoolCreate(Pool** pool, const PoolProperties* properties) {
    static Pool pools[DEVICES] = {{0}, {1}};
    LOCKED;
    TRY(check_unsafe_call());
    const PoolProperties plain = {ALLOCATION_TYPE_PINNED, 0, LOCATION_TYPE_DEVICE, properties->device, {}};
    if (memcmp(properties, &plain, sizeof plain) || unsigned(plain.device) >= DEVICES) return ERROR_INVALID_VALUE;
    return has_pools(plain.device) ? answer(pool, &pools[plain.device]) : ERROR_NOT_SUPPORTED;
}

API cuMemPoolSetAttribute(Pool*, unsigned attribute, const void*) {
    return attribute == POOL_RELEASE_THRESHOLD ? SUCCESS : ERROR_NOT_SUPPORTED;
}

API cuMemPoolTrimTo(Pool*, size_t) {
    LOCKED;
    return check_unsafe_call();
}

API cuMemAllocAsync(char** start, size_t bytes, Stream* stream) {
    ON_STREAM;
    return allocate_in_order(start, bytes, stream);
}

API cuMemAllocFromPoolAsync(char** start, size_t bytes, const Pool* pool, Stream* stream) {
    ON_STREAM;
    return pool->device == device ? allocate_in_order(start, bytes, stream) : ERROR_NOT_SUPPORTED;
}

API cuMemFreeAsync(void* start, Stream* stream) {
    ON_STREAM;
    if (!has_pools(device)) return ERROR_NOT_SUPPORTED;
    // A graph can free only what a graph has allocated.
    if (stream->capture) return ruin(*stream->capture, ERROR_INVALID_VALUE);
    TRY(check_unsafe_call());
    submit(stream, {{}, [=] { free_now(Space::Device, start); }, Task::FREE});
    return SUCCESS;
}

API cuPointerGetAttribute(void* out, PointerAttribute attribute, const void* address) {
    LOCKED;
    const Extent* found = find_allocation(address);
    return found ? describe(out, attribute, found) : ERROR_INVALID_VALUE;
}

API cuPointerGetAttributes(unsigned count, const PointerAttribute* attributes, void** outs, const void* address) {
    LOCKED;
    for (unsigned index = 0; index < count; index++) {
        TRY(describe(outs[index], attributes[index], find_allocation(address)));
    }
    return SUCCESS;
}

API cuMemGetInfo_v2(size_t* free, size_t* total) {
    IN_CONTEXT;
    *free = free_device_bytes(device);
    return answer(total, DEVICE_BYTES);
}

// As on a GPU, a copy is done with pageable memory when it returns, but not with pinned memory.
API cuMemcpyHtoDAsync_v2(void* to, const char* from, size_t bytes, Stream* stream) {
    ON_STREAM;
    if (bytes == 0) return SUCCESS;
    if (find_allocation(from)) return queue_copy(stream, to, from, bytes);
    return enqueue(stream, [to, staged = std::string(from, bytes)] {
        check_range(to, staged.size());
        memcpy(to, staged.data(), staged.size());
    });
}

API cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
    ON_STREAM;
    if (bytes == 0) return SUCCESS;
    if (find_allocation(to)) return queue_copy(stream, to, from, bytes);
    if (stream->capture) return ruin(*stream->capture, ERROR_STREAM_CAPTURE_UNSUPPORTED);
    reach(submit(stream, {}));
    check_range(from, bytes);
    memcpy(to, from, bytes);
    return SUCCESS;
}

API cuMemcpyDtoDAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
    ON_STREAM;
    return bytes ? queue_copy(stream, to, from, bytes) : SUCCESS;
}

API cuMemsetD8Async(void* start, unsigned char byte, size_t bytes, Stream* stream) {
    ON_STREAM;
    if (bytes == 0) return SUCCESS;
    return enqueue(stream, [=] {
        check_range(start, bytes);
        memset(start, byte, bytes);
    });
}
