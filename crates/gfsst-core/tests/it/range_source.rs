//! Files as the source of a range reader.
#![cfg(unix)]

use std::io::{Seek, SeekFrom, Write};

use gfsst_core::RangeReader;

#[test]
fn the_cursor_of_a_borrowed_file_stays_where_it_is() {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&gfsst_core::compress(b"north gate").unwrap()).unwrap();
    file.seek(SeekFrom::Start(5)).unwrap();
    let mut word = [0; 4];
    RangeReader::open(&file).unwrap().read_at(6, &mut word).unwrap();
    assert_eq!((&word, file.stream_position().unwrap()), (b"gate", 5));
}
