//! `--lines`, and the files that it makes.

use gfsst_strings::{Options, Strings};
use serde_json::{Value, json};

use crate::folder::{Folder, compress, text};

#[test]
fn any_text_comes_back_from_files_and_pipes() {
    let inputs: [&[u8]; 5] = [b"", b"\n", b"\xEF\xBB\xBFa\r\nb\r\n", b"a\n\nb", &text(1, 300_000)];
    for input in inputs {
        let folder = Folder::with(&[("a", input)]);
        folder.run("--lines --rm a").succeeds();
        let saved = folder.read("a.gfsst");
        assert!(folder.pipe("--lines -T 3", input).succeeds() == saved);
        assert!(folder.pipe("--lines -d", &saved.repeat(2)).succeeds() == input.repeat(2));
        folder.run("-t a.gfsst").succeeds();
        folder.run("-d a.gfsst").succeeds();
        assert!(folder.read("a") == input);
    }
}

#[test]
fn the_listing_shows_the_encodings() {
    let folder = Folder::with(&[("a", &b"north\n".repeat(1000))]);
    folder.run("--lines a").succeeds();
    let listing = "  Frames  Segments     Compressed   Decompressed   Ratio  File
       0         1            240           6000  25.000  a.gfsst (strings, 1000 rows)
part 0: constant, 1000 rows, 0 nulls, 1 values, 6000 bytes stored as 128, ratio 46.875
";
    assert_eq!(folder.run("-lv a.gfsst").prints(), listing);
    let piped = folder.pipe("-lv", &folder.read("a.gfsst")).prints();
    assert_eq!(piped, listing.replace("a.gfsst", "standard input"));

    let listed: Value =
        serde_json::from_slice(&folder.run("-lv --json a.gfsst").succeeds()).unwrap();
    let expected = json!([{
        "file": "a.gfsst", "kind": "strings", "frames": 0, "segments": 1, "rows": 1000,
        "compressed_bytes": 240, "decompressed_bytes": 6000, "ratio": listed[0]["ratio"],
        "part_list": [{
            "encoding": "constant", "rows": 1000, "nulls": 0, "values": 1,
            "compressed_bytes": 128, "decompressed_bytes": 6000,
        }],
    }]);
    assert_eq!(listed, expected);
}

#[test]
fn faults_are_named_and_leave_no_output() {
    let saved = Folder::with(&[]).pipe("--lines", &text(1, 100_000)).succeeds();
    let mut flipped = saved.clone();
    flipped[10_000] ^= 1;
    let nulls = Strings::encode_iter([Some("a"), None], &Options::default()).unwrap();
    let folder = Folder::with(&[
        ("cut.gfsst", &saved[..saved.len() - 1]),
        ("flipped.gfsst", &flipped),
        ("nulls.gfsst", &nulls.to_bytes().unwrap()),
    ]);
    for flags in ["-t", "-d --rm"] {
        folder
            .run(&format!("{flags} cut.gfsst flipped.gfsst"))
            .exits(1, &["truncated", "checksum mismatch"]);
    }
    folder.run("-l cut.gfsst").exits(1, &["truncated"]);
    folder.run("-t nulls.gfsst").succeeds();
    folder.run("-d --rm nulls.gfsst").exits(1, &["has a null"]);
    folder.run("-d --range 0:1 nulls.gfsst").exits(1, &["holds lines"]);
    folder.run("--lines --segment-size 1M cut.gfsst").exits(2, &["cannot be used with"]);
    assert_eq!(folder.names(), ["cut.gfsst", "flipped.gfsst", "nulls.gfsst"]);
}

#[test]
fn any_join_of_lines_and_frames_is_decompressed_and_tested() {
    let long = text(2, 200_000);
    let texts: [&[u8]; 3] = [b"", b"no newline", &long];
    let folder = Folder::with(&[]);
    let mut files = Vec::new();
    for text in texts {
        files.extend([(text, compress(text)), (text, folder.pipe("--lines", text).succeeds())]);
    }
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..8 {
        let chosen: Vec<_> = (0..6).map(|_| rng.choice(&files).unwrap()).collect();
        let expected: Vec<u8> = chosen.iter().flat_map(|file| file.0).copied().collect();
        let joined: Vec<u8> = chosen.iter().flat_map(|file| &file.1).copied().collect();
        assert!(folder.pipe("-d", &joined).succeeds() == expected);
        Folder::with(&[("a.gfsst", &joined)]).run("-t a.gfsst").succeeds();
        let fault = format!("truncated at byte {}", joined.len() - 1);
        folder.pipe("-t", &joined[..joined.len() - 1]).exits(1, &[&fault]);
    }

    let script =
        "echo old | gfsst --lines > p; echo new | gfsst >> p; dd bs=7 status=none < p | gfsst -d";
    assert_eq!(folder.shell(script).prints(), "old\nnew\n");
    for flags in ["-l", "-d --like %"] {
        folder.run(&format!("{flags} p")).exits(1, &["joins a file from --lines"]);
    }
    // A frame without its end stays an error, whatever follows it.
    let (frame, lines) = (&files[2].1, &files[3].1);
    folder.pipe("-t", &[&frame[..frame.len() - 32], lines].concat()).exits(1, &["truncated"]);
}

#[test]
fn quick_rows_keeps_to_other_encodings() {
    let paths: String =
        (0..20_000).map(|row| format!("/usr/share/harbour/north/gate/{row:07}.txt\n")).collect();
    let folder = Folder::with(&[]);
    for (flags, has_edits) in [("--lines", true), ("--lines --quick-rows", false)] {
        let file = folder.pipe(flags, paths.as_bytes()).succeeds();
        let listing = folder.pipe("-lv", &file).prints();
        assert_eq!(listing.contains("edits") || listing.contains("packed"), has_edits, "{listing}");
    }
}
