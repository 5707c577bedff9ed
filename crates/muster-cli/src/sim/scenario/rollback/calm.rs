//! What must hold of a rollback session once the network has healed.

use std::time::Duration;

use muster::{EntityId, PlayerId, Role, Status, TickNumber};

use super::Match;
use super::game::{Pawn, pawn_of};
use super::player::{Hands, Health, Player, failed};
use crate::sim::scenario::check::{Checked, Promise, Violation, require};

/// How long members have to find each other again.
const PATIENCE: Duration = Duration::from_secs(60);
/// Longer than it takes any input to be confirmed.
const QUIET: Duration = Duration::from_millis(1500);

impl Match<'_> {
    /// Plays until `holds` has no complaint, and fails with its last one.
    pub(super) fn until(&mut self, mut holds: impl FnMut(&mut Self) -> Checked) -> Checked {
        let end = self.network.elapsed() + PATIENCE;
        loop {
            self.play(Duration::from_millis(100))?;
            match holds(self) {
                Err(_) if self.network.elapsed() < end => {}
                outcome => return outcome,
            }
        }
    }

    fn the_host(&self) -> Result<&Player, Violation> {
        let host = self.host().map(|it| &self.players[it]);
        host.ok_or_else(|| Promise::OneHost.broken("there is not exactly one host".into()))
    }

    /// Plays until all have been united for a while, and have confirmed ticks of that time.
    pub(super) fn settle(&mut self) -> Checked {
        let mut united = None;
        self.until(|this| {
            this.are_united().inspect_err(|_| united = None)?;
            let (now, hosts) = (this.network.elapsed(), this.the_host()?.stats().confirmed);
            let (since, first) = *united.get_or_insert((now, hosts));
            let go_on = this
                .players
                .iter()
                .all(|it| it.stats().confirmed > first + 2);
            require!(
                Convergence,
                now >= since + QUIET && go_on,
                "the game does not go on"
            );
            Ok(())
        })
    }

    /// Fails unless everyone plays with one host, and is close behind it.
    pub(super) fn are_united(&mut self) -> Checked {
        if let Some(mut host) = self
            .host()
            .and_then(|it| self.players[it].session.as_host())
            && host.is_paused()
        {
            host.set_paused(false).map_err(failed)?;
        }
        self.rejoin_the_closed()?;
        let host = &self.the_host()?.session;
        for player in &self.players {
            let (name, session) = (&player.profile.name, &player.session);
            let seat = session.player().and_then(|it| host.roster().get(it));
            require!(
                Seats,
                session.status() == Status::Live
                    && player.due <= self.network.elapsed() + super::LONGEST_FRAME
                    && session.roster().epoch() == host.roster().epoch()
                    && seat.is_some_and(|it| !it.is_away() && it.is_loaded()),
                "{name} is {:?} with the seat {seat:?}",
                session.status()
            );
            let (own, hosts) = (session.latest().tick(), host.latest().tick());
            require!(
                Convergence,
                own.0.abs_diff(hosts.0) < self.tick_rate.into() && !session.latest().is_paused(),
                "{name} has confirmed tick {own}, and its host {hosts}"
            );
        }
        Ok(())
    }

    /// The pawns of the players who are here.
    fn pawns(&self) -> Result<Vec<(PlayerId, EntityId, Pawn)>, Violation> {
        let host = &self.the_host()?.session;
        let plays = |id: &&PlayerId| {
            host.roster()
                .get(**id)
                .is_some_and(|it| it.role() == Role::Player)
        };
        let players = self
            .players
            .iter()
            .flat_map(|it| it.session.local_players())
            .filter(plays);
        let pawns = players.map(|&player| match pawn_of(host.latest(), player) {
            Some((id, pawn)) => Ok((player, id, pawn)),
            None => Err(Promise::Seats.broken(format!("player {player} has no pawn"))),
        });
        pawns.collect()
    }

    fn set_hands(&mut self, hands: Hands) {
        self.players.iter_mut().for_each(|it| it.hands = hands);
    }

    /// The game must run at its rate, and take each press once, and everyone must be shown it once.
    pub(super) fn check_presses(&mut self) -> Checked {
        self.set_hands(Hands::Still);
        self.play(QUIET)?;
        let (before, first) = (self.pawns()?, self.the_host()?.stats().confirmed);
        self.players.iter_mut().for_each(|it| it.bangs.clear());
        self.set_hands(Hands::FireOnce);
        self.play(QUIET)?;
        let ticks = self.the_host()?.stats().confirmed.since(first);
        let due = QUIET.as_secs_f64() * f64::from(self.tick_rate);
        require!(
            Lockstep,
            ticks as f64 > due * self.least_pace,
            "only {ticks} of {due} ticks were confirmed"
        );
        let mut expected = Vec::from_iter(before.iter().map(|(_, id, it)| (*id, it.shots + 1)));
        expected.sort();
        for player in &self.players {
            let name = &player.profile.name;
            for (presser, id, old) in &before {
                let new = player.session.latest().get::<Pawn>(*id);
                require!(
                    Delivery,
                    new.as_ref().is_some_and(
                        |it| (it.shots, it.heading) == (old.shots + 1, old.heading + 1)
                    ),
                    "{name} holds {new:?}, after player {presser} pressed once with {old:?}"
                );
            }
            let mut shown = Vec::from_iter(player.bangs.values().copied());
            shown.sort();
            require!(
                Delivery,
                shown == expected,
                "{name} was shown {shown:?}, not {expected:?}"
            );
        }
        self.set_hands(Hands::Random);
        Ok(())
    }

    /// Has one guest's rules go wrong. It and its host must name the cause, and it must be healed.
    pub(super) fn check_desync(&mut self) -> Checked {
        let guests = (0..self.players.len()).filter(|&it| !self.players[it].session.is_host());
        let (Some(guest), Some(&(_, id, _))) = (
            self.rng.choice(Vec::from_iter(guests)),
            self.pawns()?.first(),
        ) else {
            return Ok(());
        };
        *self.faults.entry("desync").or_default() += 1;
        let tick: TickNumber = self.the_host()?.stats().confirmed + self.tick_rate.into();
        self.players[guest].check_recording(&self.protocol, &mut self.ledger, &mut self.rng)?;
        self.players[guest].health = Health::Faulty(tick, id);
        self.until(|this| {
            let told = [this.the_host()?, &this.players[guest]].map(|it| it.desyncs.len());
            require!(
                Lockstep,
                told == [1, 1],
                "host and guest were told of {told:?} desyncs"
            );
            Ok(())
        })?;
        for desync in self.players.iter_mut().flat_map(|it| it.desyncs.pop()) {
            let is_named = desync.cause.as_ref().is_some_and(|it| {
                let [expected, found] = [&it.expected, &it.found].map(|it| it.parse::<i32>().ok());
                (it.entity, &*it.component, &*it.field) == (Some(id), "Pawn", "x")
                    && expected.map(|it| it + 1000) == found
            });
            require!(
                Lockstep,
                desync.tick == tick && is_named,
                "a fault in tick {tick} was reported as: {desync}"
            );
        }
        self.play(2 * QUIET)?;
        self.players[guest].health = Health::Sound;
        self.play(QUIET / 3)
    }
}
