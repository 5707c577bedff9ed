//! The settings for interest management: where entities are, and how far players see.

use std::fmt;
use std::sync::Arc;

use crate::schema::bridge::Bridge;
use crate::schema::dynamic::{Definition, DefinitionError, type_of};
use crate::schema::lanes::LaneSource;
use crate::schema::layout::{FieldKind, Layout};
use crate::schema::{Identify, Identity, Replicate, widen};

type Locate = dyn Fn(&[i32], &[u8]) -> [f32; 3] + Send + Sync;

/// Gives entities a place, so that a guest is sent near ones first and far ones not at all.
///
/// A player looks out from the entities that it owns, or from a viewpoint that the host sets. It
/// keeps its last viewpoint when it has neither, and before its first it sees no placed entity. A
/// child is wherever its topmost parent is. An entity without the component is seen from anywhere.
#[derive(Clone)]
#[must_use]
pub struct Interest {
    pub(crate) component: Identity,
    pub(crate) locate: Arc<Locate>,
    pub(crate) radius: Option<(f32, f32)>,
    full_rate: Option<f32>,
}

impl Interest {
    /// Entities are where `place` says their component `T` is. A flat world gives 0 for one axis.
    pub fn by<T: Replicate>(place: impl Fn(&T) -> [f32; 3] + Send + Sync + 'static) -> Self {
        let locate =
            move |lanes: &[i32], blob: &[u8]| place(&LaneSource::new(lanes, &[], blob).read());
        Self::new(Identity::of::<T>(), Arc::new(locate))
    }

    /// Entities are where a field of this component says. It holds two or three floats.
    pub fn by_field(component: &Definition, field: &str) -> Result<Self, DefinitionError> {
        let groups = Layout::of(type_of(component)).fields;
        let place = match &Vec::from_iter(groups.iter().filter(|it| it.is_within(field)))[..] {
            groups if groups.iter().any(|it| it.tagged) => Vec::new(),
            groups => (groups.iter())
                .flat_map(|it| {
                    let width = 1 + usize::from(it.kind == FieldKind::Double);
                    it.range().step_by(width).map(|lane| (lane, it.kind))
                })
                .collect(),
        };
        let is_float = |kind| {
            matches!(
                kind,
                FieldKind::Float | FieldKind::Double | FieldKind::Scaled(_)
            )
        };
        if !(2..=3).contains(&place.len()) || !place.iter().all(|it| is_float(it.1)) {
            let problem = "a place must be a field of two or three floats";
            return Err(DefinitionError::new(component.name(), Some(field), problem));
        }
        let locate = move |lanes: &[i32], _: &[u8]| {
            std::array::from_fn(|axis| match place.get(axis) {
                Some(&(at, FieldKind::Scaled(scale))) => scale.value(lanes[at].into()) as f32,
                Some(&(at, FieldKind::Double)) => {
                    f64::from_bits(widen(lanes[at], lanes[at + 1]) as u64) as f32
                }
                Some(&(at, _)) => f32::from_bits(lanes[at] as u32),
                None => 0.0,
            })
        };
        Ok(Self::new(component.identity(), Arc::new(locate)))
    }

    fn new(component: Identity, locate: Arc<Locate>) -> Self {
        Self {
            component,
            locate,
            radius: None,
            full_rate: None,
        }
    }

    /// A guest holds everything within `enter` and nothing beyond `leave`. Between the two nothing
    /// flickers, and the wider that gap, the less work for the host. Without this call a guest
    /// holds everything, and distance only sets priority.
    pub fn radius(mut self, enter: f32, leave: f32) -> Self {
        self.radius = Some((enter, leave));
        self
    }

    /// Changes beyond this distance are sent half as often. The default is half of the entering
    /// [`radius`](Self::radius). Entities with a `tolerance` are exempt.
    pub fn full_rate_within(mut self, distance: f32) -> Self {
        self.full_rate = Some(distance);
        self
    }

    /// The same, in a session whose version of the component may need a `bridge`.
    pub(super) fn through(mut self, bridge: Option<Arc<Bridge>>) -> Self {
        if let Some(bridge) = bridge {
            let locate = self.locate;
            self.locate = Arc::new(move |lanes, blob| {
                let (lanes, blob) = bridge.own_row(lanes, blob);
                locate(&lanes, blob.as_bytes())
            });
        }
        self
    }

    pub(crate) fn radii(&self) -> Option<Radii> {
        let (enter, leave) = self.radius?;
        let slack = (leave - enter) / 5.0;
        let full_rate = self.full_rate.unwrap_or(enter / 2.0) + 2.0 * slack;
        Some(Radii {
            enter: enter + 2.0 * slack,
            leave: leave - 2.0 * slack,
            full_rate,
            slack,
        })
    }
}

impl fmt::Debug for Interest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Interest")
            .field("by", &self.component.name)
            .field("radius", &self.radius)
            .finish_non_exhaustive()
    }
}

/// The radii as the host applies them. It updates the indexed position of an entity or a viewpoint
/// only once that is `slack` from the true one, so each radius allows for two such errors.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Radii {
    pub enter: f32,
    pub leave: f32,
    pub full_rate: f32,
    pub slack: f32,
}
