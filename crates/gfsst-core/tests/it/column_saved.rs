//! Saved columns: damage is an error, and right checksums do not make wrong contents trusted.

use fastrand::Rng;
use gfsst_core::{Column, Corruption, Error, SymbolTable};

use crate::rows::*;

/// Where the parts of [`small`] start.
const TABLE: usize = 80;
const LINES: usize = TABLE + 48;
const VALIDITY: usize = LINES + 3 * 64;
const CODES: usize = VALIDITY + 8;

/// A saved column of 60 rows with every part: a null, an escape, and a row that needs an extra line.
fn small() -> Vec<u8> {
    let mut rows: Rows = vec![Some(b"ab".to_vec()), Some(b"c?".to_vec()), None];
    rows.resize(59, Some(b"abc".to_vec()));
    rows.push(Some(vec![b'c'; 260]));
    encode(&SymbolTable::from_symbols(["ab", "c", "12345678"]).unwrap(), &rows).to_bytes().unwrap()
}

fn load_resealed(bytes: &mut [u8]) -> Result<Column, Error> {
    reseal(&mut bytes[TABLE..]);
    let crc = crc32c::crc32c(&bytes[TABLE..]);
    bytes[72..76].copy_from_slice(&crc.to_le_bytes());
    reseal(bytes);
    Column::from_bytes(bytes)
}

#[test]
fn every_bit_flip_truncation_and_extension_is_an_error() {
    let saved = small();
    for bit in 0..saved.len() * 8 {
        let mut flipped = saved.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        assert!(Column::from_bytes(&flipped).is_err(), "bit {bit}");
    }
    for len in 0..saved.len() {
        let offset = len as u64;
        assert_eq!(Column::from_bytes(&saved[..len]).unwrap_err(), Error::Truncated { offset });
    }
    let offset = saved.len() as u64;
    assert_eq!(Column::from_bytes(&saved.repeat(2)).unwrap_err(), Error::NotGfsst { offset });
}

#[test]
fn a_foreign_table_is_an_error() {
    let mut saved = small();
    let other = SymbolTable::from_symbols(["xy", "z", "12345678"]).unwrap();
    saved[TABLE..LINES].copy_from_slice(&other.to_bytes());
    let error = Error::Corrupt { offset: 0, cause: Corruption::RecordChecksum };
    assert_eq!(Column::from_bytes(&saved).unwrap_err(), error);
}

#[test]
fn other_records_and_versions_are_unsupported() {
    let mut saved = small();
    let unsupported = |kind| Error::UnsupportedRecord { offset: 0, kind };
    assert_eq!(Column::from_bytes(&saved[TABLE..LINES]).unwrap_err(), unsupported(5));
    assert_eq!(SymbolTable::from_bytes(&saved).unwrap_err(), unsupported(6));
    saved[4] = 2;
    let newer = Error::UnsupportedVersion { offset: 0, version: 2 };
    assert_eq!(load_resealed(&mut saved).unwrap_err(), newer);
}

#[test]
fn stored_lengths_and_offsets_are_not_trusted() {
    for (changes, cause) in [
        (&[(LINES + 64, 0xFF)][..], Corruption::Offsets), // an extra line that is not there
        (&[(LINES + 128, 0)], Corruption::Offsets),       // a base that falls
        (&[(LINES + 8, 200)], Corruption::Offsets),       // a row past the codes
        (&[(LINES + 9, 2), (LINES + 10, 1)], Corruption::Offsets), // codes in a null row
        (&[(LINES + 8, 3), (LINES + 9, 1)], Corruption::DanglingEscape),
        (&[(CODES, 200)], Corruption::UnknownCode(200)),
        (&[(CODES, 1)], Corruption::DecodedLength),
        (&[(CODES, 2)], Corruption::DecodedLength),
        (&[(VALIDITY, 0xFF)], Corruption::Header),
        (&[(VALIDITY + 7, 0xFF)], Corruption::Padding),
    ] {
        let mut saved = small();
        changes.iter().for_each(|&(at, byte)| saved[at] = byte);
        let error = load_resealed(&mut saved).unwrap_err();
        assert_eq!(error, Error::Corrupt { offset: 0, cause }, "{changes:?}");
    }
    for field in 0..4 {
        for claim in [1 << 32, 1 << 58, u64::MAX] {
            let mut saved = small();
            saved[32 + 8 * field..][..8].copy_from_slice(&claim.to_le_bytes());
            assert!(load_resealed(&mut saved).is_err());
        }
    }
}

#[test]
fn mutations_with_right_checksums_are_errors_or_sound_columns() {
    let (saved, mut rng, mut accepted) = (small(), Rng::with_seed(1), 0);
    for round in 0..saved.len() * 8 + 20_000 {
        let mut bytes = saved.clone();
        match bytes.get_mut(round / 8) {
            Some(byte) => *byte ^= 1 << (round % 8),
            None => (0..rng.usize(1..4)).for_each(|_| {
                let (from, to) = (rng.usize(..CODES + 20), rng.usize(..CODES + 20));
                if rng.bool() { bytes.swap(from, to) } else { bytes[to] = rng.u8(..) }
            }),
        }
        let Ok(column) = load_resealed(&mut bytes) else { continue };
        if bytes != saved {
            accepted += 1;
            assert!(column.to_bytes().unwrap() == bytes, "a column has one stored form");
            let rows = (0..column.len()).map(|row| column.get(row).unwrap()).collect();
            assert_holds(&column, &rows);
            assert_eq!(column.like("%").len(), rows.len());
        }
    }
    assert!(accepted > 100, "only {accepted} mutations reached the readers");
}
