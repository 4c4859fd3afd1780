use gfsst_codec::fsst::{EncodeScratch, Encoder};
use gfsst_codec::table::codebook_of;
use gfsst_gpu::{
    Corruption, DeviceBuffer, DeviceOffset, DeviceRowCodec, Error, Level, Result, Stream,
    SymbolTable,
};

use crate::frames::written;
use crate::{UNTOUCHED, foreign_table, gpu, table, text, upload, with_each_spread};

#[derive(Clone, Copy)]
enum Direction {
    Encode,
    Decode,
}

fn run<I: DeviceOffset + TryFrom<i64>, O: DeviceOffset>(
    codec: &mut DeviceRowCodec,
    direction: Direction,
    (bytes, offsets): (&[u8], &[i64]),
    capacity: usize,
    skew: usize,
) -> Result<(Vec<u8>, Vec<i64>)> {
    let narrow: Vec<I> = offsets.iter().map(|&offset| I::try_from(offset).ok().unwrap()).collect();
    let (input, input_offsets) = (upload(bytes, skew), DeviceBuffer::from_host(gpu(), &narrow)?);
    let mut output = upload(&vec![UNTOUCHED; capacity], skew);
    let mut output_offsets = DeviceBuffer::<O>::new(gpu(), offsets.len())?;
    let call = match direction {
        Direction::Encode => DeviceRowCodec::encode,
        Direction::Decode => DeviceRowCodec::decode,
    };
    let (from, to) = (input.slice(skew..)?, output.slice_mut(skew..)?);
    let len = call(
        codec,
        Stream::DEFAULT,
        from,
        input_offsets.slice(..)?,
        to,
        output_offsets.slice_mut(..)?,
    )?;
    let offsets = output_offsets.to_host(..)?.into_iter().map(Into::into).collect();
    Ok((written(output.to_host(..)?, skew, len), offsets))
}

/// Checks both directions, with either width on either side, for rows of `lens` from byte `first`.
fn check(
    table: &SymbolTable,
    bytes: &[u8],
    first: usize,
    lens: impl IntoIterator<Item = usize>,
    skew: usize,
) {
    let mut bounds = vec![first];
    lens.into_iter().for_each(|len| bounds.push(bounds[bounds.len() - 1] + len));
    let (mut codes, mut ends) = (Vec::new(), vec![0]);
    let encoder = Encoder::new(codebook_of(table));
    encoder
        .encode_rows(&mut EncodeScratch::default(), bytes, &bounds, &mut codes, &mut ends)
        .unwrap();
    let wide = |offsets: &[usize], less: usize| {
        offsets.iter().map(|&at| (at - less) as i64).collect::<Vec<_>>()
    };
    let bytes = &bytes[..bounds[bounds.len() - 1]];
    let (encoded, decoded) =
        ((codes, wide(&ends, 0)), (bytes[first..].to_vec(), wide(&bounds, first)));

    let codec = &mut DeviceRowCodec::new(gpu(), table).unwrap();
    let run = if skew.is_multiple_of(2) { run::<i32, i64> } else { run::<i64, i32> };
    // The codes are a slice too, after bytes that would be taken for escapes.
    let sliced = [&vec![0xFF; first], &encoded.0[..]].concat();
    let offsets: Vec<_> = encoded.1.iter().map(|at| at + first as i64).collect();
    with_each_spread(|spread| {
        let column = (bytes, &wide(&bounds, 0)[..]);
        let found = run(codec, Direction::Encode, column, encoded.0.len(), skew);
        assert!(found.unwrap() == encoded, "encoding {} rows, {spread:?}", ends.len() - 1);
        let found = run(codec, Direction::Decode, (&sliced, &offsets), decoded.0.len(), skew);
        assert!(found.unwrap() == decoded, "decoding {} rows, {spread:?}", ends.len() - 1);
    });
}

fn trained(bytes: &[u8]) -> SymbolTable {
    SymbolTable::train(bytes, Level::Fast)
}

#[test]
fn short_rows_match_the_cpu_at_any_alignment_and_from_any_row() {
    let bytes = text(1, 100_000);
    let mut rng = fastrand::Rng::with_seed(1);
    for (skew, rows) in [0, 1, 2, 31, 32, 33, 1023, 1024, 1025, 3000].into_iter().enumerate() {
        check(&trained(&bytes), &bytes, 3 * skew, (0..rows).map(|_| rng.usize(..60)), skew);
    }
    check(&foreign_table(1, &bytes), &bytes, 0, (0..1000).map(|_| rng.usize(..60)), 0);
    for rows in [65_536, 65_537] {
        check(&trained(&bytes), &bytes, 0, (0..rows).map(|_| 1), rows % 2);
    }
}

#[test]
fn empty_short_and_megabyte_rows_mix() {
    let bytes = text(2, 1_300_000);
    let around_pieces = [2047, 2048, 2049, 0, 4096, 4097, 1, 6143];
    let lens =
        [vec![0; 5000], vec![20; 5000], vec![1 << 20], around_pieces.repeat(4), vec![0; 300_000]];
    check(&trained(&bytes), &bytes, 0, lens.concat(), 0);
    check(&trained(&bytes), &bytes, 7, [0; 100], 1);
}

#[test]
fn runs_of_255_span_whole_chunks() {
    for lead in 0..4 {
        let bytes = [vec![b'a'; lead], vec![0xFF; 40_000], vec![b'a'; 9]].concat();
        check(&table(["a"]), &bytes, 0, [lead + 5, 39_995, 9], lead / 2);
    }
}

#[test]
fn rows_at_eight_to_one_fill_their_output_exactly() {
    check(&table(["01234567"]), &b"01234567".repeat(40 * 600), 0, [320; 600], 0);
}

#[test]
fn bad_codes_are_errors() {
    let codec = &mut DeviceRowCodec::new(gpu(), &table(["a", "bc", "def"])).unwrap();
    let mut decode = |codes: &[u8], offsets: &[i64]| {
        run::<i32, i32>(codec, Direction::Decode, (codes, offsets), 1000, 0)
    };
    for position in 0..18 {
        let mut codes = [1; 18];
        codes[position] = 200;
        assert_eq!(
            decode(&codes, &[0, 9, 18]),
            Err(Error::InvalidCodes(Corruption::UnknownCode(200)))
        );
    }
    let dangling = Err(Error::InvalidCodes(Corruption::DanglingEscape));
    for len in [1, 7, 8, 9, 255, 256, 257] {
        let codes = [vec![0; len - 1], vec![255, 1]].concat();
        assert_eq!(decode(&codes, &[0, len as i64]), dangling);
        assert_eq!(decode(&codes, &[0, len as i64, len as i64 + 1]), dangling);
    }
    // The first fault is the one that the CPU names.
    assert_eq!(decode(&[0, 255, 0, 0, 200], &[0, 2, 5]), dangling);
    let unknown = Err(Error::InvalidCodes(Corruption::UnknownCode(200)));
    assert_eq!(decode(&[200, 0, 0, 255], &[0, 2, 4]), unknown);
    assert_eq!(decode(&[255, 255, 255, 200], &[0, 2, 4]), Ok((vec![255, 200], vec![0, 1, 2])));
}

#[test]
fn bad_offsets_and_short_outputs_are_errors() {
    let codec = &mut DeviceRowCodec::new(gpu(), &table(["a"])).unwrap();
    for direction in [Direction::Encode, Direction::Decode] {
        for offsets in [&[][..], &[0, 5], &[0, 3, 2, 4], &[-1, 2], &[-2, -1], &[5]] {
            let result = run::<i32, i32>(codec, direction, (&[0; 4], offsets), 100, 0);
            assert!(matches!(result, Err(Error::InvalidArgument(_))), "{offsets:?}: {result:?}");
        }
    }
    let mut encode =
        |capacity| run::<i32, i32>(codec, Direction::Encode, (b"aa\xFE", &[0, 3]), capacity, 0);
    assert_eq!(encode(3), Err(Error::OutputTooSmall { needed: 4, available: 3 }));
    assert_eq!(encode(4), Ok((vec![0, 0, 255, 0xFE], vec![0, 4])));
    assert_eq!(encode(5), encode(4));
    let short = run::<i32, i32>(codec, Direction::Decode, (&[0; 4], &[0, 4]), 0, 0);
    assert_eq!(short, Err(Error::OutputTooSmall { needed: 4, available: 0 }));
}

#[test]
#[ignore = "needs 1 GiB of memory, and a minute without a GPU"]
fn decoding_past_2_gib_needs_wide_offsets() {
    let codec = &mut DeviceRowCodec::new(gpu(), &table(["01234567"])).unwrap();
    let result =
        run::<i32, i32>(codec, Direction::Decode, (&vec![0; 1 << 28], &[0, 1 << 28]), 0, 0);
    assert_eq!(result, Err(Error::OffsetOverflow { needed: 1 << 31, limit: i32::MAX as u64 }));
}
