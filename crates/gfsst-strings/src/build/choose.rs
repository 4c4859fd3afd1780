//! Chooses a part's encoding, for every backend.
//!
//! Every choice is made on integers that follow from the rows alone, so it is the same on any
//! machine and any number of threads.

use super::distinct::Repeats;
use super::scripts::NearRepeats;
use super::way::Way;
use crate::part::Outline;
use crate::part::lengths::PLANE_LEN;
use crate::{Codec, Level, Options};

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

/// Edits make rows slower to read, so they are chosen only if a sample says that they save one byte in this many.
pub const WORTH_EDITING: usize = 8;
/// Level best also tries them if they are said to save one in this many, and keeps them if they do.
const WORTH_TRYING_EDITS: usize = 32;
/// Below level best, a packing is chosen if its sample has no words and it saves one byte in this many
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

/// What a backend finds out about a part's rows, when a choice depends on it.
///
/// A backend that works on many parts at once can fail with the question, answer it for all of them,
/// and choose again.
pub trait Facts: Sync {
    /// A failure, or a question that the backend has yet to answer.
    type Error;

    /// How many values there are, and their bytes.
    fn values(&self, has_dictionary: bool) -> (usize, usize);

    /// The repeats as estimated by the [`Sampling`](super::estimate::Sampling) of `level`.
    fn estimate(&self, level: Level) -> Result<Repeats, Self::Error>;

    /// Makes the dictionary, which may have about `expected` values.
    fn repeats(&self, expected: usize) -> Result<Repeats, Self::Error>;

    /// Whether the wide table of `choice` [pays](super::way::wide_pays).
    fn wide_pays(&self, choice: Choice) -> Result<bool, Self::Error>;

    /// What a sample says of storing the values as edits, or `None` if that cannot pay.
    fn near_repeats(&self, has_dictionary: bool) -> Result<Option<NearRepeats>, Self::Error>;

    /// The bytes that the values are expected to take when packed, if a sample gives a packing for `level`.
    fn packed_len(&self, has_dictionary: bool, level: Level) -> Result<Option<usize>, Self::Error>;

    /// What [`rival_len`](super::way::rival_len) gives.
    fn rival_len(&self, has_dictionary: bool) -> Result<usize, Self::Error>;

    /// The part's counts and sizes if it were encoded by `choice`.
    fn outline(&self, choice: Choice) -> Result<Outline, Self::Error>;

    /// The results of `work` on each of `jobs`.
    fn each<J: Send, T: Send>(
        &self,
        jobs: Vec<J>,
        work: impl Fn(J) -> Result<T, Self::Error> + Sync,
    ) -> Result<Vec<T>, Self::Error> {
        jobs.into_iter().map(work).collect()
    }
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

/// The encoding of the part that `facts` are about.
pub fn choose<F: Facts>(facts: &F, options: &Options) -> Result<Choice, F::Error> {
    let has_dictionary = needs_dictionary(facts, options)?;
    let choice = choose_codec(facts, has_dictionary, options, options.level)?;
    // Edits make a repeated value cheap too, so the map may no longer pay. Level best has tried both.
    if has_dictionary
        && options.dictionary.is_none()
        && choice.way == Way::Edits(Level::Default)
        && options.codec.is_none()
    {
        let (near, repeats) = (facts.near_repeats(true)?, facts.repeats(0)?);
        let pays = |near: NearRepeats| repeats.save_one_in_edits(WORTH_KEEPING, near.edited_len);
        return Ok(Choice { has_dictionary: near.is_none_or(pays), ..choice });
    }
    Ok(choice)
}

fn needs_dictionary<F: Facts>(facts: &F, options: &Options) -> Result<bool, F::Error> {
    let is_best = options.level == Level::Best;
    let mut expected = 0;
    if options.dictionary == Some(false) || facts.values(false).0 < 2 {
        return Ok(false);
    } else if options.dictionary.is_none() && !is_best {
        let estimate = facts.estimate(options.level)?;
        if !estimate.save_one_in(WORTH_COUNTING) {
            return Ok(false);
        }
        expected = estimate.values;
    }
    let repeats = facts.repeats(expected)?;
    let could_save = (repeats.rows_len + repeats.rows) - (repeats.values_len + repeats.values);
    Ok(match options.dictionary {
        _ if repeats.values == repeats.rows => false,
        Some(_) => true,
        None if !is_best => repeats.save_one_in(WORTH_KEEPING),
        None if could_save <= repeats.map_shape().len + repeats.rows_len / 256 => false,
        None if repeats.save_one_in(2) => true,
        None => {
            // The default level's tables are enough to tell which way is smaller.
            let lens = facts.each(vec![false, true], |has_dictionary| {
                let choice = choose_codec(facts, has_dictionary, options, Level::Default)?;
                Ok(facts.outline(choice)?.record_len())
            })?;
            lens[1] < lens[0]
        }
    })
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
fn choose_codec<F: Facts>(
    facts: &F,
    has_dictionary: bool,
    options: &Options,
    level: Level,
) -> Result<Choice, F::Error> {
    let own_codes = || choose_way(facts, has_dictionary, options, level);
    let choice = |way| Choice { has_dictionary, way };
    let (_, len) = facts.values(has_dictionary);
    if options.has_quick_rows || options.codec.is_some() || len < LEAST_FOR_TABLE {
        return own_codes();
    }
    let tries_edits = level != Level::Fast && len >= LEAST_FOR_WIDE;
    let near = if tries_edits { facts.near_repeats(has_dictionary)? } else { None };
    let packed_len = facts.packed_len(has_dictionary, level)?;
    let edits_pay = near.is_some_and(|near| near.save_one_in(WORTH_EDITING));

    if level == Level::Best {
        let mut choices = if edits_pay { vec![] } else { vec![own_codes()?] };
        choices.extend(packed_len.map(|_| choice(Way::Packed)));
        if near.is_some_and(|near| near.save_one_in(WORTH_TRYING_EDITS)) {
            choices.push(choice(Way::Edits(level)));
        }
        let lens = facts.each(choices, |choice| {
            let len = facts.outline(choice)?.record_len();
            let is_slow = choice.way == Way::Edits(level);
            Ok((choice, if is_slow { len + len / WORTH_TRYING_EDITS } else { len }))
        })?;
        return Ok(lens.into_iter().min_by_key(|&(_, len)| len).expect("there is always a way").0);
    }
    if edits_pay
        && near.zip(packed_len).is_none_or(|(near, packed_len)| near.edited_len < packed_len)
    {
        return Ok(choice(Way::Edits(level)));
    }
    if let Some(packed_len) = packed_len {
        let rival_len = facts.rival_len(has_dictionary)?;
        if packed_len < rival_len - rival_len / WORTH_PACKING {
            return Ok(choice(Way::Packed));
        }
    }
    if edits_pay { Ok(choice(Way::Edits(level))) } else { own_codes() }
}

fn choose_way<F: Facts>(
    facts: &F,
    has_dictionary: bool,
    options: &Options,
    level: Level,
) -> Result<Choice, F::Error> {
    let choice = |way| Choice { has_dictionary, way };
    let (_, len) = facts.values(has_dictionary);
    let first_smallest = |ways: Vec<Way>| {
        let lens = facts.each(ways, |way| Ok((way, stored_len(&facts.outline(choice(way))?))))?;
        Ok(lens.into_iter().min_by_key(|&(_, len)| len).expect("there is always a way").0)
    };
    Ok(choice(match given_way(options, level) {
        Some(way @ Way::Ready(_)) if fixed_choice(options).is_some() => {
            if len < least_len_for_fixed_table(options) { Way::Plain } else { way }
        }
        Some(way @ Way::Ready(_)) if len < SURE_TO_REPAY * options.wide_table_len => {
            let may_repay = len > options.wide_table_len;
            if level != Level::Best {
                return Ok(choice(choose_by_trial(
                    facts,
                    has_dictionary,
                    level,
                    may_repay.then_some(way),
                )?));
            }
            let mut ways = vec![Way::Plain];
            ways.extend((len >= LEAST_FOR_TABLE).then_some(Way::Fsst(level)));
            ways.extend(may_repay.then_some(way));
            first_smallest(ways)?
        }
        Some(way) => way,
        None if len < LEAST_FOR_TABLE => Way::Plain,
        None if level == Level::Best => {
            // A table with fewer bytes of codes may have more of lengths, so no level is sure to win.
            let fsst = [Level::Default, level].map(Way::Fsst);
            first_smallest(vec![Way::Plain, fsst[0], fsst[1], Way::BestWide])?
        }
        None => {
            let tries_wide = level != Level::Fast && len >= LEAST_FOR_WIDE;
            choose_by_trial(facts, has_dictionary, level, tries_wide.then_some(Way::PAYING_WIDE))?
        }
    }))
}

/// Chooses a `wide` way if a sample says that it pays, and else FSST; but plain values if those prove smaller.
fn choose_by_trial<F: Facts>(
    facts: &F,
    has_dictionary: bool,
    level: Level,
    wide: Option<Way>,
) -> Result<Way, F::Error> {
    let choice = |way| Choice { has_dictionary, way };
    let (_, len) = facts.values(has_dictionary);
    let way = match wide {
        _ if len < LEAST_FOR_TABLE => return Ok(Way::Plain),
        Some(wide) if facts.wide_pays(choice(wide))? => wide,
        _ => Way::Fsst(level),
    };
    let coded = facts.outline(choice(way))?;
    let is_plain =
        may_be_plain(&coded) && is_plain_smaller(&coded, facts.outline(choice(Way::Plain))?.planes);
    Ok(if is_plain { Way::Plain } else { way })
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
