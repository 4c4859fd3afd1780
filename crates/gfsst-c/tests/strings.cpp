// Strings from C++, through Arrow's C structures.

#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "arrays.hpp"

using Strings = std::unique_ptr<gfsst_strings, decltype(&gfsst_strings_free)>;

template <class Call>
static Strings make(Call call) {
    gfsst_strings *made;
    OK(call(&made));
    return {made, gfsst_strings_free};
}

static Rows decode(const Strings &strings) {
    Received out;
    OK(gfsst_strings_to_arrow(strings.get(), "u", &out.schema, &out.array));
    CHECK(!strcmp(out.schema.format, "u") && size_t(out.array.length) == gfsst_strings_len(strings.get()));
    return rows_of(out.array.length, out.array.buffers);
}

static void reading(const Strings &strings, const Rows &rows) {
    CHECK(decode(strings) == rows);
    char row[64];
    size_t len;
    bool is_null;
    for (size_t i = 0; i < 20; i++) {
        OK(gfsst_strings_get(strings.get(), i, row, sizeof row, &len, &is_null));
        CHECK(is_null ? !rows[i] : rows[i] == std::string(row, len));
    }
    FAILS(gfsst_strings_get(strings.get(), rows.size(), row, 64, &len, nullptr), OUT_OF_RANGE, "5000");
    Received out;
    for (const char *format : {"", "i", "+l", "w:-1", "w:x", "\xff"}) {
        FAILS(gfsst_strings_to_arrow(strings.get(), format, &out.schema, &out.array), INVALID_ARGUMENT, "");
    }
}

// The caller's buffers for `count` rows, with no byte to spare.
struct Room {
    std::vector<char> bytes;
    std::vector<int64_t> offsets;
    std::vector<uint8_t> validity;

    explicit Room(size_t count) : offsets(count + 1), validity((count + 7) / 8) {}

    // Asks `call` for the length, and then for the rows.
    template <class Call>
    Rows fill(Call call) {
        gfsst_rows out = {nullptr, 0, offsets.data(), nullptr, 0};
        const gfsst_status status = call(&out);
        CHECK(status == (out.len ? GFSST_ERROR_OUTPUT_TOO_SMALL : GFSST_OK));
        bytes.resize(out.len);
        out = {bytes.data(), bytes.size(), offsets.data(), validity.data(), 0};
        OK(call(&out));
        CHECK(out.len == bytes.size() && offsets[0] == 0 && size_t(offsets.back()) == out.len);
        Rows rows(offsets.size() - 1);
        for (size_t i = 0; i < rows.size(); i++) {
            if (validity[i / 8] >> i % 8 & 1) rows[i] = std::string(bytes.begin() + offsets[i], bytes.begin() + offsets[i + 1]);
        }
        return rows;
    }
};

static void ranges_and_gathers(const Strings &strings, const Rows &rows) {
    for (const auto &[first, count] : {std::pair<size_t, size_t>{0, 5000}, {5, 3}, {777, 1500}, {5000, 0}}) {
        const auto read = [&, first = first, count = count](auto out) { return gfsst_strings_read(strings.get(), first, count, out); };
        CHECK(Room(count).fill(read) == Rows(rows.begin() + first, rows.begin() + first + count));
    }
    for (const size_t count : {0, 1, 256, 20001}) {
        std::vector<size_t> picks;
        Rows expected;
        for (size_t i = 1; i <= count; i++) picks.push_back(i * 7919 % 5000), expected.push_back(rows[picks.back()]);
        CHECK(Room(count).fill([&](auto out) { return gfsst_strings_gather(strings.get(), picks.data(), count, out); }) == expected);
    }
    int64_t offsets[3];
    const size_t outside[] = {0, 5000};
    gfsst_rows out = {nullptr, 0, offsets, nullptr, 0};
    FAILS(gfsst_strings_read(strings.get(), 4999, 2, &out), OUT_OF_RANGE, "5000");
    FAILS(gfsst_strings_read(strings.get(), SIZE_MAX, 2, &out), INVALID_ARGUMENT, "range");
    FAILS(gfsst_strings_gather(strings.get(), outside, 2, &out), OUT_OF_RANGE, "5000");
    FAILS(gfsst_strings_gather(strings.get(), nullptr, 2, &out), INVALID_ARGUMENT, "NULL");
}

static std::vector<char> saved_form(const Strings &strings) {
    std::vector<char> saved(gfsst_strings_saved_len(strings.get()));
    size_t len;
    OK(gfsst_strings_save(strings.get(), saved.data(), saved.size(), &len));
    return saved;
}

static void building(const Strings &strings, const Rows &rows) {
    gfsst_builder *builder;
    gfsst_options options = {};
    options.limit = 200000;
    OK(gfsst_builder_new(&options, &builder));
    for (size_t i = 0; i < 99; i++) {
        OK(rows[i] ? gfsst_builder_push(builder, rows[i]->data(), rows[i]->size()) : gfsst_builder_push_null(builder));
    }
    const Buffers rest(Rows(rows.begin() + 99, rows.end()));
    const std::vector<int64_t> offsets(rest.offsets.begin(), rest.offsets.end());
    const auto extend = [&](size_t len) {
        return gfsst_builder_extend(builder, rest.bytes.data(), len, offsets.data(), rest.validity.data(), offsets.size() - 1);
    };
    FAILS(extend(rest.bytes.size() - 1), INVALID_ARGUMENT, "ffset");
    FAILS(gfsst_builder_push(builder, nullptr, 1), INVALID_ARGUMENT, "NULL");
    OK(extend(rest.bytes.size()));
    const Strings built = make([&](auto out) { return gfsst_builder_finish(builder, out); });
    CHECK(saved_form(built) == saved_form(strings));

    // Each batch of this gather is within the limit, but the whole is not.
    const std::vector<size_t> picks(20000, 5);
    Room room(picks.size());
    gfsst_rows out = {nullptr, 0, room.offsets.data(), nullptr, 0};
    FAILS(gfsst_strings_gather(built.get(), picks.data(), picks.size(), &out), LIMIT_EXCEEDED, "200000");

    OK(gfsst_builder_new(nullptr, &builder));
    OK(gfsst_builder_push(builder, "north", 5));
    gfsst_builder_free(builder);
}

static void queries(const Strings &strings, const Rows &rows) {
    Received mask;
    const gfsst_bytes pattern = {"%gate%", 6};
    FAILS(gfsst_strings_matches(strings.get(), 99, &pattern, 1, &mask.schema, &mask.array), INVALID_ARGUMENT, "99");
    OK(gfsst_strings_matches(strings.get(), GFSST_TEST_LIKE, &pattern, 1, &mask.schema, &mask.array));
    CHECK(decode(make([&](auto out) {
        return gfsst_strings_filter(strings.get(), &mask.schema, &mask.array, out);
    })) == rows_with(rows, "gate"));

    const int64_t picks[] = {4999, 3, 0};
    const void *buffers[] = {nullptr, picks};
    Lent indices("l", 3, 2, buffers);
    CHECK(decode(make([&](auto out) {
        return gfsst_strings_take(strings.get(), &indices.schema, &indices.array, out);
    })) == (Rows{rows[4999], rows[3], rows[0]}));
}

static void saving(const Strings &strings, const Rows &rows) {
    std::vector<char> saved(gfsst_strings_saved_len(strings.get()));
    size_t len;
    FAILS(gfsst_strings_save(strings.get(), saved.data(), 9, &len), OUTPUT_TOO_SMALL, "holds 9");
    OK(gfsst_strings_save(strings.get(), saved.data(), len, &len));
    gfsst_source source = {};
    source.data = saved.data(), source.len = len;
    gfsst_options options = {};
    const auto open = [&](auto out) { return gfsst_strings_open(&options, &source, out); };
    CHECK(decode(make(open)) == rows);

    gfsst_source file = {};
    file.path = "strings.gfsst";
    const auto open_file = [&](auto out) { return gfsst_strings_open(nullptr, &file, out); };
    OK(gfsst_strings_save_file(strings.get(), file.path));
    OK(gfsst_strings_save_file(make(open_file).get(), file.path));
    CHECK(decode(make(open_file)) == rows && !remove(file.path));
    FAILS(gfsst_strings_save_file(strings.get(), "missing/file"), IO, "missing/file");

    Received out;
    saved[len / 2] ^= 1;
    FAILS(gfsst_strings_to_arrow(make(open).get(), "Z", &out.schema, &out.array), CORRUPT, "checksum");
    options.limit = 100;
    FAILS(gfsst_strings_to_arrow(make(open).get(), "Z", &out.schema, &out.array), LIMIT_EXCEEDED, "100");
}

// A stream that gives the column's array twice.
static void streaming(const Strings &strings, Rows rows) {
    struct State {
        const gfsst_strings *strings;
        int left;
    } state = {strings.get(), 2};
    ArrowArrayStream stream = {
        [](ArrowArrayStream *, ArrowSchema *schema) { return *schema = Lent("u", 0, 0, nullptr).schema, 0; },
        [](ArrowArrayStream *self, ArrowArray *array) {
            auto &state = *static_cast<State *>(self->private_data);
            Received unused;
            array->release = nullptr;
            return state.left-- ? gfsst_strings_to_arrow(state.strings, "u", &unused.schema, array) : 0;
        },
        [](ArrowArrayStream *) { return ""; },
        [](ArrowArrayStream *self) { self->release = nullptr; },
        &state,
    };
    const Rows twice = decode(make([&](auto out) { return gfsst_strings_from_arrow_stream(nullptr, &stream, out); }));
    CHECK(!stream.release && twice.size() == 2 * rows.size());
    CHECK(std::equal(rows.begin(), rows.end(), twice.begin() + rows.size()));
}

// Ways to spoil an array of two items, whether it is rows, a mask, indices or part of a stream.
static void malformed(const Strings &strings) {
    static const void *buffers[3];
    static ArrowSchema *no_schema;
    const std::pair<void (*)(Lent &), const char *> faults[] = {
        {[](Lent &in) { in.schema.format = nullptr; }, "NULL format"},
        {[](Lent &in) { in.schema.format = "\xff"; }, "UTF-8"},
        {[](Lent &in) { in.schema.format = "+l"; }, "children"},
        {[](Lent &in) { in.schema.format = "+s", in.schema.n_children = 1; }, "NULL children"},
        {[](Lent &in) { in.schema.format = "+s", in.schema.n_children = 1, in.schema.children = &no_schema; }, "NULL child"},
        {[](Lent &in) { in.schema.dictionary = &in.schema; }, "nested"},
        {[](Lent &in) { in.array.buffers = nullptr; }, "NULL buffers"},
        {[](Lent &in) { in.array.n_buffers = 0; }, "0 buffers"},
        {[](Lent &in) { in.array.n_buffers = 1; }, "1 buffers"},
        {[](Lent &in) { in.array.n_buffers = -1; }, "-1 buffers"},
        {[](Lent &in) { in.array.n_children = 1; }, "NULL children"},
        {[](Lent &in) { in.array.length = -1; }, "out of range"},
        {[](Lent &in) { in.array.offset = INT64_MAX; }, "out of range"},
        {[](Lent &in) { in.array.null_count = 1; }, "validity"},
        {[](Lent &) { buffers[1] = nullptr; }, "buffer"},
    };
    static const int32_t offsets[] = {0, 1, 2};
    gfsst_strings *refused;
    for (const auto &[spoil, cause] : faults) {
        for (const std::string format : {"u", "b", "i"}) {
            buffers[1] = offsets, buffers[2] = "ab";
            Lent in(format.c_str(), 2, format == "u" ? 3 : 2, buffers);
            spoil(in);
            FAILS(format == "u"   ? gfsst_strings_from_arrow(nullptr, &in.schema, &in.array, &refused)
                  : format == "b" ? gfsst_strings_filter(strings.get(), &in.schema, &in.array, &refused)
                                  : gfsst_strings_take(strings.get(), &in.schema, &in.array, &refused),
                  INVALID_ARGUMENT, cause);
            if (format != "u") continue;
            in.array.release = [](ArrowArray *self) { self->release = nullptr; };
            ArrowArrayStream stream = {
                [](ArrowArrayStream *self, ArrowSchema *out) { return *out = static_cast<Lent *>(self->private_data)->schema, 0; },
                [](ArrowArrayStream *self, ArrowArray *out) { return *out = static_cast<Lent *>(self->private_data)->array, 0; },
                nullptr,
                [](ArrowArrayStream *self) { self->release = nullptr; },
                &in,
            };
            FAILS(gfsst_strings_from_arrow_stream(nullptr, &stream, &refused), INVALID_ARGUMENT, cause);
        }
    }
    ArrowArrayStream stream = {};
    stream.release = [](ArrowArrayStream *self) { self->release = nullptr; };
    FAILS(gfsst_strings_from_arrow_stream(nullptr, &stream, &refused), INVALID_ARGUMENT, "NULL callback");
}

int main() {
    const Rows rows = sample_rows(5000);
    Buffers buffers(rows);
    const void *pointers[] = {buffers.validity.data(), buffers.offsets.data(), buffers.bytes.data()};
    Lent input("u", rows.size(), 3, pointers);
    const auto encode = [&](auto out) { return gfsst_strings_from_arrow(nullptr, &input.schema, &input.array, out); };
    const Strings strings = make(encode);
    CHECK(input.array.release && input.schema.release);

    std::thread other([&] { reading(strings, rows); });
    ranges_and_gathers(strings, rows);
    building(strings, rows);
    queries(strings, rows);
    saving(strings, rows);
    streaming(strings, rows);
    malformed(strings);
    other.join();

    gfsst_strings *refused;
    buffers.offsets[7] = 1 << 30;
    FAILS(encode(&refused), INVALID_ARGUMENT, "ffset");
    input.array.release = nullptr;
    FAILS(encode(&refused), INVALID_ARGUMENT, "released");
}
