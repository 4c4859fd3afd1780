//! Tells what a file holds from its first bytes.

use super::{HEADER_LEN, Header, Kind};
use crate::{Error, Result};

/// What a file that gfsst wrote holds, and so which call opens it.
///
/// ```
/// # mod gfsst { pub use gfsst_codec::{Error, FileKind, compress::compress}; }
/// use gfsst::FileKind;
///
/// let file = gfsst::compress(b"north gate")?;
/// assert_eq!(FileKind::of(&file[..FileKind::START_LEN])?, FileKind::Frames);
/// assert!(FileKind::of(b"north gate").is_err());
/// # Ok::<(), gfsst::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FileKind {
    /// Compressed bytes, for `decompress` or a `RangeReader`.
    Frames,
    /// A saved `Strings`, which includes a file of lines.
    Strings,
    /// A saved `Column`.
    Column,
    /// A saved `SymbolTable`.
    SymbolTable,
    /// A saved `WideTable`.
    WideTable,
    /// A table of rows and columns, for the crate `gfsst-table`.
    Table,
}

impl FileKind {
    /// How many of a file's first bytes [`Self::of`] needs.
    pub const START_LEN: usize = HEADER_LEN;

    /// The kind of the file that begins with `start`. Nothing after its first header is checked.
    ///
    /// # Errors
    ///
    /// If `start` is of another format, too short, damaged, or from a later release.
    pub fn of(start: &[u8]) -> Result<Self> {
        let kind = Header::parse(start, 0)?.kind;
        kind.file_kind().ok_or(Error::UnsupportedRecord { offset: 0, kind: kind.0 })
    }
}

impl Kind {
    /// The kind of file that records of this kind belong to, unless this release does not know them.
    pub fn file_kind(self) -> Option<FileKind> {
        Some(match self {
            Self::DATA | Self::INDEX | Self::MORE | Self::END | Self::NAMED => FileKind::Frames,
            Self::PART | Self::PART_INDEX | Self::PART_END => FileKind::Strings,
            Self::COLUMN => FileKind::Column,
            Self::TABLE => FileKind::SymbolTable,
            Self::WIDE_TABLE => FileKind::WideTable,
            Self::TABLE_START | Self::TABLE_END => FileKind::Table,
            _ if self.is_skippable() => FileKind::Frames,
            _ => return None,
        })
    }
}
