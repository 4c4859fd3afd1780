//! The order of the steps that build a column on the device.
//!
//! Kernels make the choices, each part for itself, and a step that a part does not need passes it by.
//! The host waits once to learn how large the parts are, which sizes the scratch, and once to learn
//! how large they have become.

use bytemuck::Zeroable;
use gfsst_core::{Level, Result};
use gfsst_strings::backend::{
    LEAST_FOR_WIDE, SURE_TO_REPAY, codec_of, dictionary_of, fixed_choice, has_quick_rows,
    least_len_for_fixed_table, level_of,
};
use gfsst_strings::{Codec, Options};

use super::launch::Launcher;
use super::layout::{
    ALWAYS, Draft, IF_IT_PAYS, Job, NEVER, Rules, STAGE_CHOSEN, STAGE_FSST, STAGE_OPEN, STAGE_WIDE,
};
use super::shapes::{self, layout::SHAPE_NONE};

/// How far the sizes of the parts have come, when all steps have been queued.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    /// Their download is queued.
    Queued,
    /// The host has waited for them.
    Arrived,
    /// It has, but then had some parts encoded again. The download of the new sizes is queued.
    QueuedAgain,
}

/// What `options` leave to the kernels. `ready` is the job of their wide table, if they have one.
pub fn rules_of(options: &Options, ready: Option<Job>) -> Rules {
    let is_fast = level_of(options) == Level::Fast;
    let ready_len = ready.map_or(0, |job| job.saved_len as usize);
    let (least_len_for_job, stage) = match (codec_of(options), ready) {
        _ if fixed_choice(options).is_some() => (least_len_for_fixed_table(options), STAGE_CHOSEN),
        (_, Some(_)) => (SURE_TO_REPAY * ready_len, STAGE_OPEN),
        (None, _) => (usize::MAX, STAGE_OPEN),
        (Some(Codec::Wide | Codec::Edits), _) => (usize::MAX, STAGE_WIDE),
        (Some(Codec::Fsst), _) => (usize::MAX, STAGE_FSST),
        (Some(_), _) => (usize::MAX, STAGE_CHOSEN),
    };
    let least_len_for_trial = match ready {
        Some(_) => ready_len + 1,
        None if is_fast => usize::MAX,
        None => LEAST_FOR_WIDE,
    };
    let dictionary =
        dictionary_of(options).map_or(IF_IT_PAYS, |is| if is { ALWAYS } else { NEVER });
    Rules {
        job: ready.unwrap_or(Zeroable::zeroed()),
        least_len_for_job: least_len_for_job as u32,
        least_len_for_trial: least_len_for_trial as u32,
        stage: stage as u32,
        dictionary: dictionary as u32,
        is_fast: is_fast.into(),
        may_compact: (!has_quick_rows(options)).into(),
        unused: 0,
        shape: shapes::rule_of(options) as u32,
    }
}

/// Queues the encoding of all parts under rules that leave no choice. It never waits, so its scratch
/// is for all of the rows' buffer.
pub fn queue_fixed(launcher: &mut Launcher) -> Result<Progress> {
    launcher.cut()?;
    if launcher.has_validity() {
        launcher.drop_nulls()?;
    }
    launcher.encode()?;
    launcher.fetch().map(|()| Progress::Queued)
}

/// Queues the choice of each part's encoding, the training of its table, and its encoding.
pub fn queue_chosen(launcher: &mut Launcher, rules: &Rules) -> Result<Progress> {
    let may_have_dictionary = queue_dictionaries(launcher, rules)?;
    let lens = launcher.drafts()?.iter().map(|draft| draft.text.len);
    let Some((shortest, longest)) = lens.clone().min().zip(lens.max()) else {
        return Ok(Progress::Arrived);
    };
    // A dictionary may leave a part too short for the options' wide table.
    let all_take_job = shortest >= rules.least_len_for_job && !may_have_dictionary;
    let stage = if all_take_job { STAGE_CHOSEN } else { rules.stage as usize };
    let tries_wide = stage == STAGE_OPEN && longest >= rules.least_len_for_trial;

    launcher.choose_values(stage == STAGE_OPEN || stage == STAGE_FSST)?;
    let may_reshape = rules.shape as usize != SHAPE_NONE;
    if may_reshape {
        launcher.sample_shapes()?;
    }
    if stage == STAGE_OPEN {
        launcher.train_fsst(Level::Fast)?;
    }
    if tries_wide || (may_reshape && stage == STAGE_OPEN) {
        launcher.try_rival()?;
    }
    if may_reshape {
        launcher.reshape()?;
    }
    if may_have_dictionary && rules.may_compact != 0 {
        launcher.measure_maps()?;
    }
    if stage == STAGE_WIDE || (tries_wide && rules.job.table == 0) {
        launcher.train_wide(launcher.coded_len(longest as usize))?;
    }
    if tries_wide {
        launcher.try_wide()?;
    }
    if stage == STAGE_OPEN || stage == STAGE_FSST {
        launcher.choose_table()?;
        match (rules.is_fast != 0, stage) {
            // The rival's table is the one of this level.
            (true, STAGE_OPEN) => {}
            (true, _) => launcher.train_fsst(Level::Fast)?,
            (false, _) => launcher.train_fsst(Level::Default)?,
        }
    }
    launcher.assign_work()?;
    launcher.encode()?;
    if stage != STAGE_OPEN {
        return launcher.fetch().map(|()| Progress::Queued);
    }

    // Only the codes show for sure that a table has not paid. That is rare, so it gets no step above.
    if !launcher.wait_for_drafts()?.iter().any(Draft::is_better_plain) {
        return Ok(Progress::Arrived);
    }
    launcher.make_plain(Draft::is_better_plain)?;
    launcher.assign_work()?;
    launcher.encode()?;
    launcher.fetch().map(|()| Progress::QueuedAgain)
}

/// Cuts the parts, waits for their sizes, and queues their dictionaries. Returns whether any may have one.
fn queue_dictionaries(launcher: &mut Launcher, rules: &Rules) -> Result<bool> {
    let rule = rules.dictionary as usize;
    let plan = |launcher: &mut Launcher| match rule {
        NEVER => Ok(()),
        _ => launcher.plan_dictionaries(rule == IF_IT_PAYS),
    };
    launcher.cut()?;
    // Dropping nulls needs scratch too, so the wait must come before it. The host then cannot know
    // which parts want a dictionary, and provides for all.
    let is_wanted = if launcher.has_validity() {
        launcher.wait_for_drafts()?;
        launcher.drop_nulls()?;
        plan(launcher)?;
        rule != NEVER
    } else {
        plan(launcher)?;
        launcher.wait_for_drafts()?.iter().any(|draft| draft.wants_dictionary != 0)
    };
    if is_wanted {
        launcher.find_repeats()?;
    }
    Ok(is_wanted)
}
