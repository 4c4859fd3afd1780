// Device and pinned memory, laid out so that a stray access is noticed.
#pragma once

#include <cstddef>

namespace emulator {

// What fresh memory holds.
constexpr unsigned char JUNK = 0xA5;
constexpr size_t DEVICE_BYTES = size_t(16) << 30;

enum class Space { Device, Pinned };

// Maps whole pages with a guard region on either side, or returns null.
char* map_guarded(size_t bytes);

struct Extent {
    const char* start;
    size_t bytes;
    Space space;
    int device;
};

// Returns null when memory runs out.
char* allocate(Space space, int device, size_t bytes);
// Returns whether `start` was a live allocation.
bool release(Space space, const void* start);
// The allocation that holds `address`, if there is one.
const Extent* find_allocation(const void* address);
// Makes the allocation at `start` accessible or not. One in stream order is not, until its turn comes.
void set_ready(const char* start, bool is_ready);
// Makes the memory of all other devices inaccessible, or accessible again.
void hide_other_devices(int device, bool hidden);
// Faults unless the range lies within one allocation.
void check_range(const void* start, size_t bytes);
// Faults if a kernel has written just outside an allocation, short of the guard pages.
void check_allocation_edges();

size_t free_device_bytes(int device);
// Caps the device memory that the calling thread's live allocations may hold.
void limit_thread_memory(size_t bytes);

}  // namespace emulator
