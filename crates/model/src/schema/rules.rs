use regex::Regex;

use crate::{Code, Value};

/// The bounds on a field's values. In a list, they hold for each item.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Rules {
    /// The least value.
    pub min: Option<Value<'static>>,
    /// The greatest value.
    pub max: Option<Value<'static>>,
    /// The fewest characters of text.
    pub min_length: Option<usize>,
    /// The most characters of text.
    pub max_length: Option<usize>,
    /// What text must match. Anchor it to match the whole.
    pub pattern: Option<Regex>,
    /// The most digits of a decimal, the scale's included. For a float, 7 or fewer means single precision.
    pub precision: Option<u32>,
    /// The most digits after the point, of a decimal or of a time's seconds.
    pub scale: Option<u32>,
    /// The most significant digits of a decimal that is no 64-bit integer, where the store holds it as a float.
    pub significant_digits: Option<u32>,
    /// Words that the store takes in place of a value, such as `infinity` for a date. They are held as text.
    pub words: &'static [&'static str],
}

/// A broken rule: the problem's code and its arguments.
pub type Breach = (Code, Vec<(&'static str, String)>);

impl Rules {
    /// No bounds.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the least value.
    pub fn min(self, min: impl Into<Value<'static>>) -> Self {
        Self { min: Some(min.into()), ..self }
    }

    /// Sets the greatest value.
    pub fn max(self, max: impl Into<Value<'static>>) -> Self {
        Self { max: Some(max.into()), ..self }
    }

    /// Sets the fewest characters.
    pub fn min_length(self, length: usize) -> Self {
        Self { min_length: Some(length), ..self }
    }

    /// Sets the most characters.
    pub fn max_length(self, length: usize) -> Self {
        Self { max_length: Some(length), ..self }
    }

    /// Sets what text must match.
    pub fn pattern(self, pattern: Regex) -> Self {
        Self { pattern: Some(pattern), ..self }
    }

    /// Sets the most digits.
    pub fn precision(self, digits: u32) -> Self {
        Self { precision: Some(digits), ..self }
    }

    /// Sets the most digits after the point.
    pub fn scale(self, digits: u32) -> Self {
        Self { scale: Some(digits), ..self }
    }

    /// Checks a value.
    #[doc(hidden)]
    pub fn check(&self, value: &Value<'_>) -> Result<(), Breach> {
        let out_of_range = |bound: String| Err((Code::OutOfRange, vec![("bound", bound)]));
        match value {
            Value::Null => return Ok(()),
            Value::List(items) => return items.iter().try_for_each(|item| self.check(item)),
            Value::Decimal(number) => {
                let (whole, fraction) = number.parts();
                let before = self.precision.map(|all| all.saturating_sub(self.scale.unwrap_or(0)));
                digits(fraction.len(), self.scale, "decimal places")?;
                digits(whole.len(), before, "digits before the decimal mark")?;
                if self.significant_digits.is_some() && number.as_str().parse::<i64>().is_err() {
                    digits(number.significant_digits(), self.significant_digits, "significant digits")?;
                }
            }
            Value::Time(time) => self.seconds(time.subsec_nanosecond())?,
            Value::DateTime(civil) => self.seconds(civil.subsec_nanosecond())?,
            Value::Timestamp(instant) => self.seconds(instant.subsec_nanosecond())?,
            Value::Text(text) => {
                if let Some(most) = self.max_length.filter(|&most| text.chars().count() > most) {
                    return out_of_range(format!("at most {most} characters long"));
                }
                if let Some(least) = self.min_length.filter(|&least| text.chars().count() < least) {
                    return out_of_range(format!("at least {least} characters long"));
                }
                if let Some(pattern) = self.pattern.as_ref().filter(|pattern| !pattern.is_match(text)) {
                    return Err((Code::InvalidValue, vec![("reason", format!("it must match {pattern}"))]));
                }
            }
            _ => {}
        }
        match (&self.min, &self.max) {
            (Some(min), _) if value.compare(min).is_lt() => out_of_range(format!("at least {min}")),
            (_, Some(max)) if value.compare(max).is_gt() => out_of_range(format!("at most {max}")),
            _ => Ok(()),
        }
    }

    fn seconds(&self, nanoseconds: i32) -> Result<(), Breach> {
        let places = (0..9).find(|&places| nanoseconds % 10_i32.pow(9 - places) == 0).unwrap_or(9);
        digits(places as usize, self.scale, "decimal places in its seconds")
    }
}

fn digits(found: usize, limit: Option<u32>, what: &str) -> Result<(), Breach> {
    match limit {
        Some(limit) if found > limit as usize => {
            Err((Code::TooManyDigits, vec![("limit", limit.to_string()), ("what", what.to_owned())]))
        }
        _ => Ok(()),
    }
}
