//! Takes rows as they come, and encodes them a few parts at a time.

use std::fmt;
use std::sync::Arc;

use gfsst_codec::bitmap::BitmapBuilder;
use gfsst_codec::pool::Pool;

use super::encode_part;
use super::text::{Text, TextBuffer, Validity};
use super::{PART_LEN, PART_ROWS, check_row_len, check_rows, push_part};
#[cfg(doc)]
use crate::Error;
use crate::backend::{PartEncoder, encode_with};
use crate::jobs::try_map;
use crate::part::Part;
use crate::{Bitmap, Offset, Options, Result, Strings};

/// The most parts that wait to be encoded together. Threads also share the work within each.
const MOST_WAITING: usize = 4;

/// Makes a [`Strings`] from batch after batch of rows.
///
/// Besides the result it holds 32 MiB of rows for each of up to four threads. The result is that of
/// [`Strings::encode`], wherever the batches end. A [`Writer`](crate::Writer) does not even hold that.
pub struct Builder {
    options: Options,
    pool: Arc<Pool>,
    /// The part that is being filled.
    open: Gathered,
    /// Earlier parts that wait to be encoded.
    full: Vec<Gathered>,
    /// The buffers of encoded parts, kept so that later parts need not allocate.
    spare: Vec<Gathered>,
    pub(crate) rows: u64,
    pub(crate) parts: Vec<Part>,
    /// `None` if the CPU encodes the parts.
    encoder: Option<Box<dyn PartEncoder>>,
}

/// The rows of a part.
#[derive(Default)]
struct Gathered {
    text: TextBuffer,
    validity: BitmapBuilder,
}

impl Builder {
    /// Starts a column with no rows.
    ///
    /// # Errors
    ///
    /// If the threads of `options` are too many, or cannot be started.
    pub fn new(options: &Options) -> Result<Self> {
        let (options, pool) = (options.clone(), Arc::new(Pool::new(options.threads)?));
        let (open, full, spare, parts) = Default::default();
        Ok(Self { options, pool, open, full, spare, rows: 0, parts, encoder: None })
    }

    /// Has `encoder` encode the parts in place of the CPU. `gfsst-pipeline` has one for the GPU.
    #[must_use]
    pub fn with_encoder(self, encoder: Box<dyn PartEncoder>) -> Self {
        Self { encoder: Some(encoder), ..self }
    }

    /// Adds one row, with `None` for null.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if it is over 1 GiB, and [`Error::OutOfMemory`]. The builder is
    /// then as it was.
    #[inline]
    pub fn push(&mut self, row: Option<&[u8]>) -> Result<()> {
        let len = row.map_or(0, <[u8]>::len);
        if self.open.text.len() + len > PART_LEN || self.open.validity.len() == PART_ROWS {
            check_row_len(self.rows, len)?;
            self.close_part(self.pool.width(MOST_WAITING))?;
        }
        let Gathered { text, validity } = &mut self.open;
        validity.push(row.is_some())?;
        if let Some(row) = row {
            text.push(row).inspect_err(|_| validity.pop())?;
        }
        self.rows += 1;
        Ok(())
    }

    /// Adds the rows that lie in `bytes` between consecutive `offsets`, as [`Strings::encode`] has them.
    ///
    /// # Errors
    ///
    /// As [`Strings::encode`]. Bad offsets or validity add no rows, and any other error leaves those
    /// before it.
    pub fn extend<O: Offset>(
        &mut self,
        bytes: &[u8],
        offsets: &[O],
        validity: Option<&Bitmap>,
    ) -> Result<()> {
        each_row(bytes, offsets, validity)?.try_for_each(|row| self.push(row))
    }

    /// Encodes the last rows, and returns the column.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`].
    pub fn finish(mut self) -> Result<Strings> {
        self.close_part(0)?;
        Strings::new(self.parts, self.pool)
    }

    /// Encodes all rows so far, and notes whether they were lines with no newline after the last.
    pub(crate) fn close_last_part(&mut self, lacks_newline: bool) -> Result<()> {
        self.close_part(0)?;
        if let Some(last) = self.parts.last_mut() {
            last.outline.lacks_newline = lacks_newline;
        }
        Ok(())
    }

    /// Ends the open part, and encodes the parts that wait if there are `enough` of them.
    #[cold]
    pub(crate) fn close_part(&mut self, enough: usize) -> Result<()> {
        if !self.open.validity.is_empty() {
            self.full.push(std::mem::take(&mut self.open));
        }
        let waiting: usize = self.full.iter().map(|part| part.text.len()).sum();
        // Another encoder takes one part at a time, so parts gain nothing by waiting.
        if self.encoder.is_some() || self.full.len() >= enough || waiting > enough * PART_LEN {
            self.encode_full()?.into_iter().for_each(|part| push_part(&mut self.parts, part));
            self.spare.extend(self.full.drain(..).filter(|part| part.text.len() <= PART_LEN));
        }
        self.open = self.spare.pop().unwrap_or_default();
        self.open.text.clear();
        self.open.validity.clear();
        Ok(())
    }

    fn encode_full(&mut self) -> Result<Vec<Part>> {
        let Some(encoder) = &mut self.encoder else {
            return try_map(&self.pool, self.full.iter().collect(), |(), part| {
                let validity =
                    Validity { bits: Some(part.validity.as_bytes()), rows: 0..part.validity.len() };
                encode_part(part.text.text(), &validity, &self.options, &self.pool)
            });
        };
        let mut parts = Vec::new();
        for part in &self.full {
            let Text { bytes, offsets } = part.text.text();
            parts.extend(encode_with(
                &mut **encoder,
                bytes,
                offsets,
                part.validity.as_bytes(),
                part.validity.len(),
            )?);
        }
        Ok(parts)
    }

    /// A builder at the level `Fast`, on the threads of `pool`.
    pub(crate) fn quick(pool: Arc<Pool>) -> Result<Self> {
        Ok(Self {
            pool,
            ..Self::new(&Options::default().with_level(crate::Level::Fast).with_threads(1))?
        })
    }
}

/// Checks a caller's rows, and gives each.
pub fn each_row<'a, O: Offset>(
    bytes: &'a [u8],
    offsets: &'a [O],
    validity: Option<&'a Bitmap>,
) -> Result<impl Iterator<Item = Option<&'a [u8]>>> {
    check_rows(bytes, offsets, validity)?;
    Ok(offsets.windows(2).enumerate().map(move |(row, span)| {
        validity
            .is_none_or(|bits| bits.is_set(row))
            .then(|| &bytes[span[0].widen()..span[1].widen()])
    }))
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("rows", &self.rows).finish_non_exhaustive()
    }
}
