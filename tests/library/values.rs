//! Cells as people type them.

use jiff::tz::TimeZone;
use rowplan::{
    Code, DateOrder, DecimalMark, Entity, Field, Import, MemoryStore, Mode, Rules, Schema, Type, Unit, Value,
};

/// The values of a column's cells, or for each that has an error its code.
pub fn read_under(
    header: &str,
    field: Field,
    delimiter: char,
    cells: &[&str],
    with: impl Fn(Import) -> Import,
) -> String {
    let name = field.name.clone();
    let schema = Schema::new([Entity::new("t").field(Field::new("row", Type::Text)).field(field)]).unwrap();
    let rows: String = cells.iter().map(|cell| format!("r{delimiter}\"{}\"\n", cell.replace('"', "\"\""))).collect();
    let import = with(Import::new(&schema).mode(Mode::Insert).delimiter(delimiter));
    let plan = match import
        .bytes("", format!("row{delimiter}{header}\n{rows}"))
        .and_then(|upload| upload.plan(&mut MemoryStore::new()))
    {
        Ok(plan) => plan,
        Err(error) => return error.code().map_or("", Code::name).into(),
    };
    let outcome = |row| match plan.problems().errors().find(|problem| problem.row == Some(row)) {
        Some(problem) => problem.code.name().to_owned(),
        None => plan
            .changes()
            .find(|change| change.row() == Some(row))
            .and_then(|change| change.get(&name))
            .map(|value| if value.is_null() { "∅".into() } else { value.to_string() })
            .unwrap(),
    };
    (2..cells.len() as u32 + 2).map(outcome).collect::<Vec<_>>().join(" | ")
}

fn check(field: &Field, delimiter: char, cases: &[(&[&str], &str)]) {
    for (cells, expected) in cases {
        assert_eq!(read_under("v", field.clone(), delimiter, cells, |import| import), *expected, "{cells:?}");
    }
}

#[test]
fn scaled_integers_are_the_decimals_that_their_digits_spell() {
    let sizes = (0..19).flat_map(|power| [1, 7, 9].map(|digit| digit * 10_i64.pow(power)));
    let sizes = sizes.flat_map(|size| [size, size - 1, size / 7]).chain((0..20_000).step_by(7)).chain([i64::MAX]);
    for (units, scale) in
        sizes.flat_map(|size| [size, -size]).flat_map(|units| [0, 1, 2, 4, 8, 15, 16].map(|scale| (units, scale)))
    {
        let mut batch = rowplan::store::Batch::new();
        batch.push_scaled(units, scale);
        let text = format!("{units}e-{scale}");
        assert_eq!(
            batch.open_row().map(|value| value.value()).collect::<Vec<_>>(),
            [Type::Decimal.parse(&text).unwrap()],
            "{text}"
        );
    }
}

#[test]
fn one_decimal_mark_holds_for_a_column() {
    let decimal = Field::new("v", Type::Decimal);
    check(
        &decimal,
        ';',
        &[
            (&["1.250"], "ambiguous_number"),
            (&["1,250"], "ambiguous_number"),
            (&["1.250", "3,5"], "1250 | 3.5"),
            (&["1.250", "3.5"], "1.25 | 3.5"),
            (&["0.250", "1234.567"], "0.25 | 1234.567"),
            (&["1,5", "2,5", "3.5"], "1.5 | 2.5 | mixed_decimal_marks"),
            (&["1 234,50", "1\u{202F}000", "1'234'567,1", "12,-"], "1234.5 | 1000 | 1234567.1 | 12"),
            (&["12,34,567.5", "1,234,567"], "1234567.5 | 1234567"),
            (&["(75.00)", "−3", "4-", "+.5", "1.5e3", "-0.0"], "-75 | -3 | -4 | 0.5 | 1500 | 0"),
            (
                &["12,34,5", "1.2.3", "--1", "(1", "abc", "1 2", "1e"],
                "invalid_number | invalid_number | invalid_number | invalid_number | invalid_number | invalid_number | unexpected_unit",
            ),
            (&["５２．５", "#DIV/0!"], "52.5 | cell_error"),
            (&["€5", "5%", "5 kg"], "unexpected_unit | unexpected_unit | unexpected_unit"),
            (
                &["123456789012345678901234567890.000000000000000001"],
                "123456789012345678901234567890.000000000000000001",
            ),
        ],
    );
    check(
        &decimal,
        ',',
        &[(&["1.250"], "1.25"), (&["1.250", "1.234,5"], "1250 | 1234.5"), (&["1,250"], "ambiguous_number")],
    );
    assert_eq!(
        read_under("v", decimal, ';', &["1.250", "1.5"], |import| import.decimal_mark(DecimalMark::Comma)),
        "1250 | invalid_number"
    );
}

#[test]
fn evidence_far_down_a_column_settles_its_first_cells() {
    let column = |first, last| [&[first][..], &vec!["7"; 2000], &[last]].concat();
    assert!(
        read_under("v", Field::new("v", Type::Decimal), ',', &column("1.250", "2,5"), |import| import)
            .starts_with("1250 | 7")
    );
    let dates = [&vec!["03/04/2024"; 2000][..], &["04/25/2024"]].concat();
    assert!(
        read_under("v", Field::new("v", Type::Date), ',', &dates, |import| import)
            .starts_with("2024-03-04 | 2024-03-04")
    );
}

#[test]
fn integers_and_bounded_numbers_lose_no_digit() {
    check(
        &Field::new("v", Type::Integer),
        ';',
        &[
            (&["007", "4.0", "1e3", "-9223372036854775808"], "7 | 4 | 1000 | -9223372036854775808"),
            (&["1.250"], "1250"),
            (&["1.000"], "ambiguous_number"),
            (&["4.5", "9223372036854775808", "1,23457E+15"], "invalid_number | out_of_range | spreadsheet_damage"),
        ],
    );
    check(
        &Field::decimal("v", 5, 2),
        ',',
        &[(&["999.990", "0.001", "1000"], "999.99 | too_many_digits | too_many_digits")],
    );
    check(
        &Field::new("v", Type::Integer).rules(Rules::new().min(1).max(5)),
        ',',
        &[(&["0", "5", "6"], "out_of_range | 5 | out_of_range")],
    );
}

#[test]
fn signs_are_read_as_the_field_declares() {
    let with = |unit| Field::new("v", Type::Decimal).unit(unit);
    check(
        &with(Unit::Currency(vec!["€".into(), "EUR".into()])),
        ';',
        &[(&["-€1.234,5", "3,5 eur", "(€ 2)", "$5"], "-1234.5 | 3.5 | -2 | unexpected_unit")],
    );
    check(&with(Unit::Percent), ',', &[(&["12.5 %", "3"], "12.5 | 3")]);
    check(&with(Unit::Fraction), ',', &[(&["12.5%", "0.3"], "0.125 | 0.3")]);
}

#[test]
fn one_date_order_holds_for_a_column() {
    let date = Field::new("v", Type::Date);
    check(
        &date,
        ',',
        &[
            (&["03/04/2024"], "ambiguous_date"),
            (&["04/04/2024", "2024/3/9", "20240309"], "2024-04-04 | 2024-03-09 | 2024-03-09"),
            (&["3.4.2024", "25.4.2024"], "2024-04-03 | 2024-04-25"),
            (&["3/4/24", "4/25/24"], "2024-03-04 | 2024-04-25"),
            (
                &["25/04/2024", "26/04/2024", "04/27/2024", "03/04/2024"],
                "2024-04-25 | 2024-04-26 | mixed_date_orders | ambiguous_date",
            ),
            (
                &["5 Mar 2024", "March 5th, 2024", "05-MAR-24", "Tue, 5. März 2024", "2024年3月5日"],
                "2024-03-05 | 2024-03-05 | 2024-03-05 | 2024-03-05 | 2024-03-05",
            ),
            (&["45356", "2024-03-05 00:00:00", "2024-03-05T00:00:00.000Z"], "2024-03-05 | 2024-03-05 | 2024-03-05"),
            (
                &["2024-02-30", "2024-03-05 14:00", "2024", "March 2024", "5 Mar 55"],
                "invalid_date | invalid_date | invalid_date | invalid_date | invalid_date",
            ),
        ],
    );
    assert_eq!(
        read_under("v", date, ',', &["03/04/24", "2024-12-31"], |import| import.date_order_of("v", DateOrder::Dmy)),
        "2024-04-03 | 2024-12-31"
    );
}

#[test]
fn times_are_in_the_imports_zone() {
    let instant = Field::new("v", Type::Timestamp);
    check(
        &instant,
        ',',
        &[(
            &["2024-07-01 12:00", "25.07.2024 1:05 pm +02:00", "2024-07-01 12:00 GMT+2", "2024-07-01 12:00 CST"],
            "2024-07-01T12:00:00Z | 2024-07-25T11:05:00Z | 2024-07-01T10:00:00Z | invalid_date",
        )],
    );
    let berlin = |import: Import| import.time_zone(TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap());
    assert_eq!(
        read_under("v", instant, ',', &["2024-07-01 12:00", "2024-03-31 02:30", "2024-10-27 02:30"], berlin),
        "2024-07-01T10:00:00Z | unclear_time | unclear_time"
    );
    check(
        &Field::new("v", Type::Time),
        ',',
        &[(
            &["9:05", "12:00 AM", "5 pm", "23:59:59.25", "24:30"],
            "09:05:00 | 00:00:00 | 17:00:00 | 23:59:59.25 | invalid_date",
        )],
    );
}

#[test]
fn words_lists_and_text() {
    check(
        &Field::new("v", Type::Boolean),
        ',',
        &[(&["Yes", "N", "WAHR", "0", "maybe", ""], "true | false | true | false | invalid_boolean | ∅")],
    );
    check(
        &Field::new("v", Type::choices(["in_review", "done"])),
        ',',
        &[(&["In Review", "dome"], "in_review | invalid_choice")],
    );
    check(
        &Field::new("v", Type::list(Type::Text)),
        ';',
        &[(&["a, \"b, c\"", "[\"x\", \" y\"]", "\"open"], "[\"a\",\"b, c\"] | [\"x\",\" y\"] | invalid_value")],
    );
    check(
        &Field::new("v", Type::Text),
        ',',
        &[(&["007", " NA\u{A0}", "'=1", "'s-Gravenhage", "''@x"], "007 | NA | =1 | 's-Gravenhage | '@x")],
    );
    check(&Field::new("v", Type::Text).keep_spaces(), ',', &[(&[" a "], " a ")]);
}

#[test]
fn hosts_parse_and_normalise() {
    let minutes = |text: &str| {
        text.strip_suffix('h')
            .and_then(|hours| hours.parse::<i64>().ok())
            .map(|hours| Value::from(hours * 60))
            .ok_or("write hours, as 2h".to_owned())
    };
    check(&Field::new("v", Type::Integer).parser(minutes), ',', &[(&["2h", "2"], "120 | invalid_value")]);
    check(
        &Field::new("v", Type::Text).normaliser(|value| value.to_string().to_lowercase().into()),
        ',',
        &[(&["A@B.org"], "a@b.org")],
    );
}

#[test]
fn lists_of_other_programs_are_read_or_refused() {
    let cells = ["{red,green}", "{}", r#"{"a, b",NULL}"#, r#"['a', "it's"]"#, r#"{"a\"b"}"#, "{{1},{2}}"];
    let expected = r#"["red","green"] | [] | ["a, b",null] | ["a","it's"] | invalid_value | invalid_value"#;
    check(&Field::new("v", Type::list(Type::Text)), ',', &[(&cells, expected)]);
}

#[test]
fn moments_of_other_programs_are_read_or_refused_with_the_cause() {
    let cells = ["\u{200E}25/\u{200E}3/\u{200E}2024", "25/03/2024 1:05:00 p. m."];
    check(&Field::new("v", Type::DateTime), ',', &[(&cells, "2024-03-25T00:00:00 | 2024-03-25T13:05:00")]);
    let schema = Schema::new([Entity::new("t").field(Field::new("v", Type::Timestamp))]).unwrap();
    for (cell, cause) in [("31/03/24", "or 24 March 2031"), ("2024-03-05 10:00 CET", "clear about its zone")] {
        let upload = Import::new(&schema).mode(Mode::Insert).bytes("", format!("v\n{cell}\n")).unwrap();
        let plan = upload.plan(&mut MemoryStore::new()).unwrap();
        assert!(plan.to_string().contains(cause), "{plan}");
    }
}
