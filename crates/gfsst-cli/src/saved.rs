//! Files that hold a saved table or column, and not frames.

use std::io::{self, Read};

use anyhow::{Result, bail};
use gfsst_codec::column::ColumnOutline;
use gfsst_core::{Column, FileKind, SymbolTable};

use crate::input::Input;

/// More than any saved table, so that a wrong file is not read to its end.
pub const MAX_TABLE_LEN: u64 = 64 << 10;

/// The first header of an input, which tells what it holds.
pub struct Start<'a> {
    input: &'a Input,
    bytes: Vec<u8>,
}

pub struct Saved {
    pub table: SymbolTable,
    /// `None` for a table alone.
    pub rows: Option<u64>,
    pub compressed_len: u64,
    pub decompressed_len: u64,
}

impl Saved {
    pub fn describe(&self) -> String {
        let table = format!("table of {} symbols", self.table.len());
        match self.rows {
            Some(rows) => format!("column of {rows} rows, with a {table}"),
            None => format!("{table}, named {}", table_name(self.table.id())),
        }
    }
}

/// A table's identity as messages and listings show it.
pub fn table_name(id: u32) -> String {
    format!("{id:08x}")
}

impl<'a> Start<'a> {
    pub fn read(input: &'a Input) -> io::Result<Self> {
        let mut bytes = Vec::with_capacity(FileKind::START_LEN);
        input.take(FileKind::START_LEN as u64).read_to_end(&mut bytes)?;
        Ok(Self { input, bytes })
    }

    /// All of the input.
    pub fn whole(&self) -> impl Read {
        // A terminal that has ended would wait for more if it were asked again.
        let has_ended = self.bytes.len() < FileKind::START_LEN;
        self.bytes.chain(self.input.take(if has_ended { 0 } else { u64::MAX }))
    }

    pub fn is_strings(&self) -> bool {
        self.kind() == Some(FileKind::Strings)
    }

    /// Whether the input is a table of rows and columns.
    pub fn is_table(&self) -> bool {
        self.kind() == Some(FileKind::Table)
    }

    /// Says what the input is, if it is something that holds neither bytes nor lines.
    pub fn refuse_saved(&self) -> Result<()> {
        match self.kind() {
            Some(FileKind::SymbolTable) => {
                bail!("is a symbol table, not compressed data; use it with --table")
            }
            Some(FileKind::Column) => bail!("is a saved column, whose rows only the library reads"),
            Some(FileKind::Table) => bail!("is a table of columns; -d alone turns it into Parquet"),
            _ => Ok(()),
        }
    }

    /// Reads a table or column; `None` for anything else. Only `test` has a column's rows checked.
    pub fn saved(&self, test: bool) -> Result<Option<Saved>> {
        let Some(kind @ (FileKind::SymbolTable | FileKind::Column)) = self.kind() else {
            return Ok(None);
        };
        let mut bytes = Vec::new();
        self.whole().take(MAX_TABLE_LEN).read_to_end(&mut bytes)?;
        if kind == FileKind::SymbolTable {
            let (table, compressed_len) = (SymbolTable::from_bytes(&bytes)?, bytes.len() as u64);
            return Ok(Some(Saved { table, rows: None, compressed_len, decompressed_len: 0 }));
        }

        let outline = ColumnOutline::read(&bytes)?;
        // One byte too many is enough to show junk.
        let unread = outline.saved_len().saturating_add(1).saturating_sub(bytes.len() as u64);
        let mut rest = self.input.take(unread);
        if let Some(file) = self.input.seekable() {
            let len = file.metadata()?.len();
            outline.check_len(len)?;
            bytes.reserve_exact(if test { len.try_into()? } else { 0 });
        } else if !test {
            outline.check_len(bytes.len() as u64 + io::copy(&mut rest, &mut io::sink())?)?;
        }
        if test {
            rest.read_to_end(&mut bytes)?;
            Column::from_bytes(&bytes)?;
        }
        Ok(Some(Saved {
            rows: Some(outline.rows),
            compressed_len: outline.saved_len(),
            decompressed_len: outline.decoded_len,
            table: outline.table,
        }))
    }

    fn kind(&self) -> Option<FileKind> {
        FileKind::of(&self.bytes).ok()
    }
}
