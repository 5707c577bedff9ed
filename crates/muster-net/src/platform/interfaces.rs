//! The machine's network interfaces, and which of them this process may use.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;

use super::polled::Polled;

/// The environment variable that confines a process to some interfaces.
const VARIABLE: &str = "MUSTER_INTERFACES";

/// Listing the interfaces can take Windows a tenth of a second, which no frame may wait for.
static ALL: LazyLock<Polled<Result<Vec<if_addrs::Interface>, String>>> = LazyLock::new(|| {
    Polled::new("muster-interfaces", || {
        if_addrs::get_if_addrs()
            .map_err(|error| format!("cannot list the network interfaces: {error}"))
    })
});

/// One address of an interface that is up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Interface {
    pub name: String,
    pub index: u32,
    pub ip: IpAddr,
    pub prefix: u8,
    pub broadcast: Option<Ipv4Addr>,
}

impl Interface {
    /// Whether `ip` is on this address's subnet.
    pub fn is_on_subnet(&self, ip: IpAddr) -> bool {
        let shared = match (self.ip, ip) {
            (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
            (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
            _ => return false,
        };
        shared >= self.prefix.into()
    }

    /// Whether a socket bound to `ip` is on this interface.
    pub fn owns(&self, ip: IpAddr) -> bool {
        self.ip == ip || (self.ip.is_loopback() && ip.is_loopback())
    }
}

/// The interfaces that may be used. Making one waits for a fresh list of them, and using it does not.
#[derive(Clone, Debug)]
pub(crate) struct InterfaceFilter {
    /// `None` permits all.
    names: Option<Vec<String>>,
}

/// What `MUSTER_INTERFACES` permits.
impl Default for InterfaceFilter {
    fn default() -> Self {
        let list = std::env::var_os(VARIABLE).unwrap_or_default();
        Self::parse(&list.to_string_lossy())
    }
}

impl InterfaceFilter {
    /// Reads a list of names with commas, semicolons or spaces between them.
    pub fn parse(list: &str) -> Self {
        ALL.refresh();
        // Windows has names such as "Ethernet 2", so each item counts both whole and as words.
        let items = list.split([',', ';']).map(str::trim);
        let names = items.flat_map(|item| item.split_whitespace().chain([item]));
        let mut names: Vec<_> = names
            .filter(|it| !it.is_empty())
            .map(String::from)
            .collect();
        names.dedup();
        Self {
            names: (!names.is_empty()).then_some(names),
        }
    }

    pub fn is_confined(&self) -> bool {
        self.names.is_some()
    }

    fn permits(&self, interface: &if_addrs::Interface) -> bool {
        // `lo` means loopback on every system, whatever its name there.
        let matches = |name: &String| {
            name.eq_ignore_ascii_case(&interface.name)
                || (name.eq_ignore_ascii_case("lo") && interface.is_loopback())
        };
        (self.names.as_ref()).is_none_or(|names| names.iter().any(matches))
    }

    /// The usable addresses: IPv4 before IPv6, and loopback last. An error if there are none.
    pub fn interfaces(&self) -> Result<Vec<Interface>, String> {
        let all = ALL.latest()?;
        let mut usable: Vec<_> = (all.iter())
            .filter(|it| (it.is_oper_up() || it.is_loopback()) && self.permits(it))
            .filter(|it| !(it.ip().is_ipv6() && it.is_link_local()))
            .map(describe)
            .collect();
        usable.sort_by_key(|it| (it.ip.is_loopback(), it.ip.is_ipv6()));
        match &self.names {
            _ if !usable.is_empty() => Ok(usable),
            None => Err("no network interface is up".into()),
            Some(names) => Err(format!(
                "{VARIABLE} names no interface that is up and has an address: {}",
                names.join(", ").escape_debug()
            )),
        }
    }
}

fn describe(interface: &if_addrs::Interface) -> Interface {
    let (prefix, broadcast) = match &interface.addr {
        if_addrs::IfAddr::V4(v4) => {
            let all_hosts = v4.ip | !v4.netmask;
            let has_one = v4.prefixlen < 31 && !v4.ip.is_loopback();
            (v4.prefixlen, has_one.then_some(all_hosts))
        }
        if_addrs::IfAddr::V6(v6) => (v6.prefixlen, None),
    };
    Interface {
        name: interface.name.clone(),
        index: interface.index.unwrap_or(0),
        ip: interface.ip(),
        prefix,
        broadcast,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_names_may_be_typed_in_several_ways() {
        for list in ["lo", " LO ", "nothing0,lo", "nothing0 lo", "nothing0; lo,"] {
            let found = InterfaceFilter::parse(list).interfaces().unwrap();
            assert!(found.iter().all(|it| it.ip.is_loopback()), "{list}");
        }
        assert!(!InterfaceFilter::parse(" , ").is_confined());
    }

    #[test]
    fn a_list_with_no_usable_name_is_an_error_that_shows_it() {
        let error = InterfaceFilter::parse("nothing0").interfaces().unwrap_err();
        assert!(error.contains("MUSTER_INTERFACES") && error.contains("nothing0"));
    }
}
