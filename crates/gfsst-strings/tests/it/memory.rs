//! Memory that grows with the input may be refused, and the process goes on.

use gfsst_strings::{Codec, Options, Reader, Strings};
use gfsst_testkit::{Scarce, refuse_each};

use crate::rows::*;

#[global_allocator]
static ALLOCATOR: Scarce = Scarce;

#[test]
fn every_call_gives_out_of_memory() {
    let values = sentences(1, 20_000, 21);
    let rows: Rows =
        (0..150_000).map(|row| values[row * 7 % 20_000].clone().filter(|_| row % 3 > 0)).collect();
    let (bytes, offsets, validity) = flatten::<i64>(&rows, b"");
    let picks: Vec<_> = (0..rows.len()).rev().collect();
    for (codec, dictionary) in [(Codec::Plain, false), (Codec::Plain, true), (Codec::Packed, false)]
    {
        let options =
            Options::default().with_codec(codec).with_dictionary(dictionary).with_threads(1);
        refuse_each(|| Strings::encode(&bytes, &offsets, Some(&validity), &options));
        refuse_each(|| Strings::encode_iter(rows.iter().map(Option::as_ref), &options));
        let saved = encode(&rows, &options).to_bytes().unwrap();
        refuse_each(|| Reader::new(&saved[..]).collect::<Result<Vec<_>, _>>());
        let strings = Strings::open(saved).unwrap().with_threads(1).unwrap();
        refuse_each(|| strings.decode::<i64>());
        refuse_each(|| strings.gather::<i64>(&picks));
        refuse_each(|| strings.unpack(0));
        refuse_each(|| strings.to_bytes());
    }
}
