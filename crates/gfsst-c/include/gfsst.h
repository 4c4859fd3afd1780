// gfsst: FSST string compression for NVIDIA GPUs and for CPUs.
//
// - A call that can fail returns a gfsst_status, and gfsst_last_error says more.
// - A pointer may be NULL where that is said, or if its length is 0. Any other NULL is refused.
// - Outputs must not overlap inputs or each other. After an error their contents are unspecified.
// - A context serves one thread at a time. Threads may share what is passed as const.
// - Each *_free takes NULL too.

#ifndef GFSST_H
#define GFSST_H

// Generated from crates/gfsst-c/src by `UPDATE_HEADER=1 cargo test -p gfsst-c`.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "gfsst_arrow.h"

// Each row's own bytes, and an offset.
#define GFSST_FORM_OFFSETS 0

// Arrow's views of 16 bytes, aligned to 16. Their buffer `n` starts at byte `n << 30` of the bytes.
#define GFSST_FORM_VIEWS 1

// An int32_t index of a value. The bytes and the offsets are those of the values.
#define GFSST_FORM_DICTIONARY 2

// An int32_t length.
#define GFSST_FORM_LENGTHS 3

// A uint64_t XXH3 under the seed.
#define GFSST_FORM_HASHES 4

#define GFSST_LEVEL_DEFAULT 0

#define GFSST_LEVEL_FAST 1

#define GFSST_LEVEL_BEST 2

// The GPU where it pays for the transfer, and else the CPU.
#define GFSST_BACKEND_AUTO 0

#define GFSST_BACKEND_CPU 1

#define GFSST_BACKEND_GPU 2

// Enough for any result of gfsst_train_table.
#define GFSST_TABLE_BOUND 4096

#define GFSST_TEST_EQUAL 0

#define GFSST_TEST_NOT_EQUAL 1

#define GFSST_TEST_LESS 2

#define GFSST_TEST_LESS_EQUAL 3

#define GFSST_TEST_GREATER 4

#define GFSST_TEST_GREATER_EQUAL 5

#define GFSST_TEST_STARTS_WITH 6

#define GFSST_TEST_ENDS_WITH 7

#define GFSST_TEST_CONTAINS 8

// SQL's LIKE: `%` is any text, `_` one UTF-8 character, and a backslash makes the next one literal.
#define GFSST_TEST_LIKE 9

#define GFSST_TEST_ILIKE 10

// The only test that takes any number of values. The others take one.
#define GFSST_TEST_IN 11

// Makes a column from rows as they come. Besides the result it holds 32 MiB of rows for each of up to
// four threads. The result is that of gfsst_strings_from_arrow, wherever the batches end.
typedef struct gfsst_builder gfsst_builder;

// A context that compresses host memory. It keeps its working memory, and outlives any error.
typedef struct gfsst_compressor gfsst_compressor;

// The same for the other direction.
typedef struct gfsst_decompressor gfsst_decompressor;

// A context that compresses device memory, in the primary context of its GPU. Its calls run in order.
typedef struct gfsst_device_compressor gfsst_device_compressor;

// The same for the other direction.
typedef struct gfsst_device_decompressor gfsst_device_decompressor;

// A context that reads any gfsst_device_strings of its GPU. It does not check that text is UTF-8.
//
// A call that it queues has two outcomes, whose lengths are those of gfsst_device_reader_result.
typedef struct gfsst_device_reader gfsst_device_reader;

// A gfsst_strings in device memory, with the same bytes.
typedef struct gfsst_device_strings gfsst_device_strings;

// Random access to the decompressed bytes of one frame or several joined.
typedef struct gfsst_reader gfsst_reader;

// A compressed column of strings, any of which is read without the others. It never changes.
//
// Arrays that are passed in stay the caller's. Those that come out are the caller's to release.
typedef struct gfsst_strings gfsst_strings;

// GFSST_OK or a GFSST_ERROR_*. The numbers never change, but more may come.
typedef int32_t gfsst_status;

// Start from all zeros, which are the defaults, or pass NULL. An object reads those that apply to it.
typedef struct {
    // A GFSST_LEVEL_*: how hard to train.
    int32_t level;
    // A GFSST_BACKEND_*: where host memory is worked on. The bytes are the same on all.
    int32_t backend;
    // The GPU, by its CUDA number.
    uint32_t device;
    // 0 for all cores, and 1 for the calling thread alone.
    uint32_t threads;
    // The most input that shares a table: 1 KiB to 256 MiB.
    size_t segment_size;
    // What gfsst_train_table gave, to use instead of training. It is copied.
    const void *table;
    size_t table_len;
    // The most bytes in any result of a gfsst_strings, or 0 for no limit. Set it for data from others.
    uint64_t limit;
    // Unless it is 0, strings keep to the encodings whose rows are the quickest to read one by one, at
    // some cost in size.
    uint64_t quick_rows;
    // Unless it is 0, frames name `table` instead of holding it: up to 2 KiB of input then takes 32 bytes
    // beyond its codes. Such frames decode only with the same `table` and `name_table`.
    uint64_t name_table;
    // Must be zero.
    uint64_t reserved[2];
} gfsst_options;

// One input of a batch, and the room for its result.
typedef struct {
    const void *input;
    size_t input_len;
    void *output;
    size_t capacity;
    // Set by the call, as `len` is for a single input.
    size_t len;
    // Set by the call.
    gfsst_status status;
} gfsst_job;

// Saved bytes, which must not change while they are open. Start from all zeros, and set one of
// `path`, `data` and `read`.
typedef struct {
    // A file.
    const char *path;
    // Memory of `len` bytes, which is used in place.
    const void *data;
    // Fills all of `buffer` from `offset` on, out of `len` bytes, and returns 0 or an errno value.
    // Several threads may call it at once. It must not throw.
    int (*read)(void *context, uint64_t offset, void *buffer, size_t size);
    // For `read`.
    void *context;
    uint64_t len;
} gfsst_source;

// A value to test rows with.
typedef struct {
    const void *data;
    size_t len;
} gfsst_bytes;

// The caller's room for `count` rows, which are laid out as in Arrow's "Z".
typedef struct {
    // Gets the rows, end to end.
    void *bytes;
    size_t capacity;
    // Gets `count + 1` offsets: zero, and then where each row ends. A null row is empty.
    int64_t *offsets;
    // NULL, or `(count + 7) / 8` bytes that get a bit for each row, set unless it is null.
    uint8_t *validity;
    // Set by the call: the bytes of all rows, also after GFSST_ERROR_OUTPUT_TOO_SMALL.
    size_t len;
} gfsst_rows;

// A source of device memory that works in stream order, as an RMM memory resource does.
//
// Any thread that calls gfsst may call these, with the GPU's primary context current. They must not throw.
typedef struct {
    // Returns `len` bytes, aligned to 16 or more, for the work that follows on `stream`; or NULL.
    void *(*allocate)(void *context, size_t len, void *stream);
    // Takes back memory that the work on `stream` may still use. That stream lasts as long as the process.
    void (*deallocate)(void *context, void *address, size_t len, void *stream);
    void *context;
} gfsst_allocator;

// How a job ended, for the caller's own kernels.
typedef struct {
    // The length of the result, if the job succeeded.
    uint64_t len;
    // Zero if it did. Other values are not a gfsst_status, and may change.
    uint32_t status;
    uint32_t reserved[3];
} gfsst_outcome;

// Where a call is queued. All zeros, or NULL, is the default stream with the context's own scratch.
//
// All device memory that the call names must stay as it is until its work has ended.
typedef struct {
    // A CUstream or cudaStream_t. One that is being captured into a graph is refused.
    void *stream;
    // Device memory to work in, or NULL.
    void *scratch;
    size_t scratch_len;
    // Device memory for an outcome of each job, or NULL.
    gfsst_outcome *outcomes;
} gfsst_queue;

// The rows from `start` up to `end`. A selection and a mask then count from `start`. NULL is all rows.
typedef struct {
    size_t start;
    size_t end;
} gfsst_row_range;

// Which rows to decode, in device memory. All zeros, or NULL, is every row.
typedef struct {
    // A bit for each row, as gfsst_device_matches writes them, or a byte if `index_size` is 1; or NULL.
    const void *mask;
    // Or `count` signed indices, of `index_size` bytes each: 4 or 8.
    const void *indices;
    size_t count;
    size_t index_size;
} gfsst_selection;

// Device memory for the mask that a test gives.
typedef struct {
    void *data;
    size_t capacity;
    // Whether each row gets a byte of 0 or 1, as in cuDF, and not a bit.
    bool is_bytes;
} gfsst_device_mask;

// What a result has for each row. All zeros, or NULL, is offsets. In the other forms a null row has zeros.
//
// Views and a dictionary need room for the values that gfsst_device_strings_values measures. Lengths
// and hashes use only `max_rows` and any `validity` of the gfsst_device_rows.
typedef struct {
    // A GFSST_FORM.
    int32_t kind;
    // Device memory for `max_rows` views, indices, lengths or hashes.
    void *items;
    // For a dictionary, the values that the offsets have room for, besides one more.
    size_t max_values;
    uint64_t seed;
} gfsst_device_form;

// Device memory for decoded rows, in Arrow's layout.
typedef struct {
    void *bytes;
    size_t capacity;
    // Room for `max_rows` + 1 signed offsets, of `offset_size` bytes each: 4 or 8.
    void *offsets;
    size_t offset_size;
    size_t max_rows;
    // Room for `max_rows` bits. It may be NULL if the column has no nulls.
    void *validity;
} gfsst_device_rows;

#define GFSST_OK 0

#define GFSST_ERROR_INVALID_ARGUMENT 1

#define GFSST_ERROR_OUTPUT_TOO_SMALL 2

#define GFSST_ERROR_NOT_GFSST 3

#define GFSST_ERROR_TRUNCATED 4

#define GFSST_ERROR_CORRUPT 5

#define GFSST_ERROR_UNSUPPORTED 6

#define GFSST_ERROR_OUT_OF_RANGE 7

#define GFSST_ERROR_INVALID_UTF8 8

#define GFSST_ERROR_LIMIT_EXCEEDED 9

#define GFSST_ERROR_OUT_OF_MEMORY 10

#define GFSST_ERROR_OUT_OF_DEVICE_MEMORY 11

#define GFSST_ERROR_IO 12

#define GFSST_ERROR_GPU_UNAVAILABLE 13

#define GFSST_ERROR_GPU 14

#define GFSST_ERROR_INTERNAL 15

#define GFSST_ERROR_WRONG_TABLE 16

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, as in "0.1.0".
const char *gfsst_version(void);

// What `status` means. The text is static.
const char *gfsst_status_message(gfsst_status status);

// The cause of this thread's latest error, with offsets and sizes. It lasts until the next.
const char *gfsst_last_error(void);

// Makes a context, which gfsst_compressor_free ends.
gfsst_status gfsst_compressor_new(const gfsst_options *options, gfsst_compressor **compressor);

void gfsst_compressor_free(gfsst_compressor *compressor);

// The largest frame that `input_len` bytes can become. NULL stands for the default options.
size_t gfsst_compress_bound(const gfsst_compressor *compressor, size_t input_len);

// Compresses `input` to one frame. A NULL `compressor` stands for a new one with the default options.
//
// Here and wherever a call has `output`, `capacity` and `len`, it sets `len` to the length of the
// result. After GFSST_ERROR_OUTPUT_TOO_SMALL that is the capacity that would do.
gfsst_status gfsst_compress(gfsst_compressor *compressor,
                            const void *input,
                            size_t input_len,
                            void *output,
                            size_t capacity,
                            size_t *len);

// Compresses each job's input to a frame of its own, in parallel.
//
// A job that fails spoils no other. Returns the status of the first that does.
gfsst_status gfsst_compress_batch(gfsst_compressor *compressor, gfsst_job *jobs, size_t count);

// Trains a table for many small inputs like `sample`, at the level of `options`.
gfsst_status gfsst_train_table(const gfsst_options *options,
                               const void *sample,
                               size_t sample_len,
                               void *output,
                               size_t capacity,
                               size_t *len);

// The identity by which frames name `table`, a result of gfsst_train_table.
gfsst_status gfsst_table_id(const void *table, size_t table_len, uint32_t *id);

// Makes a context, which gfsst_decompressor_free ends.
gfsst_status gfsst_decompressor_new(const gfsst_options *options,
                                    gfsst_decompressor **decompressor);

void gfsst_decompressor_free(gfsst_decompressor *decompressor);

// The length that `input` decompresses to, from its headers alone. It is at most 8 times its own.
gfsst_status gfsst_decompressed_len(const void *input, size_t input_len, uint64_t *len);

// Checks and decompresses one frame or several joined. `decompressor` may be NULL.
gfsst_status gfsst_decompress(gfsst_decompressor *decompressor,
                              const void *input,
                              size_t input_len,
                              void *output,
                              size_t capacity,
                              size_t *len);

// As gfsst_compress_batch, for the other direction.
gfsst_status gfsst_decompress_batch(gfsst_decompressor *decompressor,
                                    gfsst_job *jobs,
                                    size_t count);

// Reads only the indexes of `source`, whose memory or context must outlive the reader.
gfsst_status gfsst_reader_open(const gfsst_source *source, gfsst_reader **reader);

// As gfsst_reader_open, for frames that may name the table of `options`. Those have no index, so with a
// table it reads a header for each 64 KiB of their data.
gfsst_status gfsst_reader_open_with(const gfsst_options *options,
                                    const gfsst_source *source,
                                    gfsst_reader **reader);

void gfsst_reader_free(gfsst_reader *reader);

// The length of the decompressed data, or 0 for NULL.
uint64_t gfsst_reader_len(const gfsst_reader *reader);

// Fills `output` from `offset` on, or as much of it as there is data. Checks the blocks that it reads.
gfsst_status gfsst_reader_read_at(const gfsst_reader *reader,
                                  uint64_t offset,
                                  void *output,
                                  size_t capacity,
                                  size_t *len);

// Encodes an array of any string or binary type or of nulls, a dictionary or runs of one, or a table
// of one such column.
gfsst_status gfsst_strings_from_arrow(const gfsst_options *options,
                                      const struct ArrowSchema *schema,
                                      const struct ArrowArray *array,
                                      gfsst_strings **strings);

// The same for all arrays of `stream`, which it releases, also after an error.
gfsst_status gfsst_strings_from_arrow_stream(const gfsst_options *options,
                                             struct ArrowArrayStream *stream,
                                             gfsst_strings **strings);

// Opens a saved column, and reads only its index. Any later call may then meet damage.
//
// The memory or context of `source` must outlive the column, and those that are made from it.
gfsst_status gfsst_strings_open(const gfsst_options *options,
                                const gfsst_source *source,
                                gfsst_strings **strings);

void gfsst_strings_free(gfsst_strings *strings);

// How many rows there are, or 0 for NULL.
size_t gfsst_strings_len(const gfsst_strings *strings);

// The length of the saved form, or 0 for NULL.
uint64_t gfsst_strings_saved_len(const gfsst_strings *strings);

// Writes the saved form.
gfsst_status gfsst_strings_save(const gfsst_strings *strings,
                                void *output,
                                size_t capacity,
                                size_t *len);

// Writes the saved form to the file at `path`, and syncs it to disk. A file that is there is
// replaced only once the new one is whole, so it may be the one that the column reads.
gfsst_status gfsst_strings_save_file(const gfsst_strings *strings, const char *path);

// Decodes one row. A null one has no bytes, and sets `is_null`, which may itself be NULL.
gfsst_status gfsst_strings_get(const gfsst_strings *strings,
                               size_t row,
                               void *output,
                               size_t capacity,
                               size_t *len,
                               bool *is_null);

// Decodes all rows. `format` is Arrow's: "u", "U" or "vu" for text, and "z", "Z", "vz" or "w:N" for bytes.
gfsst_status gfsst_strings_to_arrow(const gfsst_strings *strings,
                                    const char *format,
                                    struct ArrowSchema *schema,
                                    struct ArrowArray *array);

// Gives an array of booleans, null for a null row: whether a GFSST_TEST_* holds with `values`.
gfsst_status gfsst_strings_matches(const gfsst_strings *strings,
                                   int32_t test,
                                   const gfsst_bytes *values,
                                   size_t count,
                                   struct ArrowSchema *schema,
                                   struct ArrowArray *mask);

// Makes the column of the rows for which an array of booleans is true.
gfsst_status gfsst_strings_filter(const gfsst_strings *strings,
                                  const struct ArrowSchema *schema,
                                  const struct ArrowArray *mask,
                                  gfsst_strings **result);

// Makes the column of the rows at an array of integers, where a null gives a null.
gfsst_status gfsst_strings_take(const gfsst_strings *strings,
                                const struct ArrowSchema *schema,
                                const struct ArrowArray *indices,
                                gfsst_strings **result);

// Decodes `count` rows from row `first` on.
gfsst_status gfsst_strings_read(const gfsst_strings *strings,
                                size_t first,
                                size_t count,
                                gfsst_rows *rows);

// Decodes the rows at `indices`, in their order and with any repeats. That is far faster than a
// gfsst_strings_get for each.
gfsst_status gfsst_strings_gather(const gfsst_strings *strings,
                                  const size_t *indices,
                                  size_t count,
                                  gfsst_rows *rows);

gfsst_status gfsst_builder_new(const gfsst_options *options, gfsst_builder **builder);

// Frees a builder that will not be finished.
void gfsst_builder_free(gfsst_builder *builder);

// Adds one row. After an error the builder is as it was.
gfsst_status gfsst_builder_push(gfsst_builder *builder, const void *row, size_t len);

// Adds one null row.
gfsst_status gfsst_builder_push_null(gfsst_builder *builder);

// Adds the `count` rows that lie between `count + 1` `offsets` in the `len` bytes of `data`.
// `validity` is NULL, or has a bit for each row, set unless it is null. Bad offsets add no row.
gfsst_status gfsst_builder_extend(gfsst_builder *builder,
                                  const void *data,
                                  size_t len,
                                  const int64_t *offsets,
                                  const uint8_t *validity,
                                  size_t count);

// Encodes the last rows and gives the column. It frees the builder, also after an error.
gfsst_status gfsst_builder_finish(gfsst_builder *builder, gfsst_strings **strings);

// Takes all memory that gfsst allocates on GPU number `device` from `allocator`, which is copied.
// NULL restores the default: a pool of the driver.
//
// Memory goes back to the allocator that it came from. That one's `context` must last until all that
// it served has been freed or released, and gfsst_device_release_unused_memory has returned.
gfsst_status gfsst_device_set_allocator(uint32_t device,
                                        const gfsst_allocator *allocator);

// Gives back all device and pinned memory that has been freed and is kept for reuse.
//
// It waits for the whole device, so no stream may be captured meanwhile.
gfsst_status gfsst_device_release_unused_memory(uint32_t device);

// Makes a context on the GPU of `options`, which gfsst_device_compressor_free ends.
gfsst_status gfsst_device_compressor_new(const gfsst_options *options,
                                         gfsst_device_compressor **compressor);

// Never waits. The memory is reused only after the calls that were queued on it.
void gfsst_device_compressor_free(gfsst_device_compressor *compressor);

// As gfsst_compress_bound.
size_t gfsst_device_compress_bound(const gfsst_device_compressor *compressor, size_t input_len);

// The scratch that is enough for `jobs`, of which only `input_len` is read.
gfsst_status gfsst_device_compress_scratch_len(const gfsst_device_compressor *compressor,
                                               const gfsst_job *jobs,
                                               size_t count,
                                               size_t *len);

// Queues the compression of each job, and returns without waiting, except at GFSST_LEVEL_BEST.
//
// `jobs` is in host memory and is not kept, but points to device memory. A job that fails spoils no other.
gfsst_status gfsst_device_compress(gfsst_device_compressor *compressor,
                                   const gfsst_queue *queue,
                                   const gfsst_job *jobs,
                                   size_t count);

// Waits for the latest call, and sets `len` and `status` in its jobs. Returns the first failure.
gfsst_status gfsst_device_compress_results(gfsst_device_compressor *compressor,
                                           gfsst_job *jobs,
                                           size_t count);

// Makes a context on the GPU of `options`, which gfsst_device_decompressor_free ends.
gfsst_status gfsst_device_decompressor_new(const gfsst_options *options,
                                           gfsst_device_decompressor **decompressor);

// Never waits. The memory is reused only after the calls that were queued on it.
void gfsst_device_decompressor_free(gfsst_device_decompressor *decompressor);

// The scratch that is enough for `jobs`, of which only `input_len` is read.
gfsst_status gfsst_device_decompress_scratch_len(const gfsst_device_decompressor *decompressor,
                                                 const gfsst_job *jobs,
                                                 size_t count,
                                                 size_t *len);

// As gfsst_device_compress, for the other direction. A job with no capacity learns the length it needs.
gfsst_status gfsst_device_decompress(gfsst_device_decompressor *decompressor,
                                     const gfsst_queue *queue,
                                     const gfsst_job *jobs,
                                     size_t count);

// As gfsst_device_compress_results.
gfsst_status gfsst_device_decompress_results(gfsst_device_decompressor *decompressor,
                                             gfsst_job *jobs,
                                             size_t count);

// Encodes an array of the format "u", "U", "z" or "Z" on its own GPU, after its sync event and what is
// on `stream`. It waits, and the array stays the caller's. The column has the limit of `options`.
gfsst_status gfsst_device_strings_from_arrow(const gfsst_options *options,
                                             void *stream,
                                             const struct ArrowSchema *schema,
                                             const struct ArrowDeviceArray *array,
                                             gfsst_device_strings **strings);

// Checks a column and copies it to the GPU of `options` as it is. It keeps the lower of its
// own limit and that of `options`.
gfsst_status gfsst_device_strings_upload(const gfsst_options *options,
                                         const gfsst_strings *host,
                                         gfsst_device_strings **strings);

// As gfsst_device_strings_upload, with the copies queued on `stream`. It waits only if the stream falls
// 256 MiB behind. `host` may be freed at once, and the first call that reads rows waits for the copies.
gfsst_status gfsst_device_strings_upload_on(const gfsst_options *options,
                                            void *stream,
                                            const gfsst_strings *host,
                                            gfsst_device_strings **strings);

// Loads and checks a column whose `len` saved bytes are in the memory of the GPU of `options`, after
// what is on `stream`. It waits, and the bytes stay the caller's. The column has the limit of `options`.
gfsst_status gfsst_device_strings_load(const gfsst_options *options,
                                       void *stream,
                                       const void *saved,
                                       size_t len,
                                       gfsst_device_strings **strings);

// Queues the writing of the saved form to device memory or pinned memory, and returns without waiting.
// Gives the bytes that it will write, or that it would need if `capacity` is too small.
gfsst_status gfsst_device_strings_save(const gfsst_device_strings *strings,
                                       void *stream,
                                       void *output,
                                       size_t capacity,
                                       size_t *len);

// As gfsst_device_strings_download, with the copies queued on `stream`. It waits for them.
gfsst_status gfsst_device_strings_download_on(const gfsst_device_strings *strings,
                                              void *stream,
                                              gfsst_strings **host);

// Copies a column to the host as it is.
gfsst_status gfsst_device_strings_download(const gfsst_device_strings *strings,
                                           gfsst_strings **host);

// Never waits. The memory is reused only after the calls that were queued on it.
void gfsst_device_strings_free(gfsst_device_strings *strings);

// How many rows there are, or 0 for NULL.
size_t gfsst_device_strings_len(const gfsst_device_strings *strings);

// The bytes in all rows once decoded, or 0 for NULL.
uint64_t gfsst_device_strings_decoded_len(const gfsst_device_strings *strings);

// The bytes and the number of the values that views or a dictionary of `rows` hold. `rows` may be NULL.
gfsst_status gfsst_device_strings_values(const gfsst_device_strings *strings,
                                         const gfsst_row_range *rows,
                                         size_t *len,
                                         size_t *count);

// Makes a context on the GPU of `options`, which gfsst_device_reader_free ends.
gfsst_status gfsst_device_reader_new(const gfsst_options *options, gfsst_device_reader **reader);

// Never waits. The memory is reused only after the calls that were queued on it.
void gfsst_device_reader_free(gfsst_device_reader *reader);

// The scratch that is enough for gfsst_device_matches.
gfsst_status gfsst_device_matches_scratch_len(const gfsst_device_reader *reader,
                                              const gfsst_device_strings *strings,
                                              int32_t test,
                                              gfsst_bytes value,
                                              size_t *len);

// The scratch that is enough for gfsst_device_matches_among on `rows`, with any selection.
gfsst_status gfsst_device_matches_among_scratch_len(const gfsst_device_reader *reader,
                                                    const gfsst_device_strings *strings,
                                                    const gfsst_row_range *rows,
                                                    int32_t test,
                                                    const gfsst_bytes *values,
                                                    size_t count,
                                                    size_t *len);

// Queues a test of each row against `value`, in host memory, and returns without waiting.
//
// `mask` gets a bit for each row, clear for a null one. `test` is any GFSST_TEST.
gfsst_status gfsst_device_matches(gfsst_device_reader *reader,
                                  const gfsst_queue *queue,
                                  const gfsst_device_strings *strings,
                                  int32_t test,
                                  gfsst_bytes value,
                                  void *mask,
                                  size_t capacity);

// As gfsst_device_matches, with `count` values, for only some rows. `rows` and `among` may be NULL.
//
// `mask` gets an item for each of `rows`, which is clear unless `among` selects the row. If `among`
// has indices, it gets an item for each of those instead.
gfsst_status gfsst_device_matches_among(gfsst_device_reader *reader,
                                        const gfsst_queue *queue,
                                        const gfsst_device_strings *strings,
                                        const gfsst_row_range *rows,
                                        const gfsst_selection *among,
                                        int32_t test,
                                        const gfsst_bytes *values,
                                        size_t count,
                                        const gfsst_device_mask *mask);

// The scratch that is enough for gfsst_device_decode, with room for `max_rows`.
gfsst_status gfsst_device_decode_scratch_len(const gfsst_device_reader *reader,
                                             const gfsst_device_strings *strings,
                                             const gfsst_selection *selection,
                                             size_t max_rows,
                                             size_t *len);

// The same for gfsst_device_decode_as.
gfsst_status gfsst_device_decode_as_scratch_len(const gfsst_device_reader *reader,
                                                const gfsst_device_strings *strings,
                                                const gfsst_row_range *rows,
                                                const gfsst_selection *selection,
                                                const gfsst_device_form *form,
                                                size_t max_rows,
                                                size_t *len);

// Queues the decoding of the selected rows, and returns without waiting.
gfsst_status gfsst_device_decode(gfsst_device_reader *reader,
                                 const gfsst_queue *queue,
                                 const gfsst_device_strings *strings,
                                 const gfsst_selection *selection,
                                 const gfsst_device_rows *output);

// As gfsst_device_decode, within `rows` and in any `form`. Both may be NULL.
gfsst_status gfsst_device_decode_as(gfsst_device_reader *reader,
                                    const gfsst_queue *queue,
                                    const gfsst_device_strings *strings,
                                    const gfsst_row_range *rows,
                                    const gfsst_selection *selection,
                                    const gfsst_device_form *form,
                                    const gfsst_device_rows *output);

// Waits for the latest call. Gives the bytes that it wrote or would need, and the rows that it
// decoded or that match.
gfsst_status gfsst_device_reader_result(gfsst_device_reader *reader, size_t *len, size_t *rows);

// Decodes the selected rows to a new array of the `format` "u", "U", "vu", "z", "Z" or "vz". It waits.
//
// Once the array is released, its memory is reused after the work that was queued by then on `stream`.
// Work on any other stream must end before the release.
gfsst_status gfsst_device_decode_to_arrow(gfsst_device_reader *reader,
                                          void *stream,
                                          const gfsst_device_strings *strings,
                                          const gfsst_selection *selection,
                                          const char *format,
                                          struct ArrowSchema *schema,
                                          struct ArrowDeviceArray *array);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* GFSST_H */
