//! Columns of several parts.

use fastrand::Rng;
use gfsst_strings::{Codec, Options, Reader, Strings, Writer};

use crate::rows::*;

#[test]
fn joined_files_are_one_column() {
    let mut rng = Rng::with_seed(1);
    let (mut rows, mut saved) = (Vec::new(), Vec::new());
    for (number, count) in [1000, 0, 1, 3001, 7, 0, 2500, 513].into_iter().enumerate() {
        let more = random_rows(&mut rng, count);
        let options = Options::default().with_codec(CODECS[number % CODECS.len()]);
        encode(&more, &options).write_to(&mut saved).unwrap();
        rows.extend(more);
    }
    let opened = Strings::open(saved.clone()).unwrap();
    assert_eq!(opened.parts().len(), 6);
    assert_holds(&opened, &rows);
    assert_holds(
        &Strings::from_bytes(opened.to_bytes().unwrap()).unwrap().with_threads(3).unwrap(),
        &rows,
    );
    let streamed =
        Reader::new(&saved[..]).flat_map(|part| rows_of(&part.unwrap().decode::<i32>().unwrap()));
    assert!(streamed.eq(rows));
}

#[test]
fn parts_end_at_the_same_rows_however_they_arrive() {
    // Too many rows for a part, then too many bytes, then a row that is longer than a part.
    let lens = std::iter::repeat_n(0, (1 << 21) + 5).chain([20 << 20, 12 << 20, 1, 33 << 20, 0, 2]);
    let offsets: Vec<u32> = [0]
        .into_iter()
        .chain(lens)
        .scan(0, |end, len| {
            *end += len;
            Some(*end)
        })
        .collect();
    let bytes = (0..=250).collect::<Vec<u8>>().repeat(280_000);
    let options = Options::default().with_codec(Codec::Plain).with_dictionary(false);
    let strings = Strings::encode(&bytes, &offsets, None, &options).unwrap();
    assert!(strings.parts().map(|part| part.rows).eq([1 << 21, 7, 1, 1, 2]));

    let saved = strings.to_bytes().unwrap();
    for threads in [1, 3] {
        let mut writer = Writer::new(Vec::new(), &options.clone().with_threads(threads)).unwrap();
        writer.extend(&bytes, &offsets, None).unwrap();
        assert!(writer.finish().unwrap() == saved);
    }
    let decoded = Strings::from_bytes(saved).unwrap().decode::<u32>().unwrap();
    assert!(decoded.offsets == offsets && bytes.starts_with(&decoded.bytes));
}
