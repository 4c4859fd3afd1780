//! The emulator's own tests. Each reruns itself as a child that has the emulator as its driver, so
//! they work on a machine with a GPU and survive the aborts that they provoke.

use std::process::Output;
use std::sync::Arc;

use cudarc::driver::sys::CUresult;
use cudarc::driver::{
    CudaContext, CudaStream, DevicePtr, DeviceRepr, LaunchConfig, PushKernelArg, result,
};
use cudarc::nvrtc::Ptx;
use gfsst_emulator::{limit_memory, run_alone, run_case};

const JUNK: u32 = 0xA5A5_A5A5;

#[repr(C)]
struct SelfTest {
    words: u64,
    choice: u64,
}

// SAFETY: the struct is plain data, laid out as in selftest.cu.
unsafe impl DeviceRepr for SelfTest {}

fn new_stream(device: usize) -> Arc<CudaStream> {
    CudaContext::new(device).unwrap().new_stream().unwrap()
}

fn in_child(case: u64, body: impl FnOnce(Arc<CudaStream>, u64)) -> Output {
    run_case(case, |case| body(new_stream(0), case))
}

fn assert_passes(body: impl FnOnce(Arc<CudaStream>)) {
    run_alone(|| body(new_stream(0)));
}

fn run(
    stream: &Arc<CudaStream>,
    name: &str,
    shape: (u32, u32),
    words: usize,
    choice: u64,
) -> Vec<u32> {
    let module = stream.context().load_module(Ptx::from_src(format!(".entry {name}("))).unwrap();
    let kernel = module.load_function(name).unwrap();
    let buffer = stream.alloc_zeros::<u32>(words).unwrap();
    let parameter = SelfTest { words: buffer.device_ptr(stream).0, choice };
    let config =
        LaunchConfig { grid_dim: (shape.0, 1, 1), block_dim: (shape.1, 1, 1), shared_mem_bytes: 0 };
    // SAFETY: every self-test kernel takes a `SelfTest`; the emulator aborts on the buggy ones.
    unsafe { stream.launch_builder(&kernel).arg(&parameter).launch(config) }.unwrap();
    stream.clone_dtoh(&buffer).unwrap()
}

#[test]
fn collectives_work_from_several_threads() {
    let expected = |index: u32| {
        let (block, thread, lane) = (index / 64, index % 64, index % 32);
        let votes = if thread < 32 { 1 } else { 2 };
        let up = if lane < 2 { thread } else { thread - 2 };
        let down = if lane < 30 { thread + 2 } else { thread };
        [JUNK, 63 - thread + block, 0x2222_2222, votes, thread - lane + 3, up, down, thread ^ 5]
    };
    let expected: Vec<u32> = (0..50 * 64).flat_map(expected).collect();
    assert_passes(|stream| {
        let collect = || run(&stream, "selftest_collectives", (50, 96), expected.len(), 0);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| assert_eq!(collect(), expected));
            }
        });
    });
}

#[test]
fn intrinsics_compute_what_cuda_documents() {
    assert_passes(|stream| {
        let expected = [0x0055_7722, 0x12AB, 0x12AB_0000, 517, 5, 773, 1289, 39];
        assert_eq!(run(&stream, "selftest_arithmetic", (1, 32), 8, 0), expected);
    });
}

#[test]
fn bugs_abort_with_their_cause() {
    let causes = ["illegal address", "just outside", "misaligned", "out of bounds", "diverge"];
    for (case, cause) in (0..).zip(causes) {
        let output = in_child(case, |stream, case| {
            run(&stream, "selftest_bugs", (1, 32), 5, case);
        });
        let report = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success(), "case {case} passed");
        assert!(report.contains(cause) && report.contains("selftest_bugs"), "{report}");
    }
}

#[test]
fn memory_starts_as_junk_and_runs_out() {
    assert_passes(|stream| {
        // SAFETY: any bits are a `u32`.
        let allocate = |words| unsafe { stream.alloc::<u32>(words) }.map_err(|error| error.0);
        let out_of_memory = Some(CUresult::CUDA_ERROR_OUT_OF_MEMORY);
        assert_eq!(allocate(1 << 58).err(), out_of_memory);

        let limit = limit_memory(4000).unwrap();
        let held = allocate(1000).unwrap();
        assert_eq!(stream.clone_dtoh(&held).unwrap(), [JUNK; 1000]);
        assert_eq!(allocate(1).err(), out_of_memory);
        assert!(std::thread::scope(|scope| scope.spawn(|| allocate(2000).is_ok()).join().unwrap()));
        drop(limit);
        assert!(allocate(2000).is_ok());
    });
}

#[test]
fn work_runs_only_when_something_waits_for_it() {
    assert_passes(|writer| {
        let reader = writer.context().new_stream().unwrap();
        // SAFETY: the streams are ordered by hand, or are meant not to be.
        unsafe { writer.context().disable_event_tracking() };
        let words = writer.clone_htod(&[1_u32, 2, 3]).unwrap();
        assert_eq!(reader.clone_dtoh(&words).unwrap(), [JUNK; 3]);
        let written = writer.record_event(None).unwrap();
        assert!(!written.is_complete());
        reader.wait(&written).unwrap();
        assert_eq!(reader.clone_dtoh(&words).unwrap(), [1, 2, 3]);
    });
}

#[test]
fn memory_from_a_pool_exists_only_between_its_turns_in_the_stream() {
    for (case, cause) in (0..).zip(["before its allocation's turn", "leaves its allocation"]) {
        let output = in_child(case, |owner, case| {
            let other = owner.context().new_stream().unwrap();
            // In the first case this fill is pending, and holds up the next allocation.
            let _filled = (case == 0).then(|| owner.alloc_zeros::<u8>(1).unwrap());
            // SAFETY: the copy is meant to be out of order, and the emulator aborts on it.
            unsafe {
                let address = result::malloc_async(owner.cu_stream(), 4).unwrap();
                result::free_async(address, owner.cu_stream()).unwrap();
                result::memcpy_dtoh_async(&mut [0_u8; 4], address, other.cu_stream()).unwrap();
            }
        });
        let report = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && report.contains(cause), "{report}");
    }
}

/// This tests `kernels/common/call.cuh`. The emulator's clock counts its readings, and the blocks with the
/// highest numbers run first, as spare ones end first on a GPU.
#[test]
fn a_launch_is_stamped_when_its_last_busy_block_ends() {
    assert_passes(|stream| {
        for (blocks, busy) in [(1, 1), (2, 1), (200, 30), (3000, 1000)] {
            let words = run(&stream, "selftest_stamps", (blocks, 64), 6, busy);
            let (start, end, last_work) = (words[0], words[2], words[4]);
            assert!(0 < start && start < end && last_work < end, "{blocks}: {words:?}");
        }
    });
}
