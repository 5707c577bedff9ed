//! The obvious lobby, to show that the simulator finds real faults: probe each address, claim the
//! first that does not answer, and count heartbeats.

use muster_bus::twi::Twi;
use muster_bus::{Address, Bus, Signal, Slot};
use muster_bus_sim::{Bench, Device, Port, Timing};

use crate::rig::ms;

struct SimpleLobby {
    bus: Twi<Port>,
    candidate: u8,
    id: Option<u8>,
    /// The ids heard in heartbeats, one to a bit.
    heard: u8,
    id_sent: bool,
}

impl SimpleLobby {
    fn new(port: Port) -> Self {
        let mut bus = Twi::new(port);
        bus.reset();
        bus.listen(None);
        Self {
            bus,
            candidate: 0,
            id: None,
            heard: 0,
            id_sent: false,
        }
    }

    fn address(&self) -> Address {
        Address::of(Slot::new(self.candidate.into()).unwrap())
    }
}

impl Device for SimpleLobby {
    fn frame(&mut self, _: u32) {
        self.bus.request();
    }

    fn interrupt(&mut self) {
        match (self.bus.poll(), self.id) {
            (None, _) => {}
            (Some(Signal::Started), None) => self.bus.write(self.address().write_byte()),
            (Some(Signal::Sent { acknowledged }), None) => {
                if acknowledged {
                    self.candidate += 1;
                } else {
                    self.id = Some(self.candidate);
                    self.bus.listen(Some(self.address()));
                }
                self.bus.stop(false);
            }
            (Some(Signal::Started), Some(_)) => {
                self.id_sent = false;
                self.bus.write(0);
            }
            (Some(Signal::Sent { .. }), Some(id)) if !self.id_sent => {
                self.id_sent = true;
                self.bus.write(0x80 | id << 1);
            }
            (Some(Signal::Sent { .. }), Some(_)) => self.bus.stop(false),
            (Some(signal), _) => {
                if let Signal::Received(byte) = signal {
                    self.heard |= 1 << (byte >> 1 & 7);
                }
                self.bus.resume(false);
            }
        }
    }
}

/// Each device's id and the ids it has heard, half a second after the last was switched on.
fn outcome(count: usize, millis_apart: u64) -> Vec<(Option<u8>, u8)> {
    let mut bench = Bench::new(count);
    for port in 0..count {
        bench.switch_on(port, Timing::new(), SimpleLobby::new);
        bench.run(ms(millis_apart));
    }
    bench.run(ms(500));
    bench
        .devices::<SimpleLobby>()
        .map(|lobby| (lobby.id, lobby.heard))
        .collect()
}

#[test]
fn the_simple_lobby_works_when_devices_arrive_one_by_one() {
    assert_eq!(
        outcome(3, 103),
        [(Some(0), 0b110), (Some(1), 0b101), (Some(2), 0b011)]
    );
}

#[test]
fn the_simple_lobby_fails_b1_with_every_device_alone_in_slot_0() {
    for count in 2..=4 {
        assert_eq!(outcome(count, 0), vec![(Some(0), 0); count]);
    }
}
