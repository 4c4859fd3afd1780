#include "streams.h"

#include <algorithm>
#include <list>

namespace emulator {
namespace {

// Never destroyed: other threads may still be at work when the process exits.
auto& streams = *new std::list<std::shared_ptr<Stream>>;

Point end_of(const std::shared_ptr<Stream>& stream) {
    return {stream, stream->done + stream->pending.size()};
}

// A real device would long have run this many frees, and each live allocation slows every launch.
constexpr ptrdiff_t MAX_PENDING_FREES = 256;

bool is_free(const Task& task) { return task.kind == Task::FREE; }

void run_until(const Point& point) {
    while (!is_reached(point)) {
        const Task task = std::move(point.stream->pending.front());
        for (const Point& earlier : task.after) run_until(earlier);
        if (task.run) task.run();
        point.stream->pending.pop_front();
        point.stream->done++;
    }
}

// Runs every task that is not work, and that follows nothing which is pending.
void run_ready_tasks() {
    const auto is_ready = [](const Task& task) {
        return task.kind != Task::WORK && std::all_of(task.after.begin(), task.after.end(), is_reached);
    };
    for (bool has_run = true; has_run;) {
        has_run = false;
        for (const auto& stream : streams) {
            for (; !stream->pending.empty() && is_ready(stream->pending.front()); has_run = true) {
                run_until({stream, stream->done + 1});
            }
        }
    }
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

bool is_live(const Stream* stream) {
    const auto is_it = [=](const auto& other) { return other.get() == stream && !other->destroyed; };
    return std::any_of(streams.begin(), streams.end(), is_it);
}

Point submit(Stream* stream, Task task) {
    const Stream* legacy = default_stream(stream->device);
    for (const auto& other : streams) {
        const bool both_block = stream->blocking && other->blocking && other->device == stream->device;
        if (both_block && (stream == legacy) != (other.get() == legacy)) {
            task.after.push_back(end_of(other));
        }
    }
    auto& pending = stream->pending;
    pending.push_back(std::move(task));
    const Point end = end_of(stream->shared_from_this());
    if (is_free(pending.back()) && std::count_if(pending.begin(), pending.end(), is_free) > MAX_PENDING_FREES) {
        run_until(end);
    }
    run_ready_tasks();
    return end;
}

bool is_reached(const Point& point) { return !point.stream || point.stream->done >= point.count; }

void reach(const Point& point) {
    run_until(point);
    run_ready_tasks();
}

void finish_device(int device) {
    // Newest first, so that work which needed an order between streams does not get it by luck.
    for (auto stream = streams.rbegin(); stream != streams.rend(); ++stream) {
        if ((*stream)->device == device) reach(end_of(*stream));
    }
}

void finish_frees(int device) {
    for (const auto& stream : streams) {
        const auto last = std::find_if(stream->pending.rbegin(), stream->pending.rend(), is_free);
        if (stream->device == device) reach({stream, stream->done + (stream->pending.rend() - last)});
    }
}

void abandon_all() {
    for (const auto& stream : streams) {
        for (Task& task : stream->pending) {
            if (task.kind == Task::WORK) task = {std::move(task.after), {}, Task::INSTANT};
        }
    }
    run_ready_tasks();
}

}  // namespace emulator
