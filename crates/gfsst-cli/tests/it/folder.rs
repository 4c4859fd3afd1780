//! A scratch folder in which to run the command.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};

pub const GFSST: &str = env!("CARGO_BIN_EXE_gfsst");

/// Seeded lines of words.
pub fn text(seed: u64, len: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let words = ["north ", "gate ", "harbour ", "pier ", "slowly ", "the ", "deposits\n", "42, "];
    std::iter::repeat_with(|| words[rng.usize(..words.len())].bytes()).flatten().take(len).collect()
}

pub fn compress(data: &[u8]) -> Vec<u8> {
    gfsst_pipeline::compress(data).unwrap()
}

pub fn send_signal(child: &Child, signal: libc::c_int) {
    // SAFETY: sending a signal touches no memory, and the child has not been waited for.
    assert_eq!(unsafe { libc::kill(child.id() as libc::pid_t, signal) }, 0);
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn with(files: &[(&str, &[u8])]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, bytes)| fs::write(folder.path(name), bytes).unwrap());
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn mode(&self, name: &str) -> u32 {
        self.path(name).metadata().unwrap().permissions().mode() & 0o7777
    }

    /// Every name in the folder, hidden ones too, in order.
    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<String> =
            entries.map(|entry| entry.unwrap().file_name().to_string_lossy().into()).collect();
        names.sort();
        names
    }

    /// The command with `args`, which are split at spaces, and with all three streams piped.
    pub fn command(&self, args: &str) -> Command {
        let mut command = self.program(GFSST);
        command.args(args.split_whitespace());
        command
    }

    pub fn run(&self, args: &str) -> Run {
        self.pipe(args, b"")
    }

    pub fn pipe(&self, args: &str, input: &[u8]) -> Run {
        let mut child = self.command(args).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            // A command that fails need not read its input.
            scope.spawn(move || stdin.write_all(input));
            Run(child.wait_with_output().unwrap())
        })
    }

    /// Runs a shell `script` that can call `gfsst` by name.
    pub fn shell(&self, script: &str) -> Run {
        let bin = std::path::Path::new(GFSST).parent().unwrap().display();
        let path = format!("{bin}:{}", std::env::var("PATH").unwrap());
        Run::of(self.program("sh").args(["-ec", script]).env("PATH", path))
    }

    fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }
}

#[must_use]
pub struct Run(pub Output);

impl Run {
    pub fn of(command: &mut Command) -> Self {
        Self(command.output().unwrap())
    }

    pub fn stderr(&self) -> String {
        String::from_utf8(self.0.stderr.clone()).unwrap()
    }

    /// Checks for silent success, and returns standard output.
    #[track_caller]
    pub fn succeeds(self) -> Vec<u8> {
        assert_eq!((self.0.status.code(), self.stderr().as_str()), (Some(0), ""));
        self.0.stdout
    }

    #[track_caller]
    pub fn prints(self) -> String {
        String::from_utf8(self.succeeds()).unwrap()
    }

    /// Checks the exit code and that each of `parts` is on standard error. Returns standard output.
    #[track_caller]
    pub fn exits(self, code: i32, parts: &[&str]) -> Vec<u8> {
        let stderr = self.stderr();
        assert_eq!(self.0.status.code(), Some(code), "{stderr}");
        assert!(parts.iter().all(|part| stderr.contains(part)), "{parts:?} not all in {stderr:?}");
        self.0.stdout
    }
}
