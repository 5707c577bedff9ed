//! Flying with a gamepad.

use gilrs::{Axis, Button, EventType, Gilrs};
use macroquad::prelude::vec3;

use super::helm::Hands;

/// Every connected gamepad. A system that offers none leaves the keyboard and mouse.
pub struct Gamepads(Option<Gilrs>);

impl Default for Gamepads {
    fn default() -> Self {
        Self(Gilrs::new().ok())
    }
}

impl Gamepads {
    pub fn add_to(&mut self, hands: &mut Hands) {
        let Some(gilrs) = &mut self.0 else { return };
        while let Some(event) = gilrs.next_event() {
            match event.event {
                EventType::ButtonPressed(Button::RightTrigger2, _) => hands.tap = true,
                EventType::ButtonPressed(Button::West, _) => hands.next_group = true,
                EventType::ButtonPressed(Button::South, _) => hands.next_target = true,
                EventType::ButtonPressed(Button::North, _) => hands.toggle_assist = true,
                _ => {}
            }
        }
        for (_, pad) in gilrs.gamepads() {
            let pair = |less, more| {
                f32::from(i8::from(pad.is_pressed(more)) - i8::from(pad.is_pressed(less)))
            };
            // Squaring gives fine aim near the middle of the stick's travel.
            let fine = |axis| pad.value(axis) * pad.value(axis).abs();
            let rise = pair(Button::DPadDown, Button::DPadUp);
            let roll = pair(Button::RightTrigger, Button::LeftTrigger);
            hands.thrust += vec3(
                pad.value(Axis::LeftStickX),
                rise,
                -pad.value(Axis::LeftStickY),
            );
            hands.steer += vec3(fine(Axis::RightStickY), -fine(Axis::RightStickX), roll);
            hands.fire |= pad.is_pressed(Button::RightTrigger2);
            hands.strafe |= pad.is_pressed(Button::LeftTrigger2);
        }
    }
}
