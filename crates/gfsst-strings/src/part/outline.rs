//! The counts that start a part, and fix where everything else in it lies.

use std::ops::Range;

use gfsst_codec::frame::{HEADER_LEN, Header, Kind};
use gfsst_codec::geometry::padded;

use super::{Bounds, STRIPE_VALUES, lengths, marks, numbers, u32_at};
use crate::{Codec, Corruption, Encoding, Error, PartInfo, Result};

/// Bytes of a part's header and counts.
pub const OUTLINE_LEN: usize = HEADER_LEN + 48;
/// Bytes of data under one checksum.
pub const PAGE_LEN: usize = 8 << 10;
pub const MAX_PART_ROWS: usize = 1 << 24;
/// The most decoded bytes in a part's values, and so in a row.
pub const MAX_VALUES_LEN: usize = 1 << 30;
/// More than any saved table.
const MAX_TABLE_LEN: usize = 1 << 20;
const CODECS: [Codec; 3] = [Codec::Plain, Codec::Fsst, Codec::Wide];

/// The stretches of a part's data, in order.
#[derive(Clone, Copy)]
pub enum Section {
    Table,
    Codes,
    Groups,
    Planes,
    Stripes,
    Valid,
    Runs,
    Firsts,
    Numbers,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outline {
    pub rows: usize,
    /// Rows that are not null.
    pub valid: usize,
    /// Those of them that start a run.
    pub runs: usize,
    /// Runs whose value is the next one, and that need no number.
    pub firsts: usize,
    pub values: usize,
    /// Decoded bytes of the values, and of the rows.
    pub values_len: usize,
    pub decoded_len: u64,
    pub table_len: usize,
    pub code_len: usize,
    pub planes: usize,
    pub codec: Codec,
    /// Whether the rows were lines, and no newline followed the last. It counts only in the last
    /// part of a saved column, so readers clear it in the others.
    pub lacks_newline: bool,
}

impl Outline {
    /// Reads the outline that starts `bytes`, which lie at `offset`. Its checksum is not verified.
    pub fn parse(bytes: &[u8], offset: u64) -> Result<Self> {
        let header = Header::parse(bytes, offset)?;
        if header.kind != Kind::PART {
            return Err(Error::UnsupportedRecord { offset, kind: header.kind.0 });
        }
        let fields = bytes.get(HEADER_LEN..OUTLINE_LEN);
        let fields = fields.ok_or(Error::Truncated { offset: offset + bytes.len() as u64 })?;
        let [valid, runs, firsts, values, values_len, table_len, code_len, planes, codec, flags] =
            std::array::from_fn(|field| u32_at(fields, field) as usize);
        let outline = CODECS.get(codec).map(|&codec| Self {
            rows: header.raw_len as usize,
            valid,
            runs,
            firsts,
            values,
            values_len,
            decoded_len: header.raw_pos,
            table_len,
            code_len,
            planes,
            codec,
            lacks_newline: flags == 1,
        });
        // Writing it again shows whether the record's length and the spare fields are right.
        let is_exact = |outline: &Self| outline.to_bytes(header.meta_crc) == bytes[..OUTLINE_LEN];
        let outline = outline.filter(Self::is_consistent).filter(is_exact);
        outline.ok_or(Error::Corrupt { offset, cause: Corruption::Header })
    }

    /// The stored form, for a part whose counts and page checksums have the checksum `meta_crc`.
    pub fn to_bytes(&self, meta_crc: u32) -> [u8; OUTLINE_LEN] {
        let header = Header {
            body_len: (self.record_len() - HEADER_LEN) as u32,
            raw_len: self.rows as u32,
            raw_pos: self.decoded_len,
            meta_crc,
            ..Header::new(Kind::PART)
        };
        let fields = [
            self.valid,
            self.runs,
            self.firsts,
            self.values,
            self.values_len,
            self.table_len,
            self.code_len,
            self.planes,
            CODECS.iter().take_while(|&&codec| codec != self.codec).count(),
            self.lacks_newline.into(),
            0,
            0,
        ];
        let mut bytes = [0; OUTLINE_LEN];
        bytes[..HEADER_LEN].copy_from_slice(&header.to_bytes());
        bytes[HEADER_LEN..]
            .copy_from_slice(fields.map(|n| (n as u32).to_le_bytes()).as_flattened());
        bytes
    }

    /// Whether the counts are in range and agree. All sizes then fit 32 bits.
    fn is_consistent(&self) -> bool {
        let is_plain = self.codec == Codec::Plain;
        let decoded_lens = match self.values_len as u64 {
            len if self.is_direct() => len..=len,
            len => 0..=len * self.valid as u64,
        };
        [self.firsts, self.runs, self.valid, self.rows, MAX_PART_ROWS].is_sorted()
            && [self.firsts, self.values, MAX_PART_ROWS].is_sorted()
            && self.rows > 0
            && (self.valid == 0 || self.runs > 0 && self.values > 0)
            && self.values_len <= MAX_VALUES_LEN
            && decoded_lens.contains(&self.decoded_len)
            && (self.values_len.div_ceil(16)..=2 * self.values_len).contains(&self.code_len)
            && (!is_plain || self.code_len == self.values_len)
            && (self.table_len == 0) == is_plain
            && self.table_len <= MAX_TABLE_LEN
            && self.planes <= lengths::MAX_WIDTH * self.values.div_ceil(lengths::GROUP_VALUES)
    }

    /// Checks the [`Self::head_len`] bytes that start the record at `offset` against their checksum
    /// and against this outline, and returns the checksum of each page.
    pub fn check_head(&self, head: &[u8], offset: u64) -> Result<Vec<u32>> {
        if crc32c::crc32c(&head[HEADER_LEN..]) != Header::parse(head, offset)?.meta_crc {
            return Err(Error::Corrupt { offset, cause: Corruption::RecordChecksum });
        }
        let stored = Self::parse(head, offset)?;
        if *self != (Self { lacks_newline: self.lacks_newline, ..stored }) {
            return Err(Error::Corrupt { offset, cause: Corruption::Index });
        }
        let pages = 0..self.data_len().div_ceil(PAGE_LEN);
        Ok(pages.map(|page| u32_at(&head[OUTLINE_LEN..], page)).collect())
    }

    /// The least and greatest row, or `None` if every row is null or the part does not record them.
    pub fn bounds(&self) -> Option<Bounds<'_>> {
        None
    }

    /// Whether the rows that are not null are the values, in order.
    pub fn is_direct(&self) -> bool {
        self.firsts == self.valid && self.values == self.valid
    }

    /// Whether each row is the value of its own number.
    pub fn rows_are_values(&self) -> bool {
        self.is_direct() && self.valid == self.rows
    }

    /// The bytes of each section, without its padding.
    fn section_lens(&self) -> [usize; 9] {
        [
            self.table_len,
            self.code_len,
            lengths::ENTRY_LEN * (self.values.div_ceil(lengths::GROUP_VALUES) + 1),
            lengths::PLANE_LEN * self.planes,
            4 * (self.values.div_ceil(STRIPE_VALUES) + 1),
            marks::stored_len(self.rows, self.valid),
            marks::stored_len(self.valid, self.runs),
            marks::stored_len(self.runs, self.firsts),
            numbers::stored_len(self.runs - self.firsts, self.values),
        ]
    }

    /// Where each [`Section`] lies in the data.
    pub fn sections(&self) -> [Range<usize>; 9] {
        let mut end = 0;
        self.section_lens().map(|len| {
            end += padded(len);
            end - padded(len)..end - padded(len) + len
        })
    }

    /// The bytes of all sections.
    pub fn data_len(&self) -> usize {
        self.section_lens().into_iter().map(padded).sum()
    }

    /// The bytes before the data: the outline and the pages' checksums.
    pub fn head_len(&self) -> usize {
        OUTLINE_LEN + padded(4 * self.data_len().div_ceil(PAGE_LEN))
    }

    pub fn record_len(&self) -> usize {
        self.head_len() + self.data_len()
    }

    pub fn info(&self) -> PartInfo {
        self.info_as_lines(self.lacks_newline)
    }

    /// As [`Self::info`], for a part whose place in its column decides whether it `lacks_newline`.
    pub fn info_as_lines(&self, lacks_newline: bool) -> PartInfo {
        let encoding = match self.values {
            _ if self.valid == 0 => Encoding::AllNull,
            1 if self.valid > 1 => Encoding::Constant,
            _ if self.is_direct() => Encoding::Direct(self.codec),
            _ if self.runs == self.valid => Encoding::Dictionary(self.codec),
            _ => Encoding::Runs(self.codec),
        };
        PartInfo {
            encoding,
            rows: self.rows,
            nulls: self.rows - self.valid,
            values: self.values,
            decoded_len: self.decoded_len,
            lines_len: self.decoded_len + self.rows as u64 - u64::from(lacks_newline),
            compressed_len: self.record_len() as u64,
        }
    }
}
