//! A browser's permission for a page to reach an address that is more private than its own.

use std::cell::OnceCell;
use std::net::IpAddr;
use std::rc::Rc;

use js_sys::{Object, Promise};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};

use super::browser::object;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = ["navigator", "permissions"])]
    fn query(descriptor: &Object) -> Result<Promise, JsValue>;
    type Status;
    #[wasm_bindgen(method, getter)]
    fn state(this: &Status) -> String;

    type Location;
    #[wasm_bindgen(thread_local_v2, js_name = location)]
    static LOCATION: Location;
    #[wasm_bindgen(method, getter)]
    fn hostname(this: &Location) -> String;
}

/// From the most private to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum AddressSpace {
    Loopback,
    Local,
    Public,
}

impl AddressSpace {
    /// A page cannot see what a name resolves to, so most names count as public.
    fn of(host: &str) -> Self {
        match host.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(ip) if ip.is_loopback() => Self::Loopback,
            Ok(IpAddr::V4(ip)) if ip.is_private() || ip.is_link_local() => Self::Local,
            Ok(IpAddr::V6(ip)) if ip.is_unique_local() || ip.is_unicast_link_local() => Self::Local,
            _ if host == "localhost" => Self::Loopback,
            _ if host.ends_with(".local") => Self::Local,
            _ => Self::Public,
        }
    }
}

/// Follows the permission to reach one host. Where none is needed, it is neither open nor denied.
#[derive(Default)]
pub struct LocalAccess(Rc<OnceCell<Status>>);

impl LocalAccess {
    pub fn to(host: &str) -> Self {
        let (access, target) = (Self::default(), AddressSpace::of(host));
        if target >= AddressSpace::of(&LOCATION.with(Location::hostname)) {
            return access;
        }
        let (slot, is_loopback) = (access.0.clone(), target == AddressSpace::Loopback);
        let own_name = if is_loopback {
            "loopback-network"
        } else {
            "local-network"
        };
        spawn_local(async move {
            // Some browsers have one permission for both spaces, and some have none.
            for name in [own_name, "local-network-access"] {
                if let Ok(asked) = query(&object(&[("name", name.into())]))
                    && let Ok(status) = JsFuture::from(asked).await
                {
                    slot.get_or_init(|| status.unchecked_into());
                    break;
                }
            }
        });
        access
    }

    /// Whether the player has yet to answer.
    pub fn is_open(&self) -> bool {
        self.0.get().is_some_and(|it| it.state() == "prompt")
    }

    pub fn is_denied(&self) -> bool {
        self.0.get().is_some_and(|it| it.state() == "denied")
    }
}
