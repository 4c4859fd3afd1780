//! Predicates, against the CPU's.

use fastrand::Rng;
use gfsst_gpu::diagnostics::{Spread, force_spread};
use gfsst_gpu::{DeviceBuffer, DeviceMaskMut, DeviceReader, Error, Result, Selection, Stream};
use gfsst_strings::{Bitmap, Options, Predicate};
use gfsst_testkit::{Rows, sentences, text};

use super::{CODECS, Uploaded, encode, random_column};
use crate::{UNTOUCHED, gpu, upload, with_each_spread};

#[test]
fn literals_match_what_they_do_on_the_cpu() -> Result<()> {
    let mut matched = 0;
    for seed in 0..30 {
        force_spread([Spread::Fine, Spread::Coarse].get(seed as usize % 3).copied());
        let mut rng = Rng::with_seed(seed);
        let (rows, strings) = random_column(&mut rng);
        let mut column = Uploaded::new(&strings)?;
        let longest = rows.iter().flatten().max_by_key(|row| row.len());
        for row in [rows[rng.usize(..rows.len())].as_ref(), longest] {
            let row = row.map_or(&[][..], Vec::as_slice);
            let (start, end) = row.split_at(rng.usize(..=row.len()));
            let middle = &end[..rng.usize(..=end.len())];
            use Predicate::*;
            for predicate in [
                Equal(row),
                Equal(start),
                NotEqual(row),
                StartsWith(start),
                EndsWith(end),
                Contains(middle),
                Less(start),
                LessOrEqual(row),
                Greater(start),
                GreaterOrEqual(row),
                In(&[end, row, start, b"", row]),
            ] {
                let found = column.matches(predicate)?;
                assert!(found == strings.matches(predicate)?, "seed {seed}: {predicate:?}");
                matched += usize::from(found.count_ones() > 0);
            }
        }
    }
    assert!(matched > 400, "{matched}");
    Ok(())
}

#[test]
fn patterns_match_what_they_do_on_the_cpu() -> Result<()> {
    const PIECES: [&[u8]; 9] =
        [b"a", b"a", b"b", b"ab", b"%", b"\\", "é".as_bytes(), "日".as_bytes(), b"\x97"];
    const TOKENS: [&str; 11] = ["a", "a", "b", "é", "日", "%", "%", "_", "_", "\\%", "\\"];
    let mut rng = Rng::with_seed(5);
    let mut row =
        |most| Some((0..rng.usize(..most)).flat_map(|_| PIECES[rng.usize(..9)]).copied().collect());
    let mut rows: Rows = (0..300).map(|index| row([6, 30, 200][index % 3])).collect();
    rows.extend([None, Some(vec![b'a'; 127]), Some(vec![b'a'; 128]), Some(vec![b'a'; 400])]);
    // The last five take more states or places than an automaton has.
    let mut patterns =
        ["", "%", "%%", "_", "%a%b%", "%a_________b%", "%a________"].map(String::from).to_vec();
    patterns.extend(["a".repeat(127), "_".repeat(128) + "%", "%a".repeat(140)]);
    patterns
        .extend((0..50).map(|_| (0..rng.usize(1..9)).map(|_| TOKENS[rng.usize(..11)]).collect()));
    for (codec, spread) in CODECS.into_iter().zip([None, Some(Spread::Coarse), None, None]) {
        force_spread(spread);
        let strings = encode(&rows, &Options::default().with_codec(codec));
        let mut column = Uploaded::new(&strings)?;
        for (index, like) in patterns.iter().map(|pattern| Predicate::Like(pattern)).enumerate() {
            let found = column.matches(like)?;
            assert!(found == strings.matches(like)?, "{codec:?}: {like:?}");
            assert!(index >= 10 || found.count_ones() > 0, "{like:?}");
        }
    }
    Ok(())
}

#[test]
fn case_is_folded_as_on_the_cpu() -> Result<()> {
    // The Kelvin sign and the long s fold to ASCII, and the thetas have four cases.
    const PIECES: [&str; 14] =
        ["k", "K", "\u{212A}", "s", "ſ", "ß", "ẞ", "θ", "ϑ", "ϴ", "É", "é", "𐐀", "1"];
    let mut rng = Rng::with_seed(6);
    let mut phrase = |most, others: &[&str]| -> String {
        let pieces = [&PIECES[..], others].concat();
        (0..rng.usize(..most)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
    };
    let mut rows: Rows =
        (0..400).map(|row| Some(phrase([3, 40][row % 2], &["𐐨"]).into())).collect();
    // A character that is cut short is no case of any other.
    rows.extend([Some(b"\xE2\x84".to_vec()), Some(b"\xE2k".to_vec()), Some("K".repeat(90).into())]);
    let mut patterns: Vec<_> = (0..40).map(|_| phrase(4, &["%", "%", "%", "_"]) + "%").collect();
    patterns.extend(["k".repeat(90), "%k".into(), "%θ________ſ%".into()]);
    let strings = encode(&rows, &Options::default().with_codec(CODECS[2]));
    let mut column = Uploaded::new(&strings)?;
    let mut matched = 0;
    for (index, like) in patterns.iter().map(|pattern| Predicate::ILike(pattern)).enumerate() {
        force_spread([Spread::Fine, Spread::Coarse].get(index % 3).copied());
        let found = column.matches(like)?;
        assert!(found == strings.matches(like)?, "{like:?}");
        matched += usize::from(found.count_ones() > 0);
    }
    assert!(matched > 30, "{matched}");
    Ok(())
}

#[test]
fn any_selection_is_tested_with_any_combination() -> Result<()> {
    use Predicate::*;
    let mut matched = 0;
    for seed in 0..30 {
        force_spread([Spread::Fine, Spread::Coarse].get(seed as usize % 3).copied());
        let mut rng = Rng::with_seed(seed);
        let (rows, strings) = random_column(&mut rng);
        let mut column = Uploaded::new(&strings)?;
        let row = rows[rng.usize(..rows.len())].clone().unwrap_or_default();
        // Together the patterns need more states than there are.
        let long = [Like("%e_______a%"), Like("%a_______e%"), Like("%t_______ %"), EndsWith(b"e")];
        let (either, neither) = ([IsNull, Less(&row), Or(&long)], Not(&Contains(b"a")));
        let both = [Not(&IsNull), neither, Not(&Equal(&row))];
        let predicates =
            [Or(&either), And(&both), Not(&Or(&either)), And(&[]), Or(&[]), IsNull, neither];
        let predicate = predicates[seed as usize % predicates.len()];
        let all = strings.matches(predicate)?;
        assert!(column.matches(predicate)? == all, "seed {seed}");
        matched += usize::from(all.count_ones() > 0);

        let start = rng.usize(..rows.len());
        let range = start..rng.usize(start + 1..=rows.len());
        let chosen: Vec<u8> = range.clone().map(|_| rng.u8(..3)).collect();
        let bits: Bitmap = chosen.iter().map(|&byte| byte != 0).collect();
        let indices: Vec<i32> = (0..50).map(|_| rng.i32(0..range.len() as i32)).collect();
        let in_range = || range.clone().map(|row| all.is_set(row));
        let masked: Vec<_> =
            in_range().zip(&chosen).map(|(passes, &byte)| passes && byte != 0).collect();
        let taken = indices.iter().map(|&index| all.is_set(start + index as usize)).collect();
        let (chosen, bits) = (upload(&chosen, 0), upload(bits.as_bytes(), 0));
        let indices = DeviceBuffer::from_host(gpu(), &indices)?;
        for (among, expected) in [
            (Selection::ALL, in_range().collect()),
            (Selection::filter(bits.slice(..)?), masked.clone()),
            (Selection::filter_bytes(chosen.slice(..)?), masked),
            (Selection::gather(indices.slice(..)?), taken),
        ] {
            let as_bytes = rng.bool();
            let count = expected.iter().filter(|&&passes| passes).count();
            let expected = match as_bytes {
                true => expected.into_iter().map(u8::from).collect(),
                false => Bitmap::from_iter(expected).as_bytes().to_vec(),
            };
            let mut mask = upload(&vec![UNTOUCHED; expected.len()], 1);
            let output = [DeviceMaskMut::bits, DeviceMaskMut::bytes][usize::from(as_bytes)](
                mask.slice_mut(1..)?,
            );
            let among = among.within(range.clone());
            let extent = column.reader.matches_among(
                Stream::DEFAULT,
                &column.strings,
                predicate,
                among,
                output,
            )?;
            assert!(mask.to_host(1..)? == expected, "seed {seed}: {among:?}");
            assert_eq!((extent.len, extent.rows), (expected.len(), count));
        }
    }
    assert!(matched > 15, "{matched}");
    Ok(())
}

#[test]
fn a_pattern_is_found_anywhere_in_a_huge_value() -> Result<()> {
    // The two words lie across the borders of lanes' shares and of chunks, and at both ends.
    let mut rows = sentences(1, 40, 30);
    for (seed, (first, second)) in
        [(0, 99_992), (8190, 16_380), (50_000, 300), (70_001, 70_008)].into_iter().enumerate()
    {
        let mut row = text(seed as u64, 100_000);
        row[first..][..7].copy_from_slice(b"SPECIAL");
        row[second..][..8].copy_from_slice(b"REQUESTS");
        rows.insert(10 * seed, Some(row));
    }
    let strings = encode(&rows, &Options::default().with_codec(CODECS[1]));
    let mut column = Uploaded::new(&strings)?;
    let cases = [("%SPECIAL%REQUESTS%", 3), ("SPECIAL%", 1), ("%REQUESTS", 1), ("%L________e%", 0)];
    with_each_spread(|_| {
        for (like, count) in cases.map(|(pattern, count)| (Predicate::Like(pattern), count)) {
            let found = column.matches(like).unwrap();
            assert!(
                found == strings.matches(like).unwrap() && found.count_ones() >= count,
                "{like:?}"
            );
        }
    });
    Ok(())
}

#[test]
fn no_rows_match_nothing_and_regular_expressions_are_refused() -> Result<()> {
    for rows in [vec![], vec![None; 9]] {
        let mut column = Uploaded::new(&encode(&rows, &Options::default()))?;
        assert_eq!(column.matches(Predicate::Like("%"))?.count_ones(), 0);
        assert_eq!(column.matches(Predicate::IsNull)?.count_ones(), rows.len());
        let (like, regex) = (Predicate::Like("a%"), Predicate::Regex("a"));
        assert!(DeviceReader::supports(&Predicate::Not(&like)));
        for predicate in [regex, Predicate::And(&[like, Predicate::Not(&regex)])] {
            assert!(!DeviceReader::supports(&predicate), "{predicate:?}");
            let refused = column.matches(predicate);
            assert!(
                matches!(refused, Err(Error::Unsupported { what }) if what.contains("regular"))
            );
        }
    }
    Ok(())
}
