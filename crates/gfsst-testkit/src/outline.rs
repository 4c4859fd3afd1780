//! Takes parts of saved strings apart, changes them, and gives them the right checksums again.

use std::collections::BTreeMap;

use crc32c::{crc32c, crc32c_append};
use fastrand::Rng;

use crate::mutate;
use crate::record::*;
use crate::reseal::{reseal_header, reseal_record};

pub const PART: u8 = 8;
const PART_INDEX: u8 = 9;
const PART_END: u8 = 10;
const VERSION_1_OUTLINE_LEN: usize = 80;
const PAGE_LEN: usize = 8192;
/// The bit of a tag whose section lies in the directory.
const INLINE: u8 = 0x40;

/// A part of version 2: its outline, with the fields of the specification, and its sections' bytes.
#[allow(missing_docs)]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outline {
    pub flags: usize,
    pub codec: usize,
    pub rows: usize,
    pub nulls: usize,
    pub repeats: usize,
    pub indices: usize,
    pub values: usize,
    pub values_len: usize,
    pub decoded_len: usize,
    /// By their tags.
    pub sections: BTreeMap<u8, Vec<u8>>,
}

impl Outline {
    /// Reads the undamaged part that starts `file`.
    pub fn of_part(file: &[u8]) -> Self {
        let header = Header::read(file).unwrap();
        let mut body = &file[HEADER_LEN..][..header.body_len];
        let mut data = &body[body.len() - header.raw_pos as usize..];
        let [flags, codec, rows, nulls, repeats, indices, values, values_len, decoded_len, len] =
            std::array::from_fn(|_| take_varint(&mut body));
        let mut directory = &body[..len];
        let mut sections = BTreeMap::new();
        while let Some(&tag) = directory.split_off_first() {
            let len = take_varint(&mut directory);
            let bytes = match tag & INLINE {
                0 => data.split_off(..padded(len)),
                _ => directory.split_off(..len),
            };
            sections.insert(tag, bytes.unwrap()[..len].to_vec());
        }
        Self {
            flags,
            codec,
            rows,
            nulls,
            repeats,
            indices,
            values,
            values_len,
            decoded_len,
            sections,
        }
    }

    /// Saved strings of this one part, whether or not it makes sense.
    pub fn to_file(&self) -> Vec<u8> {
        let mut directory = Vec::new();
        let mut data = Vec::new();
        for (&tag, bytes) in &self.sections {
            directory.push(tag);
            directory.extend(varint(bytes.len()));
            if tag & INLINE == 0 { &mut data } else { &mut directory }.extend(bytes);
            data.resize(padded(data.len()), 0);
        }
        let counts = [
            self.flags,
            self.codec,
            self.rows,
            self.nulls,
            self.repeats,
            self.indices,
            self.values,
            self.values_len,
            self.decoded_len,
            directory.len(),
        ];
        let mut head: Vec<u8> = counts.into_iter().flat_map(varint).chain(directory).collect();
        let outline_len = head.len();
        head.resize(padded(outline_len + 4 * data.len().div_ceil(PAGE_LEN)), 0);
        let header = Header {
            is_version_2: true,
            kind: PART,
            body_len: head.len() + data.len(),
            raw_len: outline_len,
            raw_pos: data.len() as u64,
            ..Header::default()
        };
        reseal_strings(&[header.to_bytes(), head, data].concat())
    }
}

/// Recomputes the checksums of the parts that start `file`, and puts a right index after them.
///
/// The first part decides the version.
pub fn reseal_strings(mut file: &[u8]) -> Vec<u8> {
    let is_version_2 = Header::read(file).is_some_and(|header| header.is_version_2);
    let mut sealed = Vec::new();
    let mut entries = Vec::new();
    while let Some((record, entry)) = reseal_part(&mut file, is_version_2) {
        sealed.extend(record);
        entries.push(entry);
    }
    let mut body = entries.concat();
    body.resize(padded(body.len()), 0);
    let (raw_pos, meta_crc) = if is_version_2 {
        (body.len() as u64, crc32c(&body))
    } else {
        let pieces = entries.iter().flat_map(|entry| [&entry[..HEADER_CRC], &entry[HEADER_LEN..]]);
        (0, pieces.fold(0, crc32c_append))
    };
    let raw_len = entries.len();
    let end =
        Header { is_version_2, kind: PART_END, raw_len, raw_pos, meta_crc, ..Header::default() };
    let index = Header { kind: PART_INDEX, body_len: body.len(), ..end };
    [sealed, index.to_bytes(), body, end.to_bytes()].concat()
}

/// Removes the part that starts `file`, and returns it with the right checksums, and its index entry.
fn reseal_part(file: &mut &[u8], is_version_2: bool) -> Option<(Vec<u8>, Vec<u8>)> {
    let header = Header::read(file).filter(|header| header.kind == PART)?;
    let mut record = file.split_off(..HEADER_LEN.saturating_add(header.body_len))?.to_vec();
    let (outline_end, head_len, codec_at) = if is_version_2 {
        let head_len = record.len().checked_sub(header.raw_pos.try_into().ok()?)?;
        (HEADER_LEN.saturating_add(header.raw_len), head_len, HEADER_LEN + 1)
    } else {
        (VERSION_1_OUTLINE_LEN, version_1_head_len(record.len())?, 64)
    };
    let (head, data) = record.split_at_mut(head_len);
    // Values that are neither plain nor packed have a table that is a record, and it comes first.
    if ![0, 3].contains(head.get(codec_at)?) {
        reseal_record(data);
    }
    let checksums = head.get_mut(outline_end..)?.chunks_exact_mut(4);
    for (checksum, page) in checksums.zip(data.chunks(PAGE_LEN)) {
        set_u32(checksum, 0, crc32c(page));
    }
    set_u32(head, META_CRC, crc32c(&head[HEADER_LEN..]));
    reseal_header(head);
    let entry = match is_version_2 {
        true => [&head[META_CRC..HEADER_CRC], &head[HEADER_LEN..outline_end]].concat(),
        false => head[..outline_end].to_vec(),
    };
    Some((record, entry))
}

/// Saved strings of one `part` with a few random changes, and the right checksums.
pub fn forge_strings(rng: &mut Rng, part: &[u8]) -> Vec<u8> {
    // The outline comes first and the map from rows to values last. Both matter more than the codes.
    let mut forged = part.to_vec();
    let len = part.len();
    let place = [8..len.min(96), len.saturating_sub(300)..len, 0..len][rng.usize(..3)].clone();
    mutate(rng, &mut forged[place]);
    reseal_strings(&forged)
}

/// The bytes before the data in a part of version 1 that has `len` in all.
pub fn version_1_head_len(len: usize) -> Option<usize> {
    let fits =
        |&head: &usize| head == VERSION_1_OUTLINE_LEN + padded(4 * (len - head).div_ceil(PAGE_LEN));
    (VERSION_1_OUTLINE_LEN..len).step_by(16).find(fits)
}

fn varint(mut number: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 128 {
        bytes.push(number as u8 | 128);
        number /= 128;
    }
    [bytes, vec![number as u8]].concat()
}

fn take_varint(bytes: &mut &[u8]) -> usize {
    let len = bytes.iter().position(|&byte| byte < 128).unwrap() + 1;
    let digits = bytes.split_off(..len).unwrap();
    digits.iter().rfold(0, |number, &digit| 128 * number + usize::from(digit % 128))
}
