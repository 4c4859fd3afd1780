//! The least and greatest row of a part, which let a scan skip the part without reading it.

use super::stored::{Skippable, store_varint, take_len};
use super::{Extremes, Outline};

/// The most bytes of a row that we store as a bound.
pub const MAX_BOUND_LEN: usize = 64;
/// The same in the smallest parts, where longer bounds would be much of the size and spare little
/// reading. Each [`DATA_PER_BOUND_BYTE`] bytes of data allow one more.
const SMALL_BOUND_LEN: usize = 12;
const DATA_PER_BOUND_BYTE: usize = 1024;

/// The least and the greatest of a part's rows that are not null, in the order of their bytes.
///
/// They come from the file, so in a forged one they may be anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds<'a> {
    /// The least row, or its first bytes.
    pub least: &'a [u8],
    /// The greatest row, or its first bytes.
    pub greatest: &'a [u8],
    /// Whether `least` is the whole row. If not, the row is longer.
    pub is_least_whole: bool,
    /// Whether `greatest` is the whole row. If not, the row is longer.
    pub is_greatest_whole: bool,
}

impl<'a> Bounds<'a> {
    /// The bounds of rows from `least` to `greatest`, each cut to the length that is given with it.
    fn cut([least, greatest]: [&'a [u8]; 2], [least_len, greatest_len]: [usize; 2]) -> Self {
        Self {
            least: &least[..least.len().min(least_len)],
            greatest: &greatest[..greatest.len().min(greatest_len)],
            is_least_whole: least.len() <= least_len,
            is_greatest_whole: greatest.len() <= greatest_len,
        }
    }

    /// Whether these are true of a part whose least and greatest row are `extremes`.
    pub fn describe(self, extremes: [&[u8]; 2]) -> bool {
        self == Bounds::cut(extremes, [self.least.len(), self.greatest.len()])
    }

    /// Passes the stored form to `sink`, a few bytes at a time.
    pub(super) fn store(self, mut sink: impl FnMut(&[u8])) {
        for (bytes, is_whole) in
            [(self.least, self.is_least_whole), (self.greatest, self.is_greatest_whole)]
        {
            store_varint(2 * bytes.len() as u64 + u64::from(!is_whole), &mut sink);
            sink(bytes);
        }
    }

    pub(super) fn load(mut stored: &'a [u8]) -> Option<Self> {
        let mut take_bound = || {
            let len_and_flag = take_len(&mut stored)?;
            Some((stored.split_off(..len_and_flag / 2)?, len_and_flag.is_multiple_of(2)))
        };
        let (least, is_least_whole) = take_bound()?;
        let (greatest, is_greatest_whole) = take_bound()?;
        stored.is_empty().then_some(Self { least, greatest, is_least_whole, is_greatest_whole })
    }
}

impl Outline {
    /// The least and greatest row, or `None` if every row is null or the part does not record them.
    pub fn bounds(&self) -> Option<Bounds<'_>> {
        Bounds::load(self.skippable.stored_bounds()?)
    }

    /// This outline of a new part, with the bounds that follow from the `extremes` of its values.
    #[must_use]
    pub fn with_bounds(self, extremes: &Extremes) -> Self {
        let Some(extremes) = extremes.get() else { return self };
        let len = MAX_BOUND_LEN.min(SMALL_BOUND_LEN + self.data_len() / DATA_PER_BOUND_BYTE);
        Self { skippable: Skippable::of_bounds(Bounds::cut(extremes, [len; 2])), ..self }
    }
}
