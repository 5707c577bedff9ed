//! Turns keys, the mouse and a gamepad into controls, and keeps the pilot's switches and target.

use macroquad::prelude::*;
use muster::{EntityId, View};

use super::ui::Ui;
use crate::content::{Content, ShipKind};
use crate::rules::{Aim, Contact, Controls, aim, armament};

/// How far from the middle the pointer steers hardest, and how near it does not steer at all.
const FULL_DEFLECTION: f32 = 290.0;
const DEAD_ZONE: f32 = 10.0;
/// A foe this near the nose becomes the target, as a cosine: 8 degrees.
const SNAP_CONE: f32 = 0.99;

/// What the player's hands did this frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hands {
    pub thrust: Vec3,
    pub steer: Vec3,
    pub fire: bool,
    pub tap: bool,
    pub strafe: bool,
    pub toggle_assist: bool,
    pub next_group: bool,
    pub next_target: bool,
}

#[derive(Default)]
pub struct Helm {
    pub target: Option<EntityId>,
    pub next_ship: Option<ShipKind>,
    /// Whether the pointer steers. It does once it moves, so a pointer left in a corner spins no ship.
    pub mouse_steers: bool,
    ship: Option<EntityId>,
    group: u8,
    drift: bool,
    /// Whether the pilot chose the target, which then stays until it dies.
    target_is_chosen: bool,
    pointer: Option<Vec2>,
    #[cfg(gamepad)]
    gamepads: super::gamepad::Gamepads,
}

impl Helm {
    /// The controls of a pilot whose hands are elsewhere.
    pub fn idle(&mut self) -> Controls {
        (self.pointer, self.mouse_steers) = (None, false);
        Controls {
            next_ship: self.next_ship,
            drift: self.drift,
            ..Controls::default()
        }
    }

    pub fn fly(
        &mut self,
        ui: &Ui,
        view: &View<'_>,
        content: &Content,
        me: &Contact,
        ships: &[Contact],
    ) -> Controls {
        if self.ship.replace(me.id) != Some(me.id) {
            (self.group, self.target) = (0, None);
        }
        let hands = self.hands(ui);
        self.drift ^= hands.toggle_assist;
        let groups = content.ship(me.hull.kind).groups().max(1);
        let digit = (0..groups)
            .zip([KeyCode::Key1, KeyCode::Key2, KeyCode::Key3, KeyCode::Key4])
            .find(|&(_, key)| is_key_pressed(key));
        self.group = digit.map_or(
            (self.group + u8::from(hands.next_group)) % groups,
            |(group, _)| group,
        );

        let target = self.track(me, ships, hands.next_target);
        let gun = armament(view, content, me)
            .into_iter()
            .find(|gun| gun.mount.group == self.group);
        let aim = target.zip(gun).and_then(|(target, gun)| {
            Aim::at(
                me.body
                    .to_local(aim::lead(&me.body, &target.body, gun.weapon.shot)),
                gun.weapon.gimbal,
            )
        });
        Controls {
            thrust: Controls::axes(hands.thrust),
            steer: Controls::axes(hands.steer),
            drift: self.drift,
            strafe: hands.strafe,
            fire: hands.fire,
            tap: hands.tap,
            group: Some(self.group),
            aim: aim.unwrap_or_default(),
            target: self.target,
            next_ship: self.next_ship,
        }
    }

    fn hands(&mut self, ui: &Ui) -> Hands {
        use KeyCode::*;
        let axis =
            |less, more| f32::from(i8::from(is_key_down(more)) - i8::from(is_key_down(less)));
        let mut hands = Hands {
            thrust: vec3(axis(A, D), axis(F, R), axis(W, S)),
            steer: vec3(axis(Down, Up), axis(Right, Left), axis(E, Q)),
            fire: is_key_down(Space) || is_mouse_button_down(MouseButton::Left),
            tap: is_key_pressed(Space) || is_mouse_button_pressed(MouseButton::Left),
            strafe: is_key_down(LeftShift) || is_key_down(RightShift),
            toggle_assist: is_key_pressed(X),
            next_group: is_mouse_button_pressed(MouseButton::Right),
            next_target: is_key_pressed(T),
        };
        #[cfg(gamepad)]
        self.gamepads.add_to(&mut hands);

        let moved = self
            .pointer
            .replace(ui.pointer)
            .is_some_and(|before| before != ui.pointer);
        self.mouse_steers = (self.mouse_steers || moved) && hands.steer.truncate() == Vec2::ZERO;
        if self.mouse_steers {
            let offset = ui.pointer - ui.size / 2.0;
            let strength = ((offset.length() - DEAD_ZONE) / FULL_DEFLECTION)
                .clamp(0.0, 1.0)
                .powf(1.2);
            let stick = offset.normalize_or_zero() * strength;
            hands.steer += vec3(
                -stick.y,
                -stick.x,
                if hands.strafe { 0.0 } else { -stick.x * 0.3 },
            );
        }
        hands
    }

    /// Keeps a foe targeted: the one that the pilot chose, or else the one that they point at.
    fn track<'a>(&mut self, me: &Contact, ships: &'a [Contact], next: bool) -> Option<&'a Contact> {
        let ahead = |foe: &Contact| {
            (foe.body.position - me.body.position)
                .normalize_or_zero()
                .dot(me.body.forward())
        };
        let foes = || ships.iter().filter(|ship| me.opposes(ship));
        let foremost = foes().max_by(|a, b| ahead(a).total_cmp(&ahead(b)));
        let current = foes().find(|foe| Some(foe.id) == self.target);
        let target = match current {
            Some(current) if next => foes().min_by_key(|foe| (foe.id <= current.id, foe.id)),
            Some(current) if self.target_is_chosen || ahead(current) > SNAP_CONE => Some(current),
            Some(current) => foremost
                .filter(|foe| ahead(foe) > SNAP_CONE)
                .or(Some(current)),
            None => foremost,
        };
        self.target_is_chosen = next || (self.target_is_chosen && current.is_some());
        self.target = target.map(|foe| foe.id);
        target
    }
}
