//! Inputs that change while the command has them open.

use std::fs;
use std::io::Read;

use crate::folder::{Folder, Run, compress, send_signal, text};

/// Exactly what is mapped and compressed in one step.
const LEN: usize = 4 << 20;
/// Enough training that the command is easily caught at it.
const SLOW: &str = "--best --segment-size 1M -T2";

const CHANGES: [&str; 6] = [
    "truncate -s -100 a",
    "truncate -s -5000 a",
    ": > a",
    "echo more >> a",
    "printf X 1<> a",
    "touch -r a .time; printf X 1<> a; touch -r .time a; rm .time",
];

/// Runs `script` while the command has mapped `a` and has yet to write anything.
fn interrupt(data: &[u8], args: &str, script: &str) -> (Folder, Run) {
    loop {
        let folder = Folder::with(&[("a", data)]);
        let mut child = folder.command(args).spawn().unwrap();
        let pid = child.id();
        let proc = |file| fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap();
        let is_mapped = || proc("maps").contains("/a\n");
        let is_in = |state| proc("stat").contains(&format!(") {state} "));
        while !is_mapped() && !is_in('Z') {
            std::thread::yield_now();
        }
        send_signal(&child, libc::SIGSTOP);
        while !is_in('T') && !is_in('Z') {
            std::thread::yield_now();
        }
        if is_mapped() && folder.read(&folder.names()[0]).is_empty() {
            folder.shell(script).succeeds();
            send_signal(&child, libc::SIGCONT);
            return (folder, Run(child.wait_with_output().unwrap()));
        }
        // It was too quick, which on a busy machine can happen. It may not have failed, though.
        send_signal(&child, libc::SIGCONT);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn a_changed_input_is_an_error_and_gives_no_output() {
    let data = text(1, LEN);
    for change in CHANGES {
        let (folder, run) = interrupt(&data, &format!("{SLOW} --rm a"), change);
        run.exits(1, &["a: the file changed while it was read"]);
        assert_eq!(folder.names(), ["a"], "{change}");
    }
}

#[test]
fn training_on_a_shortened_input_is_an_error() {
    let (folder, run) = interrupt(&text(2, LEN), "--train --best a -o table", ": > a");
    run.exits(1, &["a: the file changed"]);
    assert_eq!(folder.names(), ["a"]);
}

#[test]
fn the_inputs_after_a_shortened_one_are_compressed() {
    let (folder, run) = interrupt(&text(3, LEN), &format!("{SLOW} a b"), "mv a b; echo > a; : > b");
    run.exits(1, &["a: the file changed"]);
    assert_eq!(folder.read("b.gfsst"), compress(b""));
}

#[test]
fn rm_keeps_whatever_has_taken_the_name_of_the_input() {
    let data = text(4, LEN);
    for script in
        ["mv a b; echo new > a", "echo new > b; mv b a", "mv a b; echo new > c; ln -s c a"]
    {
        let (folder, run) = interrupt(&data, &format!("{SLOW} --rm a"), script);
        run.exits(1, &["a: kept, since it changed or was replaced"]);
        assert_eq!(folder.read("a"), b"new\n");
        assert!(folder.run("-dc a.gfsst").succeeds() == data);
    }
}

#[test]
fn a_new_name_does_not_disturb_reading() {
    let data = text(5, LEN);
    for script in ["mv a b", "ln a b", "rm a"] {
        let (folder, run) = interrupt(&data, &format!("{SLOW} a"), script);
        run.succeeds();
        assert!(folder.run("-dc a.gfsst").succeeds() == data);
    }
}

/// Runs `change` while the command waits for its first output to be taken.
fn change_behind_a_full_pipe(contents: &[u8], args: &str, change: &str) -> Vec<u8> {
    let folder = Folder::with(&[("a", contents)]);
    let stdin = fs::File::open(folder.path("a")).unwrap();
    let mut child = folder.command(args).stdin(stdin).spawn().unwrap();
    let mut first = [0];
    child.stdout.as_mut().unwrap().read_exact(&mut first).unwrap();
    folder.shell(change).succeeds();
    let rest = Run(child.wait_with_output().unwrap()).exits(1, &["the file changed"]);
    [&first[..], &rest].concat()
}

#[test]
fn standard_output_gets_nothing_that_was_read_after_a_change() {
    let data = text(6, 2 * LEN);
    let frame = compress(&data);
    for change in CHANGES {
        for args in ["-1 --segment-size 4M -c a", "-1 --segment-size 4M"] {
            let written = change_behind_a_full_pipe(&data, args, change);
            let recovered = Folder::with(&[]).pipe("-d", &written).exits(1, &["truncated"]);
            assert!(recovered == data[..LEN], "{change}");
        }
        assert!(data.starts_with(&change_behind_a_full_pipe(&frame, "-dc a", change)));
    }
}
