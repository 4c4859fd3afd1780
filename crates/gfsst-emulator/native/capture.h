// The rules of stream capture. A call that breaks one fails, and ruins the capture, as on a GPU.
// Captured work is dropped, so the graphs cannot be launched.
#pragma once

#include <set>
#include <thread>

#include "api.h"

namespace emulator {

enum class CaptureMode : unsigned { Global, ThreadLocal, Relaxed };

struct Capture {
    CaptureMode mode;
    std::thread::id thread;
    Stream* origin;
    // The streams that have entered it by waiting for one of its events, and those of them that the
    // origin has not waited for since.
    std::set<Stream*> forks, unjoined;
    bool is_ruined = false, has_ended = false;
};

// Ruins `capture`, and returns `status`.
Status ruin(Capture& capture, Status status);
// For any use of `stream`. The default stream waits for blocking ones, which a capture forbids.
Status check_use(Stream* stream);
// For what CUDA calls potentially unsafe: allocations, frees, waits, queries and loading. They are
// forbidden during a capture of this thread that is not relaxed, and during a global one of any thread.
Status check_unsafe_call();
// For a wait for the whole device, which any capture on it forbids.
Status check_device_wait(int device);
// Makes `stream` wait for an event that was recorded on `recorder` during `capture`.
Status wait_within(const std::shared_ptr<Capture>& capture, Stream* recorder, Stream* stream);
// Queues `run`, unless the stream is being captured.
Status enqueue(Stream* stream, std::function<void()> run);

}  // namespace emulator
