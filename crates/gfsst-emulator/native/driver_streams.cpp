// The driver's functions for streams and events.

#include <chrono>

#include "capture.h"
#include "scheduler.h"

using namespace emulator;

namespace {

using Clock = std::chrono::steady_clock;

struct Event {
    int device;
    bool timed;
    Point point;
    std::shared_ptr<Clock::time_point> time;
    bool polled;
    // Where it was last recorded, if that was during a capture.
    std::shared_ptr<Capture> capture;
    Stream* recorder;

    bool is_captured() const { return capture && !capture->has_ended; }
};

constexpr unsigned EVENT_DISABLE_TIMING = 2, STREAM_NON_BLOCKING = 1;
constexpr uintptr_t PER_THREAD_STREAM = 2;

Status check_host_use(const Event* event) {
    return event->is_captured() ? ruin(*event->capture, ERROR_CAPTURED_EVENT) : check_unsafe_call();
}

}  // namespace

Status emulator::resolve(Stream*& stream, int device) {
    thread_local Stream* own_streams[DEVICES];
    if (uintptr_t(stream) < PER_THREAD_STREAM) {
        stream = default_stream(device);
    } else if (uintptr_t(stream) == PER_THREAD_STREAM) {
        if (!own_streams[device]) own_streams[device] = create_stream(device, true);
        stream = own_streams[device];
    } else if (!is_live(stream)) {
        fault("the stream %p is used but has been destroyed", static_cast<void*>(stream));
    }
    return stream->device == device ? SUCCESS : ERROR_INVALID_HANDLE;
}

API cuStreamCreate(Stream** stream, unsigned flags) {
    IN_CONTEXT;
    return answer(stream, create_stream(device, !(flags & STREAM_NON_BLOCKING)));
}

API cuStreamDestroy_v2(Stream* stream) {
    LOCKED;
    if (!is_live(stream)) return ERROR_INVALID_HANDLE;
    return stream->capture ? ERROR_ILLEGAL_STATE : answer(&stream->destroyed, true);
}

API cuStreamSynchronize(Stream* stream) {
    ON_STREAM;
    if (stream->capture) return ruin(*stream->capture, ERROR_STREAM_CAPTURE_UNSUPPORTED);
    TRY(check_unsafe_call());
    reach(submit(stream, {}));
    return SUCCESS;
}

API cuStreamWaitEvent(Stream* stream, const Event* event, unsigned) {
    ON_STREAM;
    if (event->is_captured()) return wait_within(event->capture, event->recorder, stream);
    if (stream->capture) return ruin(*stream->capture, ERROR_STREAM_CAPTURE_ISOLATION);
    submit(stream, {{event->point}, {}, Task::INSTANT});
    return SUCCESS;
}

API cuEventCreate(Event** event, unsigned flags) {
    IN_CONTEXT;
    return answer(event, new Event{device, !(flags & EVENT_DISABLE_TIMING)});
}

API cuEventDestroy_v2(Event* event) {
    LOCKED;
    return destroy(event);
}

API cuEventRecord(Event* event, Stream* stream) {
    ON_STREAM;
    if (event->device != device) return ERROR_INVALID_HANDLE;
    event->capture = stream->capture;
    event->recorder = stream;
    if (stream->capture) return SUCCESS;
    const auto time = event->time = std::make_shared<Clock::time_point>();
    event->point = submit(stream, {{}, [time] { *time = Clock::now(); }, Task::INSTANT});
    return answer(&event->polled, false);
}

API cuEventSynchronize(const Event* event) {
    IN_CONTEXT;
    TRY(check_host_use(event));
    reach(event->point);
    return SUCCESS;
}

// Asking twice counts as waiting, so that a loop of queries ends.
API cuEventQuery(Event* event) {
    IN_CONTEXT;
    TRY(check_host_use(event));
    if (event->polled) reach(event->point);
    event->polled = true;
    return is_reached(event->point) ? SUCCESS : ERROR_NOT_READY;
}

API cuEventElapsedTime(float* milliseconds, const Event* start, const Event* end) {
    LOCKED;
    if (!start->timed || !end->timed || !start->time || !end->time) return ERROR_INVALID_HANDLE;
    if (!is_reached(start->point) || !is_reached(end->point)) return ERROR_NOT_READY;
    const std::chrono::duration<float, std::milli> elapsed = *end->time - *start->time;
    return answer(milliseconds, elapsed.count());
}
