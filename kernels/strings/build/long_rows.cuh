// Rows of more than `CHUNK_ROW_LEN` bytes, which `build_long_rows.cu` shares among warps. The kernels that take a row
// at a time leave their bytes to it, so that a few huge values do not keep the rest of the card waiting.
//
// A part's text is cut into *chunks* of that length. At most one long row starts in each, so the chunk names the row.
#pragma once
#include "strings/build/batch.cuh"

DEVICE u64 first_chunk(const DraftPart& part) { return part.draft.first_byte / CHUNK_ROW_LEN + part.number; }

// The word of scratch for the long row that starts at byte `start` of one of the part's texts. It passes the row's hash,
// or the address that it is copied from, between kernels.
DEVICE u64& long_row_word(const DraftPart& part, u32 start) { return at<u64>(part.p.long_rows)[first_chunk(part) + start / CHUNK_ROW_LEN]; }
