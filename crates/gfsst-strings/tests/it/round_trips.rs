//! Any rows come back, under any options and from any form.

use fastrand::Rng;
use gfsst_strings::{Builder, Error, Level, Options, Strings, WideTable, Writer};
use gfsst_testkit::{hard_inputs, identifiers, log_lines, reference_rows, reseal_strings};

use crate::rows::*;

#[test]
fn every_encoding_gives_its_rows_back() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let count = [0, 1, 2, 127, 128, 129, 512, 513, 2049, 5000][seed as usize % 10];
        let (rows, codec) = random_column(&mut rng, count);
        let level = [Level::Fast, Level::Default, Level::Best]
            [rng.usize(..if count > 999 { 2 } else { 3 })];
        let mut options = Options::default().with_level(level);
        if rng.u8(..4) > 0 {
            options = options.with_dictionary(rng.u8(..3) > 0).with_codec(codec);
        }
        let strings = encode(&rows, &options);
        let saved = strings.to_bytes().unwrap();
        assert_eq!(saved.len() as u64, strings.compressed_len());
        assert!(reference_rows(&saved) == rows && reseal_strings(&saved) == saved, "seed {seed}");
        for strings in [
            strings,
            Strings::from_bytes(saved.clone()).unwrap(),
            Strings::open(saved.clone()).unwrap(),
        ] {
            assert_holds(&strings, &rows);
            assert!(strings.to_bytes().unwrap() == saved);
        }
    }
}

#[test]
fn hard_inputs_come_back_as_one_row_and_as_many() {
    for (name, input) in hard_inputs() {
        let input = &input[..input.len().min(100_000)];
        for len in [7, input.len().max(1)] {
            let rows: Rows = input.chunks(len).map(|row| Some(row.to_vec())).collect();
            for codec in CODECS {
                let strings = encode(&rows, &Options::default().with_codec(codec));
                assert!(rows_of(&strings.decode::<u32>().unwrap()) == rows, "{name}, {codec}");
            }
        }
    }
}

#[test]
fn the_bytes_depend_on_neither_threads_nor_batches_nor_layout() {
    for seed in 0..6 {
        let mut rng = Rng::with_seed(seed);
        let rows = match seed {
            0 => log_lines(seed, 30_000),
            1 => identifiers(seed, 60_000, 5),
            _ => random_rows(&mut rng, 60_000),
        };
        let expected = encode(&rows, &Options::default().with_threads(1)).to_bytes().unwrap();
        let options = Options::default().with_threads(3);
        let (bytes, offsets, validity) = flatten::<i64>(&rows, b"");
        let (filled, narrow, _) = flatten::<i32>(&rows, b"?");
        let has_nulls = rows.contains(&None);
        for strings in [
            Strings::encode(&bytes, &offsets, Some(&validity), &options).unwrap(),
            Strings::encode(&filled, &narrow, has_nulls.then_some(&validity), &options).unwrap(),
        ] {
            assert!(strings.to_bytes().unwrap() == expected);
            assert!(rows_of(&strings.decode::<i64>().unwrap()) == rows);
        }

        let mut builder = Builder::new(&options).unwrap();
        let mut writer = Writer::new(Vec::new(), &options).unwrap();
        for batch in rows.chunks(rng.usize(1..9000)) {
            let (bytes, offsets, validity) = flatten::<u32>(&batch.to_vec(), b"?");
            builder.extend(&bytes, &offsets, Some(&validity)).unwrap();
            writer.extend(&bytes, &offsets, Some(&validity)).unwrap();
        }
        assert!(builder.finish().unwrap().to_bytes().unwrap() == expected);
        assert!(writer.finish().unwrap() == expected);
    }
}

#[test]
fn a_shared_table_encodes_rows_that_it_has_not_seen() {
    let known = sentences(1, 20_000, 30);
    let table =
        WideTable::train_rows(known.len(), |row| known[row].as_deref().unwrap(), Level::Default);
    let options = Options::default().with_dictionary(false).with_wide_table(table.clone());
    for rows in [known[..5000].to_vec(), random_rows(&mut Rng::with_seed(1), 3000)] {
        let saved = encode(&rows, &options).to_bytes().unwrap();
        assert!(memchr::memmem::find(&saved, &table.to_bytes()).is_some());
        assert_holds(&Strings::from_bytes(saved).unwrap(), &rows);
    }
}

#[test]
fn text_is_checked_row_by_row() {
    let rows = |middle: [&[u8]; 2]| -> Rows {
        let rows =
            [Some("é".as_bytes()), None, Some("é".as_bytes()), Some(middle[0]), Some(middle[1])];
        rows.map(|row| row.map(<[u8]>::to_vec)).into()
    };
    for dictionary in [false, true] {
        let encode =
            |middle| encode(&rows(middle), &Options::default().with_dictionary(dictionary));
        let text = encode([b"a", "東".as_bytes()]);
        assert_eq!(
            (text.decode_utf8::<i32>(), text.unpack_utf8(0)),
            (text.decode(), text.unpack(0))
        );
        // Joined, the first two would be a character.
        for (middle, row) in [([&b"\xC3"[..], b"\xA9"], 3), ([b"", b"\xFF"], 4)] {
            assert_eq!(encode(middle).decode_utf8::<i32>(), Err(Error::InvalidUtf8 { row }));
            assert_eq!(encode(middle).unpack_utf8(0), Err(Error::InvalidUtf8 { row }));
        }
    }
}

#[test]
fn bad_arguments_are_named() {
    let options = Options::default();
    let fault =
        |offsets: &[i32]| Strings::encode(b"abc", offsets, None, &options).unwrap_err().to_string();
    assert!(fault(&[-1, 2]).contains("offset 0 is -1"));
    assert!(fault(&[0, 2, 1, 3]).contains("offset 2 is 1"));
    assert!(fault(&[0, 2, 4]).contains("offset 2 is 4"));
    let too_few =
        Strings::encode(b"abc", &[0, 1, 3], Some(&[true].into_iter().collect()), &options);
    assert!(too_few.unwrap_err().to_string().contains("1 validity bits for 2 rows"));
    assert!(Strings::encode::<i32>(b"", &[], None, &options).unwrap().is_empty());

    let strings = Strings::encode(b"abc", &[0, 1, 3], None, &options).unwrap();
    let past = Error::RowOutOfRange { row: 2, rows: 2 };
    let mut decoded = strings.decode::<u32>().unwrap();
    assert_eq!(strings.gather_into(&[0, 2, 9], &mut decoded), Err(past.clone()));
    assert_eq!((strings.get(2), decoded), (Err(past), Default::default()));
    assert!(strings.unpack(1).unwrap_err().to_string().contains("no part 1"));

    // Untouched zeros cost no memory.
    let huge = vec![0; (1 << 30) + 1];
    let mut builder = Builder::new(&options).unwrap();
    builder.push(None).unwrap();
    let in_place = Strings::encode(&huge, &[0, 0, huge.len() as u64], None, &options).map(drop);
    for result in [builder.push(Some(&huge)), in_place] {
        assert!(result.unwrap_err().to_string().contains("row 1 is over the limit of 1 GiB"));
    }
    assert_holds(&builder.finish().unwrap(), &vec![None]);
}
