//! What can go wrong with a server.

use std::net::SocketAddr;

use crate::{Error, RoomName, RoomNameError};

/// Why a server could not start, or open a room.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ServerError {
    /// A setting is out of range, or the transport could not bind or listen.
    #[error(transparent)]
    Session(#[from] Error),
    /// The text is not a room's name.
    #[error(transparent)]
    Name(#[from] RoomNameError),
    /// As many rooms are open as may be.
    #[error("the server has its {limit} rooms open: close one, or raise ServerSettings::max_rooms")]
    TooManyRooms {
        /// The limit.
        limit: usize,
    },
    /// A room of this name is open, or has yet to finish closing.
    #[error("the room {0} is open already")]
    AlreadyOpen(RoomName),
    /// The server is shutting down.
    #[error("the server is shutting down, and opens no more rooms")]
    ShuttingDown,
    /// The game's function for opening a room failed or panicked.
    #[error("cannot open the room {room}: {cause}")]
    Opening {
        /// The room.
        room: RoomName,
        /// The function's words.
        cause: String,
    },
    /// The address for `/health` and `/metrics` could not be bound.
    #[error("cannot serve health and metrics at {address}: {cause}")]
    Admin {
        /// The address.
        address: SocketAddr,
        /// The system's words.
        cause: String,
    },
    /// The system refused a thread or a signal handler.
    #[error("the system refused the server something that it needs: {0}")]
    System(String),
}

impl ServerError {
    pub(super) fn system(error: std::io::Error) -> Self {
        Self::System(error.to_string())
    }

    pub(super) fn setting(name: &'static str, problem: impl Into<String>) -> Self {
        let problem = problem.into();
        Error::Setting { name, problem }.into()
    }
}
