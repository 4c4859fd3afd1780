#include "memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <thread>

#include "scheduler.h"

namespace emulator {
namespace {

// Less than a GPU's 256, so that an allocation ends at most 15 bytes before its guard page.
constexpr size_t ALIGNMENT = 16;
constexpr size_t GUARD_BYTES = 1 << 20;

struct Allocation : Extent {
    char* pages;
    size_t page_bytes;
    std::thread::id owner;
    bool hidden = false, is_ready = true;

    bool is_accessible() const { return is_ready && !hidden; }

    void protect() const { mprotect(pages, page_bytes, is_accessible() ? PROT_READ | PROT_WRITE : PROT_NONE); }
};

// Never destroyed: other threads may still be at work when the process exits.
auto& allocations = *new std::map<const char*, Allocation>;
thread_local size_t thread_limit = DEVICE_BYTES;

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

bool is_junk(const char* from, const char* to) {
    return std::all_of(from, to, [](unsigned char byte) { return byte == JUNK; });
}

}  // namespace

char* map_guarded(size_t bytes) {
    void* region = mmap(nullptr, bytes + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (region == MAP_FAILED) return nullptr;
    char* pages = static_cast<char*>(region) + GUARD_BYTES;
    if (mprotect(pages, bytes, PROT_READ | PROT_WRITE) == 0) return pages;
    munmap(region, bytes + 2 * GUARD_BYTES);
    return nullptr;
}

size_t free_device_bytes(int device) {
    size_t all = 0, own = 0;
    for (const auto& [start, allocation] : allocations) {
        if (allocation.space != Space::Device || allocation.device != device) continue;
        all += allocation.bytes;
        if (allocation.owner == std::this_thread::get_id()) own += allocation.bytes;
    }
    return std::min(DEVICE_BYTES - all, thread_limit - std::min(thread_limit, own));
}

void limit_thread_memory(size_t bytes) { thread_limit = bytes; }

char* allocate(Space space, int device, size_t bytes) {
    if (bytes > (space == Space::Device ? free_device_bytes(device) : DEVICE_BYTES)) return nullptr;
    const size_t page_bytes = round_up(bytes + ALIGNMENT, sysconf(_SC_PAGESIZE));
    char* pages = map_guarded(page_bytes);
    if (!pages) return nullptr;
    memset(pages, JUNK, page_bytes);
    char* start = pages + page_bytes - round_up(bytes, ALIGNMENT);
    allocations[start] = {{start, bytes, space, device}, pages, page_bytes, std::this_thread::get_id()};
    return start;
}

bool release(Space space, const void* start) {
    const auto found = allocations.find(static_cast<const char*>(start));
    if (found == allocations.end() || found->second.space != space) return false;
    munmap(found->second.pages - GUARD_BYTES, found->second.page_bytes + 2 * GUARD_BYTES);
    allocations.erase(found);
    return true;
}

const Extent* find_allocation(const void* address) {
    auto next = allocations.upper_bound(static_cast<const char*>(address));
    if (next == allocations.begin()) return nullptr;
    const Extent& before = (--next)->second;
    return address < before.start + before.bytes ? &before : nullptr;
}

void set_ready(const char* start, bool is_ready) {
    const auto found = allocations.find(start);
    if (found == allocations.end()) fault("%p is freed before its allocation has had its turn", start);
    found->second.is_ready = is_ready;
    found->second.protect();
}

void hide_other_devices(int device, bool hidden) {
    for (auto& [start, allocation] : allocations) {
        if (allocation.space != Space::Device || allocation.device == device) continue;
        allocation.hidden = hidden;
        allocation.protect();
    }
}

void check_range(const void* start, size_t bytes) {
    const Extent* found = find_allocation(start);
    if (found && !allocations.at(found->start).is_ready) fault("%p is used before its allocation's turn", start);
    if (found && bytes <= size_t(found->start + found->bytes - static_cast<const char*>(start))) return;
    fault("a copy or fill of %zu bytes at %p leaves its allocation", bytes, start);
}

void check_allocation_edges() {
    for (const auto& [start, allocation] : allocations) {
        if (!allocation.is_accessible()) continue;
        const char* guard = allocation.pages + allocation.page_bytes;
        if (!is_junk(start - ALIGNMENT, start) || !is_junk(start + allocation.bytes, guard)) {
            fault("a write just outside an allocation of %zu bytes", allocation.bytes);
        }
    }
}

}  // namespace emulator
