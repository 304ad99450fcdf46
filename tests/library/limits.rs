//! Past a limit, the refusal names it.

use std::io::{Cursor, Read, Write};

use rowplan::{Code, Export, Format, Limits};

use crate::database::{BLOG, Database, PEOPLE};

#[test]
fn each_limit_is_adjustable_and_named() {
    type Case = (fn(&mut Limits), &'static str, &'static str);
    let cases: [Case; 5] = [
        (|limits| limits.input_bytes = 10, "author.name\nSomeone\n", "10 bytes in a file"),
        (|limits| limits.columns = 2, "author.name,b,c\n1,2,3\n", "2 columns"),
        (|limits| limits.cell_bytes = 3, "author.name\nSomeone\n", "3 bytes in a cell"),
        (
            |limits| limits.path_depth = 1,
            "author.name,author.mentor.mentor.name\na,b\n",
            "1 references in a header path",
        ),
        (|limits| limits.json_depth = 2, "[{\"slug\": [[[1]]]}]", "2 levels of nesting"),
    ];
    for (lower, file, named) in cases {
        let (database, mut limits) = (Database::new(BLOG), Limits::default());
        lower(&mut limits);
        let problems = database
            .try_plan(&database.import().limits(limits), file)
            .map_or_else(|error| error.problems(), |plan| plan.problems().clone());
        assert!(
            problems.errors().any(|problem| problem.code == Code::LimitExceeded && problem.message.contains(named)),
            "{file}: {problems}"
        );
    }
}

#[test]
fn all_problems_are_counted_and_the_first_are_kept() {
    let plan = Database::new(PEOPLE)
        .plan((0..3000).fold("code,name,pay\n".to_owned(), |file, number| file + &format!("N{number},Pat,lots\n")));
    assert_eq!(
        (
            plan.problems().iter().count(),
            plan.problems().counts()[&Code::InvalidNumber],
            plan.problems().failed_rows().len()
        ),
        (1000, 3000, 3000)
    );
}

/// An exported workbook with the bytes of one part changed.
pub fn altered(database: &Database, part: &str, change: impl Fn(Vec<u8>) -> Vec<u8>) -> Vec<u8> {
    let (mut book, mut out) = (Vec::new(), zip::ZipWriter::new(Cursor::new(Vec::new())));
    Export::new(&database.schema, "people").format(Format::Xlsx).write(&mut database.store(), &mut book).unwrap();
    let mut archive = zip::ZipArchive::new(Cursor::new(book)).unwrap();
    for index in 0..archive.len() {
        let (mut file, mut bytes) = (archive.by_index(index).unwrap(), Vec::new());
        file.read_to_end(&mut bytes).unwrap();
        let name = file.name().unwrap().to_string();
        out.start_file(&name, zip::write::SimpleFileOptions::default()).unwrap();
        out.write_all(&if name == part { change(bytes) } else { bytes }).unwrap();
    }
    if archive.by_name(part).is_err() {
        out.start_file(part, zip::write::SimpleFileOptions::default()).unwrap();
        out.write_all(&change(Vec::new())).unwrap();
    }
    out.finish().unwrap().into_inner()
}

#[test]
fn workbook_that_inflates_or_is_damaged_is_refused() {
    let (database, mut limits) = (Database::new(PEOPLE), Limits::default());
    limits.inflated_bytes = 1 << 20;
    let replace =
        |from: &'static str, to: String| move |bytes| String::from_utf8(bytes).unwrap().replace(from, &to).into_bytes();
    let sheet = "xl/worksheets/sheet1.xml";
    let cases = [
        (altered(&database, "xl/sharedStrings.xml", |_| "<si/>".repeat(20_000).into()), Code::LimitExceeded),
        (altered(&database, sheet, replace("<sheetData>", " ".repeat(2 << 20) + "<sheetData>")), Code::LimitExceeded),
        (altered(&database, sheet, |bytes| bytes[..bytes.len() / 2].to_vec()), Code::InvalidWorkbook),
        (
            altered(&database, sheet, replace("t=\"inlineStr\"><is><t>Ines</t></is>", "t=\"s\"><v>99999</v>".into())),
            Code::InvalidWorkbook,
        ),
    ];
    for (number, (file, code)) in cases.into_iter().enumerate() {
        assert_eq!(database.errors_with(&database.import().limits(limits), file), [(code, 0)], "case {number}");
    }
}

#[test]
fn markup_of_a_long_sheet_counts_as_input_and_is_verified() {
    let (database, mut limits) = (Database::new(PEOPLE), Limits::default());
    let rows =
        (0..6000).fold("code,name\n".to_owned(), |file, number| file + &format!("N{number},Pat {}\n", number * 7919));
    database.plan(rows).apply(&mut database.store()).unwrap();
    let (sheet, import) = ("xl/worksheets/sheet1.xml", database.import());
    let mut book = altered(&database, sheet, |bytes| bytes);
    limits.inflated_bytes = 400_000;
    assert_eq!(database.errors_with(&import.clone().limits(limits), book.clone()), []);
    limits.input_bytes = 400_000;
    assert_eq!(database.errors_with(&import.clone().limits(limits), book.clone()), [(Code::LimitExceeded, 0)]);

    // The checksum of a part stands 16 bytes into its entry in the directory, and its size 24.
    let entry =
        zip::ZipArchive::new(Cursor::new(&book)).unwrap().by_name(sheet).unwrap().central_header_start() as usize;
    let mut understated = book.clone();
    understated[entry + 24..entry + 28].copy_from_slice(&1000_u32.to_le_bytes());
    book[entry + 16] ^= 1;
    for (file, threads) in [(&book, true), (&book, false), (&understated, true)] {
        assert_eq!(database.errors_with(&import.clone().threads(threads), file.clone()), [(Code::InvalidWorkbook, 0)]);
    }
}

#[test]
fn control_codes_reach_a_terminal_as_text() {
    let shown =
        Database::new(PEOPLE).plan("code,name,pay,\x1B]0;x\x07\nP1,A\x1B[2J,,\nP\u{202E}3,B,\x1B[1m,\n").to_string();
    assert!(shown.contains("\\u{1b}[2J") && !shown.contains(['\x1B', '\x07', '\u{202E}']), "{shown:?}");
}

#[test]
fn full_disk_leaves_the_store_as_it_was() {
    let database = Database::new(PEOPLE);
    let (before, plan) = (
        database.contents(),
        database.plan((0..3000).fold("code,name\n".to_owned(), |file, number| file + &format!("N{number},Pat\n"))),
    );
    database.sql("PRAGMA max_page_count = 8");
    assert_eq!(plan.apply(&mut database.store()).unwrap_err().code(), Some(Code::StoreFailed));
    assert_eq!(database.contents(), before);
    assert_eq!(plan.save(&mut [0; 100][..]).unwrap_err().code(), Some(Code::FileFailed));
}
