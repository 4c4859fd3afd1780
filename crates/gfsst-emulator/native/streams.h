// Streams whose work runs only when something waits for it, so that a missing wait shows.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

namespace emulator {

constexpr int DEVICES = 2;

struct Stream;

// The place in a stream after its first `count` tasks. Without a stream it is always reached.
struct Point {
    std::shared_ptr<Stream> stream;
    size_t count;
};

struct Task {
    std::vector<Point> after;
    std::function<void()> run;
};

struct Stream : std::enable_shared_from_this<Stream> {
    int device;
    // Whether it and the default stream wait for each other.
    bool blocking;
    bool destroyed = false;
    size_t done = 0;
    std::deque<Task> pending;
};

Stream* create_stream(int device, bool blocking);
Stream* default_stream(int device);

// Queues `task`, and returns the point after it.
Point submit(Stream* stream, Task task);
bool is_reached(const Point& point);
// Runs what `point` depends on, and nothing else.
void reach(const Point& point);
void finish_device(int device);
// Drops all queued work, as a device that has failed does.
void abandon_all();

}  // namespace emulator
