//! Runs a whole program of tests again on each slower CPU path.
//!
//! The codec's own tests choose a path call by call. The crates above it use the process's path, so
//! their tests need a process for each.

use std::process::Command;

/// Names the path of a program that [`rerun_on`] has started.
pub const PATH_VARIABLE: &str = "GFSST_TEST_CPU_PATH";

/// Gives the program the test `on_each_slower_path`. The crate must depend on `gfsst-codec`.
///
/// It is ignored by default, to keep a developer's runs short. `cargo xtask test` runs it.
#[macro_export]
macro_rules! test_each_cpu_path {
    () => {
        #[cfg(target_os = "linux")]
        mod cpu_paths {
            use gfsst_codec::arch::Isa;

            /// The loader calls this before `main`, and so before any test has settled the path.
            #[used]
            #[unsafe(link_section = ".init_array")]
            static CHOOSE: extern "C" fn() = choose;

            extern "C" fn choose() {
                if let Ok(name) = std::env::var($crate::PATH_VARIABLE) {
                    let isa = Isa::supported().find(|isa| isa.name() == name);
                    assert!(isa.is_some_and(Isa::make_default), "cannot use the path {name}");
                }
            }

            #[test]
            #[ignore = "it repeats all other tests, and `cargo xtask test` runs it"]
            fn on_each_slower_path() {
                Isa::supported().skip(1).for_each(|isa| $crate::rerun_on(isa.name()));
            }
        }
    };
}

/// Runs the tests of this program that are not ignored, on the CPU path with that `name`.
///
/// # Panics
///
/// If any fails.
pub fn rerun_on(name: &str) {
    let program = std::env::current_exe().expect("the program can be found");
    let output = Command::new(program).env(PATH_VARIABLE, name).output().expect("it can be run");
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "with {PATH_VARIABLE}={name}:\n{stdout}{stderr}");
}
