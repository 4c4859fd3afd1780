use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaStream, DevicePtr, SyncOnDrop};
use gfsst_gpu::{CompressOptions, DeviceCompressor, DeviceSlice, DeviceSliceMut, Error, Stream};

use crate::{gpu, text};

#[test]
fn cudarc_buffers_work_on_their_own_stream_and_no_other() {
    let mut compressor = DeviceCompressor::new(gpu(), &CompressOptions::default()).unwrap();
    let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
    let text = text(1, 20_000);
    let input = stream.clone_htod(&text).unwrap();
    let mut output = stream.alloc_zeros::<u8>(compressor.max_compressed_len(text.len())).unwrap();
    let mut compress = |on| {
        let from = DeviceSlice::from_cudarc(&input, &stream);
        compressor.compress_into(on, from, DeviceSliceMut::from_cudarc(&mut output, &stream))
    };
    assert!(matches!(compress(Stream::DEFAULT), Err(Error::InvalidArgument(_))));
    let len = compress(Stream::from_cudarc(&stream)).unwrap();
    let frame = stream.clone_dtoh(&output).unwrap();
    stream.synchronize().unwrap();
    assert!(frame[..len] == gfsst_core::compress(&text).unwrap());
}

/// Names any range, in safe code.
struct Claim(Arc<CudaStream>, u64, usize);

impl cudarc::driver::DeviceSlice<u8> for Claim {
    fn len(&self) -> usize {
        self.2
    }

    fn stream(&self) -> &Arc<CudaStream> {
        &self.0
    }
}

impl DevicePtr<u8> for Claim {
    fn device_ptr<'a>(&'a self, _: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        (self.1, SyncOnDrop::Record(None))
    }
}

#[test]
fn a_range_that_the_driver_did_not_allocate_is_refused() {
    gfsst_emulator::run_alone(|| {
        let mut compressor = DeviceCompressor::new(gpu(), &CompressOptions::default()).unwrap();
        let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
        let (host, mut output) = (text(2, 100), stream.alloc_zeros::<u8>(1000).unwrap());
        let device = stream.clone_htod(&host).unwrap();
        let (address, _) = device.device_ptr(&stream);
        let mut compress = |address, len| {
            let claim = Claim(stream.clone(), address, len);
            let from = DeviceSlice::from_cudarc(&claim, &stream);
            let to = DeviceSliceMut::from_cudarc(&mut output, &stream);
            compressor.compress_into(Stream::from_cudarc(&stream), from, to)
        };
        assert!(compress(address + 1, 99).is_ok());
        let refusal =
            Error::InvalidArgument("the memory is not all allocated by the CUDA driver".into());
        for (address, len) in
            [(address, 101), (address, usize::MAX), (host.as_ptr() as u64, 100), (16, 1)]
        {
            assert_eq!(compress(address, len), Err(refusal.clone()));
        }
    });
}
