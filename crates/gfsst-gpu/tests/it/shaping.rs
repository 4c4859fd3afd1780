//! `DeviceBuilder`'s edits, packed values and compact maps, against the CPU's saved bytes.

use fastrand::Rng;
use gfsst_gpu::diagnostics::{Spread, count_calls, force_spread};
use gfsst_gpu::{Level, Stream};
use gfsst_strings::format::outlines;
use gfsst_strings::{Codec, Encoding, Options, Strings};
use gfsst_testkit::{
    IDENTIFIER_KINDS, Rows, identifiers, log_lines, near_repeats, noise, short_runs, with_odd_rows,
};

use crate::building::{Column, assert_same, builder, check, repeat, with_nulls};
use crate::with_each_spread;

const PART_ROWS: usize = 1 << 21;

fn forced(codec: Codec) -> Options {
    Options::default().with_codec(codec).with_dictionary(false)
}

fn rows_of(values: impl IntoIterator<Item = Vec<u8>>) -> Rows {
    values.into_iter().map(Some).collect()
}

#[test]
fn scripts_are_the_cpus_for_any_near_repeats() {
    let (options, mut rng) = (forced(Codec::Edits), Rng::with_seed(1));
    let mut builder = builder(&options);
    for (turn, count) in [1, 2, 31, 129, 130, 200, 513, 1100].into_iter().enumerate() {
        force_spread(Some([Spread::Fine, Spread::Coarse][turn % 2]));
        let rows = near_repeats(&mut rng, count);
        let rows = with_odd_rows(&mut rng, rows);
        let column = Column::<i64>::new(&rows, b"junk");
        assert_same(builder.encode(Stream::DEFAULT, column.rows()), &rows, &options);
    }
}

#[test]
fn scripts_are_the_cpus_at_the_limits_of_each_step() {
    let (mut values, shared) = (Vec::new(), noise(2, 1200));
    // A start and an end that take one argument or several, around stretches that differ in length.
    for kept in [0, 3, 4, 8, 63, 64, 247, 248, 494, 495] {
        for (own, other) in [(0, 1), (5, 5), (1, 247), (2, 248), (32, 600)] {
            let around =
                |middle: Vec<u8>| [&shared[..kept], &middle, &shared[1200 - kept..]].concat();
            values.extend([around(noise(kept as u64, other)), around(vec![b'.'; own])]);
        }
    }
    // Copies from either side of the window's end, after a whole warp's literals or not quite.
    for (skip, literals) in [(62, 31), (63, 32), (64, 33), (1, 64), (0, 1)] {
        let after = |len, byte| [&vec![byte; len], &shared[..300], &[byte]].concat();
        values.extend([after(skip, b'-'), after(literals, 0xFF)]);
    }
    values.extend([vec![], vec![], vec![0xF8; 700], vec![0xF8; 701]]);
    assert_eq!(check(&rows_of(values), &forced(Codec::Edits)), [Encoding::Direct(Codec::Edits)]);

    // Scripts can be twice as long as their values, and there may be none.
    let mut rng = Rng::with_seed(2);
    let markers = rows_of((0..300).map(|len| (0..len).map(|_| rng.u8(0xF8..)).collect()));
    for rows in [markers, vec![Some(Vec::new()); 600], vec![None; 5]] {
        check(&rows, &forced(Codec::Edits).with_level(Level::Fast));
    }
}

#[test]
fn long_values_get_smaller_blocks_or_no_edits() {
    let mut rows = rows_of((0..40_000).map(|row| format!("{row}").into_bytes()));
    for (second, codec) in [(40, Codec::Edits), (20, Codec::Wide)] {
        (rows[40], rows[20]) = (Some(Vec::new()), Some(Vec::new()));
        (rows[0], rows[second]) = (Some(vec![b'a'; 2100 << 10]), Some(vec![b'b'; 2100 << 10]));
        assert_eq!(check(&rows, &forced(Codec::Edits)), [Encoding::Direct(codec)]);
    }
}

#[test]
fn edits_that_a_sample_chose_are_given_up_if_they_grow() {
    // Only the eleven runs that are sampled are near repeats.
    let (count, mut rng) = (11 * 186, Rng::with_seed(3));
    for (escaped, codec) in [(0, Codec::Edits), (30, Codec::Wide)] {
        let row = |row: usize| match row % 186 {
            0..11 => [noise(row as u64 / 186, 96), row.to_le_bytes().to_vec()].concat(),
            _ => (0..200)
                .map(|at| if at < escaped { rng.u8(0xF8..) } else { rng.u8(..0xF8) })
                .collect(),
        };
        let rows = rows_of((0..count).map(row));
        assert_eq!(check(&rows, &Options::default()), [Encoding::Direct(codec)]);
    }
}

#[test]
fn packings_are_the_cpus_for_any_identifiers() {
    let (options, mut rng) = (forced(Codec::Packed), Rng::with_seed(4));
    let mut builder = builder(&options);
    for turn in 0..5 * IDENTIFIER_KINDS {
        force_spread(Some([Spread::Fine, Spread::Coarse][rng.usize(..2)]));
        let count = [1, 40, 300, 1025, 2600][turn / IDENTIFIER_KINDS];
        let rows = with_odd_rows(&mut rng, identifiers(turn as u64, count, turn));
        let column = Column::<i64>::new(&rows, b"junk");
        assert_same(builder.encode(Stream::DEFAULT, column.rows()), &rows, &options);
    }
}

#[test]
fn packings_are_the_cpus_for_any_alphabets() {
    let (options, mut rng) = (forced(Codec::Packed), Rng::with_seed(5));
    let mut builder = builder(&options);
    let mut columns =
        vec![vec![None; 3], vec![Some(Vec::new()); 3], vec![Some(b"same".to_vec()); 70]];
    for len in [1, 2, 7, 9, 20, 20, 33, 100, 255, 256, 257] {
        // Ranges of bytes that overlap, so that some alphabets are found inside others.
        let widest = [2, 11, 40, 130][rng.usize(..4)];
        let mut alphabet = |_| {
            let least = 100 + rng.u8(..8);
            least..least + rng.u8(1..=widest)
        };
        let alphabets: Vec<_> = (0..len).map(&mut alphabet).collect();
        let value = |_| alphabets.iter().map(|alphabet| rng.u8(alphabet.clone())).collect();
        columns.push(rows_of((0..400).map(value)));
    }
    for (radix, prefix_len, longest) in [(2, 0, 3000), (3, 40, 20), (128, 1, 300), (129, 0, 300)] {
        let value = |_| {
            let symbols = (0..rng.usize(..longest)).map(|_| rng.u8(..radix));
            noise(5, prefix_len).into_iter().chain(symbols).collect()
        };
        columns.push(rows_of((0..150).map(value)));
    }
    for rows in columns {
        let column = Column::<i32>::new(&rows, b"");
        assert_same(builder.encode(Stream::DEFAULT, column.rows()), &rows, &options);
    }
}

#[test]
fn compact_maps_are_the_cpus() {
    let options = Options::default().with_dictionary(true).with_codec(Codec::Plain);
    let (mut sparse, mut grouped) = ([false; 3], false);
    let distinct =
        |count: usize| rows_of((0..count).map(|row| (row as u16).to_le_bytes().to_vec()));
    let columns = [
        short_runs(6, 9000),
        with_nulls(6, short_runs(7, 20_000), 30),
        with_nulls(7, repeat(7, &distinct(5), 20_000, 60), 980),
        repeat(8, &distinct(900), 12_000, 1),
        // Indices that rise slowly, with runs of groups that need no bits.
        rows_of((0..9000).map(|row| vec![(row / 700) as u8, (row % 2 * (row / 3000)) as u8])),
    ];
    for rows in &columns {
        with_each_spread(|_| drop(check(rows, &options)));
        let strings = Strings::encode_iter(rows.iter().map(Option::as_ref), &options).unwrap();
        let outline = outlines(&strings).next().unwrap();
        grouped |= outline.index_planes.is_some();
        for (is_seen, bitmap) in sparse.iter_mut().zip(outline.bitmaps()) {
            let plain = gfsst_strings::format::BitmapShape { may_be_sparse: false, ..bitmap };
            *is_seen |= bitmap.stored_len() < plain.stored_len();
        }
    }
    assert_eq!((sparse, grouped), ([true; 3], true));
}

#[test]
fn the_device_chooses_as_the_cpu_does_and_keeps_the_rows() {
    let mut rng = Rng::with_seed(9);
    let lines = log_lines(9, 700);
    let words: Vec<Vec<u8>> =
        (0..400).map(|_| (0..6).map(|_| rng.u8(b'a'..=b'z')).collect()).collect();
    let now_and_then = lines
        .iter()
        .enumerate()
        .flat_map(|(at, line)| vec![line.clone(); 1 + usize::from(at % 8 == 0)]);
    let mut columns = vec![
        lines.clone(),
        repeat(9, &lines[..300].to_vec(), 3000, 1),
        now_and_then.collect(),
        log_lines(10, 63),
        near_repeats(&mut rng, 400),
        rows_of(
            (0..1500)
                .map(|_| (0..4).flat_map(|_| words[rng.usize(..words.len())].clone()).collect()),
        ),
        repeat(10, &identifiers(10, 400, 0), 2000, 3),
        rows_of(
            (0..2000).map(|row| format!("2031-04-{:02}T{:05}", row / 70, row * 37).into_bytes()),
        ),
    ];
    columns.extend(
        (0..IDENTIFIER_KINDS).map(|kind| with_odd_rows(&mut rng, identifiers(11, 500, kind))),
    );
    let mut seen = Vec::new();
    for level in [Level::Fast, Level::Default] {
        let options = Options::default().with_level(level);
        let mut builder = builder(&options);
        for rows in &columns {
            let column = Column::<i32>::new(rows, b"junk");
            let (built, counts) = count_calls(|| builder.encode(Stream::DEFAULT, column.rows()));
            assert!(counts.waits <= 3 && counts.downloaded < 8 << 10, "{counts:?}");
            seen.extend(assert_same(built, rows, &options).iter().map(Encoding::to_string));
        }
    }
    for kind in ["edits", "packed", "dictionary+edits", "dictionary+runs+packed"] {
        assert!(seen.iter().any(|encoding| encoding == kind), "{kind} in {seen:?}");
    }
}

#[test]
fn each_part_has_its_own_shape_and_the_rows_may_go_before_it_is_written() {
    let mut rows = Rows::new();
    for part in [identifiers(12, 700, 0), log_lines(12, 600)] {
        rows.extend(part);
        rows.resize(rows.len().next_multiple_of(PART_ROWS), None);
    }
    rows.extend(with_odd_rows(&mut Rng::with_seed(12), identifiers(13, 900, 4)));
    let options = Options::default();
    let (mut builder, column) = (builder(&options), Column::<i32>::new(&rows, b""));
    builder.queue(Stream::DEFAULT, column.rows()).unwrap();
    drop(column);
    let encodings = assert_same(builder.finish(Stream::DEFAULT), &rows, &options);
    assert_eq!(encodings, [Codec::Packed, Codec::Edits, Codec::Packed].map(Encoding::Direct));
}
