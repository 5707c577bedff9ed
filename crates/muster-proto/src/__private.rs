//! What Muster's own crates share. They pin this crate's version, so it may change in any release.

use std::path::Path;
use std::sync::Arc;

use crate::schema::protocol::Registry;
use crate::{FileError, FileProblem, Protocol, ProtocolError};

pub use crate::base::keys::ListingSigner;
pub use crate::base::party::PartyId;
pub use crate::member::Member;
pub use crate::member::config::Config;
pub use crate::session::endpoint::Endpoint;
pub use crate::session::layer::{Advert, AdvertRevision};
pub use crate::session::options::HandshakeOptions;
pub use crate::session::packets::routing::RoomRequest;
pub use crate::session::port::Port;
pub use crate::session::state::Privacy;

/// Checks a protocol, and prepares it for a session or a playback.
pub fn compile(protocol: &Protocol) -> Result<Arc<Registry>, ProtocolError> {
    protocol.compile()
}

/// Adds the path of the file that has `problem`.
pub fn file_error(problem: FileProblem, path: Option<&Path>) -> FileError {
    problem.at(path)
}

/// What `#[derive(Replicate)]` expands to.
pub mod derive {
    pub use crate::schema::{
        Attrs, DefaultProbe, DefaultValue, FieldType, FloatRange, InputRole, IntRange, Net,
        NoDefault, Plain, Pressable, Record, Replicate, Scale, Sink, SmallestThree, Source, Span,
        Summed, Type, TypeStack, UNBOUNDED, generic_name, name_of, stays_inline,
    };
}

/// What another form of a definition's values, such as a C struct, is read and written through.
pub mod data {
    pub use crate::schema::dynamic::{type_of, with_default};
    pub use crate::schema::{Decode, Encode, Identify, Identity, Size, Typed, intern};
}

/// The JSON that games and a directory exchange.
#[cfg(feature = "directory")]
pub mod directory {
    pub use crate::directory::*;
}

/// Saves and recordings.
pub mod storage {
    pub use crate::member::next_replayed_tick;
    pub use crate::storage::SavedWorld;
    pub use crate::storage::recording::*;
}

/// What the fuzz targets make their inputs with.
#[cfg(fuzzing)]
pub mod fuzzing {
    pub use crate::base::bits::{BitReader, BitWriter};
    pub use crate::link::{Channel, Link, LinkConfig, is_link_datagram};
}
