//! Saved strings are refused, or read the same in every way.
//!
//! Each input is decoded whole and then read in one other way, since all ways at once would leave
//! time for too few inputs.

#![no_main]

use gfsst_strings::scan::{Layout, ScanOptions};
use gfsst_strings::{Error, Predicate, Reader, Result, SortOrder, Strings};
use gfsst_testkit::{reference_rows, reseal_strings};

const LIMIT: u64 = 1 << 18;
const MOST_ROWS: usize = 1 << 15;

type Rows<'a> = [Option<&'a [u8]>];
/// Reads a column, and holds the result to its rows if it is sound. Damage may be an error, but no panic.
type Use = fn(&Strings, Option<&Rows>, usize) -> Result<()>;

const USES: [Use; 8] = [gather, scan, filter, order, group, measure, take, save];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // Any change to the input picks another way.
    let choice: usize = input.iter().map(|&byte| usize::from(byte)).sum();
    // Most damage fails a checksum, and so reaches little code unless those are put right.
    let file = if choice.is_multiple_of(17) { input.to_vec() } else { reseal_strings(input) };
    let parts: Result<Vec<_>> = Reader::new(&file[..]).collect();
    let Ok(lazy) = Strings::open(file.clone()) else { return assert!(parts.is_err()) };
    let strings = lazy.with_threads(1).unwrap().with_limit(LIMIT);
    if strings.len() > MOST_ROWS {
        return drop(strings.get(choice));
    }

    let (run, setting) = (USES[choice % USES.len()], choice / USES.len());
    let decoded = match strings.decode::<u32>() {
        Ok(decoded) => decoded,
        Err(error) => {
            assert!(matches!(error, Error::LimitExceeded { .. }) || strings.check().is_err());
            return drop(run(&strings, None, setting));
        }
    };
    let rows: Vec<_> = decoded.rows().collect();
    assert!(reference_rows(&file).iter().map(Option::as_deref).eq(rows.iter().copied()));
    assert_eq!(parts.unwrap().len(), strings.part_rows().len());
    // Queries trust a part's bounds, which only the check holds to its rows.
    let is_sound = strings.check().is_ok();
    match run(&strings, is_sound.then_some(&rows), setting) {
        Ok(()) | Err(Error::LimitExceeded { .. }) => {}
        Err(error) => assert!(!is_sound, "{error}"),
    }
});

fn picks(strings: &Strings, setting: usize) -> Vec<usize> {
    (0..strings.len()).rev().step_by(1 + setting % 50).take(300).collect()
}

fn gather(strings: &Strings, rows: Option<&Rows>, setting: usize) -> Result<()> {
    let picks = picks(strings, setting);
    let gathered = strings.gather::<u32>(&picks)?;
    assert!(rows.is_none_or(|rows| gathered.rows().eq(picks.iter().map(|&row| rows[row]))));
    picks.iter().take(3).try_for_each(|&row| {
        let found = strings.get(row)?;
        assert!(rows.is_none_or(|rows| found.as_deref() == rows[row]));
        Ok(())
    })
}

fn scan(strings: &Strings, rows: Option<&Rows>, setting: usize) -> Result<()> {
    let layout = [Layout::Offsets, Layout::Views, Layout::Dictionary][setting % 3];
    let len = strings.len();
    let ranges = [len / 7..len / 3, len / 2..len];
    let options = ScanOptions::default().with_layout(layout).with_batch_rows(50 + setting % 700);
    let mut numbers = Vec::new();
    for batch in strings.batches(&options.with_ranges(&ranges))? {
        let batch = batch?;
        assert!(rows.is_none_or(|rows| batch.rows().eq(batch.row_numbers().map(|row| rows[row]))));
        numbers.extend(batch.row_numbers());
    }
    assert!(numbers.into_iter().eq(ranges.into_iter().flatten()));
    Ok(())
}

fn filter(strings: &Strings, rows: Option<&Rows>, setting: usize) -> Result<()> {
    type Test = fn(&[u8]) -> bool;
    let tests: [(Predicate, Test); 7] = [
        (Predicate::Equal(b""), <[u8]>::is_empty),
        (Predicate::Less(b"north"), |row| row < b"north".as_slice()),
        (Predicate::StartsWith(b"n"), |row| row.starts_with(b"n")),
        (Predicate::EndsWith(b"e"), |row| row.ends_with(b"e")),
        (Predicate::In(&[b"a", b"north"]), |row| row == b"a" || row == b"north"),
        (Predicate::ILike("%Q%"), |row| row.contains(&b'q') || row.contains(&b'Q')),
        (Predicate::Contains(b"12"), |row| row.windows(2).any(|pair| pair == b"12")),
    ];
    let (predicate, holds) = tests[setting % tests.len()];
    let found = strings.matches(predicate)?;
    let among = strings.matches_among(Predicate::NotEqual(b"a"), &found)?;
    if let Some(rows) = rows {
        assert_eq!(found, rows.iter().map(|row| row.is_some_and(holds)).collect());
        assert!(among.ones().eq(found.ones().filter(|&row| rows[row] != Some(b"a"))));
    }
    let kept = strings.filter(&found)?.decode::<u32>()?;
    assert!(rows.is_none_or(|rows| kept.rows().eq(found.ones().map(|row| rows[row]))));
    Ok(())
}

fn order(strings: &Strings, rows: Option<&Rows>, setting: usize) -> Result<()> {
    let (least, greatest) = (strings.min()?, strings.max()?);
    let sorted = match setting % 2 {
        0 => strings.sort_indices(SortOrder::default())?,
        _ => strings.top_k(5, SortOrder::default())?,
    };
    if let Some(rows) = rows {
        assert_eq!(least.as_deref(), rows.iter().copied().flatten().min());
        assert_eq!(greatest.as_deref(), rows.iter().copied().flatten().max());
        assert!(sorted.is_sorted_by_key(|&row| (rows[row].is_none(), rows[row], row)));
        assert_eq!(sorted.first().and_then(|&row| rows[row]), least.as_deref());
    }
    Ok(())
}

fn group(strings: &Strings, rows: Option<&Rows>, setting: usize) -> Result<()> {
    if setting.is_multiple_of(2) {
        return strings.value_counts().map(drop);
    }
    let groups = strings.groups()?;
    let firsts = groups.numbers.iter().map(|&group| groups.first_rows[group as usize]);
    assert!(rows.is_none_or(|rows| firsts.map(|first| &rows[first]).eq(rows)));
    Ok(())
}

fn measure(strings: &Strings, rows: Option<&Rows>, _: usize) -> Result<()> {
    let lengths = strings.lengths()?.into_iter().map(|len| len as usize);
    assert!(rows.is_none_or(|rows| lengths.eq(rows.iter().map(|row| row.map_or(0, <[u8]>::len)))));
    strings.hashes(0).map(drop)
}

fn take(strings: &Strings, rows: Option<&Rows>, setting: usize) -> Result<()> {
    let picks = picks(strings, setting);
    let taken = strings.take(picks.iter().copied().map(Some))?;
    taken.check()?;
    let taken = taken.decode::<u32>()?;
    assert!(rows.is_none_or(|rows| taken.rows().eq(picks.iter().map(|&row| rows[row]))));
    Ok(())
}

fn save(strings: &Strings, rows: Option<&Rows>, setting: usize) -> Result<()> {
    let start = strings.len() * (setting % 3) / 3;
    let slice = strings.slice(start..strings.len())?;
    let saved = slice.to_bytes()?;
    if let Some(rows) = rows {
        assert_eq!(saved.len() as u64, slice.compressed_len());
        assert!(reference_rows(&saved).iter().map(Option::as_deref).eq(rows[start..].to_vec()));
    }
    Strings::from_bytes(saved).map(drop)
}
