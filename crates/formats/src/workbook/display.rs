//! The number formats under which a cell shows something other than the number that it holds.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Display {
    #[default]
    Plain,
    /// 0.125 shows as `12.5%`.
    Percent,
    /// A code such as `00000` or `000-00-0000`, in which each zero stands for a digit.
    Digits(String),
}

/// Stands for a point that is a literal, and no decimal mark.
const POINT: char = '\0';

impl Display {
    /// The meaning of a format code, for positive numbers.
    pub fn of_code(code: &str) -> Self {
        let (mut letters, mut pattern, mut is_quoted) = (code.chars(), String::new(), false);
        // A quoted or escaped character is a literal, which must not pass for a digit or a percent sign.
        let literal = |letter: char| match letter {
            '0' | '#' | '%' => '?',
            '.' => POINT,
            _ => letter,
        };
        while let Some(letter) = letters.next() {
            match letter {
                '"' => is_quoted = !is_quoted,
                _ if is_quoted => pattern.push(literal(letter)),
                '\\' => pattern.extend(letters.next().map(literal)),
                '_' | '*' => _ = letters.next(),
                '[' => _ = letters.find(|&letter| letter == ']'),
                ';' => break,
                _ => pattern.push(letter),
            }
        }
        if pattern.contains('%') { Self::Percent } else { Self::of_pattern(pattern) }
    }

    /// The meaning of a number's text as the sheet shows it.
    pub fn of_shown(text: &str) -> Self {
        let is_padded = text.starts_with('0') || text.contains('-');
        if is_padded {
            Self::of_pattern(text.replace(|letter: char| letter.is_ascii_digit(), "0"))
        } else {
            Self::Plain
        }
    }

    fn of_pattern(pattern: String) -> Self {
        let digits = pattern.trim_start_matches(|letter: char| letter.is_alphabetic() || letter == '-');
        let is_code = (2..=32).contains(&digits.len())
            && digits.starts_with('0')
            && digits.ends_with(['0', '#'])
            && digits.chars().all(|letter| matches!(letter, '0' | '#' | '-' | ' ' | POINT));
        if is_code { Self::Digits(pattern.replace('#', "0").replace(POINT, ".")) } else { Self::Plain }
    }
}

/// A whole number in a pattern of digits. Those that do not fit stand before its first.
pub(super) fn fill(pattern: &str, number: u64) -> String {
    let digits = number.to_string();
    let mut digits = digits.chars().rev();
    let mut shown: Vec<_> =
        pattern.chars().rev().map(|place| if place == '0' { digits.next().unwrap_or('0') } else { place }).collect();
    let first = shown.len() - pattern.chars().take_while(|&place| place != '0').count();
    shown.splice(first..first, digits);
    shown.into_iter().rev().collect()
}
