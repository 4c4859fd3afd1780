//! `--rows` and `--like`.

use crate::folder::Folder;

/// Two columns end to end, neither with a last newline.
fn joined() -> Folder {
    let folder = Folder::with(&[
        ("a", b"north\n\n50%\ngate\r\n-x"),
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
