//! nvCOMP's batched codecs, from a library that is loaded at run time.

use std::ffi::{CStr, c_char};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use cudarc::driver::CudaSlice;
use cudarc::driver::sys::CUstream;
use libloading::Library;

use super::Device;

/// Names the library's file. Without it, the loader's own search applies.
pub const PATH_VARIABLE: &str = "GFSST_NVCOMP";
pub const FILE_NAME: &str = "libnvcomp.so.6";
/// The same functions have other signatures in other major versions.
const MAJOR_VERSION: u32 = 6;
const CHUNK_ALIGNMENT: usize = 16;

/// Short chunks fill the card sooner, and long ones have less overhead.
pub const CHUNK_LENS: [usize; 3] = [4 << 10, 16 << 10, 64 << 10];

/// An algorithm, with the options that make it fastest on bytes.
pub struct Codec {
    pub name: &'static str,
    /// As nvCOMP's functions spell it.
    algorithm: &'static str,
    compress: Options,
    decompress: Options,
}

pub const CODECS: [Codec; 6] = [
    Codec::new("nvcomp-lz4", "LZ4"),
    Codec::new("nvcomp-snappy", "Snappy"),
    Codec { compress: Options::new([1, 0, 0]), ..Codec::new("nvcomp-gdeflate", "Gdeflate") },
    Codec::new("nvcomp-gdeflate-entropy", "Gdeflate"),
    Codec::new("nvcomp-zstd", "Zstd"),
    // Histograms see an eighth of each chunk. The decoder is told that the data is bytes, in two
    // states a lane, and not to validate.
    Codec {
        compress: Options::new([0, 0, u32::from_le_bytes([0, 2, 3, 0])]),
        decompress: Options::new([0, 0, u32::from_le_bytes([0, 2, 1, 0])]),
        ..Codec::new("nvcomp-ans", "ANS")
    },
];

impl Codec {
    const fn new(name: &'static str, algorithm: &'static str) -> Self {
        Self { name, algorithm, compress: Options::new([0; 3]), decompress: Options::new([0; 3]) }
    }
}

/// Any of nvCOMP's structs of options: three words at most, and then reserved zeros.
#[derive(Clone, Copy)]
#[repr(C)]
struct Options([u32; 3], [u32; 13]);

impl Options {
    const fn new(words: [u32; 3]) -> Self {
        Self(words, [0; 13])
    }
}

type Status = u32;
type Address = u64;
type Properties = unsafe extern "C" fn(*mut [u32; 2]) -> Status;
type StatusString = unsafe extern "C" fn(Status) -> *const c_char;
type MaxChunkSize = unsafe extern "C" fn(usize, Options, *mut usize) -> Status;
type TempSize = unsafe extern "C" fn(usize, usize, Options, *mut usize, usize, CUstream) -> Status;
type Compress = unsafe extern "C" fn(
    inputs: Address,
    input_lens: Address,
    max_input_len: usize,
    chunks: usize,
    temp: Address,
    temp_len: usize,
    outputs: Address,
    output_lens: Address,
    Options,
    statuses: Address,
    CUstream,
) -> Status;
type Decompress = unsafe extern "C" fn(
    inputs: Address,
    input_lens: Address,
    capacities: Address,
    output_lens: Address,
    chunks: usize,
    temp: Address,
    temp_len: usize,
    outputs: Address,
    Options,
    statuses: Address,
    CUstream,
) -> Status;

pub struct Nvcomp(Library);

impl Nvcomp {
    pub fn load() -> Result<Rc<Self>> {
        let path = std::env::var_os(PATH_VARIABLE).unwrap_or_else(|| FILE_NAME.into());
        // SAFETY: loading nvCOMP has no preconditions.
        let nvcomp = Self(unsafe { Library::new(&path) }.context("cannot load nvCOMP")?);
        let mut versions = [0; 2];
        // SAFETY: this function is the same in every version.
        let status = unsafe { nvcomp.0.get::<Properties>("nvcompGetProperties")?(&mut versions) };
        nvcomp.check(status)?;
        let version = versions[0];
        ensure!(version / 1000 == MAJOR_VERSION, "nvCOMP {version} is not version {MAJOR_VERSION}");
        Ok(Rc::new(nvcomp))
    }

    fn check(&self, status: Status) -> Result<()> {
        // SAFETY: the function returns a static string for any status.
        ensure!(status == 0, "nvCOMP fails with status {status}: {:?}", unsafe {
            CStr::from_ptr(self.0.get::<StatusString>("nvcompGetStatusString")?(status))
        });
        Ok(())
    }

    /// # Safety
    ///
    /// `T` is the function's type.
    unsafe fn batched<T: Copy>(&self, algorithm: &str, function: &str) -> Result<T> {
        // SAFETY: the caller's promise.
        Ok(*unsafe { self.0.get(&*format!("nvcompBatched{algorithm}{function}")) }?)
    }
}

/// One algorithm with all its buffers for one input. Chunks are left where they are compressed,
/// with gaps between them, which is how nvCOMP is fastest.
pub struct Batch {
    nvcomp: Rc<Nvcomp>,
    device: Device,
    compress: Compress,
    decompress: Decompress,
    codec: &'static Codec,
    chunk_len: usize,
    input: Chunks,
    packed: Chunks,
    output: Chunks,
    temp: CudaSlice<u8>,
    statuses: CudaSlice<Status>,
}

/// A buffer, and the device arrays that describe its chunks.
struct Chunks {
    bytes: Rc<CudaSlice<u8>>,
    starts: CudaSlice<Address>,
    lens: CudaSlice<usize>,
}

impl Chunks {
    fn new(device: &Device, bytes: Rc<CudaSlice<u8>>, stride: usize) -> Result<Self> {
        let base = device.address(&bytes);
        let chunk = |at: usize| (base + at as u64, stride.min(bytes.len() - at));
        let (starts, lens): (Vec<_>, Vec<_>) = (0..bytes.len()).step_by(stride).map(chunk).unzip();
        Ok(Self { starts: device.upload(&starts)?, lens: device.upload(&lens)?, bytes })
    }
}

impl Batch {
    pub fn new(
        nvcomp: Rc<Nvcomp>,
        codec: &'static Codec,
        chunk_len: usize,
        device: &Device,
        input: Rc<CudaSlice<u8>>,
    ) -> Result<Self> {
        let (len, count) = (input.len(), input.len().div_ceil(chunk_len));
        let (algorithm, mut stride, mut temp_len) = (codec.algorithm, 0, 1);
        // SAFETY: the types are those of the headers of the version that `load` checked.
        let (compress, decompress) = unsafe {
            let max_size: MaxChunkSize =
                nvcomp.batched(algorithm, "CompressGetMaxOutputChunkSize")?;
            nvcomp.check(max_size(chunk_len, codec.compress, &mut stride))?;
            for (function, options) in [
                ("CompressGetTempSize", codec.compress),
                ("DecompressGetTempSize", codec.decompress),
            ] {
                let (temp_size, mut wanted): (TempSize, _) =
                    (nvcomp.batched(algorithm, function)?, 0);
                let stream = device.stream.cu_stream();
                nvcomp.check(temp_size(count, chunk_len, options, &mut wanted, len, stream))?;
                temp_len = temp_len.max(wanted);
            }
            (
                nvcomp.batched(algorithm, "CompressAsync")?,
                nvcomp.batched(algorithm, "DecompressAsync")?,
            )
        };
        let stride = stride.next_multiple_of(CHUNK_ALIGNMENT);
        Ok(Self {
            nvcomp,
            device: device.clone(),
            compress,
            decompress,
            codec,
            chunk_len,
            input: Chunks::new(device, input, chunk_len)?,
            packed: Chunks::new(device, Rc::new(device.junk(count * stride)?), stride)?,
            output: Chunks::new(device, Rc::new(device.junk(len)?), chunk_len)?,
            temp: device.junk(temp_len)?,
            statuses: device.upload(&vec![0; count])?,
        })
    }

    /// Compresses every chunk, and waits.
    pub fn compress(&mut self) -> Result<()> {
        let Self { device, input, packed, .. } = &*self;
        // SAFETY: every array has an entry for each chunk, and every buffer the size nvCOMP asked.
        self.nvcomp.check(unsafe {
            (self.compress)(
                device.address(&input.starts),
                device.address(&input.lens),
                self.chunk_len,
                self.statuses.len(),
                device.address(&self.temp),
                self.temp.len(),
                device.address(&packed.starts),
                device.address(&packed.lens),
                self.codec.compress,
                device.address(&self.statuses),
                device.stream.cu_stream(),
            )
        })?;
        device.wait()
    }

    /// Decompresses what [`Self::compress`] made, and waits.
    pub fn decompress(&mut self) -> Result<()> {
        let Self { device, input, packed, output, .. } = &*self;
        // SAFETY: as in `compress`; each chunk of the output is as long as the input's.
        self.nvcomp.check(unsafe {
            (self.decompress)(
                device.address(&packed.starts),
                device.address(&packed.lens),
                device.address(&input.lens),
                device.address(&output.lens),
                self.statuses.len(),
                device.address(&self.temp),
                self.temp.len(),
                device.address(&output.starts),
                self.codec.decompress,
                device.address(&self.statuses),
                device.stream.cu_stream(),
            )
        })?;
        device.wait()
    }

    /// Fails if any chunk of the last call did.
    pub fn check_chunks(&self) -> Result<()> {
        self.device
            .download(&self.statuses)?
            .into_iter()
            .try_for_each(|status| self.nvcomp.check(status))
    }

    pub fn compressed_len(&self) -> Result<usize> {
        Ok(self.device.download(&self.packed.lens)?.iter().sum())
    }

    pub fn output(&self) -> &CudaSlice<u8> {
        &self.output.bytes
    }
}
