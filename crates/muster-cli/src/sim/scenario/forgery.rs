//! Datagrams that no honest member would send.

use fastrand::Rng;
use muster::transport::{MAX_DATAGRAM, Transport};
use muster_sim::{Machine, MachineId, SimTransport};

use super::check::Checked;
use super::recipe::{one_in, pick};
use super::simulation::Simulation;

/// A connection with no session behind it.
pub struct Stranger {
    pub machine: Machine,
    transport: SimTransport,
    victim: MachineId,
}

/// `bytes`, damaged in one of the ways that find faults in a decoder.
pub fn mangle(mut bytes: Vec<u8>, rng: &mut Rng) -> Vec<u8> {
    let at = rng.usize(..=bytes.len());
    match rng.u8(..8) {
        0 => bytes.truncate(at),
        1 => bytes[at..].fill(pick(rng, &[0, 0xff])),
        2 => rng.fill(&mut bytes[at..]),
        3 => {
            let len = pick(rng, &[1, 30, MAX_DATAGRAM, MAX_DATAGRAM + 1, 5000]);
            bytes.resize_with(len, || rng.u8(..));
        }
        _ => {
            for _ in 0..rng.usize(1..4).min(bytes.len()) {
                let at = rng.usize(..bytes.len());
                bytes[at] ^= 1 << rng.u8(..8);
            }
        }
    }
    bytes
}

impl Simulation {
    /// A frame in which some datagrams from and to each forged member are damaged copies. On a link
    /// with any delay the copy arrives first, and so replaces the original.
    pub fn frame_with_forgeries(&mut self) -> Checked {
        self.make_noise();
        let forged = self.members.iter().filter(|member| member.is_forged);
        let forged: Vec<_> = forged.map(|member| member.profile.machine.id()).collect();
        if forged.is_empty() {
            return self.frame();
        }
        self.network.start_capture();
        self.frame()?;
        for datagram in self.network.stop_capture() {
            let is_rogues = forged.contains(&datagram.from) || forged.contains(&datagram.to);
            if is_rogues && one_in(&mut self.context.rng, 6) {
                let forgery = mangle(datagram.bytes, &mut self.context.rng);
                if self.network.inject(datagram.from, datagram.to, &forgery) {
                    self.count("hostile_datagram");
                }
            }
        }
        Ok(())
    }

    /// Has a stranger dial a member. It skips the handshake, and sends noise until the storm ends.
    pub fn add_stranger(&mut self, victim: usize) -> bool {
        // On a machine that a member has had, the noise could land on that member's connection.
        let machine = self.network.machine();
        let mut transport = machine.transport();
        let victim = &self.members[victim].profile.machine;
        let has_dialled = transport.connect(&victim.address(), None).is_ok();
        self.strangers.push(Stranger {
            machine,
            transport,
            victim: victim.id(),
        });
        has_dialled
    }

    fn make_noise(&mut self) {
        let Some(index) = self.context.rng.choice(0..self.strangers.len()) else {
            return;
        };
        let (stranger, rng) = (&mut self.strangers[index], &mut self.context.rng);
        stranger.transport.receive(&mut |_| {});
        let mut noise = vec![0; pick(rng, &[0, 1, 2, 40, 200])];
        rng.fill(&mut noise);
        // Small odd numbers start the datagrams of a handshake.
        noise.iter_mut().take(1).for_each(|kind| *kind %= 32);
        let (from, noise) = (stranger.machine.id(), mangle(noise, rng));
        if self.network.inject(from, stranger.victim, &noise) {
            self.count("hostile_datagram");
        }
    }
}
