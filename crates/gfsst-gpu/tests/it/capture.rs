//! Living beside another library that captures a CUDA graph. The emulator has CUDA's rules for that.

use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUresult, CUstreamCaptureMode::*};
use cudarc::driver::{CudaContext, result};
use gfsst_gpu::{DeviceBuffer, Error, OwnedStream, PinnedBuffer, Stream};

use crate::allocator::Arena;
use crate::workload::{CALLS, Inputs, Leftovers};
use crate::{gpu, upload};

const MODES: [sys::CUstreamCaptureMode; 3] = [
    CU_STREAM_CAPTURE_MODE_GLOBAL,
    CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
    CU_STREAM_CAPTURE_MODE_RELAXED,
];

/// Runs `work` while a new stream is being captured, and returns how the capture ended.
///
/// The stream is a blocking one, so that even the default stream must be left alone.
fn capture(mode: sys::CUstreamCaptureMode, work: impl FnOnce(Stream)) -> CUresult {
    CudaContext::new(0).unwrap().bind_to_thread().unwrap();
    let stream = result::stream::create(result::stream::StreamKind::Default).unwrap();
    // SAFETY: the stream is never destroyed, and the pointer is to a temporary.
    unsafe {
        sys::cuStreamBeginCapture_v2(stream, mode).result().unwrap();
        work(Stream::from_raw(stream.cast()));
        sys::cuStreamEndCapture(stream, &mut null_mut())
    }
}

#[test]
fn a_call_on_a_captured_stream_is_refused_and_leaves_the_capture_whole() {
    gfsst_emulator::run_alone(|| {
        let inputs = Inputs::new(gpu()).unwrap();
        for mode in MODES {
            for (name, call) in CALLS {
                let ending = capture(mode, |captured| {
                    for stream in [captured, Stream::DEFAULT] {
                        let refusal = call(&inputs, stream).err();
                        let names_it = matches!(&refusal, Some(Error::InvalidArgument(reason)) if reason.contains("captured"));
                        assert!(names_it, "{name}: {refusal:?}");
                    }
                });
                assert_eq!(ending, CUresult::CUDA_SUCCESS, "{name}, {mode:?}");
                // This leaves work queued and memory dropped for the next refusal to stay away from.
                call(&inputs, Stream::DEFAULT).unwrap();
            }
        }
    });
}

/// All that gfsst can own, much of it with work still queued.
fn possessions() -> Vec<Leftovers> {
    let (inputs, stream) = (Inputs::new(gpu()).unwrap(), OwnedStream::new(gpu()).unwrap());
    let mut all = Vec::new();
    for on in [Stream::DEFAULT, stream.as_stream()] {
        all.extend(CALLS.map(|(_, call)| call(&inputs, on).unwrap()));
    }
    let (device, mut pinned) = (upload(b"north", 0), PinnedBuffer::new(gpu(), 5).unwrap());
    stream.copy(device.slice(..).unwrap(), pinned.slice_mut(..).unwrap()).unwrap();
    all.push(Box::new((inputs, stream, device, pinned)));
    all
}

#[test]
fn dropping_never_breaks_a_capture_and_leaks_nothing() {
    gfsst_emulator::run_alone(|| {
        let free_memory = || CudaContext::new(0).unwrap().mem_get_info().unwrap().0;
        let arena = Arena::new(gpu());
        let at_start = free_memory();
        for (mode, is_on_this_thread) in
            MODES.into_iter().flat_map(|mode| [(mode, true), (mode, false)])
        {
            gpu().set_allocator(None);
            let mut all = possessions();
            gpu().set_allocator(Some(arena.clone() as Arc<_>));
            all.extend(possessions());
            let ending = capture(mode, |_| match is_on_this_thread {
                true => drop(all),
                false => std::thread::spawn(|| drop(all)).join().unwrap(),
            });
            assert_eq!(ending, CUresult::CUDA_SUCCESS, "{mode:?}");
            gpu().release_unused_memory().unwrap();
            assert_eq!((free_memory(), arena.live_len()), (at_start, 0));
        }
    });
}

#[test]
fn calls_on_other_streams_work_during_a_capture_that_allows_them() {
    gfsst_emulator::run_alone(|| {
        let (inputs, stream) = (Inputs::new(gpu()).unwrap(), OwnedStream::new(gpu()).unwrap());
        let ending = capture(CU_STREAM_CAPTURE_MODE_RELAXED, |_| {
            for (name, call) in CALLS {
                assert_eq!(call(&inputs, stream.as_stream()).err(), None, "{name}");
            }
            assert_eq!(upload(b"north", 0).to_host(..).unwrap(), b"north");
        });
        assert_eq!(ending, CUresult::CUDA_SUCCESS);
    });
}

/// The emulator's proof that it notices what the other tests rule out.
#[test]
fn the_emulator_ruins_a_capture_as_cuda_does() {
    gfsst_emulator::run_alone(|| {
        let ruined = CUresult::CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
        let allocates = || DeviceBuffer::<u8>::new(gpu(), 1).is_ok();
        for (mode, allows_here, allows_elsewhere) in
            [(MODES[0], false, false), (MODES[1], false, true), (MODES[2], true, true)]
        {
            let ending = capture(mode, |_| assert_eq!(allocates(), allows_here));
            assert_eq!(ending == ruined, !allows_here);
            let elsewhere = || std::thread::spawn(allocates).join().unwrap();
            let ending = capture(mode, |_| assert_eq!(elsewhere(), allows_elsewhere));
            assert_eq!(ending == ruined, !allows_elsewhere);
            assert_eq!(capture(mode, |_| assert!(result::ctx::synchronize().is_err())), ruined);
            // SAFETY: null is the default stream.
            let use_default = || unsafe { result::stream::synchronize(null_mut()) };
            assert_eq!(capture(mode, |_| assert!(use_default().is_err())), ruined);
        }
    });
}
