//! Reads files in which frames and saved lines are joined, as `cat` or `>>` leaves them.
//!
//! Each kind has its own reader, which takes the end of its source for the end of the data. So the
//! input is handed over in *stretches* of one kind.

use std::collections::VecDeque;
use std::io::{self, Read};

use gfsst_codec::frame::{HEADER_LEN, Header, Kind};
use gfsst_core::{Error, FileKind};

/// A source that seems to end wherever its records change from one kind to the other.
pub struct Stretches<R> {
    source: R,
    /// Bytes that were read from the source, and not yet handed over.
    ahead: VecDeque<u8>,
    is_lines: bool,
    /// Where the current stretch starts, how far it has been read, and where its next header is.
    start: u64,
    offset: u64,
    next_header: u64,
}

impl<R: Read> Stretches<R> {
    pub fn new(source: R, is_lines: bool) -> Self {
        Self { source, ahead: VecDeque::new(), is_lines, start: 0, offset: 0, next_header: 0 }
    }

    pub fn is_lines(&self) -> bool {
        self.is_lines
    }

    /// Goes on to the next stretch, once this one has been read. Returns whether there is one.
    pub fn advance(&mut self) -> bool {
        (self.is_lines, self.start) = (!self.is_lines, self.offset);
        !self.ahead.is_empty()
    }

    /// Makes the offset in an `error` about the current stretch count from the start of the file.
    pub fn locate(&self, mut error: anyhow::Error) -> anyhow::Error {
        if let Some(
            Error::NotGfsst { offset }
            | Error::Truncated { offset }
            | Error::Corrupt { offset, .. }
            | Error::WrongTable { offset, .. }
            | Error::UnsupportedVersion { offset, .. }
            | Error::UnsupportedRecord { offset, .. },
        ) = error.downcast_mut()
        {
            *offset += self.start;
        }
        error
    }

    /// The header that starts with `bytes` and may go on in what follows them, unless it is damaged.
    fn header(&mut self, bytes: &[u8]) -> io::Result<Option<Header>> {
        let missing = HEADER_LEN.saturating_sub(bytes.len() + self.ahead.len());
        io::copy(&mut self.source.by_ref().take(missing as u64), &mut self.ahead)?;
        let header: Vec<u8> = bytes.iter().chain(&self.ahead).take(HEADER_LEN).copied().collect();
        Ok(Header::parse(&header, 0).ok())
    }
}

impl<R: Read> Read for Stretches<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut len = if self.ahead.is_empty() {
            self.source.read(buffer)?
        } else {
            self.ahead.read(buffer)?
        };
        while self.next_header < self.offset + len as u64 {
            let at = (self.next_header - self.offset) as usize;
            match self.header(&buffer[at..len])? {
                Some(header) if is_of_lines(header.kind) == self.is_lines => {
                    self.next_header += header.record_len();
                }
                Some(_) => {
                    buffer[at..len].iter().rev().for_each(|&byte| self.ahead.push_front(byte));
                    len = at;
                }
                // The stretch's own reader will report the damage.
                None => self.next_header = u64::MAX,
            }
        }
        self.offset += len as u64;
        Ok(len)
    }
}

fn is_of_lines(kind: Kind) -> bool {
    kind.file_kind() == Some(FileKind::Strings)
}

/// Names the cause, if `error` is that of a reader of one kind which has met the other, or the cure
/// if it lacks a table.
pub fn explain(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref() {
        Some(&Error::UnsupportedRecord { offset: offset @ 1.., kind })
            if is_of_lines(Kind(kind))
                || matches!(Kind(kind), Kind::DATA | Kind::INDEX | Kind::NAMED) =>
        {
            anyhow::anyhow!(
                "joins a file from --lines and one of frames at byte {offset}, so only -d and -t \
                 can read it; `gfsst -dc FILE | gfsst --lines` makes lines of it all"
            )
        }
        Some(Error::WrongTable { .. }) => {
            anyhow::anyhow!("{error:#}; give it with --table, and see a table's name with -l")
        }
        _ => error,
    }
}
