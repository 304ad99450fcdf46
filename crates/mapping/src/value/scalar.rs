//! One cell as a value of one type.

use rowplan_formats::{Cell, Kind};
use rowplan_model::{Code, Decimal, Type, Unit, Value, names};

use super::convention::Doubt;
use super::number::{Written, rounded_by_spreadsheet};
use super::{CellReader, Flaw, flaw};

/// With the words that spreadsheets in other languages write for true and false.
const YES: &str =
    "true t yes y on 1 1.0 wahr ja vrai oui verdadero sí si sì vero verdadeiro sim waar prawda tak sant истина да";
const NO: &str = "false f no n off 0 0.0 falsch nein faux non falso não nao onwaar nee fałsz nie falskt nej ложь нет";

/// What a spreadsheet saves as CSV in place of a formula's result that it could not work out.
pub(super) const SHEET_ERRORS: [&str; 7] = ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"];

/// A number, a moment or a boolean with ASCII in place of the full-width forms that East Asian keyboards type.
pub(super) fn narrowed(kind: &Type, text: &str) -> Option<String> {
    let narrow =
        |letter: char| if let '！'..='～' = letter { char::from((letter as u32 - 0xFEE0) as u8) } else { letter };
    (!kind.is_text() && !matches!(kind, Type::Json | Type::List(_))).then(|| text.chars().map(narrow).collect())
}

#[inline(always)]
pub(super) fn plain_boolean(text: &[u8]) -> Option<bool> {
    match text {
        b"true" | b"TRUE" | b"True" | b"yes" | b"1" => Some(true),
        b"false" | b"FALSE" | b"False" | b"no" | b"0" => Some(false),
        _ => None,
    }
}

/// The number in a cell whose last digits a spreadsheet may have lost.
pub(super) fn rounded(cell: Cell<'_>) -> Option<f64> {
    match cell.kind {
        Kind::Text => rounded_by_spreadsheet(cell.text),
        Kind::Float => cell.text.parse().ok().filter(|number: &f64| number.abs() >= 1e15),
        _ => None,
    }
}

/// A workbook's number as it is shown.
fn shown(text: &str) -> Option<Decimal<'_>> {
    if text.len() <= 15 { Decimal::parse(text) } else { Decimal::from_float(text.parse().ok()?) }
}

impl CellReader {
    pub(super) fn scalar<'a>(&mut self, kind: &Type, cell: Cell<'a>) -> Result<Value<'a>, Flaw> {
        let text = cell.text;
        let unusable = |reason: &str| flaw(Code::InvalidValue, [("reason", &reason)]);
        if let Some(typed) = &self.typed {
            if typed.moments.is_some() {
                return self.declared_moment(kind, cell);
            }
            if typed.is_id() && (text.starts_with('+') || text.parse::<u64>().is_err()) {
                return Err(flaw(
                    Code::InvalidNumber,
                    [("expected", &"an id, which is digits alone"), ("example", &1234)],
                ));
            }
        }
        match kind {
            Type::Text => Ok(match cell.kind {
                Kind::Float if text.starts_with('0') && !text.contains(['.', 'e']) => text.into(),
                Kind::Float => shown(text).map_or(text.into(), |number| number.to_string().into()),
                Kind::Percent => {
                    shown(text.trim_end_matches('%')).map_or(text.into(), |number| format!("{number}%").into())
                }
                Kind::Boolean if self.is_sheet => text.to_uppercase().into(),
                _ => text.into(),
            }),
            Type::Enum(choices) => choice(choices, text),
            Type::Integer | Type::Decimal | Type::Float if cell.kind == Kind::Percent => {
                let shift = if self.field.unit == Some(Unit::Percent) { "" } else { "e-2" };
                let number =
                    Decimal::parse(&text.replace('%', shift)).map(|number| number.to_string()).unwrap_or_default();
                self.number(kind, Cell { text: &number, kind: Kind::Float }).map(Value::into_owned)
            }
            Type::Integer | Type::Decimal | Type::Float => self.number(kind, cell),
            Type::Boolean => {
                let word = text.to_lowercase();
                let position = [NO, YES].iter().position(|words| words.split(' ').any(|own| own == word));
                position.map(|position| (position == 1).into()).ok_or_else(|| flaw(Code::InvalidBoolean, []))
            }
            Type::Date | Type::Time | Type::DateTime | Type::Timestamp => self.moment(kind, cell),
            Type::Json if cell.kind == Kind::String => {
                Ok(Value::Json(serde_json::Value::from(text).to_string().into()))
            }
            Type::Json => kind.parse(text).ok_or_else(|| unusable("it is not valid JSON")),
            Type::Uuid => {
                kind.parse(text).ok_or_else(|| unusable("a UUID is 32 hexadecimal digits, grouped 8-4-4-4-12"))
            }
            _ => kind.parse(text).ok_or_else(|| unusable("write binary data as \\x and hexadecimal digits")),
        }
    }

    fn number<'a>(&mut self, kind: &Type, cell: Cell<'a>) -> Result<Value<'a>, Flaw> {
        let (text, is_whole) = (cell.text, *kind == Type::Integer);
        let invalid = || {
            let (expected, example) = if is_whole { ("a whole number", "1234") } else { ("a number", "1234.56") };
            flaw(Code::InvalidNumber, [("expected", &expected), ("example", &example)])
        };
        if is_whole && rounded(cell).is_some() {
            return Err(flaw(Code::SpreadsheetDamage, []));
        }
        let is_plain = cell.kind != Kind::Text || matches!(text, "NaN" | "inf" | "-inf" | "Infinity" | "-Infinity");
        let number = match cell.kind {
            _ if *kind == Type::Float
                && is_plain
                && let Ok(number) = text.parse() =>
            {
                return Ok(self.float(number));
            }
            Kind::Float => shown(text).ok_or_else(invalid)?,
            Kind::Number | Kind::String if let Some(number) = Decimal::parse(text) => number,
            Kind::Text | Kind::String => {
                let mut written = Written::parse(text).ok_or_else(invalid)?;
                if !written.take_sign(self.field.unit.as_ref()) {
                    let is_unit =
                        written.sign.chars().count() <= 3 && written.under('.').or(written.under(',')).is_some();
                    return Err(if is_unit {
                        flaw(Code::UnexpectedUnit, [("unit", &written.sign)])
                    } else {
                        invalid()
                    });
                }
                let under = |mark| written.under(mark).filter(|number| !is_whole || number.parts().1.is_empty());
                let lean = self.delimiter == Some(',') && !text.contains(',');
                // Where the point leans, "1.250" is one and a quarter even in a field of whole numbers.
                let readings = [if lean { written.under('.') } else { under('.') }, under(','), None];
                match readings {
                    [number, ..] if !written.has_marks() => number.ok_or_else(invalid)?,
                    _ => self.marks.choose(text, readings, lean).map_err(|doubt| match doubt {
                        Doubt::Invalid => invalid(),
                        Doubt::Ambiguous(first, second) => {
                            flaw(Code::AmbiguousNumber, [("first", &first), ("second", &second)])
                        }
                        Doubt::Mixed(other) => flaw(Code::MixedDecimalMarks, [("other", &other)]),
                    })?,
                }
            }
            _ => return Err(invalid()),
        };
        let out_of_range = |bound: &str| flaw(Code::OutOfRange, [("bound", &bound)]);
        match kind {
            Type::Decimal => Ok(number.into()),
            Type::Float => {
                let float = number.as_str().parse::<f64>().ok().filter(|float| float.is_finite());
                float.map(|float| self.float(float)).ok_or_else(|| out_of_range("less than 1.8e308 in size"))
            }
            _ if !number.parts().1.is_empty() => Err(invalid()),
            _ => number
                .as_str()
                .parse()
                .map(Value::Integer)
                .map_err(|_| out_of_range("a whole number that fits in 64 bits")),
        }
    }

    /// A store of single precision gives back the shortest digits of the nearest such float.
    fn float(&self, number: f64) -> Value<'static> {
        let is_single = self.field.rules.precision.is_some_and(|digits| digits <= 7) && (number as f32).is_normal();
        Value::Float(if is_single { (number as f32).to_string().parse().unwrap_or(number) } else { number })
    }
}

fn choice<'a>(choices: &[String], text: &'a str) -> Result<Value<'a>, Flaw> {
    if choices.iter().any(|own| own == text) {
        return Ok(text.into());
    }
    let wanted = names::loose(text);
    match choices.iter().filter(|own| names::loose(own) == wanted).collect::<Vec<_>>()[..] {
        [only] => Ok(only.clone().into()),
        _ => {
            let suggestion = names::did_you_mean(names::nearest(text, choices.iter().map(String::as_str)));
            Err(flaw(Code::InvalidChoice, [("choices", &choices.join(", ")), ("suggestion", &suggestion)]))
        }
    }
}
