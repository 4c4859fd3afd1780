//! A wide table as a record of its own. Each symbol is stored as its difference from the one before.

use super::WideTable;
use super::book::{MAX_WIDE_LEN, WideBook, WideSymbol};
use crate::frame::{HEADER_LEN, Header, Kind};
use crate::geometry::padded;
use crate::{Corruption, Error, Result};

impl WideTable {
    /// The table as a versioned, checksummed record, of about four bytes a symbol.
    pub fn to_bytes(&self) -> Vec<u8> {
        let lists = self.book().lists();
        let mut body =
            Vec::from(lists.map(|list| (list.len() as u16).to_le_bytes()).as_flattened());
        let mut last = None;
        for &symbol in lists.into_iter().flatten() {
            let shared = last.map_or(0, |last| symbol.shared_len(last)).min(symbol.len() - 1);
            body.push((shared << 4 | (symbol.len() - shared - 1)) as u8);
            body.extend_from_slice(&symbol.padded()[shared..symbol.len()]);
            last = Some(symbol);
        }
        body.resize(padded(body.len()), 0);
        [&Header::of_body(Kind::WIDE_TABLE, &body).to_bytes()[..], &body].concat()
    }

    /// Loads what [`Self::to_bytes`] wrote.
    ///
    /// # Errors
    ///
    /// If `bytes` are damaged, cut short, followed by anything, or not a saved wide table.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (header, body) = Header::read_lone_record(bytes, 0, Kind::WIDE_TABLE)?;
        if header.raw_len != 0 || header.raw_pos != 0 {
            return Err(Corruption::Header.at(0));
        }
        let (book, padding) = unpack(body).ok_or(Corruption::Table.at(0))?;
        if padded(body.len() - padding.len()) != body.len() || padding.iter().any(|&byte| byte != 0)
        {
            return Err(Corruption::Padding.at(0));
        }
        match HEADER_LEN + body.len() {
            end if end < bytes.len() => Err(Error::NotGfsst { offset: end as u64 }),
            _ => Ok(Self::from_book(book)),
        }
    }
}

/// The book that starts `body`, and the bytes after it.
fn unpack(body: &[u8]) -> Option<(WideBook, &[u8])> {
    let (counts, mut rest) = body.split_first_chunk::<4>()?;
    let (mut bytes, mut len) = ([0; MAX_WIDE_LEN], 0);
    let mut next = || {
        let lens = usize::from(*rest.split_off_first()?);
        let (shared, own) = (Some(lens >> 4).filter(|&shared| shared <= len)?, lens % 16 + 1);
        len = shared + own;
        bytes.get_mut(shared..len)?.copy_from_slice(rest.split_off(..own)?);
        WideSymbol::from_bytes(&bytes[..len])
    };
    let [short, long] = [0, 2].map(|at| {
        (0..u16::from_le_bytes([counts[at], counts[at + 1]])).map(|_| next()).collect::<Option<_>>()
    });
    Some((WideBook::new(short?, long?)?, rest))
}
