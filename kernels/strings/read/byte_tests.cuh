// Tests one value byte by byte: against a pattern's tokens, for its order, or for its place in a list. A pattern comes
// here only if its automaton is unsure of the value.
//
// Each test reads the value through a *cursor*, which has `is_at_end`, `byte` and `advance`, and can be copied.
#pragma once
#include "common/offsets.cuh"
#include "strings/read/layout.cuh"

// The bytes that `Test::operand` names in the uploaded program.
template <class T>
DEVICE const T* operand_of(const Program& program, const Test& test) {
    return at<const T>(program.address + test.operand);
}

DEVICE bool continues_character(u32 byte) { return (byte & 0xC0) == 0x80; }

// Takes from `text` what the token at `next` matches, and moves `next` past that token. `text` must have a byte.
template <class Cursor>
DEVICE bool take_token(Cursor& text, const u32* tokens, u64& next) {
    const u32 token = tokens[next++];
    u32 taken = text.byte();
    text.advance();
    if (token == ONE_CHARACTER) {
        while (!text.is_at_end() && continues_character(text.byte())) text.advance();
        return !continues_character(taken);
    }
    if (token < ONE_OF_CASES) return token == taken;
    // The leading ones of a character's first byte tell how many bytes it has.
    for (u32 left = min(__clz(~taken << 24), 4); left > 1 && !text.is_at_end(); left--, text.advance())
        taken = taken << 8 | text.byte();
    bool is_found = false;
    for (const u64 end = next + token - ONE_OF_CASES; next < end; next++) is_found |= tokens[next] == taken;
    return is_found;
}

// The tokens between two `ANY_BYTES` are matched as far left as possible, so a mismatch only ever backtracks to the
// latest `ANY_BYTES`.
template <class Cursor>
DEVICE bool matches_tokens(Cursor& text, const u32* tokens) {
    Cursor retry = text;
    u64 next = 0, after_any = 0;
    while (true) {
        if (tokens[next] == ANY_BYTES) {
            after_any = ++next;
            retry = text;
            if (tokens[next] == END_OF_PATTERN) return true;
        } else if (text.is_at_end()) {
            return tokens[next] == END_OF_PATTERN;
        } else if (!take_token(text, tokens, next)) {
            if (after_any == 0) return false;
            retry.advance();
            text = retry;
            next = after_any;
        }
    }
}

// Negative, zero or positive as `text` comes before, is equal to or comes after the `len` bytes of `other`.
template <class Cursor>
DEVICE i32 compare(Cursor& text, const u8* other, u64 len) {
    for (u64 same = 0; same < len; same++, text.advance()) {
        if (text.is_at_end()) return -1;
        if (text.byte() != other[same]) return i32(text.byte()) - other[same];
    }
    return !text.is_at_end();
}

// Whether `text` is one of `count` sorted and distinct strings. They are stored as `count + 1` offsets from `list`
// itself, and then their bytes. Each byte of the text narrows the range of strings that start as it does.
template <class Cursor>
DEVICE bool is_listed(Cursor& text, const u64* list, u64 count) {
    u64 first = 0, depth = 0;
    // A string that has ended sorts before all that go on.
    const auto key = [&](u64 index) {
        const u64 byte = list[first + index] + depth;
        return byte < list[first + index + 1] ? i32(reinterpret_cast<const u8*>(list)[byte]) : -1;
    };
    for (; count > 0 && !text.is_at_end(); depth++, text.advance()) {
        const i32 byte = text.byte(), least = key(0), greatest = key(count - 1);
        if (byte < least || byte > greatest) return false;
        if (least == greatest) continue;
        const u64 below = partition_point(count, [&](u64 index) { return key(index) < byte; });
        first += below;
        count = partition_point(count - below, [&](u64 index) { return key(index) == byte; });
    }
    return count > 0 && key(0) < 0;
}

template <class Cursor>
DEVICE bool passes_by_bytes(const Program& program, const Test& test, Cursor& text) {
    if (test.kind == PATTERN_TEST) return matches_tokens(text, operand_of<u32>(program, test));
    if (test.kind == LIST_TEST) return is_listed(text, operand_of<u64>(program, test), test.len);
    const i32 order = compare(text, operand_of<u8>(program, test), test.len);
    return test.kind == LESS_TEST ? order < 0 : order > 0;
}
