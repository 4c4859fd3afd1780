//! `--grep`, beside the real `grep -E`.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;

use gfsst_strings::{Options, Strings};

use crate::folder::{Folder, Run, compress, text};

fn saved_lines(text: &[u8]) -> Vec<u8> {
    gfsst_strings::lines::compress(text, Vec::new(), &Options::default()).unwrap()
}

/// `text` as frames, as saved lines, and as joins whose files meet within lines.
fn forms(text: &[u8]) -> [Vec<u8>; 4] {
    let (first, rest) = text.split_at(text.len() / 3);
    let (second, third) = rest.split_at(rest.len() / 2);
    [
        compress(text),
        saved_lines(text),
        [compress(first), saved_lines(second), compress(third)].concat(),
        [saved_lines(first), saved_lines(second), compress(third)].concat(),
    ]
}

/// The exit code and the output.
fn outcome(run: Run) -> (Option<i32>, String) {
    (run.0.status.code(), run.0.stdout.escape_ascii().to_string())
}

/// Holds each search, from a file and a pipe of each form of `text`, to `grep` in that `locale`.
#[track_caller]
fn assert_like_grep(text: &[u8], locale: &str, searches: &[(&str, &str)]) {
    let [a, b, c, d] = forms(text);
    let folder = Folder::with(&[("text", text), ("a", &a), ("b", &b), ("c", &c), ("d", &d)]);
    for (flags, pattern) in searches {
        let expected =
            folder.shell(&format!("LC_ALL={locale} grep -aE {flags} -e '{pattern}' text"));
        assert_eq!(expected.stderr(), "");
        let expected = outcome(expected);
        for name in ["a", "b", "c", "d"] {
            let ours = format!("gfsst {flags} --grep '{pattern}'");
            for script in [format!("{ours} {name}"), format!("cat {name} | {ours} -T3")] {
                let run = folder.shell(&script);
                assert_eq!(run.stderr(), "", "{script}");
                assert!(outcome(run) == expected, "{script}");
            }
        }
    }
}

#[test]
fn lines_and_exit_codes_are_those_of_grep() {
    let text = "north gate\n\n-x 50%\nCaf\u{C9} 7\nnul\0byte\n\nSouth Gate 1234\ncaf\u{E9}";
    let searches = [
        ("", "gate"),
        ("-n", ""),
        ("--count", ""),
        ("-n", "^$"),
        ("-in", "gate$"),
        ("-i", "^caf\u{E9}"),
        ("-n", "^caf.$"),
        ("", "-x"),
        ("", "[0-9]{2,}|byte"),
        ("", "\\<[A-Z][a-z]+\\>"),
        ("", "north\n7$"),
        ("", "gate[[:space:]]+-x"),
        ("--count", "harbour"),
        ("-n --count", "a"),
        ("-q", "gate"),
        ("-q", "harbour"),
    ];
    assert_like_grep(text.as_bytes(), "C.UTF-8", &searches);
    for text in ["", "\n", "a", "\n\na\n\n"] {
        assert_like_grep(text.as_bytes(), "C", &[("-n", ""), ("--count", "^$"), ("", "a")]);
    }
}

#[test]
fn lines_that_cross_blocks_and_pieces_are_whole() {
    let long = [&b"start "[..], &b"-".repeat(600_000), b" end\n"].concat();
    // Newlines fall on both sides of where the first piece ends.
    let text =
        [&text(1, (256 << 10) - 1), &b"\n\n"[..], &text(2, 300_000), &long, &text(3, 500_000)];
    let searches =
        [("-n", ""), ("-n", "start -+ end$|^$"), ("-n", "gate pier"), ("--count", "^[a-n]+ [0-9]")];
    assert_like_grep(&text.concat(), "C", &searches);
}

#[test]
fn long_lines_among_many_short_ones_stay_in_order() {
    let long = [&b"gate ".repeat(4000)[..], b"\n"].concat().repeat(150);
    let text = [text(1, 400_000), long, text(2, 400_000)].concat();
    assert_like_grep(&text, "C", &[("-n", "gate")]);
}

#[test]
fn bytes_that_are_not_utf8_match_as_in_the_c_locale() {
    let latin = b"tea\ncaf\xE9 noir\n\xFF\xE9\x80\nth\xC3\xA9\n";
    let searches = [("-n", "caf. noir"), ("", "f[^ ]+ n"), ("--count", "^.*$"), ("", "th\u{E9}")];
    assert_like_grep(latin, "C", &searches);
    for form in forms(&latin.repeat(3)) {
        Folder::with(&[]).pipe("--grep caf\u{E9}", &form).exits(2, &["line 2 is not", "iconv"]);
    }
}

#[test]
fn line_ends_and_byte_order_marks_do_not_change_what_matches() {
    let lines = ["\u{FEFF}a.pdf\r\n", "b.pdf\n", "\r\n", "c\r\n", "\u{FEFF}a\\r\r\n"];
    let cases: [(&str, &[usize]); 9] = [
        ("pdf$", &[0, 1]),
        ("^a", &[0, 4]),
        ("^$", &[2]),
        ("^.$", &[3]),
        ("\\s", &[]),
        ("\\\\r$", &[4]),
        ("f\\r$", &[0]),
        ("[^\\r]$", &[1]),
        ("^\\x{FEFF}", &[0, 4]),
    ];
    for form in forms(lines.concat().as_bytes()) {
        for (pattern, rows) in cases {
            let expected: String = rows.iter().map(|&row| lines[row]).collect();
            let run = Folder::with(&[]).pipe(&format!("--grep {pattern}"), &form);
            assert_eq!(run.exits(rows.is_empty().into(), &[]), expected.as_bytes(), "{pattern}");
        }
    }
    let others: [(&[u8], &str); 2] =
        [(b"\xFF\xFEa\0\n\0b\0\n\0", "UTF-16"), (b"a\rb\r", "carriage return alone")];
    for (text, cause) in others {
        for form in [compress(text), saved_lines(text)] {
            assert_eq!(Folder::with(&[]).pipe("--grep a", &form).exits(2, &[cause]), b"");
        }
    }
}

#[test]
fn several_files_are_named_and_one_that_fails_stops_no_other() {
    let folder = Folder::with(&[]);
    let script = "mkdir -p plain/logs packed/logs; cd plain/logs; printf 'gate\\npier' > a.gfsst; \
                  echo pier > b.gfsst; gfsst < a.gfsst > ../../packed/logs/a.gfsst; \
                  gfsst --lines < b.gfsst > ../../packed/logs/b.gfsst";
    folder.shell(script).succeeds();
    for rest in [
        "pier logs/a.gfsst logs/b.gfsst",
        "gate -n logs/b.gfsst - < logs/a.gfsst",
        "gate --count logs/a.gfsst logs/b.gfsst",
        "dock logs/a.gfsst logs/b.gfsst",
        "pier logs/a.gfsst missing logs/b.gfsst",
        "dock --count missing logs/b.gfsst",
        "pier -q missing logs/b.gfsst",
        "gate -r logs",
        "'(' logs/a.gfsst",
    ] {
        let ours = folder.shell(&format!("cd packed; gfsst --grep {rest}"));
        let theirs = folder.shell(&format!("cd plain; grep -E {rest}"));
        assert_eq!(ours.stderr().contains("missing"), rest.contains("missing"), "{rest}");
        assert_eq!(outcome(ours), outcome(theirs), "{rest}");
    }
    assert_eq!(folder.run("-dc --grep ^g --grep r$ packed/logs/a.gfsst").prints(), "gate\npier\n");
}

#[test]
fn what_cannot_be_searched_is_named() {
    let column =
        |rows| Strings::encode_iter(rows, &Options::default()).unwrap().to_bytes().unwrap();
    let (null, newline) = (column([Some("a"), None]), column([Some("a"), Some("a\nb")]));
    let frame = compress(b"a\n");
    let folder =
        Folder::with(&[("a", &frame), ("text", b"a\n"), ("null", &null), ("two", &newline)]);
    for (flags, cause) in [
        ("--grep ( a", "unclosed group"),
        ("--grep a text", "not"),
        ("--grep a null", "has a null"),
        ("--grep a two", "newline within a row"),
        ("--grep a -c a", "--count"),
        ("--grep a -v a", "no -v"),
        ("--grep a -o b a", "no -o"),
        ("--grep a --rm a", "--rm"),
        ("--grep a -d --like a a", "--like"),
        ("-n a", "--grep"),
    ] {
        assert_eq!(folder.run(flags).exits(2, &[cause]), b"", "{flags}");
    }
    folder.shell("gfsst --grep a a >> a").exits(2, &["the input itself"]);
    folder.shell("gfsst --grep a a > /dev/full").exits(2, &["cannot write"]);
    assert_eq!(folder.read("a"), frame);
}

#[test]
fn damage_is_reported_after_the_lines_before_it() {
    let text = text(4, 3 << 20);
    let mut frame = compress(&text);
    let cut = frame[..frame.len() / 2].to_vec();
    frame[cut.len()] ^= 1;
    for (bytes, cause) in [(cut, "truncated"), (frame, "checksum")] {
        let folder = Folder::with(&[("a", &bytes)]);
        for run in [folder.run("--grep ^ a"), folder.pipe("--grep ^", &bytes)] {
            let printed = run.exits(2, &[cause]);
            assert!(
                printed.len() > 1 << 20 && printed.ends_with(b"\n") && text.starts_with(&printed)
            );
        }
    }
}

#[test]
fn lines_come_as_they_arrive_and_a_closed_pipe_ends_the_search() {
    let folder = Folder::with(&[]);
    let mut child = folder.command("--grep gate").spawn().unwrap();
    let (mut stdin, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    stdin.write_all(&compress(b"pier\nnorth gate\n")).unwrap();
    assert_eq!(BufReader::new(stdout).lines().next().unwrap().unwrap(), "north gate");
    stdin.write_all(&compress(b"south gate\n")).unwrap();
    let ended = child.wait_with_output().unwrap();
    assert_eq!((ended.status.signal(), &ended.stderr[..]), (Some(libc::SIGPIPE), &b""[..]));
}
