use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{Rules, Type, Value};

/// What a new record gets for a field that its row leaves blank.
#[derive(Clone, Debug, PartialEq)]
pub enum DefaultValue {
    /// This value.
    Value(Value<'static>),
    /// Whatever the store works out, such as the current time.
    Store,
}

/// How a store makes a field's value. A generated field is never updated or cleared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Generated {
    /// Unless a new record brings its own, as with most ids.
    ByDefault,
    /// Always: a row may match by it but not choose it. Undo still restores it.
    Always,
    /// From other fields. It is never written.
    Computed,
}

/// A sign that the cells of a number field may carry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// Any of these signs, such as `€` and `EUR`, before or after the number.
    Currency(Vec<String>),
    /// `12.5%` is 12.5.
    Percent,
    /// `12.5%` is 0.125.
    Fraction,
}

/// A host's function inside a schema.
pub struct Hook<F: ?Sized>(pub Arc<F>);

impl<F: ?Sized> Clone for Hook<F> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<F: ?Sized> fmt::Debug for Hook<F> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Hook")
    }
}

type Parser = dyn Fn(&str) -> Result<Value<'static>, String> + Send + Sync;
type Normaliser = dyn Fn(Value<'static>) -> Value<'static> + Send + Sync;

/// One value of a record. A dotted name, such as `address.city`, puts it in a group.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Field {
    /// Its name in headers and plans.
    pub name: String,
    /// Its name in the store, such as a SQL column's.
    pub column: String,
    /// Its name for people.
    pub label: Option<String>,
    /// Other headers that mean it.
    pub aliases: Vec<String>,
    /// The kind of value that it holds.
    pub kind: Type,
    /// Whether it can never be null.
    pub required: bool,
    /// What a new record gets when its cell is blank.
    pub default: Option<DefaultValue>,
    /// How the store makes its value, if it does.
    pub generated: Option<Generated>,
    /// Whether its column in a file is ignored.
    pub read_only: bool,
    /// Whether spaces around a cell are part of the value.
    pub keep_spaces: bool,
    /// The sign that its cells may carry.
    pub unit: Option<Unit>,
    /// The bounds on its values.
    pub rules: Rules,
    /// Facts for the host's store, such as a typed header's `ttl`.
    pub metadata: IndexMap<String, String>,
    #[doc(hidden)]
    pub parser: Option<Hook<Parser>>,
    #[doc(hidden)]
    pub normaliser: Option<Hook<Normaliser>>,
}

impl Field {
    /// An optional field.
    pub fn new(name: impl Into<String>, kind: Type) -> Self {
        let name = name.into();
        Self { column: name.clone(), name, kind, ..Default::default() }
    }

    /// An optional decimal field of `precision` digits, `scale` of them after the point.
    pub fn decimal(name: impl Into<String>, precision: u32, scale: u32) -> Self {
        Self::new(name, Type::Decimal).rules(Rules::new().precision(precision).scale(scale))
    }

    /// Gives it another name in the store.
    pub fn column(self, column: impl Into<String>) -> Self {
        Self { column: column.into(), ..self }
    }

    /// Gives it a name for people.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    /// Adds another header that means it.
    pub fn alias(mut self, alias: impl Into<String>) -> Self {
        self.aliases.push(alias.into());
        self
    }

    /// Forbids null.
    pub fn required(self) -> Self {
        Self { required: true, ..self }
    }

    /// Sets what a new record gets when its cell is blank.
    pub fn default(self, value: impl Into<Value<'static>>) -> Self {
        Self { default: Some(DefaultValue::Value(value.into())), ..self }
    }

    /// Leaves its value to the store, unless a new record brings one.
    pub fn generated(self) -> Self {
        Self { generated: Some(Generated::ByDefault), required: true, ..self }
    }

    /// Has its column in a file ignored.
    pub fn read_only(self) -> Self {
        Self { read_only: true, ..self }
    }

    /// Keeps the spaces around a cell.
    pub fn keep_spaces(self) -> Self {
        Self { keep_spaces: true, ..self }
    }

    /// Lets its cells carry a sign.
    pub fn unit(self, unit: Unit) -> Self {
        Self { unit: Some(unit), ..self }
    }

    /// Bounds its values.
    pub fn rules(self, rules: Rules) -> Self {
        Self { rules, ..self }
    }

    /// Reads its cells with the host's function, which gets trimmed text that is not blank.
    pub fn parser(self, parse: impl Fn(&str) -> Result<Value<'static>, String> + Send + Sync + 'static) -> Self {
        Self { parser: Some(Hook(Arc::new(parse))), ..self }
    }

    /// Changes each value that is read, before rows are matched.
    pub fn normaliser(self, normalise: impl Fn(Value<'static>) -> Value<'static> + Send + Sync + 'static) -> Self {
        Self { normaliser: Some(Hook(Arc::new(normalise))), ..self }
    }

    /// Whether a file can change it in a record that exists.
    pub fn is_writable(&self) -> bool {
        !self.read_only && self.generated.is_none()
    }

    /// Whether the store gives it a value when a new record has none.
    pub fn is_left_to_store(&self) -> bool {
        self.generated.is_some() || self.default == Some(DefaultValue::Store)
    }

    /// Whether a new record must bring a value for it.
    pub fn needs_value(&self) -> bool {
        self.required && self.default.is_none() && self.generated.is_none()
    }
}
