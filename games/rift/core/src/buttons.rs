//! The six buttons.

use core::ops::BitOr;

/// A set of buttons.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Buttons(u8);

impl Buttons {
    /// No button.
    pub const NONE: Self = Self(0);
    /// Walks forwards.
    pub const UP: Self = Self(0x80);
    /// Turns right, or with B steps right.
    pub const RIGHT: Self = Self(0x40);
    /// Turns left, or with B steps left.
    pub const LEFT: Self = Self(0x20);
    /// Walks backwards.
    pub const DOWN: Self = Self(0x10);
    /// Confirms and fires.
    pub const A: Self = Self(0x08);
    /// Goes back, sidesteps, and alone shows the map.
    pub const B: Self = Self(0x04);

    /// Whether any of `buttons` is in this set.
    pub const fn has(self, buttons: Self) -> bool {
        self.0 & buttons.0 != 0
    }

    /// This set if `condition` holds, and otherwise none.
    pub const fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }

    pub(crate) const fn without(self, buttons: Self) -> Self {
        Self(self.0 & !buttons.0)
    }

    /// 1 if only `plus` is in the set, -1 if only `minus` is, and otherwise 0.
    pub(crate) const fn axis(self, minus: Self, plus: Self) -> i8 {
        self.has(plus) as i8 - self.has(minus) as i8
    }
}

impl BitOr for Buttons {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
