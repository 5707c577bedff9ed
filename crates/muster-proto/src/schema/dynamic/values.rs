//! Short ways to make a [`Value`], and to take one apart.

use crate::base::ids::EntityId;
use crate::schema::Value;

impl Value {
    /// A struct with these fields.
    pub fn record<'a>(fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        let fields = fields.into_iter().map(|(name, it)| (name.to_owned(), it));
        Self::Record(fields.collect())
    }

    /// A field of a struct or a variant.
    pub fn field(&self, name: &str) -> Option<&Self> {
        match self {
            Self::Record(fields) | Self::Variant(_, fields) => {
                fields.iter().find(|it| it.0 == name).map(|it| &it.1)
            }
            _ => None,
        }
    }

    /// The items of an array, a list or a rotation. Anything else has none.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    /// A float of either width.
    pub fn as_float(&self) -> Option<f64> {
        match *self {
            Self::Float(number) => Some(number.into()),
            Self::Double(number) => Some(number),
            _ => None,
        }
    }
}

macro_rules! value_from {
    ($($variant:ident: $($source:ty),+;)*) => {$($(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )+)*};
}

value_from! {
    Bool: bool;
    Integer: u8, i8, u16, i16, u32, i32, u64, i64;
    Float: f32;
    Double: f64;
    Entity: EntityId;
    Text: &str, String, char;
}

impl<T: Into<Self>, const LEN: usize> From<[T; LEN]> for Value {
    fn from(items: [T; LEN]) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(item: Option<T>) -> Self {
        Self::Option(item.map(|it| Box::new(it.into())))
    }
}

impl<T: Into<Self>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}
