//! A table that loads, in our form or in libfsst's, works and saves again.

#![no_main]

use gfsst_core::SymbolTable;
use gfsst_testkit::reseal_record;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut resealed = input.to_vec();
    reseal_record(&mut resealed);
    for saved in [input, &resealed] {
        if let Ok(table) = SymbolTable::from_bytes(saved) {
            assert_eq!(table.to_bytes(), saved);
            check(&table, input);
        }
    }
    if let Ok(table) = SymbolTable::from_libfsst(input) {
        check(&table, input);
    }
});

fn check(table: &SymbolTable, text: &[u8]) {
    assert_eq!(SymbolTable::from_bytes(&table.to_bytes()).as_ref(), Ok(table));
    assert_eq!(SymbolTable::from_libfsst(&table.to_libfsst()), Ok(table.in_libfsst_order()));
    let (mut codes, mut decoded) = (Vec::new(), Vec::new());
    table.encode(text, &mut codes);
    table.decode(&codes, &mut decoded).unwrap();
    assert_eq!(decoded, text);
}
