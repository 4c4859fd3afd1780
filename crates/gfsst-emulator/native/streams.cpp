#include "streams.h"

#include <list>

namespace emulator {
namespace {

// Never destroyed: other threads may still be at work when the process exits.
auto& streams = *new std::list<std::shared_ptr<Stream>>;

Point end_of(const std::shared_ptr<Stream>& stream) {
    return {stream, stream->done + stream->pending.size()};
}

}  // namespace

Stream* create_stream(int device, bool blocking) {
    streams.remove_if([](auto& stream) { return stream->destroyed && stream->pending.empty(); });
    Stream* stream = streams.emplace_back(std::make_shared<Stream>()).get();
    stream->device = device;
    stream->blocking = blocking;
    return stream;
}

Stream* default_stream(int device) {
    static Stream* defaults[DEVICES];
    if (!defaults[device]) defaults[device] = create_stream(device, true);
    return defaults[device];
}

Point submit(Stream* stream, Task task) {
    const Stream* legacy = default_stream(stream->device);
    for (const auto& other : streams) {
        const bool both_block = stream->blocking && other->blocking && other->device == stream->device;
        if (both_block && (stream == legacy) != (other.get() == legacy)) {
            task.after.push_back(end_of(other));
        }
    }
    stream->pending.push_back(std::move(task));
    return end_of(stream->shared_from_this());
}

bool is_reached(const Point& point) { return !point.stream || point.stream->done >= point.count; }

void reach(const Point& point) {
    while (!is_reached(point)) {
        const Task task = std::move(point.stream->pending.front());
        for (const Point& earlier : task.after) reach(earlier);
        if (task.run) task.run();
        point.stream->pending.pop_front();
        point.stream->done++;
    }
}

void finish_device(int device) {
    // Newest first, so that work which needed an order between streams does not get it by luck.
    for (auto stream = streams.rbegin(); stream != streams.rend(); ++stream) {
        if ((*stream)->device == device) reach(end_of(*stream));
    }
}

void abandon_all() {
    for (const auto& stream : streams) {
        stream->done += stream->pending.size();
        stream->pending.clear();
    }
}

}  // namespace emulator
