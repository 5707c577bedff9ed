//! The system calls on UDP sockets that `quinn-udp` lacks: `poll`, `sendmmsg` and a shared bind.

use std::io;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::ops::Range;
use std::time::Duration;

#[cfg(target_os = "linux")]
pub use linux::send_many;
use rustix::event::{PollFd, PollFlags, poll};

/// The most transmits that one system call sends.
pub const SEND_BATCH: usize = 64;
/// Whether a read takes all that waits, up to its batch, so that a short one has emptied the socket.
pub const READS_IN_BATCHES: bool = cfg!(target_os = "linux");
/// The most sockets that can end a wait.
const MAX_POLLED: usize = 32;

/// A packet, or a run of packets of `segment` bytes to one address, that waits to be sent.
pub struct Queued {
    pub destination: SocketAddr,
    pub source: Option<IpAddr>,
    /// Its place in the batch's buffer.
    pub bytes: Range<usize>,
    pub segment: Option<usize>,
}

/// Sends nothing: without `sendmmsg`, the caller makes one call for each transmit.
#[cfg(not(target_os = "linux"))]
pub fn send_many(_: &UdpSocket, _: &[Queued], _: &[u8]) -> usize {
    0
}

/// Binds a port that other programs may bind too, to hear what is sent to `target`, a group's or a
/// broadcast address, on the interface whose address is `own`.
pub fn bind_shared(socket: &socket2::Socket, target: SocketAddr, own: IpAddr) -> io::Result<()> {
    socket.set_reuse_address(true)?;
    #[cfg(all(
        unix,
        not(any(target_os = "linux", target_os = "solaris", target_os = "illumos"))
    ))]
    socket.set_reuse_port(true)?;
    // Linux would otherwise pass on the groups that any socket has joined, on any interface.
    #[cfg(target_os = "linux")]
    if target.is_ipv4() {
        socket.set_multicast_all_v4(false)?;
    }
    // Windows cannot bind a group's address; there the interface's own address hears it.
    let own = SocketAddr::new(own, target.port());
    socket.bind(&if cfg!(windows) { own } else { target }.into())
}

/// Whether a socket failed because the system has no such kind of address, as where IPv6 is off.
pub fn is_family_unsupported(error: &io::Error) -> bool {
    error.raw_os_error() == Some(rustix::io::Errno::AFNOSUPPORT.raw_os_error())
}

/// Sleeps until one of `sockets` can be read, or for `timeout` rounded up to a millisecond.
/// There must be at least one socket.
pub fn wait(sockets: &[impl AsRef<UdpSocket>], timeout: Duration) {
    let count = sockets.len().min(MAX_POLLED);
    let mut polled: [_; MAX_POLLED] =
        std::array::from_fn(|index| PollFd::new(sockets[index % count].as_ref(), PollFlags::IN));
    let timeout = Duration::from_millis(timeout.as_micros().div_ceil(1000) as u64);
    // An error, such as a signal, only ends the sleep early.
    let _ = poll(&mut polled[..count], timeout.try_into().ok().as_ref());
}

/// Each transmit needs its own `IP_PKTINFO` and `UDP_SEGMENT` control messages. `rustix` cannot
/// write those, and `nix` gives every message of a call the same ones, so this uses `libc`.
#[allow(unsafe_code)]
#[cfg(target_os = "linux")]
mod linux {
    use std::net::{IpAddr, UdpSocket};
    use std::os::fd::AsRawFd;
    use std::{mem, ptr};

    use socket2::SockAddr;

    use super::{Queued, SEND_BATCH};

    /// Room for a source address and a segment size, aligned as control messages must be.
    #[derive(Default)]
    struct Control {
        words: [u64; 8],
        len: usize,
    }

    impl Control {
        fn push<T: Copy>(&mut self, level: libc::c_int, kind: libc::c_int, value: T) {
            let size = size_of::<T>() as libc::c_uint;
            // SAFETY: the assertion keeps both writes inside `words`. `len` is a sum of
            // `CMSG_SPACE`s, so the header is aligned, and the value is written unaligned.
            unsafe {
                let space = libc::CMSG_SPACE(size) as usize;
                assert!(self.len + space <= size_of_val(&self.words));
                let header: *mut libc::cmsghdr = self.words.as_mut_ptr().byte_add(self.len).cast();
                (*header).cmsg_level = level;
                (*header).cmsg_type = kind;
                (*header).cmsg_len = libc::CMSG_LEN(size) as _;
                ptr::write_unaligned(libc::CMSG_DATA(header).cast(), value);
                self.len += space;
            }
        }

        fn of(transmit: &Queued) -> Self {
            let mut control = Self::default();
            match transmit.source {
                Some(IpAddr::V4(ip)) => {
                    let s_addr = u32::from_ne_bytes(ip.octets());
                    let info = libc::in_pktinfo {
                        ipi_ifindex: 0,
                        ipi_spec_dst: libc::in_addr { s_addr },
                        ipi_addr: libc::in_addr { s_addr: 0 },
                    };
                    control.push(libc::IPPROTO_IP, libc::IP_PKTINFO, info);
                }
                Some(IpAddr::V6(ip)) => {
                    let s6_addr = ip.octets();
                    let info = libc::in6_pktinfo {
                        ipi6_addr: libc::in6_addr { s6_addr },
                        ipi6_ifindex: 0,
                    };
                    control.push(libc::IPPROTO_IPV6, libc::IPV6_PKTINFO, info);
                }
                None => {}
            }
            if let Some(segment) = transmit.segment {
                control.push(libc::SOL_UDP, libc::UDP_SEGMENT, segment as u16);
            }
            control
        }
    }

    /// Sends the first transmits of `queue` in one call, and returns how many went.
    pub fn send_many(socket: &UdpSocket, queue: &[Queued], bytes: &[u8]) -> usize {
        let mut parts: [_; SEND_BATCH] = std::array::from_fn(|index| {
            let transmit = queue.get(index)?;
            let contents = &bytes[transmit.bytes.clone()];
            let contents = libc::iovec {
                iov_base: contents.as_ptr().cast_mut().cast(),
                iov_len: contents.len(),
            };
            Some((
                SockAddr::from(transmit.destination),
                contents,
                Control::of(transmit),
            ))
        });
        // SAFETY: a header holds only integers and pointers, for which zero is valid.
        let mut headers: [libc::mmsghdr; SEND_BATCH] = unsafe { mem::zeroed() };
        for (header, (to, contents, control)) in headers.iter_mut().zip(parts.iter_mut().flatten())
        {
            let header = &mut header.msg_hdr;
            (header.msg_name, header.msg_namelen) = (to.as_ptr().cast_mut().cast(), to.len());
            (header.msg_iov, header.msg_iovlen) = (contents, 1);
            header.msg_control = control.words.as_mut_ptr().cast();
            header.msg_controllen = control.len as _;
        }
        let count = queue.len().min(SEND_BATCH) as libc::c_uint;
        // SAFETY: the first `count` headers point into `parts` and `bytes`, which outlive the
        // call and which it only reads.
        let sent = unsafe { libc::sendmmsg(socket.as_raw_fd(), headers.as_mut_ptr(), count, 0) };
        usize::try_from(sent).unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Polled(UdpSocket);

    impl AsRef<UdpSocket> for Polled {
        fn as_ref(&self) -> &UdpSocket {
            &self.0
        }
    }

    #[test]
    fn a_wait_lasts_until_a_packet_comes_and_no_longer() {
        let sockets = [(); 2].map(|()| Polled(UdpSocket::bind("127.0.0.1:0").unwrap()));
        let to = sockets[1].0.local_addr().unwrap();
        sockets[1].0.set_nonblocking(true).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(Duration::from_millis(50));
                sockets[0].0.send_to(&[7], to).unwrap();
            });
            wait(&sockets, Duration::from_secs(86_400));
            assert_eq!(sockets[1].0.recv(&mut [0; 2]).unwrap(), 1);
        });
    }
}
