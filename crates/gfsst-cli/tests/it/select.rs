//! `--rows` and `--like`.

use gfsst_strings::Strings;

use crate::folder::{Folder, Run};

/// Two columns end to end. The second lacks its last newline.
fn joined() -> Folder {
    let folder = Folder::with(&[
        ("a", b"north\n\n50%\ngate\r\n-x\n"),
        ("b", "caf\u{E9}\nnorth pier".as_bytes()),
    ]);
    let saved = folder.run("--lines -c a b").succeeds();
    Folder::with(&[("ab.gfsst", &saved)])
}

#[test]
fn chosen_rows_come_from_a_file_or_a_pipe_each_with_a_newline() {
    let folder = joined();
    for (flags, expected) in [
        ("--rows 0:2", "north\n\n"),
        ("--rows 3:3", "gate\r\n-x\ncaf\u{E9}\n"),
        ("--rows 5:", "caf\u{E9}\nnorth pier\n"),
        ("--rows 6:99", "north pier\n"),
        ("--rows 2:0", ""),
        ("--rows 7:1", ""),
        ("--like north%", "north\nnorth pier\n"),
        ("--like caf_", "caf\u{E9}\n"),
        ("--like %\\%", "50%\n"),
        ("--like -x", "-x\n"),
        ("--like North", ""),
        ("--like %pier --like 5% --like %0_", "50%\nnorth pier\n"),
        ("--like north% --rows 1:", "north pier\n"),
    ] {
        assert_eq!(folder.run(&format!("-d {flags} ab.gfsst")).prints(), expected, "{flags}");
        assert_eq!(
            folder.pipe(&format!("-d {flags}"), &folder.read("ab.gfsst")).prints(),
            expected,
            "{flags}"
        );
    }
    assert_eq!(folder.names(), ["ab.gfsst"]);
}

#[test]
fn only_what_is_needed_is_read() {
    let text: String = (0..200_000_u64)
        .map(|row| format!("{}\n", row.wrapping_mul(row * 2_654_435_761)))
        .collect();
    let mut saved = Folder::with(&[("a", text.as_bytes())]).run("--lines -c a").succeeds();
    let middle = saved.len() / 2;
    saved[middle] ^= 1;
    let folder = Folder::with(&[("a.gfsst", &saved)]);
    assert!(text.starts_with(&folder.run("-d --rows 0:5000 a.gfsst").prints()));
    folder.run("-d --like %7 a.gfsst").exits(1, &["checksum"]);
}

#[test]
fn what_cannot_be_chosen_from_is_named() {
    let folder = joined();
    folder.run("-d --rows 8:1 ab.gfsst").exits(1, &["row 8 is past the end of its 7 rows"]);
    folder.pipe("-d --like %", &crate::folder::compress(b"north\n")).exits(1, &["--lines"]);
    for flags in [
        "-d --rows 1",
        "-d --rows 1.5:2",
        "-d --rows -1:2",
        "--rows 0:1",
        "-d --rm --like %",
        "-t --like %",
    ] {
        folder.run(&format!("{flags} ab.gfsst")).exits(2, &[]);
    }
    assert_eq!(folder.names(), ["ab.gfsst"]);
}

fn saved(text: &[u8]) -> Vec<u8> {
    Folder::with(&[]).pipe("--lines", text).succeeds()
}

/// Runs `-d` with `flags` on `saved`, as a file and as a pipe.
fn from_file_and_pipe(flags: &str, saved: &[u8]) -> [Run; 2] {
    let folder = Folder::with(&[("a.gfsst", saved)]);
    [folder.run(&format!("-dc {flags} a.gfsst")), folder.pipe(&format!("-d {flags}"), saved)]
}

#[track_caller]
fn assert_prints(flags: &str, saved: &[u8], expected: &str) {
    assert_eq!(from_file_and_pipe(flags, saved).map(Run::prints), [expected; 2], "{flags}");
}

#[test]
fn line_ends_and_byte_order_marks_do_not_change_what_matches() {
    let lines = ["a/1.pdf", "a/2.txt", "", "b", "c\\", "50%", "a/3.pdf"];
    let cases: [(&str, &[usize]); 9] = [
        ("%.pdf", &[0, 6]),
        ("a/%", &[0, 1, 6]),
        ("a/1.pdf", &[0]),
        ("_", &[3]),
        ("b_", &[]),
        ("b_%", &[]),
        ("_a%", &[]),
        ("c\\", &[4]),
        ("%\\%", &[5]),
    ];
    for mark in ["", "\u{FEFF}"] {
        for ends in [["\n", "\n"], ["\r\n", "\r\n"], ["\r\n", "\n"]] {
            let mut stored: Vec<_> =
                lines.iter().zip(ends.iter().cycle()).map(|(a, b)| format!("{a}{b}")).collect();
            stored[0].insert_str(0, mark);
            let joined = saved(stored.concat().as_bytes()).repeat(2);
            for (pattern, rows) in cases {
                let expected: String = rows.iter().map(|&row| &*stored[row]).collect();
                assert_prints(&format!("--like {pattern}"), &joined, &expected.repeat(2));
            }
        }
    }
    let folder = Folder::with(&[("a.gfsst", &saved(b"dos\r\nunix\n"))]);
    assert_eq!(folder.shell("gfsst -d --like \"$(printf '%%\\r')\" a.gfsst").prints(), "dos\r\n");
}

#[test]
fn a_text_in_another_encoding_is_named() {
    let texts: [(&[u8], &str); 5] = [
        (b"\xFF\xFEa\0\n\0b\0\n\0", "UTF-16"),
        (b"\xFE\xFF\0a\0\n\0b\0\n", "UTF-16"),
        (b"\xFF\xFE\0\0a\0\0\0\n\0\0\0", "UTF-32"),
        (b"a\0b\0\n\0", "NUL bytes of UTF-16"),
        (b"a\rb\r", "carriage return alone"),
    ];
    for (text, cause) in texts {
        for flags in ["--like a", "--rows 1:1"] {
            for run in from_file_and_pipe(flags, &saved(text)) {
                assert_eq!(run.exits(1, &[cause]), b"");
            }
        }
    }
    let latin = saved(b"tea\ncaf\xE9\nth\xC3\xA9\n");
    for run in from_file_and_pipe("--like caf\u{E9}", &latin) {
        run.exits(1, &["row 1 is not", "iconv"]);
    }
    assert_prints("--like th\u{E9}", &latin, "th\u{E9}\n");
    assert_prints("--like milk", &latin, "");
}

#[test]
fn all_ways_to_print_agree_on_the_lines() {
    let [a, b, c] = [&b"north\nsouth"[..], b"ern", b" gate\npier"].map(saved);
    // Joined files stand for their texts joined.
    let files = [&a[..], &saved(b""), &b, &c].concat();
    assert_prints("", &files, "north\nsouthern gate\npier");
    assert_prints("--rows 0:", &files, "north\nsouthern gate\npier\n");
    assert_prints("--rows 1:1", &files, "southern gate\n");
    assert_prints("--rows 2:1", &files, "pier\n");
    assert_prints("--like s%gate --like ern", &files, "southern gate\n");

    // Joined columns keep their rows.
    let columns = [a, b, c].map(|saved| Strings::from_bytes(saved).unwrap());
    let column = Strings::concat(&columns).unwrap().to_bytes().unwrap();
    assert_prints("", &column, "north\nsouth\nern\n gate\npier");
    assert_prints("--rows 1:2", &column, "south\nern\n");
    assert_prints("--like s%", &column, "south\n");
}
