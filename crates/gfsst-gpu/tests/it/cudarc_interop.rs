use cudarc::driver::CudaContext;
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
