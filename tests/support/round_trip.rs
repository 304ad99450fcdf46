//! The property that an export imports as no change: for every type, format and header style.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use rowplan::store::{AsyncWriteStore, conformance};
use rowplan::{Export, Format, Headers, Import, MemoryStore, Schema, Value};

const TEXTS: [&str; 30] = [
    "",
    " ",
    " padded ",
    "007",
    "=1+1",
    "'=quoted",
    "'s-Hertogenbosch",
    "-5",
    "+41 79",
    "@home",
    "\tindent",
    "a,\"b\"\r\nc;d",
    "line\rbreak",
    "null",
    "NA",
    "1.23457E+15",
    "Zoë 東京 🙂",
    "cafe\u{301}",
    "#REF!",
    "# note",
    "_x000D_",
    "\u{1b}[2J",
    "TRUE",
    "[a]",
    "\\",
    "\"",
    "1,250",
    "03/04/2024",
    "\u{A0}",
    "a|b",
];

/// Each field with awkward values in their plain form.
fn samples(field: &str) -> Vec<String> {
    let plain: &[&str] = match field {
        "shelf" | "note" => &TEXTS,
        "price" => &["0", "-0.05", "1.25", "1250", "9999999999.99"],
        "count" => &["0", "-1", "45000", "9007199254740993", "-9223372036854775808", "999999999999999"],
        "ratio" => {
            &["0.1", "1.125", "-1.234e20", "1e-7", "0.30000000000000004", "1.7976931348623157e308", "inf", "123456.789"]
        }
        "flag" => &["true", "false"],
        "day" => &["0001-01-01", "1899-12-31", "1900-03-01", "2024-02-29", "9999-12-31"],
        "clock" => &["00:00:00", "23:59:59.999999", "12:30:00"],
        "local" => &["1899-12-31T23:59:59", "2024-03-31T02:30:00", "2024-01-01T00:00:00", "2024-01-01T00:00:00.000001"],
        "instant" => &["1969-12-31T23:59:59.5Z", "2024-10-27T00:30:00Z"],
        "token" => &["00000000-0000-0000-0000-000000000000", "12345678-1234-1234-1234-1234567890e5"],
        "document" => &[
            "{\"a\": {\"b\": [1.50, null]}}",
            "\"text\"",
            "-5",
            "[]",
            "{}",
            "true",
            "\"\"",
            "12345678901234567890.123",
        ],
        "data" => &["\\x", "\\x00ff"],
        _ => &["[]", "[\"a\", \"b c\"]", "[\"a,b\", \"\"]", "[\" x\"]", "[\"=1\"]", "[\"[a]\"]", "[\"007\"]", "[null]"],
    };
    plain.iter().map(|&text| text.to_owned()).collect()
}

async fn json(schema: &Schema, store: &mut impl AsyncWriteStore) -> Vec<u8> {
    let mut out = Vec::new();
    Export::new(schema, "conformance_item").format(Format::Json).write_async(store, &mut out).await.unwrap();
    out
}

pub async fn check(store: &mut impl AsyncWriteStore) {
    let schema = conformance::schema();
    let (entity, mut runner) = (&schema["conformance_item"], TestRunner::deterministic());
    store.begin().await.unwrap();
    store.create_entity(&schema, entity).await.unwrap();
    store.commit().await.unwrap();
    let mut row = |number: usize| {
        let value = |field: &rowplan::Field| match field.name.as_str() {
            "id" => Value::Integer(number as i64 + 1),
            "code" => format!(
                "{}{}",
                TEXTS[number % TEXTS.len()],
                if number < TEXTS.len() && number > 1 { String::new() } else { number.to_string() }
            )
            .into(),
            name => prop::option::weighted(0.85, prop::sample::select(samples(name)))
                .new_tree(&mut runner)
                .unwrap()
                .current()
                .and_then(|text| field.kind.convert(&text.into()))
                .into(),
        };
        entity.fields.iter().map(value).collect::<Vec<_>>()
    };
    let import = Import::new(&schema).entity("conformance_item");
    let plan = import
        .rows(entity.fields.iter().map(|field| &field.name), (0..120).map(&mut row))
        .unwrap()
        .plan_async(store)
        .await
        .unwrap();
    plan.apply_async(store).await.unwrap();

    let all = Export::new(&schema, "conformance_item");
    let csv = [
        all.clone(),
        all.clone().delimiter('\t'),
        all.clone().semicolon_locale(),
        all.clone().delimiter('|').encoding("utf-16le"),
    ];
    for export in
        csv.into_iter().chain([Format::Json, Format::Jsonl, Format::Xlsx].map(|format| all.clone().format(format)))
    {
        for (headers, offset, limit) in
            [(Headers::Paths, 0, 999), (Headers::Names, 3, 1), (Headers::Labels, 20, 2), (Headers::Typed, 0, 999)]
        {
            let (export, mut file) = (
                export.clone().headers(headers).offset(offset).limit(limit).for_editing(headers == Headers::Labels),
                Vec::new(),
            );
            let records = export.write_async(store, &mut file).await.unwrap().records;
            let plan = import.bytes("export", file).unwrap().plan_async(store).await.unwrap();
            assert!(
                plan.is_empty() && plan.problems().iter().next().is_none() && plan.counts().unchanged == records,
                "{plan}\n{headers:?} {:?}",
                format!("{export:?}").rsplit("format").next()
            );
        }
    }
    let (backup, mut empty) = (json(&schema, store).await, MemoryStore::new());
    import.bytes("backup", backup.clone()).unwrap().plan(&mut empty).unwrap().apply(&mut empty).unwrap();
    assert_eq!(
        String::from_utf8(json(&schema, &mut rowplan::store::Blocking(&mut empty)).await),
        String::from_utf8(backup)
    );
}
