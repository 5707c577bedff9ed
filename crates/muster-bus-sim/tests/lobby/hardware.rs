//! The modelled TWI itself, driven register by register, against the data sheet's status codes.

use std::time::Duration;

use muster_bus::twi::control::{TWEA, TWEN, TWINT, TWSTA, TWSTO};
use muster_bus::twi::{Register, Registers};
use muster_bus_sim::{Cable, Glitch, Line, STEP};

const IDLE: u8 = 0xF8;

/// Three chips at 400 kHz, at the addresses 0x20 to 0x22, that answer general calls.
struct Chips(Cable);

impl Chips {
    fn new() -> Self {
        let chips = Self(Cable::new(3));
        for index in 0..3 {
            let mut port = chips.0.port(index);
            port.write(Register::BitRate, 12);
            port.write(Register::Address, (0x20 + index as u8) << 1 | 1);
            chips.go(index, TWEA);
        }
        chips.0.record(2);
        chips
    }

    fn go(&self, index: usize, bits: u8) -> &Self {
        self.0
            .port(index)
            .write(Register::Control, TWINT | TWEN | bits);
        self
    }

    fn put(&self, index: usize, byte: u8) -> &Self {
        self.0.port(index).write(Register::Data, byte);
        self.go(index, TWEA)
    }

    fn data(&self, index: usize) -> u8 {
        self.0.port(index).read(Register::Data)
    }

    #[track_caller]
    fn expect(&self, statuses: [u8; 3]) {
        self.0.run(Duration::from_micros(50));
        assert_eq!(
            [0, 1, 2].map(|index| self.0.port(index).read(Register::Status)),
            statuses
        );
    }

    /// Chips 0 and 1 both send a START.
    fn contending() -> Self {
        let chips = Self::new();
        chips.go(0, TWSTA).go(1, TWSTA).expect([0x08, 0x08, IDLE]);
        chips
    }
}

#[test]
fn a_write_is_acknowledged_stretched_refused_and_stopped() {
    let chips = Chips::new();
    chips.go(0, TWSTA).expect([0x08, IDLE, IDLE]);
    chips.put(0, 0x42).expect([0x18, 0x60, IDLE]);
    // The target has not answered its interrupt, so it holds the clock.
    chips.put(0, 0x5A).expect([IDLE, 0x60, IDLE]);
    chips.go(1, TWEA).expect([0x28, 0x80, IDLE]);
    assert_eq!(chips.data(1), 0x5A);
    chips.go(1, 0).put(0, 1).expect([0x30, 0x88, IDLE]);
    chips.go(1, TWEA).go(0, TWSTA).expect([0x10, IDLE, IDLE]);
    chips.put(0, 0x00).expect([0x18, 0x70, 0x70]);
    chips
        .go(1, TWEA)
        .go(2, 0)
        .put(0, 2)
        .expect([0x28, 0x90, 0x98]);
    chips
        .go(1, TWEA)
        .go(2, TWEA)
        .go(0, TWSTO)
        .expect([IDLE, 0xA0, IDLE]);
}

#[test]
fn a_read_carries_the_targets_bytes() {
    let chips = Chips::new();
    chips.go(0, TWSTA).expect([0x08, IDLE, IDLE]);
    chips.put(0, 0x61).expect([0x48, IDLE, IDLE]);
    chips.go(0, TWSTA).expect([0x10, IDLE, IDLE]);
    chips.put(0, 0x43).expect([0x40, 0xA8, IDLE]);
    chips.put(1, 0x3C).go(0, TWEA).expect([0x50, 0xB8, IDLE]);
    assert_eq!(chips.data(0), 0x3C);
    chips.put(1, 0xC3).go(0, 0).expect([0x58, 0xC0, IDLE]);
    assert_eq!(chips.data(0), 0xC3);
}

#[test]
fn a_controller_that_loses_in_the_address_can_still_be_addressed() {
    Chips::contending()
        .put(0, 0x00)
        .put(1, 0x70)
        .expect([0x18, 0x78, 0x70]);
    Chips::contending()
        .put(0, 0x42)
        .put(1, 0x70)
        .expect([0x18, 0x68, IDLE]);
    Chips::contending()
        .put(0, 0x43)
        .put(1, 0x70)
        .expect([0x40, 0xB0, IDLE]);
    Chips::contending()
        .put(0, 0x60)
        .put(1, 0x70)
        .expect([0x20, 0x38, IDLE]);
}

#[test]
fn a_controller_that_loses_in_the_data_misses_the_broadcast() {
    let chips = Chips::contending();
    chips.put(0, 0).put(1, 0).expect([0x18, 0x18, 0x70]);
    chips
        .put(0, 0x10)
        .put(1, 0x10)
        .go(2, TWEA)
        .expect([0x28, 0x28, 0x90]);
    chips
        .put(0, 0x20)
        .put(1, 0x30)
        .go(2, TWEA)
        .expect([0x28, 0x38, 0x90]);
    assert_eq!(chips.data(2), 0x20);
    chips
        .put(0, 0x77)
        .go(1, TWEA)
        .go(2, TWEA)
        .expect([0x28, IDLE, 0x90]);
}

#[test]
fn when_all_broadcast_at_once_nobody_acknowledges() {
    let chips = Chips::new();
    chips
        .go(0, TWSTA)
        .go(1, TWSTA)
        .go(2, TWSTA)
        .expect([0x08; 3]);
    chips.put(0, 0).put(1, 0).put(2, 0).expect([0x20; 3]);
}

#[test]
fn a_chip_that_is_servicing_a_stop_misses_the_next_start() {
    let chips = Chips::new();
    chips.go(0, TWSTA).expect([0x08, IDLE, IDLE]);
    chips.put(0, 0x42).expect([0x18, 0x60, IDLE]);
    chips
        .go(1, TWEA)
        .go(0, TWSTO | TWSTA)
        .expect([0x08, 0xA0, IDLE]);
    chips.go(1, TWEA).put(0, 0x42).expect([0x20, IDLE, IDLE]);
}

#[test]
fn a_start_in_the_middle_of_a_byte_is_a_bus_error() {
    let chips = Chips::new();
    chips.go(0, TWSTA).expect([0x08, IDLE, IDLE]);
    chips.put(0, 0x42).expect([0x18, 0x60, IDLE]);
    chips.go(1, TWEA).put(0, 0xFF).0.run(STEP * 6);
    chips.0.glitch(Glitch::high(Line::Scl, STEP * 2));
    chips.0.glitch(Glitch::low(Line::Sda, STEP));
    chips.expect([0x00, 0x00, IDLE]);
}

#[test]
fn a_recording_decodes_to_what_was_sent_and_writes_as_vcd() {
    let chips = Chips::new();
    chips.go(0, TWSTA).expect([0x08, IDLE, IDLE]);
    chips.put(0, 0x42).expect([0x18, 0x60, IDLE]);
    assert_eq!(chips.0.take_trace().transfers(), []);
    chips.go(1, TWEA).put(0, 0xA5).expect([0x28, 0x80, IDLE]);
    chips.go(1, TWEA).go(0, TWSTO).expect([IDLE, 0xA0, IDLE]);

    let trace = chips.0.take_trace();
    let [transfer] = &trace.transfers()[..] else {
        panic!("not one transfer")
    };
    assert_eq!(
        (&transfer.bytes[..], transfer.answered),
        (&[0x42, 0xA5][..], true)
    );
    let mut vcd = Vec::new();
    trace.write_vcd(&mut vcd).unwrap();
    let vcd = String::from_utf8(vcd).unwrap();
    assert!(
        vcd.contains("$enddefinitions $end\n#0\n1c\n1d\n#125\n1c\n0d\n#250\n0c\n0d\n"),
        "{vcd}"
    );
}
