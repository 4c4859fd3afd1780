//! Damaged and forged columns, and wrong arguments.

use fastrand::Rng;
use gfsst_gpu::diagnostics::{Spread, force_spread};
use gfsst_gpu::{
    Corruption, DeviceBuffer, DeviceReader, DeviceRowsMut, DeviceStrings, Error, Gpu, Result,
    Selection, Stream,
};
use gfsst_strings::{Bitmap, Codec, Decoded, Options, Predicate, Strings};
use gfsst_testkit::{Outline, Rows, forge_strings, reseal_strings, sentences, split_records};

use super::{CODECS, Output, Uploaded, bytes_in, encode, rows_for, rows_of};
use crate::{gpu, upload, with_each_spread};

#[test]
fn damage_is_found_on_upload() -> Result<()> {
    let mut file = encode(&sentences(1, 900, 40), &Options::default()).to_bytes()?;
    for at in [90, 200, file.len() / 2, file.len() - 200] {
        file[at] ^= 4;
        let strings = Strings::from_bytes(file.clone())?;
        assert_eq!(
            DeviceStrings::upload(gpu(), &strings).map(drop).unwrap_err(),
            strings.check().unwrap_err()
        );
        file[at] ^= 4;
    }
    Ok(())
}

#[test]
fn a_forgery_is_refused_exactly_when_the_cpu_refuses_it() -> Result<()> {
    let (mut on_upload, mut on_decoding, mut read) = (0, 0, 0);
    for seed in 0..30 {
        force_spread(Some([Spread::Fine, Spread::Coarse][seed as usize % 2]));
        let mut rng = Rng::with_seed(seed);
        let codec = CODECS[seed as usize % CODECS.len()];
        let rows = rows_for(codec, &mut rng, [3, 140, 600][seed as usize / CODECS.len() % 3]);
        let options = Options::default().with_dictionary(rng.bool()).with_codec(codec);
        let saved = encode(&rows, &options).to_bytes()?;
        for _ in 0..40 {
            let forged = forge_strings(&mut rng, split_records(&saved)[0]);
            let Ok(strings) = Strings::from_bytes(forged.clone()) else { continue };
            if strings.len() > 5000 || strings.decoded_len() > 1 << 20 {
                continue;
            }
            // The device does not use the bounds, which `check` would also hold against the part.
            let expected =
                strings.decode::<i64>().ok().map(|Decoded { bytes, offsets, validity, .. }| {
                    rows_of(&bytes, &offsets, validity.as_ref().map(Bitmap::as_bytes))
                });
            let on_device = upload(&forged, 0);
            let loaded = DeviceStrings::load(gpu(), Stream::DEFAULT, on_device.slice(..)?);
            let uploaded = Uploaded::new(&strings);
            assert_eq!(loaded.as_ref().err(), uploaded.as_ref().err(), "seed {seed}");
            let Ok(mut column) = uploaded else {
                assert!(expected.is_none(), "seed {seed}");
                on_upload += 1;
                continue;
            };
            let (some, like): (Vec<_>, _) =
                ((0..strings.len() as i64).step_by(9).collect(), Predicate::Like("%e_%"));
            let (decoded, taken, found) =
                (column.decode_all(), column.take(&some, 1 << 17), column.matches(like));
            if let Some(rows) = expected {
                assert!(
                    decoded? == rows && taken?.iter().eq(rows.iter().step_by(9)),
                    "seed {seed}"
                );
                assert!(found? == strings.matches(like)?, "seed {seed}");
                read += 1;
            } else {
                assert!(matches!(decoded, Err(Error::Corrupt { .. })), "seed {seed}");
                on_decoding += 1;
            }
        }
    }
    assert!(
        on_upload > 100 && on_decoding > 20 && read > 100,
        "{on_upload}, {on_decoding} and {read}"
    );
    Ok(())
}

/// A sound part, and then that of `rows` as `change` leaves it; and where the second starts.
fn forged(
    rows: &Rows,
    options: &Options,
    change: impl Fn(&mut Outline),
) -> Result<(Uploaded, u64)> {
    let [first, second] =
        [&sentences(9, 5, 20), rows].map(|rows| encode(rows, options).to_bytes().unwrap());
    let mut part = Outline::of_part(&second);
    change(&mut part);
    let first = split_records(&first)[0];
    Ok((
        Uploaded::new(&Strings::from_bytes(reseal_strings(&[first, &part.to_file()].concat()))?)?,
        first.len() as u64,
    ))
}

#[test]
fn bad_codes_are_named_with_their_part() -> Result<()> {
    let cases = [
        (Codec::Fsst, 254, Corruption::UnknownCode(254)),
        (Codec::Fsst, 255, Corruption::DanglingEscape),
        (Codec::Wide, 0, Corruption::DanglingEscape),
    ];
    // A lane reads the short row, and a warp the long one.
    for ((codec, code, cause), len) in cases.into_iter().flat_map(|case| [(case, 96), (case, 9600)])
    {
        let rows = vec![Some(vec![b'a'; 4800]), Some(vec![b'a'; len])];
        let (mut column, offset) = forged(&rows, &Options::default().with_codec(codec), |part| {
            *part.sections.get_mut(&1).unwrap().last_mut().unwrap() = code;
        })?;
        let fault = Error::Corrupt { offset, cause };
        with_each_spread(|_| assert_eq!(column.decode_all(), Err(fault.clone())));
        assert_eq!(column.take(&[0, 6], 1 << 16), Err(fault.clone()));
        assert_eq!(column.matches(Predicate::Contains(b"b")), Err(fault));
        assert_eq!(column.take(&[5], 4800)?, rows[..1]);
    }
    Ok(())
}

#[test]
fn a_false_length_is_named_with_its_part() -> Result<()> {
    for change in [1, -1] {
        let rows = (0..1000).map(|row| Some(b"north"[row % 2..].to_vec())).collect();
        let lie =
            |part: &mut Outline| part.decoded_len = part.decoded_len.wrapping_add_signed(change);
        let (mut column, offset) = forged(&rows, &Options::default(), lie)?;
        assert_eq!(
            column.decode_all(),
            Err(Error::Corrupt { offset, cause: Corruption::DecodedLength })
        );
    }
    Ok(())
}

#[test]
fn wrong_arguments_are_named_and_spoil_no_later_call() -> Result<()> {
    let mut rows = sentences(2, 100, 28);
    rows[3] = None;
    let (mut column, len) = (Uploaded::new(&encode(&rows, &Options::default()))?, bytes_in(&rows));
    let assert_invalid = |result: Result<Rows>, words: &str| {
        assert!(
            matches!(&result, Err(Error::InvalidArgument(reason)) if reason.contains(words)),
            "{result:?}"
        );
    };
    assert_eq!(column.take(&[7, 100, -1], 999), Err(Error::RowOutOfRange { row: 100, rows: 100 }));
    assert_eq!(column.take(&[-1], 999), Err(Error::RowOutOfRange { row: u64::MAX, rows: 100 }));
    assert_eq!(column.take(&[0, 1], 55), Err(Error::OutputTooSmall { needed: 56, available: 55 }));
    let too_small = Error::OutputTooSmall { needed: len as u64, available: 0 };
    assert_eq!(column.decode(Selection::ALL, Output::<i32>::new(100, 0, 0)), Err(too_small));
    assert_invalid(
        column.decode(Selection::ALL, Output::<i32>::new(99, len, 0)),
        "100 rows are selected",
    );

    let mask = upload(&[1; 13], 0);
    for (selection, words) in [
        (Selection::range(7..101), "rows 7..101 are not within"),
        (Selection::filter_bytes(mask.slice(..)?), "13 bytes for 100 rows"),
    ] {
        assert_invalid(column.decode(selection, Output::<i32>::new(100, len, 0)), words);
    }
    let filter = |end| mask.slice(..end).map(Selection::filter);
    assert_invalid(
        column.decode(filter(13)?, Output::<i32>::new(12, len, 0)),
        "13 rows are selected",
    );
    assert_invalid(
        column.decode(filter(12)?, Output::<i32>::new(13, len, 0)),
        "96 bits for 100 rows",
    );

    let (mut bytes, mut offsets) =
        (upload(&vec![0; len], 0), DeviceBuffer::<i32>::new(gpu(), 101)?);
    for (end, words) in [(101, "no validity"), (0, "no offsets")] {
        let output = DeviceRowsMut::new(bytes.slice_mut(..)?, offsets.slice_mut(..end)?);
        let result = column.reader.decode(Stream::DEFAULT, &column.strings, Selection::ALL, output);
        assert_invalid(result.map(|_| vec![]), words);
    }
    let short = column.reader.matches(
        Stream::DEFAULT,
        &column.strings,
        Predicate::Like("%"),
        bytes.slice_mut(..12)?,
    );
    assert_eq!(short, Err(Error::OutputTooSmall { needed: 13, available: 12 }));
    assert_eq!(column.decode_all()?, rows);

    // Few machines have a second GPU, but the emulator does.
    if let Ok(other) = Gpu::new(1) {
        column.reader = DeviceReader::new(other)?;
        assert_invalid(column.decode_all(), "another device");
    }
    Ok(())
}

#[test]
fn a_result_past_32_bit_offsets_is_refused() -> Result<()> {
    let one =
        encode(&vec![Some(vec![b'a'; 1 << 20])], &Options::default().with_codec(Codec::Plain));
    let overflow = Err(Error::OffsetOverflow { needed: 1 << 31, limit: i32::MAX as u64 });
    assert_eq!(Uploaded::new(&one)?.take(&[0; 2048], 0), overflow);
    Ok(())
}

#[test]
fn saved_strings_are_refused_as_frames_with_the_cpus_error() -> Result<()> {
    let file = encode(&sentences(1, 5, 20), &Options::default()).to_bytes()?;
    let (input, mut output) = (upload(&file, 0), DeviceBuffer::new(gpu(), 1024)?);
    let mut decompressor = gfsst_gpu::DeviceDecompressor::new(gpu(), &Default::default())?;
    let refusal =
        decompressor.decompress_into(Stream::DEFAULT, input.slice(..)?, output.slice_mut(..)?);
    let fault = Error::UnsupportedRecord { offset: 0, kind: 8 };
    assert_eq!((refusal, gfsst_core::decompress(&file)), (Err(fault.clone()), Err(fault)));
    Ok(())
}
