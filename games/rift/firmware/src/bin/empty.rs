//! Not a game: the vector table and start-up code that every program has. See `footprint`.

#![no_std]
#![no_main]

#[avr_device::entry]
fn main() -> ! {
    loop {
        avr_device::asm::sleep();
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
