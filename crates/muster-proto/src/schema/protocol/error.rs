//! The limits on a protocol, and the errors for one that cannot be used.

/// The most component types, one-per-world values included, that a protocol may have.
pub const MAX_COMPONENT_TYPES: usize = 256;
/// The most bytes that one component's lanes may take. Its blob is not counted.
pub const MAX_LANE_BYTES: usize = 64 << 10;
/// The most numbers that the input type may hold.
pub const MAX_INPUT_LANES: usize = 128;
/// The most bytes that one effect may take.
pub const MAX_EFFECT_BYTES: usize = 256;
/// The highest tick rate.
pub const MAX_TICK_RATE: u32 = 240;

/// A protocol that cannot be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ProtocolError {
    /// The tick rate is out of range.
    #[error("a tick rate of {0} is out of range; use 1 to {MAX_TICK_RATE}")]
    TickRate(u32),
    /// The send rate is out of range.
    #[error(
        "a send rate of {0} is out of range; use 1 to the tick rate, and at least a sixteenth of it"
    )]
    SendRate(u32),
    /// There are too many component types.
    #[error(
        "{0} component types are over the limit of {MAX_COMPONENT_TYPES}; merge some into enums or structs"
    )]
    TooManyComponents(usize),
    /// There are too many message types.
    #[error("{0} message types are over the limit of 65,535; merge some into enums")]
    TooManyMessages(usize),
    /// Two types have one name.
    #[error("two types are named `{0}`; give one of them `#[net(name = \"...\")]`")]
    NameTaken(String),
    /// One type is registered in two ways.
    #[error("`{0}` is registered twice with different settings; register it once")]
    RegisteredTwice(String),
    /// A type contains itself.
    #[error("`{0}` contains itself; flatten it into a list with indices")]
    Recursive(String),
    /// A type cannot be used in the way that it was registered.
    #[error("`{name}` {problem}")]
    #[non_exhaustive]
    Unsuitable {
        /// The type.
        name: String,
        /// What is wrong, and the cure.
        problem: &'static str,
    },
    /// The interest distances make no sense.
    #[error(
        "interest radii of {0} and {1} are out of order; give finite ones with 0 < enter <= leave"
    )]
    Radii(f32, f32),
}
