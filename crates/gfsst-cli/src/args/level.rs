//! Levels, by name and by the numbers that zstd and gzip use.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Command, ValueEnum};

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum Level {
    Fast,
    #[default]
    Default,
    Best,
}

impl From<Level> for gfsst_pipeline::Level {
    fn from(level: Level) -> Self {
        match level {
            Level::Fast => Self::Fast,
            Level::Default => Self::Default,
            Level::Best => Self::Best,
        }
    }
}

/// Rewrites each number among short flags as `--level`. To clap, `-19` would be `-1` and then `-9`.
pub fn name_numbers(
    command: &Command,
    mut words: impl Iterator<Item = OsString>,
) -> Result<Vec<OsString>, clap::Error> {
    let takes_value = |short| {
        let mut flags = command.get_arguments();
        flags.any(|flag| flag.get_short() == Some(short) && flag.get_action().takes_values())
    };
    let mut rewritten: Vec<_> = words.next().into_iter().collect();
    while let Some(word) = words.next() {
        if word == "--" {
            rewritten.push(word);
            rewritten.extend(words);
            break;
        }
        let shorts = word.to_str().and_then(|word| word.strip_prefix('-'));
        let Some(shorts) = shorts.filter(|shorts| !shorts.is_empty() && !shorts.starts_with('-'))
        else {
            rewritten.push(word);
            continue;
        };
        let (flags, valued) = shorts.split_at(shorts.find(takes_value).unwrap_or(shorts.len()));
        for number in flags.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty()) {
            rewritten.push(format!("--level={}", name_of(number)?).into());
        }
        let rest = flags.replace(|c: char| c.is_ascii_digit(), "") + valued;
        if !rest.is_empty() {
            rewritten.push(format!("-{rest}").into());
        }
    }
    Ok(rewritten)
}

/// zstd's default is 3, which it also calls 0. gzip's default is 6, and its best is 9.
fn name_of(number: &str) -> Result<&'static str, clap::Error> {
    match number.parse() {
        Ok(1..=2) => Ok("fast"),
        Ok(0 | 3..=8) => Ok("default"),
        Ok(9..=19) => Ok("best"),
        _ => {
            let message = format!("'-{number}' is not a level; they go from -1 to -19\n");
            Err(clap::Error::raw(ErrorKind::InvalidValue, message))
        }
    }
}
