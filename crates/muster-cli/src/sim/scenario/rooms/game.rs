//! A small game in two versions. Everything in it bears the name of the room that it is from.

use muster::{EntityId, Host, Protocol, Replicate, Session, To, View, WorldError};

/// The versions, of which the second accepts the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Build {
    First,
    Second,
}

mod first {
    use super::Replicate;

    #[derive(Replicate, Default)]
    pub struct Ship {
        pub room: String,
        pub x: i32,
    }

    #[derive(Replicate, Default)]
    pub struct Note {
        pub room: String,
    }

    #[derive(Replicate, Default)]
    pub struct Pad {
        pub step: i8,
    }
}

mod second {
    use super::Replicate;

    #[derive(Replicate, Default)]
    pub struct Ship {
        pub fuel: u16,
        pub x: i32,
        pub cargo: Vec<u8>,
        pub room: String,
    }

    #[derive(Replicate, Default)]
    pub struct Beacon(pub u32);

    #[derive(Replicate, Default)]
    pub struct Note {
        pub is_urgent: bool,
        pub room: String,
    }

    #[derive(Replicate, Default)]
    pub struct Pad {
        pub boost: bool,
        pub step: i8,
    }
}

/// What both versions know of a ship.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sighting {
    pub id: EntityId,
    pub room: String,
    pub x: i32,
}

/// Evaluates `$body` with `$version` as the module of a build's types.
macro_rules! in_version {
    ($build:expr, $version:ident => $body:expr) => {
        match $build {
            Build::First => {
                use first as $version;
                $body
            }
            Build::Second => {
                use second as $version;
                $body
            }
        }
    };
}

#[expect(clippy::needless_update, reason = "the second version has more fields")]
impl Build {
    pub fn protocol(self) -> Protocol {
        let base = match self {
            Self::First => Protocol::new("muster-rooms").version(1),
            Self::Second => Protocol::new("muster-rooms")
                .version(2)
                .accepts(1..)
                .component::<second::Beacon>(),
        };
        in_version!(self, v => base.component::<v::Ship>().message::<v::Note>().input::<v::Pad>())
    }

    pub fn ships(self, view: View<'_>) -> Vec<Sighting> {
        let mut ships = in_version!(self, v => {
            Vec::from_iter(view.iter().map(|(id, v::Ship { room, x, .. })| Sighting { id, room, x }))
        });
        ships.sort();
        ships
    }

    pub fn steer(self, session: &mut Session, step: i8) {
        in_version!(self, v => session.set_input(v::Pad { step, ..Default::default() }));
    }

    /// It fails while the session has no seat, which is no fault.
    pub fn tell_everyone(self, session: &mut Session, room: String) {
        let _ = in_version!(self, v => session.send(To::Everyone, &v::Note { room, ..Default::default() }));
    }

    /// The room that the next note was written in.
    pub fn next_note(self, session: &mut Session) -> Option<String> {
        in_version!(self, v => Some(session.next_message::<v::Note>()?.message.room))
    }

    /// Gives each player a ship, and moves it by the player's pad.
    pub fn run(self, host: &mut Host<'_>, room: &str) -> Result<(), WorldError> {
        for player in host.players() {
            let owned = host.owned_by(player).next();
            let id = in_version!(self, v => {
                let step = i32::from(host.input::<v::Pad>(player).step);
                match owned {
                    Some(id) => host.modify(id, |it: &mut v::Ship| it.x += step).map(|()| id)?,
                    None => host.spawn_for(player, v::Ship { room: room.into(), ..Default::default() })?,
                }
            });
            if self == Self::Second {
                let tick = host.tick().0;
                host.modify(id, |it: &mut second::Ship| {
                    (it.fuel, it.cargo) = (tick as u16, vec![7; tick as usize / 8 % 5])
                })?;
                host.set(id, second::Beacon(tick as u32 / 16))?;
            }
        }
        Ok(())
    }
}
