//! The serialized table of libfsst, the reference implementation: `fsst_export` and `fsst_import`.

use std::iter::repeat_n;

use super::SymbolTable;
use crate::codebook::{Codebook, MAX_SYMBOL_LEN, Symbol};
use crate::{Error, Result};

const VERSION: u32 = 20_190_218;
const LITTLE_ENDIAN_MARK: u8 = 1;
/// Eight bytes of version word, one of flags, and a count for each length.
const HEADER_LEN: usize = 9 + MAX_SYMBOL_LEN;
const LENGTH_ORDER: [u8; MAX_SYMBOL_LEN] = [2, 3, 4, 5, 6, 7, 8, 1];
const NUL: &[u8] = &[0];

impl SymbolTable {
    /// Reads the bytes that libfsst's `fsst_export` wrote, in either of its modes, keeping its codes.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidTable`] if `bytes` are malformed, or are shorter or longer than the table.
    pub fn from_libfsst(bytes: &[u8]) -> Result<Self> {
        match Self::from_libfsst_prefix(bytes)? {
            (table, len) if len == bytes.len() => Ok(table),
            _ => Err(invalid("is followed by other bytes; `from_libfsst_prefix` allows them")),
        }
    }

    /// As [`Self::from_libfsst`], but anything may follow the table, as in `fsst_export`'s whole
    /// buffer. Also returns how many bytes it took, as `fsst_import` does.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidTable`] if `bytes` are malformed, or are shorter than the table.
    pub fn from_libfsst_prefix(bytes: &[u8]) -> Result<(Self, usize)> {
        let (header, packed) =
            bytes.split_first_chunk::<HEADER_LEN>().ok_or_else(|| invalid("is truncated"))?;
        let [mark, count, _, _, v0, v1, v2, v3, flags, mut counts @ ..] = *header;
        if mark != LITTLE_ENDIAN_MARK || u32::from_le_bytes([v0, v1, v2, v3]) != VERSION {
            return Err(invalid("has an unknown version or byte order"));
        }
        // In zero-terminated mode code 0 is NUL, which is counted but not stored.
        let implied = flags & 1;
        if counts.iter().map(|&n| u32::from(n)).sum::<u32>() != count.into() || counts[0] < implied
        {
            return Err(invalid("has symbol counts that disagree"));
        }
        counts[0] -= implied;
        let lens = LENGTH_ORDER.map(|len| repeat_n(len, counts[usize::from(len) - 1].into()));
        let (mut table, rest) = Self::unpack(lens.into_iter().flatten(), packed)
            .ok_or_else(|| invalid("is truncated"))?;
        if implied == 1 {
            table = Self::from_symbols([NUL].into_iter().chain(table.symbols()))?;
        }
        Ok((table, bytes.len() - rest.len()))
    }

    /// The same symbols with the codes that libfsst, fsst-rs and Vortex need: lengths 2 to 8, then 1.
    ///
    /// Encode under the result to make codes that go with [`Self::to_libfsst`]. Symbols of one length
    /// keep their order, so a table that is in this order already does not change.
    ///
    /// Nor does a table of libfsst's zero-terminated mode, which has NUL at code 0 and in no other
    /// symbol, and then that order. Any decoder reads it, but fsst-rs makes no encoder from it.
    #[must_use]
    pub fn in_libfsst_order(&self) -> Self {
        if self.is_zero_terminated() {
            return self.clone();
        }
        let mut book = Codebook::EMPTY;
        for len in LENGTH_ORDER {
            for symbol in self.codebook().symbols().filter(|symbol| symbol.len() == len.into()) {
                book.push(symbol);
            }
        }
        Self::from_codebook(book)
    }

    /// The table [`Self::in_libfsst_order`], as libfsst's `fsst_import` reads it.
    ///
    /// That format cannot hold any other order, so codes made under `self` go with the result only
    /// if `self` is in that order too.
    pub fn to_libfsst(&self) -> Vec<u8> {
        let table = self.in_libfsst_order();
        let implied = usize::from(table.is_zero_terminated());
        let symbols = || table.codebook().symbols();
        // libfsst's decoder ignores these two hints for its encoder, but they are easy to get right.
        let extends =
            |long: Symbol, pair: Symbol| long.len() > 2 && long.word() & 0xFFFF == pair.word();
        let suffix_limit = implied
            + symbols()
                .skip(implied)
                .take_while(|&pair| pair.len() == 2 && !symbols().any(|long| extends(long, pair)))
                .count();
        let terminator = (0..=u8::MAX)
            .find(|byte| !table.symbols().any(|symbol| symbol.len() > 1 && symbol.contains(byte)));

        let mut bytes = vec![
            LITTLE_ENDIAN_MARK,
            table.len() as u8,
            terminator.unwrap_or(0),
            suffix_limit as u8,
        ];
        bytes.extend(VERSION.to_le_bytes());
        bytes.push(implied as u8);
        for len in 1..=MAX_SYMBOL_LEN {
            bytes.push(symbols().filter(|symbol| symbol.len() == len).count() as u8);
        }
        bytes.extend(table.symbols().skip(implied).flatten());
        bytes
    }

    /// Whether libfsst can hold these codes in its zero-terminated mode, and only in that one.
    fn is_zero_terminated(&self) -> bool {
        let rest = self.symbols().skip(1);
        let place = |symbol: &[u8]| LENGTH_ORDER.iter().position(|&len| symbol.len() == len.into());
        self.symbols().next() == Some(NUL)
            && rest.clone().any(|symbol| symbol.len() > 1)
            && rest.clone().all(|symbol| !symbol.contains(&0))
            && rest.is_sorted_by_key(place)
    }
}

fn invalid(cause: &str) -> Error {
    Error::InvalidTable(format!("libfsst table {cause}"))
}
