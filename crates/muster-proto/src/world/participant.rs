//! What the world knows of one player: its team, its input, its viewpoint and what it predicts.

use std::collections::BTreeMap;

use super::fractional_tick::FractionalTick;
use crate::base::ids::{EntityId, Team, TickNumber};

/// An entity that a guest starts or stops predicting moves between the guest's two timelines. That
/// takes this many times the gap between them, so its drawn speed is off by at most the inverse.
pub(crate) const SHIFT_TIME: f64 = 7.5;

/// How far a guest has moved an entity towards its predicted timeline, from 0 to 1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lead {
    /// It was at `from` when the guest started or stopped predicting it, in the tick `since`.
    from: f64,
    since: TickNumber,
    is_predicted: bool,
}

impl Lead {
    /// Its value when the player's screen showed `seen`, with `gap` ticks between its timelines.
    fn at(self, seen: f64, gap: f64) -> f64 {
        let moved = (seen + 1.0 - self.since.0 as f64).max(0.0) / (SHIFT_TIME * gap.max(1.0));
        (self.from + if self.is_predicted { moved } else { -moved }).clamp(0.0, 1.0)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Participant {
    pub team: Option<Team>,
    /// The first tick on that team.
    pub team_since: TickNumber,
    /// The team before, and the first tick on that.
    pub previous_team: (Option<Team>, TickNumber),
    /// The lanes of this tick's input.
    pub input: Vec<i32>,
    /// Whether that input was made for this tick, and is not carried over from an earlier one.
    pub input_in_time: bool,
    /// The time that the player's screen showed when it gave that input, for lag compensation.
    pub seen: Option<FractionalTick>,
    /// How many ticks ahead of that the screen showed what the player predicts.
    pub gap: f64,
    pub viewpoint: Option<[f32; 3]>,
    /// On the host, for lag compensation: the entities that the player's machine predicts without
    /// owning them, or did a moment ago.
    pub leads: BTreeMap<EntityId, Lead>,
}

impl Participant {
    /// How far the player's screen had moved an entity towards its predicted timeline, from 0 to 1.
    #[inline]
    pub fn lead(&self, id: EntityId) -> f64 {
        let (Some(lead), Some(seen)) = (self.leads.get(&id), self.seen) else {
            return 0.0;
        };
        lead.at(seen.ticks(), self.gap)
    }

    /// Notes that the player's machine is told in the tick `now` to start or stop predicting an
    /// entity. One that `was_drawn` moves to the other timeline gradually.
    pub fn set_lead(&mut self, id: EntityId, is_predicted: bool, was_drawn: bool, now: TickNumber) {
        let from = match was_drawn {
            true => self.lead(id),
            false => f64::from(u8::from(is_predicted)),
        };
        let lead = Lead {
            from,
            since: now,
            is_predicted,
        };
        self.leads.insert(id, lead);
    }

    /// Forgets the entities that have been back on the delayed timeline since before `oldest`.
    pub fn forget_leads(&mut self, oldest: TickNumber) {
        (self.leads).retain(|_, lead| lead.is_predicted || lead.from > 0.0 && lead.since > oldest);
    }

    /// Moves the player to a team from the tick `now` on, and returns whether its team changed.
    pub fn join_team(&mut self, team: Option<Team>, now: TickNumber) -> bool {
        let moves = self.team != team;
        if moves && self.team_since < now {
            self.previous_team = (self.team, std::mem::replace(&mut self.team_since, now));
        }
        self.team = team;
        moves
    }

    /// The team at a tick, or `None` if that was too many changes ago.
    #[inline]
    pub fn team_at(&self, tick: TickNumber) -> Option<Team> {
        let (previous, since) = self.previous_team;
        match tick >= self.team_since {
            true => self.team,
            false => previous.filter(|_| tick >= since),
        }
    }
}
