//! The input's lines come back from the packings that they train, and a packing that starts the input
//! decodes the rest alike on every path.

#![no_main]

use gfsst_codec::arch::Isa;
use gfsst_codec::packed::{Packer, Packing, UNPACK_SLACK, train};
use gfsst_testkit::unpacker;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let input = &input[..input.len().min(1000)];
    let lines = input.split(|&byte| byte == b'\n');
    let values: Vec<&[u8]> = lines.filter(|line| !line.is_empty()).collect();
    for packing in train(&values) {
        let (mut packer, mut stream) = (Packer::new(&packing), Vec::new());
        let units: Vec<usize> = values.iter().map(|value| packer.push(value).unwrap()).collect();
        packer.finish(&mut stream).unwrap();
        let (table, mut first) = (packing.to_bytes(), 0);
        assert_eq!(Packing::from_bytes(&table).as_ref(), Some(&packing));
        for (value, units) in values.iter().zip(units).filter(|&(_, units)| units > 0) {
            assert_eq!(unpacker(&table, &stream)(first, units), *value);
            first += units;
        }
        check_paths(&packing, &stream, first);
    }

    let [_, prefix, list, positions, ..] = *input else { return };
    let table_len = 7 + usize::from(prefix) + usize::from(list) + 2 * usize::from(positions);
    let Some((table, stream)) = input.split_at_checked(table_len) else { return };
    if let Some(packing) = Packing::from_bytes(table) {
        let fits =
            |units: &usize| packing.stream_len(units * packing.unit_len()) <= stream.len() as u64;
        check_paths(&packing, stream, (0..40).rev().find(fits).unwrap());
    }
});

/// Checks that each path decodes the last two thirds of the `units` in `stream` as the reference reader does.
fn check_paths(packing: &Packing, stream: &[u8], units: usize) {
    let (table, first) = (packing.to_bytes(), units / 3);
    let symbols = first * packing.unit_len()..units * packing.unit_len();
    let expected = unpacker(&table, stream)(first, units - first);
    let expected = &expected[packing.affixes(1)[0].len()..][..symbols.len()];
    for isa in Isa::supported() {
        let (bytes, mut output) =
            (packing.bytes_of(symbols.clone()), vec![0; symbols.len() + UNPACK_SLACK]);
        packing.with_isa(isa).unpack(
            (&stream[bytes.clone()], bytes.start),
            std::slice::from_ref(&symbols),
            &mut output,
        );
        assert!(output.starts_with(expected), "{isa:?}");
    }
}
