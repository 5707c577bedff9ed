//! Checks a [`Protocol`], and builds its [`Registry`].

use std::sync::Arc;

use super::error::{MAX_COMPONENT_TYPES, MAX_INPUT_LANES, MAX_LANE_BYTES, MAX_TICK_RATE};
use super::plan::{FieldId, Planner};
use super::registry::{
    Component, ComponentId, InputType, MessageInfo, MessageKind, Registry, TypedId,
};
use super::sharing::{Audience, AudienceMask, Prediction, Sharing};
use super::{Described, Interest, Protocol, ProtocolError, builtin};
use crate::schema::blend::BlendPlan;
use crate::schema::blend_blob::has_blended_blob;
use crate::schema::layout::{Field, FieldKind, TypeInfo};
use crate::schema::{Identity, InputRole, Type};

type Result<T = ()> = std::result::Result<T, ProtocolError>;

fn unsuitable<T>(name: String, problem: &'static str) -> Result<T> {
    Err(ProtocolError::Unsuitable { name, problem })
}

fn refuse_recursion(ty: &Type) -> Result {
    let recursion = ty.recursion();
    recursion.map_or(Ok(()), |name| Err(ProtocolError::Recursive(name.into())))
}

/// Sorts registrations by the name of their type, and drops repeats that have the `same` settings.
fn sorted<T: Clone>(
    declared: &[T],
    described: fn(&T) -> &Described,
    same: fn(&T, &T) -> bool,
) -> Result<Vec<T>> {
    let mut items = Vec::new();
    for item in declared {
        refuse_recursion(&described(item).ty)?;
        items.push((described(item).ty.name(), item));
    }
    items.sort_by(|a, b| a.0.cmp(&b.0));
    items.dedup_by(|a, b| described(a.1) == described(b.1) && same(a.1, b.1));
    match items.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some([(name, a), (_, b)]) if described(a) == described(b) => {
            Err(ProtocolError::RegisteredTwice(name.clone()))
        }
        Some(pair) => Err(ProtocolError::NameTaken(pair[0].0.clone())),
        None => Ok(items.into_iter().map(|(_, item)| item.clone()).collect()),
    }
}

fn check_input((described, neutral): &(Described, Vec<i32>)) -> Result<InputType> {
    let input = InputType {
        id: described.id,
        bridge: described.bridge.clone(),
        info: TypeInfo::new(described.ty.clone()),
        neutral: neutral.clone(),
        is_shared: false,
        decays: Vec::new(),
    };
    let starts_from_zero = |field: &Field| {
        (field.kind == FieldKind::Integer || field.scale().is_some_and(|scale| scale.origin == 0.0))
            && neutral[field.range()].iter().all(|&lane| lane == 0)
    };
    let problem = if input.info.layout.has_blob {
        "cannot be input, because its size varies or it has an array of over 64 numbers; send text and lists as messages, and split such an array"
    } else if input.info.layout.lanes > MAX_INPUT_LANES {
        "holds more than the 128 numbers that input may; pack buttons into an integer, or send the rest as messages"
    } else if input.accumulated().any(|field| field.tagged) {
        "has a `press` or `sum` inside an enum or option; move it out"
    } else if !input.accumulated().all(starts_from_zero) {
        "has a `press` or `sum` that does not start from zero; give it a range that includes zero, and zero as its default"
    } else {
        return Ok(input);
    };
    unsuitable(input.info.name, problem)
}

/// Applies the protocol's settings for relaying input.
fn share_input(input: Option<&mut InputType>, protocol: &Protocol) -> Result {
    let Some(input) = input.filter(|_| protocol.shares_input || protocol.uses_rollback()) else {
        return match (protocol.shares_input, protocol.input_decays.is_empty()) {
            (true, _) => unsuitable("share_input".into(), "needs a `Protocol::input`"),
            (false, false) => unsuitable("decay_input".into(), "needs `Protocol::share_input`"),
            (false, true) => Ok(()),
        };
    };
    input.is_shared = true;
    for (name, half_life) in &protocol.input_decays {
        let can_decay = |field: &Field| {
            use FieldKind::{Float, Integer, Scaled};
            matches!(field.kind, Integer | Float | Scaled(_))
                && field.role == InputRole::Held
                && !field.tagged
        };
        let fields = input.info.layout.fields.iter().enumerate();
        let named: Vec<_> = fields.filter(|it| it.1.is_within(name)).collect();
        let path = format!("{}.{name}", input.info.name);
        if named.is_empty() {
            return unsuitable(
                path,
                "is given to `decay_input`, but there is no such field",
            );
        }
        if !named.iter().all(|it| can_decay(it.1)) {
            return unsuitable(path, "cannot decay; only held numbers can");
        }
        let ticks = half_life.as_secs_f64() * f64::from(protocol.tick_rate);
        let left = 0.5f64.powf(ticks.recip());
        input.decays.extend(named.iter().map(|it| (it.0, left)));
    }
    Ok(())
}

impl Registry {
    pub(super) fn new(protocol: &Protocol) -> Result<Self> {
        if protocol.versions().oldest > protocol.version {
            return unsuitable(
                "accepts".into(),
                "must start at `Protocol::version` or below it",
            );
        }
        let build = Arc::new(Protocol {
            components: sorted(&protocol.components, |it| &it.0, |a, b| a.1 == b.1)?,
            inputs: sorted(&protocol.inputs, |input| &input.0, |_, _| true)?,
            messages: sorted(
                &protocol.messages,
                |it| &it.message,
                |a, b| (a.delivery, a.direction, &a.reply) == (b.delivery, b.direction, &b.reply),
            )?,
            ..protocol.clone()
        });
        Self::assemble(build.clone(), build)
    }

    /// Numbers a session's `types` in the order that they have, for a member with this `build`.
    pub(super) fn assemble(types: Arc<Protocol>, build: Arc<Protocol>) -> Result<Self> {
        let protocol = &*types;
        let tick_rate = protocol.tick_rate;
        let send_rate = protocol.send_rate.unwrap_or(tick_rate);
        if !(1..=MAX_TICK_RATE).contains(&tick_rate) {
            return Err(ProtocolError::TickRate(tick_rate));
        }
        if !(tick_rate.div_ceil(16)..=tick_rate).contains(&send_rate) {
            return Err(ProtocolError::SendRate(send_rate));
        }
        protocol.check_rollback()?;
        let mut this = Self {
            tick_rate,
            rollback: protocol.rollback,
            send_interval: ((tick_rate + send_rate / 2) / send_rate).into(),
            has_effects: protocol.has_effects,
            replay_distance: protocol.replay_distance,
            ..Self::empty(types.clone(), build)
        };
        for (described, sharing) in builtin::all().iter().chain(&protocol.components) {
            if let Some(problem) = sharing.prediction.problem(protocol.interest.is_some()) {
                return unsuitable(described.ty.name(), problem);
            }
            this.add_component(described, *sharing)?;
        }
        this.input = match &protocol.inputs[..] {
            [] => None,
            [input] => Some(check_input(input)?),
            [_, (second, _), ..] => {
                let problem = "is a second input type; put both in one struct";
                return unsuitable(second.ty.name(), problem);
            }
        };
        share_input(this.input.as_mut(), protocol)?;
        this.add_messages(protocol)?;
        if let Some(interest) = &protocol.interest {
            let component = this.check_interest(interest)?;
            let has_far = interest.radii().is_some_and(|it| it.full_rate < it.leave);
            this.halves_far = has_far && this.component(component).smooth.curves.is_empty();
            let bridge = this.component(component).bridge.clone();
            this.interest = Some((component, interest.clone().through(bridge)));
        }
        let problem = match protocol.replay_distance {
            Some(distance) if distance.is_nan() || distance < 0.0 => {
                "needs a distance of zero or more"
            }
            Some(_) if this.interest.is_none() => "needs a `Protocol::interest`",
            _ => return Ok(this),
        };
        unsuitable("replay_within".into(), problem)
    }

    fn add_component(
        &mut self,
        Described { id, ty, bridge }: &Described,
        sharing: Sharing,
    ) -> Result {
        let (count, max_rate) = (self.components.len(), sharing.max_rate);
        if count >= builtin::COUNT + MAX_COMPONENT_TYPES {
            return Err(ProtocolError::TooManyComponents(count + 1 - builtin::COUNT));
        }
        if ty.lanes() * size_of::<i32>() > MAX_LANE_BYTES {
            let problem =
                "is over the limit of 64 KiB for numbers outside collections; put them in a `Vec`";
            return unsuitable(ty.name(), problem);
        }
        if max_rate.is_some_and(|rate| rate.is_nan() || rate <= 0.0) {
            return unsuitable(ty.name(), "needs a `max_rate` above zero");
        }
        if sharing.prediction != Prediction::Owner && sharing.audience != Audience::Everyone {
            let problem = "is predicted by guests who are not sent it; share it with everyone";
            return unsuitable(ty.name(), problem);
        }
        let info = TypeInfo::new(ty.clone());
        let planner = Planner {
            layout: &info.layout,
            audience: AudienceMask::of(sharing.audience),
            first_field: FieldId(self.field_count() as u32),
            tick_rate: self.tick_rate,
        };
        let interval = |rate: f32| (self.tick_rate as f32 / rate).ceil().clamp(1.0, 1e6) as u64;
        let (interval, mut smooth) = (max_rate.map_or(1, interval), planner.plan(true));
        let is_sampled = (2..=self.horizon()).contains(&interval)
            && smooth.curves.is_empty()
            && info.layout.fields.iter().any(Field::is_blended);
        if is_sampled {
            planner.add_sample_tick(&mut smooth);
            self.longest_sample_interval = self.longest_sample_interval.max(interval);
        }
        self.components.push(Component {
            sharing,
            bridge: bridge.clone(),
            audience: planner.audience,
            interval,
            is_sampled,
            blend: BlendPlan::of(&info.layout, self.tick_rate),
            blends_blob: has_blended_blob(&info.ty),
            exact: planner.plan(false),
            smooth,
            first_field: planner.first_field,
            info,
        });
        let typed = TypedId {
            id: ComponentId(count as u16),
            is_bridged: bridge.is_some(),
        };
        self.component_ids.extend(id.map(|id| (id, typed)));
        Ok(())
    }

    fn add_messages(&mut self, protocol: &Protocol) -> Result {
        let messages = &protocol.messages;
        let too_many = |_| ProtocolError::TooManyMessages(messages.len());
        for (index, declared) in messages.iter().enumerate() {
            let kind = MessageKind(u16::try_from(index).map_err(too_many)?);
            let (message, reply) = (&declared.message, declared.reply.as_ref());
            reply.map_or(Ok(()), |reply| refuse_recursion(&reply.ty))?;
            self.message_kinds.extend(message.id.map(|id| (id, kind)));
            self.messages.push(MessageInfo {
                name: message.ty.name(),
                ty: message.ty.clone(),
                delivery: declared.delivery,
                direction: declared.direction,
                is_request: reply.is_some(),
                is_known: message.id.is_some(),
                bridge: message.bridge.clone(),
                reply_bridge: reply.and_then(|reply| reply.bridge.clone()),
                validate: declared.validate,
            });
        }
        Ok(())
    }

    /// Returns the component that gives entities their position.
    fn check_interest(&self, interest: &Interest) -> Result<ComponentId> {
        let Identity { key, name } = interest.component;
        let Some(&TypedId { id, .. }) = self.component_ids.get(&key) else {
            let problem = "gives entities their place, so register it with `Protocol::component`";
            return unsuitable(name.to_owned(), problem);
        };
        match interest.radius {
            Some((enter, leave)) if !(enter > 0.0 && enter <= leave && leave.is_finite()) => {
                Err(ProtocolError::Radii(enter, leave))
            }
            _ => Ok(id),
        }
    }
}
