//! What a call asks of the driver once the process has made one like it, even in a new context.

use gfsst_emulator::{log_calls, run_alone};
use gfsst_gpu::{DeviceBuffer, DeviceStrings, OwnedStream};
use gfsst_strings::{Options, Strings};

use crate::gpu;
use crate::workload::{CALLS, Inputs};

#[test]
fn a_warm_call_pins_nothing_waits_only_for_its_stream_and_runs_each_kernel_once() {
    run_alone(|| {
        let (inputs, stream) = (Inputs::new(gpu()).unwrap(), OwnedStream::new(gpu()).unwrap());
        let nothing = DeviceBuffer::new(gpu(), 0).unwrap();
        for (name, call) in CALLS {
            let run = || {
                drop(call(&inputs, stream.as_stream()).unwrap());
                // Some calls only queue their work, and their memory is busy until that has ended.
                stream.download(nothing.slice(..).unwrap(), &mut []).unwrap();
            };
            run();
            let ((), log) = log_calls(run);
            let times = |word: &str| log.iter().filter(|logged| *logged == word).count();
            for word in ["cuMemHostAlloc", "cuMemAlloc_v2", "device_wait", "default_stream"] {
                assert_eq!(times(word), 0, "{name}: {log:?}");
            }
            let kernels = log.windows(2).filter(|pair| pair[0] == "cuLaunchKernel");
            for kernel in kernels.map(|pair| &pair[1]) {
                // Training takes the same steps in each of its rounds, and clears scratch between them.
                if name == "build" && !["cut_parts", "write_codes"].contains(&&**kernel) {
                    continue;
                }
                // A filter adds up two different arrays: the rows of the mask, and their lengths.
                let expected =
                    if (name, &**kernel) == ("filter", "scan_warp_sums") { 2 } else { 1 };
                assert_eq!(times(kernel), expected, "{name}: {kernel}");
            }
            assert!(times("cuLaunchKernel") > 0, "{name}");
        }
    });
}

#[test]
fn copies_that_name_no_stream_stay_off_the_default_one() {
    run_alone(|| {
        let rows = [Some("north"), None, Some("gate")];
        let strings = Strings::encode_iter(rows, &Options::default()).unwrap();
        let ((), log) = log_calls(|| {
            let buffer = DeviceBuffer::from_host(gpu(), b"north").unwrap();
            assert_eq!(buffer.to_host(1..).unwrap(), b"orth");
            let back = DeviceStrings::upload(gpu(), &strings).unwrap().download().unwrap();
            assert_eq!(back.to_bytes(), strings.to_bytes());
        });
        assert!(log.iter().any(|call| call == "cuMemcpyDtoHAsync_v2"));
        assert!(
            !log.iter().any(|call| call == "default_stream" || call == "device_wait"),
            "{log:?}"
        );
    });
}

/// `compute-sanitizer` counts each failed driver call as an error of the program.
#[test]
fn ordinary_memory_is_probed_with_a_call_that_succeeds() {
    run_alone(|| {
        let gpu = gpu();
        let (is_pinned, log) = log_calls(|| gpu.is_pinned(b"north"));
        assert_eq!((is_pinned, log), (false, vec!["cuPointerGetAttributes".to_owned()]));
    });
}
