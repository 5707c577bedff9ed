//! Gives a guest its host's types, and ties its own Rust types to them.
//!
//! A session has one set of types, so that the host encodes each change once for every build. A
//! guest holds the world in those, and converts a value when its game reads or writes one.

use std::sync::Arc;

use super::manifest::Manifest;
use super::registry::Direction;
use super::sharing::Audience;
use super::{Described, Protocol, Registry};
use crate::schema::Type;
use crate::schema::bridge::Bridge;
use crate::schema::layout::Layout;

/// The most lanes of all the components that this build has no equal of. Each costs memory here.
const MAX_FOREIGN_LANES: usize = 1 << 16;

/// Why two builds cannot play together.
type Difference = String;

impl Described {
    /// Makes this type of a session the one that `own` is read from and written to.
    fn tie(&mut self, own: &Self) -> Result<(), Difference> {
        self.bridge = Bridge::between(&own.ty, &self.ty)?.map(Arc::new);
        self.id = own.id;
        Ok(())
    }

    fn is_named_as(&self, other: &Self) -> bool {
        self.ty.name() == other.ty.name()
    }
}

impl Registry {
    /// The registry with which this build plays in a session whose host has `manifest`.
    pub(crate) fn adopt(self: &Arc<Self>, manifest: Manifest) -> Result<Arc<Self>, Difference> {
        let (own, mut types) = (&*self.build, manifest.types);
        if let Some(difference) = own.fixed_difference(&types) {
            return Err(difference);
        }
        if !own.versions().plays_with(manifest.version) {
            return Err(format!(
                "it has {}, and this build has {}",
                manifest.version,
                own.versions()
            ));
        }
        if own.version == manifest.version.number && own.shared_hash() != manifest.shared_hash {
            return Err(
                (own.shared_difference(&types)).unwrap_or_else(|| "the types differ".into())
            );
        }
        let can_host = tie_components(&mut types, own)?;
        tie_input(&mut types, own)?;
        tie_messages(&mut types, own)?;
        (types.interest, types.replay_distance) = (own.interest.clone(), own.replay_distance);
        types.rollback = own.rollback;
        if types.wire_hash() == self.types.wire_hash() {
            return Ok(self.clone());
        }
        let adopted = Self::assemble(types.into(), self.build.clone());
        let mut adopted = adopted.map_err(|error| error.to_string())?;
        adopted.can_host = can_host;
        Ok(adopted.into())
    }

    /// The registry with which this member would go on as the host. A build that is newer than the
    /// session's types needs its own, and keeps the components that it does not know as data.
    pub(crate) fn for_hosting(self: &Arc<Self>) -> Arc<Self> {
        if self.build.version <= self.types.version {
            return self.clone();
        }
        let mut types = Protocol::clone(&self.build);
        let unknown = self.types.components.iter().filter(|it| it.0.id.is_none());
        types.components.extend(unknown.cloned());
        Self::assemble(types.into(), self.build.clone()).map_or_else(|_| self.clone(), Arc::new)
    }
}

/// Adds the components that only `own` has after the host's, so that its rules can still set them.
/// False if it could not take over, because one that only a host uses cannot be bridged.
fn tie_components(types: &mut Protocol, own: &Protocol) -> Result<bool, Difference> {
    let (mut can_host, mut extra) = (true, Vec::new());
    for (own, sharing) in &own.components {
        let Some((theirs, shared)) = (types.components.iter_mut()).find(|it| it.0.is_named_as(own))
        else {
            extra.push((own.clone(), *sharing));
            continue;
        };
        match theirs.tie(own) {
            Err(_) if shared.audience == Audience::Host => {
                can_host = false;
                extra.push((own.clone(), sharing.audience(Audience::Host)));
            }
            tied => tied?,
        }
    }
    let all = types.components.iter().map(|it| &it.0);
    let foreign = all.filter(|it| it.id.is_none() || it.bridge.is_some());
    if foreign
        .map(|it| it.ty.lanes())
        .fold(0, usize::saturating_add)
        > MAX_FOREIGN_LANES
    {
        return Err("its components are too large for this build to read".into());
    }
    types.components.extend(extra);
    Ok(can_host)
}

fn tie_input(types: &mut Protocol, own: &Protocol) -> Result<(), Difference> {
    match (&mut types.inputs[..], &own.inputs[..]) {
        ([], []) => Ok(()),
        ([(theirs, neutral)], [(input, _)]) => {
            theirs.tie(input)?;
            let layout = (theirs.ty.lanes() == neutral.len()).then(|| Layout::of(&theirs.ty));
            let layout = layout.filter(|it| it.accepts(neutral));
            let layout = layout.ok_or("its input has a default that is out of range")?;
            let decays = own.input_decays.iter().filter(|(name, _)| {
                (types.shares_input || own.uses_rollback())
                    && layout.fields.iter().any(|it| it.is_within(name))
            });
            types.input_decays = decays.cloned().collect();
            Ok(())
        }
        _ => Err("only one of the two builds has input".into()),
    }
}

fn tie_messages(types: &mut Protocol, own: &Protocol) -> Result<(), Difference> {
    for theirs in &mut types.messages {
        let name = theirs.message.ty.name();
        let name_of = |ty: &Type| ty.name().cmp(&name);
        let Ok(index) = own.messages.binary_search_by(|it| name_of(&it.message.ty)) else {
            continue;
        };
        let own = &own.messages[index];
        match (&mut theirs.reply, &own.reply) {
            (None, None) if theirs.delivery == own.delivery => {}
            (Some(theirs), Some(own)) => theirs.tie(own)?,
            _ => return Err(format!("message `{name}` is delivered in another way")),
        }
        // This build would trust the message, and the host would pass it on from any guest.
        if own.direction == Direction::FromHost && theirs.direction == Direction::Any {
            return Err(format!(
                "message `{name}` is the host's alone in this build, but not in the host's"
            ));
        }
        theirs.message.tie(&own.message)?;
        theirs.validate = own.validate.filter(|_| theirs.message.bridge.is_none());
    }
    Ok(())
}
