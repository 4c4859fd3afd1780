// Frames, batches and range reads from C. Buffers have exact sizes, so that AddressSanitizer sees
// any access beyond one.

#include <errno.h>

#include "check.h"

enum { LEN = 300000 };
static char text[LEN];
static char *frame;
static size_t frame_len;

static void frames(void) {
    size_t len, bound = gfsst_compress_bound(NULL, LEN);
    FAILS(gfsst_compress(NULL, text, LEN, NULL, 0, &frame_len), OUTPUT_TOO_SMALL, "holds 0");
    CHECK(frame_len < LEN / 2 && bound > LEN);
    frame = malloc(frame_len);
    OK(gfsst_compress(NULL, text, LEN, frame, frame_len, &len));
    CHECK(len == frame_len);

    uint64_t full_len;
    OK(gfsst_decompressed_len(frame, frame_len, &full_len));
    char *back = malloc(full_len);
    gfsst_decompressor *decompressor;
    OK(gfsst_decompressor_new(&(gfsst_options){.threads = 2}, &decompressor));
    FAILS(gfsst_decompress(decompressor, frame, 99, back, LEN, &len), TRUNCATED, "byte 99");
    FAILS(gfsst_decompress(decompressor, text, LEN, back, LEN, &len), NOT_GFSST, "byte 0");
    OK(gfsst_decompress(decompressor, frame, frame_len, back, full_len, &len));
    CHECK(len == LEN && !memcmp(back, text, LEN));

    OK(gfsst_compress(NULL, NULL, 0, back, LEN, &len));
    OK(gfsst_decompress(NULL, back, len, NULL, 0, &len));
    CHECK(len == 0);
    gfsst_decompressor_free(decompressor);
    free(back);
}

static void bad_arguments(void) {
    size_t len;
    gfsst_compressor *compressor;
    const gfsst_options bad[] = {{.level = 7},        {.backend = -1},   {.threads = 5000},
                                 {.segment_size = 1}, {.table_len = 10}, {.reserved = {0, 1}}};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        FAILS(gfsst_compressor_new(&bad[i], &compressor), INVALID_ARGUMENT, "");
        CHECK(compressor == NULL);
    }
    const gfsst_options far = {.backend = GFSST_BACKEND_GPU, .device = 99};
    FAILS(gfsst_compressor_new(&far, &compressor), GPU_UNAVAILABLE, "no device 99");
    FAILS(gfsst_compressor_new(NULL, NULL), INVALID_ARGUMENT, "NULL");
    FAILS(gfsst_compress(NULL, NULL, 1, frame, 1, &len), INVALID_ARGUMENT, "NULL");
    FAILS(gfsst_compress(NULL, text, SIZE_MAX, NULL, 0, &len), INVALID_ARGUMENT, "length");
    FAILS(gfsst_decompress_batch(NULL, NULL, 0), INVALID_ARGUMENT, "NULL");
    CHECK(gfsst_compress_bound(NULL, SIZE_MAX) == SIZE_MAX);
    gfsst_compressor_free(NULL);
    for (gfsst_status status = GFSST_OK; status <= GFSST_ERROR_INTERNAL; status++) {
        CHECK(strcmp(gfsst_status_message(status), gfsst_status_message(-1)));
    }
}

static void batches(int32_t backend) {
    enum { JOBS = 4, PAGE = 8000 };
    char table[GFSST_TABLE_BOUND], frames[JOBS][PAGE], pages[JOBS][PAGE];
    gfsst_options options = {.backend = backend, .table = table};
    OK(gfsst_train_table(NULL, text, LEN, table, sizeof table, &options.table_len));
    gfsst_compressor *compressor;
    gfsst_decompressor *decompressor;
    OK(gfsst_compressor_new(&options, &compressor));
    OK(gfsst_decompressor_new(&options, &decompressor));

    gfsst_job jobs[JOBS];
    for (int i = 0; i < JOBS; i++) jobs[i] = (gfsst_job){text + i * PAGE, PAGE, frames[i], PAGE, 0, -1};
    OK(gfsst_compress_batch(compressor, jobs, JOBS));
    for (int i = 0; i < JOBS; i++) jobs[i] = (gfsst_job){frames[i], jobs[i].len, pages[i], PAGE, 0, -1};
    frames[1][jobs[1].input_len / 2] ^= 1;
    jobs[2].capacity = 10;
    FAILS(gfsst_decompress_batch(decompressor, jobs, JOBS), CORRUPT, "checksum");
    CHECK(jobs[1].status == GFSST_ERROR_CORRUPT);
    CHECK(jobs[2].status == GFSST_ERROR_OUTPUT_TOO_SMALL && jobs[2].len == PAGE);
    CHECK(jobs[3].status == GFSST_OK && !memcmp(pages[3], text + 3 * PAGE, jobs[3].len));
    OK(gfsst_compress_batch(compressor, NULL, 0));
    gfsst_compressor_free(compressor);
    gfsst_decompressor_free(decompressor);
}

static void named_tables(int32_t backend) {
    enum { PAGE = 1024 };
    char table[GFSST_TABLE_BOUND], named[2 * PAGE], page[PAGE], needs[32];
    gfsst_options options = {.backend = backend, .name_table = 1};
    gfsst_compressor *compressor;
    FAILS(gfsst_compressor_new(&options, &compressor), INVALID_ARGUMENT, "no table");
    options.table = table;
    OK(gfsst_train_table(NULL, text, LEN, table, sizeof table, &options.table_len));
    gfsst_decompressor *decompressor;
    OK(gfsst_compressor_new(&options, &compressor));
    OK(gfsst_decompressor_new(&options, &decompressor));

    size_t named_len, len;
    OK(gfsst_compress(compressor, text, PAGE, named, sizeof named, &named_len));
    OK(gfsst_decompress(decompressor, named, named_len, page, PAGE, &len));
    CHECK(named_len < PAGE && len == PAGE && !memcmp(page, text, PAGE));
    uint32_t id;
    OK(gfsst_table_id(table, options.table_len, &id));
    snprintf(needs, sizeof needs, "needs the table %08x", (unsigned)id);
    FAILS(gfsst_decompress(NULL, named, named_len, page, PAGE, &len), WRONG_TABLE, needs);

    gfsst_reader *reader;
    OK(gfsst_reader_open_with(&options, &(gfsst_source){.data = named, .len = named_len}, &reader));
    OK(gfsst_reader_read_at(reader, 1000, page, PAGE, &len));
    CHECK(len == 24 && !memcmp(page, text + 1000, len));
    gfsst_reader_free(reader);
    gfsst_compressor_free(compressor);
    gfsst_decompressor_free(decompressor);

    /* A table that is not named is for compressors alone, so it may be gone by now. */
    options.name_table = 0;
    memset(table, 0, sizeof table);
    OK(gfsst_decompressor_new(&options, &decompressor));
    gfsst_decompressor_free(decompressor);
}

static int read_frame(void *failure, uint64_t offset, void *buffer, size_t size) {
    memcpy(buffer, frame + offset, size);
    return *(int *)failure;
}

static void range_reads(void) {
    FILE *file = fopen("frame.gfsst", "wb");
    CHECK(fwrite(frame, 1, frame_len, file) == frame_len && !fclose(file));
    int failure = 0;
    const gfsst_source sources[] = {{.path = "frame.gfsst"},
                                    {.data = frame, .len = frame_len},
                                    {.read = read_frame, .context = &failure, .len = frame_len}};
    gfsst_reader *reader = NULL;
    char piece[70000];
    size_t len;
    for (int i = 0; i < 3; i++) {
        gfsst_reader_free(reader);
        OK(gfsst_reader_open(&sources[i], &reader));
        CHECK(gfsst_reader_len(reader) == LEN);
        OK(gfsst_reader_read_at(reader, 65000, piece, sizeof piece, &len));
        CHECK(len == sizeof piece && !memcmp(piece, text + 65000, len));
        OK(gfsst_reader_read_at(reader, LEN - 5, piece, sizeof piece, &len));
        CHECK(len == 5);
    }
    failure = EACCES;
    FAILS(gfsst_reader_read_at(reader, 0, piece, 1, &len), IO, strerror(EACCES));
    gfsst_reader_free(reader);
    FAILS(gfsst_reader_open(&(gfsst_source){.path = "missing"}, &reader), IO, "missing");
    FAILS(gfsst_reader_open(&(gfsst_source){.path = "a", .data = "b"}, &reader), INVALID_ARGUMENT, "one");
    FAILS(gfsst_reader_open(&(gfsst_source){0}, &reader), TRUNCATED, "byte 0");
}

int main(void) {
    CHECK(strchr(gfsst_version(), '.') && !*gfsst_last_error());
    write_text(text, LEN);
    frames();
    bad_arguments();
    batches(GFSST_BACKEND_CPU);
    batches(GFSST_BACKEND_GPU);
    named_tables(GFSST_BACKEND_CPU);
    named_tables(GFSST_BACKEND_GPU);
    range_reads();
    free(frame);
}
