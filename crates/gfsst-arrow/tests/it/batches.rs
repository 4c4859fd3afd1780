//! The batches of a scan as arrays.

use arrow_array::StringArray;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use fastrand::Rng;
use gfsst_arrow::strings::{Options, Predicate, decode, encode, matches, to_array};
use gfsst_strings::scan::{Batch, Layout, ScanOptions};

use crate::random_rows;

#[test]
fn each_layout_is_a_valid_array_that_outlives_the_scan() {
    for seed in 0..36 {
        let rows = StringArray::from(random_rows(&mut Rng::with_seed(seed), 900));
        let strings = encode(&rows, &Options::default().with_dictionary(seed % 2 == 0)).unwrap();
        let layout = [Layout::Offsets, Layout::Views, Layout::Dictionary][seed as usize % 3];
        let options =
            ScanOptions::default().with_layout(layout).with_utf8(seed < 18).with_batch_rows(200);
        let (mut batches, mut batch, mut arrays) =
            (strings.batches(&options).unwrap(), Batch::default(), Vec::new());
        while batches.next_into(&mut batch).unwrap() {
            arrays.push((batch.span(), to_array(&batch).unwrap()));
        }
        assert!(to_array(&batch).is_err() && arrays.len() == 5);
        for (span, array) in arrays {
            array.to_data().validate_full().unwrap();
            let plain =
                decode(&encode(&array, &Options::default()).unwrap(), &DataType::Utf8).unwrap();
            assert_eq!(plain.as_string::<i32>(), &rows.slice(span.start, span.len()));
        }
    }
}

#[test]
fn a_match_is_null_only_where_it_is_unknown() {
    let strings = encode(&StringArray::from(vec![Some("a"), None]), &Options::default()).unwrap();
    let found = |predicate| matches(&strings, predicate).unwrap().iter().collect::<Vec<_>>();
    assert_eq!(found(Predicate::Not(&Predicate::Equal(b"a"))), [Some(false), None]);
    assert_eq!(
        found(Predicate::Or(&[Predicate::IsNull, Predicate::Equal(b"b")])),
        [Some(false), Some(true)]
    );
    assert_eq!(found(Predicate::Not(&Predicate::IsNull)), [Some(true), Some(false)]);
}
