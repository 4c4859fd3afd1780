//! What users of zstd and gzip type.

use crate::folder::{Folder, compress, text};

#[test]
fn levels_go_by_number_or_by_name_in_any_case_and_the_last_wins() {
    let folder = Folder::with(&[("a", &text(1, 60_000))]);
    let spellings = [
        (
            "fast",
            &[
                "-1",
                "-2",
                "--fast",
                "--fast=3",
                "--level FAST",
                "-19 -1",
                "--best --fast",
                "-k1v -q",
            ][..],
        ),
        (
            "default",
            &[
                "-0",
                "-3",
                "-6",
                "-8",
                "--backend CPU",
                "--fast -3",
                "--best --level Default",
                "-T1",
            ],
        ),
        (
            "best",
            &[
                "-9",
                "-10",
                "-12",
                "-19",
                "--best",
                "--level=BEST",
                "-1 --best",
                "--fast --best",
                "-z19T1",
            ],
        ),
    ];
    let frames = spellings.map(|(level, spellings)| {
        let frame = folder.run(&format!("--level {level} -c a")).succeeds();
        for args in spellings {
            assert!(folder.run(&format!("{args} -c a")).succeeds() == frame, "{args}");
        }
        frame
    });
    assert!(frames[0] != frames[1] && frames[1] != frames[2]);
    folder.run("-20 a").exits(2, &["-1 to -19"]);
    assert_eq!(folder.pipe("-19 -d", &frames[2]).succeeds(), folder.read("a"));
}

#[test]
fn digits_in_names_and_values_are_not_levels() {
    let folder = Folder::with(&[("-19", b"data"), ("9", b"data")]);
    folder.shell("gfsst -- -19; gfsst 9 -3o12; gfsst 9 -o 7").succeeds();
    assert_eq!(folder.names(), ["-19", "-19.gfsst", "12", "7", "9"]);
    assert_eq!(folder.read("12"), compress(b"data"));
}

#[test]
fn of_z_and_d_the_last_wins() {
    let (folder, frame) = (Folder::with(&[]), compress(b"data"));
    for args in ["-z", "--compress", "-dz"] {
        assert_eq!(folder.pipe(args, b"data").succeeds(), frame);
    }
    assert_eq!(folder.pipe("-z -d", &frame).succeeds(), b"data");
    assert_eq!(folder.pipe("-z -d --range 1:2", &frame).succeeds(), b"at");
    folder.pipe("-d --range 1:2 -z", &frame).exits(2, &[]);
}

#[test]
fn r_converts_the_regular_files_at_any_depth() {
    let folder = Folder::with(&[("outside", b"outside"), ("old.gfsst", &compress(b"old\n"))]);
    let tree = || folder.shell("find d ! -type d | LC_ALL=C sort | xargs").prints();
    let setup = "mkdir -p d/e d/empty; echo a > d/a; echo b > d/e/.b; mv old.gfsst d
        ln -s ../outside d/link; ln -s .. d/e/up; mkfifo d/pipe";
    folder.shell(setup).succeeds();
    folder.run("d").exits(1, &["d: is a directory; use -r"]);
    folder.run("-r d -o one").exits(1, &["-o takes one input"]);
    assert_eq!(folder.shell("gfsst -rqc d outside | gfsst -d").prints(), "a\nb\noutside");

    folder.run("-r --rm d").exits(0, &["d/link: skipped", "d/e/up: skipped", "d/pipe: skipped"]);
    assert_eq!(tree(), "d/a.gfsst d/e/.b.gfsst d/e/up d/link d/old.gfsst d/pipe\n");
    folder.run("-tr d").succeeds();
    assert_eq!(folder.run("-lr d").prints().lines().count(), 4);
    folder.run("-dr --rm d").succeeds();
    assert_eq!(tree(), "d/a d/e/.b d/e/up d/link d/old d/pipe\n");
    assert_eq!(folder.shell("cat d/a d/e/.b d/old").prints(), "a\nb\nold\n");

    assert_eq!(folder.pipe("-r d/empty", b"not read").succeeds(), b"");
    folder.run("-qr --train d -o table").succeeds();
    folder.shell("gfsst -rc d/e > d/e/all").exits(0, &["d/e/all: skipped"]);
    assert_eq!(folder.read("d/e/all"), compress(b"b\n"));
}

#[test]
fn the_man_page_has_every_flag_and_example_of_the_help() {
    let folder = Folder::with(&[]);
    let page = folder.run("--man").prints().replace("\\-", "-");
    assert!(page.contains(".TH gfsst 1") && page.contains(".SH EXAMPLES"));
    let help = folder.run("--help").prints();
    let flags = help.split([' ', '\n', '[']).filter(|word| word.starts_with("--"));
    let examples = help.lines().filter_map(|line| line.strip_prefix("  gfsst "));
    assert!(flags.clone().count() > 20 && examples.clone().count() > 5);
    for part in flags.chain(examples) {
        assert!(page.contains(part), "{part}");
    }
}
