//! A host's description of its build and its session's types, from which a guest with another build
//! learns how to read them, or why it cannot.
//!
//! ```text
//! manifest  = deflate(number(version) number(oldest) number(hash) number(version of the types) types)
//! types     = name number(tick rate) number(send rate) effects:1 shares_input:1 bytes(rollback)
//!             list(component) list(input) list(message)
//! component = type bytes(sharing)
//! input     = type list(signed(neutral lane))
//! message   = type list(type of reply) number(delivery) bytes(direction)
//! type      = a type as in a save, then for each struct and variant in it: field* default
//! field     = number(role) snap:1 number(index of its rate + 1) bytes(tolerance)
//! default   = 0 | 1 bytes
//! ```

use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::decompress_to_vec_with_limit;

use super::hash::ManifestHash;
use super::{DeclaredMessage, Described, Protocol, Registry, Rollback};
use crate::base::bits::{BitReader, BitWriter, Malformed};
use crate::base::hash::hash_of;
use crate::base::version::Version;
use crate::link::Delivery;
use crate::schema::{DefaultValue, InputRole, Net, Plain, Type, from_bytes, to_bytes, type_codec};

/// The most that a manifest may inflate to.
const MAX_BYTES: usize = 1 << 20;
/// A larger `Default` is left out, so other builds take its fields to be zero.
const MAX_DEFAULT_BYTES: usize = 4096;
const ROLES: [InputRole; 3] = [InputRole::Held, InputRole::Press, InputRole::Sum];
const DELIVERIES: [Delivery; 4] = [
    Delivery::Unreliable,
    Delivery::Sequenced,
    Delivery::Reliable,
    Delivery::Ordered,
];
const BAD_ATTRIBUTES: Malformed = Malformed("attributes that no type can have");

pub(crate) struct Manifest {
    pub hash: ManifestHash,
    /// The version of the host's build.
    pub(super) version: Version,
    /// [`Protocol::shared_hash`] of the host's build.
    pub(super) shared_hash: u64,
    /// In the order of their numbers. An heir may have them from a newer build than its own.
    pub(super) types: Protocol,
}

/// Defaults may be slow to make, or differ each time, so hashes leave them out.
#[derive(Clone, Copy, PartialEq)]
enum Defaults {
    Written,
    LeftOut,
}

fn write_index<T: PartialEq>(value: T, all: &[T], out: &mut BitWriter) {
    out.number(all.iter().position(|it| *it == value).unwrap_or_default() as u64);
}

fn read_index<T: Copy>(all: &[T], bits: &mut BitReader<'_>) -> T {
    all[bits.number_up_to(all.len() as u64 - 1) as usize]
}

fn write_packed<T: Net<Plain>>(value: &T, out: &mut BitWriter) {
    out.prefixed_bytes(&to_bytes(value).unwrap_or_default());
}

fn read_packed<T: Net<Plain>>(bits: &mut BitReader<'_>) -> Result<T, Malformed> {
    from_bytes(&bits.prefixed_bytes()?)
}

fn write_type(ty: &Type, defaults: Defaults, out: &mut BitWriter) {
    type_codec::write(ty, out);
    let Ok(()) = ty.clone().try_for_each_record(&mut |record| {
        for field in &record.fields {
            write_index(field.role, &ROLES, out);
            out.bit(field.snap);
            let rate = (record.fields.iter()).position(|it| Some(&it.name) == field.rate.as_ref());
            out.number(rate.map_or(0, |index| index as u64 + 1));
            write_packed(&field.tolerance, out);
        }
        let default = (defaults == Defaults::Written).then(|| record.default.packed());
        let default = default.flatten().filter(|it| it.len() <= MAX_DEFAULT_BYTES);
        out.bit(default.is_some());
        default.inspect(|packed| out.prefixed_bytes(packed));
        Ok::<_, std::convert::Infallible>(())
    });
}

fn read_type(bits: &mut BitReader<'_>) -> Result<Described, Malformed> {
    let mut ty = type_codec::read(bits)?;
    ty.try_for_each_record(&mut |record| {
        for index in 0..record.fields.len() {
            let (role, snap) = (read_index(&ROLES, bits), bits.bit());
            let rate = (bits.number_up_to(record.fields.len() as u64) as usize).checked_sub(1);
            let rate = rate.map(|index| record.fields[index].name.clone());
            let field = &mut record.fields[index];
            (field.role, field.snap, field.rate) = (role, snap, rate);
            field.tolerance = read_packed(bits)?;
        }
        if bits.bit() {
            record.default = DefaultValue::received(bits.prefixed_bytes()?);
        }
        record.broken_rule().map_or(Ok(()), |_| Err(BAD_ATTRIBUTES))
    })?;
    Ok(Described::untyped(ty))
}

fn write_types(protocol: &Protocol, defaults: Defaults, out: &mut BitWriter) {
    out.prefixed_bytes(protocol.name.as_bytes());
    out.number(protocol.tick_rate.into());
    out.number(protocol.send_rate.unwrap_or(protocol.tick_rate).into());
    out.bit(protocol.has_effects);
    out.bit(protocol.shares_input);
    write_packed(&protocol.rollback.map(|it| it.limits), out);
    out.number(protocol.components.len() as u64);
    for (it, sharing) in &protocol.components {
        write_type(&it.ty, defaults, out);
        write_packed(
            &(sharing.audience, sharing.max_rate, sharing.prediction),
            out,
        );
    }
    out.number(protocol.inputs.len() as u64);
    for (it, neutral) in &protocol.inputs {
        write_type(&it.ty, defaults, out);
        out.number(neutral.len() as u64);
        neutral.iter().for_each(|&lane| out.signed(lane.into()));
    }
    out.number(protocol.messages.len() as u64);
    for it in &protocol.messages {
        write_type(&it.message.ty, defaults, out);
        out.number(it.reply.is_some().into());
        (it.reply.iter()).for_each(|reply| write_type(&reply.ty, defaults, out));
        write_index(it.delivery, &DELIVERIES, out);
        write_packed(&it.direction, out);
    }
}

fn read_u32(bits: &mut BitReader<'_>) -> u32 {
    bits.number_up_to(u32::MAX.into()) as u32
}

fn read_types(bits: &mut BitReader<'_>) -> Result<Protocol, Malformed> {
    let name = String::from_utf8(bits.prefixed_bytes()?).map_err(|_| Malformed("no name"))?;
    let mut it = Protocol::new(name)
        .tick_rate(read_u32(bits))
        .send_rate(read_u32(bits));
    (it.has_effects, it.shares_input) = (bits.bit(), bits.bit());
    it.rollback = read_packed::<Option<_>>(bits)?.map(|limits| Rollback {
        limits,
        ..Rollback::new()
    });
    it.components = bits.list(|bits| {
        let (described, (audience, max_rate, prediction)) = (read_type(bits)?, read_packed(bits)?);
        Ok((
            described,
            super::Sharing {
                audience,
                max_rate,
                prediction,
            },
        ))
    })?;
    it.inputs =
        bits.list(|bits| Ok((read_type(bits)?, bits.list(|it| Ok(it.signed() as i32))?)))?;
    it.messages = bits.list(|bits| {
        Ok(DeclaredMessage {
            message: read_type(bits)?,
            reply: bits.list(read_type)?.pop(),
            delivery: read_index(&DELIVERIES, bits),
            direction: read_packed(bits)?,
            validate: None,
        })
    })?;
    bits.check().map(|()| it)
}

impl Protocol {
    /// The same for two protocols if their members send each other the same bits.
    pub(super) fn wire_hash(&self) -> u64 {
        let mut out = BitWriter::new();
        write_types(self, Defaults::LeftOut, &mut out);
        hash_of(out.into_bytes())
    }
}

fn manifest_hash(version: Version, shared_hash: u64, types: &Protocol) -> ManifestHash {
    let parts = [
        version.number.into(),
        version.oldest.into(),
        shared_hash,
        types.wire_hash(),
    ];
    ManifestHash(hash_of(parts.into_iter().flat_map(u64::to_le_bytes)))
}

impl Manifest {
    /// Whether it is of some version of the game that `registry` is of.
    pub fn is_of(&self, registry: &Registry) -> bool {
        self.types.name == registry.name()
    }

    pub fn read(deflated: &[u8]) -> Result<Self, Malformed> {
        let bytes = decompress_to_vec_with_limit(deflated, MAX_BYTES);
        let bytes = bytes.map_err(|_| Malformed("a manifest that does not inflate"))?;
        let bits = &mut BitReader::new(&bytes);
        let (version, shared_hash) = (Version::new(read_u32(bits), read_u32(bits)), bits.number());
        let types_version = read_u32(bits);
        let types = read_types(bits)?.version(types_version);
        Ok(Self {
            hash: manifest_hash(version, shared_hash, &types),
            version,
            shared_hash,
            types,
        })
    }
}

impl Registry {
    /// The hash of its [`manifest`](Self::manifest).
    pub(crate) fn manifest_hash(&self) -> ManifestHash {
        let hash = || manifest_hash(self.build.versions(), self.build.shared_hash(), &self.types);
        *self.manifest_hash.get_or_init(hash)
    }

    /// What this member tells guests with another build, if it hosts.
    pub(crate) fn manifest(&self) -> &[u8] {
        self.manifest.get_or_init(|| {
            let (version, mut out) = (self.build.versions(), BitWriter::new());
            out.number(version.number.into());
            out.number(version.oldest.into());
            out.number(self.build.shared_hash());
            out.number(self.types.version.into());
            write_types(&self.types, Defaults::Written, &mut out);
            compress_to_vec(out.as_bytes(), 6)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::ids::TickNumber;
    use crate::schema::Replicate;
    use crate::world::World;

    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    enum Mood {
        #[default]
        Calm,
        Angry(u8),
    }

    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Beast {
        #[net(range = -100.0..100.0, step = 0.25)]
        place: [f32; 2],
        #[net(max_len = 20)]
        name: String,
        #[net(max_len = 4)]
        moods: Vec<Mood>,
        collar: Option<u16>,
    }

    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Stick {
        #[net(range = -1.0..=1.0, step = 0.125)]
        turn: f32,
        jump: bool,
    }

    #[derive(Replicate, Clone, Debug, PartialEq)]
    struct Roar(Mood);

    #[test]
    fn a_manifest_with_any_bit_wrong_is_refused_or_can_be_played_with() {
        let game = Protocol::new("zoo").component::<Beast>().input::<Stick>();
        let game = game.message::<Roar>().accepts(1..);
        let guest = game.clone().version(1).compile().unwrap();
        let host = game.version(2).compile().unwrap();
        let whole = decompress_to_vec_with_limit(host.manifest(), MAX_BYTES).unwrap();
        let beast = Beast {
            name: "Rex".into(),
            moods: vec![Mood::Calm, Mood::Angry(3)],
            ..Beast::default()
        };
        let (mut refused, mut played) = (0, 0);
        for bit in 0..whole.len() * 8 {
            let mut bytes = whole.clone();
            bytes[bit / 8] ^= 1 << (bit % 8);
            let manifest = Manifest::read(&compress_to_vec(&bytes, 0)).ok();
            let Some(registry) = manifest.and_then(|it| guest.adopt(it).ok()) else {
                refused += 1;
                continue;
            };
            let mut world = World::for_loading(registry);
            world.now = TickNumber(1);
            let id = world.spawn_built(None, None).unwrap();
            if world.set(id, beast.clone()).is_ok() {
                assert!(world.get::<Beast>(id).is_some(), "bit {bit}");
                played += 1;
            }
        }
        assert!(refused > 100 && played > 100, "{refused} and {played}");
    }
}
