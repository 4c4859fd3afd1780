//! The wide codec in its plainest form. It defines the codes that every other encoder must write.

use std::collections::HashMap;

use super::book::{MAX_WIDE_LEN, is_short};
use super::{Parse, WideTable};
use crate::geometry::ROW_PIECE_LEN;

/// A table as two maps.
pub struct NaiveWide {
    codes: HashMap<Vec<u8>, Vec<u8>>,
    symbols: HashMap<Vec<u8>, Vec<u8>>,
    pages: u8,
}

impl NaiveWide {
    /// The maps of `table`.
    pub fn new(table: &WideTable) -> Self {
        let (mut codes, mut symbols, pages) =
            (HashMap::new(), HashMap::new(), table.book().pages());
        for (symbol, code) in table.book().codes() {
            let symbol = symbol.padded()[..symbol.len()].to_vec();
            let code = code.to_le_bytes()[..2 - usize::from(is_short(code, pages))].to_vec();
            codes.entry(symbol.clone()).or_insert(code.clone());
            symbols.insert(code, symbol);
        }
        Self { codes, symbols, pages }
    }

    /// The codes of one row.
    pub fn encode(&self, row: &[u8], parse: Parse) -> Vec<u8> {
        let mut codes = Vec::new();
        for piece in row.chunks(ROW_PIECE_LEN) {
            // For each place, the bytes of codes from there on, and the length of the symbol there.
            let mut choices = vec![(0, 0); piece.len() + 1];
            for at in (0..piece.len()).rev() {
                let longest_first = (1..=MAX_WIDE_LEN.min(piece.len() - at)).rev();
                let mut ways = longest_first.filter_map(|len| {
                    Some((self.codes.get(&piece[at..at + len])?.len() + choices[at + len].0, len))
                });
                let choice = match parse {
                    Parse::Greedy => ways.next(),
                    Parse::Shortest => ways.min_by_key(|&(cost, _)| cost),
                };
                choices[at] = choice.expect("every byte has a code");
            }
            let mut at = 0;
            while at < piece.len() {
                codes.extend(&self.codes[&piece[at..at + choices[at].1]]);
                at += choices[at].1;
            }
        }
        codes
    }

    /// The bytes of one row, unless it ends within a code.
    pub fn decode(&self, mut codes: &[u8]) -> Option<Vec<u8>> {
        let mut row = Vec::new();
        while let Some(&first) = codes.first() {
            let code = codes.split_off(..2 - usize::from(is_short(first.into(), self.pages)))?;
            row.extend(self.symbols.get(code).into_iter().flatten());
        }
        Some(row)
    }
}
