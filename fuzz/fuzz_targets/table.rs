//! A table that loads, in our form, libfsst's or fsst-rs's, works and saves again.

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
    // Each symbol is a byte of length and a word.
    let symbol = |&[len, ref word @ ..]: &[u8; 9]| (u64::from_le_bytes(*word), len % 10);
    let (words, lengths): (Vec<_>, Vec<_>) = input.as_chunks().0.iter().map(symbol).unzip();
    if let Ok(table) = SymbolTable::from_words(&words, &lengths) {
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
