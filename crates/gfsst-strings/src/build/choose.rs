//! Chooses a part's encoding.
//!
//! Every choice is made on integers that follow from the rows alone, so it is the same on any
//! machine and any number of threads.

use gfsst_core::SymbolTable;
use gfsst_core::internal::context::Pool;
use gfsst_core::internal::wide::{Parse, Sample, Sampler, train_wide};

use super::assemble::assemble;
use super::distinct::Dictionary;
use super::estimate::estimate;
use super::text::{Text, Validity};
use super::values::{EncodedValues, Encoder};
use crate::jobs::try_map;
use crate::part::Part;
use crate::{Codec, Level, Options, Result};

/// A dictionary slows encoding and decoding, so below level best it must save a byte in so many:
/// by the first guess, and once it has been made.
const WORTH_COUNTING: usize = 16;
const WORTH_KEEPING: usize = 32;
/// No table pays for fewer bytes than this, and no wide one clearly for fewer than that.
const LEAST_FOR_TABLE: usize = 128;
const LEAST_FOR_WIDE: usize = 8 << 10;
/// Bytes on which tables are compared: at the default level, and at the best.
const TRIAL_LEN: usize = 16 << 10;
const LONG_TRIAL_LEN: usize = 1 << 20;

/// Encodes a part, of whose rows `text` holds those that are not null.
pub fn encode_part(
    text: Text,
    validity: &Validity,
    options: &Options,
    pool: &Pool,
) -> Result<Part> {
    let encode_with = |dictionary: Option<&Dictionary>, options: &Options| {
        let values = dictionary.map_or(text, |dictionary| dictionary.values.text());
        assemble(encode_values(values, options, pool)?, dictionary, validity)
    };
    let encode = |dictionary: Option<&Dictionary>| encode_with(dictionary, options);
    let is_best = options.level == Level::Best;
    let mut expected = 0;
    if options.dictionary == Some(false) || text.count() < 2 {
        return encode(None);
    } else if options.dictionary.is_none() && !is_best {
        let guess = estimate(text, options.level)?;
        if !guess.save_one_in(WORTH_COUNTING) {
            return encode(None);
        }
        expected = guess.values;
    }
    let dictionary = Dictionary::of(text, expected)?;
    let repeats = dictionary.repeats;
    let could_save = (repeats.rows_len + repeats.rows) - (repeats.values_len + repeats.values);
    match options.dictionary {
        _ if repeats.values == repeats.rows => encode(None),
        Some(_) => encode(Some(&dictionary)),
        None if !is_best => encode(repeats.save_one_in(WORTH_KEEPING).then_some(&dictionary)),
        None if could_save <= repeats.map_shape().len + repeats.rows_len / 256 => encode(None),
        None if repeats.save_one_in(2) => encode(Some(&dictionary)),
        None => {
            // The default level's tables are enough to tell which way is smaller.
            let quick = options.clone().with_level(Level::Default);
            let ways = try_map(pool, vec![None, Some(&dictionary)], |(), dictionary| {
                Ok((dictionary, encode_with(dictionary, &quick)?.outline.record_len()))
            })?;
            encode(smallest(ways, |&(_, len)| len).0)
        }
    }
}

fn encode_values(text: Text, options: &Options, pool: &Pool) -> Result<EncodedValues> {
    let (level, encode) = (options.level, |encoder| EncodedValues::new(text, &encoder, pool));
    let parse = if level == Level::Best { Parse::Shortest } else { Parse::Greedy };
    match (options.codec, &options.wide_table) {
        (_, Some(table)) => encode(Encoder::wide(table.clone(), parse)),
        (Some(Codec::Wide), _) => {
            encode(Encoder::wide(train_wide(&mut sampler(text), level), parse))
        }
        (Some(Codec::Fsst), _) => encode(fsst(text, level)),
        (Some(Codec::Plain), _) => encode(Encoder::Plain),
        _ if text.len() < LEAST_FOR_TABLE => encode(Encoder::Plain),
        _ if level == Level::Best => {
            // A table with fewer bytes of codes may have more of lengths, so no level is sure to win.
            let ways = vec![
                (Codec::Plain, level),
                (Codec::Fsst, Level::Default),
                (Codec::Fsst, level),
                (Codec::Wide, level),
            ];
            let encoded = try_map(pool, ways, |(), (codec, level)| match codec {
                Codec::Plain => encode(Encoder::Plain),
                Codec::Fsst => encode(fsst(text, level)),
                Codec::Wide => encode(best_wide(text)?),
            })?;
            Ok(smallest(encoded, EncodedValues::stored_len))
        }
        _ => {
            let tries_wide = level != Level::Fast && text.len() >= LEAST_FOR_WIDE;
            let wide = if tries_wide { wide_that_pays(text)? } else { None };
            let encoded = encode(wide.unwrap_or_else(|| fsst(text, level)))?;
            if encoded.stored_len() < text.len() - text.len() / 32 {
                return Ok(encoded);
            }
            Ok(smallest(vec![encode(Encoder::Plain)?, encoded], EncodedValues::stored_len))
        }
    }
}

fn sampler(text: Text) -> Sampler {
    Sampler::new(text.bytes, text.offsets)
}

fn fsst(text: Text, level: Level) -> Encoder {
    Encoder::Fsst(SymbolTable::train_rows(text.count(), |row| text.row(row), level))
}

/// The default level's wide table, if it clearly beats FSST.
fn wide_that_pays(text: Text) -> Result<Option<Encoder>> {
    let mut sampler = sampler(text);
    let wide = Encoder::wide(train_wide(&mut sampler, Level::Default), Parse::Greedy);
    let trial = sampler.next(TRIAL_LEN);
    // FSST's quickest table stands in for its default one, which is some percent better.
    let fsst_len = expected_len(&fsst(text, Level::Fast), trial, text)?;
    Ok((expected_len(&wide, trial, text)? < fsst_len / 16 * 15).then_some(wide))
}

/// The better of two wide tables. Where a few symbols do nearly all the work, the smaller may win.
fn best_wide(text: Text) -> Result<Encoder> {
    let mut sampler = sampler(text);
    let train = |level| Encoder::wide(train_wide(&mut sampler, level), Parse::Shortest);
    let [large, small] = [Level::Best, Level::Default].map(train);
    let trial = sampler.next(LONG_TRIAL_LEN);
    let is_larger_better = expected_len(&large, trial, text)? < expected_len(&small, trial, text)?;
    Ok(if is_larger_better { large } else { small })
}

/// The bytes of table and codes that `text` would take, going by `trial`.
fn expected_len(encoder: &Encoder, trial: &Sample, text: Text) -> Result<u64> {
    let mut codes = Vec::new();
    encoder.encode_rows(&trial.bytes, &trial.bounds, &mut codes, &mut Vec::new())?;
    let code_len = codes.len() as u64 * text.len() as u64 / trial.bytes.len() as u64;
    Ok(code_len + encoder.table().to_bytes().len() as u64)
}

/// The first of the smallest of `ways`.
fn smallest<T>(ways: Vec<T>, len: impl Fn(&T) -> usize) -> T {
    ways.into_iter().min_by_key(len).expect("there is always a way")
}
