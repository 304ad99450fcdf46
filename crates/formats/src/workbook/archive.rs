//! A first pass over a workbook's container, which bounds what `calamine` will be given to inflate.

use std::io::{BufReader, Cursor, Read};

use memchr::memmem;
use rowplan_model::{Code, Limits, Problem, Result};

use super::{invalid, ods};
use crate::Format;

pub(super) struct Survey {
    pub format: Format,
    /// False only if no sheet of an XLSX file has merged cells.
    pub mentions_merges: bool,
    pub ods: Vec<ods::Extras>,
}

impl Survey {
    pub fn of_compound_file(bytes: &[u8]) -> Result<Self> {
        let stream: Vec<u8> = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes).collect();
        if memmem::find(bytes, &stream).is_some() {
            return Err(invalid("it is protected by a password"));
        }
        Ok(Self { format: Format::Xls, mentions_merges: true, ods: Vec::new() })
    }

    pub fn of_zip(bytes: &[u8], limits: &Limits) -> Result<Self> {
        let mut archive =
            zip::ZipArchive::new(Cursor::new(bytes)).map_err(|_| invalid("it is cut short or damaged"))?;
        let (mut format, mut mentions_merges, mut inflated) = (None, false, 0_usize);
        let (merges, mut buffer) = (memmem::Finder::new("mergeCell"), vec![0; 64 << 10]);
        let overlap = merges.needle().len();
        for index in 0..archive.len() {
            let mut part = archive.by_index(index).map_err(invalid)?;
            let name = String::from_utf8_lossy(part.name_raw()).to_ascii_lowercase();
            format = format.or(match name.rsplit(['/', '\\']).next() {
                Some("workbook.xml") => Some(Format::Xlsx),
                Some("workbook.bin") => Some(Format::Xlsb),
                _ => (name == "content.xml").then_some(Format::Ods),
            });
            // The declared size refuses quickly; the counted one refuses a file that lies.
            let check = |size: usize| Limits::check("bytes in an inflated workbook", size, limits.inflated_bytes);
            check(inflated.saturating_add(usize::try_from(part.size()).unwrap_or(usize::MAX)))?;
            while let count @ 1.. = part.read(&mut buffer[overlap..]).map_err(invalid)? {
                inflated += count + overhead(&name, &buffer[overlap..overlap + count]);
                check(inflated)?;
                mentions_merges = mentions_merges || merges.find(&buffer[..overlap + count]).is_some();
                buffer.copy_within(count..count + overlap, 0);
            }
        }
        let format =
            format.ok_or_else(|| Problem::because(Code::NotATable, "it is a ZIP archive that holds no workbook"))?;
        let ods = match format {
            Format::Ods => ods::survey(BufReader::new(archive.by_name("content.xml").map_err(invalid)?), limits)?,
            _ => Vec::new(),
        };
        Ok(Self { format, mentions_merges, ods })
    }
}

/// What a piece of a part takes in memory beyond its bytes. Each shared string is an allocation, however short it is.
fn overhead(part: &str, piece: &[u8]) -> usize {
    const STRING: usize = 64;
    match part.rsplit(['/', '\\']).next() {
        Some("sharedstrings.xml") => {
            STRING * (memmem::find_iter(piece, "<si").count() + memmem::find_iter(piece, ":si").count())
        }
        Some("sharedstrings.bin") => 4 * piece.len(),
        _ => 0,
    }
}
