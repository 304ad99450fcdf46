use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

/// An exact decimal number of any length.
///
/// It is held as its shortest plain text, so `1.50` and `1.5` are one value and a `NUMERIC(38)` loses no digit. For
/// arithmetic, convert it to a [`rust_decimal::Decimal`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Decimal<'a>(pub(crate) Cow<'a, str>);

/// Bounds the text that a short cell such as `1e999999999` can expand to.
const LARGEST_EXPONENT: u32 = 1000;

impl<'a> Decimal<'a> {
    /// Reads an optional sign, digits with an optional point, and an optional exponent.
    #[inline]
    pub fn parse(text: &'a str) -> Option<Self> {
        match Self::shortest_prefix(text.as_bytes()) {
            Some(length) => Some(Self(Cow::Borrowed(&text[..length]))),
            None => Self::rewrite(text),
        }
    }

    /// For a plain number that at most needs zeros cut from its end, the length that remains.
    #[inline]
    pub fn shortest_prefix(text: &[u8]) -> Option<usize> {
        Self::measure(text).map(|(length, _)| length)
    }

    /// As [`shortest_prefix`](Self::shortest_prefix), with the position of the point, or of the end if there is none.
    #[inline(always)]
    pub fn measure(text: &[u8]) -> Option<(usize, usize)> {
        let start = usize::from(text.first() == Some(&b'-'));
        let point = start + text[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        if point == start
            || (text[start] == b'0' && point > start + 1)
            || text.get(point).is_some_and(|&byte| byte != b'.')
        {
            return None;
        }
        let mut end = point;
        for (at, &byte) in (point + 1..).zip(text.get(point + 1..).unwrap_or_default()) {
            if !byte.is_ascii_digit() {
                return None;
            }
            end = if byte == b'0' { end } else { at + 1 };
        }
        (start == 0 || text[..end] != *b"-0").then_some((end, point))
    }

    fn rewrite(text: &str) -> Option<Decimal<'static>> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mantissa, exponent) = match unsigned.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, exponent.parse::<i32>().ok()?),
            None => (unsigned, 0),
        };
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = [whole, fraction].concat();
        let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        if !is_number || exponent.unsigned_abs() > LARGEST_EXPONENT {
            return None;
        }
        let from_first = digits.trim_start_matches('0');
        let point = from_first.len() as i64 - fraction.len() as i64 + i64::from(exponent);
        let significant = from_first.trim_end_matches('0');
        let sign = if text.starts_with('-') { "-" } else { "" };
        let zeros = |count: i64| "0".repeat(count as usize);
        Some(Decimal(Cow::Owned(if significant.is_empty() {
            "0".to_owned()
        } else if point <= 0 {
            [sign, "0.", &zeros(-point), significant].concat()
        } else if point >= significant.len() as i64 {
            [sign, significant, &zeros(point - significant.len() as i64)].concat()
        } else {
            [sign, &significant[..point as usize], ".", &significant[point as usize..]].concat()
        })))
    }

    /// The number that a spreadsheet or SQLite shows for a float: its first 15 significant digits.
    pub fn from_float(number: f64) -> Option<Decimal<'static>> {
        Self::rewrite(&format!("{number:.14e}"))
    }

    /// The shortest plain text of the number.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The digits before and after the point, without a sign or a lone leading zero.
    pub fn parts(&self) -> (&str, &str) {
        let unsigned = self.0.trim_start_matches('-');
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        (whole.trim_start_matches('0'), fraction)
    }

    /// The count of digits from the first that is not zero to the last.
    pub fn significant_digits(&self) -> usize {
        self.0.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count()
    }

    /// A copy that borrows nothing.
    pub fn into_owned(self) -> Decimal<'static> {
        Decimal(Cow::Owned(self.0.into_owned()))
    }
}

impl Ord for Decimal<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        let (ours, theirs) = (self.parts(), other.parts());
        let by_size = (ours.0.len(), ours).cmp(&(theirs.0.len(), theirs));
        match (self.0.starts_with('-'), other.0.starts_with('-')) {
            (false, false) => by_size,
            (true, true) => by_size.reverse(),
            (ours, theirs) => theirs.cmp(&ours),
        }
    }
}

impl PartialOrd for Decimal<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Decimal<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl From<i64> for Decimal<'_> {
    fn from(number: i64) -> Self {
        Self(Cow::Owned(number.to_string()))
    }
}

impl From<rust_decimal::Decimal> for Decimal<'_> {
    fn from(number: rust_decimal::Decimal) -> Self {
        Self(Cow::Owned(number.normalize().to_string()))
    }
}

impl TryFrom<&Decimal<'_>> for rust_decimal::Decimal {
    type Error = rust_decimal::Error;

    fn try_from(number: &Decimal<'_>) -> Result<Self, Self::Error> {
        Self::from_str_exact(&number.0)
    }
}
