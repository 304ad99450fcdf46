//! Comparing the names that people type, and showing their text safely.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// The name without case, spaces, `_`, `-`, invisible marks or the `*` that marks a required column.
pub fn loose(name: &str) -> String {
    let counts = |letter: &char| !letter.is_whitespace() && !matches!(letter, '_' | '-' | '\u{feff}' | '\u{200b}');
    name.trim_end().trim_end_matches('*').nfkc().filter(counts).flat_map(char::to_lowercase).collect()
}

/// How alike two names are, from 0 to 1, if one could be a slip for the other.
pub fn likeness(a: &str, b: &str) -> Option<f64> {
    let comparable = a.len().max(b.len()) <= 200 && a.len().abs_diff(b.len()) <= a.len().max(b.len()) / 2;
    comparable.then(|| strsim::normalized_damerau_levenshtein(&loose(a), &loose(b))).filter(|&score| score >= 0.6)
}

/// The candidate that `name` is most likely a slip for.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = candidates.into_iter().filter_map(|candidate| Some((likeness(name, candidate)?, candidate)));
    scored.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1))).map(|(_, candidate)| candidate)
}

/// A sentence that offers a suggestion, to follow another; empty if there is none.
pub fn did_you_mean(suggestion: Option<&str>) -> String {
    suggestion.map(|name| format!(" Did you mean \"{name}\"?")).unwrap_or_default()
}

/// The text with control characters and direction overrides escaped, so that a terminal shows it as text.
pub fn printable(text: &str) -> Cow<'_, str> {
    let acts =
        |letter: char| letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return Cow::Borrowed(text);
    }
    let mut out = String::new();
    for letter in text.chars() {
        if acts(letter) { out.extend(letter.escape_default()) } else { out.push(letter) }
    }
    Cow::Owned(out)
}

/// The first `letters` characters of the text, with an ellipsis if there are more.
pub fn shortened(text: &str, letters: usize) -> Cow<'_, str> {
    match text.char_indices().nth(letters) {
        Some((end, _)) => Cow::Owned(format!("{}…", &text[..end])),
        None => Cow::Borrowed(text),
    }
}
