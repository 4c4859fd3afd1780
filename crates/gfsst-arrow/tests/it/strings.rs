//! Every type of array, to and from `Strings`.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int8Type, Int32Type};
use arrow_array::*;
use arrow_schema::DataType;
use fastrand::Rng;
use gfsst_arrow::Error;
use gfsst_arrow::strings::{Options, Strings, decode, encode};

use crate::random_rows;

/// `rows` as each of the six types of varying length.
fn arrays(rows: &[Option<String>]) -> Vec<ArrayRef> {
    let rows = || rows.iter().map(Option::as_ref);
    vec![
        Arc::new(StringArray::from_iter(rows())),
        Arc::new(LargeStringArray::from_iter(rows())),
        Arc::new(StringViewArray::from_iter(rows())),
        Arc::new(BinaryArray::from_iter(rows())),
        Arc::new(LargeBinaryArray::from_iter(rows())),
        Arc::new(BinaryViewArray::from_iter(rows())),
    ]
}

fn dictionary_of(key: DataType, value: &DataType) -> DataType {
    DataType::Dictionary(key.into(), value.clone().into())
}

/// One column with a part for each of `arrays`.
fn joined(arrays: &[ArrayRef]) -> Strings {
    let saved = arrays
        .iter()
        .flat_map(|array| encode(array, &Options::default()).unwrap().to_bytes().unwrap());
    Strings::from_bytes(saved.collect::<Vec<_>>()).unwrap()
}

#[test]
fn every_type_goes_in_and_comes_out() {
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let (values, count) =
            (random_rows(&mut rng, [5, 900][seed as usize % 2]), 100 * seed as usize);
        let keys: Int32Array = (0..count + 3)
            .map(|_| (rng.u8(..9) > 0).then(|| rng.i32(0..values.len() as i32)))
            .collect();
        let rows: Vec<_> = keys.iter().map(|key| values[key? as usize].clone()).collect();
        let expected = arrays(&rows[3..]);
        let saved = joined(&expected[..1]).to_bytes().unwrap();
        let dictionaries = arrays(&values)
            .into_iter()
            .map(|values| Arc::new(DictionaryArray::new(keys.clone(), values)) as ArrayRef);
        for array in arrays(&rows).into_iter().chain(dictionaries) {
            assert!(
                joined(&[array.slice(3, count)]).to_bytes().unwrap() == saved,
                "{}",
                array.data_type()
            );
        }

        let strings = joined(&[
            expected[0].slice(0, count / 3),
            expected[0].slice(count / 3, count - count / 3),
        ]);
        for array in expected {
            let [plain, dictionary] =
                [array.data_type().clone(), dictionary_of(DataType::Int32, array.data_type())].map(
                    |data_type| {
                        let decoded = decode(&strings, &data_type).unwrap();
                        decoded.to_data().validate_full().unwrap();
                        assert_eq!(decoded.data_type(), &data_type);
                        decoded
                    },
                );
            let dictionary = dictionary.as_dictionary::<Int32Type>();
            let taken =
                arrow_select::take::take(dictionary.values(), dictionary.keys(), None).unwrap();
            assert!(*plain == *array && *taken == *array, "seed {seed}, {}", array.data_type());
        }
    }
}

#[test]
fn repeated_values_are_not_copied() {
    let values = ["longer than a view holds", "and another that is as long"];
    let array: ArrayRef =
        Arc::new(StringArray::from_iter_values((0..1000).map(|row| values[row % 2])));
    let strings = joined(&[array.clone(), array]);
    let views = decode(&strings, &DataType::Utf8View).unwrap();
    assert!(views.as_string_view().data_buffers().iter().map(|buffer| buffer.len()).eq([51, 51]));
    let dictionary = decode(&strings, &dictionary_of(DataType::Int8, &DataType::Utf8)).unwrap();
    assert!(
        dictionary
            .as_dictionary::<Int8Type>()
            .values()
            .as_string::<i32>()
            .iter()
            .flatten()
            .eq(values)
    );
}

#[test]
fn fixed_sizes_are_kept_and_checked() {
    for size in [0, 3] {
        let rows = [None, Some(&b"abc"[..size]), None, Some(&b"xyz"[..size])];
        let array =
            FixedSizeBinaryArray::try_from_sparse_iter_with_size(rows.into_iter(), size as i32)
                .unwrap();
        let strings = encode(&array, &Options::default()).unwrap();
        assert_eq!(decode(&strings, array.data_type()).unwrap().as_fixed_size_binary(), &array);
        decode(&strings, &dictionary_of(DataType::UInt8, array.data_type())).unwrap();
        let wrong = DataType::FixedSizeBinary(4);
        for data_type in [dictionary_of(DataType::UInt8, &wrong), wrong] {
            let fault = Error::InvalidArgument(format!("row 1 has {size} bytes, not 4"));
            assert_eq!(decode(&strings, &data_type), Err(fault));
        }
    }
}

#[test]
fn what_a_type_cannot_hold_is_refused() {
    let rows = (0..=200u8).map(|byte| Some([byte]));
    let strings = Strings::encode_iter(rows, &Options::default()).unwrap();
    for text in [DataType::Utf8, DataType::LargeUtf8, DataType::Utf8View] {
        for data_type in [dictionary_of(DataType::Int64, &text), text] {
            assert_eq!(decode(&strings, &data_type), Err(Error::InvalidUtf8 { row: 128 }));
        }
    }
    let fault = |data_type| decode(&strings, &data_type).unwrap_err().to_string();
    assert!(
        fault(dictionary_of(DataType::Int8, &DataType::Binary))
            .contains("more distinct values than Int8")
    );
    for other in [
        DataType::Int32,
        DataType::FixedSizeBinary(-1),
        dictionary_of(DataType::Utf8, &DataType::Utf8),
    ] {
        assert!(fault(other).contains("is not a string or binary type"));
    }
    assert!(encode(&Int32Array::from(vec![1]), &Options::default()).is_err());

    let limited = strings.with_limit(200);
    for data_type in [
        DataType::BinaryView,
        DataType::FixedSizeBinary(1),
        dictionary_of(DataType::UInt8, &DataType::Binary),
    ] {
        assert!(matches!(
            decode(&limited, &data_type),
            Err(Error::LimitExceeded { limit: 200, .. })
        ));
    }
}
