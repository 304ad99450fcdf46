//! The grammar `name__Type_argument`: each case of FeatureBase's importer, with rowplan's differences.

use rowplan::{Code, Import, MemoryStore, Mode, Plan, Result, Schema, Type};

use crate::database::{BLOG, Database};
use crate::values::read_under;

fn define(header: &str, rows: &str) -> Result<Plan> {
    let import = Import::new(&Schema::default()).entity("t").create_entity(true).mode(Mode::Insert).delimiter('\t');
    import.bytes("", format!("row\t{header}\n{rows}"))?.plan(&mut MemoryStore::new())
}

#[test]
fn headers_define_fields() {
    let cases = [
        ("city__String", "city: text"),
        ("city__sTRING", "city: text"),
        ("City__String", "City: text"),
        ("Home Town___town__String", "town: text"),
        ("a__b__Int", "a__b: integer"),
        ("a___b___c__Int", "c: integer"),
        ("a____Int", "a____Int: text"),
        ("_id__ID", "_id: integer"),
        ("city", "city: text"),
        ("city__Text", "city__Text: text"),
        ("city__String ", "city: text"),
        ("city__Strnig", "error"),
        ("__Ignore", "error"),
        ("skip__Ignore", ""),
        ("__RecordTime", "record_time: timestamp record_time=true"),
        ("n__Int__9", "n__Int__9: text"),
        ("n__Int_", "error"),
        ("n__Int_9_1", "n: integer"),
        ("c__String_t", "error"),
        ("c__String_T_YMD", "error"),
        ("c__String_F_YMD_48h", "c: text mutex=false quantum=YMD ttl=48h"),
        ("n__ForeignKey", "error"),
        ("n__ForeignKey_sales_teams", "n: text foreign_index=sales"),
        ("p__Decimal_x", "error"),
        ("w__Timestamp_s_Jan _2 2006", "error"),
        ("d__DateInt_2006-01-02_2024-01-01_C", "error"),
        ("d__DateInt_2006-01-02_2024-01-01_w", "error"),
        ("x__Float", "x: float"),
        ("x__Date", "x: date"),
        ("x__Uuid", "x: uuid"),
        ("x__SignedIntBoolKey", "x: integer type=SignedIntBoolKey"),
        ("x__LookupText", "x: text type=LookupText"),
    ];
    for (header, expected) in cases {
        let describe = |field: &rowplan::Field| {
            format!(
                "{}: {}{}",
                field.name,
                field.kind,
                field.metadata.iter().map(|(name, value)| format!(" {name}={value}")).collect::<String>()
            )
        };
        let found = match define(header, "") {
            Ok(plan) => plan.schema()["t"].fields.get(1).map(describe).unwrap_or_default(),
            Err(error) => Some("error".to_owned()).filter(|_| error.code() == Some(Code::InvalidHeader)).unwrap(),
        };
        assert_eq!(found, expected, "{header}");
    }
}

#[test]
fn cells_are_read_as_declared() {
    let cases: [(&str, &[&str], &str); 38] = [
        ("v__String", &[" Oslo "], "Oslo"),
        ("v__Int", &[" 42 ", "+7", "007"], "42 | 7 | 7"),
        ("v__Int", &["4.0", " "], "4 | ∅"),
        ("v__Int", &["1,000"], "ambiguous_number"),
        ("v__Int_-5_5", &["5", "6"], "5 | out_of_range"),
        ("v__Int_0_9_teams", &["99"], "99"),
        ("v__ID", &["18446744073709551615", "+1", "5"], "out_of_range | invalid_number | 5"),
        ("v__Bool", &["TRUE", " t ", "F"], "true | true | false"),
        ("v__Bool", &["yes", "2"], "true | invalid_boolean"),
        ("v__Bool", &["", "  "], "∅ | ∅"),
        ("v__Decimal_2", &["19.999", "-0.019"], "too_many_digits | too_many_digits"),
        ("v__Decimal_2", &[".5", "5.", "."], "0.5 | 5 | invalid_number"),
        ("v__Decimal_2", &["1e3", " 1.5"], "1000 | 1.5"),
        ("v__Decimal_2", &["1,5"], "1.5"),
        ("v__Decimal_2", &["99999999999999999"], "99999999999999999"),
        ("v__Decimal", &["7.9"], "too_many_digits"),
        ("v__StringArray", &["a, b", "[a,b]", "[\"a\",\"b\"]"], r#"["a","b"] | ["a","b"] | ["a","b"]"#),
        ("v__StringArray", &["a;b", "[a,b"], r#"["a;b"] | ["[a","b"]"#),
        ("v__IDArray", &["[3, 4]", "3,,4", "[]"], "[3,4] | invalid_value | []"),
        ("v__Timestamp", &["1970-01-02T01:00:00+01:00"], "1970-01-02T00:00:00Z"),
        ("v__Timestamp", &["2024-03-05", "1700000000", ""], "invalid_date | invalid_date | ∅"),
        ("v__Timestamp_ms", &["1970-01-01T00:00:01.2349Z"], "1970-01-01T00:00:01.234Z"),
        (
            "v__Timestamp_s_2006-01-02T15:04",
            &["1970-01-01T00:02", "1970-01-01T00:02:00"],
            "1970-01-01T00:02:00Z | invalid_date",
        ),
        ("v__Timestamp_s_02/01/2006", &["03/01/1970", "3/1/1970"], "1970-01-03T00:00:00Z | invalid_date"),
        ("v__Timestamp_s_2/1/06", &["3/1/68", "3/1/69"], "2068-01-03T00:00:00Z | 1969-01-03T00:00:00Z"),
        (
            "v__Timestamp_s_2006-01-02 15:04 MST",
            &["1970-01-01 00:00 PST", "1970-01-01 00:00 UTC"],
            "invalid_date | 1970-01-01T00:00:00Z",
        ),
        ("v__Timestamp_s_2006-01-02_2020-01-01", &["60", "2020-01-02"], "2020-01-01T00:01:00Z | invalid_number"),
        ("v__Timestamp_s_2006-01-02_1970-01-01_ms", &["2500"], "1970-01-01T00:00:02Z"),
        ("v__Timestamp_ns_2006-01-02_1970-01-01_ns", &["1700000000000000001"], "2023-11-14T22:13:20.000000001Z"),
        ("v__Timestamp_ns", &["2200-01-01T00:00:00Z"], "2200-01-01T00:00:00Z"),
        (
            "v__Timestamp_ms_Mon Jan 2 2006 3:04:05.000pm -0700",
            &["fri MAR 5 2024 12:07:09.120am +0130"],
            "2024-03-04T22:37:09.12Z",
        ),
        ("v__Timestamp_s_2006-002", &["2024-060"], "2024-02-29T00:00:00Z"),
        ("v__DateInt_2006-01-02", &["1970-01-02"], "86400"),
        ("v__DateInt_2006-01-02_2024-01-01_D", &["2024-03-01", "2023-12-31"], "60 | -1"),
        ("v__DateInt_2006-01-02_2024-01-01_C_168h", &["2024-01-20", "2023-12-30"], "2 | 0"),
        ("v__RecordTime_2006-01-02", &["0000-00-00"], "∅"),
        ("v__RecordTime_2006-01-02_2024-01-01_h", &["36"], "2024-01-02T12:00:00Z"),
        ("v__Date_01/02/2006", &["03/04/2024"], "2024-03-04"),
    ];
    for (header, cells, expected) in cases {
        let field = define(header, "").unwrap().schema()["t"].fields[1].clone();
        assert_eq!(read_under(header, field, ',', cells, |import| import), expected, "{header} {cells:?}");
    }
    assert_eq!(
        read_under("v__ID", rowplan::Field::new("v", Type::Text), ',', &["18446744073709551615"], |import| import),
        "18446744073709551615"
    );
    assert_eq!(
        read_under("v__Bool", rowplan::Field::new("v", Type::Date), ',', &["1"], |import| import),
        "invalid_header"
    );
}

#[test]
fn types_are_inferred_only_where_nothing_is_lost() {
    let cases = [
        ("1 -20", "integer"),
        ("007 12", "text"),
        ("+41 12", "text"),
        ("1.5 20 3.25", "decimal"),
        ("1.1 1.10", "text"),
        ("9.50 100", "decimal"),
        ("1,000,000 500", "decimal"),
        ("1,250 2,500", "text"),
        ("12345678901234567890123", "text"),
        ("true FALSE", "boolean"),
        ("NO NO", "text"),
        ("03/04/2024 25/04/2024", "date"),
        ("03/04/2024", "text"),
        ("2024-01-01T10:00 2024-01-02", "datetime"),
        ("2024-01-01T10:00Z", "timestamp"),
        ("2024-01-01T10:00:00.123456789Z", "text"),
        ("1.2.3 10.0.0.1", "text"),
    ];
    for (cells, kind) in cases {
        let plan = define("v", &cells.split(' ').map(|cell| format!("r\t{cell}\n")).collect::<String>()).unwrap();
        assert_eq!((plan.schema()["t"].fields[1].kind.kind(), plan.can_apply()), (kind, true), "{cells}");
    }
}

#[test]
fn new_table_is_part_of_the_write_and_refers_to_a_foreign_index() {
    let database = Database::new(BLOG);
    let import = database.import().entity("review").create_entity(true).key(["code"]);
    let plan =
        database.try_plan(&import, "code__String,by__ForeignKey_author,stars__Decimal_1\nR1,Omar,4.5\n").unwrap();
    assert!(plan.to_string().contains("+ table review (code text, by text, stars decimal; key code)"), "{plan}");
    assert_eq!(
        database.errors_with(&import, "code__String,by__ForeignKey_author\nR1,Nobody\n"),
        [(Code::UnknownReference, 2)]
    );
    let mut saved = Vec::new();
    plan.save(&mut saved).unwrap();
    assert_eq!(database.import().load_plan(&saved[..]).unwrap_err().code(), Some(Code::InvalidPlan));
    let loaded = database.import().create_entity(true).load_plan(&saved[..]).unwrap();
    database.sql("UPDATE author SET name = 'Gone' WHERE id = 2");
    assert_eq!(loaded.apply(&mut database.store()).unwrap_err().code(), Some(Code::Stale));
    assert_eq!(database.rows("SELECT name FROM sqlite_master WHERE name = 'review'"), "");
    database.sql("UPDATE author SET name = 'Omar' WHERE id = 2");
    loaded.apply(&mut database.store()).unwrap();
    assert_eq!(database.rows("SELECT * FROM review"), "R1|Omar|4.5");
}
