//! A guest's side: it follows the host's world, sends input, and predicts some entities.

mod clock;
mod decode;
mod interface;
mod peaks;
mod progress;
mod replica;
mod streams;

use std::sync::Arc;

use super::config::ReplicationConfig;
use super::pending_despawns::PendingDespawns;
use super::prediction::{ClientPrediction, Instant};
use super::stats::PredictionStats;
use crate::base::bits::BitWriter;
use crate::base::ids::{EntityId, Generation, PlayerId, TickNumber};
use crate::base::time::Time;
use crate::input::Screen;
use crate::schema::Data;
use crate::schema::protocol::Registry;
use crate::session::links::SyncLink;
use crate::world::World;
use crate::world::changes::{Change, ChangeLog};
use crate::world::effect_notices::{EffectNotice, EffectNotices};
use crate::world::view::View;
use crate::world::view::watcher::Stirred;
use clock::{Arrivals, GuestClock};
use replica::Replica;
use streams::GuestStreams;

/// A guest's replica of the world, and its predictions.
#[derive(Debug)]
pub struct ReplicationGuest {
    config: ReplicationConfig,
    streams: GuestStreams,
    clock: GuestClock,
    prediction: ClientPrediction,
    despawns: PendingDespawns,
    /// The highest generation that this member gave out when it last hosted.
    hosted_generation: Generation,
    /// The ticks that the clock has yet to observe.
    arrived: Option<Arrivals>,
    /// Whether state has arrived since the last packet was sent.
    owes_ack: bool,
    /// Whether the game has asked for a tick since the last update.
    has_ticked: bool,
    /// What the view shows. It moves on only once a frame's ticks have run, so that input which is
    /// given before them refers to what the last frame drew. `None` until then, on each link.
    shown: Option<Instant>,
    /// Whether it has moved on since the last update.
    has_shown: bool,
    packet: BitWriter,
    now: Time,
}

impl ReplicationGuest {
    /// A guest with an empty world, whose machine seats `players`.
    pub fn new(
        registry: Arc<Registry>,
        config: ReplicationConfig,
        players: &[PlayerId],
        now: Time,
    ) -> Self {
        Self {
            config,
            clock: GuestClock::new(&registry, now),
            prediction: ClientPrediction::new(&registry, players, config.replay_budget),
            streams: GuestStreams::new(Replica::new(registry, players)),
            despawns: PendingDespawns::default(),
            hosted_generation: Generation::default(),
            arrived: None,
            owes_ack: false,
            has_ticked: false,
            shown: None,
            has_shown: false,
            packet: BitWriter::new(),
            now,
        }
    }

    /// Adds what a member keeps from the world that it had before: the removals and effects that its
    /// game has yet to read, and the highest generation that it gave out as a host.
    pub(super) fn after(
        mut self,
        despawns: PendingDespawns,
        effects: EffectNotices,
        hosted_generation: Generation,
    ) -> Self {
        *self.effect_notices() = effects;
        Self {
            despawns,
            hosted_generation,
            ..self
        }
    }

    pub(super) fn config(&self) -> ReplicationConfig {
        self.config
    }

    /// The world of the open tick.
    pub fn world(&self) -> &World {
        self.streams.view().world()
    }

    /// The world of the open tick.
    pub fn world_mut(&mut self) -> &mut World {
        self.streams.view_mut().world_mut()
    }

    /// Takes a local player's input.
    pub fn set_input<I: Data>(&mut self, player: PlayerId, input: &I) {
        let (shown, world) = (self.shown(), self.streams.view().world());
        let has_others = !world.predicted.marked.is_empty() || self.prediction.is_fading();
        let seen = Screen {
            drawn: shown.drawn,
            gap: shown.gap().filter(|_| has_others).unwrap_or_default(),
        };
        if let Some(sampler) = self.prediction.input().sampler(player) {
            sampler.set(&world.registry, input, seen);
        }
    }

    /// The world to draw: a little behind the newest state, but for the entities that it predicts.
    pub fn view(&self) -> View<'_> {
        self.prediction.view(self.world(), self.shown())
    }

    /// Tells it the time between two ticks, so that it can keep replays within their budget.
    pub(crate) fn time_replays(&mut self, now: Time) {
        self.prediction.time_replays(now);
    }

    /// What has become of effects since the last call.
    #[inline]
    pub(crate) fn take_effects(&mut self) -> Vec<EffectNotice> {
        self.effect_notices().take()
    }

    #[inline]
    pub(super) fn effect_notices(&mut self) -> &mut EffectNotices {
        self.prediction.effect_notices()
    }

    /// The newest authoritative state.
    pub fn latest(&self) -> View<'_> {
        View::at_tick(self.world(), self.streams.view().newest())
    }

    /// What has happened in [`latest`](Self::latest) since the last call.
    pub fn changes(&mut self) -> impl Iterator<Item = Change> {
        (self.despawns.drain()).chain(self.streams.view_mut().changes())
    }

    pub(crate) fn stirred(&mut self) -> &mut Stirred {
        self.streams.view_mut().stirred()
    }

    /// How much of the world that was joined has arrived, from 0 to 1.
    pub fn sync_progress(&self) -> f32 {
        self.streams.view().progress().fraction_synced()
    }

    /// How well prediction is doing.
    pub fn prediction_stats(&self) -> PredictionStats {
        let mut stats = self.prediction.stats();
        stats.entities = self.world().overlay.living().count();
        (stats.lead, stats.delay) = self.clock.lead_and_delay();
        stats
    }

    /// An heir's replica of the whole world, its tick, and a generation above all that it has seen.
    pub(super) fn whole_world(&self) -> Option<(&World, TickNumber, Generation)> {
        let (heir, view) = (self.streams.whole_world()?.0, self.streams.view());
        let player = self.world().predicted_players().first().copied();
        let seen = heir.highest_generation().max(view.highest_generation());
        let highest = (seen.max(self.hosted_generation)).range_above(player.unwrap_or_default());
        Some((heir.world(), heir.newest().max(view.newest()), highest))
    }

    /// Gives a new host the game's unread changes, its known entities and its pending removals.
    pub(super) fn give_up_view(&mut self) -> (ChangeLog, Vec<EntityId>, PendingDespawns) {
        let known = self.world().store.living().map(|(id, _)| id).collect();
        let log = self.streams.view_mut().take_log();
        (log, known, std::mem::take(&mut self.despawns))
    }

    /// The instant that the clocks read.
    fn present(&self) -> Instant {
        let (view, registry) = (self.streams.view(), &self.world().registry);
        // A far entity may have been left out of the newest complete tick.
        let skipped = registry.longest_send_gap() - registry.send_interval();
        let complete = view.progress().complete();
        Instant {
            drawn: self.clock.drawn(registry, view.newest()),
            predicted: (self.prediction).drawn_at(self.world(), self.clock.predicted()),
            moving_since: complete.map_or(TickNumber(u64::MAX), |tick| tick - skipped),
        }
    }

    /// The instant that the view shows. After a long stall, the last one's rows may be gone.
    fn shown(&self) -> Instant {
        let oldest = self.streams.view().newest() - self.world().registry.horizon();
        let shown = self.shown.filter(|shown| shown.drawn.tick >= oldest);
        shown.unwrap_or_else(|| self.present())
    }

    /// Moves the view on, once a frame's ticks have run, and hides what they made discontinuous.
    fn show(&mut self) {
        let (now, view) = (self.present(), &mut self.streams);
        let (before, view) = (self.shown.replace(now), view.view_mut());
        self.prediction.show(view.world_mut(), before, now);
        while let Some((tick, id)) = view.next_reparented(now.drawn.tick) {
            (self.prediction).fade_reparenting(view.world(), id, tick, now);
        }
        let drawn = now.drawn.tick - view.world().registry.longest_sample_interval;
        view.release_until(view.progress().complete().map_or(drawn, |it| it.min(drawn)));
        self.has_shown = true;
    }

    fn advance_clock(&mut self, link: &SyncLink) {
        if let Some(arrivals) = self.arrived.take() {
            self.clock.observe(arrivals);
        }
        let (view, sampled) = (self.streams.view(), self.prediction.last_sampled());
        let (registry, now) = (&view.world().registry, (self.now, view.newest()));
        (self.clock).advance(registry, now, &link.stats(), sampled);
        self.clock.set_rate(view.world().ticks_per_second());
    }

    /// Opens one tick, if any is due. Unless `runs_rules`, it only samples input.
    fn open_tick(&mut self, link: &SyncLink, runs_rules: bool) -> bool {
        let view = self.streams.view_mut();
        let (registry, progress) = (&view.world().registry, view.progress());
        // Input that started on a guessed round trip would be late, and its predictions wrong.
        let newest = progress.newest().filter(|_| link.is_measured());
        let due = newest.and_then(|newest| self.clock.input_tick(registry, newest));
        (due.zip(progress.confirmed(registry.horizon()))).is_some_and(|(due, confirmed)| {
            (self.prediction).begin_tick(view.world_mut(), due, confirmed, runs_rules)
        })
    }
}
