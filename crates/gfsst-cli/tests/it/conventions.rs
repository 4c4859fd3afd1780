//! How files are named, kept, refused and cleaned up.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::{Duration, SystemTime};

use crate::folder::{Folder, Run, compress, text};

#[test]
fn with_no_file_or_a_dash_it_is_a_silent_filter() {
    let (folder, data) = (Folder::with(&[]), text(1, 200_000));
    for args in ["", "-", "-c", "-o -"] {
        let frame = folder.pipe(args, &data).succeeds();
        assert!(frame == compress(&data));
        assert!(folder.pipe(&format!("-d {args}"), &frame).succeeds() == data);
    }
    assert!(folder.names().is_empty());
}

#[test]
fn tar_uses_it_both_ways_with_compression_flags() {
    let data = text(2, 100_000);
    let folder = Folder::with(&[("a", &data)]);
    let script = "gfsst --train -o table a
        for program in gfsst 'gfsst --level best -T 2 --segment-size 16K --table table'; do
            tar -I \"$program\" -cf a.tar.gfsst a
            gfsst -t a.tar.gfsst
            rm a
            tar -I \"$program\" -xf a.tar.gfsst
        done";
    folder.shell(script).succeeds();
    assert!(folder.read("a") == data);
}

#[test]
fn inputs_are_kept_and_outputs_get_their_mode_and_time() {
    let folder = Folder::with(&[("a", b"first"), ("b.txt", b"second")]);
    let time = SystemTime::UNIX_EPOCH + Duration::new(1_234_567_890, 123_000_000);
    let modes = [("a", 0o640), ("b.txt", 0o455)];
    for (name, mode) in modes {
        File::open(folder.path(name)).unwrap().set_modified(time).unwrap();
        fs::set_permissions(folder.path(name), Permissions::from_mode(mode)).unwrap();
    }
    folder.run("a b.txt").succeeds();
    assert_eq!(folder.names(), ["a", "a.gfsst", "b.txt", "b.txt.gfsst"]);
    folder.shell("rm -f a b.txt; gfsst -dk a.gfsst b.txt.gfsst").succeeds();
    assert_eq!((folder.read("a"), folder.read("b.txt")), (b"first".into(), b"second".into()));
    for (name, mode) in modes {
        for name in [name.into(), format!("{name}.gfsst")] {
            let metadata = folder.path(&name).metadata().unwrap();
            assert_eq!(metadata.permissions().mode() & 0o7777, mode);
            assert_eq!(metadata.modified().unwrap(), time);
        }
    }
    folder.shell("umask 027; echo piped | gfsst -o piped").succeeds();
    assert_eq!(folder.path("piped").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn an_existing_output_is_overwritten_only_with_force() {
    let folder = Folder::with(&[("a", b"new"), ("a.gfsst", b"old")]);
    symlink("nowhere", folder.path("dangling")).unwrap();
    for args in ["a", "a -o a.gfsst", "a -o dangling", "--train a -o a.gfsst"] {
        folder.run(args).exits(1, &["already exists", "-f"]);
    }
    assert_eq!(folder.read("a.gfsst"), b"old");
    folder.run("-f a").succeeds();
    assert_eq!(folder.read("a.gfsst"), compress(b"new"));
    folder.run("-d a.gfsst").exits(1, &["a.gfsst: cannot write a: it already exists"]);
    folder.run("-f a -o .").exits(1, &["is a directory"]);
}

#[test]
fn the_input_is_never_the_output_under_any_name() {
    let folder = Folder::with(&[("a", b"precious"), ("b", b"other")]);
    fs::hard_link(folder.path("a"), folder.path("hard")).unwrap();
    symlink("a", folder.path("a.gfsst")).unwrap();
    let commands = [
        "a",
        "a -o a",
        "a -o ./a --rm",
        "a -o hard",
        "-d a -o a",
        "-o a < a",
        "-c a >> a",
        "--train b a -o a",
    ];
    for args in commands {
        folder.shell(&format!("gfsst -f {args}")).exits(1, &["the input itself"]);
    }
    assert_eq!(folder.read("a"), b"precious");
    assert_eq!(folder.names(), ["a", "a.gfsst", "b", "hard"]);
}

#[test]
fn pipes_and_links_that_are_named_as_outputs_are_written_not_replaced() {
    let folder = Folder::with(&[("a", b"data"), ("target", b"old")]);
    let script = "mkfifo pipe; cat pipe > copy & gfsst a -o pipe; wait; test -p pipe
        ln -s target link; gfsst -f a -o link; test -L link";
    folder.shell(script).succeeds();
    assert_eq!(
        [folder.read("copy"), folder.read("target")],
        [compress(b"data"), compress(b"data")]
    );
}

#[test]
fn a_missing_file_or_a_directory_is_reported_and_the_rest_go_on() {
    let folder = Folder::with(&[("a", b"first"), ("b", b"second")]);
    fs::create_dir(folder.path("folder")).unwrap();
    folder.run("a missing folder b").exits(1, &["missing: No such file", "folder: is a directory"]);
    assert_eq!(folder.names(), ["a", "a.gfsst", "b", "b.gfsst", "folder"]);
    let joined =
        folder.run("-dc a.gfsst missing a b.gfsst").exits(1, &["missing: ", "a: not gfsst"]);
    assert_eq!(joined, b"firstsecond");
}

#[test]
fn damaged_or_foreign_input_names_file_cause_and_offset_and_leaves_nothing() {
    let frame = compress(&text(3, 5 << 20));
    let mut flipped = frame.clone();
    flipped[frame.len() - 200] ^= 1;
    let cases = [
        (flipped, "block checksum mismatch".into()),
        (frame[..frame.len() - 1].into(), format!("truncated at byte {}", frame.len() - 1)),
        ([&frame[..], b"junk"].concat(), format!("not gfsst data at byte {}", frame.len())),
        (b"plain text".into(), "not gfsst data at byte 0".into()),
        (Vec::new(), "truncated at byte 0".to_string()),
    ];
    for (bytes, cause) in cases {
        let folder = Folder::with(&[("bad.gfsst", &bytes), ("old", b"old")]);
        for args in ["-d", "-d --rm", "-t", "-q -t", "-df -o old", "-d --range 0: -o part"] {
            let parts = ["gfsst: bad.gfsst: ", "at byte ", &cause];
            folder.run(&format!("{args} bad.gfsst")).exits(1, &parts);
        }
        folder.pipe("-d -o out", &bytes).exits(1, &["standard input: ", &cause]);
        assert_eq!(folder.names(), ["bad.gfsst", "old"]);
        assert_eq!(folder.read("old"), b"old");
    }
}

#[test]
fn a_full_disk_is_an_error_even_for_the_smallest_output() {
    let big = text(4, 300_000);
    let folder = Folder::with(&[("a", b"x"), ("a.gfsst", &compress(b"x")), ("big", &big)]);
    for args in ["-c a", "-dc a.gfsst", "-d --range 0:1 a.gfsst", "-l a.gfsst", "--train -c a"] {
        let script = format!("gfsst {args} > /dev/full");
        folder.shell(&script).exits(1, &["cannot write standard output", "No space left"]);
    }
    folder.shell("trap '' XFSZ; ulimit -f 4; gfsst --rm big").exits(1, &["cannot write big.gfsst"]);
    assert_eq!(folder.names(), ["a", "a.gfsst", "big"]);
}

#[test]
fn rm_removes_an_input_only_for_an_output_file() {
    let folder = Folder::with(&[("a", b"data")]);
    folder.run("--rm -c a").exits(0, &["a: kept"]);
    folder.run("--rm -qc a").succeeds();
    folder.run("--rm -k a -o kept").succeeds();
    folder.run("-k --rm a").succeeds();
    assert_eq!(folder.names(), ["a.gfsst", "kept"]);
    folder.run("-d --rm a.gfsst").succeeds();
    assert_eq!(
        (folder.names(), folder.read("a")),
        (vec!["a".into(), "kept".into()], b"data".into())
    );
}

#[test]
fn decompressing_needs_the_suffix_or_a_named_output() {
    let folder = Folder::with(&[("packed", &compress(b"data")), (".gfsst", &compress(b"data"))]);
    folder
        .run("-d packed .gfsst")
        .exits(1, &["packed: the name does not end in .gfsst", " .gfsst: the"]);
    folder.run("-d packed -o plain").succeeds();
    assert_eq!(folder.read("plain"), b"data");
    folder.run("packed plain -o both").exits(1, &["-o takes one input"]);
}

#[test]
fn any_name_works_and_none_reaches_the_terminal_raw() {
    let folder = Folder::with(&[]);
    let name = OsStr::from_bytes(b"-caf\xE9 \x1B[2J");
    fs::write(folder.path("").join(name), b"data").unwrap();
    Run::of(folder.command("--").arg(name)).succeeds();
    Run::of(folder.command("--").arg(name)).exits(1, &["\\u{1b}[2J.gfsst: it already exists"]);
}
