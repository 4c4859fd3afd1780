#include "capture.h"

#include <list>

namespace emulator {
namespace {

// Never destroyed: other threads may still be at work when the process exits.
auto& captures = *new std::list<std::shared_ptr<Capture>>;

// Ruins every capture that `conflicts`, and returns `status` if there was one.
template <class Conflicts>
Status ruin_all(Status status, Conflicts conflicts) {
    Status result = SUCCESS;
    for (const auto& capture : captures) {
        if (conflicts(*capture)) result = ruin(*capture, status);
    }
    return result;
}

// Whether `stream` is a default stream that would wait for work in `capture`.
bool waits_for(const Stream* stream, const Capture& capture) {
    bool is_blocking = capture.origin->blocking;
    for (const Stream* fork : capture.forks) is_blocking |= fork->blocking;
    return is_blocking && stream == default_stream(capture.origin->device);
}

}  // namespace

Status ruin(Capture& capture, Status status) {
    capture.is_ruined = true;
    return status;
}

Status check_use(Stream* stream) {
    if (stream->capture && stream->capture->is_ruined) return ERROR_STREAM_CAPTURE_INVALIDATED;
    if (stream == default_stream(stream->device)) log_call("default_stream");
    return ruin_all(ERROR_STREAM_CAPTURE_IMPLICIT, [=](const Capture& capture) { return waits_for(stream, capture); });
}

Status check_unsafe_call() {
    return ruin_all(ERROR_STREAM_CAPTURE_UNSUPPORTED, [](const Capture& capture) {
        const bool is_own = capture.thread == std::this_thread::get_id();
        return is_own ? capture.mode != CaptureMode::Relaxed : capture.mode == CaptureMode::Global;
    });
}

Status check_device_wait(int device) {
    log_call("device_wait");
    return ruin_all(ERROR_STREAM_CAPTURE_UNSUPPORTED,
                    [=](const Capture& capture) { return capture.origin->device == device; });
}

Status wait_within(const std::shared_ptr<Capture>& capture, Stream* recorder, Stream* stream) {
    if (stream == default_stream(stream->device)) return ruin(*capture, ERROR_STREAM_CAPTURE_IMPLICIT);
    if (stream->capture && stream->capture != capture) return ruin(*capture, ERROR_STREAM_CAPTURE_MERGE);
    if (stream == capture->origin) {
        capture->unjoined.erase(recorder);
    } else {
        stream->capture = capture;
        capture->forks.insert(stream);
        capture->unjoined.insert(stream);
    }
    return SUCCESS;
}

Status enqueue(Stream* stream, std::function<void()> run) {
    if (!stream->capture) submit(stream, {{}, std::move(run)});
    return SUCCESS;
}

}  // namespace emulator

using namespace emulator;

API cuStreamBeginCapture_v2(Stream* stream, CaptureMode mode) {
    ON_STREAM;
    if (stream == default_stream(device)) return ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (stream->capture) return ERROR_ILLEGAL_STATE;
    stream->capture = std::make_shared<Capture>(Capture{mode, std::this_thread::get_id(), stream});
    captures.push_back(stream->capture);
    return SUCCESS;
}

API cuStreamEndCapture(Stream* stream, void** graph) {
    IN_CONTEXT;
    TRY(resolve(stream, device));
    *graph = nullptr;
    const std::shared_ptr<Capture> capture = stream->capture;
    if (!capture) return ERROR_ILLEGAL_STATE;
    if (stream != capture->origin) return ruin(*capture, ERROR_STREAM_CAPTURE_UNMATCHED);
    if (capture->mode != CaptureMode::Relaxed && capture->thread != std::this_thread::get_id()) {
        return ERROR_STREAM_CAPTURE_WRONG_THREAD;
    }
    captures.remove(capture);
    capture->has_ended = true;
    stream->capture = nullptr;
    for (Stream* fork : capture->forks) fork->capture = nullptr;
    if (capture->is_ruined) return ERROR_STREAM_CAPTURE_INVALIDATED;
    return capture->unjoined.empty() ? answer(graph, stream) : ERROR_STREAM_CAPTURE_UNJOINED;
}

// Asking about the default stream can fail, but ruins nothing.
API cuStreamIsCapturing(Stream* stream, unsigned* state) {
    IN_CONTEXT;
    TRY(resolve(stream, device));
    for (const auto& capture : captures) {
        if (waits_for(stream, *capture)) return ERROR_STREAM_CAPTURE_IMPLICIT;
    }
    return answer(state, !stream->capture ? 0 : stream->capture->is_ruined ? 2 : 1);
}
