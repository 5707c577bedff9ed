//! Binds one port on all of the local addresses.

use std::io;
use std::net::SocketAddr;

use super::socket::Socket;
use crate::platform::interfaces::{Interface, InterfaceFilter};
use crate::platform::udp;
use crate::transport::TransportError;
use crate::transport::bind_config::{BindAddress, BindConfig, bind_error};

/// How often to look for a port that is free on every address.
const ATTEMPTS: usize = 16;

pub fn bind(local: BindConfig, permitted: &InterfaceFilter) -> Result<Vec<Socket>, TransportError> {
    let (addresses, port) = (local.addresses(permitted)?, local.port);
    let mut attempts = if port == 0 { ATTEMPTS } else { 1 };
    loop {
        attempts -= 1;
        match bind_all(&addresses, port, Socket::bind) {
            Err(TransportError::PortInUse(_)) if attempts > 0 => {}
            outcome => return outcome,
        }
    }
}

/// An address that cannot be bound, as where IPv6 is off, is left out if another can. But most
/// players have IPv4 alone, so IPv6 stands in for it only on a system that has none.
fn bind_all(
    addresses: &[BindAddress],
    mut port: u16,
    bind: impl Fn(SocketAddr, Option<Interface>) -> io::Result<Socket>,
) -> Result<Vec<Socket>, TransportError> {
    let (mut sockets, mut failures) = (Vec::<Socket>::new(), Vec::new());
    for (ip, interface) in addresses {
        let address = SocketAddr::new(*ip, port);
        match bind(address, interface.clone()) {
            Ok(socket) => {
                port = socket.local().port();
                sockets.push(socket);
            }
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => {
                return Err(bind_error(address, &error));
            }
            Err(error) => failures.push((address, error)),
        }
    }
    let has_ipv4 = sockets.iter().any(|it| it.local().is_ipv4());
    for (address, error) in failures {
        let is_needed = address.is_ipv4() && !has_ipv4 && !udp::is_family_unsupported(&error);
        if is_needed || sockets.is_empty() {
            return Err(bind_error(address, &error));
        }
        tracing::info!(%address, %error, "an address is left out");
    }
    Ok(sockets)
}

#[cfg(test)]
mod tests {
    use std::net::{Ipv4Addr, Ipv6Addr};

    use super::*;

    /// How many sockets there are if one family fails with `error`. The other's is on loopback.
    fn bound(ipv4_fails: bool, error: fn() -> io::Error) -> Result<usize, TransportError> {
        let addresses = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
        let bind = |address: SocketAddr, _| match address.is_ipv4() == ipv4_fails {
            true => Err(error()),
            false => Socket::bind(address, None),
        };
        bind_all(&addresses.map(|ip| (ip, None)), 0, bind).map(|it| it.len())
    }

    #[test]
    fn a_game_does_without_ipv6_but_not_without_ipv4_where_there_is_any() {
        let broken = || io::Error::other("the driver refuses");
        assert_eq!(bound(false, broken), Ok(1));
        let error = bound(true, broken).unwrap_err().to_string();
        assert!(
            error.contains("127.0.0.1") && error.contains("the driver refuses"),
            "{error}"
        );

        let has_ipv6 = std::net::UdpSocket::bind("[::1]:0").is_ok();
        let without_ipv4 = bound(true, || rustix::io::Errno::AFNOSUPPORT.into());
        assert_eq!(without_ipv4.ok(), has_ipv6.then_some(1));
    }
}
