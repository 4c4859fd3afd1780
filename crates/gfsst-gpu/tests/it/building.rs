//! `DeviceBuilder` against the CPU's saved bytes.

use fastrand::Rng;
use gfsst_gpu::diagnostics::{Spread, count_calls, force_spread};
use gfsst_gpu::{
    DeviceBuffer, DeviceBuilder, DeviceOffset, DeviceRows, DeviceStrings, Error, Level, Result,
    Stream,
};
use gfsst_strings::{Bitmap, Codec, Encoding, Options, Strings, WideTable};

use crate::strings::Foreign;
use crate::{gpu, noise, text, upload, with_each_spread};

type Rows = Vec<Option<Vec<u8>>>;

const PART_ROWS: usize = 1 << 21;
const FIRST_BIT: usize = 11;

/// Rows on the device, as a slice of a longer column.
pub struct Column<O> {
    bytes: DeviceBuffer,
    offsets: DeviceBuffer<O>,
    validity: Option<DeviceBuffer>,
}

impl<O: DeviceOffset + From<i32>> Column<O> {
    /// Null rows get the bytes `filling`.
    pub fn new(rows: &Rows, filling: &[u8]) -> Self {
        let (mut bytes, mut offsets) = (b"earlier".to_vec(), vec![O::from(7)]);
        let mut bits = vec![0x55; (FIRST_BIT + rows.len()).div_ceil(8)];
        for (row, bit) in rows.iter().zip(FIRST_BIT..) {
            bytes.extend(row.as_deref().unwrap_or(filling));
            offsets.push(O::from(bytes.len() as i32));
            bits[bit / 8] =
                bits[bit / 8] & !(1 << (bit % 8)) | u8::from(row.is_some()) << (bit % 8);
        }
        let validity = rows.contains(&None).then(|| upload(&bits, 0));
        let offsets = DeviceBuffer::from_host(gpu(), &offsets).unwrap();
        Self { bytes: upload(&bytes, 3), offsets, validity }
    }

    pub fn rows(&self) -> DeviceRows<'_> {
        let rows = DeviceRows::new(self.bytes.slice(3..).unwrap(), self.offsets.slice(..).unwrap());
        let bits = self.validity.as_ref().map(|bits| bits.slice(..).unwrap());
        bits.map_or(rows, |bits| rows.with_validity(bits, FIRST_BIT))
    }
}

pub fn builder(options: &Options) -> DeviceBuilder {
    DeviceBuilder::new(gpu(), options).unwrap()
}

#[track_caller]
pub fn assert_same(built: Result<DeviceStrings>, rows: &Rows, options: &Options) -> Vec<Encoding> {
    let built = built.unwrap().download().unwrap();
    let expected = Strings::encode_iter(rows.iter().map(Option::as_ref), options).unwrap();
    assert_eq!(Vec::from_iter(built.parts()), Vec::from_iter(expected.parts()), "{options:?}");
    let [built_bytes, bytes] = [&built, &expected].map(|strings| strings.to_bytes().unwrap());
    let last_difference = built_bytes.iter().zip(&bytes).rposition(|(built, byte)| built != byte);
    assert_eq!(last_difference, None, "{options:?}");
    built.parts().map(|part| part.encoding).collect()
}

#[track_caller]
pub fn check(rows: &Rows, options: &Options) -> Vec<Encoding> {
    let column = Column::<i32>::new(rows, b"");
    assert_same(builder(options).encode(Stream::DEFAULT, column.rows()), rows, options)
}

/// `bytes` as rows of up to `most` each.
fn cut(seed: u64, bytes: &[u8], most: usize) -> Rows {
    let (mut rng, mut rest) = (Rng::with_seed(seed), bytes);
    let next = || rest.split_off(..rng.usize(..=most)).map(|row| Some(row.to_vec()));
    std::iter::from_fn(next).collect()
}

/// `count` of `values` at random, in runs of up to `longest`.
pub fn repeat(seed: u64, values: &Rows, count: usize, longest: usize) -> Rows {
    let mut rng = Rng::with_seed(seed);
    let run = |_| vec![values[rng.usize(..values.len())].clone(); rng.usize(1..=longest)];
    (0..).flat_map(run).take(count).collect()
}

pub fn with_nulls(seed: u64, mut rows: Rows, in_thousand: u32) -> Rows {
    let mut rng = Rng::with_seed(seed);
    rows.iter_mut().filter(|_| rng.u32(..1000) < in_thousand).for_each(|row| *row = None);
    rows
}

fn wide_table(seed: u64) -> WideTable {
    let rows = cut(seed, &text(seed, 30_000), 200);
    WideTable::train_rows(rows.len(), |row| rows[row].as_deref().unwrap(), Level::Default)
}

fn fixed(table: WideTable) -> Options {
    Options::default().with_dictionary(false).with_wide_table(table)
}

#[test]
fn every_codec_and_parse_gives_the_cpus_codes() {
    let mut rows = cut(1, &text(1, 20_000), 60);
    rows.extend([2047, 2048, 2049, 0, 0, 9000].map(|len| Some(text(len as u64, len))));
    rows.extend(cut(2, &noise(2, 3000), 300));
    rows.extend(cut(3, &text(3, 500), 1));
    let plain = Options::default().with_dictionary(false);
    with_each_spread(|_| {
        for level in [Level::Fast, Level::Best] {
            check(&rows, &fixed(wide_table(4)).with_level(level));
        }
        for codec in [Codec::Plain, Codec::Fsst, Codec::Wide] {
            check(&rows, &plain.clone().with_codec(codec));
        }
        check(&rows, &fixed(WideTable::train_rows(0, |_| b"", Level::Default)));
    });
}

#[test]
fn a_trie_that_shared_memory_cannot_hold_gives_the_same() {
    let words = cut(5, &noise(5, 40_000), 16);
    let sentences = repeat(6, &words, 60_000, 1);
    let rows: Rows = sentences
        .chunks(6)
        .map(|words| Some(words.iter().flatten().flatten().copied().collect()))
        .collect();
    let table =
        WideTable::train_rows(rows.len(), |row| rows[row].as_deref().unwrap(), Level::Default);
    assert!(table.len() > 3000, "{table:?}");
    with_each_spread(|_| {
        let encodings = check(&rows[..1500].to_vec(), &fixed(table.clone()));
        assert_eq!(encodings, [Encoding::Direct(Codec::Wide)]);
    });
}

#[test]
fn every_level_chooses_as_the_cpu_does() {
    let (words, mut seen) = (cut(7, &text(7, 12_000), 40), Vec::new());
    let columns = [
        cut(8, &text(8, 60_000), 90),
        cut(9, &noise(9, 9000), 30),
        repeat(10, &words, 5000, 1),
        repeat(11, &words, 5000, 30),
        // Here the best level must try both with a dictionary and without.
        [words.clone(), repeat(12, &words, 200, 1)].concat(),
        vec![Some(b"same".to_vec()); 700],
        vec![None; 700],
    ];
    for level in [Level::Fast, Level::Default, Level::Best] {
        for rows in &columns {
            seen.extend(check(rows, &Options::default().with_level(level)));
        }
        check(&columns[4], &Options::default().with_wide_table(wide_table(1)).with_level(level));
    }
    let kinds = [
        "wide",
        "fsst",
        "plain",
        "dictionary+fsst",
        "dictionary+runs+fsst",
        "constant",
        "all-null",
    ];
    for kind in kinds {
        assert!(seen.iter().any(|encoding| encoding.to_string() == kind), "{kind}");
    }
}

#[test]
fn every_form_of_marks_and_of_the_row_map_is_the_cpus() {
    let options = Options::default().with_dictionary(true).with_codec(Codec::Plain);
    let (mut builder, mut rng) = (builder(&options), Rng::with_seed(13));
    for seed in 0..60 {
        force_spread(Some([Spread::Fine, Spread::Coarse][seed as usize % 2]));
        let mut pick = |choices: &[usize]| choices[rng.usize(..choices.len())];
        let (count, longest) = (pick(&[1, 2, 33, 512, 513, 2500]), pick(&[3, 9, 40, 700]));
        let values = cut(seed, &noise(seed, longest * pick(&[2, 10, 300, 3000])), longest);
        let mut rows = repeat(seed, &values, count, pick(&[1, 1, 3, 200]));
        if seed % 3 == 0 {
            rows.extend(values.into_iter().take(1500));
        }
        let rows = with_nulls(seed, rows, pick(&[0, 10, 400, 990]) as u32);
        let column = Column::<i64>::new(&rows, &b"under a null"[..pick(&[0, 12])]);
        assert_same(builder.encode(Stream::DEFAULT, column.rows()), &rows, &options);
    }
}

#[test]
fn the_bounds_are_the_cpus_wherever_values_first_differ() {
    let options = Options::default().with_codec(Codec::Plain);
    let (mut builder, mut rng) = (builder(&options), Rng::with_seed(25));
    // The last has more batches than a group has threads.
    let shapes = [(0, 1), (7, 33), (8, 600), (20, 3000), (60, 3000), (70, 3000), (0, 270_000)];
    for (shared, count) in shapes {
        let row = |_| {
            let own: Vec<u8> = (0..rng.usize(..9)).map(|_| rng.u8(..) & 0x8F).collect();
            Some([vec![b'a'; shared], own].concat())
        };
        let rows = with_nulls(25, (0..count).map(row).collect(), 10);
        let column = Column::<i32>::new(&rows, b"\xFF\xFF");
        assert_same(builder.encode(Stream::DEFAULT, column.rows()), &rows, &options);
    }
}

#[test]
fn a_sample_of_a_long_text_gives_the_cpus_wide_table() {
    let options = Options::default().with_dictionary(false).with_codec(Codec::Wide);
    for longest in [50, 9000] {
        check(&cut(14, &text(14, 400_000), longest), &options);
    }
}

#[test]
fn the_device_trains_the_cpus_wide_table_on_any_text() {
    let options = Options::default().with_dictionary(false).with_codec(Codec::Wide);
    let options = options.with_quick_rows(true);
    // Many words with many first bytes fill the largest table, and give its trie nodes of every size.
    let letters: Vec<u8> = noise(27, 60_000).iter().map(|byte| 0x80 | byte & 0x3F).collect();
    let words = letters.chunks(7).map(|word| Some([word, b" "].concat())).collect();
    let sentences = repeat(27, &words, 300_000, 1);
    let sentence =
        |words: &[Option<Vec<u8>>]| Some(words.iter().flatten().flatten().copied().collect());
    let characters = ['é', '語', ' ', 'я', ','];
    let mut rng = Rng::with_seed(27);
    let foreign: String = (0..30_000).map(|_| characters[rng.usize(..characters.len())]).collect();
    let columns: [Rows; 6] = [
        sentences.chunks(9).map(sentence).collect(),
        cut(28, foreign.as_bytes(), 700),
        cut(29, &noise(29, 90_000), 3),
        vec![Some(vec![0; 70_000]), Some(vec![]), Some(vec![255; 1023])],
        vec![Some(b"x".to_vec())],
        vec![Some(Vec::new()); 3],
    ];
    let rows = &columns[0];
    let table =
        WideTable::train_rows(rows.len(), |row| rows[row].as_deref().unwrap(), Level::Default);
    assert!(table.len() > 4080, "{table:?}");
    for rows in &columns {
        assert_eq!(check(rows, &options), [Encoding::Direct(Codec::Wide)]);
    }
}

#[test]
fn a_build_waits_three_times_whatever_it_chooses() {
    let words = cut(30, &text(30, 12_000), 40);
    let columns = [
        cut(30, &text(30, 60_000), 90),
        cut(31, &noise(31, 20_000), 30),
        repeat(32, &words, 3000, 2),
    ];
    let levels = [Level::Fast, Level::Default].map(|level| Options::default().with_level(level));
    for options in levels.into_iter().chain([Options::default().with_wide_table(wide_table(30))]) {
        let options = options.with_quick_rows(true);
        let mut builder = builder(&options);
        for rows in columns.iter().flat_map(|rows| [rows.clone(), with_nulls(33, rows.clone(), 50)])
        {
            let column = Column::<i32>::new(&rows, b"junk");
            let (built, counts) = count_calls(|| builder.encode(Stream::DEFAULT, column.rows()));
            assert_eq!(counts.waits, 3, "{options:?}");
            assert!(counts.downloaded < 8 << 10, "{counts:?}");
            assert_same(built, &rows, &options);
        }
    }
}

#[test]
fn long_rows_are_hashed_compared_and_moved_by_many_warps() {
    let mut rng = Rng::with_seed(34);
    let lens = [0, 5, 2047, 2048, 2049, 2055, 4096, 4101, 30_000];
    let mut values: Rows = lens.map(|len| Some(noise(len as u64, len))).into();
    // These differ from another in one byte only, which may be at the edge of a chunk.
    for place in [0, 2047, 2048, 12_345, 29_999] {
        let mut near = noise(30_000, 30_000);
        near[place] ^= 1 << rng.u8(..8);
        values.push(Some(near));
    }
    let plain = Options::default().with_codec(Codec::Plain);
    for (seed, has_dictionary) in [(34, true), (35, true), (36, false)] {
        let rows = with_nulls(seed, repeat(seed, &values, 150, 2), 200);
        let options = plain.clone().with_dictionary(has_dictionary).with_quick_rows(true);
        let (mut builder, column) = (builder(&options), Column::<i32>::new(&rows, b"odd"));
        builder.queue(Stream::DEFAULT, column.rows()).unwrap();
        assert_same(builder.finish(Stream::DEFAULT), &rows, &options);
    }
}

#[test]
fn parts_of_one_long_value_join_only_if_all_its_bytes_agree() {
    let options = Options::default().with_codec(Codec::Plain).with_quick_rows(true);
    let mut rows = vec![Some(noise(37, 11 << 20)); 6];
    rows[4..].iter_mut().flatten().for_each(|row| row[3 << 20] ^= 1);
    assert_eq!(check(&rows, &options), [Encoding::Constant; 2]);
}

#[test]
fn the_fast_level_samples_the_cpus_rows() {
    // Only the blocks that it looks at repeat.
    let row =
        |row: usize| Some(if row % 1024 < 512 { row % 7 } else { row }.to_le_bytes().to_vec());
    let rows: Rows = (0..40_000).map(row).collect();
    let options = Options::default().with_codec(Codec::Plain).with_level(Level::Fast);
    with_each_spread(|_| assert_eq!(check(&rows, &options), [Encoding::Dictionary(Codec::Plain)]));
}

#[test]
fn rows_that_flood_the_guess_get_the_cpus_encoding() {
    // The sampled hash of a row of eight bytes, of which the lowest 64th are kept.
    let hash = |word: u64| {
        (0..3).fold(9u64, |mixed, _| {
            (mixed.rotate_left(29) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15)
        })
    };
    let kept = (0..).filter(|&word| hash(word) <= u64::MAX / 64).take(132_000);
    let values: Rows = kept.map(|word| Some(word.to_le_bytes().to_vec())).collect();
    let encodings =
        check(&[values.clone(), values].concat(), &Options::default().with_codec(Codec::Plain));
    assert_eq!(encodings, [Encoding::Direct(Codec::Plain)]);
}

#[test]
fn rows_come_from_a_slice_of_an_arrow_array() {
    fn check_slice<O: DeviceOffset + From<i32>>(format: &str) {
        let (rows, options) =
            (with_nulls(22, cut(22, &text(22, 9000), 20), 200), Options::default());
        let Column { bytes, offsets, .. } = Column::<O>::new(&rows, b"junk");
        let bits: Bitmap = rows.iter().map(Option::is_some).collect();
        let bits = upload(bits.as_bytes(), 0);
        let buffers = [bits.address(), offsets.address(), bytes.address() + 3];
        for slice in [0..rows.len(), 13..700, 40..40] {
            let array = Foreign::new(&buffers, slice.start, slice.len()).give();
            // SAFETY: the array is sound, and its buffers outlive the call.
            let lent = unsafe { DeviceRows::from_arrow(gpu(), Stream::DEFAULT, &array, format) };
            let built = builder(&options).encode(Stream::DEFAULT, lent.unwrap());
            assert_same(built, &rows[slice].to_vec(), &options);
        }
    }
    check_slice::<i32>("u");
    check_slice::<i64>("Z");
}

#[test]
fn parts_end_and_join_where_the_cpus_do() {
    // Rows end the first three parts, of which two join. The last two train tables together.
    let mut rows = vec![Some(Vec::new()); 2 * PART_ROWS];
    rows.extend(std::iter::repeat_n(None, PART_ROWS - 2000));
    rows.extend(cut(15, &text(15, 90_000), 40));
    let column = Column::<i32>::new(&rows, b"x");
    let options = Options::default();
    let built = builder(&options).encode(Stream::DEFAULT, column.rows());
    let encodings = assert_same(built, &rows, &options);
    assert_eq!(encodings[..2], [Encoding::Constant, Encoding::Direct(Codec::Wide)]);
    assert_eq!(encodings.len(), 3);
}

#[test]
fn bytes_end_a_part_and_those_of_null_rows_do_not_count() {
    let options = Options::default().with_dictionary(false).with_codec(Codec::Plain);
    let mut rows: Rows = [16 << 20, 0, 16 << 20, 0, 1, 5].map(|len| Some(noise(16, len))).into();
    assert_eq!(check(&rows, &options).len(), 2);
    rows.insert(1, None);
    let (mut builder, column) = (builder(&options), Column::<i64>::new(&rows, b"many"));
    builder.queue(Stream::DEFAULT, column.rows()).unwrap();
    assert_eq!(assert_same(builder.finish(Stream::DEFAULT), &rows, &options).len(), 2);
}

#[test]
fn fixed_options_queue_without_a_wait() {
    let options = fixed(wide_table(17));
    let (mut builder, mut launches) = (builder(&options), Vec::new());
    for len in [50_000, 300, 0] {
        let rows = with_nulls(18, [cut(18, &text(18, len), 70), vec![None]].concat(), 100);
        let column = Column::<i32>::new(&rows, b"junk");
        let (queued, counts) = count_calls(|| builder.queue(Stream::DEFAULT, column.rows()));
        assert_eq!((queued, counts.waits), (Ok(()), 0));
        launches.push(counts.launches);
        drop(column);
        assert_same(builder.finish(Stream::DEFAULT), &rows, &options);
    }
    assert_eq!(launches, [launches[0]; 3]);
    assert!(matches!(builder.finish(Stream::DEFAULT), Err(Error::InvalidArgument(_))));
}

#[test]
fn a_part_that_is_too_small_goes_without_the_shared_table() {
    let table = wide_table(26);
    let least_len = table.to_bytes().len() / 2 * 3;
    let mut queuing = builder(&fixed(table.clone()));
    for (len, codec) in [(least_len - 1, Codec::Plain), (least_len, Codec::Wide)] {
        let mut rows: Rows = text(26, len).chunks(30).map(|row| Some(row.to_vec())).collect();
        rows.push(None);
        assert_eq!(check(&rows, &fixed(table.clone())), [Encoding::Direct(codec)]);
        let column = Column::<i32>::new(&rows, b"junk");
        queuing.queue(Stream::DEFAULT, column.rows()).unwrap();
        assert_same(queuing.finish(Stream::DEFAULT), &rows, &fixed(table.clone()));
    }
    let options = Options::default().with_wide_table(table);
    for (len, codec) in [(100, Codec::Plain), (least_len, Codec::Fsst)] {
        assert_eq!(check(&cut(26, &text(26, len), 60), &options), [Encoding::Direct(codec)]);
    }
}

#[test]
fn encoding_into_a_column_reuses_all_memory() {
    let (options, rows) =
        (Options::default(), repeat(19, &cut(19, &text(19, 20_000), 50), 3000, 2));
    let (mut builder, column) = (builder(&options), Column::<i32>::new(&rows, b""));
    let mut strings = builder.encode(Stream::DEFAULT, column.rows()).unwrap();
    let (built, counts) =
        count_calls(|| builder.encode_into(Stream::DEFAULT, column.rows(), &mut strings));
    assert_eq!(counts.allocations, 0);
    assert_same(built.map(|()| strings), &rows, &options);
}

#[test]
fn a_column_may_have_no_rows() {
    for options in [Options::default(), fixed(wide_table(20))] {
        assert_eq!(check(&Vec::new(), &options), []);
        let (mut builder, column) = (builder(&options), Column::<i32>::new(&Vec::new(), b""));
        builder.queue(Stream::DEFAULT, column.rows()).unwrap();
        assert!(builder.finish(Stream::DEFAULT).unwrap().is_empty());
        // Arrow lets such a column have no offsets either.
        let (bytes, offsets) = (upload(b"", 0), DeviceBuffer::<i64>::new(gpu(), 0).unwrap());
        let rows = DeviceRows::new(bytes.slice(..).unwrap(), offsets.slice(..).unwrap());
        assert_same(builder.encode(Stream::DEFAULT, rows), &Vec::new(), &options);
    }
}

#[test]
fn bad_offsets_give_the_cpus_error_and_spoil_nothing() {
    let (bytes, good) = (text(21, 2000), cut(21, &text(21, 2000), 9));
    let (on_device, bits) = (upload(&bytes, 0), upload(&[0xF7; 125], 0));
    for options in [Options::default(), fixed(wide_table(21))] {
        let mut builder = builder(&options);
        let faults = [(0, -1), (0, 5), (600, 1), (600, i64::MAX), (601, i64::MIN), (1000, 2001)];
        for (index, value) in faults {
            let mut offsets: Vec<i64> = (0..=1000).map(|row| 2 * row).collect();
            offsets[index] = value;
            let expected = Strings::encode(&bytes, &offsets, None, &options).unwrap_err();
            let offsets = DeviceBuffer::from_host(gpu(), &offsets).unwrap();
            let rows = DeviceRows::new(on_device.slice(..).unwrap(), offsets.slice(..).unwrap());
            assert_eq!(builder.encode(Stream::DEFAULT, rows).unwrap_err(), expected);
            let queued =
                builder.queue(Stream::DEFAULT, rows.with_validity(bits.slice(..).unwrap(), 0));
            assert_eq!(
                queued.and_then(|()| builder.finish(Stream::DEFAULT)).unwrap_err(),
                expected
            );
            let short =
                builder.encode(Stream::DEFAULT, rows.with_validity(bits.slice(..).unwrap(), 1));
            assert!(short.unwrap_err().to_string().contains("999 bits for 1000 rows"));
        }
        let column = Column::<i32>::new(&good, b"");
        assert_same(builder.encode(Stream::DEFAULT, column.rows()), &good, &options);
    }
}

#[test]
fn a_slice_may_straddle_4_gib_and_takes_scratch_for_itself() {
    let (rows, options) = (with_nulls(24, cut(24, &text(24, 30_000), 60), 50), Options::default());
    let (column, moved) = (Column::<i64>::new(&rows, b"junk"), (4 << 30) - 9000);
    let offsets = column.offsets.to_host(..).unwrap().into_iter().map(|offset| offset + moved);
    let offsets = DeviceBuffer::from_host(gpu(), &Vec::from_iter(offsets)).unwrap();
    let start = (column.bytes.address() + 3).wrapping_sub(moved as u64);
    // SAFETY: the call reads only the rows, which are there.
    let bytes = unsafe { gfsst_gpu::DeviceSlice::from_raw_parts(start, 1 << 33) };
    let bits = column.validity.as_ref().unwrap().slice(..).unwrap();
    let lent = DeviceRows::new(bytes, offsets.slice(..).unwrap()).with_validity(bits, FIRST_BIT);
    let (built, counts) = count_calls(|| builder(&options).encode(Stream::DEFAULT, lent));
    assert!(counts.device_bytes < 16 << 20, "{counts:?}");
    assert_same(built, &rows, &options);
}

#[test]
fn a_row_over_the_limit_is_refused_before_it_is_read() {
    let (bytes, len) = (upload(b"short", 0), (1 << 30) + 6);
    // SAFETY: the call reads none of the bytes, which is what this tests.
    let bytes = unsafe { gfsst_gpu::DeviceSlice::from_raw_parts(bytes.address(), len) };
    let offsets = DeviceBuffer::from_host(gpu(), &[0, 5, len as i32]).unwrap();
    let rows = DeviceRows::new(bytes, offsets.slice(..).unwrap());
    let error = builder(&Options::default()).encode(Stream::DEFAULT, rows).unwrap_err();
    assert_eq!(error, Error::InvalidArgument("row 1 is over the limit of 1 GiB".into()));
}

#[test]
fn a_builder_outlives_any_lack_of_device_memory() {
    gfsst_emulator::run_alone(|| {
        let rows = with_nulls(23, repeat(23, &cut(23, &text(23, 12_000), 40), 2000, 2), 100);
        let (options, column) = (Options::default(), Column::<i32>::new(&rows, b"junk"));
        let (mut builder, mut refusals) = (builder(&options), 0);
        let built = loop {
            let _limit = gfsst_emulator::limit_memory(20_000 * refusals).unwrap();
            match builder.encode(Stream::DEFAULT, column.rows()) {
                Err(Error::OutOfDeviceMemory { .. }) => refusals += 1,
                built => break built,
            }
        };
        assert!(refusals > 10);
        assert_same(built, &rows, &options);
    });
}
