//! Checks that a member is shown no effect twice, none that it may not see, and none for good that
//! did not happen.

use std::collections::BTreeMap;
use std::mem;

use muster::{Effect, EffectId, Session};

use super::{Checked, Identity, ValueLog, require};
use crate::sim::scenario::game::{Flash, Tag};
use crate::sim::scenario::recipe::Recipe;

/// How many flashes hosts have raised on each entity, by its tag.
#[derive(Default)]
pub struct RaisedEffects(BTreeMap<u64, u32>);

impl RaisedEffects {
    pub fn add(&mut self, flashes: &[Flash]) {
        (flashes.iter()).for_each(|Flash(Tag(tag))| *self.0.entry(*tag).or_default() += 1);
    }
}

#[derive(Default)]
pub struct ShownEffects {
    /// Those that have not been withdrawn. Ones from an earlier link have no tag: its host never
    /// said whether they happened.
    standing: BTreeMap<EffectId, Option<Tag>>,
    /// Those from before the last [`settle`](Self::settle). A host that hitches may be slow to deny one.
    earlier: BTreeMap<EffectId, Option<Tag>>,
}

impl ShownEffects {
    pub fn relink(&mut self) {
        self.standing.values_mut().for_each(|tag| *tag = None);
    }

    pub fn read(
        &mut self,
        session: &mut Session,
        viewer: Identity,
        (past, recipe): (&ValueLog, &Recipe),
    ) -> Checked {
        while let Some(news) = session.next_effect() {
            match news {
                Effect::Shown {
                    id,
                    entity,
                    effect: Flash(tag),
                } => {
                    let is_new = self.standing.insert(id, Some(tag)).is_none();
                    require!(Order, is_new, "was shown {id:?} twice");
                    let is_secret = past.was_never_shown((entity, tag), viewer, recipe);
                    require!(
                        Secrecy,
                        !is_secret,
                        "was shown an effect of {entity}, which it may not see"
                    );
                }
                Effect::Withdrawn(id) => {
                    let was_shown = (self.standing.remove(&id))
                        .or_else(|| self.earlier.remove(&id))
                        .is_some();
                    require!(
                        Order,
                        was_shown,
                        "had {id:?} withdrawn, and was never shown it"
                    );
                }
            }
        }
        Ok(())
    }

    /// Once all is quiet, no more may stand than were raised.
    pub fn check(&self, raised: &RaisedEffects) -> Checked {
        let mut counts = BTreeMap::<u64, u32>::new();
        (self.standing.values().flatten()).for_each(|tag| *counts.entry(tag.0).or_default() += 1);
        for (tag, shown) in counts {
            let raised = raised.0.get(&tag).copied().unwrap_or(0);
            require!(
                Order,
                shown <= raised,
                "was shown {shown} effects of an entity that had {raised}"
            );
        }
        Ok(())
    }

    /// Everyone has agreed for a while, so the counts can start afresh.
    pub fn settle(&mut self) {
        self.earlier = mem::take(&mut self.standing);
    }
}
