//! Schemas from databases and from files.

use rowplan::{Case, Code, DefaultValue, Entity, Field, Generated, Schema, SchemaFile, Type};

use crate::database::{BLOG, Database, PEOPLE};

#[test]
fn sqlite_gives_types_defaults_and_keys() {
    let schema = Database::new(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, a VARCHAR(9) NOT NULL DEFAULT 'it''s', b NUMERIC(5,2) DEFAULT (-1.5), c DATETIME DEFAULT CURRENT_TIMESTAMP, d AS (a || b), e TEXT COLLATE NOCASE UNIQUE);
         CREATE UNIQUE INDEX folded ON t (b, lower(\"a\")); CREATE UNIQUE INDEX some ON t (a) WHERE b > 0; CREATE UNIQUE INDEX filled ON t (c) WHERE c IS NOT NULL;
         CREATE UNIQUE INDEX odd ON t (length(a)); CREATE VIEW v AS SELECT 1",
    )
    .schema;
    let [entity] = schema.entities() else { panic!("{schema:?}") };
    assert_eq!(
        entity.fields.iter().map(|field| field.kind.kind()).collect::<Vec<_>>(),
        ["integer", "text", "decimal", "datetime", "text", "text"]
    );
    assert_eq!(
        [1, 3].map(|field| entity.fields[field].default.clone()),
        [Some(DefaultValue::Value("it's".into())), Some(DefaultValue::Store)]
    );
    assert_eq!(
        [0, 4].map(|field| entity.fields[field].generated),
        [Some(Generated::ByDefault), Some(Generated::Computed)]
    );
    let keys: Vec<_> = entity.keys.iter().map(|key| (key.names.join(" "), key.cases[key.cases.len() - 1])).collect();
    assert_eq!(
        keys,
        [
            ("id".into(), Case::Exact),
            ("e".into(), Case::IgnoreAscii),
            ("b a".into(), Case::IgnoreAscii),
            ("c".into(), Case::Exact)
        ]
    );
}

#[test]
fn printed_schema_reads_back_as_itself() {
    for schema in [PEOPLE, BLOG].map(|sql| Database::new(sql).schema) {
        for text in [schema.to_yaml(), schema.to_json()] {
            assert_eq!(Schema::parse(&text).unwrap().to_yaml(), schema.to_yaml());
            assert_eq!(schema.refine(SchemaFile::parse(&text).unwrap()).unwrap().to_yaml(), schema.to_yaml());
        }
    }
}

#[test]
fn errors_in_a_schema_file_point_at_the_line() {
    let cases = [
        ("  people:\n    fields:\n      nmae: {label: Name}", "line 5"),
        ("  people:\n    fields:\n      pay: {type: money}", "line 5"),
        ("  people:\n    lable: Staff", "line 4"),
        ("  people:\n    keys: [[cod]]", "line 4"),
        ("  persons:\n    label: Staff", "line 4"),
    ];
    for (entities, place) in cases {
        let error = SchemaFile::parse(&format!("version: 1\nentities:\n{entities}"))
            .and_then(|file| Database::new(PEOPLE).schema.refine(file))
            .unwrap_err();
        assert!(error.code() == Some(Code::InvalidSchema) && error.to_string().contains(place), "{error}");
    }
    assert!(Schema::parse("version: 2\nentities: {}").unwrap_err().to_string().contains("version 2"));
}

#[test]
fn labels_aliases_groups_and_read_only_fields_bind() {
    let mut database = Database::new(
        "CREATE TABLE site (code TEXT PRIMARY KEY, address_city TEXT, address_zip TEXT, rank INTEGER); INSERT INTO site VALUES ('S', 'Oslo', '0150', 1)",
    );
    let address = [Field::new("city", Type::Text).alias("Town"), Field::new("zip", Type::Text)];
    let site = Entity::new("site")
        .field(Field::new("code", Type::Text).label("Site no."))
        .group("address", address)
        .field(Field::new("rank", Type::Integer).read_only());
    database.schema = Schema::new([site.key(["code"])]).unwrap();
    for (file, stored) in [
        ("Site no.,town,rank\nS,Bergen,9\n", "S|Bergen|0150|1"),
        ("code,Address.Zip\nS,\n", "S|Bergen|∅|1"),
        (",Address,\ncode,City,Zip\nS,Bodø,8000\n", "S|Bodø|8000|1"),
    ] {
        database.run(file);
        assert_eq!(database.rows("SELECT * FROM site"), stored);
    }
}

#[test]
fn entity_is_found_from_the_headers_only_where_one_fits() {
    let database = Database::new(BLOG);
    assert_eq!(database.plan("slug,title\nx,y\n").changes().next().unwrap().entity().name, "post");
    assert_eq!(database.errors("name\nx\n"), [(Code::AmbiguousEntity, 0)]);
    assert_eq!(
        database.import().bytes("Tag (2).csv", "name\nx\n").unwrap().preview(0).unwrap().tables[0].entity,
        "tag"
    );
}
