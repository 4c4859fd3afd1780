//! What a part's values are decoded with.

use gfsst_codec::packed::Packing;
use gfsst_codec::rows::Table;
use gfsst_core::{SymbolTable, WideTable};

use crate::Codec;

/// The contents of a part's table section. Clones are cheap.
#[derive(Clone, Debug, PartialEq)]
pub enum ValueTable {
    /// Each value has codes of its own, under this table.
    Rows(Table),
    /// The values are symbols in one stream of bits.
    Packed(Packing),
    /// Each block of values is a row of edit scripts, under this table.
    Edits(WideTable),
}

impl ValueTable {
    /// Loads what [`Self::to_bytes`] wrote for `codec`, or gives `None` if it is damaged.
    pub fn from_bytes(codec: Codec, bytes: &[u8]) -> Option<Self> {
        Some(match codec {
            Codec::Fsst => Self::Rows(Table::Fsst(SymbolTable::from_bytes(bytes).ok()?)),
            Codec::Wide => Self::Rows(Table::Wide(WideTable::from_bytes(bytes).ok()?)),
            Codec::Packed => Self::Packed(Packing::from_bytes(bytes)?),
            Codec::Edits => Self::Edits(WideTable::from_bytes(bytes).ok()?),
            _ => Self::Rows(Table::Plain),
        })
    }

    /// The saved form, which is empty for plain values.
    pub fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Rows(table) => table.to_bytes(),
            Self::Packed(packing) => packing.to_bytes(),
            Self::Edits(table) => table.to_bytes(),
        }
    }

    /// Which codec this is a table of.
    pub fn codec(&self) -> Codec {
        match self {
            Self::Rows(table) => table.codec(),
            Self::Packed(_) => Codec::Packed,
            Self::Edits(_) => Codec::Edits,
        }
    }
}
