//! The names of levels, on the command line and in results.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use gfsst_core::Level;

/// Every level, with its name.
pub const LEVELS: [(&str, Level); 3] =
    [("fast", Level::Fast), ("default", Level::Default), ("best", Level::Best)];

pub fn name(level: Level) -> &'static str {
    LEVELS.iter().find(|entry| entry.1 == level).expect("every level has a name").0
}

pub fn parser() -> impl TypedValueParser<Value = Level> {
    PossibleValuesParser::new(LEVELS.map(|entry| entry.0))
        .map(|name| LEVELS.iter().find(|entry| entry.0 == name).expect("clap checked it").1)
}
