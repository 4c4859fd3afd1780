//! Files that hold the lines of a text as a column of strings, and the choice of lines from any file.

mod found;
pub mod grep;
mod listing;
mod patterns;
mod pieces;
mod printer;
pub mod select;

use std::io::{BufReader, Read, Write};

use anyhow::Result;
use gfsst_pipeline::StringsContext;
use gfsst_strings::{Options, PartInfo, Reader, Strings};

use crate::args::Args;
use crate::input::Input;
use crate::report::{Progress, Watched};
use crate::saved::Start;

const BUFFER_LEN: usize = 256 << 10;

pub fn compress(args: &Args, source: impl Read, sink: impl Write) -> Result<()> {
    let options = Options::default().with_level(args.level().into()).with_threads(args.threads);
    let options = options.with_quick_rows(args.quick_rows);
    let source = BufReader::with_capacity(BUFFER_LEN, source);
    Ok(context(args)?.compress_lines(source, sink, &options).map(drop)?)
}

/// Writes the lines to `sink`, or with none only checks the rows. Returns their length as lines.
pub fn decompress(
    args: &Args,
    source: impl Read,
    mut sink: Option<&mut impl Write>,
) -> Result<u64> {
    let mut context = context(args)?;
    let mut len = 0;
    for strings in Reader::new(source).with_threads(args.threads)? {
        let strings = strings?;
        match &mut sink {
            Some(sink) => context.write_lines(&strings, sink)?,
            None => context.check(&strings)?,
        }
        len += strings.parts().map(|part| part.lines_len).sum::<u64>();
    }
    Ok(len)
}

/// The parts of `input` and its length: from its index, or for a pipe from all of it.
pub fn parts(input: &Input, start: &Start) -> Result<(Vec<PartInfo>, u64)> {
    if let Some(file) = input.seekable() {
        return Ok((Strings::open(file.try_clone()?)?.parts().collect(), file.metadata()?.len()));
    }
    let (mut parts, mut progress) = (Vec::new(), Progress::new("", None, false));
    for strings in Reader::new(Watched(start.whole(), &mut progress)) {
        parts.extend(strings?.parts());
    }
    Ok((parts, progress.finish().0))
}

/// Whether no newline follows the last row of `part`, a column of one part.
fn lacks_newline(part: &Strings) -> bool {
    part.parts().any(|part| part.lines_len < part.decoded_len + part.rows as u64)
}

fn context(args: &Args) -> Result<StringsContext> {
    Ok(StringsContext::new(args.backend.into(), args.device)?)
}
