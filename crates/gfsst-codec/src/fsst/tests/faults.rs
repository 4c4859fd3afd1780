//! Inputs of the kinds that have broken other FSST codecs.

use super::*;
use crate::codebook::ESCAPE;

fn text_paths() -> Paths {
    Paths::new(&book_of(&[b"a", b"bc", b"01234567"]))
}

#[test]
fn tails_fill_an_exact_output() {
    let (mut paths, mut rows) = (text_paths(), Vec::new());
    for long in 0..=4 {
        for short in 0..=8 {
            for after in 0..=40 {
                let parts =
                    [b"01234567".repeat(long), vec![b'a'; short], vec![b'?'], vec![b'a'; after]];
                rows.push(parts.concat());
                paths.round_trip_rows(&rows[rows.len() - 1..]);
                paths.round_trip_tiles(&rows[rows.len() - 1]);
            }
        }
    }
    paths.round_trip_rows(&rows);
}

#[test]
fn the_highest_ratio_round_trips() {
    let mut paths = text_paths();
    let row = b"01234567".repeat(40);
    assert_eq!(codes_of(&paths.book, &row), [2; 40]);
    paths.round_trip_rows(&vec![row; 3000]);
    paths.round_trip_tiles(&b"01234567".repeat(BLOCK_LEN / 8));
}

#[test]
fn a_last_literal_needs_exactly_its_byte() {
    let paths = Paths::new(&book_of(&[b"a", b"aaaa"]));
    for run in 12..140 {
        let text = [vec![b'a'; run], vec![0xFE]].concat();
        let tile = [codes_of(&paths.book, &text)];
        assert_eq!(paths.decode_tiles(&tile, 256, run), Err(Corruption::DecodedLength));
        assert_eq!(paths.decode_tiles(&tile, 256, run + 1), Ok(text));
        assert_eq!(paths.decode_tiles(&tile, 256, run + 2), Err(Corruption::DecodedLength));
    }
}

#[test]
fn an_unknown_code_is_found_at_every_position() {
    let paths = text_paths();
    for len in (1..=70).chain([130, 1030, 2054]) {
        for (at, code) in (0..len).zip([3, 200, 254].into_iter().cycle()) {
            let mut codes = [vec![1; len]];
            codes[0][at] = code;
            assert_eq!(paths.decode_rows(&codes), Err(Corruption::UnknownCode(code)));
            assert_eq!(
                paths.decode_tiles(&codes, 8192, 2 * len),
                Err(Corruption::UnknownCode(code))
            );
        }
    }
}

#[test]
fn a_dangling_escape_does_not_take_the_next_byte() {
    let paths = text_paths();
    for len in (0..=130).chain(1018..=1026).chain(2042..=2050).chain(4090..=4095) {
        for escapes in 1..=3 {
            let row = [vec![2; len], vec![ESCAPE; escapes]].concat();
            let expected = (escapes != 2).then_some(Corruption::DanglingEscape);
            assert_eq!(paths.decode_rows(&[row.clone(), vec![], vec![0; 70]]).err(), expected);
            assert_eq!(paths.decode_rows(&[vec![0], row.clone()]).err(), expected);
            assert_eq!(
                paths.decode_tiles(&[row], 32768, 8 * len + 1).err(),
                expected.filter(|_| len > 0 || escapes > 1)
            );
        }
    }
}

#[test]
fn runs_of_ff_cross_every_edge() {
    let mut paths = text_paths();
    for run in 1..=70 {
        let row = |before| [b"bc".repeat(before), vec![0xFF; run], b"abc".repeat(30)].concat();
        let rows: Vec<_> = (0..66).chain(1020..1025).chain(2044..2049).map(row).collect();
        paths.round_trip_rows(&rows);
        paths.round_trip_tiles(&rows.concat());
    }
}

#[test]
fn padding_is_not_matched_as_zeros() {
    let mut paths = Paths::new(&book_of(&[b"ab\0\0\0\0\0\0", b"b\0", &[0; 8], b"a"]));
    let rows: Vec<_> = (0..=8).map(|zeros| [&b"ab"[..], &vec![0; zeros]].concat()).collect();
    paths.round_trip_rows(&rows);
    for row in rows {
        paths.round_trip_tiles(&[b"ab\0\0\0\0\0\0".repeat(9), row.clone()].concat());
        paths.round_trip_rows(&[row, vec![0; 8]]);
    }
    assert_eq!(codes_of(&paths.book, &[0; 8000]).len(), 1000);
    paths.round_trip_tiles(&[0; 8000]);
}

#[test]
fn no_symbol_crosses_the_edge_of_a_piece() {
    let mut paths = text_paths();
    for before in ROW_PIECE_LEN - 9..=ROW_PIECE_LEN {
        let row = [b"bc".repeat(before).split_off(before), b"01234567".repeat(600)].concat();
        paths.round_trip_tiles(&row);
        paths.round_trip_rows(&[b"a".to_vec(), row[..ROW_PIECE_LEN].to_vec(), row]);
    }
}

#[test]
fn empty_input_round_trips() {
    for mut paths in [text_paths(), Paths::new(&Codebook::EMPTY)] {
        paths.round_trip_tiles(&[]);
        for count in [0, 1, 20_000] {
            paths.round_trip_rows(&vec![Vec::new(); count]);
        }
    }
}

#[test]
fn a_table_may_leave_no_byte_free() {
    let bytes: Vec<u8> = (0..=u8::MAX).collect();
    let mut paths = Paths::new(&book_of(&bytes.chunks(2).collect::<Vec<_>>()));
    paths.round_trip_tiles(&bytes.repeat(30)[1..]);
    paths.round_trip_rows(&bytes.repeat(30).chunks(7).map(Vec::from).collect::<Vec<_>>());
}
