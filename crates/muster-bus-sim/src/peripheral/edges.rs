//! How the TWI follows the wires: bits, acknowledgements, arbitration, START and STOP.

use muster_bus::twi::Lines;
use muster_bus::twi::control::{TWEA, TWINT, TWSTO};

use super::{ARBITRATION_LOST, Act, BUS_ERROR, Peripheral, Role, STOPPED};
use crate::time::Tick;

impl Peripheral {
    /// The levels on the pins have changed.
    #[inline]
    pub fn see(&mut self, lines: Lines, now: Tick) {
        let before = std::mem::replace(&mut self.input, lines);
        if !self.is_on() {
            return;
        }
        match (before.scl, lines.scl) {
            (false, true) => self.clock_rose(now),
            (true, false) => self.clock_fell(now),
            (true, true) => self.condition(!lines.sda),
            (false, false) => return,
        }
        // The bus must be free for 1.3 µs before a START.
        self.arm_start(now + 2);
    }

    fn clock_rose(&mut self, now: Tick) {
        // While it waits for software, only noise can raise the clock that it holds.
        if self.role == Role::Idle || self.is_holding() {
            return;
        }
        let sda = self.input.sda;
        if self.bits < 8 {
            self.shift = self.shift << 1 | u8::from(sda);
        } else {
            self.acknowledged = !sda;
        }
        self.bits += 1;

        let Role::Controller(act) = self.role else {
            return;
        };
        self.output.scl = true;
        self.alarm = now + self.half_clock();
        let is_sending = match act {
            Act::Address | Act::Write => self.bits <= 8,
            Act::Read => self.bits == 9,
            _ => true,
        };
        if is_sending && self.output.sda && !sda {
            self.let_go();
            if act == Act::Address {
                self.role = Role::Listening { lost: true };
            } else {
                self.report(ARBITRATION_LOST);
            }
        }
    }

    fn clock_fell(&mut self, now: Tick) {
        if self.is_holding() {
            return;
        }
        match self.role {
            Role::Idle => {}
            Role::Controller(act) => self.controller_clock_fell(act, now),
            Role::Listening { lost } if self.bits == 8 => self.match_address(lost),
            Role::Addressed { status } if self.bits == 9 => {
                self.role = match status {
                    0xA8 | 0xB0 => Role::Transmitting,
                    _ => Role::Receiving {
                        general: status >= 0x70,
                    },
                };
                self.end_byte(status);
            }
            Role::Receiving { .. } if self.bits == 8 => self.output.sda = !self.has(TWEA),
            Role::Receiving { general } if self.bits == 9 => {
                let refused = self.output.sda;
                if refused {
                    self.role = Role::Idle;
                }
                self.end_byte(0x80 | u8::from(general) << 4 | u8::from(refused) << 3);
            }
            Role::Transmitting if self.bits == 9 => {
                let status = match (self.acknowledged, self.has(TWEA)) {
                    (true, true) => 0xB8,
                    (false, _) => 0xC0,
                    (true, false) => 0xC8,
                };
                if status != 0xB8 {
                    self.role = Role::Idle;
                }
                self.end_byte(status);
            }
            Role::Transmitting => self.put_bit(),
            Role::Listening { .. } | Role::Addressed { .. } | Role::Receiving { .. } => {}
        }
    }

    /// Whoever pulled SCL down, every controller times its low half from now.
    fn controller_clock_fell(&mut self, act: Act, now: Tick) {
        self.output.scl = false;
        self.alarm = now + self.half_clock();
        let refused = u8::from(!self.acknowledged) * 8;
        match act {
            Act::Start { repeated } => {
                self.busy = true;
                self.end_byte(if repeated { 0x10 } else { 0x08 });
            }
            Act::Address if self.bits == 9 => {
                self.end_byte(if self.data & 1 == 0 { 0x18 } else { 0x40 } + refused);
            }
            Act::Write if self.bits == 9 => self.end_byte(0x28 + refused),
            Act::Read if self.bits == 9 => self.end_byte(0x50 + refused),
            Act::Address | Act::Write => self.put_bit(),
            Act::Read => self.output.sda = self.bits != 8 || !self.has(TWEA),
            // Another controller goes on with data. I2C leaves this undefined.
            Act::Stop | Act::Restart => self.fail(),
        }
    }

    fn match_address(&mut self, lost: bool) {
        let status = match self.shift {
            _ if !self.has(TWEA) || self.has(TWINT) => None,
            0 if self.address & 1 != 0 => Some(0x70),
            byte if byte >> 1 != self.address >> 1 => None,
            byte if byte & 1 == 0 => Some(0x60),
            _ => Some(0xA8),
        };
        match status {
            Some(status) => {
                self.role = Role::Addressed {
                    status: status + u8::from(lost) * 8,
                };
                self.output.sda = false;
            }
            None => {
                self.role = Role::Idle;
                if lost {
                    self.report(ARBITRATION_LOST);
                }
            }
        }
    }

    /// SDA changed while SCL was high: a START if it fell, a STOP if it rose.
    fn condition(&mut self, is_start: bool) {
        // The flaw of the real chip: it is blind to a START while it services a STOP.
        if is_start && self.has(TWINT) && self.status == STOPPED {
            return;
        }
        self.busy = is_start;
        match self.role {
            Role::Controller(Act::Start { .. }) if is_start => return,
            // Another controller sends the same repeated START, a moment sooner.
            Role::Controller(Act::Restart) if is_start => return,
            Role::Idle | Role::Listening { lost: false } => {}
            Role::Listening { lost: true } => self.report(ARBITRATION_LOST),
            Role::Receiving { .. } if self.bits <= 1 && !self.is_holding() => self.report(STOPPED),
            _ => return self.fail(),
        }
        self.role = if is_start {
            Role::Listening { lost: false }
        } else {
            Role::Idle
        };
        self.bits = 0;
    }

    fn fail(&mut self) {
        self.control &= !TWSTO;
        self.let_go();
        self.report(BUS_ERROR);
    }

    /// Reports a status, and stretches the clock until software answers.
    fn end_byte(&mut self, status: u8) {
        if self.bits == 9 {
            self.data = self.shift;
        }
        self.bits = 0;
        self.output.scl = false;
        self.output.sda |= !matches!(status, 0x08 | 0x10);
        self.alarm = Tick::NEVER;
        self.report(status);
    }

    fn report(&mut self, status: u8) {
        self.status = status;
        self.control |= TWINT;
    }

    fn is_holding(&self) -> bool {
        self.has(TWINT) && !self.output.scl
    }
}
