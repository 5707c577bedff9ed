//! Tells a packet that the system refused for want of a permission from one that was lost.

use std::io::{self, ErrorKind};
use std::net::IpAddr;

use crate::Permission;

/// The permission whose lack explains why a packet could not be sent `to` an address, if any does.
pub fn lacked(error: &io::Error, to: IpAddr) -> Option<Permission> {
    cfg!(target_os = "macos").then(|| lacked_on_macos(error, to))?
}

/// macOS says "no route to host", whether the player has refused or has yet to answer.
fn lacked_on_macos(error: &io::Error, to: IpAddr) -> Option<Permission> {
    let is_local = match to.to_canonical() {
        IpAddr::V4(ip) => ip.is_private() || ip.is_link_local() || ip.is_multicast(),
        // Machines with no IPv6 give the same error, and those with it have IPv4 too.
        IpAddr::V6(_) => false,
    };
    (is_local && error.kind() == ErrorKind::HostUnreachable).then_some(Permission::LocalNetwork)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unreachable_local_address_is_put_down_to_the_permission() {
        let lacks = |kind: ErrorKind, to: &str| lacked_on_macos(&kind.into(), to.parse().unwrap());
        for local in ["192.168.1.7", "10.0.0.255", "169.254.3.4", "239.255.77.83"] {
            let expected = Some(Permission::LocalNetwork);
            assert_eq!(lacks(ErrorKind::HostUnreachable, local), expected);
            assert_eq!(lacks(ErrorKind::WouldBlock, local), None);
        }
        for other in ["127.0.0.1", "198.51.100.1", "2001:db8::1", "ff02::1"] {
            assert_eq!(lacks(ErrorKind::HostUnreachable, other), None);
        }
    }
}
