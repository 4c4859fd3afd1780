//! Damages stored bytes, and recomputes their checksums so that readers must look further.
//!
//! The resealers take any bytes, and repair what they can find.

use crc32c::crc32c;
use fastrand::Rng;

use crate::record::*;

/// Where a saved column's table starts, and where its checksum of all from there on is.
const COLUMN_TABLE: usize = 80;
const COLUMN_CRC: usize = 72;

/// What resealing does with a frame's indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Index {
    /// They are made to match the records, whose positions are also put right.
    Rebuild,
    /// They keep their entries and become consistent in themselves, whatever the records say.
    Keep,
}

/// Changes one to three bytes or words of `bytes`, often to values at the edge of a range.
pub fn mutate(rng: &mut Rng, bytes: &mut [u8]) {
    for _ in 0..rng.usize(1..=3) {
        let at = rng.usize(..bytes.len());
        let (word_at, word) = (at / 4 * 4, get_u32(bytes, at / 4 * 4));
        match (rng.u8(..6), word) {
            (0, Some(word)) => {
                set_u32(bytes, word_at, word.wrapping_add_signed(16 * rng.i32(-2..=2)));
            }
            (1, Some(_)) => set_u32(bytes, word_at, u32::MAX >> rng.u32(..32) << rng.u32(..32)),
            (2, _) => bytes[at] = bytes[at].wrapping_add_signed(rng.i8(-2..=2)),
            (3, _) => bytes[at] = [0, 1, 8, 9, 254, 255][rng.usize(..6)],
            _ => bytes[at] = rng.u8(..),
        }
    }
}

/// Recomputes the own checksum of the header that starts `bytes`.
pub fn reseal_header(bytes: &mut [u8]) {
    if bytes.len() >= HEADER_LEN {
        set_u32(bytes, HEADER_CRC, crc32c(&bytes[..HEADER_CRC]));
    }
}

/// Recomputes the checksums of the segment, saved table or skippable record that starts `bytes`.
pub fn reseal_record(bytes: &mut [u8]) {
    let Some(header) = Header::read(bytes) else { return };
    let body = &mut bytes[HEADER_LEN..];
    let body_len = body.len().min(header.body_len);
    let body = &mut body[..body_len];
    let meta_len = if header.kind == DATA { reseal_blocks(header, body) } else { None };
    let meta_crc = crc32c(&body[..meta_len.unwrap_or(body_len)]);
    set_u32(bytes, META_CRC, meta_crc);
    reseal_header(bytes);
}

/// Returns the length of the table and directory, if the body holds them.
fn reseal_blocks(header: Header, body: &mut [u8]) -> Option<usize> {
    let count = header.raw_len.div_ceil(BLOCK_TILES << header.tile_log.min(16));
    let directory = padded(table_len(body)?);
    let (meta, blocks) = body.split_at_mut_checked(directory + padded(8 * count))?;
    let mut start = 0;
    for entry in meta[directory..].chunks_mut(8).take(count) {
        let end = get_u32(entry, 0)? as usize;
        set_u32(entry, 4, crc32c(blocks.get(start..end).unwrap_or_default()));
        start = end;
    }
    Some(meta.len())
}

/// Recomputes the checksums of a saved column.
pub fn reseal_column(bytes: &mut [u8]) {
    if let Some(rest) = bytes.get_mut(COLUMN_TABLE..) {
        reseal_record(rest);
        let crc = crc32c(rest);
        set_u32(bytes, COLUMN_CRC, crc);
    }
    reseal_record(bytes);
}

/// Recomputes the checksums of a file of frames.
pub fn reseal_frames(mut file: &mut [u8], index: Index) {
    let mut ledger = Ledger::default();
    while let Some(header) = Header::read(file) {
        let len = file.len().min(HEADER_LEN.saturating_add(header.body_len));
        match header.kind {
            INDEX => reseal_index(file, len, index, &mut ledger),
            MORE | END => reseal_header(file),
            NAMED => reseal_record(file),
            _ if index == Index::Keep => reseal_record(file),
            _ => {
                file[16..24].copy_from_slice(&ledger.raw_pos.to_le_bytes());
                reseal_record(file);
                ledger.add(file);
            }
        }
        file = &mut file[len..];
    }
}

/// Reseals the index of `len` bytes that starts `file`, and the chain in the header after it.
fn reseal_index(file: &mut [u8], len: usize, index: Index, ledger: &mut Ledger) {
    if index == Index::Keep {
        for entry in file[HEADER_LEN..len].chunks_exact_mut(HEADER_LEN) {
            reseal_header(entry);
            ledger.add(entry);
        }
    }
    let right = ledger.close(Header::read(&file[len..]).map_or(END, |closer| closer.kind));
    if let Some(records) = file.get_mut(..len + HEADER_LEN).filter(|r| r.len() == right.len()) {
        // Other fields keep their damage.
        let from = if index == Index::Keep { META_CRC } else { 16 };
        records[from..len].copy_from_slice(&right[from..len]);
        records[len + from..].copy_from_slice(&right[len + from..]);
    }
    reseal_header(file);
}
