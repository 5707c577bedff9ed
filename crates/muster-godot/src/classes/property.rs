//! `MusterProperty`.

use godot::prelude::*;
use muster::Audience;

use crate::schema::PropertySpec;

#[derive(GodotConvert, Var, Export, Clone, Copy, Default)]
#[godot(via = i64)]
pub enum PropertyAudience {
    #[default]
    Everyone,
    Owner,
    Team,
    Host,
}

/// One property that a `MusterShared` shares, and how finely.
///
/// With no range and no step a value is sent whole. Give moving values both, and they take a few bits.
#[derive(GodotClass)]
#[class(tool, init, base = Resource)]
pub struct MusterProperty {
    /// The parent's property, such as `position`, `health` or `rotation:y`.
    #[export]
    #[var(set = rename)]
    name: GString,
    /// The least value of a number, or of each axis of a vector. With `max` also zero, there is no range.
    #[export]
    min: f64,
    /// The greatest value. One outside the range is clamped, with a warning.
    #[export]
    max: f64,
    /// Floats are rounded to a multiple of this. A quaternion takes a step and no range.
    #[export(range = (0.0, 1.0, 0.000001, or_greater, hide_slider))]
    step: f64,
    /// Who is sent it: everyone, the node's player, that player's team, or only a future host.
    #[export]
    audience: PropertyAudience,
    /// Whether the range is a circle, as for an angle.
    #[export]
    #[export_group(name = "Motion")]
    wrap: bool,
    /// Whether it jumps from one value to the next, and is never interpolated.
    #[export]
    snap: bool,
    /// Another shared property that is this one's change per second, such as `velocity`. It saves bytes.
    #[export]
    rate: GString,
    /// If above zero, it is sent only when a guest's curve would be off by more than this.
    #[export]
    tolerance: f64,
    base: Base<Resource>,
}

#[godot_api]
impl MusterProperty {
    /// Sets `name`, and shows it in the inspector's list.
    #[func]
    fn rename(&mut self, name: GString) {
        self.base_mut().set_name(&name);
        self.name = name;
    }
}

impl MusterProperty {
    pub fn spec(&self) -> PropertySpec {
        PropertySpec {
            name: self.name.to_string().trim().to_owned(),
            range: (self.min != 0.0 || self.max != 0.0).then_some((self.min, self.max)),
            step: self.step,
            wrap: self.wrap,
            snap: self.snap,
            rate: self.rate.to_string().trim().to_owned(),
            tolerance: self.tolerance,
            audience: match self.audience {
                PropertyAudience::Everyone => Audience::Everyone,
                PropertyAudience::Owner => Audience::Owner,
                PropertyAudience::Team => Audience::Team,
                PropertyAudience::Host => Audience::Host,
            },
        }
    }
}
