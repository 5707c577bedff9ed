//! A type that is described at run time and a Rust type are interchangeable.

use super::{Described, Protocol, ProtocolError, Sharing};
use crate::base::ids::{EntityId, TickNumber};
use crate::schema::types::Integer;
use crate::schema::{FloatRange, Record, Replicate, Scale, Type, Value};
use crate::world::component::ValueError;
use crate::world::{World, WorldError};

#[derive(Replicate, Clone, Debug, PartialEq)]
struct Crate {
    #[net(range = -100.0..100.0, step = 0.25)]
    mass: f32,
    #[net(max_len = 20_000_000)]
    label: String,
    lock: Option<u8>,
}

fn typed(mass: f32, label: &str, lock: Option<u8>) -> Crate {
    let label = label.into();
    Crate { mass, label, lock }
}

fn value(mass: f64, label: &str, lock: Option<i128>) -> Value {
    let lock = Value::Option(lock.map(|code| Box::new(Value::Integer(code))));
    Value::Record(vec![
        ("mass".into(), Value::Double(mass)),
        ("label".into(), Value::Text(label.into())),
        ("lock".into(), lock),
    ])
}

/// Adds [`Crate`] to a protocol with no help from the Rust type.
fn described(mut protocol: Protocol) -> Protocol {
    let range = FloatRange {
        low: -100.0,
        high: 100.0,
        closed: false,
        wrap: false,
    };
    let byte = Type::Integer(Integer {
        bits: 8,
        signed: false,
    });
    let fields = [
        ("mass", Type::Scaled(Scale::by_step(range, 0.25))),
        ("label", Type::Text(20_000_000)),
        ("lock", Type::Option(Box::new(byte))),
    ];
    let ty = Type::Struct(Record::new("Crate", fields));
    (protocol.components).push((Described::untyped(ty), Sharing::new()));
    protocol
}

/// A world with one entity, which has no components.
fn world(protocol: Protocol) -> (World, EntityId) {
    let mut world = World::for_loading(protocol.compile().unwrap());
    world.now = TickNumber(1);
    let id = world.spawn_built(None, None).unwrap();
    (world, id)
}

#[test]
fn what_is_written_by_id_is_read_by_type() {
    let (mut world, id) = world(Protocol::new("a").component::<Crate>());
    let component = world.registry.component_named("Crate").unwrap();
    (world.set_by_id(id, component, &value(1.3, "tea", None))).unwrap();
    assert_eq!(world.get(id), Some(typed(1.25, "tea", None)));

    world.tracker.touched.clear();
    (world.set_by_id(id, component, &value(1.25, "tea", None))).unwrap();
    assert!(world.tracker.touched.is_empty());
    (world.set_by_id(id, component, &value(-7.0, "rum", Some(9)))).unwrap();
    assert!(world.tracker.touched.contains(id.slot));
    assert_eq!(world.get(id), Some(typed(-7.0, "rum", Some(9))));

    world.remove_by_id(id, component).unwrap();
    assert!(world.contains(id) && !world.has::<Crate>(id));
}

#[test]
fn what_is_written_by_type_is_read_by_id() {
    let (mut world, id) = world(Protocol::new("a").component::<Crate>());
    let component = world.registry.component_named("Crate").unwrap();
    assert_eq!(world.view().get_by_id::<Value>(id, component), None);
    world.set(id, typed(2.6, "salt", Some(4))).unwrap();
    let read = world.view().get_by_id(id, component);
    assert_eq!(read, Some(value(2.5, "salt", Some(4))));
}

#[test]
fn a_component_needs_no_rust_type() {
    let (mut world, _) = world(described(Protocol::new("a")));
    let component = world.registry.component_named("Crate").unwrap();
    let cargo = value(3.0, "silk", Some(1));
    world.builder.clear();
    (world
        .builder
        .add_by_id(&world.registry, component, &cargo, world.now))
    .unwrap();
    let id = world.spawn_built(None, None).unwrap();
    assert_eq!(world.view().get_by_id(id, component), Some(cargo));
}

#[test]
fn a_described_type_makes_the_same_protocol_as_the_rust_type() {
    let derived = Protocol::new("a").component::<Crate>();
    assert_eq!(
        described(Protocol::new("a")).hash(),
        Ok(derived.hash().unwrap())
    );
    let taken = ProtocolError::NameTaken("Crate".into());
    assert_eq!(described(derived).hash(), Err(taken));
}

#[test]
fn a_value_that_does_not_fit_is_refused_and_changes_nothing() {
    let (mut world, id) = world(Protocol::new("a").component::<Crate>());
    let component = world.registry.component_named("Crate").unwrap();
    world.set(id, typed(1.0, "tea", None)).unwrap();
    let mut refusal = |id, value| world.set_by_id(id, component, &value).unwrap_err();
    assert_eq!(
        refusal(id, value(2.0, "rum", Some(256))).to_string(),
        "`lock` holds 256, which is outside its range now"
    );
    let huge = value(2.0, &"x".repeat(17 << 20), None);
    assert!(matches!(refusal(id, huge), ValueError::TooLarge));
    let nobody = refusal(EntityId::from_bits(77), value(2.0, "rum", None));
    assert!(matches!(nobody, ValueError::World(WorldError::NoEntity(_))));
    assert_eq!(world.get(id), Some(typed(1.0, "tea", None)));
}
