//! The rules of a match. All of their state is in the replicated world, so any member can host.

pub mod aim;
mod bot;
mod contact;
mod controls;
mod damage;
mod download;
mod flight;
mod guns;
mod hits;
mod referee;
mod seats;
mod shots;
mod spawning;
mod state;

use std::sync::LazyLock;

use muster::discovery::Listing;
use muster::{
    Audience, EntityId, Host, Interest, Protocol, Replicate, Sharing, Tick, World, WorldError,
};

pub use bot::Mind;
pub use contact::{Contact, contacts, parts};
pub use controls::{Aim, Controls};
pub use download::{BundleHeader, ContentPiece, FetchContent, RecordedContent};
pub use guns::{Armed, CONVERGENCE, armament};
pub use hits::{Ray, beam_ray};
pub use referee::{RANKINGS_SECONDS, Standing, has_all_news, standings};
pub use state::*;

use crate::content::Content;
use crate::options::{BotSkill, MatchOptions};

/// The name under which the game is listed and its profiles are kept.
pub const GAME: &str = "space-combat";

/// Ticks in a second.
pub const TICK_RATE: u32 = 30;

/// Seconds in a tick.
const DT: f32 = 1.0 / TICK_RATE as f32;

/// A guest predicts the ships within so many metres of its own: those that it could reach before
/// the host's word arrives. Further ones are drawn as they really flew, which is better to aim at.
const COLLISION_RANGE: f32 = 60.0;

/// The whole ticks in `seconds`, and at least one.
pub fn ticks(seconds: f32) -> u64 {
    ((seconds * TICK_RATE as f32).round() as u64).max(1)
}

/// The seconds in so many ticks.
pub fn seconds(ticks: u64) -> f32 {
    ticks as f32 * DT
}

/// A line that a player says to the others.
#[derive(Replicate, Clone, Debug, Default, PartialEq, Eq)]
pub struct Chat {
    /// What was said.
    #[net(max_len = 120)]
    pub text: String,
}

impl Chat {
    /// The most characters in a line.
    pub const MAX_LENGTH: usize = 120;
}

/// Everything that the members of a session share.
pub fn protocol() -> Protocol {
    let owner = Sharing::new().audience(Audience::Owner);
    Protocol::new(GAME)
        .tick_rate(TICK_RATE)
        .send_rate(15)
        .value::<Round>()
        .component::<Pilot>()
        .component::<Score>()
        .component::<Respawn>()
        .component::<Obituary>()
        .interest(Interest::by(|body: &Body| body.position.into()))
        .component_with::<Hull>(Sharing::new().predicted_within(COLLISION_RANGE))
        .component::<Body>()
        .component::<Health>()
        .component_with::<Drive>(Sharing::new().max_rate(8.0))
        // Only those who predict a ship use its spin, and they are sent every change.
        .component_with::<Spin>(Sharing::new().max_rate(1.0))
        .component_with::<Selector>(owner)
        .component::<Thruster>()
        .component::<Gun>()
        .component_with::<Magazine>(owner)
        .component::<Projectile>()
        .component::<Course>()
        .component::<Beam>()
        .component_with::<Mind>(Sharing::new().audience(Audience::Host))
        .input::<Controls>()
        .message::<Chat>()
        .message::<RecordedContent>()
        .request::<FetchContent>()
}

/// Whether a listed game was built with this protocol.
pub fn is_compatible(listing: &Listing) -> bool {
    static HASH: LazyLock<Option<u64>> = LazyLock::new(|| protocol().hash().ok());
    Some(listing.protocol_hash) == *HASH
}

/// Runs one tick: the whole match on the host. A guest runs its player's own ship and shots, and
/// the ships that it may collide with.
pub fn run(
    tick: &mut Tick<'_>,
    content: &Content,
    options: &MatchOptions,
) -> Result<(), WorldError> {
    if let Some(mut host) = tick.as_host() {
        return officiate(&mut host, content, options);
    }
    let orders = players_orders(tick);
    simulate(tick, content, orders).map(drop)
}

fn officiate(
    host: &mut Host<'_>,
    content: &Content,
    options: &MatchOptions,
) -> Result<(), WorldError> {
    let stage = referee::follow_phase(host, content, options)?;
    if stage == Stage::Fight {
        seats::fill(host, content, options)?;
        spawning::respawn(host, content)?;
    }
    let mut orders = players_orders(host);
    let skill = BotSkill::of(host.roster().properties());
    orders.extend(bot::orders(host, content, skill)?);
    let Aftermath { crashes, launches } = simulate(host, content, orders)?;
    for launch in launches {
        host.spawn(launch)?;
    }
    if stage == Stage::Fight {
        let mut blows = crashes;
        blows.extend(hits::strike(host, content));
        for blow in blows {
            damage::deal(host, content, blow)?;
        }
        referee::judge(host, content, options)?;
    }
    damage::forget_old_news(host);
    Ok(())
}

fn players_orders(world: &World) -> Vec<(EntityId, Controls)> {
    let ships = world.simulated::<Hull>().into_iter();
    // Only a ship's owner and the host are sent its selector, and only they have its input.
    let ships = ships.filter(|&(ship, _)| world.get::<Selector>(ship).is_some());
    ships
        .filter_map(|(ship, _)| Some((ship, world.input(world.owner(ship)?))))
        .collect()
}

/// What a tick of flight leaves for the host alone to apply.
#[derive(Default)]
struct Aftermath {
    crashes: Vec<damage::Blow>,
    launches: Vec<guns::Launch>,
}

/// What the host and a predicting guest both run.
fn simulate(
    world: &mut World,
    content: &Content,
    orders: Vec<(EntityId, Controls)>,
) -> Result<Aftermath, WorldError> {
    shots::advance(world, content)?;
    let fighting = world
        .value::<Round>()
        .is_some_and(|round| round.stage == Stage::Fight);
    let obstacles = flight::obstacles(&world.view(), content);
    let mut aftermath = Aftermath::default();
    for (ship, hull) in world.simulated::<Hull>() {
        if hull.pilot.is_some() && orders.iter().all(|&(ordered, _)| ordered != ship) {
            flight::carry_on(world, content, &obstacles, ship)?;
        }
    }
    for (ship, controls) in orders {
        let controls = if fighting {
            controls
        } else {
            Controls::default()
        };
        aftermath
            .crashes
            .extend(flight::fly(world, content, &obstacles, ship, &controls)?);
        aftermath
            .launches
            .extend(guns::operate(world, content, ship, &controls)?);
    }
    if fighting {
        (aftermath.crashes).extend(hits::collide_ships(world, content)?);
    }
    Ok(aftermath)
}
