// The calls that never wait, from C++. The emulator runs queued work only when something waits for it.

#include <map>
#include <sstream>

#include "arrays.hpp"

extern "C" {
int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuMemAlloc_v2(void *address, size_t len);
int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t len, void *stream);
int cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t len, void *stream);
int cuStreamCreate(void **stream, unsigned flags);
int cuStreamSynchronize(void *stream);
int cuStreamWaitEvent(void *stream, void *event, unsigned flags);
int cuEventCreate(void **event, unsigned flags);
int cuEventRecord(void *event, void *stream);
int cuEventDestroy_v2(void *event);
int cuMemAllocAsync(void **address, size_t len, void *stream);
int cuMemFreeAsync(void *address, void *stream);
int cuStreamBeginCapture_v2(void *stream, unsigned mode);
int cuStreamEndCapture(void *stream, void **graph);
int gfsst_emulator_start_log();
int gfsst_emulator_end_log(const char **words);
}

// Neither waits for the other, or for the default stream.
static void *stream, *other_stream;

template <class T = void>
static T *allocate(size_t len) {
    T *address;
    OK(cuMemAlloc_v2(&address, len));
    return address;
}

template <class Items>
static void *upload(const Items &items, void *on = stream) {
    const size_t len = items.size() * sizeof items[0];
    void *address = allocate(len);
    OK(cuMemcpyHtoDAsync_v2(address, items.data(), len, on));
    return address;
}

static std::string download(const void *address, size_t len, void *on = stream) {
    std::string bytes(len, 0);
    OK(cuMemcpyDtoHAsync_v2(bytes.data(), address, len, on));
    OK(cuStreamSynchronize(on));
    return bytes;
}

static void frames() {
    gfsst_device_compressor *compressor;
    gfsst_device_decompressor *decompressor;
    OK(gfsst_device_compressor_new(nullptr, &compressor));
    OK(gfsst_device_decompressor_new(nullptr, &decompressor));
    std::string text(30000, 0), frame(gfsst_device_compress_bound(compressor, text.size()), 0);
    write_text(text.data(), text.size());
    size_t len;
    OK(gfsst_compress(nullptr, text.data(), text.size(), frame.data(), frame.size(), &len));

    gfsst_job jobs[2] = {{upload(text), text.size(), allocate(frame.size()), frame.size(), 0, 0},
                         {upload(text), text.size(), allocate(100), 100, 0, 0}};
    frame.resize(len);
    gfsst_queue queue = {stream, nullptr, 0, allocate<gfsst_outcome>(2 * sizeof(gfsst_outcome))};
    OK(gfsst_device_compress_scratch_len(compressor, jobs, 2, &queue.scratch_len));
    queue.scratch = allocate(queue.scratch_len);
    OK(gfsst_device_compress(compressor, &queue, jobs, 2));
    CHECK(download(jobs[0].output, len, other_stream) != frame);  // So the call did not wait.
    CHECK(download(jobs[0].output, len) == frame);
    gfsst_outcome outcomes[2];
    memcpy(outcomes, download(queue.outcomes, sizeof outcomes).data(), sizeof outcomes);
    CHECK(outcomes[0].status == 0 && outcomes[0].len == len && outcomes[1].status != 0);
    FAILS(gfsst_device_compress_results(compressor, jobs, 1), INVALID_ARGUMENT, "1 jobs");
    FAILS(gfsst_device_compress_results(compressor, jobs, 2), OUTPUT_TOO_SMALL, "holds 100");
    CHECK(jobs[0].status == GFSST_OK && jobs[0].len == len && jobs[1].len == len);

    jobs[0] = {jobs[0].output, len, allocate(text.size()), text.size(), 0, 0};
    jobs[1] = {jobs[0].input, len, nullptr, 0, 0, 0};
    queue.scratch_len = 1;
    FAILS(gfsst_device_decompress(decompressor, &queue, jobs, 2), INVALID_ARGUMENT, "scratch");
    OK(gfsst_device_decompress_scratch_len(decompressor, jobs, 2, &queue.scratch_len));
    OK(gfsst_device_decompress(decompressor, &queue, jobs, 2));
    FAILS(gfsst_device_decompress_results(decompressor, jobs, 2), OUTPUT_TOO_SMALL, "30000");
    CHECK(download(jobs[0].output, jobs[0].len, other_stream) == text && jobs[1].len == text.size());
    jobs[0].input = nullptr;
    FAILS(gfsst_device_decompress(decompressor, nullptr, jobs, 1), INVALID_ARGUMENT, "NULL");
    gfsst_device_compressor_free(compressor);
    gfsst_device_decompressor_free(decompressor);
}

static Rows rows_on_device(size_t count, const void *const *buffers) {
    const std::string validity = download(buffers[0], (count + 7) / 8);
    const std::string offsets = download(buffers[1], 4 * count + 4);
    const std::string bytes = download(buffers[2], reinterpret_cast<const int32_t *>(offsets.data())[count]);
    const void *on_host[] = {validity.data(), offsets.data(), bytes.data()};
    return rows_of(count, on_host);
}

// The rows arrive on another stream, which only the array's event tells of.
static gfsst_device_strings *encode(const Rows &rows, const gfsst_options *options = nullptr) {
    const Buffers host(rows);
    const void *buffers[] = {upload(host.validity, other_stream), upload(host.offsets, other_stream),
                             upload(host.bytes, other_stream)};
    void *event;
    OK(cuEventCreate(&event, 2) || cuEventRecord(event, other_stream));
    const Lent lent("u", rows.size(), 3, buffers);
    const ArrowDeviceArray array = {lent.array, 0, ARROW_DEVICE_CUDA, &event, {}};
    gfsst_device_strings *strings;
    OK(gfsst_device_strings_from_arrow(options, stream, &lent.schema, &array, &strings));
    OK(cuEventDestroy_v2(event));
    return strings;
}

static void filter_without_waiting(gfsst_device_reader *reader, const gfsst_device_strings *strings, const Rows &expected) {
    const size_t count = gfsst_device_strings_len(strings), capacity = gfsst_device_strings_decoded_len(strings);
    const size_t mask_len = (count + 7) / 8;
    void *mask = allocate(mask_len);
    const gfsst_bytes needle = {"gate", 4};
    const gfsst_selection selection = {mask, nullptr, 0, 0};
    gfsst_device_rows out = {allocate(capacity), 9, allocate(4 * count + 4), 4, count, allocate(mask_len)};
    size_t len, rows;
    OK(gfsst_device_matches_scratch_len(reader, strings, GFSST_TEST_CONTAINS, needle, &len));
    OK(gfsst_device_decode_scratch_len(reader, strings, &selection, count, &rows));
    const gfsst_queue queue = {stream, allocate(len + rows), len + rows, nullptr};

    FAILS(gfsst_device_matches(reader, &queue, strings, 99, needle, mask, mask_len), INVALID_ARGUMENT, "not a test");
    OK(gfsst_device_matches(reader, &queue, strings, GFSST_TEST_CONTAINS, needle, mask, mask_len));
    OK(gfsst_device_decode(reader, &queue, strings, &selection, &out));
    FAILS(gfsst_device_reader_result(reader, &out.capacity, &rows), OUTPUT_TOO_SMALL, "holds 9");
    OK(gfsst_device_decode(reader, &queue, strings, &selection, &out));
    OK(gfsst_device_reader_result(reader, &len, &rows));
    const void *buffers[] = {out.validity, out.offsets, out.bytes};
    CHECK(len == out.capacity && rows_on_device(rows, buffers) == expected);
}

static void columns() {
    const Rows rows = sample_rows(1000);
    gfsst_device_strings *built = encode(rows), *uploaded;
    gfsst_strings *host;
    gfsst_device_reader *reader;
    OK(gfsst_device_strings_download(built, &host));
    OK(gfsst_device_strings_upload(nullptr, host, &uploaded));
    OK(gfsst_device_reader_new(nullptr, &reader));
    filter_without_waiting(reader, uploaded, rows_with(rows, "gate"));

    ArrowSchema schema;
    ArrowDeviceArray taken;
    const gfsst_selection selection = {nullptr, upload(std::vector<int64_t>{999, 3, 0}), 3, 8};
    OK(gfsst_device_decode_to_arrow(reader, stream, built, &selection, "u", &schema, &taken));
    CHECK(taken.device_type == ARROW_DEVICE_CUDA && !strcmp(schema.format, "u"));
    OK(cuStreamWaitEvent(stream, *static_cast<void **>(taken.sync_event), 0));
    CHECK(rows_on_device(taken.array.length, taken.array.buffers) == (Rows{rows[999], rows[3], rows[0]}));
    taken.array.release(&taken.array);
    schema.release(&schema);
    gfsst_device_reader_free(reader);
    gfsst_device_strings_free(built);
    gfsst_device_strings_free(uploaded);
    gfsst_strings_free(host);
}

template <class T>
static std::vector<T> items_at(const void *address, size_t count) {
    std::vector<T> items(count);
    OK(cuMemcpyDtoHAsync_v2(items.data(), address, count * sizeof(T), stream) || cuStreamSynchronize(stream));
    return items;
}

// A column goes through device memory as saved bytes, and a range of it is filtered to a dictionary and to lengths.
static void engine_calls() {
    const Rows rows = sample_rows(1000);
    gfsst_device_strings *built = encode(rows), *loaded, *uploaded;
    gfsst_strings *host;
    gfsst_device_reader *reader;
    size_t len, count, values;
    FAILS(gfsst_device_strings_save(built, stream, nullptr, 0, &len), OUTPUT_TOO_SMALL, "");
    void *saved = allocate(len);
    OK(gfsst_device_strings_save(built, stream, saved, len, &len));
    FAILS(gfsst_device_strings_load(nullptr, stream, saved, len - 1, &loaded), TRUNCATED, "");
    OK(gfsst_device_strings_load(nullptr, stream, saved, len, &loaded));
    OK(gfsst_device_strings_download_on(loaded, stream, &host));
    OK(gfsst_device_strings_upload_on(nullptr, stream, host, &uploaded));
    OK(gfsst_device_reader_new(nullptr, &reader));

    const gfsst_row_range range = {100, 400};
    const gfsst_bytes pattern = {"%GATE%", 6};
    const gfsst_device_mask mask = {allocate(300), 300, true};
    const gfsst_selection selection = {mask.data, nullptr, 0, 1};
    gfsst_device_form form = {GFSST_FORM_DICTIONARY, allocate(4 * 300), 0, 0};
    OK(gfsst_device_matches_among_scratch_len(reader, uploaded, &range, GFSST_TEST_ILIKE, &pattern, 1, &len));
    OK(gfsst_device_decode_as_scratch_len(reader, uploaded, &range, &selection, &form, 300, &count));
    const gfsst_queue queue = {stream, allocate(len + count), len + count, nullptr};
    OK(gfsst_device_matches_among(reader, &queue, uploaded, &range, nullptr, GFSST_TEST_ILIKE, &pattern, 1, &mask));
    OK(gfsst_device_strings_values(uploaded, &range, &len, &values));
    form.max_values = values;
    const gfsst_device_rows out = {allocate(len), len, allocate(4 * values + 4), 4, 300, allocate(38)};
    OK(gfsst_device_decode_as(reader, &queue, uploaded, &range, &selection, &form, &out));
    OK(gfsst_device_reader_result(reader, &len, &count));

    const Rows expected = rows_with(Rows(rows.begin() + 100, rows.begin() + 400), "gate");
    const auto indices = items_at<int32_t>(form.items, count), offsets = items_at<int32_t>(out.offsets, values + 1);
    const auto bytes = items_at<char>(out.bytes, len);
    form.kind = GFSST_FORM_LENGTHS;
    const gfsst_queue own_scratch = {stream, nullptr, 0, nullptr};
    OK(gfsst_device_decode_as(reader, &own_scratch, uploaded, &range, &selection, &form, &out));
    const auto lengths = items_at<int32_t>(form.items, count);
    CHECK(count == expected.size() && count > 0);
    for (size_t row = 0; row < count; row++) CHECK(expected[row] == std::string(&bytes[offsets[indices[row]]], lengths[row]));
    gfsst_device_reader_free(reader);
    gfsst_strings_free(host);
    for (gfsst_device_strings *strings : {built, loaded, uploaded}) gfsst_device_strings_free(strings);
}

// Makes contexts, has them compress and filter, and frees all that it has made.
static void work(const gfsst_device_strings *strings, gfsst_job job, const void *mask) {
    gfsst_device_compressor *compressor;
    gfsst_device_reader *reader;
    ArrowSchema schema;
    ArrowDeviceArray kept;
    const gfsst_queue queue = {stream, nullptr, 0, nullptr};
    const gfsst_selection selection = {mask, nullptr, 0, 0};
    OK(gfsst_device_compressor_new(nullptr, &compressor) || gfsst_device_reader_new(nullptr, &reader));
    OK(gfsst_device_compress(compressor, &queue, &job, 1));
    OK(gfsst_device_decode_to_arrow(reader, stream, strings, &selection, "u", &schema, &kept));
    OK(gfsst_device_compress_results(compressor, &job, 1));
    kept.array.release(&kept.array);
    schema.release(&schema);
    gfsst_device_reader_free(reader);
    gfsst_device_compressor_free(compressor);
}

static gfsst_job small_job() { return {upload(std::string(5000, 'x')), 5000, allocate(6000), 6000, 0, 0}; }

static void warm_calls() {
    gfsst_device_strings *strings = encode(sample_rows(800));
    const gfsst_job job = small_job();
    const void *mask = upload(std::string(100, 5));
    const char *words;
    work(strings, job, mask);
    OK(gfsst_emulator_start_log());
    work(strings, job, mask);
    OK(gfsst_emulator_end_log(&words));
    std::map<std::string, int> times;
    std::istringstream log(words);
    for (std::string word; log >> word;) times[word]++;
    CHECK(times["cuMemHostAlloc"] == 0 && times["device_wait"] == 0 && times["default_stream"] == 0);
    CHECK(times["train_tables"] == 1 && times["count_selected"] == 1 && times["list_selected"] == 1);
    gfsst_device_strings_free(strings);
}

static void own_allocator() {
    struct Ledger {
        std::map<void *, size_t> live;
        size_t allocations = 0, most = SIZE_MAX;
    } ledger;
    gfsst_allocator allocator = {};
    allocator.context = &ledger;
    allocator.allocate = [](void *context, size_t len, void *on) {
        Ledger &ledger = *static_cast<Ledger *>(context);
        void *address = nullptr;
        if (len > ledger.most) return address;
        OK(cuMemAllocAsync(&address, len, on));
        ledger.live[address] = len;
        ledger.allocations++;
        return address;
    };
    FAILS(gfsst_device_set_allocator(0, &allocator), INVALID_ARGUMENT, "NULL");
    allocator.deallocate = [](void *context, void *address, size_t len, void *on) {
        CHECK(static_cast<Ledger *>(context)->live.extract(address).mapped() == len);
        OK(cuMemFreeAsync(address, on));
    };
    OK(gfsst_device_set_allocator(0, &allocator));
    gfsst_device_strings *strings = encode(sample_rows(800));
    CHECK(!ledger.live.empty());
    gfsst_job job = small_job();
    work(strings, job, upload(std::string(100, 5)));

    ledger.most = 100;
    gfsst_device_compressor *compressor;
    OK(gfsst_device_compressor_new(nullptr, &compressor));
    FAILS(gfsst_device_compress(compressor, nullptr, &job, 1), OUT_OF_DEVICE_MEMORY, "could not allocate");
    gfsst_device_compressor_free(compressor);
    OK(gfsst_device_set_allocator(0, nullptr));
    gfsst_device_strings_free(strings);
    OK(gfsst_device_release_unused_memory(0));
    CHECK(ledger.live.empty() && ledger.allocations > 10);
}

static void capture() {
    gfsst_device_strings *strings = encode(sample_rows(100));
    gfsst_device_compressor *compressor;
    const gfsst_job job = small_job();
    const gfsst_queue outside = {stream, nullptr, 0, nullptr}, inside = {other_stream, nullptr, 0, nullptr};
    OK(gfsst_device_compressor_new(nullptr, &compressor));
    OK(gfsst_device_compress(compressor, &outside, &job, 1));

    void *graph;
    OK(cuStreamBeginCapture_v2(other_stream, 0));  // The global mode, which forbids the most.
    FAILS(gfsst_device_compress(compressor, &inside, &job, 1), INVALID_ARGUMENT, "being captured");
    gfsst_device_compressor_free(compressor);
    gfsst_device_strings_free(strings);
    OK(cuStreamEndCapture(other_stream, &graph));
}

static void limits() {
    gfsst_options limited = {};
    limited.limit = 500;
    gfsst_device_strings *built = encode(sample_rows(800), &limited), *uploaded;
    gfsst_strings *host;
    gfsst_device_reader *reader;
    OK(gfsst_device_strings_download(built, &host) || gfsst_device_strings_upload(nullptr, host, &uploaded));
    OK(gfsst_device_reader_new(nullptr, &reader));
    for (gfsst_device_strings *strings : {built, uploaded}) {
        ArrowSchema schema;
        ArrowDeviceArray all;
        FAILS(gfsst_device_decode_to_arrow(reader, stream, strings, nullptr, "u", &schema, &all), LIMIT_EXCEEDED, "500");
        gfsst_device_strings_free(strings);
    }
    gfsst_device_reader_free(reader);
    gfsst_strings_free(host);
}

int main() {
    void *context;
    OK(cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context));
    OK(cuStreamCreate(&stream, 1) || cuStreamCreate(&other_stream, 1));
    frames();
    columns();
    engine_calls();
    warm_calls();
    own_allocator();
    capture();
    limits();
}
