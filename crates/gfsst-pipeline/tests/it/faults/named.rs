//! Frames that name their table.

use std::io::{Read, Write};

use fastrand::Rng;
use gfsst_pipeline::{
    CompressOptions, Compressor, Corruption, Decompressor, Error, Level, RangeReader, Reader,
    SeekReader, SymbolTable, Writer, compress,
};
use gfsst_testkit::{Index, forge, mutate, noise, reseal_frames, split_records};

use super::{Readers, backends, reading};
use crate::samples::{frame, mixed, text};

const BLOCK_LEN: usize = 64 << 10;

/// Each seed of `text` has its own words, so all inputs here share this one.
fn table() -> SymbolTable {
    SymbolTable::train(&text(0, 20_000), Level::Fast)
}

fn naming(table: SymbolTable) -> CompressOptions {
    CompressOptions::default().with_named_table(table)
}

#[test]
fn short_input_takes_32_bytes_beyond_its_codes() {
    let table = table();
    for len in [0, 100, 1000, 1024, 2048] {
        let (input, mut codes) = (text(0, 20_000 + len).split_off(20_000), Vec::new());
        table.encode(&input, &mut codes);
        assert_eq!(frame(&input, &naming(table.clone())).len(), 32 + codes.len());
        assert_eq!(frame(&noise(1, len), &naming(table.clone())).len(), 32 + len);
        assert!(len < 1000 || 32 + codes.len() < len * 3 / 4);
    }
}

#[test]
fn every_backend_writes_the_same_frames_and_every_reader_takes_them() {
    let unsorted = SymbolTable::from_symbols(["the ", "e", "in", " ", "e", "a"]).unwrap();
    let lens = [0, 1, 3, 1024, 2048, 2049, 5000, BLOCK_LEN - 1, BLOCK_LEN, BLOCK_LEN + 1];
    let tables = [
        (table(), [&lens[..], &[5 * BLOCK_LEN, 9 * BLOCK_LEN + 77]].concat()),
        (unsorted, vec![5000]),
        (SymbolTable::from_symbols([""; 0]).unwrap(), vec![0, 5000]),
    ];
    for (table, lens) in tables {
        let (options, mut readers) = (naming(table.clone()), Readers::with_table(1, Some(table)));
        let inputs: Vec<_> = lens.iter().map(|&len| mixed(0, len)).collect();
        let frames: Vec<_> = inputs.iter().map(|input| frame(input, &options)).collect();
        frames.iter().zip(&inputs).for_each(|(frame, input)| readers.accept(frame, input));
        for (backend, threads) in
            backends().into_iter().map(|on| (on, 3)).chain([(backends()[0], 1)])
        {
            let mut context =
                Compressor::new(backend, &options.clone().with_threads(threads)).unwrap();
            let mut outputs: Vec<_> = frames.iter().map(|frame| vec![0; frame.len()]).collect();
            let streams = inputs.iter().zip(&mut outputs);
            let mut streams: Vec<_> = streams.map(|(from, to)| (&from[..], &mut to[..])).collect();
            assert!(context.compress_batch(&mut streams).iter().all(Result::is_ok));
            assert!(outputs == frames, "{backend:?}");

            for (input, frame) in inputs.iter().zip(&frames) {
                assert!(frame.len() <= context.max_compressed_len(input.len()));
                let (needed, available) = (frame.len() as u64, frame.len() as u64 - 1);
                let short = context.compress_into(input, &mut vec![0; frame.len() - 1]);
                assert_eq!(short, Err(Error::OutputTooSmall { needed, available }));

                let mut writer = Writer::new(&mut context, Vec::new());
                for piece in input.chunks(3 * BLOCK_LEN - 5) {
                    writer.write_all(piece).and_then(|()| writer.flush()).unwrap();
                }
                assert!(writer.finish().unwrap().0 == *frame, "{backend:?}, {}", input.len());
            }
        }
    }
}

#[test]
fn they_join_with_each_other_and_with_frames_that_hold_their_tables() {
    let (options, mut rng) = (naming(table()), Rng::with_seed(3));
    let (mut file, mut contents) = (Vec::new(), Vec::new());
    for number in 0..200 {
        let input = mixed(0, if number % 70 == 9 { BLOCK_LEN } else { rng.usize(..3000) });
        file.extend(if rng.u8(..4) == 0 {
            compress(&input).unwrap()
        } else {
            frame(&input, &options)
        });
        contents.extend(input);
    }
    Readers::with_table(1, Some(table())).accept(&file, &contents);
    // The lengths need no table.
    let reader = RangeReader::open(&file[..]).unwrap();
    assert_eq!((reader.frame_count(), reader.decompressed_len()), (200, contents.len() as u64));
    for backend in backends() {
        let context = Decompressor::new(backend, &reading(Some(&table()), true)).unwrap();
        let mut reader = SeekReader::open(context, &file[..]).unwrap();
        for offset in (0..contents.len()).step_by(20_011) {
            let found = reader.read_at(offset as u64, 100).unwrap();
            assert!(!found.is_empty() && contents[offset..].starts_with(found));
        }
    }
}

#[test]
fn the_wrong_table_or_none_is_named_as_the_cause() {
    let (held, named) = (compress(b"quay").unwrap(), frame(&text(0, 1000), &naming(table())));
    let (file, offset) = ([&held[..], &named].concat(), held.len() as u64);
    let other = SymbolTable::from_symbols(table().symbols().skip(1)).unwrap();
    let (needed, other_id) = (table().id(), other.id());
    for (given, text) in
        [(None, "no table".into()), (Some(other), format!("the table {other_id:08x}"))]
    {
        let error =
            Error::WrongTable { offset, needed, given: given.as_ref().map(SymbolTable::id) };
        let message = format!(
            "the frame at byte {offset} needs the table {needed:08x}, but {text} was given"
        );
        assert_eq!(error.to_string(), message);
        let mut readers = Readers::with_table(1, given);
        assert_eq!(readers.read(&file), Err(error.clone()));
        let reader = readers.open(&file).unwrap();
        assert_eq!(reader.segments()[1].table_id(), Some(needed));
        assert_eq!(
            [reader.read_at(0, &mut [0; 4]), reader.read_at(4, &mut [0; 4])],
            [Ok(4), Err(error)]
        );
    }
}

#[test]
fn any_flip_or_cut_is_refused() {
    let (input, mut readers) = (text(0, 2100), Readers::with_table(40, Some(table())));
    let good = frame(&input, &naming(table()));
    for at in 0..good.len() {
        let mut file = good.clone();
        file[at] ^= 1 << (at % 8);
        readers.refuse(&file, &input);
        assert_eq!(readers.refuse(&good[..at], &input), Error::Truncated { offset: at as u64 });
    }
}

#[test]
fn records_out_of_place_are_refused() {
    let long = frame(&text(0, 2 * BLOCK_LEN), &naming(table()));
    let [first, second, end] = split_records(&long)[..] else { panic!("expected three records") };
    let (short, held) = (frame(b"quay", &naming(table())), compress(b"quay").unwrap());
    let empty_index = forge(&[gfsst_testkit::Item::More]);
    let mut readers = Readers::with_table(1, Some(table()));
    for (before, rest) in [
        (&[][..], [second, end].concat()),
        (first, [first, second, end].concat()),
        (first, end.to_vec()),
        (first, short.clone()),
        (first, held.clone()),
        (split_records(&held)[0], short.clone()),
        (&empty_index[..64], short),
    ] {
        let error = Corruption::Sequence.at(before.len() as u64);
        assert_eq!(readers.read(&[before, &rest].concat()), Err(error));
    }
    let cut = [first, second].concat();
    assert_eq!(readers.read(&cut), Err(Error::Truncated { offset: cut.len() as u64 }));
}

#[test]
fn forged_records_read_as_the_reference_says() {
    let (mut readers, mut rng) = (Readers::with_table(4, Some(table())), Rng::with_seed(7));
    let frames = [0, 5, 900, 4200].map(|len| frame(&mixed(0, len), &naming(table())));
    let refused = (0..800).filter(|case| {
        let mut file = frames[case % 4].clone();
        // Most fields are in the header and the tile sizes.
        let len = if rng.bool() { file.len() } else { file.len().min(36) };
        mutate(&mut rng, &mut file[4..len]);
        file.extend(if rng.bool() { &frames[1][..] } else { &[] });
        reseal_frames(&mut file, Index::Rebuild);
        readers.read(&file).is_err()
    });
    assert!((400..790).contains(&refused.count()));
}

#[test]
fn a_writer_that_is_cut_short_leaves_all_its_input_in_a_truncated_file() {
    for len in [0, 1000, BLOCK_LEN] {
        let (input, mut file, mut found) = (text(0, len), Vec::new(), Vec::new());
        let mut writer = Writer::new(crate::samples::compressor(&naming(table())), &mut file);
        writer.write_all(&input).unwrap();
        writer.cut_short().unwrap();
        let context = Decompressor::new(backends()[0], &reading(Some(&table()), true)).unwrap();
        let error = Reader::new(context, &file[..]).read_to_end(&mut found).unwrap_err();
        assert_eq!(Error::from(error), Error::Truncated { offset: file.len() as u64 });
        assert!(found == input);
    }
}
