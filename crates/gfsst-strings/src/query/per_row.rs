//! Lengths and hashes: a result for each row, worked out once for each value.

use bytemuck::Zeroable;
use gfsst_codec::filter::Batch;
use gfsst_codec::memory::zeroed_items;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::jobs::{map_stripes, try_map};
use crate::part::{RowMap, STRIPE_VALUES, Table};
use crate::read::{BATCH_ROWS, take};
use crate::scan::PartReader;
use crate::{Result, Strings};

/// Rows of a dictionary that a thread takes at a time.
const JOB_ROWS: usize = 16 * BATCH_ROWS;

/// Lengths and hashes.
impl Strings {
    /// Each row's length in bytes. A null row has 0.
    ///
    /// # Errors
    ///
    /// Only those of reading.
    pub fn lengths(&self) -> Result<Vec<u32>> {
        self.per_row(|table, codes, bounds, batch, lens| {
            table.measure_rows(codes, bounds, batch)?;
            lens.iter_mut().zip(batch.lens()).for_each(|(to, len)| *to = len as u32);
            Ok(())
        })
    }

    /// The 64-bit XXH3 of each row's bytes under `seed`, so the same in any encoding. A null row has 0.
    ///
    /// # Errors
    ///
    /// Only those of reading.
    pub fn hashes(&self, seed: u64) -> Result<Vec<u64>> {
        self.per_row(|table, codes, bounds, batch, hashes| {
            batch.clear();
            table.decode_rows(codes, bounds, &mut batch.bytes, &mut batch.ends)?;
            hashes
                .iter_mut()
                .zip(batch.rows())
                .for_each(|(to, row)| *to = xxh3_64_with_seed(row, seed));
            Ok(())
        })
    }

    /// A result for each row. `of_stripe` computes those of one stripe of values, from their codes and bounds.
    fn per_row<T: Zeroable + Copy + Send + Sync>(
        &self,
        of_stripe: impl Fn(&Table, &[u8], &[usize], &mut Batch, &mut [T]) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        self.check_limit((self.len() * size_of::<T>()) as u64)?;
        let mut all = zeroed_items(self.len() as u64)?;
        let mut rest = &mut all[..];
        let jobs = self.slices.iter().map(|slice| (slice, take(&mut rest, slice.rows.len())));
        self.read_parts(jobs.collect(), |(slice, of_rows)| {
            let part = slice.to_part()?;
            let reader = PartReader::whole(&part)?;
            let view = reader.view()?;
            let fill = |of_values: &mut [T]| {
                map_stripes(
                    &self.pool,
                    &view,
                    0..part.outline.values,
                    (of_values, STRIPE_VALUES),
                    |batch, values, mut stripes| {
                        stripes.try_for_each(|(stripe, found)| {
                            values.with_stripe(stripe, |codes, bounds| {
                                of_stripe(view.table(), codes, bounds, batch, found)
                            })
                        })
                    },
                )
            };
            if part.outline.rows_are_values() {
                return fill(of_rows);
            }
            let mut of_values = zeroed_items(part.outline.values as u64)?;
            fill(&mut of_values)?;
            let jobs = of_rows.chunks_mut(JOB_ROWS).zip((0..).step_by(JOB_ROWS));
            try_map(&self.pool, jobs.collect(), |numbers: &mut Vec<u32>, (of_rows, first)| {
                let mut map = RowMap::new(&view);
                for (of_rows, first) in
                    of_rows.chunks_mut(BATCH_ROWS).zip((first..).step_by(BATCH_ROWS))
                {
                    map.read(first..first + of_rows.len(), numbers)?;
                    for (to, &number) in of_rows.iter_mut().zip(&*numbers) {
                        *to = of_values.get(number as usize).copied().unwrap_or(T::zeroed());
                    }
                }
                Ok(())
            })
        })?;
        Ok(all)
    }
}
