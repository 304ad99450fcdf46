use std::str::FromStr;

use indexmap::IndexMap;
use jiff::tz::TimeZone;
use rowplan_model::Limits;

/// The order of day, month and year in dates that are all digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// `31/12/2024`
    Dmy,
    /// `12/31/2024`
    Mdy,
    /// `24/12/31`
    Ymd,
}

impl FromStr for DateOrder {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_ascii_lowercase().as_str() {
            "dmy" => Ok(Self::Dmy),
            "mdy" => Ok(Self::Mdy),
            "ymd" => Ok(Self::Ymd),
            _ => Err("expected dmy, mdy or ymd"),
        }
    }
}

/// What stands between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1,234.5`
    #[default]
    Point,
    /// `1.234,5`
    Comma,
}

impl FromStr for DecimalMark {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "." | "point" => Ok(Self::Point),
            "," | "comma" => Ok(Self::Comma),
            _ => Err("expected . or ,"),
        }
    }
}

/// What a blank cell does to a record that exists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Blank {
    /// It clears the field.
    #[default]
    Clear,
    /// It leaves the field alone.
    Keep,
}

impl FromStr for Blank {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "clear" => Ok(Self::Clear),
            "keep" => Ok(Self::Keep),
            _ => Err("expected clear or keep"),
        }
    }
}

/// Where the names of the columns come from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Header {
    /// From the row of the file that binds best.
    #[default]
    InFile,
    /// From this list, by position. The first row is data, unless it only repeats the names.
    Given(Vec<String>),
    /// From this list, by position, in place of the file's first row.
    Replaced(Vec<String>),
}

/// How columns are bound and cells are read.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MapOptions {
    /// Where the names of the columns come from.
    pub header: Header,
    /// Headers that are bound by hand, each to a path. An empty path ignores the column.
    pub by_hand: IndexMap<String, String>,
    /// The date order of every column; `None` works it out for each.
    pub date_order: Option<DateOrder>,
    /// The date order of single columns, by header.
    pub date_orders: IndexMap<String, DateOrder>,
    /// The decimal mark of every column; `None` works it out for each.
    pub decimal_mark: Option<DecimalMark>,
    /// The decimal mark of single columns, by header.
    pub decimal_marks: IndexMap<String, DecimalMark>,
    /// The zone of times that have no offset; `None` means UTC.
    pub time_zone: Option<TimeZone>,
    /// What a blank cell does.
    pub blank: Blank,
    /// Whether cells that are missing from the end of a row are absent, and no error.
    pub short_rows: bool,
    /// The names of the fields that a scope supplies, which a reference needs no column for.
    pub scope: Vec<String>,
    /// The most that a table may hold.
    pub limits: Limits,
}
