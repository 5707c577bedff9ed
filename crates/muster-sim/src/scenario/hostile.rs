//! Datagrams that no honest member would send.

use fastrand::Rng;
use muster::transport::{MAX_DATAGRAM, Transport, TransportEvent};

use super::check::Checked;
use super::recipe::{one_in, pick};
use super::stage::Stage;

/// `bytes`, damaged in one of the ways that find faults in a decoder.
fn mangle(mut bytes: Vec<u8>, rng: &mut Rng) -> Vec<u8> {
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

impl Stage {
    /// A frame in which some datagrams from and to each rogue are forged. A forgery comes ahead of
    /// its original when the link has any delay, and so is taken for it.
    pub fn frame_with_forgeries(&mut self) -> Checked {
        let rogues = self.actors.iter().filter(|actor| actor.is_rogue);
        let rogues: Vec<_> = rogues.map(|actor| actor.profile.machine.id()).collect();
        if rogues.is_empty() {
            return self.frame();
        }
        self.network.start_capture();
        self.frame()?;
        for datagram in self.network.stop_capture() {
            let is_rogues = rogues.contains(&datagram.from) || rogues.contains(&datagram.to);
            if is_rogues && one_in(&mut self.context.rng, 6) {
                let forgery = mangle(datagram.bytes, &mut self.context.rng);
                if self.network.inject(datagram.from, datagram.to, &forgery) {
                    self.count("hostile_datagram");
                }
            }
        }
        Ok(())
    }

    /// Connects to a member, skips the handshake, sends noise and vanishes.
    pub fn pester(&mut self, victim: usize) -> bool {
        let machine = self.new_profile().machine;
        let mut transport = machine.transport();
        let victim = &mut self.actors[victim];
        let is_running = victim.paused_until <= self.context.now;
        let target = victim.profile.machine.clone();
        let mut is_open = false;
        if is_running && transport.connect(&target.address(), None).is_ok() {
            self.network.advance(std::time::Duration::from_millis(5));
            victim.session.update();
            transport
                .receive(&mut |event| is_open |= matches!(event, TransportEvent::Connected { .. }));
        }
        let mut has_landed = false;
        for _ in 0..12 {
            let rng = &mut self.context.rng;
            let mut noise = vec![0; pick(rng, &[0, 1, 2, 40, 200])];
            rng.fill(&mut noise);
            // Small odd numbers start the datagrams of a handshake.
            noise.first_mut().into_iter().for_each(|kind| *kind %= 32);
            if (self.network).inject(machine.id(), target.id(), &mangle(noise, rng)) {
                self.count("hostile_datagram");
                has_landed = true;
            }
        }
        if !is_open {
            machine.crash();
        }
        drop(transport);
        self.spare_machines.push(machine);
        has_landed
    }
}
