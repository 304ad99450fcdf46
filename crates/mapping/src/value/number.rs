//! Numbers as people write them.

use rowplan_model::{Decimal, Unit};

const MINUS: [char; 5] = ['-', '\u{2212}', '\u{2013}', '\u{2012}', '\u{FF0D}'];
const GROUPING: [char; 6] = [' ', '\u{A0}', '\u{202F}', '\u{2009}', '\'', '\u{2019}'];

/// A number split into its digits and all that stands around them.
pub(crate) struct Written<'a> {
    is_negative: bool,
    digits: &'a str,
    exponent: i32,
    /// The currency, percent or other sign, which may be empty.
    pub sign: &'a str,
}

impl<'a> Written<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let first = text.find(|letter: char| letter.is_ascii_digit())?;
        let starts_at_mark =
            text[..first].strip_suffix(['.', ',']).is_some_and(|rest| !rest.ends_with(char::is_alphabetic));
        let (start, end) =
            (first - usize::from(starts_at_mark), text.rfind(|letter: char| letter.is_ascii_digit())? + 1);
        let (before, after) = (&text[..start], text[end..].strip_prefix(['.', ',']).unwrap_or(&text[end..]));
        let (digits, exponent) = match text[start..end].split_once(['e', 'E']) {
            Some((digits, exponent)) => (digits, exponent.parse().ok()?),
            None => (&text[start..end], 0),
        };
        let brackets = (before.matches('(').count(), after.matches(')').count());
        let minuses = before.matches(MINUS).count() + after.matches(MINUS).count() + brackets.0;
        // In "12,-" the dash stands for no cents.
        let is_whole_amount = text[end..].starts_with(['.', ',']) && after.starts_with(MINUS);
        if brackets.0 != brackets.1 || minuses + before.matches('+').count() > 1 + usize::from(is_whole_amount) {
            return None;
        }
        let is_mark = |letter: char| MINUS.contains(&letter) || letter.is_whitespace();
        let before = before.trim_matches(|letter| is_mark(letter) || matches!(letter, '(' | '+'));
        let after = after.trim_matches(|letter| is_mark(letter) || letter == ')');
        let sign = if before.is_empty() { after } else { Some(before).filter(|_| after.is_empty())? };
        Some(Self { is_negative: minuses > usize::from(is_whole_amount), digits, exponent, sign })
    }

    /// Whether the field takes the sign. A percentage of a fraction is scaled.
    pub fn take_sign(&mut self, unit: Option<&Unit>) -> bool {
        match (self.sign, unit) {
            ("", _) | ("%", Some(Unit::Percent)) => true,
            ("%", Some(Unit::Fraction)) => {
                self.exponent = self.exponent.saturating_sub(2);
                true
            }
            (sign, Some(Unit::Currency(signs))) => signs.iter().any(|own| own.eq_ignore_ascii_case(sign)),
            _ => false,
        }
    }

    /// Whether the value depends on the decimal mark.
    pub fn has_marks(&self) -> bool {
        self.digits.contains(['.', ','])
    }

    /// The value if `mark` is the decimal mark and any other mark groups digits.
    pub fn under(&self, mark: char) -> Option<Decimal<'static>> {
        let (whole, fraction) = self.digits.split_once(mark).unwrap_or((self.digits, ""));
        let mut plain = String::with_capacity(self.digits.len() + 8);
        plain.extend(self.is_negative.then_some('-'));
        match whole.chars().find(|letter| !letter.is_ascii_digit()) {
            None => plain.push_str(whole),
            Some(grouping) if GROUPING.contains(&grouping) || matches!(grouping, '.' | ',') => {
                let (mut groups, last) =
                    whole.rsplit_once(grouping).map(|(groups, last)| (groups.split(grouping), last))?;
                let first = groups.next().filter(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'))?;
                // India groups all but the last three digits in twos.
                let is_even = |size| first.len() <= size && groups.clone().all(|group| group.len() == size);
                if last.len() != 3 || !(is_even(3) || is_even(2)) {
                    return None;
                }
                plain.extend(whole.split(grouping));
            }
            Some(_) => return None,
        }
        if !fraction.is_empty() {
            plain.extend([".", fraction]);
        }
        if plain.bytes().skip(usize::from(self.is_negative)).filter(|byte| !byte.is_ascii_digit()).count()
            > usize::from(!fraction.is_empty())
        {
            return None;
        }
        if self.exponent != 0 {
            plain += &format!("e{}", self.exponent);
        }
        Decimal::parse(&plain).map(Decimal::into_owned)
    }
}

/// For text such as `1.23457E+15`, as a spreadsheet shows a number of 12 digits or more, that number.
pub(crate) fn rounded_by_spreadsheet(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.strip_prefix('-').unwrap_or(text).split_once("E+")?;
    let is_mantissa = matches!(mantissa.as_bytes(), [b'1'..=b'9'] | [b'1'..=b'9', b'.' | b',', ..]);
    let is_long =
        exponent.parse::<u8>().is_ok_and(|exponent| exponent >= 11 && usize::from(exponent) + 2 > mantissa.len());
    text.replace(',', ".").parse().ok().filter(|_| is_mantissa && is_long)
}

/// Reads a plain integer of up to 18 digits.
#[inline]
pub(crate) fn plain_integer(text: &[u8]) -> Option<i64> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    if digits.is_empty() || digits.len() > 18 {
        return None;
    }
    let size =
        digits.iter().try_fold(0, |size, &byte| byte.is_ascii_digit().then(|| size * 10 + i64::from(byte - b'0')))?;
    Some(if digits.len() < text.len() { -size } else { size })
}
