//! Where device memory comes from, and when it goes back.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use cudarc::driver::result;
use gfsst_emulator::{log_calls, run_alone};
use gfsst_gpu::{
    DeviceAllocator, DeviceBuffer, DeviceSlice, DeviceSliceMut, Error, Gpu, OwnedStream,
    PinnedBuffer, Result, Stream,
};

use crate::workload::{CALLS, Inputs};
use crate::{gpu, upload};

/// Hands out parts of one large buffer, as a pool does, and fills each in stream order when it comes back.
pub struct Arena {
    memory: DeviceBuffer,
    state: Mutex<ArenaState>,
}

#[derive(Default)]
struct ArenaState {
    used: usize,
    live: HashMap<u64, usize>,
}

const FREED: u8 = 0xEE;

impl Arena {
    pub fn new(gpu: Gpu) -> Arc<Self> {
        Arc::new(Self {
            memory: DeviceBuffer::new(gpu, 64 << 20).unwrap(),
            state: Mutex::default(),
        })
    }

    pub fn live_len(&self) -> usize {
        self.state.lock().unwrap().live.values().sum()
    }
}

// SAFETY: no part of the buffer is handed out twice.
unsafe impl DeviceAllocator for Arena {
    fn allocate(&self, len: usize, _: Stream<'_>) -> Result<u64> {
        let mut state = self.state.lock().unwrap();
        let out_of_memory = Error::OutOfDeviceMemory { requested: len as u64 };
        let address =
            self.memory.slice(state.used..state.used + len).or(Err(out_of_memory))?.address();
        state.used += len.next_multiple_of(256);
        state.live.insert(address, len);
        Ok(address)
    }

    unsafe fn deallocate(&self, address: u64, len: usize, stream: Stream<'_>) {
        assert_eq!(self.state.lock().unwrap().live.remove(&address), Some(len));
        // SAFETY: the memory is the arena's again from this point of the stream on.
        unsafe { result::memset_d8_async(address, FREED, len, stream.as_raw().cast()) }.unwrap();
    }
}

#[test]
fn all_device_memory_comes_from_the_callers_allocator_and_goes_back_when_dropped() {
    run_alone(|| {
        let arena = Arena::new(gpu());
        gpu().set_allocator(Some(arena.clone()));
        let inputs = Inputs::new(gpu()).unwrap();
        let held = arena.live_len();
        for (name, call) in CALLS {
            let (leftovers, log) = log_calls(|| call(&inputs, Stream::DEFAULT).unwrap());
            assert!(!log.iter().any(|call| call.starts_with("cuMemAlloc")), "{name}: {log:?}");
            assert!(name == "train" || arena.live_len() > held, "{name}");
            drop(leftovers);
            assert_eq!(arena.live_len(), held, "{name}");
        }
        // Memory goes back to where it came from, and nothing then keeps the allocator.
        gpu().set_allocator(None);
        drop(inputs);
        assert_eq!((arena.live_len(), Arc::strong_count(&arena)), (0, 1));
    });
}

struct Broken(Result<u64>);

// SAFETY: it returns no address that gfsst accepts.
unsafe impl DeviceAllocator for Broken {
    fn allocate(&self, _: usize, _: Stream<'_>) -> Result<u64> {
        self.0.clone()
    }

    unsafe fn deallocate(&self, _: u64, _: usize, _: Stream<'_>) {}
}

#[test]
fn an_allocator_that_fails_or_misaligns_ends_the_call() {
    run_alone(|| {
        let inputs = Inputs::new(gpu()).unwrap();
        for (result, words) in [
            (Err(Error::OutOfDeviceMemory { requested: 5 }), "allocate 5 bytes"),
            (Err(Error::Gpu("over quota".into())), "over quota"),
            (Ok(0x1008), "0x1008, which is not memory aligned to 16"),
            (Ok(0), "0x0"),
        ] {
            gpu().set_allocator(Some(Arc::new(Broken(result))));
            for (name, call) in CALLS {
                let message = call(&inputs, Stream::DEFAULT).err().unwrap().to_string();
                assert!(message.contains(words), "{name}: {message}");
            }
        }
    });
}

/// Runs `test` on the pool, on a device that has none, and on a caller's allocator.
fn with_each_allocator(test: impl Fn(Gpu)) {
    run_alone(|| {
        test(gpu());
        test(Gpu::new(1).unwrap());
        gpu().set_allocator(Some(Arena::new(gpu())));
        test(gpu());
    });
}

#[test]
fn a_free_follows_queued_calls_and_the_host_does_not_wait() {
    with_each_allocator(|gpu| {
        let [reader, other] = [(); 2].map(|()| OwnedStream::new(gpu).unwrap());
        let (from, mut pinned) =
            (DeviceBuffer::from_host(gpu, b"north").unwrap(), PinnedBuffer::new(gpu, 5).unwrap());
        let mut to = DeviceBuffer::new(gpu, 10).unwrap();
        pinned.bytes_mut().unwrap().copy_from_slice(b" gate");
        reader.copy(from.slice(..).unwrap(), to.slice_mut(..5).unwrap()).unwrap();
        other.copy(pinned.slice(..).unwrap(), to.slice_mut(5..).unwrap()).unwrap();
        let ((), log) = log_calls(|| drop((from, pinned, reader, other)));
        assert!(
            !log.iter().any(|call| call.contains("Synchronize") || call.contains("Free")),
            "{log:?}"
        );

        // Both of these would take the dropped memory, if it were free.
        let _newcomers =
            (PinnedBuffer::new(gpu, 5).unwrap(), DeviceBuffer::from_host(gpu, b"south"));
        gpu.release_unused_memory().unwrap();
        assert_eq!(to.to_host(..).unwrap(), b"north gate");
    });
}

#[test]
fn a_free_follows_a_recorded_stream_even_if_that_is_destroyed() {
    with_each_allocator(|gpu| {
        for is_destroyed in [false, true] {
            let stream = OwnedStream::new(gpu).unwrap();
            let (from, to) = (
                DeviceBuffer::from_host(gpu, b"north").unwrap(),
                DeviceBuffer::<u8>::new(gpu, 5).unwrap(),
            );
            from.record_stream(stream.as_stream()).unwrap();
            // SAFETY: the recorded stream keeps the first until the copy is done, and the second lives on.
            let raw = unsafe {
                (
                    DeviceSlice::from_raw_parts(from.address(), 5),
                    DeviceSliceMut::from_raw_parts(to.address(), 5),
                )
            };
            stream.copy(raw.0, raw.1).unwrap();
            let stream = (!is_destroyed).then_some(stream);
            drop(from);
            DeviceBuffer::<u8>::new(gpu, 5).unwrap();
            match stream {
                Some(stream) => {
                    drop(DeviceBuffer::<u8>::new_on(gpu, stream.as_stream(), 5).unwrap())
                }
                None => assert_ne!(to.to_host(..).unwrap(), b"north", "the copy has not run yet"),
            }
            gpu.release_unused_memory().unwrap();
            assert_eq!(to.to_host(..).unwrap(), b"north");
        }
    });
}

#[test]
fn dropped_memory_serves_the_next_allocation_wherever_it_was_used() {
    run_alone(|| {
        for gpu in [gpu(), Gpu::new(1).unwrap()] {
            let _limit = gfsst_emulator::limit_memory(1500).unwrap();
            for _ in 0..3 {
                let stream = OwnedStream::new(gpu).unwrap();
                let buffer = DeviceBuffer::<u8>::new_on(gpu, stream.as_stream(), 1000).unwrap();
                buffer.record_stream(stream.as_stream()).unwrap();
            }
        }
    });
}

#[test]
fn memory_in_stream_order_is_safe_on_another_stream() {
    run_alone(|| {
        let [busy, other] = [(); 2].map(|()| OwnedStream::new(gpu()).unwrap());
        let (from, mut to) = (upload(b"north", 0), upload(b"-----", 0));
        busy.copy(from.slice(..).unwrap(), to.slice_mut(..).unwrap()).unwrap();
        let mut late = DeviceBuffer::new_on(gpu(), busy.as_stream(), 5).unwrap();
        other.copy(from.slice(..).unwrap(), late.slice_mut(..).unwrap()).unwrap();
        assert_eq!(late.try_clone().unwrap().to_host(..).unwrap(), b"north");
    });
}
