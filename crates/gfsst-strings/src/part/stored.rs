//! An outline as bytes: its counts, and then the directory of its sections.

use gfsst_codec::frame::{HEADER_LEN, Header};
use gfsst_codec::geometry::padded;
use unsigned_varint::{decode, encode};

use super::lengths::PLANE_LEN;
use super::{Bounds, MIN_BLOCK_VALUES, MISFIT_ENTRY_LEN, Outline, SECTION_COUNT, Section, u32_at};
use crate::{Codec, Corruption, Error, Result};

/// Bytes of the header and the counts in version 1.
pub const V1_OUTLINE_LEN: usize = HEADER_LEN + 48;

/// The bit of a tag that lets a reader pass over a section that it does not know.
const SKIPPABLE: u8 = 0x80;
/// The bit of a tag that puts the section's bytes in the directory, and so also in the index.
const INLINE: u8 = 0x40;
const BOUNDS_TAG: u8 = SKIPPABLE | INLINE;

const LACKS_NEWLINE: u64 = 1;
const HAS_SPARSE_BITMAPS: u64 = 2;
/// Two flags that say how many times the fewest values of a block of edits are doubled.
const BLOCK_DOUBLINGS: u64 = 0b1100;
/// In the order of their numbers in the format.
const CODECS: [Codec; 5] = [Codec::Plain, Codec::Fsst, Codec::Wide, Codec::Packed, Codec::Edits];
/// Version 1 has only the first of them.
const V1_CODECS: usize = 3;

const MAX_VARINT_LEN: usize = 8;
const MAX_DIRECTORY_LEN: usize = 64 << 10;
/// With this limit, a record's length fits the 32 bits of its header.
const MAX_SKIPPABLE_DATA_LEN: usize = 1 << 30;

/// A part's skippable sections, known or not. Saving the part again writes them unchanged.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Skippable {
    /// The end of the directory, as it is stored.
    entries: Box<[u8]>,
    /// The padded bytes of those that lie in the data, where they follow the required ones.
    pub data_len: usize,
}

/// One section in a directory.
struct Entry<'a> {
    tag: u8,
    len: usize,
    /// Its bytes if it is inline, and otherwise none.
    inline: &'a [u8],
}

impl Skippable {
    /// The one section that holds `bounds`.
    pub fn of_bounds(bounds: Bounds) -> Self {
        let mut len = 0;
        bounds.store(|bytes| len += bytes.len());
        let mut entries = vec![BOUNDS_TAG];
        store_varint(len as u64, &mut |bytes| entries.extend(bytes));
        bounds.store(|bytes| entries.extend(bytes));
        Self { entries: entries.into(), data_len: 0 }
    }

    /// The bytes of the section of bounds, if there is one.
    pub fn stored_bounds(&self) -> Option<&[u8]> {
        let mut rest = &*self.entries;
        let mut entries = std::iter::from_fn(|| take_entry(&mut rest));
        entries.find(|entry| entry.tag == BOUNDS_TAG).map(|entry| entry.inline)
    }
}

impl Outline {
    /// Passes the stored form to `sink`, a few bytes at a time.
    pub(super) fn store(&self, mut sink: impl FnMut(&[u8])) {
        let codec = CODECS.iter().take_while(|&&codec| codec != self.codec).count();
        let doublings = (self.block_values / MIN_BLOCK_VALUES).checked_ilog2().unwrap_or(0);
        let flags = (LACKS_NEWLINE * u64::from(self.lacks_newline))
            | (HAS_SPARSE_BITMAPS * u64::from(self.has_sparse_bitmaps))
            | u64::from(doublings) << BLOCK_DOUBLINGS.trailing_zeros();
        store_varint(flags, &mut sink);
        let counts = [
            codec,
            self.rows,
            self.rows - self.valid,
            self.valid - self.runs,
            self.runs - self.firsts,
            self.values,
            self.values_len,
        ];
        counts.iter().for_each(|&count| store_varint(count as u64, &mut sink));
        store_varint(self.decoded_len, &mut sink);

        let mut directory_len = 0;
        self.store_directory(|bytes| directory_len += bytes.len());
        store_varint(directory_len as u64, &mut sink);
        self.store_directory(sink);
    }

    pub(super) fn stored_len(&self) -> usize {
        let mut len = 0;
        self.store(|bytes| len += bytes.len());
        len
    }

    fn store_directory(&self, mut sink: impl FnMut(&[u8])) {
        for (tag, len) in (0..).zip(self.section_lens()).filter(|&(_, len)| len > 0) {
            sink(&[tag]);
            store_varint(len as u64, &mut sink);
        }
        sink(&self.skippable.entries);
    }

    /// Removes the outline that starts `bytes`. Errors name `offset`.
    pub(super) fn load(bytes: &mut &[u8], offset: u64) -> Result<Self> {
        let bad = || bad_outline(offset);
        // A flag or codec of a later release may change all that follows, so they are checked first.
        let known_flags = LACKS_NEWLINE | HAS_SPARSE_BITMAPS | BLOCK_DOUBLINGS;
        let flags = load_flags(take_varint(bytes).ok_or_else(bad)?, known_flags, offset)?;
        let codec = load_codec(take_varint(bytes).ok_or_else(bad)?, &CODECS, offset)?;
        let block_values =
            match (codec, (flags & BLOCK_DOUBLINGS) >> BLOCK_DOUBLINGS.trailing_zeros()) {
                (Codec::Edits, doublings) => MIN_BLOCK_VALUES << doublings,
                (_, 0) => 0,
                _ => return Err(bad()),
            };
        let mut counts = [0; 6];
        for count in &mut counts {
            *count = take_len(bytes).ok_or_else(bad)?;
        }
        let [rows, nulls, repeats, indices, values, values_len] = counts;
        let decoded_len = take_varint(bytes).ok_or_else(bad)?;
        let directory_len = take_len(bytes).filter(|&len| len <= MAX_DIRECTORY_LEN);
        let directory = directory_len.and_then(|len| bytes.split_off(..len)).ok_or_else(bad)?;
        let (section_lens, skippable) = load_directory(directory, offset)?;

        let valid = rows.checked_sub(nulls).ok_or_else(bad)?;
        let runs = valid.checked_sub(repeats).ok_or_else(bad)?;
        let outline = Self {
            rows,
            valid,
            runs,
            firsts: runs.checked_sub(indices).ok_or_else(bad)?,
            values,
            values_len,
            decoded_len,
            table_len: section_lens[Section::Table as usize],
            code_len: section_lens[Section::Codes as usize],
            planes: section_lens[Section::Planes as usize] / PLANE_LEN,
            block_values,
            misfits: section_lens[Section::Misfits as usize] / MISFIT_ENTRY_LEN,
            misfit_len: section_lens[Section::MisfitBytes as usize],
            has_sparse_bitmaps: flags & HAS_SPARSE_BITMAPS != 0,
            index_planes: (section_lens[Section::IndexGroups as usize] > 0)
                .then_some(section_lens[Section::Indices as usize] / PLANE_LEN),
            codec,
            lacks_newline: flags & LACKS_NEWLINE != 0,
            skippable,
            saved_head: None,
        };
        let has_sound_bounds = (outline.skippable.stored_bounds())
            .is_none_or(|stored| valid > 0 && Bounds::load(stored).is_some());
        let is_sound = outline.is_consistent() && outline.section_lens() == section_lens;
        if is_sound && has_sound_bounds { Ok(outline) } else { Err(bad()) }
    }

    /// The outline of version 1 that has `header`, and the twelve `counts` of 32 bits after it.
    pub(super) fn load_v1(header: &Header, counts: &[u8], offset: u64) -> Result<Self> {
        let [valid, runs, firsts, values, values_len, table_len, code_len, planes] =
            std::array::from_fn(|index| u32_at(counts, index) as usize);
        let [codec, flags, spare @ ..] = [8, 9, 10, 11].map(|index| u32_at(counts, index));
        if spare != [0, 0] {
            return Err(unsupported("a reserved count".into(), offset));
        }
        let outline = Self {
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
            block_values: 0,
            misfits: 0,
            misfit_len: 0,
            has_sparse_bitmaps: false,
            index_planes: None,
            lacks_newline: load_flags(flags.into(), LACKS_NEWLINE, offset)? != 0,
            codec: load_codec(codec.into(), &CODECS[..V1_CODECS], offset)?,
            skippable: Skippable::default(),
            saved_head: None,
        };
        if outline.is_consistent() { Ok(outline) } else { Err(bad_outline(offset)) }
    }
}

/// The length of each [`Section`] that `directory` lists, and its skippable sections.
fn load_directory(
    mut directory: &[u8],
    offset: u64,
) -> Result<([usize; SECTION_COUNT], Skippable)> {
    let mut section_lens = [0; SECTION_COUNT];
    let mut skippable_entries = directory;
    let mut data_len = 0;
    let mut last_tag = None;
    while !directory.is_empty() {
        let entry = take_entry(&mut directory).filter(|entry| Some(entry.tag) > last_tag);
        let Entry { tag, len, .. } = entry.ok_or(bad_outline(offset))?;
        last_tag = Some(tag);
        if tag & SKIPPABLE == 0 {
            let unknown = || unsupported(format!("the required section {tag}"), offset);
            *section_lens.get_mut(usize::from(tag)).ok_or_else(unknown)? = len;
            skippable_entries = directory;
        } else if tag & INLINE == 0 {
            if len > MAX_SKIPPABLE_DATA_LEN - data_len {
                return Err(bad_outline(offset));
            }
            data_len += padded(len);
        }
    }
    Ok((section_lens, Skippable { entries: skippable_entries.into(), data_len }))
}

/// Returns `flags` if all are `known`.
fn load_flags(flags: u64, known: u64, offset: u64) -> Result<u64> {
    match flags & !known {
        0 => Ok(flags),
        unknown => Err(unsupported(format!("the flags {unknown:#x}"), offset)),
    }
}

fn load_codec(number: u64, known: &[Codec], offset: u64) -> Result<Codec> {
    let codec = usize::try_from(number).ok().and_then(|number| known.get(number));
    codec.copied().ok_or_else(|| unsupported(format!("the codec {number}"), offset))
}

fn take_entry<'a>(directory: &mut &'a [u8]) -> Option<Entry<'a>> {
    let tag = *directory.split_off_first()?;
    // Empty sections are left out, so that an outline has only one stored form.
    let len = take_len(directory).filter(|&len| len > 0)?;
    let inline = directory.split_off(..if tag & INLINE == 0 { 0 } else { len })?;
    Some(Entry { tag, len, inline })
}

pub fn store_varint(number: u64, sink: &mut impl FnMut(&[u8])) {
    sink(encode::u64(number, &mut encode::u64_buffer()));
}

/// Removes the varint that starts `bytes`. One that could be shorter is refused.
fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let (number, rest) = decode::u64(bytes).ok()?;
    bytes.split_off(..bytes.len() - rest.len()).filter(|taken| taken.len() <= MAX_VARINT_LEN)?;
    Some(number)
}

/// As [`take_varint`], for a count or a length, which must fit 32 bits.
pub fn take_len(bytes: &mut &[u8]) -> Option<usize> {
    Some(u32::try_from(take_varint(bytes)?).ok()? as usize)
}

/// The error for an outline that cannot be read, or whose counts disagree.
pub fn bad_outline(offset: u64) -> Error {
    Error::Corrupt { offset, cause: Corruption::Header }
}

fn unsupported(feature: String, offset: u64) -> Error {
    let what = format!("the saved strings at byte {offset} need a later release, for {feature}");
    Error::Unsupported { what }
}
