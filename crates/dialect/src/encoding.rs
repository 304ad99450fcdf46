//! From bytes to text, without ever replacing or garbling a character in silence.

use std::collections::HashSet;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use rowplan_model::{Code, Problem, Result};

use crate::Text;

/// A guess that rests on fewer bytes than this, in distinct words, is not trusted over the expected encoding.
const HANDFUL: usize = 12;
const SAMPLE_BYTES: usize = 64 << 10;

/// Text, and how it was encoded.
#[derive(Debug)]
pub struct Decoded {
    /// The text, without a byte-order mark.
    pub text: Text,
    /// The encoding's name.
    pub encoding: &'static str,
    /// If the encoding is a guess, a piece of the text that depends on it.
    pub sample: Option<String>,
}

/// The encoding with this name, such as `utf-8`, `latin1` or `shift_jis`.
pub fn encoding_named(name: &str) -> Result<&'static Encoding> {
    let spellings = [name.to_owned(), name.replace(['-', '_'], ""), name.replace('_', "-")];
    let found = spellings.iter().find_map(|name| Encoding::for_label_no_replacement(name.as_bytes()));
    found.ok_or_else(|| {
        Problem::option("encoding", format!("\"{name}\" is not one, as utf-8 and windows-1252 are")).into()
    })
}

/// Decodes by the byte-order mark, else the named encoding, else as UTF-8, else as `chardetng` guesses for the locale.
pub fn decode(mut bytes: Vec<u8>, named: Option<&str>, locale: Option<&str>) -> Result<Decoded> {
    let (named, mark) = (named.map(encoding_named).transpose()?, Encoding::for_bom(&bytes));
    // UTF-16 without a mark is valid UTF-8 full of NULs, so nothing below would catch it.
    let certain = mark.map(|(encoding, _)| encoding).or(named).or(match bytes[..] {
        [1..=255, 0, 1..=255, 0, ..] => Some(UTF_16LE),
        [0, 1..=255, 0, 1..=255, ..] => Some(UTF_16BE),
        _ => None,
    });
    let start = mark.map_or(0, |(_, length)| length);
    if certain.is_none_or(|encoding| encoding == UTF_8) {
        match Text::new(bytes, start) {
            Ok(text) => return Ok(Decoded { text, encoding: UTF_8.name(), sample: None }),
            Err(returned) => bytes = returned,
        }
    }
    let (encoding, sample) = match certain {
        Some(encoding) => (encoding, None),
        None => guess(&bytes, locale).map(|(encoding, sample)| (encoding, Some(sample)))?,
    };
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[start..]);
    match text.and_then(|text| Text::new(text.into_owned().into_bytes(), 0).ok()) {
        Some(text) => Ok(Decoded { text, encoding: encoding.name(), sample }),
        None => Err(malformed(&bytes[start..], encoding).into()),
    }
}

fn guess(bytes: &[u8], locale: Option<&str>) -> Result<(&'static Encoding, String)> {
    let country = locale.and_then(country);
    let guess_from = |lines: &[&[u8]]| {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&lines.join(&b'\n'), false);
        detector.feed(b"\n", true);
        detector.guess(country.as_deref().map(str::as_bytes), Utf8Detection::Deny)
    };
    let (mut lines, mut size, mut utf8_lines, mut other_lines) = (Vec::new(), 0, 0, 0);
    for line in lines_beyond_ascii(bytes) {
        *(if std::str::from_utf8(line).is_ok() { &mut utf8_lines } else { &mut other_lines }) += 1;
        if size < SAMPLE_BYTES {
            size += line.len();
            lines.push(line);
        }
    }
    let (guessed, expected) = (guess_from(&lines), guess_from(&[]));

    // UTF-8 with a few foreign bytes in it must not be read as a legacy encoding, which would garble all the rest.
    // Scripts that use bytes above 127 throughout form valid UTF-8 by chance now and then, so there it takes more.
    let tally = |(good, bad), chunk: std::str::Utf8Chunk<'_>| {
        (
            good + chunk.valid().chars().filter(|letter| !letter.is_ascii()).count(),
            bad + usize::from(!chunk.invalid().is_empty()),
        )
    };
    let (good, bad) = lines.iter().flat_map(|line| line.utf8_chunks()).fold((0, 0), tally);
    if good >= bad
        || utf8_lines * if good * 50 < bad && guessed == encoding_rs::WINDOWS_1252 { bytes.len() } else { 4 }
            > other_lines
    {
        return Err(malformed(bytes, UTF_8).into());
    }

    let words: HashSet<_> =
        lines.iter().flat_map(|line| line.split(|byte| byte.is_ascii() && !byte.is_ascii_alphabetic())).collect();
    let evidence = words.iter().flat_map(|word| word.iter()).filter(|byte| !byte.is_ascii()).count();
    let read = |encoding: &'static Encoding, line| encoding.decode_without_bom_handling(line).0;
    // No one types these controls, so they show an encoding that `chardetng` does not know, such as Mac Roman.
    let is_control = |letter: char| ('\u{80}'..='\u{9F}').contains(&letter);
    if let Some(line) = lines.iter().find(|line| read(guessed, line).contains(is_control)) {
        let before = &bytes[..memchr::memmem::find(bytes, line).unwrap_or(0)];
        return Err(Problem::new(Code::InvalidEncoding)
            .with("encoding", guessed.name())
            .with("line", memchr::memchr_iter(b'\n', before).count() + 1)
            .with("sample", excerpt(&read(guessed, line)).replace(is_control, "\u{FFFD}"))
            .into());
    }
    match lines.iter().find(|line| read(guessed, line) != read(expected, line)) {
        Some(line) if evidence < HANDFUL => Err(Problem::new(Code::AmbiguousEncoding)
            .with("first", expected.name())
            .with("first_sample", excerpt(&read(expected, line)))
            .with("second", guessed.name())
            .with("second_sample", excerpt(&read(guessed, line)))
            .into()),
        line => Ok((guessed, line.or(lines.first()).map(|line| excerpt(&read(guessed, line))).unwrap_or_default())),
    }
}

fn lines_beyond_ascii(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let odd = Some(Encoding::ascii_valid_up_to(rest)).filter(|&odd| odd < rest.len())?;
        let start = memchr::memrchr2(b'\n', b'\r', &rest[..odd]).map_or(0, |end| end + 1);
        let end = memchr::memchr2(b'\n', b'\r', &rest[odd..]).map_or(rest.len(), |length| odd + length);
        let line = &rest[start..end];
        rest = &rest[end..];
        Some(&line[..line.len().min(odd - start + SAMPLE_BYTES)])
    })
}

/// The characters around the first that is not ASCII.
fn excerpt(line: &str) -> String {
    let first = line.find(|letter: char| !letter.is_ascii()).unwrap_or(0);
    line[first.saturating_sub(15)..].chars().take(40).collect()
}

fn malformed(bytes: &[u8], encoding: &'static Encoding) -> Problem {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(0));
    let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
    debug_assert!(matches!(result, DecoderResult::Malformed(..)));
    let line = text.rsplit('\n').next().unwrap_or_default();
    let sample = format!("{}\u{FFFD}", &line[line.floor_char_boundary(line.len().saturating_sub(30))..]);
    Problem::new(Code::InvalidEncoding)
        .with("encoding", encoding.name())
        .with("line", text.matches('\n').count() + 1)
        .with("sample", sample)
}

/// The country code that `chardetng` takes, from a locale such as `pl`, `cs` or `zh-TW`.
fn country(locale: &str) -> Option<String> {
    const LANGUAGES: &str =
        "ar sa,be by,cs cz,da dk,el gr,en uk,et ee,fa ir,he il,ja jp,ko kr,sl si,sr rs,sv se,uk ua,vi vn,zh cn";
    let locale = locale.split('.').next()?.to_ascii_lowercase();
    let is_code = |part: &&str| part.len() == 2 && part.bytes().all(|byte| byte.is_ascii_lowercase());
    let mut parts = locale.split(['-', '_']).filter(is_code);
    let language = parts.next()?;
    let usual = || LANGUAGES.split(',').find_map(|pair| pair.strip_prefix(language)).map_or(language, str::trim);
    Some(parts.next().unwrap_or_else(usual).to_owned())
}
