//! Trains a table for a column in device memory.

use gfsst_core::{Level, Result, SymbolTable};

use super::DeviceRowCodec;
use crate::outcome::bad_offsets;
use crate::transfer::Transfer;
use crate::{DeviceOffset, DeviceSlice, Gpu, Stream};

const SAMPLE_ROWS: usize = 16 << 10;
/// Shared equally among the sampled rows.
const SAMPLE_LEN: usize = 4 << 20;

impl DeviceRowCodec {
    /// Trains a table on evenly spread rows of a column, of which at most 4 MiB visit the host.
    ///
    /// # Errors
    ///
    /// Rejects sampled offsets that fall or leave `bytes`.
    pub fn train<O: DeviceOffset>(
        gpu: Gpu,
        stream: Stream<'_>,
        bytes: DeviceSlice<'_>,
        offsets: DeviceSlice<'_, O>,
        level: Level,
    ) -> Result<SymbolTable> {
        let (bytes_at, offsets_at) =
            (bytes.address_for(gpu, stream)?, offsets.address_for(gpu, stream)?);
        let (rows, width) = (offsets.len.saturating_sub(1), size_of::<O>());
        let count = rows.min(SAMPLE_ROWS);
        let (mut bounds, mut sample) = (Transfer::new(gpu), Transfer::new(gpu));
        let places = stream.run(gpu, || {
            let picks = (0..count).map(|pick| pick * rows / count * width);
            bounds.add(offsets_at, picks.map(|start| start..start + 2 * width));
            // SAFETY: each pick is a row, so both its offsets are within their slice.
            unsafe { bounds.gather(stream) }?;
            let pick = |pair: &[u8]| {
                let pair: [O; 2] = bytemuck::pod_read_unaligned(pair);
                let [start, end] = pair.map(|offset| offset.into() as usize);
                if start > end || end > bytes.len {
                    return Err(bad_offsets(bytes.len as u64));
                }
                Ok(sample
                    .add(bytes_at, std::iter::once(start..end.min(start + SAMPLE_LEN / count))))
            };
            let places: Vec<_> =
                bounds.staged().chunks(2 * width).map(pick).collect::<Result<_>>()?;
            // SAFETY: every range was checked against the slice.
            unsafe { sample.gather(stream) }.map(|()| places)
        })?;
        Ok(SymbolTable::train_rows(count, |row| &sample.staged()[places[row].clone()], level))
    }
}
