//! Predicates, against the CPU's.

use fastrand::Rng;
use gfsst_gpu::diagnostics::{Spread, force_spread};
use gfsst_gpu::{DeviceReader, Error, Result};
use gfsst_strings::{Options, Predicate};
use gfsst_testkit::Rows;

use super::{CODECS, Uploaded, encode, random_column};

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
            ] {
                let found = column.matches(predicate)?;
                assert!(found == strings.matches(predicate)?, "seed {seed}: {predicate:?}");
                matched += usize::from(found.count_ones() > 0);
            }
        }
    }
    assert!(matched > 200, "{matched}");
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
    for codec in CODECS {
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
fn no_rows_match_nothing_and_other_predicates_are_refused() -> Result<()> {
    for rows in [vec![], vec![None; 9]] {
        let mut column = Uploaded::new(&encode(&rows, &Options::default()))?;
        assert_eq!(column.matches(Predicate::Like("%"))?.count_ones(), 0);
        let like = Predicate::Like("a%");
        assert!(DeviceReader::supports(&like));
        for predicate in [
            Predicate::Less(b"a"),
            Predicate::Regex("a"),
            Predicate::IsNull,
            Predicate::And(&[like, like]),
            Predicate::Or(&[like, like]),
            Predicate::Not(&like),
        ] {
            assert!(!DeviceReader::supports(&predicate), "{predicate:?}");
            assert!(matches!(column.matches(predicate), Err(Error::Unsupported { .. })));
        }
        let refused = column.matches(Predicate::ILike("a"));
        assert!(matches!(refused, Err(Error::Unsupported { what }) if what.contains("only Equal")));
    }
    Ok(())
}
