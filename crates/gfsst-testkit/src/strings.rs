//! A reader of saved strings that follows the specification word for word.

use crate::outline::{self, Outline, PART};
use crate::record::*;
use crate::values::{apply_edits, unpacker};

/// The rows of undamaged saved strings. It checks nothing, and may panic on anything else.
pub fn reference_rows(file: &[u8]) -> Vec<Option<Vec<u8>>> {
    let parts = split_records(file).into_iter().filter(|record| record[5] == PART);
    parts.flat_map(part_rows).collect()
}

fn part_rows(record: &[u8]) -> Vec<Option<Vec<u8>>> {
    let ([rows, valid, runs, firsts, values, codec, flags], sections) = match record[4] {
        1 => version_1_sections(record),
        _ => {
            let part = Outline::of_part(record);
            let valid = part.rows - part.nulls;
            let runs = valid - part.repeats;
            let counts =
                [part.rows, valid, runs, runs - part.indices, part.values, part.codec, part.flags];
            let section = |tag| part.sections.get(&tag).cloned().unwrap_or_default();
            (counts, (0..13).map(section).collect())
        }
    };
    let section = |tag: usize| sections.get(tag).map_or(&[][..], Vec::as_slice);
    let is_sparse = flags & 2 == 2;
    let is_valid = rank_bitmap(section(5), rows, valid, is_sparse);
    let starts_run = rank_bitmap(section(6), valid, runs, is_sparse);
    let is_first = rank_bitmap(section(7), runs, firsts, is_sparse);
    let values = values_of(codec, values, std::array::from_fn(section));

    let (indices, groups) = (section(8), section(9));
    let width: usize = (0..).find(|&width| values.len() <= 1 << width).unwrap();
    let index_at = |place: usize| {
        if groups.is_empty() {
            return bits(indices, place * width, width);
        }
        let [least, first_plane, _, end] =
            [0, 1, 2, 3].map(|at| word(groups, 2 * (place / 128) + at));
        let width = end - first_plane;
        least + bits(indices, 128 * first_plane + place % 128 * width, width)
    };
    let mut stored = (0..).map(index_at);
    let mut new = 0..;
    let mut of_runs =
        is_first.iter().flat_map(|&is_first| if is_first { new.next() } else { stored.next() });
    let mut of_rows = starts_run.iter().scan(None, |index, &starts_run| {
        *index = if starts_run { of_runs.next() } else { *index };
        *index
    });
    is_valid
        .iter()
        .map(|&is_valid| is_valid.then(|| values[of_rows.next().unwrap()].clone()))
        .collect()
}

/// The `count` values in the `sections` of a part with `codec`.
fn values_of(codec: usize, count: usize, sections: [&[u8]; 13]) -> Vec<Vec<u8>> {
    let [table, codes, groups, planes, .., blocks, misfits, misfit_bytes] = sections;
    if codec == 4 {
        let decode = decoder(2, table);
        let codes_of = |block: usize| &codes[word(blocks, 2 * block)..word(blocks, 2 * block + 2)];
        return (0..blocks.len() / 8 - 1)
            .flat_map(|block| apply_edits(&decode(codes_of(block))))
            .collect();
    }
    let mut end = 0;
    let spans = (0..count).map(|value| {
        let [entry, next] = [1, 3].map(|at| word(groups, 2 * (value / 128) + at));
        let bits = (entry >> 8..next >> 8).map(|plane| bit(planes, 128 * plane + value % 128));
        let start = if value % 128 == 0 { word(groups, 2 * (value / 128)) } else { end };
        end = start + entry % 256 + bits.rfold(0, |len, bit| 2 * len + bit);
        start..end
    });
    if codec != 3 {
        let decode = decoder(codec, table);
        return spans.map(|span| decode(&codes[span])).collect();
    }
    let (unpack, entries) = (unpacker(table, codes), Vec::from_iter(0..misfits.len() / 8));
    let misfit = |value: usize| {
        let entry = entries.partition_point(|entry| word(misfits, 2 * entry) < value);
        if entry == entries.len() || word(misfits, 2 * entry) != value {
            return Vec::new();
        }
        let start = if entry == 0 { 0 } else { word(misfits, 2 * entry - 1) };
        misfit_bytes[start..word(misfits, 2 * entry + 1)].to_vec()
    };
    let value = |(value, span): (usize, std::ops::Range<usize>)| match span.len() {
        0 => misfit(value),
        units => unpack(span.start, units),
    };
    spans.enumerate().map(value).collect()
}

/// The counts that [`part_rows`] needs, and the nine sections, whose lengths follow from the counts.
fn version_1_sections(record: &[u8]) -> ([usize; 7], Vec<Vec<u8>>) {
    let rows = word(record, 3);
    let [valid, runs, firsts, values, _, table_len, code_len, planes, codec] =
        std::array::from_fn(|field| word(record, 8 + field));
    let bitmap_len =
        |len: usize, ones: usize| (4 * ones.min(len - ones)).min(68 * len.div_ceil(512));
    let lens = [
        table_len,
        code_len,
        8 * (values.div_ceil(128) + 1),
        16 * planes,
        4 * (values.div_ceil(512) + 1),
        bitmap_len(rows, valid),
        bitmap_len(valid, runs),
        bitmap_len(runs, firsts),
    ];
    let mut data = &record[outline::version_1_head_len(record.len()).unwrap()..];
    let mut sections = Vec::from(lens.map(|len| data.split_off(..padded(len)).unwrap().to_vec()));
    sections.push(data.to_vec());
    ([rows, valid, runs, firsts, values, codec, 0], sections)
}

/// The `len` bits of a rank bitmap, of which so many are `ones`.
fn rank_bitmap(stored: &[u8], len: usize, ones: usize, is_sparse: bool) -> Vec<bool> {
    let (listed, blocks_len) = (ones.min(len - ones), 68 * len.div_ceil(512));
    let low_bits = (len / listed.max(1)).max(1).ilog2() as usize;
    let chunks = len.div_ceil(64 << low_bits);
    let start_of = |chunk, before| 32 * (chunks + 1) + 64 * chunk + (low_bits + 1) * before;
    let mut found = vec![listed != ones; len];
    if is_sparse && start_of(chunks, listed).div_ceil(8) + 8 < blocks_len.min(4 * listed) {
        for chunk in 0..chunks {
            let (before, members) =
                (word(stored, chunk), word(stored, chunk + 1) - word(stored, chunk));
            let start = start_of(chunk, before);
            let unary = (0..64 + members).filter(|at| bit(stored, start + at) == 1);
            for (member, at) in unary.enumerate() {
                let low = bits(stored, start + 64 + members + member * low_bits, low_bits);
                found[((64 * chunk + at - member) << low_bits) + low] = listed == ones;
            }
        }
    } else if 4 * listed <= blocks_len {
        (0..listed).for_each(|index| found[word(stored, index)] = listed == ones);
    } else {
        return (0..len).map(|at| bit(&stored[68 * (at / 512) + 4..], at % 512) == 1).collect();
    }
    found
}

/// What turns a value's codes into its bytes.
fn decoder(codec: usize, table: &[u8]) -> impl Fn(&[u8]) -> Vec<u8> {
    let mut symbols: Vec<Vec<u8>> = Vec::new();
    let (mut short, mut pages) = (0, 0);
    if codec == 1 {
        let (lens, mut bytes) = table[HEADER_LEN..].split_at(word(table, 3));
        symbols.extend(lens.iter().map(|&len| bytes.split_off(..len.into()).unwrap().to_vec()));
    } else if codec == 2 {
        let (long, mut bytes) = (word(table, 8) >> 16, &table[HEADER_LEN + 4..]);
        (short, pages) = (word(table, 8) & 0xFFFF, 1 + long.div_ceil(256));
        for _ in 0..short + long {
            let lens = usize::from(*bytes.split_off_first().unwrap());
            let shared = symbols.last().map_or(&[][..], |last| &last[..lens >> 4]);
            symbols.push([shared, bytes.split_off(..lens % 16 + 1).unwrap()].concat());
        }
    }
    move |codes| {
        let (mut codes, mut bytes) = (codes.iter().map(|&code| usize::from(code)), Vec::new());
        while let Some(code) = codes.next() {
            let symbol = match codec {
                0 => Err(code),
                1 if code == ESCAPE.into() => Err(codes.next().unwrap()),
                1 => Ok(symbols.get(code)),
                _ if code == 0 => Err(codes.next().unwrap()),
                _ if code < pages => {
                    Ok(symbols.get(short + 256 * (code - 1) + codes.next().unwrap()))
                }
                _ => Ok(symbols[..short].get(code - pages)),
            };
            match symbol {
                Ok(symbol) => bytes.extend(symbol.into_iter().flatten()),
                Err(byte) => bytes.push(byte as u8),
            }
        }
        bytes
    }
}

fn word(bytes: &[u8], index: usize) -> usize {
    get_u32(bytes, 4 * index).unwrap() as usize
}

fn bit(bytes: &[u8], index: usize) -> usize {
    usize::from(bytes[index / 8] >> (index % 8) & 1)
}

/// The number in `width` bits from `start` on.
fn bits(bytes: &[u8], start: usize, width: usize) -> usize {
    (0..width).map(|k| bit(bytes, start + k) << k).sum()
}
