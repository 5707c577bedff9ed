//! The millisecond counter, on timer 0.

use core::cell::Cell;

use avr_device::atmega32u4::Peripherals;
use avr_device::interrupt::{self, Mutex};

static MILLIS: Mutex<Cell<u16>> = Mutex::new(Cell::new(0));

#[avr_device::interrupt(atmega32u4)]
fn TIMER0_COMPA() {
    interrupt::free(|section| {
        MILLIS
            .borrow(section)
            .update(|millis| millis.wrapping_add(1))
    });
}

pub fn init(chip: &Peripherals) {
    // 16 MHz / 64 / 250 is 1 kHz.
    chip.TC0.tccr0a.write(|w| w.wgm0().ctc());
    chip.TC0.tccr0b.write(|w| w.cs0().prescale_64());
    chip.TC0.ocr0a.write(|w| w.bits(249));
    chip.TC0.timsk0.write(|w| w.ocie0a().set_bit());
    chip.CPU.smcr.write(|w| w.sm().idle().se().set_bit());
}

pub fn millis() -> u16 {
    interrupt::free(|section| MILLIS.borrow(section).get())
}

/// Idles until `duration` milliseconds after `start`. Interrupts are served meanwhile.
pub fn sleep_until(start: u16, duration: u16) {
    while millis().wrapping_sub(start) < duration {
        avr_device::asm::sleep();
    }
}
