//! Plain rows in device memory, in the layout of Arrow and cuDF.

use gfsst_core::{Error, Result};

use super::layout::Bits;
use crate::driver::Loan;
use crate::{DeviceOffset, DeviceSlice};

/// Rows that a call reads: bytes, one more offset than there are rows, and perhaps validity.
///
/// The offsets may start anywhere, as a slice's do, and with no rows there need be none. A null row may have any length.
#[derive(Clone, Copy, Debug)]
pub struct DeviceRows<'a> {
    pub(super) bytes: Loan<'a>,
    pub(super) offsets: Loan<'a>,
    pub(super) validity: Option<Bitmap<'a>>,
}

impl<'a> DeviceRows<'a> {
    /// Rows of which none is null.
    pub fn new<O: DeviceOffset>(bytes: DeviceSlice<'a>, offsets: DeviceSlice<'a, O>) -> Self {
        Self { bytes: bytes.loan(), offsets: offsets.loan(), validity: None }
    }

    /// Makes null each row whose bit is clear. Row 0 has bit `first_bit`, from the lowest of byte 0.
    #[must_use]
    pub fn with_validity(self, bits: DeviceSlice<'a>, first_bit: usize) -> Self {
        Self { validity: Some(Bitmap { bytes: bits.loan(), first_bit }), ..self }
    }

    /// How many rows there are. Fails if the validity has too few bits for them.
    pub(super) fn count(&self) -> Result<usize> {
        let rows = self.offsets.count().saturating_sub(1);
        self.validity.map_or(Ok(()), |validity| validity.check(rows)).map(|()| rows)
    }

    pub(super) fn loans(&self) -> impl Iterator<Item = Loan<'a>> + Clone + use<'a> {
        [self.bytes, self.offsets].into_iter().chain(self.validity.map(|validity| validity.bytes))
    }
}

/// A bitmap in device memory whose first bit need not be the first of a byte.
#[derive(Clone, Copy, Debug)]
pub struct Bitmap<'a> {
    pub bytes: Loan<'a>,
    pub first_bit: usize,
}

impl Bitmap<'_> {
    /// Fails unless there is a bit for each of `rows`.
    pub fn check(&self, rows: usize) -> Result<()> {
        let bits = self.bytes.len.saturating_mul(8).saturating_sub(self.first_bit);
        if bits < rows {
            return Err(Error::InvalidArgument(format!("a bitmap of {bits} bits for {rows} rows")));
        }
        Ok(())
    }

    /// The form that kernels take, in which no bitmap means that all bits are set.
    pub fn bits(bitmap: Option<Self>) -> Bits {
        let (address, first) = bitmap.map_or((0, 0), |bits| (bits.bytes.address, bits.first_bit));
        Bits { address, first: first as u64 }
    }
}
