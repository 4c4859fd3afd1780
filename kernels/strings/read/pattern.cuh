// Matches one value against a pattern's tokens, byte by byte. This is slow, but works for any pattern,
// so it decides the values that the automaton is unsure of.
#pragma once
#include "strings/read/layout.cuh"
#include "strings/read/value.cuh"

// A position in a value's decoded bytes. The matcher backtracks by keeping a copy.
class ByteCursor {
public:
    DEVICE ByteCursor(const Part& part, CodeSpan span) : table(&part.table), codes(part, span) { fill(); }

    DEVICE bool is_at_end() const { return left == 0; }

    DEVICE u32 byte() const { return __ldg(next); }

    DEVICE void advance() {
        next++;
        left--;
        fill();
    }

private:
    const PagedTable* table;
    EntryReader codes;
    // The rest of the current symbol.
    const u8* next = nullptr;
    u32 left = 0;

    DEVICE void fill() {
        while (left == 0 && codes.has_code()) {
            const u32 entry = codes.next();
            next = at<const u8>(table->symbols) + entry * MAX_WIDE_LEN;
            left = entry_len(*table, entry);
        }
    }
};

DEVICE bool continues_character(u32 byte) { return (byte & 0xC0) == 0x80; }

// Whether a value matches. Its codes must have passed `measure_value`. The tokens between two `ANY_BYTES` are
// matched as far left as possible, so a mismatch only ever backtracks to the latest `ANY_BYTES`.
DEVICE bool matches_tokens(const Part& part, CodeSpan span, const u16* tokens, u64 count) {
    ByteCursor text(part, span), retry = text;
    u64 next = 0, after_any = 0;
    while (true) {
        const u32 token = next < count ? tokens[next] : END_OF_PATTERN;
        if (token == ANY_BYTES) {
            after_any = ++next;
            retry = text;
            if (next == count) return true;
        } else if (text.is_at_end()) {
            return token == END_OF_PATTERN;
        } else if (token == ONE_CHARACTER ? !continues_character(text.byte()) : token == text.byte()) {
            do text.advance();
            while (token == ONE_CHARACTER && !text.is_at_end() && continues_character(text.byte()));
            next++;
        } else if (after_any == 0) {
            return false;
        } else {
            retry.advance();
            text = retry;
            next = after_any;
        }
    }
}
