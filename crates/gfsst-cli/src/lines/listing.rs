//! Writes the lines that were found, with what `grep` puts before them.

use std::io::{self, Write};

/// What is written of each line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Lines,
    /// The line's number from 1, a colon, and the line.
    Numbered,
    /// Nothing, as the lines are only counted.
    Count,
    /// Nothing, and one line is as good as many.
    Quiet,
}

impl Style {
    pub fn shows_lines(self) -> bool {
        matches!(self, Self::Lines | Self::Numbered)
    }
}

pub struct Listing<'a, W> {
    pub sink: &'a mut W,
    /// What starts each line, such as a file's name and a colon.
    pub label: &'a [u8],
    pub style: Style,
    /// How many lines have been found.
    pub count: u64,
}

impl<'a, W: Write> Listing<'a, W> {
    /// A listing of the lines alone.
    pub fn plain(sink: &'a mut W) -> Self {
        Self { sink, label: b"", style: Style::Lines, count: 0 }
    }

    /// Adds a `line`, which lacks its newline and has that `number` from 0.
    pub fn add(&mut self, number: u64, line: &[u8]) -> io::Result<()> {
        self.count += 1;
        if !self.style.shows_lines() {
            return Ok(());
        }
        self.sink.write_all(self.label)?;
        if self.style == Style::Numbered {
            write!(self.sink, "{}:", number + 1)?;
        }
        self.sink.write_all(line)?;
        self.sink.write_all(b"\n")
    }
}
