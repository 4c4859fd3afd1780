// Streams whose work runs only when something waits for it, so that a missing wait shows. Frees
// are the opposite: they run as early as their stream allows, so that a use after one shows.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

namespace emulator {

constexpr int DEVICES = 2;

struct Capture;
struct Stream;

// The place in a stream after its first `count` tasks. Without a stream it is always reached.
struct Point {
    std::shared_ptr<Stream> stream;
    size_t count;
};

struct Task {
    std::vector<Point> after;
    std::function<void()> run;
    // All kinds but work run as soon as what they follow has.
    enum Kind { WORK, INSTANT, FREE } kind = WORK;
};

struct Stream : std::enable_shared_from_this<Stream> {
    int device;
    // Whether it and the default stream wait for each other.
    bool blocking;
    bool destroyed = false;
    // Null unless it is being captured.
    std::shared_ptr<Capture> capture;
    size_t done = 0;
    std::deque<Task> pending;
};

Stream* create_stream(int device, bool blocking);
Stream* default_stream(int device);
// Whether `stream` has been created, and not destroyed.
bool is_live(const Stream* stream);

// Queues `task`, and returns the point after it.
Point submit(Stream* stream, Task task);
bool is_reached(const Point& point);
// Runs what `point` depends on, and nothing else.
void reach(const Point& point);
void finish_device(int device);
// Runs the queued frees, and what they depend on.
void finish_frees(int device);
// Drops all queued kernels and copies, as a device that has failed does.
void abandon_all();

}  // namespace emulator
