//! Discovery's sockets on one address of one interface. None of them is open to other interfaces.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV6, UdpSocket};

use socket2::{Domain, Socket, Type};

use super::packet::{MAX_PACKET, Nonce, Packet};
use crate::platform::interfaces::Interface;
use crate::platform::udp;

/// Below the range from which systems pick free ports, so that no program holds it by chance.
const PORT: u16 = 28_517;
const GROUP_V4: Ipv4Addr = Ipv4Addr::new(239, 255, 77, 83);
const GROUP_V6: Ipv6Addr = Ipv6Addr::new(0xff02, 0, 0, 0, 0, 0, 0x4d53, 0x5452);
/// The most datagrams taken from one socket in one update.
const MAX_READS: usize = 512;

/// Where queries on this interface go. Some Wi-Fi drops multicast, so they are broadcast too.
pub fn query_targets(interface: &Interface) -> impl Iterator<Item = SocketAddr> {
    let group = match interface.ip {
        IpAddr::V4(_) => SocketAddr::from((GROUP_V4, PORT)),
        IpAddr::V6(_) => SocketAddrV6::new(GROUP_V6, PORT, 0, interface.index).into(),
    };
    let broadcast = interface.broadcast.map(|ip| SocketAddr::from((ip, PORT)));
    [group].into_iter().chain(broadcast)
}

fn new_socket(address: SocketAddr) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

/// A socket on a free port, from which queries or answers leave.
pub fn open_unicast(interface: &Interface) -> io::Result<UdpSocket> {
    let address = SocketAddr::new(interface.ip, 0);
    let socket = new_socket(address)?;
    match interface.ip {
        IpAddr::V4(ip) => {
            socket.set_multicast_if_v4(&ip)?;
            socket.set_broadcast(true)?;
        }
        IpAddr::V6(_) => socket.set_multicast_if_v6(interface.index)?,
    }
    socket.bind(&address.into())?;
    Ok(socket.into())
}

/// A socket that receives the queries sent to `target`. All hosts on the machine share the port.
pub fn open_listener(interface: &Interface, target: SocketAddr) -> io::Result<UdpSocket> {
    let socket = new_socket(target)?;
    udp::bind_shared(&socket, target, interface.ip)?;
    match (target.ip(), interface.ip) {
        (IpAddr::V4(GROUP_V4), IpAddr::V4(ip)) => socket.join_multicast_v4(&GROUP_V4, &ip)?,
        (IpAddr::V6(group), _) => socket.join_multicast_v6(&group, interface.index)?,
        _ => {}
    }
    Ok(socket.into())
}

/// Hands `take` each well-formed packet that waits on `socket` and is from the interface's subnet.
pub fn drain(
    socket: &UdpSocket,
    interface: &Interface,
    buffer: &mut Vec<u8>,
    mut take: impl FnMut(SocketAddr, Nonce, Packet),
) {
    buffer.resize(MAX_PACKET, 0);
    for _ in 0..MAX_READS {
        match socket.recv_from(buffer) {
            Ok((len, from)) if interface.is_on_subnet(from.ip()) => {
                if let Some((nonce, packet)) = Packet::read(&buffer[..len]) {
                    take(from, nonce, packet);
                }
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => break,
            _ => {}
        }
    }
}

/// Sends a packet. Most failures count as loss, which the next query makes up for.
pub fn send(socket: &UdpSocket, bytes: &[u8], to: SocketAddr) -> io::Result<()> {
    (socket.send_to(bytes, to).map(drop))
        .inspect_err(|error| tracing::debug!(%error, %to, "a discovery packet was not sent"))
}
