//! Times C's calls on rows in turns with Rust's, on the lines of a file and one thread.
//!
//! `GFSST_BENCH_FILE=FILE cargo bench --package gfsst-c`

// The functions below are the library's own, by the signatures of its header.
extern crate gfsst_c;

use std::ffi::{CString, c_char, c_void};
use std::ptr::null_mut;
use std::time::Instant;
use std::{env, fs};

use gfsst_strings::{Builder, Decoded, Options, Result};

/// `gfsst_options`, which is all zeros but for `threads`.
static ONE_THREAD: [u64; 10] = [0, 1 << 32, 0, 0, 0, 0, 0, 0, 0, 0];

#[repr(C)]
struct Rows {
    bytes: *mut u8,
    capacity: usize,
    offsets: *mut i64,
    validity: *mut u8,
    len: usize,
}

type Handle = *mut c_void;

unsafe extern "C" {
    fn gfsst_builder_new(options: *const u64, builder: *mut Handle) -> i32;
    fn gfsst_builder_push(builder: Handle, row: *const u8, len: usize) -> i32;
    fn gfsst_builder_finish(builder: Handle, strings: *mut Handle) -> i32;
    fn gfsst_strings_free(strings: Handle);
    fn gfsst_strings_read(strings: Handle, first: usize, count: usize, rows: *mut Rows) -> i32;
    fn gfsst_strings_gather(
        strings: Handle,
        at: *const usize,
        count: usize,
        rows: *mut Rows,
    ) -> i32;
    fn gfsst_strings_save_file(strings: Handle, path: *const c_char) -> i32;
}

/// Prints the median time of each, over `rounds` calls that are given the round's number.
fn compare(name: &str, rounds: usize, mut rust: impl FnMut(usize), mut c: impl FnMut(usize)) {
    let mut times = [Vec::new(), Vec::new()];
    for round in 0..rounds {
        let calls: [&mut dyn FnMut(usize); 2] = [&mut rust, &mut c];
        for (call, times) in calls.into_iter().zip(&mut times) {
            let start = Instant::now();
            call(round);
            times.push(start.elapsed());
        }
    }
    let [rust, c] =
        times.map(|mut times| times.select_nth_unstable(rounds / 2).1.as_secs_f64() * 1e6);
    println!("| {name} | {rust:.1} | {c:.1} | {:.2} |", c / rust);
}

fn main() -> Result<()> {
    let Ok(path) = env::var("GFSST_BENCH_FILE") else {
        eprintln!("set GFSST_BENCH_FILE to a file of lines");
        return Ok(());
    };
    let mut text = fs::read(path)?;
    text.truncate(64 << 20);
    let lines: Vec<&[u8]> = text.split(|&byte| byte == b'\n').collect();
    let build = || {
        let mut builder = Builder::new(&Options::default().with_threads(1))?;
        lines.iter().try_for_each(|&line| builder.push(Some(line)))?;
        builder.finish()
    };
    // SAFETY: the arguments are as the header asks.
    let build_in_c = || unsafe {
        let (mut builder, mut strings) = (null_mut(), null_mut());
        assert_eq!(gfsst_builder_new(ONE_THREAD.as_ptr(), &mut builder), 0);
        for line in &lines {
            assert_eq!(gfsst_builder_push(builder, line.as_ptr(), line.len()), 0);
        }
        assert_eq!(gfsst_builder_finish(builder, &mut strings), 0);
        strings
    };
    println!("| Call | Rust, µs | C, µs | C ÷ Rust |\n|---|--:|--:|--:|");
    // SAFETY: the column was just made.
    compare(
        "Build, a row at a time",
        5,
        |_| drop(build()),
        |_| unsafe { gfsst_strings_free(build_in_c()) },
    );

    let (strings, in_c) = (build()?, build_in_c());
    let mut decoded = Decoded::<i64>::default();
    let (mut bytes, mut offsets) = (vec![0; 2 * text.len()], vec![0; lines.len() + 1]);
    let mut rows = Rows {
        bytes: bytes.as_mut_ptr(),
        capacity: bytes.len(),
        offsets: offsets.as_mut_ptr(),
        validity: null_mut(),
        len: 0,
    };
    for (count, rounds) in [(256, 2001), (lines.len() / 2, 21)] {
        let random = |len, end| -> Vec<_> { (0..len).map(|_| fastrand::usize(..end)).collect() };
        let (firsts, picks) =
            (random(rounds, lines.len() - count), random(rounds * count, lines.len()));
        compare(
            &format!("A range of {count} rows"),
            rounds,
            |round| {
                let range = strings.slice(firsts[round]..firsts[round] + count);
                range.and_then(|range| range.decode_into(&mut decoded)).unwrap();
            },
            |round| {
                // SAFETY: `rows` has room for `count`.
                let status = unsafe { gfsst_strings_read(in_c, firsts[round], count, &mut rows) };
                assert_eq!(status, 0);
            },
        );
        compare(
            &format!("Gather {count} rows"),
            rounds,
            |round| strings.gather_into(&picks[round * count..][..count], &mut decoded).unwrap(),
            |round| {
                // SAFETY: as above, and there are `count` indices.
                let status = unsafe {
                    gfsst_strings_gather(in_c, picks[round * count..].as_ptr(), count, &mut rows)
                };
                assert_eq!(status, 0);
            },
        );
    }

    let path = env::temp_dir().join(format!("gfsst-rows-{}", std::process::id()));
    let name = CString::new(path.as_os_str().as_encoded_bytes()).unwrap();
    // SAFETY: the column is live, and the name is a C string.
    let save_in_c = |_| assert_eq!(unsafe { gfsst_strings_save_file(in_c, name.as_ptr()) }, 0);
    compare("Save to a file", 21, |_| strings.save(&path).unwrap(), save_in_c);
    Ok(fs::remove_file(path)?)
}
