//! Encodes runs of small parts again as large ones.

use std::ops::Range;

use super::{PART_LEN, PART_ROWS};
use crate::{Builder, Options, PartInfo, Result, Strings};

/// A part is small if this many like it would fit in a full one.
const SMALL_PARTS_IN_ONE: usize = 8;

/// Merging parts.
impl Strings {
    /// The same rows, with each run of neighbouring small parts encoded again as full ones.
    ///
    /// Every part has its own table and dictionary, so a column that was joined from many short ones
    /// is larger and slower than it need be. A part is small below 4 MiB and 262,144 rows. Other parts,
    /// and a small one that stands alone, are shared and not read. The result keeps this column's
    /// threads and limit.
    ///
    /// ```
    /// use gfsst_strings::{Options, Strings};
    ///
    /// let options = Options::default();
    /// let batch = Strings::encode_iter([Some("north gate"), None, Some("south pier")], &options)?;
    /// let joined = Strings::concat([&batch; 100])?;
    /// let merged = joined.merge_parts(&options)?;
    /// assert_eq!((joined.parts().len(), merged.parts().len(), merged.len()), (100, 1, 300));
    /// # Ok::<(), gfsst_strings::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Whatever reading the small parts meets, and as [`Builder::new`].
    pub fn merge_parts(&self, options: &Options) -> Result<Self> {
        let parts: Vec<PartInfo> = self.parts().collect();
        // `concat` takes its settings from the first column.
        let mut columns = vec![self.slice(0..0)?];
        let mut first_part = 0;
        let mut first_row = 0;
        for run in parts.chunk_by(|part, next| is_small(part) && is_small(next)) {
            let rows: usize = run.iter().map(|part| part.rows).sum();
            columns.push(match run.len() {
                1 => self.slice(first_row..first_row + rows)?,
                count => self.encode_parts(first_part..first_part + count, options)?,
            });
            first_part += run.len();
            first_row += rows;
        }
        Self::concat(&columns)
    }

    /// A new column with the rows of `parts`, of which there are some.
    fn encode_parts(&self, parts: Range<usize>, options: &Options) -> Result<Self> {
        let mut builder = Builder::new(options)?;
        for part in parts.clone() {
            let rows = self.unpack(part)?;
            rows.numbers.iter().try_for_each(|&index| builder.push(rows.value(index)))?;
        }
        builder.close_last_part(self.lacks_newline(parts.end - 1))?;
        builder.finish()
    }
}

fn is_small(part: &PartInfo) -> bool {
    part.decoded_len < (PART_LEN / SMALL_PARTS_IN_ONE) as u64
        && part.rows < PART_ROWS / SMALL_PARTS_IN_ONE
}
