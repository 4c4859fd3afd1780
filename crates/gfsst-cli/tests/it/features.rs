//! What each flag does.

use gfsst_pipeline::{Backend, CompressOptions, Compressor, Level, SymbolTable};
use serde_json::{Value, json};

use crate::folder::{Folder, compress, text};

fn compress_with(options: CompressOptions, data: &[u8]) -> Vec<u8> {
    Compressor::new(Backend::Cpu, &options).unwrap().compress(data).unwrap()
}

#[test]
fn any_bytes_come_back_unchanged() {
    let utf16: Vec<u8> = "\u{FEFF}naïve\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let every_byte: Vec<u8> = (0..=255).cycle().take(70_000).collect();
    for data in [&b""[..], b"\xEF\xBB\xBFa\r\nb\rc\n\x1A\0", b"caf\xE9", &utf16, &every_byte] {
        let folder = Folder::with(&[("a", data)]);
        folder.shell("gfsst --rm a; gfsst -d a.gfsst").succeeds();
        assert_eq!(folder.read("a"), data);
    }
}

#[test]
fn files_and_pipes_give_the_bytes_of_the_library_under_every_option() {
    // Long enough to be mapped in several steps, with an end that is read.
    let data = text(1, (8 << 20) + 12_345);
    let folder = Folder::with(&[("a", &data)]);
    let options = CompressOptions::default;
    let cases = [
        ("", options()),
        ("--level fast -T 1", options().with_level(Level::Fast)),
        ("--level fast --level best -T3", options().with_level(Level::Best)),
        ("--segment-size 1M --backend cpu", options().with_segment_size(1 << 20)),
        ("--segment-size 3000000", options().with_segment_size(3_000_000)),
    ];
    for (args, options) in cases {
        let expected = compress_with(options, &data);
        assert!(folder.run(&format!("{args} -c a")).succeeds() == expected, "{args}");
        assert!(folder.pipe(args, &data).succeeds() == expected, "{args}");
    }
}

#[test]
fn a_file_that_hides_its_length_is_read_to_its_end() {
    let found = Folder::with(&[]).shell("gfsst -c /proc/version | gfsst -d").succeeds();
    assert_eq!(found, std::fs::read("/proc/version").unwrap());
    for path in ["/proc/version", "/sys/devices/system/cpu/online"] {
        let table = SymbolTable::train(&std::fs::read(path).unwrap(), Level::Default);
        assert_eq!(
            Folder::with(&[]).run(&format!("--train -c {path}")).succeeds(),
            table.to_bytes()
        );
    }
}

#[test]
fn joined_outputs_are_one_file() {
    let folder = Folder::with(&[("a", b"one "), ("b", b""), ("c", b"two")]);
    folder.shell("gfsst -c a b c > all.gfsst; gfsst -t all.gfsst").succeeds();
    assert_eq!(folder.run("-dc all.gfsst all.gfsst").prints(), "one twoone two");
    assert_eq!(folder.names(), ["a", "all.gfsst", "b", "c"]);
}

#[test]
fn a_range_is_read_from_a_file_or_a_pipe() {
    let data = text(2, 900_000);
    let file = [compress(&data[..1000]), compress(&data[1000..])].concat();
    let folder = Folder::with(&[("a.gfsst", &file)]);
    let cases = [
        ("0:0", 0..0),
        ("990:20", 990..1010),
        ("1K:600KiB", 1024..601 * 1024),
        ("899990:1G", 899_990..900_000),
        ("5:", 5..900_000),
        ("900000:1", 0..0),
    ];
    for (range, expected) in cases {
        let args = format!("-d --range {range}");
        assert!(folder.run(&format!("{args} a.gfsst")).succeeds() == data[expected.clone()]);
        assert!(folder.pipe(&args, &file).succeeds() == data[expected]);
    }
    folder.run("-d --range 7:3 a.gfsst -o part").succeeds();
    assert_eq!(folder.read("part"), data[7..10]);
    folder.run("-d --range 900001:1 a.gfsst").exits(1, &["past the end of its 900000 bytes"]);
    assert_eq!(folder.names(), ["a.gfsst", "part"]);
}

#[test]
fn standard_output_gets_every_intact_block_before_a_fault() {
    let data = text(6, 5_000_000);
    let frame = compress(&data);
    let at = frame.len() * 99 / 100;
    let mut flipped = frame.clone();
    flipped[at] ^= 1;
    let intact = &data[..gfsst_testkit::decoded_len_within(&frame, at)];
    assert!(intact.len() > 4_800_000);
    for (bytes, cause) in [(&frame[..at], "truncated"), (&flipped, "block checksum mismatch")] {
        let folder = Folder::with(&[("a.gfsst", bytes)]);
        assert!(folder.run("-dc a.gfsst").exits(1, &[cause]) == intact);
        assert!(folder.pipe("-d", bytes).exits(1, &[cause]) == intact);
    }
}

#[test]
fn a_table_is_trained_once_and_used_again() {
    let (first, second) = (text(3, 50_000), text(4, 30_000));
    let folder = Folder::with(&[("a", &first), ("b", &second), ("empty", b"")]);
    folder.run("--train --level fast -o table a b").succeeds();
    let table = SymbolTable::train(&[&first[..], &second].concat(), Level::Fast);
    assert_eq!(folder.read("table"), table.to_bytes());
    let long = text(5, 1_200_000);
    std::fs::write(folder.path("long"), &long).unwrap();
    let expected = SymbolTable::train(&long, Level::Fast).to_bytes();
    assert_eq!(folder.shell("gfsst --train -1c long; rm long").succeeds(), expected);
    assert_eq!(folder.pipe("--train -1c", &long).succeeds(), expected);
    assert_eq!(folder.run("--train -c a").succeeds(), folder.pipe("--train -c", &first).succeeds());

    let frame = folder.run("--table table -c b").succeeds();
    assert_eq!(frame, compress_with(CompressOptions::default().with_table(table), &second));
    let restored = folder.pipe("-d --table missing", &frame);
    assert_eq!(restored.exits(0, &["cannot load the table missing"]), second);

    folder.run("--table a b").exits(1, &["cannot load the table a: not gfsst data"]);
    folder.run("--train a").exits(1, &["needs -o"]);
    folder.run("--train empty -o none").exits(1, &["nothing to train on"]);
    folder.run("--train a missing -o none").exits(1, &["missing: No such file"]);
    assert_eq!(folder.names(), ["a", "b", "empty", "table"]);
}

/// Two frames of 2 and 1 segments, under a table with symbols that a terminal would obey.
fn listed_file() -> Vec<u8> {
    let table = SymbolTable::from_symbols([&b"\xFF"[..], b"\"\n", b"\x1B[2J"]).unwrap();
    let options = CompressOptions::default().with_table(table).with_segment_size(1024);
    [512, 256].map(|count| compress_with(options.clone(), &b"\x1B[2J".repeat(count))).concat()
}

#[test]
fn the_listing_gives_frames_segments_ratio_and_escaped_symbols() {
    let folder = Folder::with(&[("a.gfsst", &listed_file())]);
    let heading = "  Frames  Segments     Compressed   Decompressed   Ratio  File\n";
    let row = "       2         3           1232           3072   2.494  a.gfsst\n";
    assert_eq!(folder.run("-l a.gfsst a.gfsst").prints(), [heading, row, row].concat());
    assert!(folder.pipe("-l", &listed_file()).prints().ends_with("2.494  standard input\n"));

    let verbose = folder.run("-lv a.gfsst").prints();
    let last =
        "segment 2 (frame 1): 1024 bytes at 2048, stored as 336 at 800, ratio 3.048, 3 symbols\n";
    assert!(
        verbose.ends_with(&[last, r#"  0:"\xff" 1:"\"\n" 2:"\x1b[2J""#, "\n"].concat()),
        "{verbose}"
    );
}

#[test]
fn the_json_listing_is_one_document_whatever_fails() {
    let folder = Folder::with(&[("a.gfsst", &listed_file()), ("plain", b"text")]);
    let printed = folder.run("-l --json plain a.gfsst").exits(1, &["plain: not gfsst data"]);
    let expected = json!([{
        "file": "a.gfsst", "frames": 2, "segments": 3,
        "compressed_bytes": 1232, "decompressed_bytes": 3072, "ratio": 3072.0 / 1232.0,
    }]);
    assert_eq!(serde_json::from_slice::<Value>(&printed).unwrap(), expected);

    let verbose: Value =
        serde_json::from_slice(&folder.run("-lv --json a.gfsst").succeeds()).unwrap();
    let expected = json!({
        "frame": 1, "compressed_offset": 800, "compressed_bytes": 336,
        "decompressed_offset": 2048, "decompressed_bytes": 1024,
        "symbols": [r"\xff", r#"\"\n"#, r"\x1b[2J"],
    });
    assert_eq!(verbose[0]["segment_list"][2], expected);
}

#[test]
fn verbose_gives_sizes_and_phases_and_the_later_of_v_and_q_wins() {
    let folder = Folder::with(&[("a", &text(5, 100_000))]);
    let phases = ["table generation", "precomputation", "encoding", "postprocessing", "GB/s"];
    folder.run("-qv a").exits(0, &phases);
    let sizes = format!("a.gfsst: 100000 bytes, {} compressed", folder.read("a.gfsst").len());
    assert!(folder.run("-tv a.gfsst").exits(0, &[&sizes, "decoding"]).is_empty());
    folder.run("-tvq a.gfsst").succeeds();
}

#[test]
fn bad_arguments_are_explained_and_touch_nothing() {
    let folder = Folder::with(&[("a", b"data")]);
    let cases = [
        ("--segment-size 1023", 1, "outside 1 KiB to 256 MiB"),
        ("--segment-size 257M", 1, "outside 1 KiB to 256 MiB"),
        ("-T 5000", 1, "over the limit"),
        ("--segment-size big", 2, "not a size"),
        ("--level 9", 2, "fast, default, best"),
        ("-d --range 5", 2, "OFFSET:LENGTH"),
        ("-d --range 0.5:1.5", 2, "not a whole number of bytes"),
        ("-d --range 0:1.000", 2, "ambiguous"),
        ("-d --range 0:1 --rm", 2, "cannot be used with"),
        ("--range 0:1", 2, "--decompress"),
        ("--json", 2, "--list"),
        ("-c -o out", 2, "cannot be used with"),
    ];
    for (args, code, message) in cases {
        folder.run(&format!("{args} a")).exits(code, &[message]);
    }
    assert_eq!(folder.names(), ["a"]);
}

#[test]
fn help_has_examples_and_shells_have_completions() {
    let folder = Folder::with(&[]);
    assert!(folder.run("--help").prints().contains("Examples:\n  gfsst a.txt"));
    assert_eq!(
        folder.run("--version").prints(),
        concat!("gfsst ", env!("CARGO_PKG_VERSION"), "\n")
    );
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        assert!(folder.run(&format!("--completions {shell}")).prints().contains("segment-size"));
    }
}
