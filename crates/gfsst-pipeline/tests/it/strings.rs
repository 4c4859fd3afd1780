//! `StringsContext` gives the same bytes and rows on every backend.

use gfsst_pipeline::{Backend, Error, LoadedStrings, Result, StringsContext};
use gfsst_strings::backend::PartEncoder;
use gfsst_strings::{Bitmap, Builder, Codec, Options, Predicate, Strings, lines};

type Rows = Vec<Option<Vec<u8>>>;

fn contexts() -> Vec<(Backend, StringsContext)> {
    let mut backends = vec![Backend::Auto, Backend::Cpu];
    if cfg!(feature = "gpu") {
        gfsst_emulator::install();
        backends.push(Backend::Gpu);
    }
    backends
        .into_iter()
        .map(|backend| (backend, StringsContext::new(backend, 0).unwrap()))
        .collect()
}

/// Rows with nulls, empty values and repeats.
fn rows() -> Rows {
    let row = |index: usize| match index % 7 {
        0 => None,
        1 => Some(Vec::new()),
        _ => Some(format!("north gate {}", index * index % 300).into_bytes()),
    };
    (0..2000).map(row).collect()
}

fn encode(rows: &Rows) -> Result<Strings> {
    Strings::encode_iter(rows.iter().map(Option::as_ref), &Options::default())
}

/// The rows of each batch.
fn batches(loaded: &mut LoadedStrings, mask: Option<&Bitmap>) -> Result<Vec<Rows>> {
    let mut batches = Vec::new();
    loaded.unpack(mask, |batch| {
        let row = |&index| batch.value(index).map(<[u8]>::to_vec);
        batches.push(batch.numbers.iter().map(row).collect());
        Ok(())
    })?;
    Ok(batches)
}

#[test]
fn builders_and_writers_give_the_cpus_bytes() -> Result<()> {
    let no_nulls = rows().into_iter().filter(Option::is_some).collect();
    for rows in [rows(), no_nulls, vec![None; 9], vec![]] {
        let expected = encode(&rows)?.to_bytes()?;
        for (backend, context) in contexts() {
            let mut builder = context.builder(&Options::default())?;
            let mut writer = context.writer(Vec::new(), &Options::default())?;
            for row in &rows {
                builder.push(row.as_deref())?;
                writer.push(row.as_deref())?;
            }
            assert!(builder.finish()?.to_bytes()? == expected, "{backend:?}");
            assert!(writer.finish()? == expected, "{backend:?}");
        }
    }
    Ok(())
}

#[test]
fn joined_files_of_lines_come_back_exactly() -> Result<()> {
    let texts: [&[u8]; 4] = [b"north\nsouth", b"", b"\n\ngate\r\n", b"pier"];
    for (backend, mut context) in contexts() {
        let mut joined = Vec::new();
        for text in texts {
            let saved = context.compress_lines(text, Vec::new(), &Options::default())?;
            assert_eq!(saved, lines::compress(text, Vec::new(), &Options::default())?);
            joined.extend(saved);
        }
        let (strings, mut written) = (Strings::from_bytes(joined)?, Vec::new());
        context.write_lines(&strings, &mut written)?;
        assert_eq!(written, texts.concat(), "{backend:?}");
        context.check(&strings)?;

        written.clear();
        context.load(&strings)?.write_lines(None, &mut written)?;
        assert_eq!(written, b"north\nsouth\n\n\ngate\r\npier\n", "{backend:?}");
    }
    Ok(())
}

#[test]
fn a_loaded_column_gives_the_rows_that_match() -> Result<()> {
    let rows = rows();
    let whole = encode(&rows)?;
    let strings = Strings::concat([&whole, &whole.slice(5..900)?])?;
    let rows = [&rows[..], &rows[5..900]].concat();
    let is_wanted = |row: &&Option<Vec<u8>>| row.as_ref().is_some_and(|row| row.ends_with(b"21"));
    let wanted: Rows = rows.iter().filter(is_wanted).cloned().collect();
    assert!(wanted.len() > 20);
    for (backend, mut context) in contexts() {
        let mut loaded = context.load(&strings)?;
        assert!(batches(&mut loaded, None)?.concat() == rows, "{backend:?}");
        let mask = loaded.matches(Predicate::EndsWith(b"21"))?;
        assert_eq!(batches(&mut loaded, Some(&mask))?.concat(), wanted, "{backend:?}");

        let short = batches(&mut loaded, Some(&Bitmap::from_bytes(&[1], 3)?));
        assert!(matches!(short, Err(Error::InvalidArgument(_))), "{backend:?}");
        let folded = Predicate::ILike("NORTH%");
        assert_eq!(loaded.matches_among(folded, &mask), strings.matches_among(folded, &mask));
        let regex = Predicate::Regex("^north");
        assert_eq!(loaded.supports(&regex), backend != Backend::Gpu);
        match loaded.matches(regex) {
            Err(Error::Unsupported { .. }) => assert_eq!(backend, Backend::Gpu),
            found => assert_eq!(found, strings.matches(regex)),
        }
    }
    Ok(())
}

#[test]
fn repeats_are_never_expanded_past_the_limit() -> Result<()> {
    let rows = vec![Some(vec![b'a'; 1000]); 40];
    let strings = encode(&rows)?;
    for (backend, mut context) in contexts() {
        let limited = strings.clone().with_limit(5000);
        let mut found = 0;
        context.load(&limited)?.unpack(None, |batch| {
            assert!(batch.bytes.len() <= 5000, "{backend:?}");
            assert!(batch.numbers.iter().all(|&index| batch.value(index) == rows[0].as_deref()));
            found += batch.numbers.len();
            Ok(())
        })?;
        assert_eq!(found, rows.len());
        let refused = context.check(&strings.clone().with_limit(999));
        assert!(matches!(refused, Err(Error::LimitExceeded { limit: 999, .. })), "{backend:?}");
    }
    Ok(())
}

#[test]
fn damage_is_the_cpus_error() -> Result<()> {
    let options = Options::default().with_codec(Codec::Plain);
    let mut saved = lines::compress(&b"north gate\nsouth pier\n"[..], Vec::new(), &options)?;
    let within = saved.windows(4).position(|bytes| bytes == b"teso").unwrap();
    saved[within] ^= 1;
    let strings = Strings::from_bytes(saved)?;
    let expected = strings.check();
    assert!(matches!(expected, Err(Error::Corrupt { .. })));
    for (backend, mut context) in contexts() {
        assert_eq!(context.check(&strings), expected, "{backend:?}");
        assert_eq!(context.write_lines(&strings, Vec::new()), expected, "{backend:?}");
    }
    Ok(())
}

#[test]
fn an_encoder_that_loses_rows_is_refused() -> Result<()> {
    struct Lossy;
    impl PartEncoder for Lossy {
        fn encode(&mut self, bytes: &[u8], offsets: &[i32], _: Option<&[u8]>) -> Result<Strings> {
            Strings::encode(bytes, &offsets[1..], None, &Options::default())
        }
    }
    let mut builder = Builder::new(&Options::default())?.with_encoder(Box::new(Lossy));
    builder.extend(b"northgate", &[0, 5, 9], None)?;
    let refused = builder.finish();
    assert!(matches!(refused, Err(Error::InvalidArgument(why)) if why.contains("1 rows for 2")));
    Ok(())
}
