//! Text as lines.

use std::io::BufReader;

use gfsst_strings::{Options, Strings, lines};
use gfsst_testkit::{noise, text};

use crate::rows::*;

#[test]
fn any_text_comes_back_exactly() {
    let long = [text(1, 5000), vec![b'x'; 300_000], noise(1, 300_000)].concat();
    let cases: [(&[u8], usize); 9] = [
        (b"", 0),
        (b"\n", 1),
        (b"a", 1),
        (b"a\n\n", 2),
        (b"\n\na", 3),
        (b"a\r\nb\rc\r\n", 2),
        (b"\xEF\xBB\xBFa\nb", 2),
        (b"\xFF\xFEa\0\n\0", 2),
        (&long, long.split_inclusive(|&byte| byte == b'\n').count()),
    ];
    let (mut joined, mut all) = (Vec::new(), Vec::new());
    for (text, rows) in cases {
        let [saved, in_pieces] = [1 << 20, 3].map(|len| {
            lines::compress(BufReader::with_capacity(len, text), Vec::new(), &Options::default())
                .unwrap()
        });
        assert!(saved == in_pieces);
        let (strings, mut back) = (Strings::from_bytes(saved.clone()).unwrap(), Vec::new());
        lines::write(&strings, &mut back).unwrap();
        assert!(back == text && strings.len() == rows);
        assert_eq!(strings.parts().map(|part| part.lines_len).sum::<u64>(), text.len() as u64);
        joined.extend(saved);
        all.extend(text);
    }
    let mut back = Vec::new();
    lines::write(&Strings::from_bytes(joined).unwrap(), &mut back).unwrap();
    assert!(back == all);
}

#[test]
fn rows_that_lines_cannot_hold_are_refused() {
    for row in [None, Some(b"a\nb".to_vec())] {
        let error = lines::write(&encode(&vec![row], &Options::default()), Vec::new()).unwrap_err();
        assert!(error.to_string().contains("is not lines"));
    }
}

#[test]
fn each_row_of_joined_columns_is_a_line() {
    let column = |text: &[u8]| {
        Strings::from_bytes(lines::compress(text, Vec::new(), &Options::default()).unwrap())
            .unwrap()
    };
    let joined = Strings::concat(&[column(b"a\nb"), column(b"c"), column(b"d")]).unwrap();
    for strings in [Strings::from_bytes(joined.to_bytes().unwrap()).unwrap(), joined] {
        let mut text = Vec::new();
        lines::write(&strings, &mut text).unwrap();
        assert_eq!(text, b"a\nb\nc\nd");
        assert_eq!(strings.parts().map(|part| part.lines_len).sum::<u64>(), 7);
    }
}
