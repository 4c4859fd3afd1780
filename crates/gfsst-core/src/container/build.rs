//! Makes containers from plain rows, and from codes made elsewhere.

use super::packed::{GROUP_ROWS, Packer};
use super::{Bitmap, Container, Offset, RowCodec, Storage};
use crate::memory::append;
use crate::{Error, Result};

/// Rows handed to the encoder at once: enough to keep it busy when they are short.
const ENCODE_ROWS: usize = 128 * GROUP_ROWS;
/// Bytes of scattered rows that are gathered before they are encoded.
const GATHER_LEN: usize = 256 << 10;

impl<C: RowCodec> Container<C> {
    /// Encodes the rows that lie in `bytes` between consecutive `offsets`.
    pub fn encode<O: Offset>(
        codec: &C,
        bytes: &[u8],
        offsets: &[O],
        validity: Option<Bitmap>,
    ) -> Result<Self> {
        let mut builder = Builder::new(offsets.len().saturating_sub(1))?;
        let end = offsets.last().map_or(0, |end| end.widen().min(bytes.len()));
        let total = end.saturating_sub(offsets.first().map_or(0, |start| start.widen()));
        for_each_batch(bytes, offsets, validity.as_ref(), |bytes, bounds| {
            let is_first = builder.decoded_len == 0;
            builder.encode(codec, bytes, bounds)?;
            if is_first && builder.decoded_len > 0 {
                // Growing by doubling would copy the codes. This is only a hint, so it may fail.
                let share = builder.codes.len() as f64 / builder.decoded_len as f64;
                let _ = builder.codes.try_reserve_exact((share * 1.0625 * total as f64) as usize);
            }
            Ok(())
        })?;
        builder.finish(codec, validity)
    }

    /// Encodes `rows`, with `None` for null.
    pub fn encode_iter(
        codec: &C,
        rows: impl IntoIterator<Item = Option<impl AsRef<[u8]>>>,
    ) -> Result<Self> {
        let (mut builder, mut validity) = (Builder::new(0)?, Bitmap::default());
        let (mut bytes, mut bounds) = (Vec::new(), vec![0]);
        for row in rows {
            validity.push(row.is_some())?;
            append(&mut bytes, row.as_ref().map_or(&[], AsRef::as_ref))?;
            bounds.push(bytes.len());
            if bounds.len() > ENCODE_ROWS || bytes.len() >= GATHER_LEN {
                builder.encode(codec, &bytes, &bounds)?;
                bytes.clear();
                bounds.truncate(1);
            }
        }
        builder.encode(codec, &bytes, &bounds)?;
        builder.finish(codec, Some(validity))
    }

    /// Checks and copies the rows whose `codes` lie between consecutive `offsets`.
    pub fn from_codes<O: Offset>(
        codec: &C,
        codes: &[u8],
        offsets: &[O],
        validity: Option<Bitmap>,
    ) -> Result<Self> {
        let mut builder = Builder::new(offsets.len().saturating_sub(1))?;
        for_each_batch(codes, offsets, validity.as_ref(), |codes, bounds| {
            builder.decoded_len += codec.check_rows(codes, bounds).map_err(Error::InvalidCodes)?;
            let base = builder.codes.len();
            append(&mut builder.codes, &codes[bounds[0]..bounds[bounds.len() - 1]])?;
            builder.packer.ends.extend(bounds[1..].iter().map(|end| end - bounds[0] + base));
            builder.packer.flush()
        })?;
        builder.finish(codec, validity)
    }
}

struct Builder {
    codes: Vec<u8>,
    packer: Packer,
    decoded_len: u64,
}

impl Builder {
    fn new(rows: usize) -> Result<Self> {
        Ok(Self { codes: Vec::new(), packer: Packer::new(rows)?, decoded_len: 0 })
    }

    fn encode(&mut self, codec: &impl RowCodec, bytes: &[u8], bounds: &[usize]) -> Result<()> {
        codec.encode_rows(bytes, bounds, &mut self.codes, &mut self.packer.ends)?;
        self.decoded_len += (bounds[bounds.len() - 1] - bounds[0]) as u64;
        self.packer.flush()
    }

    fn finish<C: RowCodec>(mut self, codec: &C, validity: Option<Bitmap>) -> Result<Container<C>> {
        if self.codes.capacity() - self.codes.len() > self.codes.len() / 4 {
            self.codes.shrink_to_fit();
        }
        let storage = Storage { codes: self.codes, offsets: self.packer.finish()? };
        Ok(Container::new(codec, storage, validity, Some(self.decoded_len)))
    }
}

/// Checks a caller's rows, and visits them as bytes and rising bounds in which null rows are empty.
fn for_each_batch<O: Offset>(
    bytes: &[u8],
    offsets: &[O],
    validity: Option<&Bitmap>,
    mut visit: impl FnMut(&[u8], &[usize]) -> Result<()>,
) -> Result<()> {
    let rows = offsets.len().saturating_sub(1);
    if let Some(bits) = validity.map(Bitmap::len).filter(|&bits| bits != rows) {
        return Err(Error::InvalidArgument(format!("{bits} validity bits for {rows} rows")));
    }
    let (mut bounds, mut gathered) = (Vec::new(), Vec::new());
    for first in (0..rows).step_by(ENCODE_ROWS) {
        let batch = &offsets[first..=rows.min(first + ENCODE_ROWS)];
        bounds.clear();
        bounds.extend(batch.iter().map(|offset| offset.widen()));
        if !rise_within(&bounds, bytes.len()) {
            let at = (0..batch.len())
                .find(|&at| bounds[at] > bytes.len() || bounds[at] < bounds[at.saturating_sub(1)])
                .unwrap_or_default();
            let (index, value, len) = (first + at, batch[at], bytes.len());
            return Err(Error::InvalidArgument(format!(
                "offset {index} is {value:?}, which is out of order or outside the {len} bytes"
            )));
        }
        match validity.filter(|bits| fills_a_null(bits, first, &bounds)) {
            None => visit(bytes, &bounds)?,
            Some(bits) => {
                gathered.clear();
                for (row, span) in batch.windows(2).enumerate() {
                    bounds[row] = gathered.len();
                    if bits.is_set(first + row) {
                        append(&mut gathered, &bytes[span[0].widen()..span[1].widen()])?;
                    }
                }
                bounds[batch.len() - 1] = gathered.len();
                visit(&gathered, &bounds)?;
            }
        }
    }
    Ok(())
}

/// Whether `bounds` never fall and end within `len`.
fn rise_within(bounds: &[usize], len: usize) -> bool {
    // Gathering the sign bits of values and steps vectorises, which comparing does not.
    let steps = bounds.iter().zip(&bounds[1..]);
    let signs = steps.fold(bounds[0], |signs, (start, end)| signs | end | end.wrapping_sub(*start));
    signs.cast_signed() >= 0 && bounds[bounds.len() - 1] <= len
}

/// Whether any of the rows from `first` on, which lie between `bounds`, is null but not empty.
pub(super) fn fills_a_null(validity: &Bitmap, first: usize, bounds: &[usize]) -> bool {
    let rows = bounds.windows(2).zip(first..);
    rows.fold(false, |found, (span, row)| found | (!validity.is_set(row) & (span[0] != span[1])))
}
