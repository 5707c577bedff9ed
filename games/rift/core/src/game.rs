//! One handheld: which screen it is on, and what its buttons ask of the session.

use muster_bus::{Bus, Instant, Name, Phase, Slot, Status};

use crate::play::Play;
use crate::rules::{Event, FRAG_LIMIT, MATCH_TENTHS, Pose};
use crate::view::View;
use crate::{Buttons, Link};

/// Holding B alone in a match shows the map after this long, and leaves after that long.
pub const MAP_MILLIS: u16 = 400;
pub const LEAVE_MILLIS: u16 = 4096;
/// The rankings ignore buttons at first, since everyone was pressing them a moment ago.
pub const RANKINGS_DEAF_TENTHS: u16 = 15;
const RANKINGS_TENTHS: u16 = 300;
/// A longer frame slows the player down, so that no step goes through a wall.
const LONGEST_STEP_MILLIS: u16 = 60;

#[derive(Clone, Copy)]
enum Request {
    Join,
    Leave,
    Start,
    Finish,
    Reopen,
}

/// What the screen shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scene {
    Title,
    Searching,
    Full,
    Lobby(Slot),
    Match(Slot),
    Rankings(Slot),
}

/// The whole game on one handheld.
pub struct Rift {
    name: Name,
    pub(crate) scene: Scene,
    pub(crate) view: View,
    pub(crate) play: Play,
    /// The millisecond counter, which drives the animations.
    pub(crate) now: u16,
    /// How long B alone has been held.
    pub(crate) b_held: u16,
    held: Buttons,
    request: Option<Request>,
}

impl Rift {
    /// A handheld at its title screen.
    pub const fn new(name: Name) -> Self {
        Self {
            name,
            scene: Scene::Title,
            view: View::EMPTY,
            play: Play::NEW,
            now: 0,
            b_held: 0,
            held: Buttons::NONE,
            request: None,
        }
    }

    /// Plays one frame, given the buttons that are down and the millisecond counter.
    #[inline(never)]
    pub fn step(&mut self, held: Buttons, millis: u16) {
        let elapsed = millis.wrapping_sub(self.now);
        let pressed = held.without(self.held);
        (self.now, self.held) = (millis, held);
        self.b_held = if held == Buttons::B {
            self.b_held.saturating_add(elapsed)
        } else {
            0
        };

        let scene = self.scene_due();
        if scene != self.scene {
            self.scene = scene;
            self.b_held = 0;
            if let Scene::Match(me) = scene {
                self.play.enter(me, &self.view);
            }
        }
        let clock = self.view.clock;
        self.request = match scene {
            Scene::Title => pressed.has(Buttons::A).then_some(Request::Join),
            Scene::Match(me) => {
                self.play
                    .step(me, &self.view, held, elapsed.min(LONGEST_STEP_MILLIS) as u8);
                if self.b_held >= LEAVE_MILLIS {
                    Some(Request::Leave)
                } else {
                    self.is_match_over().then_some(Request::Finish)
                }
            }
            Scene::Rankings(_) if clock < RANKINGS_DEAF_TENTHS => None,
            _ if pressed.has(Buttons::B) => Some(Request::Leave),
            Scene::Searching | Scene::Full => None,
            _ if pressed.has(Buttons::A) => Some(Request::Start),
            Scene::Rankings(_) => (clock >= RANKINGS_TENTHS).then_some(Request::Reopen),
            Scene::Lobby(_) => None,
        };
    }

    /// Trades this frame's news with the session. `noise` is the seed, should the handheld join.
    #[inline(never)]
    pub fn sync(&mut self, link: &mut Link<impl Bus>, noise: u16) {
        let now = Instant::from_millis(self.now.into());
        // A refusal needs no handling: the next frame sees the same reason and asks again, or
        // someone else has already changed the phase.
        match self.request.take() {
            Some(Request::Join) => link.join(self.name, noise, now),
            Some(Request::Leave) => link.leave(),
            Some(Request::Start) => drop(link.start()),
            Some(Request::Finish) => drop(link.finish()),
            Some(Request::Reopen) => drop(link.reopen()),
            None => {}
        }
        let is_playing = matches!(self.scene, Scene::Match(_)) && link.phase() == Phase::Playing;
        if is_playing {
            self.play.shot = self
                .play
                .shot
                .filter(|&victim| link.send(Event::Hit(victim)).is_err());
            // Leave room in the session's queue for hits.
            if let Some(chore) = self.play.chore.take().filter(|_| link.pending() < 4) {
                let _ = link.send(chore);
            }
        }
        link.set_state(if is_playing {
            self.play.pose()
        } else {
            Pose::ABSENT
        });
        link.update(now);
        self.view.refresh(link);
    }

    fn scene_due(&self) -> Scene {
        match (self.view.status, self.view.phase) {
            (Status::Joined(me), Phase::Playing) => Scene::Match(me),
            (Status::Joined(me), Phase::Rankings) => Scene::Rankings(me),
            (Status::Joined(me), _) => Scene::Lobby(me),
            (Status::Searching, _) => Scene::Searching,
            (Status::Full, _) => Scene::Full,
            _ => Scene::Title,
        }
    }

    fn is_match_over(&self) -> bool {
        let arena = &self.view.arena;
        self.view.clock >= MATCH_TENTHS
            || self
                .view
                .present()
                .any(|player| arena.record(player.slot).frags >= FRAG_LIMIT)
    }
}
