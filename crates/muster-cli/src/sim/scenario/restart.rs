//! Saves, and the ways in which a game starts again from one.

use std::collections::BTreeMap;

use muster::{Player, PlayerId, Save};

use super::admission::{Pass, Policy};
use super::check::{Checked, History, Identity, Play, Promise, SessionState, Snapshot, Violation};
use super::member::{LocalName, Member, Profile};
use super::recipe::one_in;
use super::simulation::{Simulation, StartMode};

/// A save, with what it must bring back.
#[derive(Clone)]
pub struct SavedGame {
    pub save: Save,
    pub world: Snapshot,
    /// Every player in it is awaited.
    pub state: SessionState,
    pub saver: Identity,
    /// All its players, also those whose names a rogue has garbled and `state` therefore lacks.
    players: Vec<PlayerId>,
    seats: BTreeMap<Identity, BTreeMap<LocalName, PlayerId>>,
    /// Less the history's offset at the time.
    most_play: f64,
}

impl SavedGame {
    pub fn play(&self, history: &History) -> Play {
        Play {
            least: 0.0,
            most: self.most_play + history.play_offset,
        }
    }

    /// Keeps only the promises of seats that this save can keep too.
    fn limit_promises(&self, profile: &mut Profile) {
        let saved = self.seats.get(&profile.identity);
        (profile.promised_seats).retain(|name, id| saved.and_then(|it| it.get(name)) == Some(id));
    }
}

impl Simulation {
    /// Has a host save, by way of the bytes. The save is the one that the next restart uses.
    pub fn save(&mut self, host: usize) -> Checked {
        let (member, history) = (&self.members[host], &mut self.context.history);
        let Some(hosting) = &member.hosting else {
            return Ok(());
        };
        let failed = |error: muster::Error| -> Violation {
            (Promise::Durability.broken(format!("could not save: {error}"))).by(member.identity)
        };
        let save = member.session.save().map_err(failed)?;
        let save = Save::from_bytes(save.as_bytes()).map_err(|error| failed(error.into()))?;
        let offset = history.play_offset;
        let term = history.term(hosting.term);
        let mut state = term.state.clone();
        for (player, named) in hosting.world.players() {
            let has_come = (member.session.roster().get(player)).is_some_and(|it| it.has_seat());
            let adopter = state.adopted.get(&player).filter(|_| !has_come);
            (state.awaited).insert(player, adopter.copied().unwrap_or(named));
        }
        let roster = member.session.roster().players().map(Player::id);
        let players = roster.chain(state.awaited.keys().copied()).collect();
        let mut seats = BTreeMap::<_, BTreeMap<_, _>>::new();
        for profile in self
            .members
            .iter()
            .map(|it| &it.profile)
            .chain(self.crashed.iter().map(|it| &it.profile))
        {
            let is_saved =
                |it: &(&LocalName, &PlayerId)| state.awaited.get(it.1) == Some(&profile.identity);
            let promised = profile.promised_seats.iter().filter(is_saved);
            seats.insert(
                profile.identity,
                promised.map(|(&name, &id)| (name, id)).collect(),
            );
        }
        self.saved = Some(SavedGame {
            save,
            world: hosting.world.clone(),
            state,
            saver: member.identity,
            players,
            seats,
            most_play: term.play.most - offset,
        });
        Ok(())
    }

    /// A host that crashed starts again from its save, with its key and at its address. Its guests
    /// may be waiting, or may have gone on with an heir.
    pub fn restart_host(&mut self, mut profile: Profile, save: SavedGame) -> Checked {
        // Hosts with different locks could never meet again.
        if !self.context.recipe.migration {
            self.change_lock(&mut profile, &save);
        }
        self.host_save(profile, save)
    }

    /// Everyone stops. Another day, someone hosts the save, and most of the others come back.
    pub fn reopen(&mut self, mut save: SavedGame) -> Checked {
        self.context.saved_players.extend(&save.players);
        while !self.members.is_empty() {
            self.crash(0, true);
        }
        let rng = &mut self.context.rng;
        let is_saver = |it: &usize| self.crashed[*it].profile.identity == save.saver;
        let may_host = |it: &usize| !self.crashed[*it].profile.was_banned;
        let candidates: Vec<_> = (0..self.crashed.len()).filter(may_host).collect();
        let chosen = match rng.u8(..4) {
            0 => None,
            1 => rng.choice(candidates),
            _ => candidates.into_iter().find(is_saver),
        };
        let mut host = match chosen {
            Some(index) => self.crashed.remove(index).profile,
            None => self.new_profile(),
        };
        // A dedicated server has no player with which to be a guest.
        self.crashed.retain(|it| !it.profile.names.is_empty());
        if !save.state.awaited.values().any(|&it| it == host.identity) {
            // The host's players take the seats of the one who saved.
            let adopters = save.state.adopted.values_mut();
            (adopters.filter(|it| **it == save.saver)).for_each(|it| *it = host.identity);
            let taken = (save.state.awaited).extract_if(.., |_, it| *it == save.saver);
            (save.state.adopted).extend(taken.map(|(player, _)| (player, host.identity)));
            save.seats.remove(&save.saver);
        }
        self.vary_players(&mut host);
        self.change_lock(&mut host, &save);
        self.host_save(host, save)?;
        for crashed in std::mem::take(&mut self.crashed) {
            match one_in(&mut self.context.rng, 4) || !self.has_room() {
                true => self.crashed.push(crashed),
                false => self.rejoin(crashed.profile)?,
            }
        }
        Ok(())
    }

    fn host_save(&mut self, mut host: Profile, mut save: SavedGame) -> Checked {
        let context = &mut self.context;
        context.saved_players.extend(&save.players);
        save.state.awaited.retain(|_, it| *it != host.identity);
        save.limit_promises(&mut host);
        context.admission.forget(host.identity);
        for crashed in &mut self.crashed {
            save.limit_promises(&mut crashed.profile);
        }
        for Member {
            profile,
            view_checker,
            ..
        } in &mut self.members
        {
            save.limit_promises(profile);
            (context.admission).judge(
                profile.identity,
                profile.pass,
                context.recipe.may_lose_seats(),
            );
            view_checker.change_host();
        }
        self.start(host, StartMode::Load(Box::new(save)), false)
    }

    /// Sometimes hosts a locked game with another password or ticket, or with none.
    fn change_lock(&mut self, host: &mut Profile, save: &SavedGame) {
        let context = &mut self.context;
        let admission = &mut context.admission;
        if context.recipe.lock.is_some() {
            admission.policy = match (context.rng.u8(..4), admission.pass()) {
                (0, _) => Policy::KnownPlayers {
                    saved: save.state.awaited.values().copied().collect(),
                    first_stranger: Identity(self.identities),
                },
                (1, Some(pass)) => Policy::Asks(pass),
                _ => Policy::Asks(Pass(context.rng.u8(..))),
            };
        }
        host.pass = admission.pass();
        let policy = admission.policy.clone();
        context.log(format_args!("the game is now {policy:?}"));
    }

    /// Sometimes a machine starts with other local players than it had.
    fn vary_players(&mut self, profile: &mut Profile) {
        let rng = &mut self.context.rng;
        if !profile.names.is_empty() && one_in(rng, 4) {
            profile.names = (0..3).map(LocalName).filter(|_| rng.bool()).collect();
            profile
                .names
                .extend(profile.names.is_empty().then_some(LocalName(0)));
            // Only players who come back at once keep their seats.
            (profile.promised_seats).retain(|name, _| profile.names.contains(name));
        }
    }

    /// A process that stopped joins again with the same key.
    pub fn rejoin(&mut self, mut profile: Profile) -> Checked {
        self.vary_players(&mut profile);
        self.start(profile, StartMode::Join, false)
    }
}
