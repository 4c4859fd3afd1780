//! Terminals, closed pipes and signals.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Child;
use std::ptr::{null, null_mut};
use std::thread::sleep;
use std::time::Duration;

use crate::folder::{Folder, Run, compress, send_signal, text};

/// A new terminal: the user's side, and the program's.
fn terminal() -> (File, File) {
    let (mut user, mut program) = (0, 0);
    // SAFETY: the pointers are valid or null, and on success the descriptors are ours alone.
    let ends = unsafe {
        assert_eq!(libc::openpty(&mut user, &mut program, null_mut(), null(), null()), 0);
        [user, program].map(|descriptor| File::from_raw_fd(descriptor))
    };
    // Copies are closed on exec, so the commands of other tests do not inherit them.
    ends.map(|end| end.try_clone().unwrap()).into()
}

/// What has been shown on a terminal, up to a mark that this writes.
fn screen(mut user: File, mut program: File) -> Vec<u8> {
    program.write_all(b"<end>").unwrap();
    let (mut shown, mut part) = (Vec::new(), [0; 4096]);
    while !shown.ends_with(b"<end>") {
        let len = user.read(&mut part).unwrap();
        shown.extend(&part[..len]);
    }
    shown[..shown.len() - 5].into()
}

#[test]
fn compressed_data_needs_force_to_touch_a_terminal() {
    let folder = Folder::with(&[("a", b"plain"), ("a.gfsst", &compress(b"plain"))]);
    let (mut user, program) = terminal();
    let end = || program.try_clone().unwrap();
    for args in ["", "-c a", "--train -c a"] {
        Run::of(folder.command(args).stdout(end())).exits(1, &["to a terminal", "-f"]);
    }
    for args in ["-d", "-t", "-l", "-d --range 0:1"] {
        Run::of(folder.command(args).stdin(end())).exits(1, &["from a terminal", "-f"]);
    }
    Run::of(folder.command("-dc a.gfsst").stdout(end())).succeeds();
    Run::of(folder.command("-fc a").stdout(end())).succeeds();
    assert!(screen(user.try_clone().unwrap(), end()).starts_with(b"plain\x9FFST"));
    user.write_all(b"\x04").unwrap();
    Run::of(folder.command("-df").stdin(end())).exits(1, &["truncated at byte 0"]);
}

/// Returns once `child` has started to read, by giving it more than a pipe holds.
fn feed(child: &mut Child) {
    child.stdin.as_mut().unwrap().write_all(&text(1, 1_100_000)).unwrap();
}

#[test]
fn long_work_shows_progress_only_where_it_is_wanted() {
    let folder = Folder::with(&[("short", b"data")]);
    let cases = [("-o a", true), ("-q -o b", false), ("", false), ("short", false)];
    std::thread::scope(|scope| {
        for (args, is_shown) in cases {
            let mut command = folder.command(args);
            scope.spawn(move || {
                let (user, program) = terminal();
                command.env("TERM", "xterm").env_remove("NO_COLOR");
                let mut child = command.stderr(program.try_clone().unwrap()).spawn().unwrap();
                if args != "short" {
                    feed(&mut child);
                    sleep(Duration::from_millis(600));
                    feed(&mut child);
                }
                Run(child.wait_with_output().unwrap()).succeeds();
                let shown = String::from_utf8(screen(user, program)).unwrap();
                assert_eq!(
                    (shown.contains("MiB"), !shown.is_empty()),
                    (is_shown, is_shown),
                    "{args}"
                );
            });
        }
    });
}

#[test]
fn it_ends_silently_when_the_reader_closes_the_pipe() {
    let mut noise = vec![0; 3 << 20];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    let folder = Folder::with(&[("a", &noise), ("a.gfsst", &compress(&noise))]);
    for args in ["-c a", "-dc a.gfsst", "-d --range 0: a.gfsst"] {
        let mut child = folder.command(args).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        let run = Run(child.wait_with_output().unwrap());
        assert_eq!((run.0.status.signal(), run.stderr()), (Some(libc::SIGPIPE), String::new()));
    }
}

#[test]
fn a_fatal_signal_is_named_and_leaves_nothing_unless_it_cannot_be_caught() {
    use libc::*;
    let harmless =
        [SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH, SIGXFSZ];
    let signals = (1..32).filter(|signal| !harmless.contains(signal));
    for number in signals.chain([SIGRTMIN(), SIGRTMAX()]) {
        let folder = Folder::with(&[]);
        let mut command = folder.command("-o out");
        let no_core = rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: both calls are async-signal-safe. The first undoes what nohup or `&` has ignored.
        unsafe {
            command.pre_exec(move || {
                signal(number, SIG_DFL);
                setrlimit(RLIMIT_CORE, &no_core);
                Ok(())
            });
        }
        let mut child = command.spawn().unwrap();
        feed(&mut child);
        let temporary = folder.names();
        assert!(matches!(&temporary[..], [name] if name.starts_with(".gfsst-")));
        send_signal(&child, number);
        // This also ends the input, as Ctrl-C does to a pipeline.
        let run = Run(child.wait_with_output().unwrap());
        assert_eq!(run.0.status.signal(), Some(number));
        assert_eq!(folder.names(), if number == SIGKILL { temporary } else { Vec::new() });
        match number {
            SIGKILL | SIGPIPE => assert_eq!(run.stderr(), ""),
            SIGTERM => assert_eq!(run.stderr(), "gfsst: ended by SIGTERM\n"),
            _ => assert!(run.stderr().starts_with("gfsst: ended by "), "{number}"),
        }
    }
}

#[test]
fn what_was_read_from_a_pipe_is_written_before_a_signal_ends_the_command() {
    for (args, signal) in [("", libc::SIGTERM), ("--lines --fast", libc::SIGUSR1)] {
        let folder = Folder::with(&[]);
        let output = File::create(folder.path("out")).unwrap();
        let mut child = folder.command(args).stdout(output).spawn().unwrap();
        feed(&mut child);
        // The pipe stays open, so only the signal can end the command.
        let pipe = child.stdin.take().unwrap();
        let mut unread: libc::c_int = 1;
        while unread > 0 {
            sleep(Duration::from_millis(10));
            // SAFETY: this request writes one `int`.
            assert_eq!(unsafe { libc::ioctl(pipe.as_raw_fd(), libc::FIONREAD, &mut unread) }, 0);
        }
        send_signal(&child, signal);
        let run = Run(child.wait_with_output().unwrap());
        assert_eq!(run.0.status.signal(), Some(signal));
        assert!(run.stderr().starts_with("gfsst: ended by SIG"));
        assert!(folder.run("-dc out").exits(1, &["truncated"]) == text(1, 1_100_000), "{args}");
    }
}

#[test]
fn a_reader_that_has_stalled_does_not_keep_a_signal_from_ending_the_command() {
    let mut child = Folder::with(&[]).command("").spawn().unwrap();
    feed(&mut child);
    send_signal(&child, libc::SIGTERM);
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
}

#[test]
fn a_signal_that_is_ignored_stays_so() {
    let script = "mkfifo pipe; trap '' HUP; gfsst pipe -o out & exec 3> pipe
        kill -HUP $!; echo data >&3; exec 3>&-; wait $!; gfsst -dc out";
    assert_eq!(Folder::with(&[]).shell(script).prints(), "data\n");
}

#[test]
fn an_output_that_appears_meanwhile_is_not_overwritten() {
    let folder = Folder::with(&[]);
    let mut child = folder.command("-o out").spawn().unwrap();
    feed(&mut child);
    std::fs::write(folder.path("out"), b"theirs").unwrap();
    Run(child.wait_with_output().unwrap()).exits(1, &["cannot write out", "exists"]);
    assert_eq!((folder.names(), folder.read("out")), (vec!["out".into()], b"theirs".into()));
}
