//! A child process whose output is read line by line, and which can be given up on.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

/// How long a killed process gets to let go of the GPU, before the next one starts regardless.
const TIME_TO_DIE: Duration = Duration::from_secs(2);

pub enum Output {
    Line(String),
    Ended(ExitStatus),
    Silence,
}

/// Dropping it kills it, and all that it has started.
pub struct Process {
    child: Child,
    lines: Receiver<String>,
    has_ended: bool,
}

impl Process {
    /// Starts `command`, with `arguments` after its own. It is killed soon after `limit`,
    /// even if this process is gone by then, so that a hung kernel never keeps the GPU.
    pub fn start(command: &Command, arguments: &[String], limit: Duration) -> Result<Self> {
        let (reader, writer) = std::io::pipe()?;
        let child = Command::new("timeout")
            .args(["--signal=KILL", &(limit.as_secs() + 2).to_string()])
            .arg(command.get_program())
            .args(command.get_args())
            .args(arguments)
            .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()
            .context("cannot run `timeout`")?;
        let (sender, lines) = channel();
        thread::spawn(move || {
            let mut lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
        });
        Ok(Self { child, lines, has_ended: false })
    }

    /// The next line of standard output or standard error, if one comes within `wait`.
    pub fn read(&mut self, wait: Duration) -> Result<Output> {
        match self.lines.recv_timeout(wait) {
            Ok(line) => Ok(Output::Line(line)),
            Err(RecvTimeoutError::Timeout) => Ok(Output::Silence),
            Err(RecvTimeoutError::Disconnected) => {
                self.has_ended = true;
                Ok(Output::Ended(self.child.wait()?))
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.has_ended {
            return;
        }
        // SAFETY: it takes no pointer. The child has not been waited for, so the group is its own.
        unsafe { libc::killpg(self.child.id() as libc::pid_t, libc::SIGKILL) };
        drop(self.child.wait());
        // The pipe closes once the whole group is gone. A wedged driver can put that off for ever.
        let deadline = Instant::now() + TIME_TO_DIE;
        while self.lines.recv_timeout(deadline.saturating_duration_since(Instant::now())).is_ok() {}
    }
}
