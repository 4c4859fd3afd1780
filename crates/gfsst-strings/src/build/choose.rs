//! Chooses a part's encoding. The GPU's kernels make the same choices below level best.
//!
//! Every choice is made on integers that follow from the rows alone, so it is the same on any
//! machine and any number of threads.

use super::distinct::Dictionary;
use super::estimate::estimate;
use super::text::Text;
use super::trials::Trials;
use super::way::Way;
use crate::jobs::try_map;
use crate::part::Outline;
use crate::part::lengths::PLANE_LEN;
use crate::{Codec, Level, Options, Result};

/// A dictionary slows encoding and decoding. Below level best, one is made only if the estimate says
/// that it saves one byte in this many.
pub const WORTH_COUNTING: usize = 16;
/// Once made, a dictionary is kept if it saves one byte in this many.
pub const WORTH_KEEPING: usize = 32;
/// No table pays for fewer bytes of values than this.
pub const LEAST_FOR_TABLE: usize = 128;
/// No wide table clearly beats FSST on fewer bytes of values than this.
pub const LEAST_FOR_WIDE: usize = 8 << 10;
/// A shared wide table is used without a trial on values of this many times its own length.
pub const SURE_TO_REPAY: usize = 8;

/// An FSST table of level best is slow to train, and seldom saves more than one byte in this many.
const BEST_FSST_GAIN: usize = 20;

/// Edits make rows slower to read, so they are chosen only if a sample says that they save one byte in this many.
pub const WORTH_EDITING: usize = 8;
/// Level best also tries them if they are said to save one in this many, and keeps them if they do.
const WORTH_TRYING_EDITS: usize = 32;
/// A packing is chosen without more trials if its sample has no words and it saves one byte in this many
/// over the quickest FSST table. On such values a wide table does no better than that one.
pub const WORTH_PACKING: usize = 32;

/// An encoding of a part.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Choice {
    /// Whether the values are the distinct rows, or all that are not null.
    pub has_dictionary: bool,
    /// How they are stored.
    pub way: Way,
}

/// The choice for every part, if `options` leave none open and no table is to be trained.
///
/// A part with fewer bytes of values than [`least_len_for_fixed_table`] is plain instead.
pub fn fixed_choice(options: &Options) -> Option<Choice> {
    let way = given_way(options, options.level).filter(|way| !way.is_trained())?;
    (options.dictionary == Some(false)).then_some(Choice { has_dictionary: false, way })
}

/// The fewest bytes of values that a [`fixed_choice`] stores under the options' wide table.
///
/// Codes are about a third of their text, so below this the table costs more than it saves. The rule
/// uses only the length so that a GPU can apply it without asking the host.
pub fn least_len_for_fixed_table(options: &Options) -> usize {
    options.wide_table_len / 2 * 3
}

/// The dictionary of `text`, unless it is clear that the part will have none.
pub fn dictionary_to_try(text: Text, options: &Options) -> Result<Option<Dictionary>> {
    let (is_best, mut expected) = (options.level == Level::Best, 0);
    if options.dictionary == Some(false) || text.count() < 2 {
        return Ok(None);
    } else if options.dictionary.is_none() && !is_best {
        let estimate = estimate(text, options.level)?;
        if !estimate.save_one_in(WORTH_COUNTING) {
            return Ok(None);
        }
        expected = estimate.values;
    }
    let dictionary = Dictionary::of(text, expected)?;
    let repeats = dictionary.repeats;
    let could_save = (repeats.rows_len + repeats.rows) - (repeats.values_len + repeats.values);
    let may_pay = match options.dictionary {
        _ if repeats.values == repeats.rows => false,
        Some(_) => true,
        None if is_best => could_save > repeats.map_shape().len + repeats.rows_len / 256,
        None => repeats.save_one_in(WORTH_KEEPING),
    };
    Ok(may_pay.then_some(dictionary))
}

/// Chooses between a value for each row and the `distinct` ones of a dictionary, and how to store them.
pub fn choose<'t, 'a>(
    direct: &'t Trials<'a>,
    distinct: Option<&'t Trials<'a>>,
) -> Result<(&'t Trials<'a>, Way)> {
    let Options { level, dictionary, codec, .. } = *direct.options;
    let mut values = distinct.unwrap_or(direct);
    let open_repeats = values.repeats.filter(|_| dictionary.is_none());
    if level == Level::Best && open_repeats.is_some_and(|repeats| !repeats.save_one_in(2)) {
        // The default level's tables are enough to tell which is smaller.
        values = smallest(direct, vec![direct, values], |values| {
            Ok(values.outline(choose_codec(values, Level::Default)?)?.record_len())
        })?;
    }
    let way = choose_codec(values, level)?;
    // Edits make a repeated value cheap too, so the map may no longer pay.
    if way == Way::Edits(Level::Default)
        && codec.is_none()
        && let Some((repeats, near)) = open_repeats.zip(values.near_repeats()?)
        && !repeats.save_one_in_edits(WORTH_KEEPING, near.edited_len)
    {
        values = direct;
    }
    Ok((values, way))
}

fn given_way(options: &Options, level: Level) -> Option<Way> {
    Some(match options.codec? {
        Codec::Wide if options.wide_table.is_some() => Way::Ready(level),
        Codec::Wide => Way::Wide(level),
        Codec::Fsst => Way::Fsst(level),
        Codec::Packed => Way::Packed,
        Codec::Edits => Way::Edits(level),
        _ => Way::Plain,
    })
}

/// Chooses among edits, a packing, and the best way to give each value codes of its own.
fn choose_codec(values: &Trials, level: Level) -> Result<Way> {
    let (options, len) = (values.options, values.text.len());
    if options.has_quick_rows || options.codec.is_some() || len < LEAST_FOR_TABLE {
        return choose_table(values, level);
    }
    let tries_edits = level != Level::Fast && len >= LEAST_FOR_WIDE;
    let near = if tries_edits { values.near_repeats()? } else { None };
    let (paying_edits, packing) =
        (near.filter(|near| near.save_one_in(WORTH_EDITING)), values.packing()?);

    if let Some(packing) = packing.filter(|packing| !packing.has_words)
        && paying_edits.is_none_or(|near| packing.len <= near.edited_len)
    {
        let rival_len = values.rival_len()?;
        if packing.len < rival_len - rival_len / WORTH_PACKING {
            return Ok(Way::Packed);
        }
    }
    if level == Level::Best {
        let mut ways =
            if paying_edits.is_some() { vec![] } else { vec![choose_table(values, level)?] };
        ways.extend(packing.map(|_| Way::Packed));
        ways.extend(
            near.filter(|near| near.save_one_in(WORTH_TRYING_EDITS)).map(|_| Way::Edits(level)),
        );
        return smallest(values, ways, |way| {
            let len = values.outline(way)?.record_len();
            Ok(if way == Way::Edits(level) { len + len / WORTH_TRYING_EDITS } else { len })
        });
    }
    if paying_edits.is_some() { Ok(Way::Edits(level)) } else { choose_table(values, level) }
}

/// The way that the options fix, or else the best one that gives each value codes of its own.
fn choose_table(values: &Trials, level: Level) -> Result<Way> {
    let (options, len) = (values.options, values.text.len());
    let smallest_of = |ways| smallest(values, ways, |way| Ok(stored_len(&values.outline(way)?)));
    match given_way(options, level) {
        Some(way @ Way::Ready(_)) if fixed_choice(options).is_some() => {
            Ok(if len < least_len_for_fixed_table(options) { Way::Plain } else { way })
        }
        Some(way @ Way::Ready(_)) if len < SURE_TO_REPAY * options.wide_table_len => {
            let shared = (len > options.wide_table_len).then_some(way);
            if level != Level::Best {
                return choose_by_trial(values, level, shared);
            }
            let fsst = (len >= LEAST_FOR_TABLE).then_some(Way::Fsst(level));
            smallest_of([Way::Plain].into_iter().chain(fsst).chain(shared).collect())
        }
        Some(way) => Ok(way),
        None if len < LEAST_FOR_TABLE => Ok(Way::Plain),
        None if level == Level::Best => {
            let fsst = Way::Fsst(Level::Default);
            let way = smallest_of(vec![Way::Plain, fsst, Way::BestWide])?;
            let [len, fsst_len] =
                [way, fsst].map(|way| values.outline(way).map(|it| stored_len(&it)));
            let (len, fsst_len) = (len?, fsst_len?);
            let may_win = fsst_len - fsst_len / BEST_FSST_GAIN < len;
            // A table with fewer bytes of codes may have more of lengths, so no level is sure to win.
            if may_win { smallest_of(vec![way, Way::Fsst(level)]) } else { Ok(way) }
        }
        None => {
            let tries_wide = level != Level::Fast && len >= LEAST_FOR_WIDE;
            choose_by_trial(values, level, tries_wide.then_some(Way::PAYING_WIDE))
        }
    }
}

/// Chooses a `wide` way if a sample says that it pays, and else FSST; but plain values if those prove smaller.
fn choose_by_trial(values: &Trials, level: Level, wide: Option<Way>) -> Result<Way> {
    let way = match wide {
        _ if values.text.len() < LEAST_FOR_TABLE => return Ok(Way::Plain),
        Some(wide) if values.wide_pays(wide)? => wide,
        _ => Way::Fsst(level),
    };
    let coded = values.outline(way)?;
    let is_plain =
        may_be_plain(&coded) && is_plain_smaller(&coded, values.outline(Way::Plain)?.planes);
    Ok(if is_plain { Way::Plain } else { way })
}

/// The first of `choices` with the least `len`. They are measured side by side, on the threads of `values`.
fn smallest<T: Copy + Send>(
    values: &Trials,
    choices: Vec<T>,
    len: impl Fn(T) -> Result<usize> + Sync,
) -> Result<T> {
    let lens = try_map(values.pool, choices, |(), choice| Ok((choice, len(choice)?)))?;
    Ok(lens.into_iter().min_by_key(|&(_, len)| len).expect("there is always a choice").0)
}

/// The bytes of a part that depend on its codec.
fn stored_len(outline: &Outline) -> usize {
    outline.table_len + outline.code_len + PLANE_LEN * outline.planes
}

/// Whether a table has saved so little on the values of a `coded` part that they are compared with plain ones.
fn may_be_plain(coded: &Outline) -> bool {
    stored_len(coded) >= coded.values_len - coded.values_len / 32
}

/// Whether the values of a `coded` part are stored plain instead, where their lengths take `plain_planes`.
pub fn is_plain_smaller(coded: &Outline, plain_planes: usize) -> bool {
    may_be_plain(coded) && coded.values_len + PLANE_LEN * plain_planes <= stored_len(coded)
}
