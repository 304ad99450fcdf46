//! Text files as people save them.

use rowplan::{Code, Escape, Import, Schema, Severity};

use crate::database::{Database, PEOPLE, counts};

const STORED: &str = "SELECT code, name, pay FROM people WHERE code > 'P2' ORDER BY code";

#[test]
fn every_layout_gives_the_clean_files_records() {
    let files = [
        "code,name,pay\nP3,Zoë Lee,1.5\nP4,Ann,20\n",
        "\u{FEFF}code,name,pay\r\nP3,Zoë Lee,1.5\r\nP4,Ann,20",
        "code,name,pay\rP3,Zoë Lee,1.5\rP4,Ann,20\r\x1A",
        "sep=;\ncode;name;pay\nP3;Zoë Lee;1,5\nP4;Ann;20\n",
        "Staff, May\n\n\nCODE\tName \tpay\nP3\t Zoë Lee \t1.5\n\n\t\t\nP4\tAnn\t20\n",
        "# made by the old system\n# on Monday, at noon\ncode|name|pay\nP3|Zoë Lee|1.5\n# page two\nP4|Ann|20\n",
        "```csv\ncode,name,pay\nP3,Zoë Lee,1.5\nP4,Ann,20\n```\n",
        "code,name,pay,,\nP3,Zoë Lee,1.5,,\nP4,Ann,20,,\n",
        "code,name,pay\nP3,Zoë Lee,1.5,\nP4,Ann,20,\n",
        "code, name, pay\nP3, \"Zoë Lee\", 1.5\nP4, \"Ann\", 20\n",
        "'code','name','pay'\n'P3','Zoë Lee','1.5'\n'P4','Ann','20'\n",
        "code  name     pay\nP3    Zoë Lee  1.5\nP4    Ann      20\n",
        "Person,,Money\ncode,name,pay\n,,(EUR)\nP3,Zoë Lee,1.5\nP4,Ann,20\nTotal,,21.5\n",
        "code,name,pay\nP3,Zoë Lee,1.5\ncode,name,pay\nP4,Ann,20\n",
        "code,name,pay\nP3,Zoë Lee,1.5\nCode,Name,Pay\nP4,Ann,20\n",
        "\u{FEFF}code,name,pay\nP3,Zoë Lee,1.5\n\u{FEFF}code,name,pay\nP4,Ann,20\n",
        ",code,name,pay\n0,P3,Zoë Lee,1.5\n,code,name,pay\n0,P4,Ann,20\n",
        "| code | name | pay |\n|---|:---|--:|\n| P3 | Zoë Lee | 1.5 |\n| P4 | Ann | 20 |\n",
        "code  name     pay\n----  -------  ---\nP3    Zoë Lee  1.5\nP4    Ann      20\n",
        " code |  name   | pay\n------+---------+-----\n P3   | Zoë Lee | 1.5\n P4   | Ann     |  20\n",
        "Name,Made by\nMay,Ines\n\ncode,name,pay\nP3,Zoë Lee,1.5\nP4,Ann,20\n",
        r#"{"name": "May", "data": [{"code": "P3", "name": "Zoë Lee", "pay": 1.5}, {"code": "P4", "name": "Ann", "pay": 20}]}"#,
        "people.code,people.name,people.pay\nP3,Zoë Lee,1.50\nP4,Ann,2e1\n",
        r#"[{"code": "P3", "name": "Zoë Lee", "pay": 1.5}, {"pay": 20, "name": "Ann", "code": "P4"}]"#,
        r#"{"count": 2, "data": [{"code": "P3", "name": "Zoë Lee", "pay": "1.5"}, {"code": "P4", "name": "Ann", "pay": 20}]}"#,
        "{\"people\": {\"code\": \"P3\", \"name\": \"Zoë Lee\", \"pay\": 1.5}}\n{\"people\": {\"code\": \"P4\", \"name\": \"Ann\", \"pay\": 20}}\n",
    ];
    for file in files {
        let database = Database::new(PEOPLE);
        assert_eq!(database.errors(file), [], "{file}");
        database.run(file);
        assert_eq!(database.rows(STORED), "P3|Zoë Lee|1.5 P4|Ann|20", "{file}");
    }
}

#[test]
fn encodings_are_found_or_refused_and_never_garbled() {
    let (database, text) = (Database::new(PEOPLE), "code;name\nP3;Zoë Müller\nP4;François Lefèvre\n");
    let utf16 = |bytes: fn(u16) -> [u8; 2], mark: &str| {
        format!("{mark}{text}").encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    for bytes in [
        utf16(u16::to_le_bytes, "\u{FEFF}"),
        utf16(u16::to_be_bytes, "\u{FEFF}"),
        utf16(u16::to_le_bytes, ""),
        text.chars().map(|letter| letter as u8).collect(),
    ] {
        assert_eq!(
            database.plan(bytes).changes().map(|change| change.get("name").unwrap().to_string()).collect::<Vec<_>>(),
            ["Zoë Müller", "François Lefèvre"]
        );
    }
    assert_eq!(database.errors([text.as_bytes(), b"P5;Jos\xE9\n"].concat()), [(Code::InvalidEncoding, 0)]);
    let mac_roman = b"code;name\nP3;Ann\nP4;cr\x8Fme br\x9El\x8Ee\n";
    assert_eq!(database.errors(mac_roman), [(Code::InvalidEncoding, 0)]);
    let plan = database.try_plan(&database.import().encoding("macintosh"), mac_roman).unwrap();
    assert!(plan.to_string().contains("crème brûlée"), "{plan}");
    let pounds = b"code,name\nP3,\xA325 club\nP4,\xA330 club\n";
    assert_eq!(database.errors(pounds), [(Code::AmbiguousEncoding, 0)]);
    assert_eq!(database.import().sniff(pounds).unwrap().encoding, Some("windows-1252"));
    assert_eq!(database.errors_with(&database.import().encoding("latin1"), pounds), []);
}

#[test]
fn broken_rows_are_errors_in_their_own_row() {
    let cases = [
        ("code,name,pay\nP3,Ann\nP4,Bo,1\n", (Code::WrongWidth, 2)),
        ("code,name,phone\nP4,Bo,1\nP3,Lee, Ann,\nP5,Cy,\n", (Code::WrongWidth, 3)),
        ("code,name\nP3,\"Ann\nP4,Bo\n", (Code::UnclosedQuote, 2)),
        ("code,name\n\nP3,\"Ann\" Lee\nP4,Bo\n", (Code::StrayQuote, 3)),
        ("code,name,Name\nP3,Ann,Bo\n", (Code::DuplicateColumn, 0)),
        ("code,name,hired\nP3,Ann,00000\n", (Code::InvalidDate, 2)),
        ("a,b\n1,2\n", (Code::NoHeader, 0)),
        ("[{\"code\": \"P3\", \"name\": \"Ann\"}, {\"code\": \"P4\"", (Code::InvalidJson, 0)),
        (" \n", (Code::EmptyFile, 0)),
        ("<html><table></table></html>", (Code::NotATable, 0)),
    ];
    for (file, error) in cases {
        assert_eq!(Database::new(PEOPLE).errors(file), [error], "{file}");
    }
}

#[test]
fn second_table_in_a_file_stops_the_import() {
    let database = Database::new(PEOPLE);
    let files = [
        "code,name,tel\nP1,Ines,x\ncode,name,phone\nP3,Ann,\n",
        "code,name,phone\nP1,Ines,x\ncode,name,tel\nP3,Ann,\n",
        "code,name\nP1,Ines\nName,Code\nAnn,P3\n",
    ];
    for file in files {
        assert_eq!(database.errors(file), [(Code::SecondHeader, 3)], "{file}");
        assert!(!database.try_plan(&database.import(), file).is_ok_and(|mut plan| plan.skip_errors().can_apply()));
    }
    assert_eq!(database.errors("code,name,phone\nname,Ann,\n"), []);
}

#[test]
fn lone_json_object_with_a_list_is_a_record_or_a_wrapper_by_its_names() {
    let database = Database::new(PEOPLE);
    let file = |own: &str| format!(r#"{{"code": "P1", "name": "I"{own}, "friends": [{{"code": "P2", "name": "O"}}]}}"#);
    let changed = |import: Import, file| database.try_plan(&import, file).unwrap().changes().next().unwrap().name();
    assert_eq!(changed(database.import(), file(r#", "pay": 1"#)), "P1");
    assert_eq!(changed(database.import().format(rowplan::Format::Jsonl), file("")), "P1");
    assert_eq!(database.errors(file("")), [(Code::InvalidJson, 0)]);
}

#[test]
fn short_rows_can_be_read_as_absent() {
    let database = Database::new(PEOPLE);
    assert_eq!(
        counts(
            &database.try_plan(&database.import().short_rows(true), "code,name,phone\nP1,Ines\nP2,Omar,\n").unwrap()
        ),
        [0, 0, 0, 2]
    );
}

#[test]
fn total_that_does_not_add_up_is_data() {
    let database = Database::new(PEOPLE);
    let file = "code,name,pay\nP3,Ann,5\nP4,Bo,6\nTotal,,12\n";
    assert_eq!(database.problems(&database.import(), file, Severity::Warning), [(Code::DoubtfulTotal, 4)]);
    assert_eq!(database.errors(file), [(Code::MissingValue, 4)]);
}

#[test]
fn columns_bind_by_hand_and_by_position() {
    let database = Database::new(PEOPLE);
    database.run_with(&database.import().map("Nr", "code").map("Wer", "name").map("pay", ""), "Nr,Wer,pay\nP3,Ann,x\n");
    database.run_with(&database.import().header(["code", "name"]), "P4,Bo\n");
    database.run_with(&database.import().header(["code", "name"]), "Code,Name\nP5,Cy\n");
    database.run_with(&database.import().replace_header(["code", "name"]), "Nr,Wer\nP6,Di\n");
    assert_eq!(database.rows(STORED), "P3|Ann|∅ P4|Bo|∅ P5|Cy|∅ P6|Di|∅");
}

#[test]
fn preview_shows_the_binding_with_suggestions_and_typed_rows() {
    let preview = Database::new(PEOPLE)
        .import()
        .bytes("in.csv", "Code;hired;emial\nP3;25.04.2021;x\nP4;soon;y\n")
        .unwrap()
        .preview(10)
        .unwrap();
    let json = serde_json::to_value(&preview).unwrap();
    assert_eq!((preview.total_rows, preview.total_errors, &json["files"][0]["delimiter"]), (2, 1, &";".into()));
    assert_eq!(
        json["tables"][0]["columns"][2],
        serde_json::json!({"header": "emial", "path": null, "type": null, "suggestion": "email"})
    );
    assert_eq!(
        json["tables"][0]["rows"],
        serde_json::json!([{"row": 2, "values": ["P3", "2021-04-25", "x"], "failed": []}, {"row": 3, "values": ["P4", "soon", "y"], "failed": [1]}])
    );
    assert_eq!(
        preview.problems.errors().next().unwrap().translate("«{value}» ist kein Datum"),
        "«soon» ist kein Datum"
    );
}

#[test]
fn dialects_that_mislead_other_sniffers_are_found() {
    let prose = "It rained, and then; it stopped.\n".repeat(40);
    let cases = [
        ("id\tposition\n1\t0.5,1.5,2\n2\t3,4.25,5\n3\t1,1,1\n".to_owned(), '\t'),
        ("a,b\n1;2;3,4;5;6\nx;y;z,u;v;w\n".into(), ','),
        ("# a, b, c\nx;y\n1;2\n# d, e\n3;4\n".into(), ';'),
        (format!("id|text\n1|\"{prose}\"\n2|\"{prose}\"\n"), '|'),
        ("a;b\n".into(), ';'),
        ("a,b,c\n1,2,3\n4;5\n6,7,8\n9,10,11\n".into(), ','),
        ("price\n1.5\n2.25\n".into(), ','),
        ("time;value\n12:30:00;1,5\n13:00:00;2,5\n".into(), ';'),
    ];
    let sniff = |text: &str| Import::new(&Schema::default()).sniff(text.as_bytes()).unwrap().dialect.unwrap();
    cases.into_iter().for_each(|(text, delimiter)| assert_eq!(sniff(&text).delimiter, delimiter, "{text}"));
    assert_eq!(sniff("a,b\n\"say \\\"hi\\\"\",1\n\"x\",2\n").escape, Escape::Backslash);
}

#[test]
fn without_a_schema_titles_are_skipped_and_a_header_with_gaps_is_not() {
    let cases = [
        ("Staff,May\n\na,b,c,d\n1,2,3,4\n5,6,7,8\n", "a,b,c,d"),
        (",b,,d\n1,x,3,y\n5,x,7,y\n", ",b,,d"),
        ("Who,,Pay\ncode,name,net\n1,x,3\n", "code,name,net"),
        (",name\n0,Ann\n1,Bo\n", ",name"),
        ("name,city,\nAnn,Oslo,note\nBo,Rome,\n", "name,city,"),
        ("name\nLee\nSmith, J\nKim\n", "name"),
        ("Account;123\nPeriod;May\n\nDay;Text;Sum\n25.03.2024;a;-1,50\n26.03.2024;b;3,00\n", "Day,Text,Sum"),
        ("a,b\nx,y,z\nu,v,w\n", "a,b"),
        ("Staff\nMade in May\ncode,name\nA,Ann\nB,Bo\n", "code,name"),
    ];
    let mut given = Vec::new();
    Import::new(&Schema::default()).header(["a", "b"]).raw("1;2\n").unwrap().write_csv(&mut given).unwrap();
    assert_eq!(given, b"a,b\r\n1,2\r\n");
    for (file, header) in cases {
        assert_eq!(Import::new(&Schema::default()).raw(file).unwrap().header().unwrap().join(","), header);
    }
}

#[test]
fn large_file_is_loaded_whole() {
    let (file, bytes) = (tempfile::NamedTempFile::new().unwrap(), b"0123456".repeat(2_500_001));
    std::fs::write(&file, &bytes).unwrap();
    assert!(Import::new(&Schema::default()).read_file(&file).unwrap() == bytes);
}
