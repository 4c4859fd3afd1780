//! The symbol table as users hold it.

use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::codebook::Codebook;
use crate::codec::{Decoder, Encoder};

/// Up to 255 symbols of one to eight bytes, each standing for a one-byte code.
///
/// Clones are cheap and share their look-up structures.
#[derive(Clone)]
pub struct SymbolTable(Arc<Shared>);

struct Shared {
    book: Codebook,
    decoder: Decoder,
    encoder: OnceLock<Encoder>,
}

impl SymbolTable {
    pub(crate) fn from_codebook(book: Codebook) -> Self {
        Self(Arc::new(Shared { decoder: Decoder::new(&book), book, encoder: OnceLock::new() }))
    }

    pub(crate) fn codebook(&self) -> &Codebook {
        &self.0.book
    }

    pub(crate) fn encoder(&self) -> &Encoder {
        self.0.encoder.get_or_init(|| Encoder::new(&self.0.book))
    }

    pub(crate) fn decoder(&self) -> &Decoder {
        &self.0.decoder
    }
}

impl PartialEq for SymbolTable {
    fn eq(&self, other: &Self) -> bool {
        self.codebook() == other.codebook()
    }
}

impl Eq for SymbolTable {}

impl fmt::Debug for SymbolTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SymbolTable").field("symbols", &self.codebook().len()).finish()
    }
}
