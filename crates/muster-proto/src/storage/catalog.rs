//! The part of a file that describes its game and that game's types.

use crate::base::bits::{BitReader, BitWriter, Malformed};
use crate::base::file_error::FileProblem;
use crate::schema::Type;
use crate::schema::layout::TypeInfo;
use crate::schema::protocol::{MAX_LANE_BYTES, MAX_TICK_RATE, Registry};
use crate::schema::type_codec::{self, MAX_DEPTH};

/// Whether a stored type is one of Muster's own components, such as an entity's owner.
pub(super) fn is_builtin(stored: &TypeInfo) -> bool {
    stored.name.starts_with("muster::")
}

/// Whether it is the game's speed and pauses.
pub(super) fn is_pace(stored: &TypeInfo) -> bool {
    stored.name == "muster::Pace"
}

/// Whether it is one of Muster's own, and cannot be a one-per-world value.
pub(super) fn is_for_entities(stored: &TypeInfo) -> bool {
    is_builtin(stored) && !is_pace(stored)
}

#[derive(Debug)]
pub(super) struct Catalog {
    /// The name of the game's protocol.
    pub game: String,
    pub tick_rate: u32,
    /// Component types, Muster's own included. Entities name them by their index here.
    pub components: Vec<TypeInfo>,
    pub input: Option<TypeInfo>,
    /// Message types, by their numbers.
    pub messages: Vec<TypeInfo>,
}

impl Catalog {
    /// The catalog of a protocol, and its bytes.
    pub fn of(registry: &Registry) -> Result<(Self, Vec<u8>), FileProblem> {
        let lists: [Vec<&Type>; 3] = [
            registry.components.iter().map(|it| &it.ty).collect(),
            registry.input.iter().map(|it| &it.info.ty).collect(),
            registry.messages.iter().map(|it| &it.ty).collect(),
        ];
        let mut out = BitWriter::new();
        out.prefixed_bytes(registry.name().as_bytes());
        out.number(registry.tick_rate().into());
        for list in lists {
            out.number(list.len() as u64);
            for ty in list {
                let start = out.len();
                type_codec::write(ty, &mut out);
                // A type past a reader's limits would make a file that cannot be opened.
                let mut bits = BitReader::new(out.as_bytes());
                bits.skip(start);
                type_codec::read(&mut bits).map_err(|_| {
                    let name = ty.name();
                    FileProblem::Limit(format!(
                        "`{name}` cannot be stored: it nests over {MAX_DEPTH} deep, or holds millions of numbers"
                    ))
                })?;
            }
        }
        let bytes = out.as_bytes().to_vec();
        Ok((Self::read(&bytes).map_err(FileProblem::damaged)?, bytes))
    }

    pub fn read(bytes: &[u8]) -> Result<Self, Malformed> {
        let bits = &mut BitReader::new(bytes);
        let read_type = |bits: &mut BitReader<'_>| type_codec::read(bits).map(TypeInfo::new);
        let this = Self {
            game: type_codec::read_name(bits)?,
            tick_rate: bits.number_up_to(MAX_TICK_RATE.into()) as u32,
            components: bits.list(read_type)?,
            input: bits.list(read_type)?.pop(),
            messages: bits.list(read_type)?,
        };
        let fits = |stored: &TypeInfo| stored.layout.lanes <= MAX_LANE_BYTES;
        let is_valid = this.tick_rate > 0
            && this.components.len() <= u16::MAX.into()
            && this.components.iter().chain(&this.input).all(fits);
        (is_valid.then_some(this)).ok_or(Malformed("a protocol that no game can have"))
    }

    /// Fails unless `registry` is some version of the same game.
    pub fn check_game(&self, registry: &Registry) -> Result<(), FileProblem> {
        match self.game == registry.name().replace(char::is_control, "\u{fffd}") {
            true => Ok(()),
            false => Err(FileProblem::OtherGame(self.game.clone())),
        }
    }
}
