//! A session's roster and lobby.

use std::time::Duration;

use super::Session;
use crate::{Error, Phase, PlayerId, PlayerKey, Roster, Team};

/// Players and the lobby.
impl Session {
    /// Who is in the session. It is empty until [`Event::Connected`](crate::Event::Connected).
    pub fn roster(&self) -> &Roster {
        self.member.session.roster()
    }

    /// The first local player, once it has a seat. A dedicated server has none.
    pub fn player(&self) -> Option<PlayerId> {
        self.local_players().first().copied()
    }

    /// The local players, in the order of the settings, once they have seats.
    pub fn local_players(&self) -> &[PlayerId] {
        self.member.session.players()
    }

    /// The public key by which hosts know this machine's players.
    pub fn player_key(&self) -> PlayerKey {
        self.member.session.key()
    }

    /// Replaces the settings' [`credentials`](crate::Settings::credentials), as when a token has
    /// been renewed. A host asks for them again after it has restarted.
    pub fn set_credentials(&mut self, bytes: impl Into<Vec<u8>>) -> Result<(), Error> {
        self.member.session.set_credentials(bytes.into())
    }

    /// Whether the session is in its lobby, playing or ended. It means nothing until
    /// [`Event::Connected`](crate::Event::Connected).
    pub fn phase(&self) -> Phase {
        self.roster().phase()
    }

    /// The time left until a ready check starts the match. A guest's ends a little early, so that
    /// what its players do then reaches the host in the match's first tick.
    pub fn countdown(&self) -> Option<Duration> {
        self.member.session.countdown()
    }

    /// Shows the others how far the game has loaded, from 0 to 1.
    pub fn set_progress(&mut self, fraction: f32) {
        self.member.session.set_progress(fraction);
    }

    /// Says that the game has loaded and wants the world, with
    /// [`manual_loading`](crate::Settings::manual_loading). It can be called before there is a
    /// seat. Call it again after each [`Event::Reload`](crate::Event::Reload).
    pub fn finish_loading(&mut self) {
        self.member.session.finish_loading();
    }

    /// Ticks or clears the ready box of the local players. Each change of phase clears it, except
    /// the one from an ended match to the lobby.
    pub fn set_ready(&mut self, ready: bool) {
        self.member.session.set_ready(ready);
    }

    /// Asks to move a local player to `team`. It is granted in the lobby, if that team is smaller
    /// than the player's own.
    pub fn choose_team(&mut self, player: PlayerId, team: Team) {
        self.member.session.choose_team(player, team);
    }

    /// Starts the match from the lobby. A guest can only with [`Start::Anyone`](crate::Start).
    pub fn start(&mut self) -> Result<(), Error> {
        self.member.session.start()
    }
}
