//! Reads a whole recording, and adds up who played and where the bytes went.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::cursor::{Cursor, Observer};
use super::event::{LinkSample, RecordedEvent, TrafficSample};
use super::roster::{RecordedRoster, RosterDelta};
use super::summary::{
    ByteBreakdown, LinkHistory, LinkPoint, MessageTraffic, Milestone, PlayerSummary,
    RecordingSummary, TimelineEvent, TrafficPeriod,
};
use super::waste::{Waste, WasteDetector, WasteKind};
use crate::base::ids::{PlayerId, Slot};
use crate::base::text::{clean_name, clean_reason};
use crate::storage::catalog::{Catalog, is_builtin};
use crate::storage::entity_table::SlotEdit;

struct Summariser {
    catalog: Arc<Catalog>,
    /// Until the end its `bytes` count bits, and their framing includes the fields.
    summary: RecordingSummary,
    roster: RecordedRoster,
    /// Each player's index in the summary.
    player_indices: BTreeMap<PlayerId, usize>,
    /// Each link's index in the summary, by the index of the guest's first player.
    links: BTreeMap<Option<usize>, usize>,
    clamps: BTreeMap<String, u64>,
    detector: WasteDetector,
}

fn add(total: &mut u64, more: u64) {
    *total = total.saturating_add(more);
}

impl Observer for Summariser {
    fn edit(&mut self, slot: Slot, edit: SlotEdit<'_>) {
        if let SlotEdit::Changed { component, blob } = edit {
            (self.detector).changed(&self.catalog, slot, component, blob, self.summary.ticks);
        }
    }

    fn event(&mut self, at: Duration, event: RecordedEvent) {
        self.summary.duration = self.summary.duration.max(at);
        match event {
            RecordedEvent::Roster(change) => self.roster(at, &change),
            RecordedEvent::Message(message) => self.message(Some(message.kind)).count += 1,
            RecordedEvent::Traffic(sample) => self.traffic(at, sample),
            RecordedEvent::Paused(time) => {
                let time = time.into();
                self.mark(at.saturating_sub(time), TimelineEvent::Paused(time));
            }
            RecordedEvent::Rollback { .. } | RecordedEvent::Checksum(_) => {}
            RecordedEvent::HostAway(true) => self.mark(at, TimelineEvent::HostAway),
            RecordedEvent::HostAway(false) => self.mark(at, TimelineEvent::HostBack),
        }
    }
}

impl Summariser {
    fn mark(&mut self, at: Duration, what: TimelineEvent) {
        self.summary.milestones.push(Milestone { at, what });
    }

    fn message(&mut self, kind: Option<u16>) -> &mut MessageTraffic {
        let stored = kind.and_then(|kind| self.catalog.messages.get(usize::from(kind)));
        let name = stored.map_or("(replies)", |stored| &stored.name);
        self.summary.bytes.messages.entry(name.into()).or_default()
    }

    fn roster(&mut self, at: Duration, change: &RosterDelta) {
        let old = self.roster.clone();
        self.roster.apply(change);
        let new = self.roster.clone();
        for (id, player) in &old.players {
            if (new.players.get(id)).is_none_or(|new| new.name != player.name) {
                self.summary.players[self.player_indices[id]].left = Some(at);
                self.mark(at, TimelineEvent::Left(clean_name(&player.name)));
            }
        }
        for (&id, player) in &change.players {
            let Some(player) = player else { continue };
            let name = clean_name(&player.name);
            let before = old.players.get(&id).filter(|old| old.name == player.name);
            if before.is_none() {
                self.player_indices.insert(id, self.summary.players.len());
                self.summary.players.push(PlayerSummary {
                    id,
                    name: name.clone(),
                    team: None,
                    spectator: false,
                    joined: at,
                    left: None,
                });
                self.mark(at, TimelineEvent::Joined(name.clone()));
            }
            let entry = &mut self.summary.players[self.player_indices[&id]];
            (entry.team, entry.spectator) = (player.team, player.spectator);
            match (before.is_some_and(|old| old.away), player.away) {
                (false, true) => self.mark(at, TimelineEvent::Away(name)),
                (true, false) => self.mark(at, TimelineEvent::Back(name)),
                _ => {}
            }
        }
        let is_first = old.settings.name.is_empty();
        if is_first || new.settings.phase() != old.settings.phase() {
            self.mark(at, TimelineEvent::Phase(new.settings.phase()));
        }
        if let Some(host) = new.settings.host.and_then(|id| new.players.get(&id))
            && !is_first
            && new.settings.epoch != old.settings.epoch
        {
            self.mark(at, TimelineEvent::HostChanged(clean_name(&host.name)));
        }
    }

    fn traffic(&mut self, at: Duration, sample: TrafficSample) {
        let mut period = TrafficPeriod {
            at,
            span: sample.span.into(),
            ..TrafficPeriod::default()
        };
        for link in &sample.links {
            self.link(link, &mut period);
        }
        for (component, lane, bits) in sample.fields {
            let Some(stored) = self.catalog.components.get(usize::from(component)) else {
                continue;
            };
            let mut fields = stored.layout.fields.iter().rev();
            let field = lane.and_then(|lane| fields.find(|field| field.at <= lane.into()));
            let name = field.map_or("..", |field| &field.path);
            let fields = self.summary.bytes.components.entry(stored.name.clone());
            add(fields.or_default().entry(name.into()).or_default(), bits);
            let total = period.components.entry(stored.name.clone());
            add(total.or_default(), bits);
            period.overhead = period.overhead.saturating_sub(bits);
        }
        for (kind, bits) in sample.messages {
            add(&mut self.message(kind).bytes, bits);
            add(&mut period.messages, bits);
        }
        for (field, count) in sample.clamps {
            add(self.clamps.entry(clean_reason(&field)).or_default(), count);
        }
        self.summary.periods.push(period);
    }

    fn link(&mut self, sample: &LinkSample, period: &mut TrafficPeriod) {
        let (players, links) = (&self.summary.players, &mut self.summary.links);
        let bytes = &mut self.summary.bytes;
        let index_of = |id: &PlayerId| self.player_indices.get(id).copied();
        // A guest that came and went within one update was never in a recorded roster.
        let guest = (sample.players.first()).map(|id| index_of(id).unwrap_or(usize::MAX));
        let index = *self.links.entry(guest).or_insert_with(|| {
            let name = |id| index_of(id).map_or_else(|| "?".into(), |it| players[it].name.clone());
            links.push(LinkHistory {
                players: sample.players.iter().map(name).collect(),
                ..LinkHistory::default()
            });
            links.len() - 1
        });
        let link = &mut links[index];
        add(&mut link.bytes_sent, sample.bytes_sent);
        add(&mut link.bytes_received, sample.bytes_received);
        add(&mut link.heir_bytes, sample.heir_bytes);
        add(&mut link.late_inputs, sample.late_inputs);
        link.points.push(LinkPoint {
            at: period.at,
            round_trip: Duration::from_micros(sample.round_trip_micros),
            jitter: Duration::from_micros(sample.jitter_micros),
            budget: sample.budget,
            packets_sent: sample.packets_sent,
            packets_lost: sample.packets_lost,
        });
        if guest.is_none() {
            let bits = sample.bytes_received.saturating_mul(8);
            add(&mut period.received, bits);
        }
        for (total, bits) in [
            (&mut bytes.framing, sample.state_bits),
            (&mut bytes.session, sample.control_bits),
            (&mut bytes.headers, sample.header_bits),
        ] {
            add(total, bits);
            add(&mut period.overhead, bits);
        }
    }

    fn finish(mut self) -> RecordingSummary {
        self.summary.bytes.round_to_bytes();
        let mut waste = BTreeMap::new();
        for (kind, component, field, count) in self.detector.findings(&self.catalog) {
            let stored = &self.catalog.components[component];
            let sent = self.summary.bytes.components.get(&stored.name);
            let bytes = sent.and_then(|fields| fields.get(field)).copied();
            let field = match field {
                ".." | "" => stored.name.clone(),
                field => format!("{}.{field}", stored.name),
            };
            // If anything was sent at all, a field that never was costs nothing.
            if !is_builtin(stored) && (bytes.is_some() || self.summary.bytes.components.is_empty())
            {
                waste.insert((kind, field), (count, bytes));
            }
        }
        let clamps = self.clamps.into_iter();
        waste.extend(clamps.map(|(field, count)| ((WasteKind::Clamped, field), (count, None))));
        for ((kind, field), (count, bytes)) in waste {
            self.summary.waste.push(Waste {
                kind,
                field,
                count,
                bytes,
            });
        }
        (self.summary.waste).sort_by_key(|waste| std::cmp::Reverse(waste.bytes));
        self.summary.session = clean_reason(&self.roster.settings.name);
        self.summary
    }
}

impl ByteBreakdown {
    fn round_to_bytes(&mut self) {
        let fields = self.components.values().flat_map(BTreeMap::values);
        self.framing = fields.fold(self.framing, |rest, &bits| rest.saturating_sub(bits));
        let fields = self.components.values_mut().flat_map(BTreeMap::values_mut);
        let messages = self.messages.values_mut().map(|it| &mut it.bytes);
        let rest = [&mut self.framing, &mut self.session];
        for total in fields.chain(messages).chain(rest) {
            add(&mut self.headers, *total % 8);
            *total /= 8;
        }
        self.headers /= 8;
    }
}

impl RecordingSummary {
    /// Reads a whole recording, from a cursor that has just been opened.
    pub fn of(mut cursor: Cursor) -> Self {
        let catalog = cursor.catalog().clone();
        let mut summariser = Summariser {
            summary: Self {
                game: catalog.game.clone(),
                tick_rate: catalog.tick_rate,
                complete: cursor.index.is_complete(),
                ..Self::default()
            },
            catalog,
            roster: RecordedRoster::default(),
            player_indices: BTreeMap::new(),
            links: BTreeMap::new(),
            clamps: BTreeMap::new(),
            detector: WasteDetector::default(),
        };
        while cursor.step(&mut summariser) {
            let summary = &mut summariser.summary;
            let tick = cursor.game_tick().unwrap_or_default();
            summary.ticks += 1;
            summary.range.get_or_insert((tick, tick)).1 = tick;
        }
        summariser.summary.is_rollback = cursor.holds_only_input();
        summariser.summary.problems = cursor.index.problems;
        summariser.finish()
    }
}
