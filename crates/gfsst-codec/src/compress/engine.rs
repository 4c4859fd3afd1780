//! Turns input into segments on the CPU.

use super::blocks::{BlockWriter, Framing};
use super::plan::{Plan, PlannedSegment, Recipe};
use crate::Phase;
use crate::codebook::Codebook;
use crate::frame::{
    FrameBuilder, HEADER_LEN, Label, MAX_TABLE_LEN, Output, directory_len, raw_segment_len,
    write_table,
};
use crate::fsst::Encoder;
use crate::geometry::BLOCK_LEN;
use crate::pool::Pool;
use crate::stats::Stopwatch;

/// Windows planned together: enough to keep all threads training, and a bound on the plan's size.
const WINDOWS_PER_PLAN: usize = 64;

/// The working memory for one frame at a time.
#[derive(Default)]
pub struct CompressEngine {
    plan: Plan,
    writer: SegmentWriter,
    /// The time spent since its owner last reset it.
    pub stopwatch: Stopwatch,
}

impl CompressEngine {
    /// Adds the segments of `input` to `frame`. All but a frame's last input are whole windows.
    pub fn append(
        &mut self,
        recipe: &Recipe,
        pool: &Pool,
        frame: &mut FrameBuilder,
        input: &[u8],
        output: &mut Output,
    ) {
        let Self { plan, writer, stopwatch } = self;
        if let Some(book) = &recipe.table {
            if let Some(label) = frame.label() {
                frame.add_named(input.len());
                return writer.write_named(pool, stopwatch, label, book, input, output);
            }
            for window in input.chunks(recipe.window_len) {
                writer.write(pool, stopwatch, frame, book, window, output);
            }
            return;
        }
        for input in input.chunks(recipe.window_len.saturating_mul(WINDOWS_PER_PLAN)) {
            stopwatch.time(Phase::TableGeneration, || plan.make(recipe, pool, &[input]));
            for PlannedSegment { range, book, .. } in &plan.segments {
                writer.write(pool, stopwatch, frame, book, &input[range.clone()], output);
            }
        }
    }
}

#[derive(Default)]
struct SegmentWriter {
    /// The last table used, which small inputs under one table need not prepare again.
    loaded: Option<(Codebook, Encoder)>,
    /// That table as it is stored.
    stored_table: Vec<u8>,
    blocks: BlockWriter,
    meta: Vec<u8>,
}

impl SegmentWriter {
    fn write(
        &mut self,
        pool: &Pool,
        stopwatch: &mut Stopwatch,
        frame: &mut FrameBuilder,
        book: &Codebook,
        input: &[u8],
        output: &mut Output,
    ) {
        frame.make_room(|bytes| output.put(bytes));
        self.prepare(stopwatch, book);
        let blocks_len = stopwatch.time(Phase::Encoding, || {
            let len = self.write_blocks(pool, book, input, output);
            let pays = HEADER_LEN + self.meta.len() + len < raw_segment_len(input.len());
            if pays || book.is_empty() {
                return len;
            }
            self.write_blocks(pool, &Codebook::EMPTY, input, output)
        });
        stopwatch.time(Phase::Postprocessing, || {
            let body_len = self.meta.len() + blocks_len;
            output.put(&frame.add_segment(input.len(), body_len, crc32c::crc32c(&self.meta)));
            output.put(&self.meta);
            output.advance(blocks_len);
        });
    }

    /// Writes a `NAMED` record for each block of `input`, of which the first has `label`.
    fn write_named(
        &mut self,
        pool: &Pool,
        stopwatch: &mut Stopwatch,
        label: Label,
        book: &Codebook,
        input: &[u8],
        output: &mut Output,
    ) {
        self.prepare(stopwatch, book);
        let encoder = self.loaded.as_ref().map(|(_, encoder)| encoder).filter(|_| !book.is_empty());
        let len = stopwatch.time(Phase::Encoding, || {
            self.blocks.write(pool, encoder, input, Framing::Records(label), output.spare())
        });
        output.advance(len);
    }

    fn prepare(&mut self, stopwatch: &mut Stopwatch, book: &Codebook) {
        if self.loaded.as_ref().is_none_or(|(loaded, _)| loaded != book) {
            stopwatch.time(Phase::Precomputation, || self.load(book));
        }
    }

    fn load(&mut self, book: &Codebook) {
        self.stored_table.clear();
        self.stored_table.reserve(MAX_TABLE_LEN);
        write_table(book, &mut self.stored_table);
        match &mut self.loaded {
            Some((loaded, encoder)) => {
                loaded.clone_from(book);
                encoder.load(book);
            }
            None => self.loaded = Some((book.clone(), Encoder::new(book))),
        }
    }

    /// Fills `meta`, and writes the blocks where they will follow it in `output`.
    ///
    /// `book` is the loaded table or the empty one.
    fn write_blocks(
        &mut self,
        pool: &Pool,
        book: &Codebook,
        input: &[u8],
        output: &mut Output,
    ) -> usize {
        self.meta.clear();
        if book.is_empty() {
            write_table(book, &mut self.meta);
        } else {
            self.meta.extend(&self.stored_table);
        }
        let table_len = self.meta.len();
        self.meta.resize(table_len + directory_len(input.len().div_ceil(BLOCK_LEN)), 0);
        let spare = output.spare().get_mut(HEADER_LEN + self.meta.len()..).unwrap_or_default();
        let encoder = self.loaded.as_ref().map(|(_, encoder)| encoder).filter(|_| !book.is_empty());
        self.blocks.write(
            pool,
            encoder,
            input,
            Framing::Directory(&mut self.meta[table_len..]),
            spare,
        )
    }
}
