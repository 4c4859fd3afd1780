// The driver's functions for devices, contexts and kernels, and the hooks that tests use. With the
// other `driver_*.cpp` and `capture.cpp`, it has the calls that gfsst and cudarc's safe types make.

#include <cstdio>
#include <map>
#include <string>

#include "capture.h"
#include "memory.h"
#include "parameters.h"
#include "scheduler.h"

using namespace emulator;

namespace {

struct Function {
    const Kernel* kernel;
    int device;
    unsigned max_dynamic_shared = 48 << 10;
};
struct Module {
    std::string ptx;
    int device;
    std::map<std::string, Function> functions;
};

constexpr int MAX_DYNAMIC_SHARED_ATTRIBUTE = 8;

Context primary_contexts[DEVICES] = {{0}, {1}};
Status failure = SUCCESS;
size_t calls_before_failure;
// Null unless the thread keeps a log. It is a plain pointer, since threads make calls as they end.
thread_local std::string* call_log;

std::map<std::string, size_t>& parameter_bytes() {
    static auto& by_kernel = *new std::map<std::string, size_t>;
    return by_kernel;
}

}  // namespace

void emulator::log_call(const char* name) {
    if (call_log) call_log->append(name).append(" ");
}

Status emulator::injected_failure() {
    if (failure == SUCCESS) return SUCCESS;
    if (calls_before_failure == 0) return abandon_all(), failure;
    return calls_before_failure--, SUCCESS;
}

void emulator::register_parameter_bytes(const char* kernel, unsigned long bytes) {
    parameter_bytes()[kernel] = bytes;
}

API gfsst_emulator_start_log() {
    delete call_log;
    return answer(&call_log, new std::string);
}

// Gives the words of the log, which last until the thread ends another.
API gfsst_emulator_end_log(const char** words) {
    thread_local std::string ended;
    if (!call_log) return ERROR_ILLEGAL_STATE;
    ended = std::move(*call_log);
    delete call_log;
    call_log = nullptr;
    return answer(words, ended.c_str());
}

API gfsst_emulator_fail_after(size_t calls, Status status) {
    LOCKED;
    calls_before_failure = calls;
    return answer(&failure, status);
}

API cuProfilerStart() { return SUCCESS; }
API cuProfilerStop() { return SUCCESS; }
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

API cuDeviceGetCount(int* count) { return answer(count, DEVICES); }
API cuDeviceGet(int* device, int ordinal) {
    return unsigned(ordinal) < DEVICES ? answer(device, ordinal) : ERROR_INVALID_DEVICE;
}
API cuDeviceTotalMem_v2(size_t* bytes, int) { return answer(bytes, DEVICE_BYTES); }

API cuDeviceGetName(char* name, int capacity, int) {
    snprintf(name, capacity, "gfsst emulator (runs on the CPU)");
    return SUCCESS;
}

API cuDeviceGetAttribute(int* value, int attribute, int device) {
    switch (attribute) {
        case 1: return answer(value, 1024);   // threads per block
        case 10: return answer(value, 32);    // warp size
        case 16: return answer(value, 4);     // multiprocessors
        case 39: return answer(value, 1024);  // threads per multiprocessor
        case 41: return answer(value, 1);     // unified addressing
        case 75: return answer(value, 7);     // compute capability, major
        case 76: return answer(value, 5);     // compute capability, minor
        case 97: return answer(value, MAX_SHARED_BYTES);
        case 115: return answer(value, has_pools(device));
        default: return ERROR_NOT_SUPPORTED;
    }
}

API cuDevicePrimaryCtxRetain(Context** context, int device) {
    return answer(context, &primary_contexts[device]);
}
API cuDevicePrimaryCtxRelease_v2(int) { return SUCCESS; }
// There are only primary contexts, but a program that links cudarc names this.
API cuCtxDestroy_v2(Context*) { return ERROR_INVALID_CONTEXT; }
API cuCtxGetCurrent(Context** context) { return answer(context, current_context); }
API cuCtxSetCurrent(Context* context) { return answer(&current_context, context); }

API cuCtxSynchronize() {
    IN_CONTEXT;
    TRY(check_device_wait(device));
    finish_device(device);
    return SUCCESS;
}

API cuModuleLoadData(Module** module, const char* ptx) {
    IN_CONTEXT;
    TRY(check_unsafe_call());
    return answer(module, new Module{ptx, device, {}});
}
API cuModuleUnload(Module* module) {
    LOCKED;
    return destroy(module);
}

// The kernel must be in the module's PTX too, as it must on a GPU.
API cuModuleGetFunction(Function** function, Module* module, const char* name) {
    IN_CONTEXT;
    const Kernel* kernel = find_kernel(name);
    const bool in_module = module->ptx.find(".entry " + std::string(name) + "(") != std::string::npos;
    if (!kernel || !in_module) return ERROR_NOT_FOUND;
    const auto entry = module->functions.emplace(name, Function{kernel, module->device}).first;
    return answer(function, &entry->second);
}

API cuFuncSetAttribute(Function* function, int attribute, int bytes) {
    IN_CONTEXT;
    if (attribute != MAX_DYNAMIC_SHARED_ATTRIBUTE) return ERROR_NOT_SUPPORTED;
    return bytes > MAX_SHARED_BYTES ? ERROR_INVALID_VALUE : answer(&function->max_dynamic_shared, bytes);
}

API cuLaunchKernel(const Function* function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                   unsigned threads, unsigned block_y, unsigned block_z, unsigned dynamic_shared,
                   Stream* stream, void** parameters, void** extra) {
    ON_STREAM;
    if (function->device != device) return ERROR_INVALID_HANDLE;
    const Kernel* kernel = function->kernel;
    if (blocks == 0 || blocks >> 31 || threads == 0 || threads > kernel->max_threads ||
        dynamic_shared > function->max_dynamic_shared) {
        return ERROR_INVALID_VALUE;
    }
    const bool flat = grid_y == 1 && grid_z == 1 && block_y == 1 && block_z == 1;
    if (!flat || threads % WARP_LANES || extra) return ERROR_NOT_SUPPORTED;
    log_call(kernel->name);
    const char* start = static_cast<const char*>(parameters[0]);
    const std::vector<char> parameter(start, start + parameter_bytes().at(kernel->name));
    return enqueue(stream, [=] {
        hide_other_devices(device, true);
        launch(*kernel, blocks, threads, parameter.data(), dynamic_shared);
        hide_other_devices(device, false);
    });
}
