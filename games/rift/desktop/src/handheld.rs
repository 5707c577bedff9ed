//! One handheld on the simulated cable: what the firmware's main loop does, without the hardware.

use muster_bus::Name;
use muster_bus::twi::Twi;
use muster_bus_sim::{Device, Port};
use rift_core::{Bot, Buttons, Link, Rift};

/// The unit names, by port.
pub const NAMES: [&str; 6] = ["ADA", "BYTE", "COG", "DOT", "ECHO", "FLUX"];

pub struct Handheld {
    pub game: Rift,
    pub link: Link<Twi<Port>>,
    /// Plays in place of the buttons.
    pub bot: Option<Bot>,
    /// What the game saw at its last frame.
    pub buttons: Buttons,
    held: Buttons,
    /// Buttons that have been down since that frame, so that no short tap is lost.
    tapped: Buttons,
    seed: u16,
}

impl Handheld {
    pub fn new(port: Port, name: &str, seed: u16) -> Self {
        Self {
            game: Rift::new(Name::new(name.as_bytes())),
            link: Link::new(Twi::new(port)),
            bot: None,
            buttons: Buttons::NONE,
            held: Buttons::NONE,
            tapped: Buttons::NONE,
            seed,
        }
    }

    pub fn hold(&mut self, buttons: Buttons) {
        self.held = buttons;
        self.tapped = self.tapped | buttons;
    }
}

impl Device for Handheld {
    fn frame(&mut self, millis: u32) {
        let by_hand = self.held | std::mem::take(&mut self.tapped);
        self.buttons = self
            .bot
            .as_mut()
            .map_or(by_hand, |bot| bot.buttons(&self.game));
        self.game.step(self.buttons, millis as u16);
        self.game.sync(&mut self.link, self.seed);
    }

    fn interrupt(&mut self) {
        self.link.service();
    }
}
