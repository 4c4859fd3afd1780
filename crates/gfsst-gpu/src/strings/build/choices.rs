//! Chooses the encoding of every part.
//!
//! Each part says what it [needs](Need) next, such as an estimate or a trained table. One set of launches
//! serves all parts that need the same, so the number of waits does not grow with the parts.

use std::sync::Arc;

use bytemuck::Zeroable;
use gfsst_codec::pool::Pool;
use gfsst_core::{Level, Result};
use gfsst_strings::Options;
use gfsst_strings::backend::{
    Choice, Encoder, Repeats, Sampling, Way, least_len_for_fixed_table, rival_len, threads_of,
    try_map, wide_that_pays,
};
use gfsst_strings::format::Table;

use super::download::HostText;
use super::known::{Chosen, Known, Need, untrained};
use super::launch::Launcher;
use super::layout::Guess;
use super::tables::{DeviceTable, Tables};
use crate::driver::Completion;
use crate::train::{ColumnTrainer, SampledColumn};

/// The most bytes of values on the host, unless one part has more. Further parts wait for another round.
const MOST_DOWNLOADED: usize = 256 << 20;
/// The most FSST tables that are trained in one round.
const MOST_TRAINED: usize = 256;

/// The options, and the memory for their tables.
pub struct Chooser {
    options: Options,
    pool: Pool,
    untrained: [Arc<DeviceTable>; 2],
    tables: Tables,
    trainer: ColumnTrainer,
}

impl Chooser {
    pub fn new(done: &Completion, options: &Options) -> Result<Self> {
        let prepared =
            |way: Way| DeviceTable::new(&way.ready_encoder(options).unwrap_or(Encoder::PLAIN));
        Ok(Self {
            options: options.clone(),
            pool: Pool::new(threads_of(options))?,
            untrained: [Way::Plain, Way::Ready(Level::Default)].map(prepared),
            tables: Tables::new(done),
            trainer: ColumnTrainer::new(done.gpu()),
        })
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Queues the encoding of all parts by `choice`, and the download of their sizes. It never waits.
    pub fn queue_fixed(&mut self, launcher: &mut Launcher, choice: Choice) -> Result<Vec<Chosen>> {
        let chosen = vec![untrained(&self.untrained, choice)];
        let (jobs, table_len) = self.tables.jobs(launcher.stream, &chosen)?;
        launcher.cut(jobs[0], least_len_for_fixed_table(&self.options))?;
        if launcher.has_validity() {
            launcher.drop_nulls()?;
        }
        launcher.encode(launcher.most_work(), table_len)?;
        launcher.fetch().map(|()| chosen)
    }

    /// The encoding of a part that the device found too small for the table of a fixed choice.
    pub fn plain(&self) -> Chosen {
        untrained(&self.untrained, Choice { has_dictionary: false, way: Way::Plain })
    }

    /// Chooses for each part, and queues its encoding and the download of its sizes.
    pub fn queue_chosen(&mut self, launcher: &mut Launcher) -> Result<Vec<Chosen>> {
        launcher.cut(Zeroable::zeroed(), 0)?;
        if launcher.has_validity() {
            launcher.wait_for_drafts()?;
            launcher.drop_nulls()?;
        }
        let mut parts: Vec<_> = launcher
            .wait_for_drafts()?
            .iter()
            .map(|&draft| Known::new(draft, self.untrained.clone()))
            .collect();
        loop {
            let mut needs: Vec<_> =
                parts.iter().map(|part| Some(part.need(&self.options))).collect();
            let Some(first) = needs.iter().flatten().min_by_key(|need| need.rank()).cloned() else {
                return Ok(Vec::new());
            };
            needs
                .iter_mut()
                .for_each(|need| drop(need.take_if(|need| need.rank() != first.rank())));
            match first {
                Need::Guess(level) => guess(launcher, &mut parts, &needs, level)?,
                Need::Repeats => {
                    launcher.find_repeats(needs.iter().map(Option::is_some))?;
                    parts
                        .iter_mut()
                        .zip(launcher.wait_for_drafts()?)
                        .for_each(|(part, &draft)| part.draft = draft);
                }
                Need::Fsst { level, .. } => self.train_fsst(launcher, &mut parts, &needs, level)?,
                Need::Wide { .. } => self.train_wide(launcher, &mut parts, &needs)?,
                Need::Codes { .. } => {
                    if let Some(chosen) = self.encode(launcher, &mut parts, needs)? {
                        return Ok(chosen);
                    }
                }
            }
        }
    }

    fn train_fsst(
        &mut self,
        launcher: &Launcher,
        parts: &mut [Known],
        needs: &[Option<Need>],
        level: Level,
    ) -> Result<()> {
        let (mut wanting, mut columns) = (Vec::new(), Vec::new());
        for (part, need) in parts.iter_mut().zip(needs) {
            let &Some(Need::Fsst { has_dictionary, .. }) = need else { continue };
            let values = part.draft.values(has_dictionary);
            let (offsets, rows, input) = (values.offsets, values.count.into(), values.bytes);
            // The offsets have been checked.
            columns.push(SampledColumn { offsets, rows, input, input_len: u64::MAX });
            wanting.push((part, Choice { has_dictionary, way: Way::Fsst(level) }));
        }
        columns.truncate(MOST_TRAINED);
        // SAFETY: the values are lent to the launcher, or in its scratch.
        let tables = unsafe { self.trainer.train(launcher.stream, &columns, level, &self.pool) }?;
        for ((part, choice), table) in wanting.into_iter().zip(tables) {
            part.trained.push(Chosen { choice, table: DeviceTable::new(&Encoder::fsst(table)) });
        }
        Ok(())
    }

    fn train_wide(
        &mut self,
        launcher: &Launcher,
        parts: &mut [Known],
        needs: &[Option<Need>],
    ) -> Result<()> {
        let (mut work, mut len) = (Vec::new(), 0);
        for (part, need) in parts.iter_mut().zip(needs) {
            let Some(Need::Wide { choice, rival }) = need else { continue };
            if len < MOST_DOWNLOADED {
                let values = part.draft.values(choice.has_dictionary);
                len += values.len as usize;
                // SAFETY: as in `train_fsst`.
                let text = unsafe { HostText::download(launcher.stream, values) }?;
                work.push((part, *choice, rival.as_deref(), text));
            }
        }
        try_map(&self.pool, work, |(), (part, choice, rival, text)| {
            train_on_host(part, choice, rival, &text)
        })
        .map(drop)
    }

    /// Encodes all parts, unless the scratch holds what they need. Returns the encodings if they are final.
    fn encode(
        &mut self,
        launcher: &mut Launcher,
        parts: &mut [Known],
        needs: Vec<Option<Need>>,
    ) -> Result<Option<Vec<Chosen>>> {
        let (mut chosen, mut are_final) = (Vec::new(), true);
        for need in needs {
            let Some(Need::Codes { chosen: own, is_final }) = need else { continue };
            chosen.push(own);
            are_final &= is_final;
        }
        if parts.iter().zip(&chosen).all(|(part, own)| part.encoded == Some(own.choice)) {
            return Ok(Some(chosen));
        }
        let (jobs, table_len) = self.tables.jobs(launcher.stream, &chosen)?;
        let work = launcher.assign(&jobs)?;
        launcher.encode(work, table_len)?;
        if are_final {
            return launcher.fetch().map(|()| Some(chosen));
        }
        for ((part, own), draft) in parts.iter_mut().zip(chosen).zip(launcher.wait_for_drafts()?) {
            part.outlines.push((own.choice, own.outline(draft)));
            part.encoded = Some(own.choice);
        }
        Ok(None)
    }
}

fn guess(
    launcher: &mut Launcher,
    parts: &mut [Known],
    needs: &[Option<Need>],
    level: Level,
) -> Result<()> {
    let sampling = |(part, need): (&Known, &Option<Need>)| {
        need.as_ref().map(|_| Sampling::at(part.draft.text.count as usize, level))
    };
    let samplings: Vec<_> = parts.iter().zip(needs).map(sampling).collect();
    launcher.guess(&samplings)?;
    for ((part, sampling), draft) in
        parts.iter_mut().zip(samplings).zip(launcher.wait_for_drafts()?)
    {
        let Guess { rows, values, runs, .. } = draft.guess;
        let [rows, rows_len, runs, values, values_len] =
            [rows.count, rows.len, runs, values.count, values.len].map(|count| count as usize);
        let seen = Repeats { rows, rows_len, runs, values, values_len };
        part.guess = sampling.map(|sampling| sampling.scaled(seen));
    }
    Ok(())
}

/// Trains the table of `choice` on the part's values, which are `text`.
fn train_on_host(
    part: &mut Known,
    choice: Choice,
    rival: Option<&DeviceTable>,
    text: &HostText,
) -> Result<()> {
    let mut sampler = text.sampler();
    let encoder = match rival.map(|rival| &rival.table) {
        Some(Table::Fsst(rival)) => {
            let rival_len = rival_len(&mut text.sampler(), rival.clone())?;
            let wide = wide_that_pays(&mut sampler, rival_len)?;
            part.wide_pays[usize::from(choice.has_dictionary)] = Some(wide.is_some());
            wide
        }
        _ => Some(choice.way.train_wide(&mut sampler)?),
    };
    part.trained
        .extend(encoder.map(|encoder| Chosen { choice, table: DeviceTable::new(&encoder) }));
    Ok(())
}
