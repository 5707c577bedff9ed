//! The host's side: it runs the ticks, and sends each guest what that guest lacks.

mod context;
mod guest;
mod guest_table;
mod heir;
mod inherit;
mod interface;
mod local_input;
mod local_view;
mod publish;
mod schedule;
mod send;
mod state;
mod trailer;
mod uplink;

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::config::ReplicationConfig;
use super::guest::ReplicationGuest;
use super::interest::{SpatialIndex, ViewerId};
use super::stats::ComponentBytes;
use super::threads::Threads;
use crate::base::ids::{Generation, PlayerId};
use crate::base::time::Time;
use crate::input::{InputRelay, Screen};
use crate::schema::Data;
use crate::schema::protocol::{Registry, builtin};
use crate::session::links::SyncLink;
use crate::session::sync::{GuestChange, GuestSync};
use crate::world::changes::Change;
use crate::world::effect_notices::{EffectNotice, EffectNotices, Verdict};
use crate::world::fractional_tick::FractionalTick;
use crate::world::view::watcher::Stirred;
use crate::world::view::{Blending, View};
use crate::world::{HostWorld, World, WorldError};
use context::SendContext;
use guest_table::GuestTable;
use local_input::LocalInput;
use local_view::LocalView;
use publish::Publisher;
use schedule::TickSchedule;

/// The longest that a pause, or its end, waits for guests to hear of it.
const MAX_NOTICE: Duration = Duration::from_millis(500);

/// The authoritative world, and what each guest has been sent of it.
#[derive(Debug)]
pub struct ReplicationHost {
    config: ReplicationConfig,
    world: HostWorld,
    schedule: TickSchedule,
    publisher: Publisher,
    index: SpatialIndex,
    guests: GuestTable,
    local_input: LocalInput,
    local_view: LocalView,
    /// The instant that the host's own screen shows. It moves on only as the game asks for ticks,
    /// so that input which is given before them refers to what the last frame drew.
    drawn: FractionalTick,
    relay: InputRelay,
    effects: EffectNotices,
    threads: Threads,
}

/// Has the world keep enough history for lag compensation, at the game's speed.
fn keep_history(world: &mut World, max_rewind: Duration) {
    if world.registry.input.is_some() {
        let ticks = max_rewind.as_secs_f64() * world.ticks_per_second();
        world.tracker.deepen((ticks as u64).saturating_add(2));
    }
}

impl ReplicationHost {
    /// A host with an empty world, whose first tick is due at once.
    pub fn new(registry: Arc<Registry>, config: ReplicationConfig, now: Time) -> Self {
        let world = inherit::empty(registry, config.max_entities, config.first_tick() - 1);
        Self::with_world(world, config, now)
    }

    /// Takes over from a lost host, if `heir` holds its whole world. Announce every player next,
    /// and then [`PlayersComplete`](crate::session::sync::HostChange::PlayersComplete).
    pub(crate) fn inherit(
        heir: &mut ReplicationGuest,
        registry: &Arc<Registry>,
        now: Time,
    ) -> Option<Self> {
        let config = heir.config();
        let (replica, tick, highest) = heir.whole_world()?;
        let world = inherit::from_replica(replica, registry, tick, highest, config.max_entities);
        let mut host = Self::with_world(world, config, now);
        if !Arc::ptr_eq(registry, &replica.registry) {
            // What the game has yet to read names components by their old numbers.
            heir.notify(GuestChange::WorldDropped, now);
            heir.notify(GuestChange::Adopted(registry, &[]), now);
        }
        let (log, known, despawns) = heir.give_up_view();
        host.local_view.continue_from(log, known, despawns);
        host.effects = mem::take(heir.effect_notices());
        Some(host)
    }

    /// Goes on from a saved world, as [`inherit`](Self::inherit) does from a lost host's.
    pub(crate) fn restore(
        saved: &World,
        highest: Generation,
        config: ReplicationConfig,
        now: Time,
    ) -> Self {
        // `PlayersComplete` takes a tick, so the rules go on with the one after the saved one.
        let mut world = inherit::from_replica(
            saved,
            &saved.registry,
            saved.now - 1,
            highest,
            config.max_entities,
        );
        // Games are often saved from a pause menu, which is not open when they are loaded.
        let resumed = world.end_pause(saved.now + 1);
        debug_assert!(resumed.is_ok(), "a paused world has its pace already");
        Self::with_world(world, config, now)
    }

    /// Gives up this world, for a guest's empty one.
    pub(crate) fn step_down(&mut self, now: Time) -> ReplicationGuest {
        let despawns = self.local_view.take_despawns(&self.world);
        ReplicationGuest::new(self.world.registry.clone(), self.config, &[], now).after(
            despawns,
            mem::take(&mut self.effects),
            self.world.highest_generation(),
        )
    }

    /// `world` is as it was at the tick before the first.
    fn with_world(mut world: HostWorld, config: ReplicationConfig, now: Time) -> Self {
        keep_history(&mut world.0, config.max_rewind);
        let threads = Threads::new(config.threads);
        let mut host = Self {
            schedule: TickSchedule::new(&world.registry, world.now, now),
            publisher: Publisher::default(),
            index: SpatialIndex::new(&world.registry),
            guests: GuestTable::new(&world, config.uplink, &threads, now),
            local_input: LocalInput::default(),
            local_view: LocalView::new(world.now),
            drawn: FractionalTick::at(world.now),
            relay: InputRelay::default(),
            effects: EffectNotices::default(),
            config,
            world,
            threads,
        };
        host.commit_tick(true, &mut []);
        host
    }

    /// Publishes the open tick, shows it to the host's own players, and sends it to heirs. If
    /// `sends_views`, it also sends every guest its view.
    fn commit_tick(&mut self, sends_views: bool, links: &mut [Option<SyncLink>]) {
        let (world, threads) = (&mut self.world.0, &self.threads);
        let is_sent_alone = sends_views && self.schedule.last_send() + 1 >= world.now;
        self.publisher.publish(world, threads, is_sent_alone);
        if sends_views {
            self.publisher.begin_send(world);
        }
        let plan = self.schedule.plan(world.now, sends_views);
        self.guests.plan_uplink(plan);

        let local = (ViewerId::LOCAL, self.local_view.relevancy());
        let viewers = self.guests.viewers().chain([local]);
        let viewpoints = viewers.map(|(viewer, relevancy)| (viewer, relevancy.viewpoints()));
        (self.index).update(world, self.publisher.last_tick(), viewpoints, threads);
        world.show_open_tick();

        let relays =
            world.registry.shares_input() && !self.publisher.flags().predictable.is_empty();
        if relays {
            self.relay.update(world, self.guests.input_buffers());
        }

        let cx = SendContext::new(world, &self.publisher, &self.index, &self.relay, plan);
        let (last_tick, delta) = (cx.of_last_tick().interest(), self.guests.scratch());
        self.local_view.update(&last_tick, delta);
        for effect in self.publisher.effects_of_last_tick() {
            if self.local_view.has_witnessed(&last_tick, delta, effect) {
                self.effects.show(effect.occurrence.clone());
            }
            (self.effects).push(Verdict::Happened, effect.occurrence.clone());
        }
        if sends_views || relays || world.tracker.has_heirs {
            self.guests.serve(&cx, links, threads);
            self.guests.deepen_history(world);
        }
        if sends_views {
            self.publisher.mark_sent(self.guests.take_stale());
            self.index.clear_rechecks();
        }
        self.local_view.take_owner_changes(world);
        if self.schedule.set_speed(&world.registry, world.speed()) {
            keep_history(world, self.config.max_rewind);
        }
        world.now = world.now + 1;
        self.advance_view();
    }

    /// Moves the host's own screen on to the present, between the last two ticks.
    fn advance_view(&mut self) {
        let last_tick = (self.world.now - 1).0 as f64;
        self.drawn = FractionalTick::from_ticks(last_tick - self.schedule.fraction_left());
    }

    /// Pauses the game or lets it go on, at the first tick that no guest has predicted by the time
    /// that it hears. So nothing is drawn going back, and nobody has a head start.
    pub(crate) fn set_paused(
        &mut self,
        is_paused: bool,
        links: &[Option<SyncLink>],
    ) -> Result<(), WorldError> {
        let (rate, interval) = (
            self.world.ticks_per_second(),
            self.world.registry.send_interval(),
        );
        let lead = self.guests.longest_lead(links, rate);
        let lead = lead.map(|lead| lead.min(MAX_NOTICE.as_secs_f64() * rate).ceil() as u64);
        let notice = lead.map_or(u64::from(self.is_ticking()), |lead| lead + interval + 2);
        let tick = self.world.now + notice;
        self.world.set_paused_from(is_paused, tick)
    }

    /// What has become of effects since the last call.
    #[inline]
    pub(crate) fn take_effects(&mut self) -> Vec<EffectNotice> {
        self.effects.take()
    }

    /// Whether a tick has begun and not ended.
    pub(crate) fn is_ticking(&self) -> bool {
        self.schedule.is_ticking()
    }

    /// The world, with the changes made since the last tick.
    pub fn world(&self) -> &HostWorld {
        &self.world
    }

    /// The world. Changes made between ticks belong to the next.
    pub fn world_mut(&mut self) -> &mut HostWorld {
        &mut self.world
    }

    /// Takes a local player's input.
    pub fn set_input<I: Data>(&mut self, player: PlayerId, input: &I) {
        if let Some(sampler) = self.local_input.sampler(player) {
            let (drawn, gap) = (self.drawn, 0.0);
            sampler.set(&self.world.registry, input, Screen { drawn, gap });
        }
    }

    /// What the host's own players see, between the last two ticks. A dedicated server sees all.
    pub fn view(&self) -> View<'_> {
        View {
            time: self.drawn,
            blend: Some(Blending::EveryTick),
            ..self.latest()
        }
    }

    /// What the host's own players see at the last tick.
    pub fn latest(&self) -> View<'_> {
        self.local_view.latest(&self.world)
    }

    /// What has happened in [`latest`](Self::latest) since the last call.
    pub fn changes(&mut self) -> impl Iterator<Item = Change> {
        self.local_view.changes(&self.world)
    }

    pub(crate) fn stirred(&mut self) -> &mut Stirred {
        &mut self.local_view.stirred
    }

    /// The bits sent so far of a field, by [`FieldId`](crate::schema::protocol::plan::FieldId).
    pub(crate) fn field_bits(&self, field: usize) -> u64 {
        self.guests.field_bits(field)
    }

    /// The bytes sent so far of each of the game's component types.
    pub fn component_bytes(&self) -> Vec<ComponentBytes> {
        let components = self.world.registry.components.iter().skip(builtin::COUNT);
        (components.map(|it| ComponentBytes::of(it, |field| self.field_bits(field)))).collect()
    }
}
