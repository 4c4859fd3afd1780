//! Every type in, every type out.

use std::sync::Arc;

use arrow_array::*;
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::DataType;
use fastrand::Rng;
use gfsst_arrow::{Column, Error, Level, SymbolTable, compress, decode, encode, train};

use crate::random_rows;

fn in_every_type(rows: &[Option<String>]) -> [ArrayRef; 6] {
    let rows = || rows.iter().map(Option::as_deref);
    [
        Arc::new(rows().collect::<StringArray>()),
        Arc::new(rows().collect::<LargeStringArray>()),
        Arc::new(rows().collect::<StringViewArray>()),
        Arc::new(rows().collect::<BinaryArray>()),
        Arc::new(rows().collect::<LargeBinaryArray>()),
        Arc::new(rows().collect::<BinaryViewArray>()),
    ]
}

#[test]
fn slices_of_any_type_decode_to_any_type() {
    let mut rng = Rng::with_seed(1);
    for (count, skip) in [(0, 0), (1, 0), (3, 3), (100, 3), (100, 8), (1025, 0), (9000, 13)] {
        let arrays = in_every_type(&random_rows(&mut rng, count));
        let arrays = arrays.map(|array| array.slice(skip, count - skip - count / 50));
        let columns = arrays.each_ref().map(|array| compress(array, Level::Fast).unwrap());
        for (array, column) in arrays.iter().zip(&columns) {
            assert!(
                column.to_bytes().unwrap() == columns[0].to_bytes().unwrap(),
                "{}",
                array.data_type()
            );
            let decoded = decode(column, array.data_type()).unwrap();
            decoded.to_data().validate_full().unwrap();
            assert_eq!(&decoded, array);
        }
    }
}

#[test]
fn take_and_slice_under_a_shared_table_equal_arrows() {
    let mut rng = Rng::with_seed(2);
    let table = train(&StringArray::from(random_rows(&mut rng, 500)), Level::Default).unwrap();
    for _ in 0..5 {
        let indices: Vec<usize> = (0..300).map(|_| rng.usize(..400)).collect();
        let as_array = UInt64Array::from_iter_values(indices.iter().map(|&row| row as u64));
        for array in in_every_type(&random_rows(&mut rng, 500)) {
            let column = encode(&table, &array).unwrap().slice(61..461).unwrap();
            assert_eq!(column.table(), &table);
            let expected =
                arrow_select::take::take(&array.slice(61, 400), &as_array, None).unwrap();
            assert_eq!(
                &decode(&column.take(&indices).unwrap(), array.data_type()).unwrap(),
                &expected
            );
        }
    }
}

#[test]
fn bytes_under_a_null_are_dropped() {
    let nulls = NullBuffer::from(vec![true, false, true]);
    let array =
        BinaryArray::new(OffsetBuffer::from_lengths([1, 2, 0]), b"a\xFF\xFF".into(), Some(nulls));
    let column = compress(&array, Level::Default).unwrap();
    assert_eq!(column.decoded_len(), 1);
    let expected = StringArray::from(vec![Some("a"), None, Some("")]);
    assert_eq!(&*decode(&column, &DataType::Utf8).unwrap(), &expected);
}

#[test]
fn strings_are_checked_row_by_row() {
    // In the second case the two rows together are valid.
    for bad in [[&b"\xFF"[..], b"ok"], [b"\xC3", b"\xA9"]] {
        let array = BinaryArray::from(vec![Some(&b"ok"[..]), None, Some(bad[0]), Some(bad[1])]);
        let column = compress(&array, Level::Fast).unwrap();
        for data_type in [DataType::Utf8, DataType::LargeUtf8, DataType::Utf8View] {
            assert_eq!(decode(&column, &data_type), Err(Error::InvalidUtf8 { row: 2 }));
        }
        assert_eq!(&*decode(&column, &DataType::Binary).unwrap(), &array);
    }
}

#[test]
fn past_2_gib_narrow_types_are_an_error_and_large_ones_work() {
    let table = SymbolTable::from_symbols(["01234567"]).unwrap();
    let row = Column::from_codes(&table, &vec![0; 1 << 20], &[0, 1 << 20], None).unwrap();
    let column = row.take(&[0; 257]).unwrap();
    let error = Error::OffsetOverflow { needed: 257 << 23, limit: i32::MAX as u64 };
    assert_eq!(decode(&column, &DataType::Utf8).unwrap_err(), error);
    let large = decode(&column, &DataType::LargeBinary).unwrap();
    let large = cast::AsArray::as_binary::<i64>(&large);
    assert!(large.value(256) == b"01234567".repeat(1 << 20));
}

#[test]
fn other_types_are_errors() {
    let numbers = Int32Array::from(vec![1]);
    let column = compress(&StringArray::from(vec!["1"]), Level::Fast).unwrap();
    let errors = [
        train(&numbers, Level::Fast).unwrap_err(),
        encode(column.table(), &numbers).unwrap_err(),
        decode(&column, &DataType::Int32).unwrap_err(),
    ];
    assert!(errors.iter().all(|error| error.to_string().contains("Int32 is not a string")));
}
