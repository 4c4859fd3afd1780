//! A wide table that loads works on every path that this CPU can run, whatever the codes.
//!
//! The input is the length of a table's body in two bytes, that body, and a text that also serves
//! as codes. A saved table loads as it is, and is its own text.

#![no_main]

use gfsst_codec::arch::Isa;
use gfsst_codec::frame::{Header, Kind};
use gfsst_codec::geometry::padded;
use gfsst_codec::wide::{NaiveWide, Parse, codec_with_isa};
use gfsst_core::WideTable;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(table) = WideTable::from_bytes(input) {
        return check(&table, &input[..input.len().min(1500)]);
    }
    let Some((&len, rest)) = input.split_first_chunk() else { return };
    let (body, text) = rest.split_at(usize::from(u16::from_le_bytes(len)).min(rest.len()));
    let mut body = body.to_vec();
    body.resize(padded(body.len()), 0);
    let saved = [&Header::of_body(Kind::WIDE_TABLE, &body).to_bytes()[..], &body].concat();
    if let Ok(table) = WideTable::from_bytes(&saved) {
        check(&table, text);
    }
});

fn check(table: &WideTable, text: &[u8]) {
    assert_eq!(WideTable::from_bytes(&table.to_bytes()).as_ref(), Ok(table));
    let naive = NaiveWide::new(table);
    let ends = (0..text.len()).filter(|&at| text[at] == b'\n');
    let bounds: Vec<usize> = [0].into_iter().chain(ends).chain([text.len()]).collect();
    let rows = || bounds.windows(2).map(|row| &text[row[0]..row[1]]);
    let parse = [Parse::Greedy, Parse::Shortest][text.len() % 2];
    let (codes, code_bounds) = joined(rows().map(|row| naive.encode(row, parse)));
    let text_as_codes = rows().map(|row| naive.decode(row)).collect::<Option<Vec<_>>>().map(joined);

    for isa in Isa::supported() {
        let (encoder, decoder) = codec_with_isa(table, isa);
        let (mut found, mut ends) = (Vec::new(), vec![0]);
        encoder.encode_rows(parse, text, &bounds, &mut found, &mut ends).unwrap();
        assert_eq!((&found, &ends), (&codes, &code_bounds), "{isa:?}");

        let decode = |codes: &[u8], bounds: &[usize]| {
            let (mut bytes, mut ends, mut measured) = (Vec::new(), vec![0], vec![0]);
            decoder.decode_rows(codes, bounds, &mut bytes, &mut ends).ok()?;
            decoder.measure_rows(codes, bounds, &mut measured).unwrap();
            let (mut exact, mut one_by_one) = (vec![0; bytes.len()], Vec::new());
            decoder.decode_rows_over(codes, bounds, &mut exact, &mut Vec::new()).unwrap();
            for row in bounds.windows(2) {
                decoder.decode_row(&codes[row[0]..row[1]], &mut one_by_one).unwrap();
            }
            assert_eq!((&measured, &exact, &one_by_one), (&ends, &bytes, &bytes), "{isa:?}");
            Some((bytes, ends))
        };
        assert_eq!(decode(&codes, &code_bounds), Some((text.to_vec(), bounds.clone())), "{isa:?}");
        assert_eq!(decode(text, &bounds), text_as_codes, "{isa:?}");
    }
}

/// Rows end to end, and their bounds.
fn joined(rows: impl IntoIterator<Item = Vec<u8>>) -> (Vec<u8>, Vec<usize>) {
    let (mut bytes, mut bounds) = (Vec::new(), vec![0]);
    for row in rows {
        bytes.extend(row);
        bounds.push(bytes.len());
    }
    (bytes, bounds)
}
