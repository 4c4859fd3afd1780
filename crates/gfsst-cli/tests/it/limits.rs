//! A machine that refuses memory, threads or room.

use std::io::Write;

use crate::folder::{Folder, Run, compress, text};

#[test]
fn with_no_threads_the_default_uses_one_and_a_count_is_an_error() {
    let data = text(1, 4 << 20);
    let folder = Folder::with(&[("a", &data), ("b.gfsst", &compress(&data))]);
    // Unlike a limit on processes, a stack that cannot be had stops root's threads too.
    let environment = [("RUST_MIN_STACK", "1000000000000000000"), ("RAYON_NUM_THREADS", "2")];
    let run = |args| Run::of(folder.command(args).envs(environment));
    assert!(run("-c a").succeeds() == folder.read("b.gfsst"));
    assert!(run("-dc b.gfsst").succeeds() == data);
    run("-T4 a").exits(1, &["cannot start 4 threads"]);
    assert_eq!(folder.names(), ["a", "b.gfsst"]);
}

#[test]
fn too_little_memory_is_an_error_that_leaves_nothing() {
    let data = text(2, 2 << 20);
    let frame = compress(&data);
    let folder = Folder::with(&[("a", &data), ("b", &frame)]);
    let within = |kib: usize, args: &str| {
        folder
            .shell(&format!("ulimit -c 0; ulimit -v {kib}; RAYON_NUM_THREADS=2 exec gfsst {args}"))
    };
    let limits = || (1..400).map(|step| step * 512);
    let to_start = limits().find(|&kib| within(kib, "--version").0.status.success()).unwrap();
    for (args, expected) in [("a -o out", &frame), ("-o out < a", &frame), ("-d b -o out", &data)] {
        let fails = |kib: &usize| {
            let run = within(to_start + kib, args);
            let has_failed = !run.0.status.success();
            if has_failed {
                run.exits(1, &["gfsst: ", "out of memory"]);
                assert_eq!(folder.names(), ["a", "b"]);
            }
            has_failed
        };
        assert!(limits().take_while(fails).count() > 0, "{args} needs no memory");
        assert!(folder.read("out") == *expected);
        std::fs::remove_file(folder.path("out")).unwrap();
    }
}

#[test]
fn a_limit_on_file_size_is_an_error_like_a_full_disk() {
    let folder = Folder::with(&[("a", &text(3, 300_000))]);
    folder.shell("ulimit -f 4; gfsst --rm a").exits(1, &["cannot write a.gfsst: File too large"]);
    assert_eq!(folder.names(), ["a"]);
}

#[test]
fn endless_junk_in_a_pipe_is_refused_where_it_starts() {
    let folder = Folder::with(&[]);
    let table = gfsst_core::SymbolTable::from_symbols(["a"]).unwrap();
    let column = gfsst_core::Column::encode_iter(&table, [Some("a")]).unwrap();
    let frames = [Vec::new(), compress(b"data")];
    let cases =
        frames.iter().flat_map(|start| [("-l", start.clone()), ("-d --range 0:1", start.clone())]);
    let saved =
        ["-l", "-t"].map(|args| [(args, table.to_bytes()), (args, column.to_bytes().unwrap())]);
    for (args, start) in cases.chain(saved.concat()) {
        let mut child = folder.command(args).spawn().unwrap();
        let (mut stdin, junk) = (child.stdin.take().unwrap(), b"y\n".repeat(1 << 20));
        stdin.write_all(&start).unwrap();
        assert!(stdin.write_all(&junk).is_err(), "{args} took all of it");
        let message = format!("not gfsst data at byte {}\n", start.len());
        Run(child.wait_with_output().unwrap()).exits(1, &[&message]);
    }
}
