//! The rules' calls that read the world.

use smallvec::SmallVec;

use super::view::View;
use super::{Mode, Pass, Query, VALUES, World};
use crate::base::ids::{EntityId, PlayerId, Team, TickNumber};
use crate::schema::lanes::LaneSource;
use crate::schema::protocol::InputType;
use crate::schema::{Reader, Replicate, Typed};

impl World {
    /// The tick that is being run. The count stands still while the game is paused.
    pub fn tick(&self) -> TickNumber {
        self.pace().game_tick(self.now)
    }

    /// The length of a tick in seconds of the game's time, whatever its speed.
    pub fn dt(&self) -> f32 {
        1.0 / self.registry.tick_rate() as f32
    }

    /// Whether a guest is running this tick again after a correction. Sounds are best
    /// [raised](Self::raise) as effects, which need no such care.
    pub fn is_replay(&self) -> bool {
        matches!(self.pass, Pass::Rewound | Pass::Replay)
    }

    /// Whether a guest's entities have just been reset, as to the host's state. Rules with state of
    /// their own, such as a physics engine, reload it from the world now.
    pub fn rewound(&self) -> bool {
        matches!(self.pass, Pass::Rewound | Pass::Reloaded)
    }

    /// This tick's world, for code that also reads the views of a session.
    #[inline]
    pub fn view(&self) -> View<'_> {
        View::for_rules(self)
    }

    /// One of an entity's components, or a tuple of them.
    #[inline]
    pub fn get<Q: Query>(&self, id: EntityId) -> Option<Q> {
        self.view().get(id)
    }

    /// Whether an entity has the component `T`.
    pub fn has<T: Replicate>(&self, id: EntityId) -> bool {
        self.view().has::<T>(id)
    }

    /// Whether the entity exists.
    pub fn contains(&self, id: EntityId) -> bool {
        self.view().contains(id)
    }

    /// Every entity that has the components `Q`.
    pub fn iter<Q: Query>(&self) -> impl Iterator<Item = (EntityId, Q)> {
        self.view().iter()
    }

    /// A one-per-world value, once the host has set it.
    pub fn value<T: Replicate>(&self) -> Option<T> {
        self.view().value()
    }

    /// The player who owns an entity.
    pub fn owner(&self, id: EntityId) -> Option<PlayerId> {
        self.view().owner(id)
    }

    /// The team that the host gave an entity itself, as opposed to its owner.
    pub fn team(&self, id: EntityId) -> Option<Team> {
        self.view().team(id)
    }

    /// The entity that this one is attached to.
    pub fn parent(&self, id: EntityId) -> Option<EntityId> {
        self.view().parent(id)
    }

    /// The entities attached directly to this one.
    pub fn children(&self, id: EntityId) -> impl Iterator<Item = EntityId> {
        self.view().children(id)
    }

    /// The entities that a player owns.
    pub fn owned_by(&self, player: PlayerId) -> impl Iterator<Item = EntityId> {
        self.view().owned_by(player)
    }

    /// The author's own key for an entity.
    pub fn key(&self, id: EntityId) -> Option<u64> {
        self.view().key(id)
    }

    /// The entity that has the author's own `key`.
    pub fn find(&self, key: u64) -> Option<EntityId> {
        self.view().find(key)
    }

    /// A player's input for this tick. If that has not arrived, held fields keep their last value.
    /// It is the default for a player who is away. On a guest it is the default for other machines'
    /// players too, unless the protocol [shares](crate::Protocol::share_input) their input.
    ///
    /// # Panics
    /// If `I` is not the protocol's input type.
    #[track_caller]
    pub fn input<I: Replicate>(&self, player: PlayerId) -> I {
        self.input_dynamic(player, &Typed::NEW)
    }

    /// [`input`](Self::input), for a type that is defined at run time.
    #[track_caller]
    #[inline]
    pub fn input_dynamic<R: Reader>(&self, player: PlayerId, reader: &R) -> R::Output {
        let input = self.registry.input_of(reader.identity());
        let lanes = self.input_lanes(input, player);
        match &input.bridge {
            None => reader.decode(&mut LaneSource::new(lanes, &[], &[])),
            Some(bridge) => reader.decode(&mut LaneSource::new(
                &bridge.own_row(lanes, &[]).0,
                &[],
                &[],
            )),
        }
    }

    #[inline]
    pub(crate) fn input_lanes<'a>(&'a self, input: &'a InputType, player: PlayerId) -> &'a [i32] {
        let given = self.players.get(&player).map(|player| &player.input);
        (given.filter(|lanes| !lanes.is_empty())).unwrap_or(&input.neutral)
    }

    /// Whether the player's input for this very tick has arrived.
    pub fn has_input(&self, player: PlayerId) -> bool {
        self.players
            .get(&player)
            .is_some_and(|player| player.input_in_time)
    }

    /// Whether this member's rules move the entity: on the host every one, and on a guest those
    /// that it predicts.
    pub fn simulates(&self, id: EntityId) -> bool {
        match self.mode {
            Mode::Authoritative(_) | Mode::Rollback(_) => {
                id != VALUES && self.store.live(id).is_some()
            }
            Mode::Predicting(_) => self.predicted_row(id).is_some(),
        }
    }

    /// On a guest, the provisional id that one of its players' entities had, or would have had, as
    /// a predicted spawn. With it an engine can keep its own object when the host's id takes over.
    pub fn provisional_id(&self, id: EntityId) -> Option<EntityId> {
        self.view().provisional_id(id)
    }

    /// The entities that this member [`simulates`](Self::simulates) and that have the components
    /// `Q`. They are copies, so the world can be changed while going through them.
    pub fn simulated<Q: Query>(&self) -> Vec<(EntityId, Q)> {
        if !self.is_predicting() {
            return self.iter().collect();
        }
        self.read_predicted(|id| self.get(id))
    }

    /// [`simulated`](Self::simulated), for a type that is defined at run time.
    pub fn simulated_dynamic<R: Reader>(&self, component: &R) -> Vec<(EntityId, R::Output)> {
        if !self.is_predicting() {
            return self.view().iter_dynamic(component).collect();
        }
        self.read_predicted(|id| self.view().get_dynamic(id, component))
    }

    /// What `read` finds in each predicted entity, in the order of their ids.
    fn read_predicted<T>(&self, read: impl Fn(EntityId) -> Option<T>) -> Vec<(EntityId, T)> {
        let all = self.overlay.living().map(|(id, _)| id);
        let mut ids: SmallVec<[_; 16]> =
            all.filter(|&id| self.predicted_row(id).is_some()).collect();
        ids.sort_unstable();
        (ids.into_iter().filter_map(|id| Some((id, read(id)?)))).collect()
    }
}
