//! The sets of components that an entity can be spawned with.

use super::error::WorldError;
use super::state::World;
use crate::schema::Data;

/// The row of an entity that is being spawned. Nothing outside Muster can name it, which seals
/// [`Bundle`].
pub struct NewRow<'a>(pub(super) &'a mut World);

/// What an entity is spawned with: one component, or a tuple of up to twelve bundles. An `Option`
/// adds its bundle only if it has one, and a slice or a `Vec<Box<dyn Bundle>>` is chosen at run time.
#[diagnostic::on_unimplemented(note = "add `#[derive(Replicate)]` to each component")]
pub trait Bundle {
    #[doc(hidden)]
    fn add_to(&self, row: &mut NewRow<'_>) -> Result<(), WorldError>;
}

impl<T: Data> Bundle for T {
    fn add_to(&self, NewRow(world): &mut NewRow<'_>) -> Result<(), WorldError> {
        world.builder.add(&world.registry, self, world.now)
    }
}

impl<B: Bundle> Bundle for Option<B> {
    fn add_to(&self, row: &mut NewRow<'_>) -> Result<(), WorldError> {
        self.as_ref().map_or(Ok(()), |bundle| bundle.add_to(row))
    }
}

impl<B: Bundle> Bundle for &[B] {
    fn add_to(&self, row: &mut NewRow<'_>) -> Result<(), WorldError> {
        self.iter().try_for_each(|bundle| bundle.add_to(row))
    }
}

impl Bundle for Vec<Box<dyn Bundle>> {
    fn add_to(&self, row: &mut NewRow<'_>) -> Result<(), WorldError> {
        self.iter().try_for_each(|bundle| bundle.add_to(row))
    }
}

macro_rules! tuples {
    (@shorter) => {};
    (@shorter $first:ident $value:ident $($rest:ident)*) => { tuples!($($rest)*); };
    ($($item:ident $value:ident)*) => {
        #[allow(unused_variables)]
        impl<$($item: Bundle),*> Bundle for ($($item,)*) {
            fn add_to(&self, row: &mut NewRow<'_>) -> Result<(), WorldError> {
                let ($($value,)*) = self;
                $($value.add_to(row)?;)*
                Ok(())
            }
        }

        tuples!(@shorter $($item $value)*);
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j K k L l);
