//! Columns in device memory, in the layout of Arrow and cuDF.

mod train;

use std::fmt;

use bytemuck::Zeroable;
use gfsst_core::internal::format::check_capacity;
use gfsst_core::internal::symbols::codebook_of;
use gfsst_core::{Corruption, Error, Phase, Result, Stats, SymbolTable};

use crate::driver::{Allocation, Kernel, Mirror, Module, Timer, module};
use crate::layout::{
    CHUNK_CODES, DecodeTable, EncodeTable, LANE_WORK, LaneSpan, Offsets, RowsParams, RowsReport,
    SCAN_THREADS, SECTOR_LEN, WARP_LANES,
};
use crate::{DeviceOffset, DeviceSlice, DeviceSliceMut, Gpu, Stream};

static ROWS: Module = module!("rows");
static CHECK_OFFSETS: Kernel<RowsParams> = Kernel::new(&ROWS, "check_offsets");
static SCAN_LENGTHS: Kernel<RowsParams> = Kernel::new(&ROWS, "scan_lengths");
static ENCODER: Module = module!("encode_rows");
static ENCODE_ROWS: Kernel<RowsParams> = Kernel::new(&ENCODER, "encode_rows");
static GATHER_ROWS: Kernel<RowsParams> = Kernel::new(&ENCODER, "gather_rows");
static DECODER: Module = module!("decode_rows");
static FIND_CHUNK_ENDINGS: Kernel<RowsParams> = Kernel::new(&DECODER, "find_chunk_endings");
static MEASURE_ROWS: Kernel<RowsParams> = Kernel::new(&DECODER, "measure_rows");
static DECODE_ROWS: Kernel<RowsParams> = Kernel::new(&DECODER, "decode_rows");

const NO_FAULT: u64 = u64::MAX;
/// Rows that a warp of the offset check takes.
const CHECKED_ROWS: usize = 1024;

/// A context that encodes and decodes columns in device memory under one table, so that any row
/// decodes alone. It writes the codes that the CPU writes.
///
/// A column is bytes, and one more offset than it has rows. Input offsets may start anywhere, as a
/// slice's do; output offsets start at zero. Validity is not its concern: a null is an empty row.
///
/// Each call follows whatever is queued on its stream, waits on it three times, and is complete on
/// return. Encoding holds scratch of twice the input. After an error the outputs are unspecified
/// and the context stays usable.
pub struct DeviceRowCodec {
    gpu: Gpu,
    encode_table: Mirror<EncodeTable>,
    decode_table: Mirror<DecodeTable>,
    report: Mirror<RowsReport>,
    slots: Allocation,
    spans: Allocation,
    warp_outputs: Allocation,
    timer: Timer,
}

impl DeviceRowCodec {
    /// Makes a context for `table`, which may be any table.
    ///
    /// # Errors
    ///
    /// Fails if device memory runs out.
    pub fn new(gpu: Gpu, table: &SymbolTable) -> Result<Self> {
        let mut codec = Self {
            gpu,
            encode_table: Mirror::new(gpu),
            decode_table: Mirror::new(gpu),
            report: Mirror::new(gpu),
            slots: Allocation::new(gpu),
            spans: Allocation::new(gpu),
            warp_outputs: Allocation::new(gpu),
            timer: Timer::new(gpu),
        };
        gpu.enter(|| codec.encode_table.resize(1).and(codec.decode_table.resize(1)))?;
        codec.encode_table[0].fill(codebook_of(table));
        codec.decode_table[0] = DecodeTable::new(codebook_of(table));
        Ok(codec)
    }

    /// Encodes each row of `bytes`, and returns the length of the codes: at most twice the rows'.
    ///
    /// # Errors
    ///
    /// Rejects offsets that fall or leave `bytes`, `code_offsets` of another length than `offsets`,
    /// and a result that is too long for `codes` or for the offset type.
    pub fn encode<I: DeviceOffset, O: DeviceOffset>(
        &mut self,
        stream: Stream<'_>,
        bytes: DeviceSlice<'_>,
        offsets: DeviceSlice<'_, I>,
        codes: DeviceSliceMut<'_>,
        code_offsets: DeviceSliceMut<'_, O>,
    ) -> Result<usize> {
        stream.run(self.gpu, || {
            let mut params = self.begin(stream, bytes, offsets, &codes, &code_offsets)?;
            let len = (params.last - params.first) as usize;
            let warps = (len + params.rows as usize).div_ceil(LANE_WORK * WARP_LANES).max(1);
            let lanes = warps * WARP_LANES;
            params.slots = self.slots.reserve(2 * len + (lanes + 1) * SECTOR_LEN)?;
            params.spans = self.spans.reserve(lanes * size_of::<LaneSpan>())?;
            params.table = self.encode_table.address(0);
            self.encode_table.upload(stream, 0..1)?;
            // SAFETY: `begin` checked the offsets, and the scratch suits them.
            let encode = |params: &_| unsafe { stream.launch(&ENCODE_ROWS, warps, params) };
            let total = self.measure::<O>(stream, Phase::Encoding, &mut params, warps, encode)?;
            check_capacity(total, codes.0.len as u64)?;
            // SAFETY: the total fits.
            let gather = || unsafe { stream.launch(&GATHER_ROWS, warps, &params) };
            self.timer.on_device(stream, Phase::Postprocessing, gather)?;
            self.read_report(stream).map(|_| total as usize)
        })
    }

    /// Decodes each row of `codes`, which may come from any FSST encoder, and returns the length.
    ///
    /// # Errors
    ///
    /// As [`Self::encode`], and rejects unknown codes and a row that ends after an escape marker.
    /// [`Error::OutputTooSmall`] gives the length needed, so an empty `bytes` asks for it.
    pub fn decode<I: DeviceOffset, O: DeviceOffset>(
        &mut self,
        stream: Stream<'_>,
        codes: DeviceSlice<'_>,
        code_offsets: DeviceSlice<'_, I>,
        bytes: DeviceSliceMut<'_>,
        offsets: DeviceSliceMut<'_, O>,
    ) -> Result<usize> {
        stream.run(self.gpu, || {
            let mut params = self.begin(stream, codes, code_offsets, &bytes, &offsets)?;
            // The first chunk is short by up to seven codes, which aligns the others.
            let warps = ((params.last - params.first) as usize + 8).div_ceil(CHUNK_CODES);
            params.spans = self.spans.reserve(warps)?;
            params.table = self.decode_table.address(0);
            self.decode_table.upload(stream, 0..1)?;
            // SAFETY: `begin` checked the offsets, and the scratch suits them.
            let measure = |params: &_| unsafe {
                stream.launch(&FIND_CHUNK_ENDINGS, warps.div_ceil(WARP_LANES), params)?;
                stream.launch(&MEASURE_ROWS, warps, params)
            };
            let total =
                self.measure::<O>(stream, Phase::Precomputation, &mut params, warps, measure)?;
            check_capacity(total, bytes.0.len as u64)?;
            // SAFETY: the total fits.
            let decode = || unsafe { stream.launch(&DECODE_ROWS, warps, &params) };
            self.timer.on_device(stream, Phase::Decoding, decode)?;
            match self.read_report(stream)?.first_fault {
                NO_FAULT => Ok(total as usize),
                _ => Err(Error::InvalidCodes(Corruption::DanglingEscape)),
            }
        })
    }

    /// Where the last call spent its time.
    pub fn stats(&self) -> &Stats {
        self.timer.stopwatch.stats()
    }

    /// Checks the arguments, and the offsets on the device.
    fn begin<I: DeviceOffset, O: DeviceOffset>(
        &mut self,
        stream: Stream,
        input: DeviceSlice,
        input_offsets: DeviceSlice<I>,
        output: &DeviceSliceMut,
        output_offsets: &DeviceSliceMut<O>,
    ) -> Result<RowsParams> {
        let (gpu, count) = (self.gpu, input_offsets.len);
        if count == 0 || output_offsets.0.len != count {
            let reason = format!("{count} input and {} output offsets", output_offsets.0.len);
            return Err(Error::InvalidArgument(reason + ", where both must be the rows plus one"));
        }
        self.timer.reset();
        let offsets = |address, width: usize| Offsets { address, width: width as u32, unused: 0 };
        let mut params = RowsParams {
            input_offsets: offsets(input_offsets.address_for(gpu, stream)?, size_of::<I>()),
            output_offsets: offsets(output_offsets.0.address_for(gpu, stream)?, size_of::<O>()),
            input: input.address_for(gpu, stream)?,
            output: output.0.address_for(gpu, stream)?,
            rows: count as u64 - 1,
            report: self
                .report
                .send(stream, &[RowsReport { first_fault: NO_FAULT, ..Zeroable::zeroed() }])?,
            ..Zeroable::zeroed()
        };
        let (kernel, warps) = (&CHECK_OFFSETS, count.div_ceil(CHECKED_ROWS));
        // SAFETY: it reads only the offsets, for which their slice vouches.
        let check = || unsafe { stream.launch(kernel, warps, &params) };
        self.timer.on_device(stream, Phase::Precomputation, check)?;
        let report = self.read_report(stream)?;
        if report.first_fault != NO_FAULT || report.last > input.len as u64 {
            return Err(bad_offsets(input.len));
        }
        (params.first, params.last) = (report.first, report.last);
        Ok(params)
    }

    /// Runs `pass`, which gives each of `warps` an output length, and returns their total.
    fn measure<O>(
        &mut self,
        stream: Stream,
        phase: Phase,
        params: &mut RowsParams,
        warps: usize,
        pass: impl FnOnce(&RowsParams) -> Result<()>,
    ) -> Result<u64> {
        params.warps = warps as u32;
        params.warp_outputs = self.warp_outputs.reserve(warps * size_of::<u64>())?;
        let scan = &SCAN_LENGTHS;
        self.timer.on_device(stream, phase, || {
            pass(params)?;
            // SAFETY: it touches only the lengths and the report, which are ours.
            unsafe { stream.launch_groups(scan, 1, SCAN_THREADS, params) }
        })?;
        let report = self.read_report(stream)?;
        if report.first_fault != NO_FAULT {
            return Err(Error::InvalidCodes(Corruption::UnknownCode(report.first_fault as u8)));
        }
        let limit = u64::MAX >> (65 - 8 * size_of::<O>());
        if report.total > limit {
            return Err(Error::OffsetOverflow { needed: report.total, limit });
        }
        Ok(report.total)
    }

    fn read_report(&mut self, stream: Stream) -> Result<RowsReport> {
        self.report.fetch(stream)?;
        stream.wait()?;
        self.timer.collect().map(|()| self.report[0])
    }
}

impl fmt::Debug for DeviceRowCodec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceRowCodec").field("gpu", &self.gpu).finish_non_exhaustive()
    }
}

fn bad_offsets(len: usize) -> Error {
    Error::InvalidArgument(format!("offsets must rise within the {len} bytes given"))
}
