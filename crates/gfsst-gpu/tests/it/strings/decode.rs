//! Uploads, downloads, and decoding all rows or some.

use fastrand::Rng;
use gfsst_gpu::{DeviceBuffer, Level, Result, Selection};
use gfsst_strings::{Bitmap, Codec, Options, Strings, WideTable};
use gfsst_testkit::{Rows, noise, reference_rows, sentences, text};

use super::{CODECS, Output, Uploaded, bytes_in, encode, random_column};
use crate::{gpu, upload, with_each_spread};

/// Checks that every way of decoding `strings` gives `rows`, in outputs of exactly their length.
#[track_caller]
fn assert_holds(strings: &Strings, rows: &Rows, rng: &mut Rng) {
    let mut column = Uploaded::new(strings).unwrap();
    assert!(column.strings.parts().eq(strings.parts()));
    assert!(column.strings.download().unwrap().to_bytes() == strings.to_bytes());
    with_each_spread(|spread| {
        let output = Output::<i64>::new(rows.len(), bytes_in(rows), rng.usize(..130));
        assert!(column.decode(Selection::ALL, output).unwrap() == *rows, "all, {spread:?}");

        let count = [0, 1, 40, 300][rng.usize(..4)].min(2 * rows.len());
        let indices: Vec<i32> = (0..count).map(|_| rng.i32(0..rows.len() as i32)).collect();
        let taken: Rows = indices.iter().map(|&row| rows[row as usize].clone()).collect();
        let indices = DeviceBuffer::from_host(gpu(), &indices).unwrap();
        let output = Output::<i32>::new(count, bytes_in(&taken), rng.usize(..4));
        assert!(
            column.decode(Selection::gather(indices.slice(..).unwrap()), output).unwrap() == taken,
            "take"
        );

        let share = [0.0, 0.02, 0.5, 1.0][rng.usize(..4)];
        // The spare bits are set.
        let bits = 0..rows.len().next_multiple_of(8);
        let mask: Bitmap = bits.map(|row| row >= rows.len() || rng.f64() < share).collect();
        let kept: Rows = mask.ones().filter_map(|row| rows.get(row).cloned()).collect();
        let (mask, spare) = (upload(mask.as_bytes(), 1), rng.usize(..2));
        let output = Output::<i32>::new(kept.len() + spare, bytes_in(&kept) + spare, 0);
        assert!(
            column.decode(Selection::filter(mask.slice(1..).unwrap()), output).unwrap() == kept,
            "filter"
        );

        let start = rng.usize(..=rows.len());
        let range = start..rng.usize(start..=rows.len());
        let sliced = rows[range.clone()].to_vec();
        let output = Output::<i32>::new(sliced.len(), bytes_in(&sliced), 0);
        assert!(column.decode(Selection::range(range.clone()), output).unwrap() == sliced, "range");
        let mask: Vec<u8> = range.clone().map(|_| rng.u8(..3)).collect();
        let kept = sliced.into_iter().zip(&mask).filter(|(_, byte)| **byte != 0);
        let kept: Rows = kept.map(|(row, _)| row).collect();
        let (mask, output) = (upload(&mask, 1), Output::<i32>::new(kept.len(), bytes_in(&kept), 0));
        let selection = Selection::filter_bytes(mask.slice(1..).unwrap()).within(range);
        assert!(column.decode(selection, output).unwrap() == kept, "mask of bytes");
    });
}

#[test]
fn every_encoding_gives_its_rows() {
    let mut encodings = std::collections::BTreeSet::new();
    for seed in 0..90 {
        let mut rng = Rng::with_seed(seed);
        let (rows, strings) = random_column(&mut rng);
        encodings.extend(strings.parts().map(|part| part.encoding.to_string()));
        assert_holds(&strings, &rows, &mut rng);
    }
    // Three layouts in five codecs, constant and all-null.
    assert_eq!(encodings.len(), 17, "{encodings:?}");
}

#[test]
fn edge_cases_give_their_rows() {
    let some = |bytes: &[u8]| Some(bytes.to_vec());
    let columns: [Rows; 7] = [
        vec![],
        vec![some(b""); 1100],
        vec![None; 700],
        [vec![some(b""); 600], vec![some(b"north")], vec![some(b""); 600]].concat(),
        vec![
            some(&text(1, 70_000)),
            None,
            some(&noise(2, 9000)),
            some(&[0xFF; 999]),
            some(&[0; 999]),
        ],
        (0..600).map(|len| some(&b"sixteen in a row".repeat(38)[..len])).collect(),
        (0..1200).map(|row| some(&noise(row % 7, row as usize % 3))).collect(),
    ];
    for (rows, codec) in columns.iter().flat_map(|rows| CODECS.map(|codec| (rows, codec))) {
        for dictionary in [false, true] {
            let options = Options::default().with_codec(codec).with_dictionary(dictionary);
            assert_holds(&encode(rows, &options), rows, &mut Rng::with_seed(rows.len() as u64));
        }
    }
}

#[test]
fn wide_tables_of_any_size_decode_within_shared_memory_or_past_it() -> Result<()> {
    let mut rng = Rng::with_seed(3);
    // Fewer words than `sentences` has would never fill the pages.
    let words: Vec<_> = (0..12_000).map(|word| noise(word, 9)).collect();
    let rows: Rows = (0..30_000)
        .map(|_| Some([0; 4].map(|_| &words[rng.usize(..words.len())][..]).concat()))
        .collect();
    let large = WideTable::train_rows(rows.len(), |row| rows[row].as_ref().unwrap(), Level::Best);
    assert!(large.len() > 11_000, "{large:?}");
    // Just enough rows that the part is stored under the table.
    let many = rows[..large.to_bytes().len() / 23].to_vec();
    let (few, prose) = (rows[..700].to_vec(), sentences(1, 3000, 40));
    let columns = [
        encode(&many, &Options::default().with_dictionary(false).with_wide_table(large)),
        encode(&prose, &Options::default().with_codec(Codec::Wide)),
        encode(
            &few,
            &Options::default().with_wide_table(WideTable::train_rows(0, |_| &[], Level::Fast)),
        ),
    ];
    assert!(columns[0].parts().all(|part| part.encoding.to_string() == "wide"));
    assert_holds(&columns[1], &prose, &mut rng);
    assert_holds(&Strings::concat(&columns)?, &[&many[..], &prose, &few].concat(), &mut rng);
    Ok(())
}

#[test]
fn windows_that_outgrow_the_staging_area_give_their_rows() {
    // Codes of one byte that stand for sixteen, between stretches that stand for few.
    let mut rng = Rng::with_seed(4);
    let mut row = |seed| {
        [b"sixteen in a row".repeat(rng.usize(..400)), noise(seed, rng.usize(..60))].concat()
    };
    let rows: Rows = (0..100).map(|seed| Some(row(seed))).collect();
    let strings = encode(&rows, &Options::default().with_codec(Codec::Wide));
    assert!(strings.decoded_len() > 8 * strings.compressed_len());
    assert_holds(&strings, &rows, &mut rng);
}

#[test]
fn compact_maps_give_their_rows() {
    // Long runs and clustered nulls make sparse bitmaps, and values that stay in use for a while make groups of indices.
    let (mut rng, mut kinds) = (Rng::with_seed(8), [0, 0]);
    for most_run in [1, 3, 30, 60, 400] {
        let mut rows = Rows::new();
        while rows.len() < 12_000 {
            let value = (rows.len() / 300 + rng.usize(..4)).to_string().into_bytes();
            let is_null = (2000..2300).contains(&rows.len()) || rng.u8(..100) == 0;
            rows.extend(vec![(!is_null).then_some(value); rng.usize(1..=most_run)]);
        }
        let strings = encode(&rows, &Options::default());
        let outline = gfsst_strings::format::outlines(&strings).next().unwrap();
        kinds[0] += usize::from(outline.has_sparse_bitmaps);
        kinds[1] += usize::from(outline.index_planes.is_some());
        assert_holds(&strings, &rows, &mut rng);
    }
    assert!(kinds.iter().all(|&count| count > 1), "{kinds:?}");
}

#[test]
fn huge_values_among_short_ones_give_their_rows() {
    let mut rng = Rng::with_seed(7);
    // Escapes only leave no place at which to cut the codes.
    let huge = [text(1, 150_000), vec![0xFF; 40_000], text(2, 32_768), noise(3, 33_000)];
    let mut rows = sentences(1, 700, 20);
    for (number, place) in [0, 31, 32, 33, 512, 704].into_iter().enumerate() {
        rows.insert(place, Some(huge[number % huge.len()].clone()));
    }
    for (codec, dictionary) in CODECS.into_iter().zip([true, false, true, false, false]) {
        let options = Options::default().with_codec(codec).with_dictionary(dictionary);
        assert_holds(&encode(&rows, &options), &rows, &mut rng);
    }
}

#[test]
fn stored_files_of_version_1_upload_and_decode() -> Result<()> {
    for name in ["plain.strings", "fsst.strings", "wide.strings", "parts.strings", "lines.gfsst"] {
        let path =
            format!("{}/../gfsst-strings/tests/fixtures/v1/{name}", env!("CARGO_MANIFEST_DIR"));
        let rows = reference_rows(&std::fs::read(&path)?);
        assert_holds(&Strings::open(std::fs::File::open(&path)?)?, &rows, &mut Rng::with_seed(0));
    }
    Ok(())
}
