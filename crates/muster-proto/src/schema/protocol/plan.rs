//! Works out once how each of a component's fields is predicted and encoded on the wire.

use super::sharing::AudienceMask;
use crate::schema::layout::{Field, FieldKind, Layout};
use crate::schema::quantise::{Scale, Span};
use crate::schema::rotation::SmallestThree;

/// Numbers a field across the whole protocol, for the statistics of bytes by field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FieldId(pub u32);

/// The fraction bits of a [`Rate`]'s factor.
pub(crate) const RATE_BITS: u32 = 20;

/// A field's `rate` sibling. Each tick the field moves by the sibling's lanes times `factor`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rate {
    pub at: usize,
    pub factor: i64,
}

/// How a field's next value is predicted from its baseline. Only the error is sent.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Predictor {
    /// It stays as it was.
    Hold,
    /// Linear extrapolation from its last two values.
    Trend,
    /// Integration of its `rate` sibling.
    Rate(Rate),
    /// Extrapolation of a rotation from its last two values.
    Rotation(SmallestThree),
}

/// Where a field's lanes are in a row, and which audience is sent them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FieldLanes {
    pub at: usize,
    pub lanes: usize,
    pub audience: AudienceMask,
    pub field: FieldId,
}

impl FieldLanes {
    #[inline]
    pub fn range(&self) -> std::ops::Range<usize> {
        self.at..self.at + self.lanes
    }
}

/// A field that is sent exactly.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ExactField {
    pub place: FieldLanes,
    pub span: Span,
    pub model: Predictor,
}

/// The sibling field that is a curve's slope.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slope {
    pub at: usize,
    pub scale: Scale,
    /// The curve's steps per tick for each unit of the sibling.
    pub per_tick: f64,
}

/// The form of a [`Curve`].
#[derive(Clone, Copy, Debug)]
pub(crate) enum CurveKind {
    /// The extra lanes are the slope.
    Line(Scale),
    /// The extra lanes are the change of the slope.
    Parabola(Scale, Slope),
    /// The extra lanes are the spin.
    Spin(SmallestThree),
}

/// A field that is sent as a curve. Its own lanes hold the value at the curve's start. After the
/// component's lanes come its *extra* ones: its coefficients, then the tick at which it starts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Curve {
    pub place: FieldLanes,
    pub path: CurveKind,
    pub extra: usize,
    /// The greatest squared distance in steps, or the least dot product of two rotations.
    pub limit: f64,
}

impl Curve {
    /// How many coefficients it has.
    #[inline]
    pub fn axes(&self) -> usize {
        self.place.lanes.min(3)
    }

    /// The lane that holds the low bits of the tick at which it starts.
    #[inline]
    pub fn anchor(&self) -> usize {
        self.extra + self.axes()
    }
}

/// How lanes are written in a spawn, which has no baseline.
#[derive(Clone, Copy, Debug)]
pub(crate) enum SpawnEncoding {
    Lanes(Span),
    Rotation(SmallestThree),
    /// The tick at which a curve starts.
    Anchor,
}

/// Lanes that a spawn either writes in full or copies from the spawn before it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SpawnField {
    pub place: FieldLanes,
    pub form: SpawnEncoding,
}

impl SpawnField {
    /// The most bits that it usually takes.
    pub fn max_bits(&self) -> usize {
        1 + match self.form {
            SpawnEncoding::Lanes(span) => self.place.lanes * span.max_bits(),
            SpawnEncoding::Rotation(codec) => 2 + 3 * codec.bits as usize,
            SpawnEncoding::Anchor => 21,
        }
    }
}

/// How a row of lanes is encoded: one component's, or a whole entity's.
#[derive(Clone, Debug, Default)]
pub(crate) struct Plan {
    pub lanes: usize,
    /// The exact fields that are expected to stay as they are.
    pub held: Vec<ExactField>,
    /// Each lane of `held`, with its audience. Only a whole entity's plan has these.
    pub held_lanes: Vec<(usize, AudienceMask)>,
    /// The other exact fields. A rate comes before the field that it moves.
    pub moving: Vec<ExactField>,
    pub curves: Vec<Curve>,
    /// All lanes, in the order in which a spawn writes them.
    pub spawn_fields: Vec<SpawnField>,
}

/// Makes the plans of one component.
pub(super) struct Planner<'a> {
    pub layout: &'a Layout,
    pub audience: AudienceMask,
    pub first_field: FieldId,
    pub tick_rate: u32,
}

impl Planner<'_> {
    /// The plan in which fields with a tolerance are curves if `smooth`, and otherwise exact.
    pub fn plan(&self, smooth: bool) -> Plan {
        let fields = &self.layout.fields;
        let mut plan = Plan {
            lanes: self.layout.lanes,
            ..Plan::default()
        };
        let mut curved = vec![false; fields.len()];
        for (index, field) in fields.iter().enumerate() {
            let form = match field.kind {
                FieldKind::Rotation(codec) => SpawnEncoding::Rotation(codec),
                _ => SpawnEncoding::Lanes(field.span),
            };
            let mut add = |place, form| plan.spawn_fields.push(SpawnField { place, form });
            add(self.place(index), form);
            if let Some(curve) = self.curve(index, plan.lanes).filter(|_| smooth) {
                let extra = |at, lanes| FieldLanes {
                    at,
                    lanes,
                    ..curve.place
                };
                add(
                    extra(curve.extra, curve.axes()),
                    SpawnEncoding::Lanes(Span::FULL),
                );
                add(extra(curve.anchor(), 1), SpawnEncoding::Anchor);
                plan.lanes = curve.anchor() + 1;
                plan.curves.push(curve);
                curved[index] = true;
                field.rate.into_iter().for_each(|rate| curved[rate] = true);
            }
        }
        let mut order: Vec<usize> = (0..fields.len()).filter(|&index| !curved[index]).collect();
        let rates = |index| {
            std::iter::successors(Some(index), |&i: &usize| fields[i].rate).take(fields.len())
        };
        // Fields with a rate go first: they reveal how much time has passed, which improves the
        // prediction of the rest.
        let is_plain =
            |index| rates(index).count() == 1 && fields.iter().all(|it| it.rate != Some(index));
        order.sort_by_key(|&index| (is_plain(index), rates(index).count()));
        let exact = order.into_iter().map(|index| self.exact(index, &curved));
        (plan.held, plan.moving) = exact.partition(|exact| matches!(exact.model, Predictor::Hold));
        plan
    }

    /// Adds a last lane for the tick at which a component with a `max_rate` was sampled.
    pub fn add_sample_tick(&self, plan: &mut Plan) {
        let place = FieldLanes {
            at: plan.lanes,
            lanes: 1,
            ..self.place(0)
        };
        let (span, model, form) = (Span::FULL, Predictor::Hold, SpawnEncoding::Anchor);
        plan.held.push(ExactField { place, span, model });
        plan.spawn_fields.push(SpawnField { place, form });
        plan.lanes += 1;
    }

    fn place(&self, index: usize) -> FieldLanes {
        let Field { at, lanes, .. } = self.layout.fields[index];
        FieldLanes {
            at,
            lanes,
            audience: self.audience,
            field: FieldId(self.first_field.0 + index as u32),
        }
    }

    fn slope(&self, field: &Field) -> Option<Slope> {
        let rate = &self.layout.fields[field.rate?];
        let per_tick = 1.0 / (field.scale()?.step * f64::from(self.tick_rate));
        Some(Slope {
            at: rate.at,
            scale: rate.scale()?,
            per_tick,
        })
    }

    fn exact(&self, index: usize, curved: &[bool]) -> ExactField {
        let field = &self.layout.fields[index];
        let slope = self.slope(field).filter(|slope| {
            slope.scale.origin == 0.0 && field.rate.is_some_and(|rate| !curved[rate])
        });
        let model = match (field.kind, slope) {
            (_, Some(slope)) => Predictor::Rate(Rate {
                at: slope.at,
                factor: (slope.scale.step * slope.per_tick * f64::from(1 << RATE_BITS) + 0.5)
                    as i64,
            }),
            (FieldKind::Scaled(_), _) if !field.snap => Predictor::Trend,
            (FieldKind::Rotation(codec), _) => Predictor::Rotation(codec),
            _ => Predictor::Hold,
        };
        ExactField {
            place: self.place(index),
            span: field.span,
            model,
        }
    }

    /// The limit leaves room for quantisation, so that the tolerance also holds against the value
    /// that the author gave.
    fn curve(&self, index: usize, extra: usize) -> Option<Curve> {
        let field = &self.layout.fields[index];
        let tolerance = field.tolerance?;
        let (path, limit) = match field.kind {
            FieldKind::Rotation(codec) => {
                let half_angle = (tolerance / 2.0 - 3f64.sqrt() / codec.unit()).clamp(1e-6, 1.5);
                (CurveKind::Spin(codec), half_angle.cos())
            }
            FieldKind::Scaled(scale) => {
                let steps = (tolerance / scale.step - (field.lanes as f64).sqrt() / 2.0).max(1e-3);
                let parabola = self
                    .slope(field)
                    .map(|slope| CurveKind::Parabola(scale, slope));
                (parabola.unwrap_or(CurveKind::Line(scale)), steps * steps)
            }
            _ => return None,
        };
        Some(Curve {
            place: self.place(index),
            path,
            extra,
            limit,
        })
    }
}

impl Plan {
    /// Adds a component's plan after the lanes that are already here.
    pub fn append(&mut self, part: &Self) {
        let offset = self.lanes;
        let shifted = |&(mut exact): &ExactField| {
            exact.place.at += offset;
            if let Predictor::Rate(rate) = &mut exact.model {
                rate.at += offset;
            }
            exact
        };
        for held in part.held.iter().map(shifted) {
            let lanes = held.place.range().map(|lane| (lane, held.place.audience));
            self.held_lanes.extend(lanes);
            self.held.push(held);
        }
        self.moving.extend(part.moving.iter().map(shifted));
        for mut field in part.spawn_fields.iter().copied() {
            field.place.at += offset;
            self.spawn_fields.push(field);
        }
        for mut curve in part.curves.iter().copied() {
            curve.place.at += offset;
            curve.extra += offset;
            if let CurveKind::Parabola(_, slope) = &mut curve.path {
                slope.at += offset;
            }
            self.curves.push(curve);
        }
        self.lanes += part.lanes;
    }
}
