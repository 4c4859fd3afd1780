//! Outputs that must not be replaced, written to or opened wider.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use crate::folder::{Folder, compress};

#[test]
fn a_name_for_an_open_file_is_written_where_the_shell_would_write() {
    let folder = Folder::with(&[("a", b"data")]);
    let redirections = [
        ("/dev/stdout", 1),
        ("/dev/stderr", 2),
        ("/dev/fd/7", 7),
        ("/proc/self/fd/7", 7),
        ("link", 7),
        ("log", 1),
    ];
    let expected = [b"before\n", &compress(b"data")[..], b"after\n"].concat();
    folder.shell("ln -s /dev/fd/7 link").succeeds();
    for (name, fd) in redirections {
        for force in ["", "-f"] {
            let command = format!("gfsst -q --rm {force} a -o {name}");
            let scripts = [
                format!("echo before > log; {command} {fd}>> log; echo after >> log"),
                format!("{{ echo before >&{fd}; {command}; echo after >&{fd}; }} {fd}> log"),
            ];
            for script in scripts {
                folder.shell(&script).succeeds();
                assert_eq!(folder.read("log"), expected, "{script}");
            }
        }
    }
    let script = "echo before > log; exec 7>> log; gfsst a -o /proc/$$/fd/7; echo after >&7";
    folder.shell(script).succeeds();
    assert_eq!(folder.read("log"), expected);
    folder.shell("gfsst -f a -o /dev/stdin < log").exits(1, &["cannot write /dev/stdin"]);
    assert_eq!((folder.read("log"), folder.read("a")), (expected, b"data".into()));
}

#[test]
fn no_input_is_written_to_by_any_name_or_redirection() {
    let frame = compress(b"data");
    let folder = Folder::with(&[("a", b"first"), ("b", b"second"), ("z.gfsst", &frame)]);
    folder.shell("gfsst --train a -o table; ln b hard; ln -s b soft; mkfifo pipe").succeeds();
    let contents = || ["a", "b", "z.gfsst", "table"].map(|name| folder.read(name));
    let before = (folder.names(), contents());
    let commands = [
        "-c a b >> b",
        "-c a soft >> hard",
        "-c a - < b >> b",
        "b - < a >> b",
        "-c a b 1<> b",
        "b -o /dev/stdout >> b",
        "b -o /dev/fd/7 7>> hard",
        "-l z.gfsst >> z.gfsst",
        "-l --json z.gfsst >> z.gfsst",
        "-dc z.gfsst b >> b",
        "-d --range 0: z.gfsst >> z.gfsst",
        "--train -c a b >> b",
        "--table table a -o table",
        "--table table -c a >> table",
        "pipe -o pipe",
    ];
    for args in commands {
        folder.shell(&format!("gfsst -f {args}")).exits(1, &["the output is the input itself"]);
        assert_eq!((folder.names(), contents()), before, "{args}");
    }
    for args in ["-v b 2>> b", "-c a b >> b 2>&1", "-tv z.gfsst 2>> z.gfsst"] {
        // With no terminal, there is nowhere for the message to go.
        folder.shell(&format!("setsid -w gfsst {args}")).exits(1, &[]);
        assert_eq!((folder.names(), contents()), before, "{args}");
    }
}

#[test]
fn the_output_of_one_input_does_not_replace_another() {
    let folder = Folder::with(&[("a", b"plain"), ("a.gfsst", b"precious")]);
    folder.run("-f a a.gfsst").exits(1, &["a: cannot write a.gfsst: the output is the input"]);
    assert_eq!(folder.read("a.gfsst"), b"precious");
    assert_eq!(folder.read("a.gfsst.gfsst"), compress(b"precious"));
}

#[test]
fn overwriting_never_widens_access() {
    let folder = Folder::with(&[("a", b"data"), ("a.gfsst", b""), ("z", &compress(b"data"))]);
    let cases = [
        ("-o a.gfsst < a", 0o600, 0o600),
        ("-o a.gfsst < a", 0o777, 0o644),
        ("-o a.gfsst < a", 0o440, 0o440),
        ("a", 0o600, 0o600),
        ("a", 0o777, 0o664),
        ("-d z -o a.gfsst", 0o640, 0o640),
        ("-d --range 0:1 z -o link", 0o600, 0o600),
        ("--train a -o a.gfsst", 0o600, 0o600),
    ];
    folder.shell("chmod 664 a z; ln -s a.gfsst link").succeeds();
    for (args, before, after) in cases {
        fs::set_permissions(folder.path("a.gfsst"), PermissionsExt::from_mode(before)).unwrap();
        folder.shell(&format!("umask 022; gfsst -f {args}")).succeeds();
        assert_eq!(folder.mode("a.gfsst"), after, "{args} over {before:o}");
    }

    // Root can put the old file in another group, whose rights the input's group must not gain.
    let group = || folder.path("a.gfsst").metadata().unwrap().gid();
    let ours = group();
    let is_foreign = chown(folder.path("a.gfsst"), None, Some(ours + 1)).is_ok();
    folder.shell("chmod 640 a.gfsst; umask 022; gfsst -f -o a.gfsst < a").succeeds();
    assert_eq!((folder.mode("a.gfsst"), group()), (0o640, ours + u32::from(is_foreign)));
    folder.run("-f a").succeeds();
    assert_eq!((folder.mode("a.gfsst"), group()), (if is_foreign { 0o600 } else { 0o640 }, ours));
}

#[test]
fn an_access_control_list_is_kept_or_leaves_only_the_owner_access() {
    use rustix::fs::{XattrFlags, getxattr, setxattr};

    // After its version, a list has a tag, rights and an ID for each of: the owner, user 12, the
    // group, the mask and the others. The mode shows this one as 640, though the group may not read.
    let entries = [(1, 6, !0), (2, 4, 12), (4, 0, !0), (16, 4, !0), (32, 0, !0)];
    let words =
        entries.into_iter().flat_map(|(tag, rights, id): (u32, u32, u32)| [tag | rights << 16, id]);
    let list: Vec<u8> = [2].into_iter().chain(words).flat_map(u32::to_le_bytes).collect();
    let name = "system.posix_acl_access";
    let folder = Folder::with(&[("a", b"data"), ("b", b"data")]);
    let has_list = |file| {
        let mut found = [0; 100];
        getxattr(folder.path(file), name, &mut found).is_ok_and(|len| found[..len] == list)
    };
    setxattr(folder.path("a"), name, &list, XattrFlags::empty()).unwrap();
    for args in ["a", "-f a", "-f -o a.gfsst < b"] {
        folder.shell(&format!("umask 022; gfsst {args}")).succeeds();
        assert!(has_list("a.gfsst"), "{args}");
    }
    folder.run("-f b -o a.gfsst").succeeds();
    assert_eq!((folder.mode("a.gfsst"), has_list("a.gfsst")), (0o600, false));
}

#[test]
fn rm_keeps_a_link_and_what_it_points_to() {
    let folder = Folder::with(&[("a", b"data")]);
    folder.shell("ln -s a l; gfsst --rm l").exits(0, &["l: kept"]);
    assert_eq!(folder.names(), ["a", "l", "l.gfsst"]);
    assert_eq!(folder.read("l.gfsst"), compress(b"data"));
}

#[test]
fn a_chosen_link_is_never_replaced() {
    let folder = Folder::with(&[("a", b"data")]);
    folder.shell("ln -s new link; gfsst -f a -o link; test -L link").succeeds();
    assert_eq!(folder.read("new"), compress(b"data"));
    folder.shell("ln -s loop loop; gfsst -f a -o loop").exits(1, &["cannot write loop"]);
    assert!(folder.path("loop").is_symlink());
}
