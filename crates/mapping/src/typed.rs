//! Headers of the form `name__Type_argument`, as FeatureBase's importer has them.

use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use rowplan_model::{Field, Rules, Type, names};

use crate::layout::Layout;

const TYPES: [&str; 17] = [
    "String",
    "ID",
    "Bool",
    "Int",
    "ForeignKey",
    "Decimal",
    "StringArray",
    "IDArray",
    "Timestamp",
    "DateInt",
    "RecordTime",
    "SignedIntBoolKey",
    "LookupText",
    "Ignore",
    "Float",
    "Date",
    "Uuid",
];
const SECOND: i128 = 1_000_000_000;

/// What a typed header declares.
#[derive(Clone, Debug)]
pub(crate) struct Typed {
    /// The type's name, as [`TYPES`] spells it.
    pub type_name: &'static str,
    /// The field that the header would define.
    pub field: Field,
    /// The entity whose keys the cells are.
    pub foreign: Option<String>,
    /// How moments are written.
    pub moments: Option<Moments>,
}

/// How the cells of a `Timestamp`, `RecordTime`, `Date` or `DateInt` column are read. Lengths are in nanoseconds.
#[derive(Clone, Debug)]
pub(crate) struct Moments {
    pub layout: Layout,
    pub epoch: Option<Timestamp>,
    pub unit: i128,
    pub granularity: i128,
}

impl Typed {
    /// Reads a header. `None` means that it is a plain name.
    pub fn parse(header: &str) -> Result<Option<Self>, String> {
        let (source, rest) = header.rsplit_once("___").map_or((None, header), |(source, rest)| (Some(source), rest));
        let Some((name, declaration)) = rest.rsplit_once("__") else { return Ok(None) };
        let mut pieces = declaration.split('_');
        let written = pieces.next().unwrap_or_default();
        let Some(type_name) = TYPES.into_iter().find(|known| known.eq_ignore_ascii_case(written)) else {
            let near = names::nearest(written, TYPES).filter(|_| written.len() > 2);
            return near.map_or(Ok(None), |near| Err(format!("\"{written}\" is no type; did you mean {near}")));
        };
        let name = match name {
            "" if type_name == "RecordTime" => "record_time",
            "" => return Err(format!("{type_name} needs a name before it")),
            name => name,
        };
        let mut typed = Self { type_name, field: Field::new(name, Type::Text), foreign: None, moments: None };
        typed.field.label = source.map(str::to_owned);
        typed.declare(&pieces.collect::<Vec<_>>())?;
        Ok(Some(typed))
    }

    fn declare(&mut self, arguments: &[&str]) -> Result<(), String> {
        let argument = |index: usize| arguments.get(index).copied();
        let integer = |index, what| {
            argument(index)
                .map(|text| text.parse::<i64>().map_err(|_| format!("the {what} \"{text}\" is no whole number")))
                .transpose()
        };
        let field = &mut self.field;
        match self.type_name {
            "String" | "ID" => {
                match argument(0) {
                    Some("T") if arguments.len() > 1 => return Err("a mutex cannot have a time quantum".into()),
                    Some(mutex @ ("T" | "F")) => {
                        drop(field.metadata.insert("mutex".into(), (mutex == "T").to_string()))
                    }
                    Some(other) => return Err(format!("the mutex \"{other}\" is neither T nor F")),
                    None => {}
                }
                keep_retention(field, argument(1), argument(2))?;
            }
            "StringArray" | "IDArray" => keep_retention(field, argument(0), argument(1))?,
            "Int" => {
                let (min, max) = (integer(0, "minimum")?, integer(1, "maximum")?);
                self.foreign = argument(2).map(str::to_owned);
                if self.foreign.is_none() {
                    (field.kind, field.rules.min, field.rules.max) =
                        (Type::Integer, min.map(Into::into), max.map(Into::into));
                }
            }
            "ForeignKey" => {
                self.foreign = Some(
                    argument(0).filter(|index| !index.is_empty()).ok_or("ForeignKey needs an index after it")?.into(),
                )
            }
            "Decimal" => {
                let scale = integer(0, "scale")?.unwrap_or(0);
                field.rules = Rules::new().scale(
                    u32::try_from(scale).ok().filter(|&scale| scale <= 38).ok_or("the scale is not from 0 to 38")?,
                );
            }
            "Timestamp" => {
                let granularity = argument(0)
                    .map_or(Ok(SECOND), |name| unit(name).ok().filter(|&length| length <= SECOND).ok_or(name));
                let granularity =
                    granularity.map_err(|name| format!("the granularity \"{name}\" is not s, ms, us or ns"))?;
                self.moments =
                    Some(Moments { granularity, ..Moments::new(argument(1), argument(2), argument(3), None)? });
            }
            "RecordTime" | "DateInt" => {
                self.moments = Some(Moments::new(argument(0), argument(1), argument(2), argument(3))?);
                if self.type_name == "RecordTime" {
                    field.metadata.insert("record_time".into(), "true".into());
                }
            }
            "Date" if !arguments.is_empty() => self.moments = Some(Moments::new(argument(0), None, None, None)?),
            "SignedIntBoolKey" | "LookupText" => drop(field.metadata.insert("type".into(), self.type_name.into())),
            _ => {}
        }
        field.kind = match self.type_name {
            "ID" | "DateInt" | "SignedIntBoolKey" => Type::Integer,
            "Bool" => Type::Boolean,
            "Decimal" => Type::Decimal,
            "Float" => Type::Float,
            "StringArray" => Type::list(Type::Text),
            "IDArray" => Type::list(Type::Integer),
            "Timestamp" | "RecordTime" => Type::Timestamp,
            "Date" => Type::Date,
            "Uuid" => Type::Uuid,
            _ => field.kind.clone(),
        };
        field.metadata.extend(self.foreign.clone().map(|index| ("foreign_index".into(), index)));
        Ok(())
    }

    /// Whether the cells are unsigned ids.
    pub fn is_id(&self) -> bool {
        self.type_name.starts_with("ID")
    }

    /// Whether a field of this type can hold what is declared.
    pub fn suits(&self, kind: &Type) -> bool {
        fn holds(declared: &Type, kind: &Type, is_id: bool) -> bool {
            match (declared, kind) {
                (Type::List(declared), Type::List(kind)) => holds(declared, kind, is_id),
                (Type::Text, kind) => kind.is_text() || *kind == Type::Uuid,
                (Type::Uuid, Type::Text) | (Type::Decimal, Type::Float) | (Type::Float, Type::Decimal) => true,
                (Type::Integer, kind) => kind.is_number() || (is_id && kind.is_text()),
                (Type::Timestamp | Type::Date, kind) => matches!(kind, Type::Timestamp | Type::DateTime | Type::Date),
                _ => declared == kind,
            }
        }
        self.foreign.is_some() || holds(&self.field.kind, kind, self.is_id())
    }
}

impl Moments {
    fn new(
        layout: Option<&str>,
        epoch: Option<&str>,
        unit_name: Option<&str>,
        custom: Option<&str>,
    ) -> Result<Self, String> {
        let layout = Layout::new(layout.unwrap_or(Layout::RFC_3339));
        let read = |text| {
            let instant =
                layout.parse(text).and_then(|(civil, offset)| offset.unwrap_or(Offset::UTC).to_timestamp(civil).ok());
            instant.ok_or_else(|| format!("the epoch \"{text}\" does not match the layout {}", layout.text))
        };
        let unit = match unit_name {
            Some("c" | "C") => {
                duration(custom.unwrap_or_default()).ok_or("the unit c needs a duration after it, such as 168h")?
            }
            name => unit(name.unwrap_or("s"))?,
        };
        Ok(Self { epoch: epoch.map(read).transpose()?, layout, unit, granularity: 1 })
    }
}

fn keep_retention(field: &mut Field, quantum: Option<&str>, ttl: Option<&str>) -> Result<(), String> {
    if let Some(quantum) = quantum.filter(|quantum| !"YMDH".contains(quantum)) {
        return Err(format!("the quantum \"{quantum}\" is no part of YMDH"));
    }
    if let Some(ttl) = ttl.filter(|ttl| duration(ttl).is_none()) {
        return Err(format!("the TTL \"{ttl}\" is no duration, as 90m and 1h30m are"));
    }
    field.metadata.extend(
        [("quantum", quantum), ("ttl", ttl)].into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))),
    );
    Ok(())
}

fn duration(text: &str) -> Option<i128> {
    text.parse::<SignedDuration>().ok().map(|length| length.as_nanos()).filter(|&length| length > 0)
}

fn unit(name: &str) -> Result<i128, String> {
    let units = [
        ("d", 86_400 * SECOND),
        ("h", 3600 * SECOND),
        ("m", 60 * SECOND),
        ("s", SECOND),
        ("ms", 1_000_000),
        ("us", 1000),
        ("ns", 1),
    ];
    let found = units.into_iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
    found.map(|(_, length)| length).ok_or_else(|| format!("the unit \"{name}\" is not d, h, m, s, ms, us or ns"))
}

/// The header with the type of its field after it. A type that the grammar lacks leaves it plain.
pub fn typed_header(path: &str, kind: &Type, scale: Option<u32>) -> String {
    let declaration = match (kind, scale) {
        _ if path.ends_with('_') || path.contains("___") => return path.to_owned(),
        (Type::Text | Type::Enum(_), _) => "String".into(),
        (Type::Integer, _) => "Int".into(),
        (Type::Float, _) => "Float".into(),
        (Type::Decimal, Some(scale @ ..=38)) => format!("Decimal_{scale}"),
        (Type::Boolean, _) => "Bool".into(),
        (Type::Date, _) => "Date".into(),
        (Type::Timestamp, _) => "Timestamp_ns".into(),
        (Type::Uuid, _) => "Uuid".into(),
        (Type::List(item), _) if item.is_text() => "StringArray".into(),
        _ => return path.to_owned(),
    };
    format!("{path}__{declaration}")
}
