//! Memory that grows with the array may be refused, and the process goes on.

use arrow_array::{Array, StringArray, StringViewArray};
use arrow_schema::DataType;
use gfsst_arrow::SymbolTable;
use gfsst_testkit::{Scarce, refuse_each};

#[global_allocator]
static ALLOCATOR: Scarce = Scarce;

#[test]
fn encoding_and_decoding_give_out_of_memory() {
    let table = SymbolTable::from_symbols(["north"]).unwrap();
    let array: StringArray = (0..800_000).map(|row| (row % 9 == 0).then_some("north")).collect();
    let array = array.slice(3, array.len() - 3);
    let views = StringViewArray::from(&array);
    refuse_each(|| gfsst_arrow::encode(&table, &array));
    refuse_each(|| gfsst_arrow::encode(&table, &views));
    let column = gfsst_arrow::encode(&table, &array).unwrap();
    for data_type in [DataType::Utf8, DataType::BinaryView] {
        refuse_each(|| gfsst_arrow::decode(&column, &data_type));
    }
}
