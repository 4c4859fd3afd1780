//! Compresses and decompresses frames in device memory.
//!
//! # Compression
//!
//! 1. **Tables.** The host lists the windows, and the device cuts them and trains. Each table is laid
//!    out in 8 KiB for shared memory. No symbol is dropped: a foreign table that does not fit that
//!    layout gets hash chains, which are slower and give the same codes.
//! 2. **Encoding.** A warp takes a block, and a lane a tile. Each tile's codes go to a slot in scratch.
//! 3. **Framing.** Scans turn sizes into addresses, and drop a table that does not pay. The tiles are
//!    then copied together and checksummed. Directories, headers and the index follow.
//!
//! This starts from Anema, Hoozemans, Al-Ars and Hofstee, "High Throughput GPU-Accelerated FSST String
//! Compression", ADMS 2025, which measured 74 GB/s on an RTX 4090. It departs from that paper here:
//!
//! | The paper | gfsst | Why |
//! |---|---|---|
//! | A 3.5 KB table with eight two-byte symbols a row | 8 KiB, and no such limit | The limit costs ratio on data such as hex, and the bytes would differ from the CPU's |
//! | A thread steps through every byte of 10 KiB | A lane steps through every symbol of 2 KiB | A third of the steps, and five times the parallelism |
//! | A vote after every byte; slow lanes pad | Votes after eight symbols; fast lanes wait | Sectors move whole, and there is no padding to remove |
//! | Transpose, copy, then filter out the padding | Scan the sizes, then copy once | One pass over the codes |
//! | Input in multiples of 1.25 MiB | Any length and alignment | |
//! | Tables from the CPU | Trained on the device | The card would idle for most of the call |
//! | No checksums; decoding on the CPU | Checksums and checked decoding on the device | |
//!
//! # Decompression
//!
//! One kernel follows each file's headers. In a second, thread blocks share the records, verify them, and
//! have a warp decode its tiles as one run. Every access is bounded by lengths that were checked first.
//!
//! A decoder with a lane for each tile counted a tenth fewer instructions. But its scattered accesses made
//! it a fifth slower in a model of an H100, and it cannot share a long row among lanes.

pub mod compress;
pub mod decompress;
