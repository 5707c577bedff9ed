//! Finds fields that cost more than they need to, from how they change.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::base::ids::Slot;
use crate::schema::layout::FieldKind;
use crate::storage::catalog::Catalog;
use crate::storage::entity_table::StoredComponent;

/// How a field is wasteful.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WasteKind {
    /// A lossless float changes tick after tick.
    LosslessFloat,
    /// An integer moves by the same step tick after tick.
    Counter,
    /// Strings or collections change tick after tick. No trend predicts their edits.
    BusyCollection,
    /// A value was outside its field's range.
    Clamped,
}

/// One wasteful field.
#[derive(Clone, Debug)]
pub struct Waste {
    /// How it is wasteful.
    pub kind: WasteKind,
    /// The field, as `Type.field`.
    pub field: String,
    /// The clamps, or the changes that came straight after another of the same entity.
    pub count: u64,
    /// The bytes that were sent of it, unless it was clamped.
    pub bytes: Option<u64>,
}

/// A component type's index in the catalog, and a field's in its layout or `None` for its blob.
type FieldKey = (usize, Option<usize>);

/// An entity's field has changed in this many ticks running, the last time by `step`.
#[derive(Default)]
struct Run {
    tick: u64,
    length: u64,
    step: i32,
}

#[derive(Default)]
pub(super) struct WasteDetector {
    runs: FxHashMap<(Slot, FieldKey), Run>,
    /// For each field, its changes within runs, and its longest run.
    suspects: BTreeMap<(WasteKind, FieldKey), (u64, u64)>,
}

impl WasteDetector {
    /// Records that a component changed in the recording's `tick`th tick.
    pub fn changed(
        &mut self,
        catalog: &Catalog,
        slot: Slot,
        stored: &StoredComponent,
        blob: bool,
        tick: u64,
    ) {
        let fields = catalog.components[stored.component].layout.fields.iter();
        let moved = fields.enumerate().filter_map(|(index, field)| {
            let mut steps = stored.steps[field.range()].iter();
            match (field.kind, steps.find(|&&step| step != 0)?) {
                (FieldKind::Float | FieldKind::Double, _) => {
                    Some((WasteKind::LosslessFloat, Some(index), 0))
                }
                (FieldKind::Integer, &step) => Some((WasteKind::Counter, Some(index), step)),
                _ => None,
            }
        });
        for (kind, field, step) in moved.chain(blob.then_some((WasteKind::BusyCollection, None, 0)))
        {
            let key = (stored.component, field);
            let run = self.runs.entry((slot, key)).or_default();
            // A keyframe shows no changes, so one tick may be missing from a run.
            let goes_on = run.length > 0 && tick - run.tick <= 2 && run.step == step;
            let length = if goes_on { run.length + 1 } else { 1 };
            *run = Run { tick, length, step };
            let (count, longest) = self.suspects.entry((kind, key)).or_default();
            (*count, *longest) = (*count + u64::from(goes_on), length.max(*longest));
        }
    }

    /// The fields that kept changing for a second on end: the kind, type, field's name and count.
    pub fn findings<'a>(
        &'a self,
        catalog: &'a Catalog,
    ) -> impl Iterator<Item = (WasteKind, usize, &'a str, u64)> {
        let second = u64::from(catalog.tick_rate).max(4);
        let lasting = self.suspects.iter().filter(move |(_, run)| run.1 >= second);
        lasting.map(|(&(kind, (component, field)), &(count, _))| {
            let fields = &catalog.components[component].layout.fields;
            let name = field.map_or("..", |field| &fields[field].path);
            (kind, component, name, count)
        })
    }
}
