// What the files that define the driver's functions share.
#pragma once

#include <cstdint>
#include <mutex>

#include "streams.h"

// The last is newer than CUDA 12.0, for tests to fail with.
#define STATUSES(X)                                                                         \
    X(SUCCESS, 0) X(ERROR_INVALID_VALUE, 1) X(ERROR_OUT_OF_MEMORY, 2)                       \
    X(ERROR_INVALID_DEVICE, 101) X(ERROR_INVALID_CONTEXT, 201) X(ERROR_INVALID_HANDLE, 400) \
    X(ERROR_ILLEGAL_STATE, 401) X(ERROR_NOT_FOUND, 500) X(ERROR_NOT_READY, 600)             \
    X(ERROR_NOT_SUPPORTED, 801) X(ERROR_STREAM_CAPTURE_UNSUPPORTED, 900)                    \
    X(ERROR_STREAM_CAPTURE_INVALIDATED, 901) X(ERROR_STREAM_CAPTURE_MERGE, 902)             \
    X(ERROR_STREAM_CAPTURE_UNMATCHED, 903) X(ERROR_STREAM_CAPTURE_UNJOINED, 904)            \
    X(ERROR_STREAM_CAPTURE_ISOLATION, 905) X(ERROR_STREAM_CAPTURE_IMPLICIT, 906)            \
    X(ERROR_CAPTURED_EVENT, 907) X(ERROR_STREAM_CAPTURE_WRONG_THREAD, 908)                  \
    X(ERROR_CONTAINED, 226)
#define ENUMERATOR(name, code) name = code,
enum Status : unsigned { STATUSES(ENUMERATOR) };

#define API extern "C" __attribute__((visibility("default"))) Status
// Returns the status of `call`, unless it is success.
#define TRY(call) \
    if (const Status status = (call)) return status
// Holds the devices for the length of a call, and logs it.
#define LOCKED                                            \
    const std::lock_guard<std::mutex> lock(device_mutex); \
    log_call(__func__)
// Starts a call that needs a current context.
#define IN_CONTEXT                                      \
    if (!current_context) return ERROR_INVALID_CONTEXT; \
    LOCKED;                                             \
    TRY(injected_failure());                            \
    [[maybe_unused]] const int device = current_context->device
// Starts a call that uses `stream`, which must be of the current context.
#define ON_STREAM                 \
    IN_CONTEXT;                   \
    TRY(resolve(stream, device)); \
    TRY(check_use(stream))

namespace emulator {

struct Context {
    int device;
};

// Only device 0 has memory pools, so that tests meet both kinds of device.
inline bool has_pools(int device) { return device == 0; }

inline std::mutex device_mutex;
inline thread_local Context* current_context;

// Adds `name` to the calling thread's log, if it keeps one.
void log_call(const char* name);
// The status that a test has asked calls to fail with, once its time has come.
Status injected_failure();
// Replaces the handles 0 to 2 with the default streams that they stand for.
Status resolve(Stream*& stream, int device);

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

}  // namespace emulator
