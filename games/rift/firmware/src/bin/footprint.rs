//! Not a game: a program that is larger than `empty` by `muster-bus` and its driver, for four players.
//!
//! It calls the session's methods with values that the compiler cannot know. Its types are
//! Rift's, and its rules are as short as rules can be. It links only if nothing in it can panic.

#![no_std]
#![no_main]
#![feature(abi_avr_interrupt)]

use core::hint::black_box;

use avr_device::interrupt;
use muster_bus::twi::{Atmega32u4, Twi};
use muster_bus::{Game, Instant, Name, Session, Slot};
use rift_core::{Arena, Event, PLAYERS, Pose};

struct Bare;

impl Game for Bare {
    const ID: u16 = 0x1234;
    const VERSION: u8 = 1;
    type State = Pose;
    type Shared = Arena;
    type Event = Event;

    fn begin(arena: &mut Arena) {
        black_box(arena);
    }

    fn join(arena: &mut Arena, slot: Slot) {
        black_box((arena, slot));
    }

    fn apply(arena: &mut Arena, from: Slot, event: Event) {
        black_box((arena, from, event));
    }
}

type Link = Session<Bare, Twi<Atmega32u4>, PLAYERS>;

// SAFETY: this is an ATmega32u4, and only the session uses its TWI, PD0 and PD1.
static mut SESSION: Link = Session::new(Twi::new(unsafe { Atmega32u4::new() }));

#[inline(always)]
fn with_session(work: impl FnOnce(&mut Link)) {
    let session = &raw mut SESSION;
    // SAFETY: interrupts are off and neither caller nests, so this is the only reference.
    interrupt::free(|_| work(unsafe { &mut *session }));
}

fn input() -> u16 {
    // SAFETY: these are GPIOR1 and GPIOR2, registers with no function.
    unsafe { (0x4A as *const u16).read_volatile() }
}

#[avr_device::interrupt(atmega32u4)]
fn TWI() {
    with_session(Session::service);
}

#[avr_device::entry]
fn main() -> ! {
    loop {
        with_session(|session| {
            let now = Instant::from_millis(input().into());
            let result = match input() as u8 {
                0 => return session.join(black_box(Name::default()), input(), now),
                1 => return session.leave(),
                2 => session.start(),
                3 => session.finish(),
                4 => session.reopen(),
                _ => session.send(black_box(Event::Respawn)),
            };
            session.set_state(black_box(Pose::default()));
            session.update(now);
            black_box(&result);
            black_box(session.status());
            black_box(session.phase());
            black_box(session.clock());
            black_box(session.pending());
            black_box(&session.shared());
            black_box(&Slot::new((input() as u8).into()).and_then(|slot| session.player(slot)));
        });
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn muster_bus_must_not_be_able_to_panic() -> !;
    }
    muster_bus_must_not_be_able_to_panic()
}
