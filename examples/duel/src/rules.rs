//! The fight. Every machine runs all of it, in whole numbers, and only input travels.

use muster::{EntityId, Error, Host, PlayerId, Protocol, Replicate, Rollback, Session, Settings};

/// Distances are in sixteenths of a column.
pub const RING: i32 = 60 * 16;
pub const FULL_HEALTH: u8 = 10;
const WALK: i32 = 5;
const LEAP: i32 = 14;
/// Fighters on the ground keep this far apart.
const GIRTH: i32 = 3 * 16;
const REACH: i32 = 6 * 16;
/// A punch takes this many ticks, and lands when `LANDS` of them are left.
const PUNCH: u8 = 18;
pub const LANDS: u8 = 12;
const STUN: u8 = 14;
/// The ticks from a knockout to the next round.
const BREAK: u8 = 120;

#[derive(Replicate, Clone, Copy, Default)]
pub struct Pad {
    #[net(range = -1..=1)]
    pub walk: i8,
    pub guard: bool,
    #[net(press)]
    pub jump: bool,
    #[net(press)]
    pub punch: bool,
}

/// With the ticks that are left of it, if it ends by itself.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub enum Stance {
    #[default]
    Ready,
    Guarding,
    Punching(u8),
    Stunned(u8),
    Down(u8),
}

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Fighter {
    pub x: i32,
    pub height: i32,
    rise: i32,
    pub health: u8,
    pub stance: Stance,
    pub rounds_won: u32,
}

/// An effect, for a sound or a spark.
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub enum Blow {
    Hit,
    Blocked,
}

pub fn protocol(rollback: Rollback) -> Protocol {
    Protocol::new("duel")
        .tick_rate(60)
        .component::<Fighter>()
        .input::<Pad>()
        .effect::<Blow>()
        .rollback(rollback)
}

pub fn settings(settings: Settings) -> Settings {
    settings.max_players(2).max_spectators(8).migration(true)
}

/// Runs the ticks that are due, and those that must be run again.
pub fn run(session: &mut Session) -> Result<(), Error> {
    while let Some(mut tick) = session.next_tick() {
        if let Some(mut host) = tick.as_host() {
            fight(&mut host)?;
        }
    }
    Ok(())
}

impl Fighter {
    fn in_corner(corner: usize, rounds_won: u32) -> Self {
        let x = RING / 3 * (corner as i32 + 1);
        Self {
            x,
            health: FULL_HEALTH,
            rounds_won,
            ..Self::default()
        }
    }

    fn act(&mut self, pad: Pad, opponent: Option<Self>) {
        self.stance = match self.stance {
            Stance::Punching(left @ 1..) => Stance::Punching(left - 1),
            Stance::Stunned(left @ 1..) => Stance::Stunned(left - 1),
            Stance::Down(left) => Stance::Down(left.saturating_sub(1)),
            _ if pad.punch => Stance::Punching(PUNCH),
            _ if pad.guard && self.height == 0 => Stance::Guarding,
            _ => Stance::Ready,
        };
        if self.stance == Stance::Ready {
            let x = (self.x + WALK * i32::from(pad.walk)).clamp(0, RING);
            let blocks = |it: Self| {
                self.is_level_with(it) && (it.x - x).abs() < GIRTH.min((it.x - self.x).abs())
            };
            self.x = if opponent.is_some_and(blocks) {
                self.x
            } else {
                x
            };
            self.rise = if pad.jump && self.height == 0 {
                LEAP
            } else {
                self.rise
            };
        }
        self.height = (self.height + self.rise).max(0);
        self.rise = if self.height == 0 { 0 } else { self.rise - 1 };
    }

    fn is_level_with(self, other: Self) -> bool {
        (self.height - other.height).abs() < GIRTH
    }

    /// What becomes of it if `attacker` lands a punch in this tick.
    fn suffer(&mut self, attacker: Self) -> Option<Blow> {
        let is_in_reach = (attacker.x - self.x).abs() <= REACH && self.is_level_with(attacker);
        if attacker.stance != Stance::Punching(LANDS) || !is_in_reach || self.health == 0 {
            return None;
        }
        self.x = (self.x + (self.x - attacker.x).signum() * 16).clamp(0, RING);
        if self.stance == Stance::Guarding {
            return Some(Blow::Blocked);
        }
        self.health -= 1;
        self.stance = if self.health == 0 {
            Stance::Down(BREAK)
        } else {
            Stance::Stunned(STUN)
        };
        Some(Blow::Hit)
    }
}

fn fighter_of(
    host: &mut Host<'_>,
    player: PlayerId,
    corner: usize,
) -> Result<(EntityId, Fighter), Error> {
    let fresh = Fighter::in_corner(corner, 0);
    let owned = host.owned_by(player).next();
    let id = owned.map_or_else(|| host.spawn_for(player, fresh), Ok)?;
    Ok((id, host.get(id).unwrap_or(fresh)))
}

fn fight(host: &mut Host<'_>) -> Result<(), Error> {
    let players = host.players();
    let before = players
        .iter()
        .zip(0..)
        .map(|(&it, corner)| fighter_of(host, it, corner));
    let before: Vec<_> = before.collect::<Result<_, _>>()?;
    let is_over = before.iter().any(|it| it.1.stance == Stance::Down(0));
    for (corner, &(id, mut fighter)) in before.iter().enumerate() {
        // Each meets the other as it was before this tick, so neither corner has the advantage.
        let opponent = before.get(1 - corner).map(|it| it.1);
        fighter.act(host.input(players[corner]), opponent);
        if let Some(blow) = opponent.and_then(|it| fighter.suffer(it)) {
            host.raise(id, blow)?;
        }
        if is_over {
            fighter =
                Fighter::in_corner(corner, fighter.rounds_won + u32::from(fighter.health > 0));
            host.teleport(id)?;
        }
        host.set(id, fighter)?;
    }
    Ok(())
}
