//! The layout of a part, for code that reads or writes one elsewhere, as the GPU does.
//!
//! `docs/format.md` specifies the bytes, and those keep opening in every later release. Most programs
//! need only [`Strings`].
//!
//! **The items here follow the newest format, and may change in any release.**

use std::borrow::Cow;
use std::sync::Arc;

use gfsst_codec::pool::Pool;

pub use crate::part::rank_bitmap::Shape as BitmapShape;
pub use crate::part::{
    Bounds, EXTREME_LEN, Extremes, MAX_VALUES_LEN, Outline, PAGE_LEN, STRIPE_VALUES, Section,
    Table, ValueTable,
};
use crate::part::{Part, Store, View, check_layout, indices, lengths, rank_bitmap};
pub use crate::saved::saved_without_data;
use crate::{Error, Result, Strings};

/// The values in a group, whose code lengths are stored together.
pub const GROUP_VALUES: usize = lengths::GROUP_VALUES;
/// The bits in a block of a rank bitmap. The block also stores how many earlier bits are set.
pub const RANK_BLOCK_BITS: usize = rank_bitmap::BLOCK_BITS;
/// The stored length of such a block.
pub const RANK_BLOCK_LEN: usize = rank_bitmap::BLOCK_LEN;

/// The bits in each dictionary index of a part that has that many `values`.
pub fn index_width(values: usize) -> usize {
    indices::width(values)
}

/// A part whose checksums and layout have been checked. Its codes have not.
pub struct CheckedPart<'a> {
    /// The table that its codes decode with.
    pub table: ValueTable,
    /// All of its sections, which its [`Outline`] locates.
    pub data: Cow<'a, [u8]>,
    /// Its offset in the saved column, for error messages.
    pub offset: u64,
}

/// The outline of each part of `strings`, which must be [compact](Strings::compact) for those to
/// describe only its own rows.
pub fn outlines(strings: &Strings) -> impl ExactSizeIterator<Item = &Outline> {
    strings.slices.iter().map(|slice| &slice.part.outline)
}

/// Where the record of each part starts, in the bytes that `strings` were opened from.
pub fn part_offsets(strings: &Strings) -> impl Iterator<Item = u64> {
    strings.slices.iter().map(|slice| slice.part.store.offset())
}

/// Reads all of the part with that `number`, and checks that each row leads to a value, and each
/// value to codes within the part.
///
/// # Errors
///
/// If there is no such part, if only a slice of it is in the column, if it is damaged, or if its source fails.
pub fn checked_part(strings: &Strings, number: usize) -> Result<CheckedPart<'_>> {
    let Some(slice) = strings.slices.get(number).filter(|slice| slice.is_whole()) else {
        return Err(Error::InvalidArgument(format!("there is no whole part {number}")));
    };
    strings.check_interrupt()?;
    let part = &slice.part;
    let view = View::whole(part)?;
    check_layout(&view)?;
    Ok(CheckedPart {
        table: view.value_table().clone(),
        offset: part.store.offset(),
        data: view.into_data(),
    })
}

/// Makes a column of `parts`, each with its outline and its data.
///
/// # Errors
///
/// [`Error::InvalidArgument`] if a part's data is not as long as its outline says.
pub fn strings_of(parts: Vec<(Outline, Vec<u8>)>) -> Result<Strings> {
    if parts.iter().any(|(outline, data)| data.len() != outline.data_len()) {
        return Err(Error::InvalidArgument("a part's data does not match its outline".into()));
    }
    let part = |(outline, data)| Part::new(outline, Store::Built(data));
    Strings::new(parts.into_iter().map(part).collect(), Arc::new(Pool::Current))
}
