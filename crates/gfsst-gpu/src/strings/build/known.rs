//! What the host knows of a part, and what it needs next to choose an encoding.
//!
//! The CPU's code for choosing asks one question after another. Here it fails with the first that has
//! no answer yet, and runs again once there is one.

use std::sync::Arc;

use gfsst_core::Level;
use gfsst_strings::Options;
use gfsst_strings::backend::{Choice, Facts, NearRepeats, Repeats, Sizes, Way, choose};
use gfsst_strings::format::{Extremes, Outline};

use super::layout::{Draft, FIRSTS, PLANES, RUNS, ValuePrefix};
use super::tables::DeviceTable;

/// An encoding, with its table.
#[derive(Clone)]
pub struct Chosen {
    pub choice: Choice,
    pub table: Arc<DeviceTable>,
}

impl Chosen {
    /// The outline of `draft`, which has been encoded like this.
    pub fn outline(&self, draft: &Draft) -> Outline {
        let Choice { has_dictionary, way } = self.choice;
        let sizes = Sizes {
            codec: way.codec(),
            values: draft.values(has_dictionary).count as usize,
            values_len: draft.values(has_dictionary).len as usize,
            table_len: self.table.saved_len,
            code_len: draft.code_len as usize,
            planes: draft.tallies[PLANES].count as usize,
        };
        sizes.outline(draft.rows as usize, has_dictionary.then(|| repeats_of(draft)))
    }

    /// The same with the bounds, which play no part in choosing an encoding.
    pub fn outline_with_bounds(&self, draft: &Draft) -> Outline {
        let mut extremes = Extremes::default();
        extremes
            .add((draft.text.count > 0).then(|| draft.extremes.each_ref().map(ValuePrefix::bytes)));
        self.outline(draft).with_bounds(&extremes)
    }
}

impl ValuePrefix {
    fn bytes(&self) -> &[u8] {
        &bytemuck::bytes_of(&self.words)[..self.len as usize]
    }
}

fn repeats_of(Draft { text, tallies, .. }: &Draft) -> Repeats {
    let counts =
        [text.count, text.len, tallies[RUNS].count, tallies[FIRSTS].count, tallies[FIRSTS].len];
    let [rows, rows_len, runs, values, values_len] = counts.map(|count| count as usize);
    Repeats { rows, rows_len, runs, values, values_len }
}

/// What a part needs next.
#[derive(Clone)]
pub enum Need {
    Guess(Level),
    Repeats,
    Fsst {
        has_dictionary: bool,
        level: Level,
    },
    /// A wide table. If there is a `rival` FSST table, it is used only if it clearly beats that.
    Wide {
        choice: Choice,
        rival: Option<Arc<DeviceTable>>,
    },
    /// To be encoded: as the final choice, or as a trial to learn the size.
    Codes {
        chosen: Chosen,
        is_final: bool,
    },
}

impl Need {
    /// The order in which needs are met. Those of equal rank are met together.
    pub fn rank(&self) -> (u8, u8) {
        match *self {
            Self::Guess(_) => (0, 0),
            Self::Repeats => (1, 0),
            Self::Fsst { level, .. } => (2, level as u8),
            Self::Wide { .. } => (3, 0),
            Self::Codes { .. } => (4, 0),
        }
    }
}

/// What is known of a part.
pub struct Known {
    pub draft: Draft,
    pub guess: Option<Repeats>,
    /// Without a dictionary, and with one.
    pub wide_pays: [Option<bool>; 2],
    pub trained: Vec<Chosen>,
    pub outlines: Vec<(Choice, Outline)>,
    /// The choice whose codes are in the scratch now.
    pub encoded: Option<Choice>,
    /// The tables of plain values and of the options.
    untrained: [Arc<DeviceTable>; 2],
}

impl Known {
    pub fn new(draft: Draft, untrained: [Arc<DeviceTable>; 2]) -> Self {
        Self {
            draft,
            guess: None,
            wide_pays: [None; 2],
            trained: Vec::new(),
            outlines: Vec::new(),
            encoded: None,
            untrained,
        }
    }

    fn chosen(&self, choice: Choice) -> Result<Chosen, Need> {
        let trained = self.trained.iter().find(|trained| trained.choice == choice);
        match (trained, choice.way) {
            (Some(trained), _) => Ok(trained.clone()),
            (None, Way::Plain | Way::Ready(_)) => Ok(untrained(&self.untrained, choice)),
            (None, Way::Fsst(level)) => {
                Err(Need::Fsst { has_dictionary: choice.has_dictionary, level })
            }
            (None, _) => Err(Need::Wide { choice, rival: None }),
        }
    }

    pub fn need(&self, options: &Options) -> Need {
        let chosen = choose(self, options).and_then(|choice| self.chosen(choice));
        chosen.map_or_else(|need| need, |chosen| Need::Codes { chosen, is_final: true })
    }
}

pub fn untrained(tables: &[Arc<DeviceTable>; 2], choice: Choice) -> Chosen {
    Chosen { choice, table: tables[usize::from(choice.way != Way::Plain)].clone() }
}

impl Facts for Known {
    type Error = Need;

    fn values(&self, has_dictionary: bool) -> (usize, usize) {
        let values = self.draft.values(has_dictionary);
        (values.count as usize, values.len as usize)
    }

    fn estimate(&self, level: Level) -> Result<Repeats, Need> {
        self.guess.ok_or(Need::Guess(level))
    }

    fn repeats(&self, _: usize) -> Result<Repeats, Need> {
        (self.draft.wants_dictionary != 0).then(|| repeats_of(&self.draft)).ok_or(Need::Repeats)
    }

    fn near_repeats(&self, _: bool) -> Result<Option<NearRepeats>, Need> {
        Ok(None)
    }

    fn packed_len(&self, _: bool) -> Result<Option<usize>, Need> {
        Ok(None)
    }

    fn rival_len(&self, has_dictionary: bool) -> Result<usize, Need> {
        Ok(self.values(has_dictionary).1)
    }

    fn wide_pays(&self, has_dictionary: bool) -> Result<bool, Need> {
        if let Some(pays) = self.wide_pays[usize::from(has_dictionary)] {
            return Ok(pays);
        }
        let rival = self.chosen(Choice { has_dictionary, way: Way::Fsst(Way::RIVAL_LEVEL) })?;
        let choice = Choice { has_dictionary, way: Way::PAYING_WIDE };
        Err(Need::Wide { choice, rival: Some(rival.table) })
    }

    fn outline(&self, choice: Choice) -> Result<Outline, Need> {
        match self.outlines.iter().find(|(known, _)| *known == choice) {
            Some((_, outline)) => Ok(outline.clone()),
            None => Err(Need::Codes { chosen: self.chosen(choice)?, is_final: false }),
        }
    }
}
