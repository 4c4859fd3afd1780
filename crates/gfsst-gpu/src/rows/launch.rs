//! Queues the kernels that encode and decode a column.

use gfsst_codec::stats::Stopwatch;
use gfsst_core::{Phase, Result};

use super::layout::RowsParams;
use crate::call::{Call, Carver};
use crate::common::layout::{LaneSpan, SCAN_THREADS, SECTOR_LEN, Stamps, WARP_LANES};
use crate::driver::{Kernel, Module, module};
use crate::{Gpu, tuning};

static ROWS: Module = module!("rows");
static CHECK_OFFSETS: Kernel<RowsParams> = Kernel::new(&ROWS, "check_offsets");
static SCAN_LENGTHS: Kernel<RowsParams> = Kernel::new(&ROWS, "scan_lengths");
static ENCODE: Module = module!("encode_rows");
static ENCODE_ROWS: Kernel<RowsParams> = Kernel::new(&ENCODE, "encode_rows");
static GATHER_ROWS: Kernel<RowsParams> = Kernel::new(&ENCODE, "gather_rows");
static DECODE: Module = module!("decode_rows");
static FIND_CHUNK_ENDINGS: Kernel<RowsParams> = Kernel::new(&DECODE, "find_chunk_endings");
static MEASURE_ROWS: Kernel<RowsParams> = Kernel::new(&DECODE, "measure_rows");
static DECODE_ROWS: Kernel<RowsParams> = Kernel::new(&DECODE, "decode_rows");

/// The decoder's first chunk is short by up to this many codes, which aligns the others.
const CHUNK_SKEW: usize = 7;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Encode,
    Decode,
}

impl Direction {
    /// Shares out the work that `params` has the rows and the `max_len` of, and lays out its scratch.
    pub fn carve(self, gpu: Gpu, carver: &mut Carver, mut params: RowsParams) -> RowsParams {
        let (len, rows) = (params.max_len as usize, params.rows as usize);
        let warps = match self {
            Self::Encode => {
                let warps = tuning::row_encoding_warps(gpu, len.saturating_add(rows));
                let lanes = warps * WARP_LANES;
                (params.workers, params.extra_work) = (lanes as u64, params.rows);
                // Codes may be twice as long as their bytes, and each lane's start on a sector.
                params.slots =
                    carver.take::<[u8; 2]>(len.saturating_add((lanes + 1) * SECTOR_LEN / 2));
                params.spans = carver.take::<LaneSpan>(lanes);
                warps
            }
            Self::Decode => {
                let warps = tuning::row_decoding_warps(gpu, len.saturating_add(CHUNK_SKEW));
                (params.workers, params.extra_work) = (warps as u64, CHUNK_SKEW as u64);
                params.spans = carver.take::<u8>(warps);
                warps
            }
        };
        RowsParams { warp_outputs: carver.take::<u64>(warps + 1), warps: warps as u32, ..params }
    }

    /// # Safety
    ///
    /// The memory that `params` names must be lent to `call`, or outlast it.
    pub unsafe fn launch(self, call: &mut Call, params: RowsParams) -> Result<()> {
        let (gpu, stream) = (call.gpu, call.stream);
        let params = call.scratch(|carver| self.carve(gpu, carver, params))?;
        let warps = params.warps as usize;
        let mut starting = |phase, kernel, warps, ends: bool| {
            let start = call.clock.start(phase);
            let stamps = Stamps { start, end: if ends { call.clock.end() } else { 0 } };
            let params = RowsParams { stamps, ..params };
            // SAFETY: the first kernel checks the offsets for the others, the scratch suits
            // `max_len`, and a result that does not fit is not written.
            Stopwatch::in_span(phase, || unsafe { stream.launch(kernel, warps, &params) })
        };
        // SAFETY: it touches only the scratch and the outcome.
        let scan = || unsafe { stream.launch_groups(&SCAN_LENGTHS, 1, SCAN_THREADS, &params) };

        starting(
            Phase::Precomputation,
            &CHECK_OFFSETS,
            tuning::offset_checking_warps(params.rows),
            false,
        )?;
        if self == Self::Encode {
            starting(Phase::Encoding, &ENCODE_ROWS, warps, false)?;
            scan()?;
            return starting(Phase::Postprocessing, &GATHER_ROWS, warps * WARP_LANES, true);
        }
        // SAFETY: as in `starting`.
        unsafe {
            stream.launch(&FIND_CHUNK_ENDINGS, warps.div_ceil(WARP_LANES), &params)?;
            stream.launch(&MEASURE_ROWS, warps, &params)?;
        }
        scan()?;
        starting(Phase::Decoding, &DECODE_ROWS, warps, true)
    }
}
