//! The sets of components that can be read from an entity together.

use super::entity::EntityView;
use crate::schema::protocol::{ComponentId, Registry, TypedId};
use crate::schema::{Identity, Replicate, Typed};

/// What is read from each entity: one component, or a tuple of up to twelve queries. Entities that
/// lack one are skipped, unless it is asked for as an `Option`.
#[diagnostic::on_unimplemented(
    note = "add `#[derive(Replicate)]` to each component, and ask for it by value"
)]
pub trait Query: Sized {
    #[doc(hidden)]
    type Ids: Copy;

    #[doc(hidden)]
    fn ids(registry: &Registry) -> Self::Ids;

    /// Calls `each` for the components that an entity must have.
    #[doc(hidden)]
    fn require(ids: Self::Ids, each: &mut impl FnMut(ComponentId));

    #[doc(hidden)]
    fn fetch(ids: Self::Ids, entity: &EntityView<'_>) -> Option<Self>;
}

impl<T: Replicate> Query for T {
    type Ids = Option<TypedId>;

    #[inline]
    fn ids(registry: &Registry) -> Self::Ids {
        registry.typed_id(Identity::of::<T>())
    }

    #[inline]
    fn require(id: Self::Ids, each: &mut impl FnMut(ComponentId)) {
        id.into_iter().for_each(|it| each(it.id));
    }

    #[inline(always)]
    fn fetch(id: Self::Ids, entity: &EntityView<'_>) -> Option<Self> {
        entity.read_own(&Typed::NEW, id?)
    }
}

impl<Q: Query> Query for Option<Q> {
    type Ids = Q::Ids;

    fn ids(registry: &Registry) -> Self::Ids {
        Q::ids(registry)
    }

    fn require(_: Self::Ids, _: &mut impl FnMut(ComponentId)) {}

    #[inline]
    fn fetch(ids: Self::Ids, entity: &EntityView<'_>) -> Option<Self> {
        Some(Q::fetch(ids, entity))
    }
}

macro_rules! tuples {
    (@shorter) => {};
    (@shorter $first:ident $id:ident $($rest:ident)*) => { tuples!($($rest)*); };
    ($($item:ident $id:ident)*) => {
        #[allow(unused_variables, clippy::unused_unit)]
        impl<$($item: Query),*> Query for ($($item,)*) {
            type Ids = ($($item::Ids,)*);

            fn ids(registry: &Registry) -> Self::Ids {
                ($($item::ids(registry),)*)
            }

            #[inline]
            fn require(($($id,)*): Self::Ids, each: &mut impl FnMut(ComponentId)) {
                $($item::require($id, each);)*
            }

            #[inline]
            fn fetch(($($id,)*): Self::Ids, entity: &EntityView<'_>) -> Option<Self> {
                Some(($($item::fetch($id, entity)?,)*))
            }
        }

        tuples!(@shorter $($item $id)*);
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j K k L l);
