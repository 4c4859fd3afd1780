//! Copies a pipe to a temporary file, for the commands that need to seek.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};

use anyhow::{Context, Result};
use gfsst_codec::frame::{HEADER_LEN, Sequence};
use gfsst_pipeline::{RangeReader, SymbolTable};

use crate::input::Input;
use crate::saved::Start;

const BUFFER_LEN: usize = 128 << 10;

/// The frames of `input`, of which `start` has been read, to be read at any offset. They may name `table`.
pub fn open(input: &Input, start: &Start, table: Option<SymbolTable>) -> Result<RangeReader<File>> {
    let file = input.seekable().map_or_else(|| frames(start.whole()), |file| Ok(file.try_clone()?));
    Ok(match table {
        Some(table) => RangeReader::open_with_table(file?, table)?,
        None => RangeReader::open(file?)?,
    })
}

/// Copies the frames of `source` to a file that has no name.
///
/// Each header is checked as it comes, so that foreign data is refused before it can fill the disk.
fn frames(source: impl Read) -> Result<File> {
    let mut source = BufReader::with_capacity(BUFFER_LEN, source);
    let copy = tempfile::tempfile().context("cannot make a temporary file")?;
    let mut copy = BufWriter::with_capacity(BUFFER_LEN, copy);
    let (mut sequence, mut header) = (Sequence::default(), Vec::new());
    loop {
        header.clear();
        source.by_ref().take(HEADER_LEN as u64).read_to_end(&mut header)?;
        // Whoever reads the copy finds out whether it ends in the right place.
        if header.is_empty() {
            break;
        }
        let body = source.by_ref().take(sequence.accept(&header)?.body_len.into());
        io::copy(&mut header.chain(body), &mut copy).context("cannot copy to a temporary file")?;
    }
    copy.flush().context("cannot copy to a temporary file")?;
    Ok(copy.into_parts().0)
}
