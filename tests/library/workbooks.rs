//! Workbooks, read as a spreadsheet shows them.

use std::io::{Cursor, Write};

use rowplan::{Code, Severity};
use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Workbook, Worksheet};

use crate::database::{BLOG, Database, PEOPLE, counts};

/// A workbook of sheets whose cells are text, or numbers where they start with `#`.
fn book(sheets: &[(&str, &[&[&str]])], finish: impl Fn(&mut Worksheet)) -> Vec<u8> {
    let mut book = Workbook::new();
    for (name, rows) in sheets {
        let sheet = book.add_worksheet().set_name(*name).unwrap();
        for (row, column, cell) in
            (0..).zip(*rows).flat_map(|(row, cells)| (0..).zip(*cells).map(move |(column, cell)| (row, column, *cell)))
        {
            match cell.strip_prefix('#') {
                Some(number) => sheet.write(row, column, number.parse::<f64>().unwrap()),
                None => sheet.write(row, column, cell),
            }
            .unwrap();
        }
        finish(sheet);
    }
    book.save_to_buffer().unwrap()
}

#[test]
fn numbers_dates_formulas_and_merges_read_as_shown() {
    let rows: &[&[&str]] = &[
        &["Staff"],
        &[],
        &["code", "name", "pay", "hired", "phone"],
        &["#12345", "Ann", "#0.30000000000000004"],
        &["P4", "", "", "#45356"],
    ];
    let file = book(&[("May", rows)], |sheet| {
        sheet
            .write_with_format(
                3,
                3,
                ExcelDateTime::from_ymd(2021, 4, 3).unwrap(),
                &Format::new().set_num_format("m/d/yy"),
            )
            .unwrap();
        sheet.write(4, 1, Formula::new("=B4&\"e\"").set_result("Anne")).unwrap();
        sheet.merge_range(3, 4, 4, 4, "0555", &Format::new()).unwrap();
    });
    let database = Database::new(PEOPLE);
    assert_eq!(database.run(file).changes().map(|change| change.row().unwrap()).collect::<Vec<_>>(), [4, 5]);
    assert_eq!(
        database.rows("SELECT code, name, pay, hired, phone FROM people WHERE name LIKE 'A%' ORDER BY 1"),
        "12345|Ann|0.3|2021-04-03|0555 P4|Anne|∅|2024-03-05|0555"
    );
}

const RATES: &str =
    "CREATE TABLE rate (code TEXT PRIMARY KEY, name TEXT NOT NULL, count INTEGER, note TEXT, share DECIMAL(9,3),
  percent DECIMAL(9,3))";

fn rates() -> Database {
    Database::new(RATES).refined("{rate: {fields: {percent: {unit: percent}}}}")
}

/// Two rows of numbers under formats that change what they show. The second has no name.
fn formatted() -> Vec<u8> {
    book(&[("rate", &[&["code", "name", "count", "note", "share", "percent"], &["", "Ann"]])], |sheet| {
        let cells = [
            (
                1,
                [
                    (0, 42.0, "00000"),
                    (2, 7.0, "000"),
                    (3, 0.07, "0%"),
                    (4, 0.125, "0.0%"),
                    (5, 0.125, "0.0%;[Red]-0.0%"),
                ],
            ),
            (
                2,
                [
                    (0, 12345.0, r"000\-000"),
                    (2, 1234.0, "00"),
                    (3, 5.0, "0\"%\""),
                    (4, 5.0, r"0\%"),
                    (5, 0.01234, "0%"),
                ],
            ),
        ];
        for (row, (column, number, format)) in cells.into_iter().flat_map(|(row, cells)| cells.map(|cell| (row, cell)))
        {
            sheet.write_with_format(row, column, number, &Format::new().set_num_format(format)).unwrap();
        }
    })
}

#[test]
fn percentages_and_padded_codes_read_as_shown_and_so_do_their_failed_rows() {
    let database = rates();
    let upload = database.import().bytes("", formatted()).unwrap();
    let mut plan = upload.clone().plan(&mut database.store()).unwrap();
    plan.skip_errors().apply(&mut database.store()).unwrap();
    let failed = String::from_utf8(upload.failed_rows(plan.problems()).unwrap().remove(0).bytes).unwrap();
    database.run(failed.replace("012-345,,", "012-345,Bo,"));
    assert_eq!(database.rows("SELECT * FROM rate ORDER BY 1"), "00042|Ann|7|7%|0.125|12.5 012-345|Bo|1234|5|5|1.234");
}

#[test]
fn open_document_formats_count_too() {
    let text = |text: &str| {
        format!(r#"<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>"#)
    };
    let number = |kind: &str, value: &str, shown: &str, count: u8| {
        format!(
            r#"<table:table-cell table:number-columns-repeated="{count}" office:value-type="{kind}" office:value="{value}"><text:p>{shown}</text:p></table:table-cell>"#
        )
    };
    let header = ["code", "name", "count", "note", "share", "percent"].map(text).concat();
    let row =
        [number("float", "42", "00042", 1), number("float", "-5", "-5", 2), number("percentage", "0.125", "12,5 %", 3)];
    let content = format!(
        r#"<office:document-content><table:table table:name="rate"><table:table-row>{header}</table:table-row><table:table-row>{}</table:table-row></table:table></office:document-content>"#,
        row.concat()
    );
    let mut file = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let parts = [
        ("mimetype", "application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", "<manifest/>"),
        ("content.xml", &content),
    ];
    for (name, text) in parts {
        file.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        file.write_all(text.as_bytes()).unwrap();
    }
    let database = rates();
    database.run(file.finish().unwrap().into_inner());
    assert_eq!(database.rows("SELECT * FROM rate"), "00042|-5|-5|12.5%|0.125|12.5");
}

#[test]
fn error_cells_and_rounded_numbers_are_refused() {
    let file = book(&[("May", &[&["code", "name"], &["P3"], &["#1234567890123456789", "Bo"]])], |sheet| {
        sheet.write(1, 1, Formula::new("=A0").set_result("#REF!")).unwrap();
    });
    assert_eq!(Database::new(PEOPLE).errors(file), [(Code::CellError, 2), (Code::SpreadsheetDamage, 3)]);
}

#[test]
fn sheets_are_chosen_without_a_guess() {
    let (database, one): (_, &[&[&str]]) = (Database::new(PEOPLE), &[&["code", "name"], &["P3", "Ann"]]);
    let sheets = [("Notes", &[&["Read me"][..]][..]), ("May", one), ("June", &[&["code", "name"], &["P4", "Bo"]])];
    let file = book(&sheets, |_| ());
    assert_eq!(database.errors(&file), [(Code::AmbiguousSheet, 0)]);
    assert_eq!(database.errors_with(&database.import().sheet("July"), &file), [(Code::UnknownSheet, 0)]);
    assert_eq!(counts(&database.try_plan(&database.import().sheet("May").sheet("June"), &file).unwrap()), [2, 0, 0, 0]);
    let hidden = book(&sheets, |sheet| _ = sheet.set_hidden(sheet.name() == "June"));
    assert_eq!(counts(&database.plan(&hidden)), [1, 0, 0, 0]);
    assert_eq!(database.problems(&database.import(), &hidden, Severity::Warning), [(Code::SkippedSheet, 0)]);
}

#[test]
fn sheets_make_one_plan_in_any_order() {
    let database = Database::new(BLOG);
    database.run(book(
        &[
            ("post", &[&["slug", "author", "tags"], &["new", "Cy", "go, rust"]]),
            ("tag", &[&["name"], &["go"]]),
            ("author", &[&["name"], &["Cy"]]),
        ],
        |_| (),
    ));
    assert_eq!(
        database
            .rows("SELECT author_id, tag_id FROM post JOIN post_tags ON post_id = id WHERE slug = 'new' ORDER BY 2"),
        "3|2 3|3"
    );
}

#[test]
fn formula_without_a_saved_result_is_no_blank() {
    let database = Database::new(PEOPLE);
    let with = |cell: &'static str| {
        let replace = move |bytes| {
            let (sheet, phone) = (String::from_utf8(bytes).unwrap(), r#"<c r="D2""#);
            let (before, rest) = sheet.split_once(phone).unwrap();
            format!("{before}{phone}{cell}{}", &rest[rest.find("</c>").unwrap()..]).into_bytes()
        };
        database.errors(crate::limits::altered(&database, "xl/worksheets/sheet1.xml", replace))
    };
    assert_eq!([with("><f>A1</f><v/>"), with("><f>A1</f>")], [[(Code::UncalculatedFormula, 2)]; 2]);
    assert_eq!(with(r#" t="str"><f>""</f><v></v>"#), []);
}

#[test]
fn codes_keep_the_marks_that_their_format_shows_and_amounts_do_not() {
    let cases = [
        (612_345_678.0, "0#\" \"##\" \"##\" \"##\" \"##", "06 12 34 56 78"),
        (1_234_567_890.0, r"000\.000\.000\-00", "012.345.678-90"),
        (7.0, r#""INV-"0000"#, "INV-0007"),
        (12_345.0, r#""INV-"0000"#, "INV-12345"),
        (7.0, "0.00", "7"),
        (7.0, r#"00" kg""#, "7"),
        (7000.0, "# ##0", "7000"),
    ];
    for (number, format, shown) in cases {
        let file = book(&[("people", &[&["code", "phone"], &["P1"]])], |sheet| {
            sheet.write_with_format(1, 1, number, &Format::new().set_num_format(format)).unwrap();
        });
        let plan = Database::new(PEOPLE).plan(file);
        assert_eq!(plan.changes().next().unwrap().get("phone").unwrap().to_string(), shown);
    }
}
