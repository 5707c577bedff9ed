//! Sessions that send only input. `muster sim --rollback` plays them under faults.

mod combinations;
mod determinism;
mod seats;
mod timing;

use muster::{Host, Phase, Protocol, Replicate, Rollback, RollbackStats, TickNumber, To};

use crate::table::{Peer, Table, named};

#[derive(Replicate, Clone, Copy, Default)]
struct Pad {
    step: i8,
    #[net(press)]
    punch: bool,
}

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
struct Fighter {
    position: [i32; 2],
    punches: u32,
    last_punch: TickNumber,
    /// The ticks in which the match was on.
    played: u32,
}

#[derive(Replicate, Debug, PartialEq)]
struct Winner(String);

const PUNCH: Pad = Pad {
    step: 0,
    punch: true,
};
const PUNCHES_TO_WIN: u32 = 3;

fn protocol(rollback: Rollback) -> Protocol {
    let protocol = Protocol::new("bout").tick_rate(60).rollback(rollback);
    protocol
        .component::<Fighter>()
        .input::<Pad>()
        .message::<Winner>()
}

fn rules(mut host: Host<'_>) {
    for player in host.players() {
        let owned = host.owned_by(player).next();
        let id = owned.unwrap_or_else(|| host.spawn_for(player, Fighter::default()).unwrap());
        let (pad, mut fighter) = (host.input::<Pad>(player), host.get::<Fighter>(id).unwrap());
        fighter.position[0] += i32::from(pad.step);
        fighter.played += u32::from(host.phase() == Phase::Playing);
        if pad.punch {
            (fighter.punches, fighter.last_punch) = (fighter.punches + 1, host.tick());
        }
        if pad.punch && fighter.punches == PUNCHES_TO_WIN {
            let name = host.roster().get(player).unwrap().name().to_owned();
            host.send(To::Everyone, &Winner(name)).unwrap();
            host.end();
        }
        host.set(id, fighter).unwrap();
    }
}

/// A host, and a guest for each one-way delay in milliseconds, once their clocks have met.
fn bout(rollback: Rollback, delays: &[u64]) -> (Table, Vec<Peer>) {
    let mut table = empty_table(rollback);
    let mut peers = vec![table.host(named("Ada").max_spectators(1).migration(true))];
    for &delay in delays {
        let guest = table.knock(peers[0], named("Guest").migration(true));
        table.set_delay(guest, delay);
        peers.push(guest);
    }
    table.run(5.0);
    (table, peers)
}

fn empty_table(rollback: Rollback) -> Table {
    let mut table = Table::with(1, muster_sim::Conditions::new());
    (table.protocol, table.rules) = (protocol(rollback), rules);
    table.frame /= 4;
    table
}

impl Table {
    fn set_delay(&self, peer: Peer, millis: u64) {
        let delay = std::time::Duration::from_millis(millis);
        self.machine(peer)
            .set_conditions(muster_sim::Conditions::new().delay(delay));
    }

    fn rollback(&self, peer: Peer) -> RollbackStats {
        self[peer].stats().rollback.unwrap()
    }

    /// The fighter of `of`, as `seen_by` has confirmed it.
    #[track_caller]
    fn fighter(&self, seen_by: Peer, of: Peer) -> Fighter {
        let world = self[seen_by].latest();
        world
            .get(world.owned_by(self.player(of)).next().unwrap())
            .unwrap()
    }

    fn punch(&mut self, peer: Peer) {
        self[peer].set_input(PUNCH);
        self.step();
        self[peer].set_input(Pad::default());
    }

    /// Plays with input that keeps changing. All must confirm the same checksums, and each must
    /// confirm ticks that another does.
    #[track_caller]
    fn spar(&mut self, peers: &[Peer], seconds: f64) {
        let mut seen = std::collections::BTreeMap::new();
        let mut shared = vec![0; peers.len()];
        for step in 0..(seconds / self.frame.as_secs_f64()) as usize {
            self.step();
            for (index, &peer) in peers.iter().enumerate() {
                let step = ((step + 11 * index) / 37 % 3) as i8 - 1;
                self[peer].set_input(Pad { step, punch: false });
                let stats = self.rollback(peer);
                let (checksum, first) = *seen
                    .entry(stats.confirmed)
                    .or_insert((stats.checksum, index));
                assert_eq!(checksum, stats.checksum, "tick {}", stats.confirmed);
                if first != index {
                    [first, index].iter().for_each(|&it| shared[it] += 1);
                }
            }
        }
        assert!(!shared.contains(&0), "{shared:?}");
    }
}
