// Reads one value's codes with one thread.
#pragma once
#include "strings/part.cuh"

// Gives the table entry of each of a value's codes in turn.
class EntryReader {
public:
    DEVICE EntryReader(const Part& part, CodeSpan span)
        : codes(at<const u8>(part.data + part.codes)), pages(part.table.pages), flip(part.table.flip), left(span) {}

    DEVICE bool has_code() const { return left.start < left.end; }

    // Whether the value ended in the middle of the last code.
    DEVICE bool was_cut() const { return left.start > left.end; }

    // Ends the value as if it had been cut.
    DEVICE void cut() { left.start = left.end + 1; }

    DEVICE u32 next() {
        // The second byte can always be loaded, because another section follows the codes.
        const u8* code = codes + left.start;
        const u32 first = __ldg(code) ^ flip, second = __ldg(code + 1) ^ flip;
        left.start += first < pages ? 2 : 1;
        return first < pages ? 256 * (first + 1) + second : first;
    }

private:
    const u8* codes;
    u32 pages, flip;
    CodeSpan left;
};

DEVICE u32 entries_of(const PagedTable& table) { return 256 * (table.pages + 1); }

DEVICE u32 entry_len(const PagedTable& table, u32 entry) { return __ldg(at<const u8>(table.lens) + entry); }

// A position in the bytes that a value's codes stand for. They end early at a bad code.
class SymbolCursor {
public:
    DEVICE SymbolCursor(const Part& part, CodeSpan span) : table(&part.table), codes(part, span) { fill(); }

    DEVICE bool is_at_end() const { return left == 0; }

    DEVICE bool has_met_bad_code() const { return codes.was_cut(); }

    DEVICE u32 byte() const { return __ldg(at<const u8>(table->symbols) + next); }

    DEVICE void advance() {
        next++;
        left--;
        fill();
    }

private:
    const PagedTable* table;
    EntryReader codes;
    // The rest of the current symbol, as a range of the table's symbols.
    u32 next = 0, left = 0;

    DEVICE void fill() {
        while (left == 0 && codes.has_code()) {
            const u32 entry = codes.next(), len = entry_len(*table, entry);
            if (len == UNKNOWN_ENTRY_LEN) codes.cut();
            next = entry * MAX_WIDE_LEN;
            left = codes.was_cut() ? 0 : len;
        }
    }
};

struct Measured {
    u64 len;
    // Zero if the codes are good. Otherwise the cause of corruption times 256, plus the offending code.
    u32 fault;
};

// Checks the codes in `span`, and adds up their decoded length.
DEVICE Measured measure_value(const Part& part, CodeSpan span) {
    const PagedTable table = part.table;
    EntryReader codes(part, span);
    u64 total = 0;
    while (codes.has_code()) {
        const u32 entry = codes.next(), len = entry_len(table, entry);
        if (len == UNKNOWN_ENTRY_LEN) return {0, UNKNOWN_CODE << 8 | (entry ^ table.flip)};
        total += len;
    }
    return {total, codes.was_cut() ? DANGLING_ESCAPE << 8 : 0};
}

// Decodes a value to `output`, in aligned words where it can. Its codes must have passed `measure_value`.
DEVICE void write_value(const Part& part, CodeSpan span, u64 output) {
    const u64 symbols = part.table.symbols, lens = part.table.lens;
    // `word` collects the output for `address`, and has `held` bytes so far. The first `skip` bytes of the first
    // word belong to the row before, and must not be written.
    u32 skip = output % 4, held = skip, word = 0;
    u64 address = output - skip;
    const auto write_bytes = [&](u32 end) {
#pragma unroll 1
        for (u32 byte = skip; byte < end; byte++) at<u8>(address)[byte] = word >> 8 * byte;
    };
    for (EntryReader codes(part, span); codes.has_code();) {
        const u32 entry = codes.next(), shift = 8 * held;
        uint4 rest = __ldg(at<const uint4>(symbols) + entry);
        word |= rest.x << shift;
#pragma unroll 1
        for (held += __ldg(at<const u8>(lens) + entry); held >= 4; held -= 4, address += 4, skip = 0) {
            if (skip == 0) *at<u32>(address) = word;
            if (skip != 0) write_bytes(4);
            word = __funnelshift_l(rest.x, rest.y, shift);
            rest = make_uint4(rest.y, rest.z, rest.w, 0);
        }
    }
    write_bytes(held);
}
