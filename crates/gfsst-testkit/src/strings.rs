//! A reader of saved strings that follows the specification word for word.

use crate::outline::{self, Outline, PART};
use crate::record::*;

/// The rows of undamaged saved strings. It checks nothing, and may panic on anything else.
pub fn reference_rows(file: &[u8]) -> Vec<Option<Vec<u8>>> {
    let parts = split_records(file).into_iter().filter(|record| record[5] == PART);
    parts.flat_map(part_rows).collect()
}

fn part_rows(record: &[u8]) -> Vec<Option<Vec<u8>>> {
    let ([rows, valid, runs, firsts, values, codec], sections) = match record[4] {
        1 => version_1_sections(record),
        _ => {
            let part = Outline::of_part(record);
            let valid = part.rows - part.nulls;
            let runs = valid - part.repeats;
            let counts = [part.rows, valid, runs, runs - part.indices, part.values, part.codec];
            let section = |tag| part.sections.get(&tag).cloned().unwrap_or_default();
            (counts, (0..9).map(section).collect())
        }
    };
    let [table, codes, groups, planes, _stripes, bitmaps @ .., indices] =
        std::array::from_fn::<_, 9, _>(|tag| &sections[tag][..]);
    let is_valid = rank_bitmap(bitmaps[0], rows, valid);
    let starts_run = rank_bitmap(bitmaps[1], valid, runs);
    let is_first = rank_bitmap(bitmaps[2], runs, firsts);

    let decode = decoder(codec, table);
    let mut start = 0;
    let values: Vec<Vec<u8>> = (0..values)
        .map(|value| {
            let [entry, next] = [1, 3].map(|at| word(groups, 2 * (value / 128) + at));
            let bits = (entry >> 8..next >> 8).map(|plane| bit(planes, 128 * plane + value % 128));
            let len = entry % 256 + bits.rfold(0, |len, bit| 2 * len + bit);
            start = if value % 128 == 0 { word(groups, 2 * (value / 128)) } else { start } + len;
            decode(&codes[start - len..start])
        })
        .collect();

    let width: usize = (0..).find(|&width| values.len() <= 1 << width).unwrap();
    let index_at = |place: usize| (0..width).map(|k| bit(indices, place * width + k) << k).sum();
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

/// The counts that [`part_rows`] needs, and the nine sections, whose lengths follow from the counts.
fn version_1_sections(record: &[u8]) -> ([usize; 6], Vec<Vec<u8>>) {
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
    ([rows, valid, runs, firsts, values, codec], sections)
}

/// The `len` bits of a rank bitmap, of which so many are `ones`.
fn rank_bitmap(stored: &[u8], len: usize, ones: usize) -> Vec<bool> {
    let listed = ones.min(len - ones);
    if 4 * listed > 68 * len.div_ceil(512) {
        return (0..len).map(|at| bit(&stored[68 * (at / 512) + 4..], at % 512) == 1).collect();
    }
    let mut bits = vec![listed != ones; len];
    (0..listed).for_each(|index| bits[word(stored, index)] = listed == ones);
    bits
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
