//! Chooses the local addresses, and binds one port on all of them.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use super::socket::Socket;
use crate::interfaces::{Interface, Permitted};
use crate::transport::TransportError;

/// How often to look for a port that is free on every address.
const ATTEMPTS: usize = 16;

pub fn bind(
    ip: Option<IpAddr>,
    port: u16,
    permitted: &Permitted,
) -> Result<Vec<Socket>, TransportError> {
    let places = places(ip, port, permitted)?;
    let mut attempts = if port == 0 { ATTEMPTS } else { 1 };
    loop {
        attempts -= 1;
        match bind_all(&places, port) {
            Err(TransportError::PortInUse(_)) if attempts > 0 => {}
            outcome => return outcome,
        }
    }
}

/// The addresses to bind, each with its interface if the process is confined.
fn places(
    ip: Option<IpAddr>,
    port: u16,
    permitted: &Permitted,
) -> Result<Vec<(IpAddr, Option<Interface>)>, TransportError> {
    let wanted = ip.unwrap_or(Ipv6Addr::UNSPECIFIED.into());
    if !permitted.is_confined() {
        let both = wanted.is_unspecified() && wanted.is_ipv6();
        let ipv4 = both.then_some(Ipv4Addr::UNSPECIFIED.into());
        return Ok(ipv4
            .into_iter()
            .chain([wanted])
            .map(|ip| (ip, None))
            .collect());
    }
    let mut interfaces = (permitted.interfaces().map_err(TransportError::Other)?).into_iter();
    let places: Vec<_> = if wanted.is_unspecified() {
        let of_family = interfaces.filter(|it| wanted.is_ipv6() || it.ip.is_ipv4());
        of_family.map(|it| (it.ip, Some(it))).collect()
    } else {
        let owner = interfaces.find(|it| it.owns(wanted));
        owner.map(|it| (wanted, Some(it))).into_iter().collect()
    };
    if places.is_empty() {
        return Err(TransportError::BadAddress {
            address: SocketAddr::new(wanted, port).into(),
            cause: "it is on no interface that MUSTER_INTERFACES permits".into(),
        });
    }
    Ok(places)
}

/// An address that cannot be bound, as where IPv6 is off, is left out if another can.
fn bind_all(
    places: &[(IpAddr, Option<Interface>)],
    mut port: u16,
) -> Result<Vec<Socket>, TransportError> {
    let (mut sockets, mut failure) = (Vec::new(), None);
    for (ip, interface) in places {
        let address = SocketAddr::new(*ip, port);
        match Socket::bind(address, interface.clone()) {
            Ok(socket) => {
                port = socket.local().port();
                sockets.push(socket);
            }
            Err(error) if error.kind() == ErrorKind::AddrInUse => {
                return Err(TransportError::PortInUse(port));
            }
            Err(error) => failure = failure.or(Some(explain(address, &error))),
        }
    }
    match failure {
        Some(failure) if sockets.is_empty() => Err(failure),
        _ => Ok(sockets),
    }
}

fn explain(address: SocketAddr, error: &io::Error) -> TransportError {
    let cause = match error.kind() {
        ErrorKind::AddrNotAvailable => "this machine has no such IP address".into(),
        ErrorKind::PermissionDenied => "permission denied; try a port above 1023".into(),
        _ => error.to_string(),
    };
    let address = address.into();
    TransportError::BadAddress { address, cause }
}
