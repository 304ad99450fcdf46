//! Passes over a workbook's container, which bound what `calamine` will be given to inflate and find damage.

use std::io::{BufReader, Cursor, Read};

use memchr::memmem;
use rowplan_model::{Code, Limits, Problem, Result};
use zip::ZipArchive;
use zip::result::ZipResult;

use super::{WHAT, invalid, ods};
use crate::Format;

/// Each shared string is an allocation, however short it is.
const STRING_OVERHEAD: usize = 64;
/// Real sheets inflate about tenfold. One made to exhaust memory inflates hundreds of times.
const ORDINARY_INFLATION: u64 = 32;

pub(super) struct Survey {
    pub format: Format,
    pub ods: Vec<ods::Extras>,
}

impl Survey {
    pub fn of_compound_file(bytes: &[u8]) -> Result<Self> {
        let stream: Vec<u8> = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes).collect();
        if memmem::find(bytes, &stream).is_some() {
            return Err(invalid("it is protected by a password"));
        }
        Ok(Self { format: Format::Xls, ods: Vec::new() })
    }

    pub fn of_zip(bytes: &[u8], limits: &Limits) -> Result<Self> {
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(|_| invalid("it is cut short or damaged"))?;
        let (mut format, mut inflated, mut streamed) = (None, 0_usize, 0_usize);
        for index in 0..archive.len() {
            let part = archive.by_index(index).map_err(invalid)?;
            let path = String::from_utf8_lossy(part.name_raw()).to_ascii_lowercase();
            let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
            format = format.or(match name {
                "workbook.xml" => Some(Format::Xlsx),
                "workbook.bin" => Some(Format::Xlsb),
                _ => (path == "content.xml").then_some(Format::Ods),
            });
            // A part cannot lie about its size: `zip` fails a read that goes past it.
            let size = usize::try_from(part.size()).unwrap_or(usize::MAX);
            let is_sheet = path.starts_with("xl/worksheets/") && !name.starts_with("sharedstrings.");
            if is_sheet && part.size() / ORDINARY_INFLATION <= part.compressed_size().min(bytes.len() as u64) {
                // A sheet's markup is not kept, and is several times the size of its cells, which are counted later.
                streamed = streamed.saturating_add(size);
                Limits::check("bytes in a file, once inflated", streamed, limits.input_bytes)?;
                continue;
            }
            inflated = inflated.saturating_add(size.saturating_mul(if name == "sharedstrings.bin" { 5 } else { 1 }));
            Limits::check(WHAT, inflated, limits.inflated_bytes)?;
            if name == "sharedstrings.xml" {
                inflated += STRING_OVERHEAD * count(part, ["<si", ":si"]).map_err(invalid)?.iter().sum::<usize>();
                Limits::check(WHAT, inflated, limits.inflated_bytes)?;
            }
        }
        let format =
            format.ok_or_else(|| Problem::because(Code::NotATable, "it is a ZIP archive that holds no workbook"))?;
        let ods = match format {
            Format::Ods => ods::survey(BufReader::new(archive.by_name("content.xml").map_err(invalid)?), limits)?,
            _ => Vec::new(),
        };
        Ok(Self { format, ods })
    }
}

/// What the sheets of an XLSX file may hold, each of which takes another reading to find.
#[derive(Clone, Copy, Default)]
pub(super) struct Mentions {
    pub merges: bool,
    pub formulas: bool,
}

/// Reads each part to its end, where its checksum is tested; `calamine` stops sooner.
pub(super) fn verify(bytes: &[u8]) -> ZipResult<Mentions> {
    let (mut archive, mut mentions) = (ZipArchive::new(Cursor::new(bytes))?, Mentions::default());
    for index in 0..archive.len() {
        let [merges, plain, prefixed] = count(archive.by_index(index)?, ["mergeCell", "</f>", ":f>"])?;
        mentions.merges |= merges > 0;
        mentions.formulas |= plain + prefixed > 0;
    }
    Ok(mentions)
}

/// How often each word stands in a part.
fn count<const N: usize>(mut part: impl Read, words: [&str; N]) -> ZipResult<[usize; N]> {
    const OVERLAP: usize = 16;
    let (finders, mut buffer, mut found) = (words.map(memmem::Finder::new), vec![0; 64 << 10], [0; N]);
    while let length @ 1.. = part.read(&mut buffer[OVERLAP..])? {
        for (finder, found) in finders.iter().zip(&mut found) {
            *found += finder.find_iter(&buffer[OVERLAP + 1 - finder.needle().len()..OVERLAP + length]).count();
        }
        buffer.copy_within(length..length + OVERLAP, 0);
    }
    Ok(found)
}
