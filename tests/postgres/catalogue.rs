//! PostgreSQL's own types and features.

use rowplan::{Case, Code, Comparison, Export, Generated, Mode, PostgresStore};

use crate::Database;

#[tokio::test]
async fn types_keys_and_defaults_come_from_the_catalogue() {
    let database = Database::new(
        "types",
        "CREATE EXTENSION citext; CREATE SCHEMA hr; CREATE TYPE mood AS ENUM ('calm', 'wild'); CREATE DOMAIN short AS varchar(3);
         CREATE TABLE hr.t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, mail citext UNIQUE, \"Nick\" text, mood mood DEFAULT 'calm', moods mood[],
           sizes numeric(30,10)[], big numeric, tiny smallint, ratio real, tag short, fixed char(4), doc json, net inet, span interval,
           made timestamptz(0) DEFAULT now(), twice int GENERATED ALWAYS AS (tiny * 2) STORED);
         CREATE UNIQUE INDEX ON hr.t (lower(\"Nick\")); CREATE UNIQUE INDEX ON hr.t (tiny) WHERE ratio > 0",
    )
    .await;
    let entity = &database.schema["hr.t"];
    assert_eq!(
        entity.keys.iter().map(|key| (key.names[0].as_str(), key.cases[0])).collect::<Vec<_>>(),
        [("id", Case::Exact), ("mail", Case::Ignore), ("Nick", Case::Ignore)]
    );
    assert_eq!(
        [0, 15].map(|field| entity.fields[field].generated),
        [Some(Generated::Always), Some(Generated::Computed)]
    );
    let header = "mail,Nick,moods,sizes,big,tiny,ratio,tag,fixed,doc,net,span\n";
    let file = format!(
        "{header}A@x.org,Ann,\"wild, calm\",\"[1.5, 12345678901234567890.0000000001]\",0.000000000000000000001234,7,0.1,abc,ab,\"{{\"\"a\"\": 1}}\",10.0.0.1,1 day\n"
    );
    let receipt = database.run(&file).await.unwrap();
    assert_eq!(
        ["id", "mood", "twice"].map(|name| receipt.changes().next().unwrap().get(name).unwrap().to_string()),
        ["1", "calm", "14"]
    );
    for again in [file.replace("A@x", "a@X"), file.replace("A@x.org,Ann", ",ANN").replace("mail,", "other,")] {
        assert_eq!(
            database.plan(database.import().matching(rowplan::Matching::Lookup), &again).await.counts().unchanged,
            1,
            "{again}"
        );
    }
    let plan = database
        .plan(
            database.import(),
            "id,mail,mood,tiny,tag,made\n9,b,,,,\n,c,glum,,,\n,d,,40000,,\n,e,,,abcd,\n,f,,,,2024-01-01 10:00:00.5\n",
        )
        .await;
    let codes: Vec<_> = plan.problems().errors().map(|problem| problem.code).collect();
    assert_eq!(
        codes,
        [Code::GeneratedValue, Code::InvalidChoice, Code::OutOfRange, Code::OutOfRange, Code::TooManyDigits]
    );
    let before = database.rows("hr.t").await;
    database.undo(&database.run("mail,_DELETE\na@x.org,true\n").await.unwrap()).await;
    assert_eq!(database.rows("hr.t").await, before);
}

#[tokio::test]
async fn money_is_a_decimal_and_intervals_compare_as_such() {
    let database = Database::new("money", "CREATE TABLE t (id int PRIMARY KEY, price money, wait interval)").await;
    database.run("id;price;wait\n1;9;4 days\n2;12,50;10 days\n3;100;5 days\n").await.unwrap();
    assert_eq!(database.rows("(SELECT id, price::numeric FROM t)").await, "(1,9.00) (2,12.50) (3,100.00)");
    assert_eq!(database.plan(database.import(), "id,price\n2,12.5\n").await.counts().unchanged, 1);
    assert!(!database.plan(database.import(), "id,price\n2,12.345\n").await.can_apply());
    for (field, least, expected) in [("price", "10", "t.id\n2\n3\n"), ("wait", "5 days", "t.id\n3\n2\n")] {
        let export = Export::new(&database.schema, "t").columns(["id"]).filter(field, Comparison::AtLeast, least);
        let mut file = Vec::new();
        export
            .sort([field])
            .write_async(&mut PostgresStore::tokio_postgres(&database.client), &mut file)
            .await
            .unwrap();
        assert_eq!(String::from_utf8_lossy(&file[3..]).replace('\r', ""), expected);
    }
}

#[tokio::test]
async fn sequence_moves_past_given_ids() {
    let database = Database::new("sequence", "CREATE TABLE t (id serial PRIMARY KEY, name text UNIQUE)").await;
    database.run("id,name\n,a\n50,b\n").await.unwrap();
    database.client.batch_execute("INSERT INTO t (name) VALUES ('c')").await.unwrap();
    assert_eq!(database.rows("t").await, "(50,b) (51,a) (52,c)");
}

#[tokio::test]
async fn refusal_names_its_row_and_leaves_the_hosts_transaction_usable() {
    let database =
        Database::new("refusal", "CREATE TABLE t (code text PRIMARY KEY, n int CHECK (n <> 777), note text)").await;
    let file = |shift: i32| {
        (0..1000).fold("code,n\n".to_owned(), |file, number| file + &format!("c{number},{}\n", number + shift))
    };
    for (shift, row) in [(0, Some(779)), (1000, None), (1, Some(778))] {
        database.client.batch_execute("BEGIN").await.unwrap();
        assert_eq!(
            database.run(&file(shift)).await.err().map(|error| error.problems().errors().next().unwrap().row.unwrap()),
            row
        );
        database.client.batch_execute("SELECT 1; COMMIT").await.unwrap();
    }
    assert_eq!(database.run("code,note\nx\0y,a\n").await.unwrap_err().code(), Some(Code::StoreRefused));
    assert_eq!(database.rows("(SELECT min(n), count(*) FROM t)").await, "(1000,1000)");
}

#[tokio::test]
async fn works_under_row_level_security() {
    let database = Database::new(
        "policies",
        "DO $$ BEGIN CREATE ROLE rowplan_tenant; EXCEPTION WHEN duplicate_object THEN END $$;
         CREATE TABLE land (code text PRIMARY KEY); CREATE TABLE t (code text PRIMARY KEY, tenant int NOT NULL, land text REFERENCES land);
         INSERT INTO land VALUES ('NO'); INSERT INTO t VALUES ('theirs', 1, NULL), ('ours', 2, NULL);
         ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON t USING (tenant = 2);
         GRANT ALL ON t TO rowplan_tenant; GRANT SELECT ON land TO rowplan_tenant; SET ROLE rowplan_tenant",
    )
    .await;
    database
        .apply(&database.plan(database.import().entity("t").prune(true), "code,tenant,land\nnew,2,NO\n").await)
        .await
        .unwrap();
    assert_eq!(
        database.run("t.code,t.tenant\na,2\nb,1\n").await.unwrap_err().problems().errors().next().unwrap().row,
        Some(3)
    );
    database.client.batch_execute("RESET ROLE").await.unwrap();
    assert_eq!(database.rows("t").await, "(new,2,NO) (theirs,1,)");
}

#[tokio::test]
async fn keyless_partitions_history_and_source_queries() {
    let database = Database::new(
        "keyless",
        "CREATE TABLE t (n int, amount numeric, since timestamp, until timestamp) PARTITION BY LIST (n);
         CREATE TABLE one PARTITION OF t FOR VALUES IN (1); CREATE TABLE rest PARTITION OF t DEFAULT;
         INSERT INTO t VALUES (1, 1.5, '2020-01-01', '2021-01-01'), (2, NULL, '2021-01-01', NULL), (2, NULL, '2021-01-01', NULL); SET TimeZone = 'Asia/Tokyo'",
    )
    .await;
    let (before, mut store, mut past) =
        (database.rows("t").await, PostgresStore::tokio_postgres(&database.client), Vec::new());
    database
        .undo(&database.apply(&database.plan(database.import().mode(Mode::Replace), "n\n3\n").await).await.unwrap())
        .await;
    assert_eq!(database.rows("t").await, before);
    let history = rowplan::History { table: "t".into(), valid_from: "since".into(), valid_to: "until".into() };
    let schema = database.schema.edit("t", |entity| entity.history(history)).unwrap();
    Export::new(&schema, "t")
        .columns(["n"])
        .as_of("2020-12-31T23:00Z".parse().unwrap())
        .write_async(&mut store, &mut past)
        .await
        .unwrap();
    assert!(past.ends_with(b"t.n\r\n1\r\n"));
    assert_eq!(store.select("SELECT n, amount FROM one;").await.unwrap(), b"[{\"n\":1,\"amount\":1.5}]");
    database.client.batch_execute("CREATE SEQUENCE s").await.unwrap();
    assert!(store.select("SELECT nextval('s')").await.unwrap_err().to_string().contains("read-only"));
}

#[tokio::test]
async fn values_that_no_type_holds_are_restored_exactly() {
    let database = Database::new(
        "odd_values",
        "CREATE TABLE t (id int PRIMARY KEY, day date, at timestamptz, words text[], n numeric);
         INSERT INTO t VALUES (1, '0044-03-15 BC', '0044-03-15 12:00Z BC', '{{a,b},{c,d}}', 'NaN'), (2, '-infinity', 'infinity', '[0:1]={a,b}', 1),
           (3, '9999-12-31', NULL, NULL, 0), (4, '0001-01-01', NULL, NULL, 0)",
    )
    .await;
    let (before, mut saved) = (database.rows("t").await, Vec::new());
    assert_eq!(
        database
            .plan(database.import(), "id,day,at\n2,-infinity,infinity\n3,9999-12-31,\n4,0001-01-01,\n")
            .await
            .counts()
            .unchanged,
        3
    );
    database.run("id,_DELETE\n1,true\n2,true\n").await.unwrap().save(&mut saved).unwrap();
    database.undo(&database.import().load_receipt(&saved[..]).unwrap()).await;
    assert_eq!(database.rows("t").await, before);
}
