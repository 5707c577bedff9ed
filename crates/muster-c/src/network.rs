//! The simulated network, on which a test runs sessions in virtual time.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use muster_sim::{Conditions, Machine, Network};

use crate::args::{duration, give_text, given, room};
use crate::handles::Table;
use crate::result::{MusterBadArgument, MusterResult, guard};

/// A network in memory. Its time stands still until `muster_network_advance`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct MusterNetwork {
    /// Opaque.
    pub id: u64,
}

/// A computer on such a network, which runs one session at a time.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct MusterMachine {
    /// Opaque.
    pub id: u64,
}

static NETWORKS: Table<Network> = Table::new("network");
pub(crate) static MACHINES: Table<Machine> = Table::new("machine");

/// Makes a perfect network, all of whose chance follows from `seed`.
#[unsafe(no_mangle)]
pub extern "C" fn muster_network_create(
    seed: u64,
    out: Option<&mut MaybeUninit<MusterNetwork>>,
) -> MusterResult {
    guard(|| {
        given(out, "out")?.write(MusterNetwork {
            id: NETWORKS.insert(Network::new(seed)),
        });
        Ok(())
    })
}

/// Gives each datagram a `delay` and up to `jitter` more, in seconds, and loses a share of them.
#[unsafe(no_mangle)]
pub extern "C" fn muster_network_set_conditions(
    network: MusterNetwork,
    delay: f64,
    jitter: f64,
    loss: f64,
) -> MusterResult {
    guard(|| {
        if !(0.0..=1.0).contains(&loss) {
            return Err(
                MusterBadArgument.because(format!("`loss` is {loss}, and must be from 0 to 1"))
            );
        }
        let conditions = Conditions::new()
            .delay(duration(delay, "delay")?)
            .jitter(duration(jitter, "jitter")?);
        NETWORKS
            .cloned(network.id)?
            .set_conditions(conditions.loss(loss));
        Ok(())
    })
}

/// Lets so many seconds pass.
#[unsafe(no_mangle)]
pub extern "C" fn muster_network_advance(network: MusterNetwork, seconds: f64) -> MusterResult {
    guard(|| {
        NETWORKS
            .cloned(network.id)?
            .advance(duration(seconds, "seconds")?);
        Ok(())
    })
}

/// Frees a network's handle. The network lasts as long as its machines and their sessions.
#[unsafe(no_mangle)]
pub extern "C" fn muster_network_destroy(network: MusterNetwork) -> MusterResult {
    guard(|| NETWORKS.remove(network.id).map(drop))
}

/// Adds a machine, for `MusterSettings.machine`.
#[unsafe(no_mangle)]
pub extern "C" fn muster_machine_create(
    network: MusterNetwork,
    out: Option<&mut MaybeUninit<MusterMachine>>,
) -> MusterResult {
    guard(|| {
        given(out, "out")?.write(MusterMachine {
            id: MACHINES.insert(NETWORKS.cloned(network.id)?.machine()),
        });
        Ok(())
    })
}

/// The address at which others can join a machine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_machine_address(
    machine: MusterMachine,
    buffer: *mut c_char,
    capacity: usize,
) -> MusterResult {
    guard(|| {
        // SAFETY: the caller's promise.
        let buffer = unsafe { room(buffer, capacity, "buffer") }?;
        give_text(MACHINES.cloned(machine.id)?.address().as_str(), buffer)
    })
}

/// Takes a machine off the network, or puts it back.
#[unsafe(no_mangle)]
pub extern "C" fn muster_machine_set_online(machine: MusterMachine, online: bool) -> MusterResult {
    guard(|| MACHINES.cloned(machine.id).map(|it| it.set_online(online)))
}

/// Kills a machine's process. Nothing more is heard from its session, which must still be destroyed.
#[unsafe(no_mangle)]
pub extern "C" fn muster_machine_crash(machine: MusterMachine) -> MusterResult {
    guard(|| MACHINES.cloned(machine.id).map(|it| it.crash()))
}

/// Frees a machine's handle.
#[unsafe(no_mangle)]
pub extern "C" fn muster_machine_destroy(machine: MusterMachine) -> MusterResult {
    guard(|| MACHINES.remove(machine.id).map(drop))
}
