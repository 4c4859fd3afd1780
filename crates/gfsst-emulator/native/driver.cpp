// The CUDA driver calls that gfsst and cudarc's safe types make. Work runs as it is submitted.

#include <chrono>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <optional>
#include <string>

#include "memory.h"
#include "scheduler.h"

using namespace emulator;

#define STATUSES(X)                                                                       \
    X(SUCCESS, 0) X(ERROR_INVALID_VALUE, 1) X(ERROR_OUT_OF_MEMORY, 2)                     \
    X(ERROR_INVALID_DEVICE, 101) X(ERROR_INVALID_CONTEXT, 201) X(ERROR_INVALID_HANDLE, 400) \
    X(ERROR_NOT_FOUND, 500) X(ERROR_NOT_SUPPORTED, 801)
#define ENUMERATOR(name, code) name = code,
enum Status { STATUSES(ENUMERATOR) };

#define API extern "C" __attribute__((visibility("default"))) Status
// Starts a call that needs a current context, and holds the device for its length.
#define IN_CONTEXT                                     \
    if (!current_context) return ERROR_INVALID_CONTEXT; \
    const std::lock_guard<std::mutex> lock(device_mutex)

namespace {

using Clock = std::chrono::steady_clock;
using Module = std::string;
struct Context {};
struct Stream {};
struct Event {
    bool timed;
    std::optional<Clock::time_point> recorded;
};

constexpr unsigned EVENT_DISABLE_TIMING = 2;

std::mutex device_mutex;
Context primary_context;
thread_local Context* current_context;

template <class T, class U>
Status answer(T* out, U value) {
    *out = value;
    return SUCCESS;
}

template <class T>
Status destroy(T* object) {
    if (!object) return ERROR_INVALID_HANDLE;
    delete object;
    return SUCCESS;
}

Status allocate_into(char** out, Space space, size_t bytes) {
    IN_CONTEXT;
    if (bytes == 0) return ERROR_INVALID_VALUE;
    *out = allocate(space, bytes);
    return *out ? SUCCESS : ERROR_OUT_OF_MEMORY;
}

Status free_from(Space space, void* start) {
    IN_CONTEXT;
    if (start && !release(space, start)) fault("%p is freed but is not an allocation", start);
    return SUCCESS;
}

Status copy(void* to, bool to_device, const void* from, bool from_device, size_t bytes) {
    IN_CONTEXT;
    if (bytes == 0) return SUCCESS;
    if (to_device) check_range(to, bytes);
    if (from_device) check_range(from, bytes);
    memmove(to, from, bytes);
    return SUCCESS;
}

Status wait() { return current_context ? SUCCESS : ERROR_INVALID_CONTEXT; }

}  // namespace

API gfsst_emulator_limit_memory(size_t bytes) {
    limit_thread_memory(bytes);
    return SUCCESS;
}

API cuInit(unsigned) { return SUCCESS; }
API cuDriverGetVersion(int* version) { return answer(version, 12000); }

API cuGetErrorName(int status, const char** text) {
#define NAME_CASE(name, code) \
    case code: return answer(text, "CUDA_" #name);
    switch (status) { STATUSES(NAME_CASE) }
    *text = nullptr;
    return ERROR_INVALID_VALUE;
}
API cuGetErrorString(int status, const char** text) { return cuGetErrorName(status, text); }

API cuDeviceGetCount(int* count) { return answer(count, 1); }
API cuDeviceGet(int* device, int ordinal) { return ordinal ? ERROR_INVALID_DEVICE : answer(device, 0); }
API cuDeviceTotalMem_v2(size_t* bytes, int) { return answer(bytes, DEVICE_BYTES); }

API cuDeviceGetName(char* name, int capacity, int) {
    snprintf(name, capacity, "gfsst emulator (runs on the CPU)");
    return SUCCESS;
}

API cuDeviceGetAttribute(int* value, int attribute, int) {
    switch (attribute) {
        case 1: return answer(value, 1024);   // threads per block
        case 10: return answer(value, 32);    // warp size
        case 16: return answer(value, 4);     // multiprocessors
        case 39: return answer(value, 1024);  // threads per multiprocessor
        case 41: return answer(value, 1);     // unified addressing
        case 75: return answer(value, 7);     // compute capability, major
        case 76: return answer(value, 5);     // compute capability, minor
        case 115: return answer(value, 1);    // memory pools
        default: return ERROR_NOT_SUPPORTED;
    }
}

API cuDevicePrimaryCtxRetain(Context** context, int) { return answer(context, &primary_context); }
API cuDevicePrimaryCtxRelease_v2(int) { return SUCCESS; }
API cuCtxGetCurrent(Context** context) { return answer(context, current_context); }
API cuCtxSetCurrent(Context* context) { return answer(&current_context, context); }
API cuCtxSynchronize() { return wait(); }

API cuModuleLoadData(Module** module, const char* ptx) {
    IN_CONTEXT;
    return answer(module, new Module(ptx));
}
API cuModuleUnload(Module* module) { return destroy(module); }

// The kernel must be in the module's PTX too, as it must on a GPU.
API cuModuleGetFunction(const Kernel** kernel, const Module* module, const char* name) {
    IN_CONTEXT;
    *kernel = find_kernel(name);
    const bool in_module = module->find(".entry " + std::string(name) + "(") != Module::npos;
    return *kernel && in_module ? SUCCESS : ERROR_NOT_FOUND;
}

API cuFuncSetAttribute(const Kernel*, int, int bytes) {
    return bytes <= 64 << 10 ? SUCCESS : ERROR_INVALID_VALUE;
}

API cuLaunchKernel(const Kernel* kernel, unsigned blocks, unsigned grid_y, unsigned grid_z,
                   unsigned threads, unsigned block_y, unsigned block_z, unsigned dynamic_shared,
                   Stream*, void** parameters, void** extra) {
    IN_CONTEXT;
    if (blocks == 0 || blocks >> 31 || threads == 0 || threads > kernel->max_threads) {
        return ERROR_INVALID_VALUE;
    }
    const bool flat = grid_y == 1 && grid_z == 1 && block_y == 1 && block_z == 1;
    if (!flat || threads % WARP_LANES || extra) return ERROR_NOT_SUPPORTED;
    launch(*kernel, blocks, threads, parameters[0], dynamic_shared);
    return SUCCESS;
}

API cuMemAlloc_v2(char** start, size_t bytes) { return allocate_into(start, Space::Device, bytes); }
API cuMemFree_v2(void* start) { return free_from(Space::Device, start); }
API cuMemAllocAsync(char** start, size_t bytes, Stream*) {
    return bytes ? cuMemAlloc_v2(start, bytes) : answer(start, nullptr);
}
API cuMemFreeAsync(void* start, Stream*) { return cuMemFree_v2(start); }
API cuMemHostAlloc(char** start, size_t bytes, unsigned) {
    return allocate_into(start, Space::Pinned, bytes);
}
API cuMemFreeHost(void* start) { return free_from(Space::Pinned, start); }

API cuMemGetInfo_v2(size_t* free, size_t* total) {
    IN_CONTEXT;
    *free = free_device_bytes();
    return answer(total, DEVICE_BYTES);
}

API cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, Stream*) {
    return copy(to, true, from, false, bytes);
}
API cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, Stream*) {
    return copy(to, false, from, true, bytes);
}
API cuMemcpyDtoDAsync_v2(void* to, const void* from, size_t bytes, Stream*) {
    return copy(to, true, from, true, bytes);
}

API cuMemsetD8Async(void* start, unsigned char byte, size_t bytes, Stream*) {
    IN_CONTEXT;
    if (bytes == 0) return SUCCESS;
    check_range(start, bytes);
    memset(start, byte, bytes);
    return SUCCESS;
}

API cuStreamCreate(Stream** stream, unsigned) {
    IN_CONTEXT;
    return answer(stream, new Stream);
}
API cuStreamDestroy_v2(Stream* stream) { return destroy(stream); }
API cuStreamSynchronize(Stream*) { return wait(); }
API cuStreamWaitEvent(Stream*, Event*, unsigned) { return wait(); }

API cuEventCreate(Event** event, unsigned flags) {
    IN_CONTEXT;
    return answer(event, new Event{!(flags & EVENT_DISABLE_TIMING), {}});
}
API cuEventDestroy_v2(Event* event) { return destroy(event); }
API cuEventSynchronize(Event*) { return SUCCESS; }
API cuEventQuery(Event*) { return SUCCESS; }

API cuEventRecord(Event* event, Stream*) {
    IN_CONTEXT;
    return answer(&event->recorded, Clock::now());
}

API cuEventElapsedTime(float* milliseconds, const Event* start, const Event* end) {
    if (!start->timed || !end->timed || !start->recorded || !end->recorded) {
        return ERROR_INVALID_HANDLE;
    }
    const std::chrono::duration<float, std::milli> elapsed = *end->recorded - *start->recorded;
    return answer(milliseconds, elapsed.count());
}
