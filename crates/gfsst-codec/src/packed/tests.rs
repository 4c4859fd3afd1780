use std::slice::from_ref;

use fastrand::Rng;
use gfsst_testkit::{IDENTIFIER_KINDS, identifiers, mutate, noise, sentences, unpacker};

use super::*;

/// The stream of `values`, and the units of each.
fn packed(packing: &Packing, values: &[&[u8]]) -> (Vec<u8>, Vec<usize>) {
    let (mut packer, mut stream) = (Packer::new(packing), Vec::new());
    let mut units = Vec::new();
    for values in values.chunks(37) {
        units.extend(values.iter().map(|value| packer.push(value).unwrap()));
        packer.flush(&mut stream).unwrap();
    }
    packer.finish(&mut stream).unwrap();
    (stream, units)
}

/// The stream of `symbols` that all fit, one field at a time.
fn plainly_packed(pattern: &Pattern, symbols: &[u8]) -> Vec<u8> {
    let mut bits = Vec::new();
    for unit in symbols.chunks(pattern.positions.len()) {
        for field in &pattern.fields {
            let number = field.positions.clone().fold(0, |number, at| {
                let alphabet = pattern.alphabet(pattern.positions[at]);
                let digit = alphabet.iter().position(|byte| unit.get(at) == Some(byte));
                number * alphabet.len() + digit.unwrap_or(0)
            });
            let fraction = (number << field.width).div_ceil(field.combinations as usize);
            bits.extend((0..field.width).map(|bit| (fraction >> bit & 1) as u8));
        }
    }
    bits.chunks(8).map(|bits| bits.iter().rfold(0, |byte, bit| byte << 1 | bit)).collect()
}

/// Checks that each decoder gives any stretch of the `units` in `stream` as the specification does.
fn assert_unpacks(packing: &Packing, stream: &[u8], units: usize, rng: &mut Rng) {
    let table = packing.to_bytes();
    let all = unpacker(&table, stream)(0, units);
    let all = &all[packing.shape().prefix.len()..][..units * packing.unit_len()];
    for packing in Isa::supported().map(|isa| packing.with_isa(isa)) {
        for round in 0..20 {
            let start = if round == 0 { 0 } else { rng.usize(..all.len()) };
            let end = if round < 2 { all.len() } else { rng.usize(start..=all.len()) };
            let mut output = vec![0; end - start + UNPACK_SLACK];
            let bytes = packing.bytes_of(start..end);
            let own = &stream[bytes.start..if rng.bool() { bytes.end } else { stream.len() }];
            packing.unpack((own, bytes.start), from_ref(&(start..end)), &mut output);
            assert!(output[..end - start] == all[start..end], "{start}..{end} of {packing:?}");
        }
        for most in [10, 30, 100] {
            let starts = Vec::from_iter((0..50).map(|_| rng.usize(..all.len())));
            let stretches =
                Vec::from_iter(starts.iter().map(|&at| at..all.len().min(at + rng.usize(..most))));
            let expected =
                Vec::from_iter(stretches.iter().flat_map(|own| &all[own.clone()]).copied());
            let mut output = vec![0; expected.len() + UNPACK_SLACK];
            packing.unpack((stream, 0), &stretches, &mut output);
            assert!(output.starts_with(&expected), "{stretches:?} of {packing:?}");
        }
    }
}

#[test]
fn identifiers_take_just_the_bits_that_they_need() {
    // Eleven digits take three fields of ten bits and one of seven.
    let bits: [fn(usize) -> usize; IDENTIFIER_KINDS] =
        [|_| 124, |_| 258, |_| 37, |len| 4 * len, |len| 6 * len, |len| 6 * len];
    for (kind, bits_of) in bits.into_iter().enumerate() {
        let rows = identifiers(1, 1000, kind);
        let values: Vec<_> = rows.iter().flatten().map(Vec::as_slice).collect();
        let packing = train(&values).next().unwrap();
        assert_eq!(Packing::from_bytes(&packing.to_bytes()).as_ref(), Some(&packing));
        let (stream, units) = packed(&packing, &values);
        let bits: usize = units.iter().map(|&units| bits_of(units)).sum();
        assert!((bits..bits + 24).contains(&(8 * stream.len())), "kind {kind}: {packing:?}");

        let (table, mut first) = (packing.to_bytes(), 0);
        for (value, units) in values.iter().zip(units) {
            assert_eq!(unpacker(&table, &stream)(first, units), *value);
            first += units;
        }
        assert_eq!(packing.stream_len(first * packing.unit_len()), stream.len() as u64);
        assert_unpacks(&packing, &stream, first, &mut Rng::with_seed(1));
    }
}

#[test]
fn every_number_of_every_radix_comes_back() {
    for radix in 2..=128u8 {
        let pattern = train::uniform_pattern((0..radix).collect()).unwrap();
        let (len, numbers) = (pattern.positions.len() as u32, pattern.fields[0].combinations);
        let shape = Shape { prefix: vec![], pattern, has_one_length: false, is_padded: false };
        let digit = |number: u32, at| (number / u32::from(radix).pow(at) % u32::from(radix)) as u8;
        let symbols: Vec<u8> =
            (0..numbers).flat_map(|number| (0..len).map(move |at| digit(number, at))).collect();
        let packing = Packing::new(shape, Isa::current());
        let mut output = vec![0; symbols.len() + UNPACK_SLACK];
        packing.unpack(
            (&packed(&packing, &[&symbols]).0, 0),
            from_ref(&(0..symbols.len())),
            &mut output,
        );
        assert!(output.starts_with(&symbols), "radix {radix}");
    }
}

#[test]
fn any_pattern_packs_as_the_plain_twin_does() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        // The alphabets have ranges of any length, and reach both ends of the bytes.
        let mut alphabets = Vec::from_iter(0..=u8::MAX);
        (0..rng.usize(..60)).for_each(|_| alphabets.swap(rng.usize(..256), rng.usize(..256)));
        let (mut combinations, constants) = (u32::MAX, [0, 50, 98][seed as usize % 3]);
        let positions = Vec::from_iter((0..rng.usize(1..=[9, 256][seed as usize % 2])).map(|_| {
            let most = 1 << rng.u8(1..8);
            let radix = if rng.u8(..100) < constants { 1 } else { rng.u8(2..=most) };
            combinations = combinations.saturating_mul(radix.into());
            let starts_field = combinations > 1 << 16;
            combinations = if starts_field { radix.into() } else { combinations };
            pattern::Position { start: rng.u8(..=u8::MAX - (radix - 1)), radix, starts_field }
        }));
        let Some(pattern) = Pattern::new(alphabets, positions) else { continue };
        let mut value = |_| {
            let alphabets = pattern.positions.iter().map(|&position| pattern.alphabet(position));
            Vec::from_iter(alphabets.map(|alphabet| *rng.choice(alphabet).unwrap()))
        };
        let values = Vec::from_iter((0..150).map(&mut value));
        let expected = plainly_packed(&pattern, &values.concat());

        let (last, mut misfit) = (pattern.positions[pattern.positions.len() - 1], value(0));
        let foreign = (0..=u8::MAX).filter(|byte| !pattern.alphabet(last).contains(byte));
        *misfit.last_mut().unwrap() = rng.choice(Vec::from_iter(foreign)).unwrap();
        let mut values = Vec::from_iter(values.iter().map(Vec::as_slice));
        values.insert(70, &misfit);
        let shape = Shape { prefix: vec![], pattern, has_one_length: true, is_padded: false };
        let (stream, units) = packed(&Packing::new(shape, Isa::current()), &values);
        assert!(stream == expected, "seed {seed}");
        assert!(units.into_iter().eq((0..151).map(|at| usize::from(at != 70))), "seed {seed}");
    }
}

#[test]
fn a_few_values_of_another_shape_do_not_widen_the_alphabets() {
    for kind in 0..IDENTIFIER_KINDS {
        let rows = identifiers(1, 1000, kind);
        let mut values: Vec<_> = rows.iter().flatten().map(Vec::as_slice).collect();
        let expected = train(&values).next();
        let odd = [noise(1, values[0].len()), b"n/a".to_vec(), noise(2, 100)];
        values.extend(odd.iter().map(Vec::as_slice).cycle().take(15));
        let packing = train(&values).next().unwrap();
        assert_eq!(packed(&packing, &[&odd[0], b"", &odd[2]]).1, [0; 3]);
        assert_eq!(Some(packing), expected, "kind {kind}");
    }
}

#[test]
fn words_are_left_to_the_tables() {
    let rows = sentences(1, 300, 70);
    let values = rows.iter().flatten().enumerate().map(|(row, value)| &value[..20 + row % 50]);
    assert_eq!(train(&values.collect::<Vec<_>>()).next(), None);
}

#[test]
fn any_packing_that_loads_decodes_any_stream_alike_on_every_path() {
    let mut loaded = 0;
    for seed in 0..600 {
        let mut rng = Rng::with_seed(seed);
        let rows = identifiers(seed, 100, seed as usize);
        let values: Vec<_> = rows.iter().flatten().map(Vec::as_slice).collect();
        let mut table = train(&values).next().unwrap().to_bytes();
        mutate(&mut rng, &mut table);
        let Some(packing) = Packing::from_bytes(&table) else { continue };
        assert_eq!(packing.to_bytes(), table);
        let stream = noise(seed, packing.stream_len(40 * packing.unit_len()) as usize);
        assert_unpacks(&packing, &stream, 40, &mut rng);
        loaded += 1;
    }
    assert!((60..540).contains(&loaded), "{loaded}");
}

#[test]
fn a_batch_is_packed_as_its_values_are_or_not_at_all() {
    let mut taken = 0;
    for kind in 0..IDENTIFIER_KINDS {
        let mut rows = Vec::from_iter(identifiers(2, 400, kind).into_iter().flatten());
        let values: Vec<&[u8]> = rows.iter().map(Vec::as_slice).collect();
        let packings: Vec<_> = train(&values).collect();
        (rows[77], rows[200]) = (b"~".repeat(rows[77].len()), Vec::new());
        let values: Vec<&[u8]> = rows.iter().map(Vec::as_slice).collect();
        for packing in packings {
            let (mut packer, mut stream, mut units) = (Packer::new(&packing), vec![], vec![]);
            for batch in values.chunks(16) {
                let ends = batch.iter().scan(0, |end, value| {
                    *end += value.len() as u32;
                    Some(*end)
                });
                let offsets = Vec::from_iter([0].into_iter().chain(ends));
                if packer.push_all(&batch.concat(), &offsets).unwrap() {
                    units.extend(batch.iter().map(|value| packer.units_in(value.len())));
                    taken += 1;
                } else {
                    units.extend(batch.iter().map(|value| packer.push(value).unwrap()));
                }
            }
            packer.finish(&mut stream).unwrap();
            assert!((stream, units) == packed(&packing, &values), "{packing:?}");
        }
    }
    assert!(taken > 50);
}
