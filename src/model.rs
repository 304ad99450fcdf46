//! Entities from Rust types, as `#[derive(Entity)]` makes them.

use rowplan_model::{Entity, Field, Result, Rules, Schema, Type, Value};
use serde::de::DeserializeOwned;

use crate::Import;

/// A struct that stands for an entity. Derive it with `#[derive(Entity)]`.
///
/// ```
/// use rowplan::{Entity, Model};
///
/// #[derive(Entity, serde::Deserialize)]
/// struct Person {
///     #[rowplan(key)]
///     code: String,
///     #[rowplan(label = "Start date")]
///     hired: Option<jiff::civil::Date>,
/// }
///
/// let people = Person::read_all("upload.csv", "Code;Start date\nA1;25.04.2021\n")?;
/// assert_eq!(people[0].hired, Some(jiff::civil::date(2021, 4, 25)));
/// # Ok::<(), rowplan::Error>(())
/// ```
///
/// | On | `#[rowplan(…)]` |
/// |---|---|
/// | the struct | `name = "…"`, `table = "…"`, `label = "…"`, `alias = "…"`, `key(a, b)`, `link(tags = "tag")` |
/// | a field | `key`, `generated`, `read_only`, `keep_spaces`, `skip`, `references = "team"`, `column = "…"`, `label = "…"`, `alias = "…"`, `default = …`, `min = …`, `max = …`, `min_length = …`, `max_length = …`, `precision = …`, `scale = …` |
///
/// Each `key` is a key of its own, those on fields first. Names follow serde's `rename` and `rename_all`. `Option` makes
/// a field optional and `Vec` a list. An enum without data, or a nested struct, derives `Entity` too.
///
/// An attribute that is wrong is a compile error that points at it:
///
/// ```compile_fail
/// #[derive(rowplan::Entity)]
/// #[rowplan(key(cod))]
/// struct Person {
///     code: String,
/// }
/// ```
pub trait Model {
    /// The entity.
    fn entity() -> Entity;

    /// A schema of this entity alone. For several, give each [`entity`](Self::entity) to [`Schema::new`].
    ///
    /// # Errors
    /// If it refers to another entity, or a default or bound does not suit its field.
    fn schema() -> Result<Schema> {
        Schema::new([Self::entity()])
    }

    /// Reads a file of any format as checked structs, without a store.
    ///
    /// # Errors
    /// With every problem, if there is any error.
    fn read_all(name: &str, bytes: impl Into<Vec<u8>>) -> Result<Vec<Self>>
    where
        Self: DeserializeOwned,
    {
        Import::new(&Self::schema()?).bytes(name, bytes)?.structs()
    }
}

/// A Rust type that a field of a [`Model`] can have.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of an entity",
    note = "derive `Entity` for it, implement `FieldType`, turn on its feature, or skip the field"
)]
pub trait FieldType {
    /// The field that holds it under this name, or for a nested struct the fields.
    fn fields(name: &str) -> Vec<Field>;
}

impl<T: FieldType> FieldType for Option<T> {
    fn fields(name: &str) -> Vec<Field> {
        let mut fields = T::fields(name);
        fields.iter_mut().for_each(|field| field.required = false);
        fields
    }
}

/// A list. One of structs or of lists is held as JSON.
impl<T: FieldType> FieldType for Vec<T> {
    fn fields(name: &str) -> Vec<Field> {
        match &T::fields(name)[..] {
            [item] if item.name == name && !matches!(item.kind, Type::List(_)) => {
                vec![Field::new(name, Type::list(item.kind.clone())).rules(item.rules.clone())]
            }
            _ => vec![Field::new(name, Type::Json).default(Value::Json("[]".into())).required()],
        }
    }
}

macro_rules! field_types {
    ($($(#[$feature:meta])? $rust:ty => $kind:ident,)+) => {$(
        $(#[$feature])?
        impl FieldType for $rust {
            fn fields(name: &str) -> Vec<Field> {
                vec![Field::new(name, Type::$kind).required()]
            }
        }
    )+};
    ($($integer:ty),+) => {$(
        impl FieldType for $integer {
            fn fields(name: &str) -> Vec<Field> {
                let rules = Rules::new().min(<$integer>::MIN as i64).max(i64::try_from(<$integer>::MAX).unwrap_or(i64::MAX));
                vec![Field::new(name, Type::Integer).required().rules(rules)]
            }
        }
    )+};
}

field_types!(i8, i16, i32, u8, u16, u32, u64, usize);
field_types! {
    String => Text,
    bool => Boolean,
    i64 => Integer,
    f32 => Float,
    f64 => Float,
    serde_json::Value => Json,
    #[cfg(feature = "jiff")] jiff::civil::Date => Date,
    #[cfg(feature = "jiff")] jiff::civil::Time => Time,
    #[cfg(feature = "jiff")] jiff::civil::DateTime => DateTime,
    #[cfg(feature = "jiff")] jiff::Timestamp => Timestamp,
    #[cfg(feature = "chrono")] chrono::NaiveDate => Date,
    #[cfg(feature = "chrono")] chrono::NaiveTime => Time,
    #[cfg(feature = "chrono")] chrono::NaiveDateTime => DateTime,
    #[cfg(feature = "chrono")] chrono::DateTime<chrono::Utc> => Timestamp,
    #[cfg(feature = "time")] time::Date => Date,
    #[cfg(feature = "time")] time::OffsetDateTime => Timestamp,
    #[cfg(feature = "uuid")] uuid::Uuid => Uuid,
}

/// It holds 28 digits, and would round more.
#[cfg(feature = "decimal")]
impl FieldType for rust_decimal::Decimal {
    fn fields(name: &str) -> Vec<Field> {
        let mut field = Field::new(name, Type::Decimal).required();
        field.rules.significant_digits = Some(28);
        vec![field]
    }
}
