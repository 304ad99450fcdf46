//! Scopes and policies: a tenant's file can reach nothing of another's.

use rowplan::{Action, Code, Export, Import, Policy};

use crate::database::{BLOG, Database, counts};

const TENANTS: &str = "
CREATE TABLE team (id INTEGER PRIMARY KEY, tenant INTEGER NOT NULL, name TEXT NOT NULL, UNIQUE (tenant, name));
CREATE TABLE desk (id INTEGER PRIMARY KEY, team_id INTEGER NOT NULL REFERENCES team, label TEXT UNIQUE);
CREATE TABLE member (id INTEGER PRIMARY KEY, tenant INTEGER NOT NULL, code TEXT NOT NULL, role TEXT NOT NULL DEFAULT 'user', secret TEXT,
  team_id INTEGER REFERENCES team, desk_id INTEGER REFERENCES desk, UNIQUE (tenant, code));
INSERT INTO team VALUES (1, 1, 'Skunkworks'), (2, 2, 'Sales');
INSERT INTO desk VALUES (1, 1, 'Window');
INSERT INTO member VALUES (1, 1, 'THEIRS', 'admin', 's1', 1, 1), (2, 2, 'OURS', 'user', 's2', 2, NULL);";

fn second(database: &Database) -> Import {
    Import::new(&database.schema).entity("member").scope("tenant", 2)
}

#[test]
fn no_row_reaches_another_tenant_and_no_message_shows_one() {
    let database = Database::new(TENANTS);
    let cases = [
        ("tenant,code\n1,THEIRS\n", Code::OutOfScope),
        ("id,code\n1,X\n", Code::KeyTaken),
        ("code,team.name\nOURS,Skunkwork\n", Code::UnknownReference),
        ("code,team.id\nOURS,1\n", Code::UnknownReference),
        ("code,team.tenant,team.name\nOURS,1,Skunkworks\n", Code::UnknownReference),
        ("code,team_id\nOURS,1\n", Code::UnknownReference),
        ("code,desk.label\nOURS,Window\n", Code::NotAllowed),
        ("code,desk_id\nOURS,1\n", Code::UnknownReference),
    ];
    for (file, code) in cases {
        assert_eq!(
            database.errors_with(&second(&database), file).iter().map(|error| error.0).collect::<Vec<_>>().last(),
            Some(&code),
            "{file}"
        );
        let shown =
            database.try_plan(&second(&database), file).map_or_else(|error| error.to_string(), |plan| plan.to_string());
        assert!(
            ["Skunkworks", "THEIRS", "admin"].iter().all(|word| file.contains(word) || !shown.contains(word)),
            "{shown}"
        );
    }
    assert!(database.try_plan(&second(&database), cases[0].0).unwrap().to_string().contains("tenant = 2"));
    assert_eq!(counts(&database.try_plan(&second(&database), "id,_DELETE\n1,true\n").unwrap()), [0, 0, 0, 1]);
    assert_eq!(
        database.errors_with(&database.import().scope("tenant", 2), "desk.label\nWindow\n"),
        [(Code::NotAllowed, 0)]
    );
    assert_eq!(database.errors_with(&Import::new(&database.schema), "member.id\n1\n"), [(Code::InvalidOption, 0)]);
    assert_eq!(
        Export::new(&database.schema, "desk")
            .scope("tenant", 2)
            .write(&mut database.store(), Vec::new())
            .unwrap_err()
            .code(),
        Some(Code::NotAllowed)
    );
}

#[test]
fn policy_closes_fields_and_actions() {
    let database = Database::new(TENANTS);
    let veto = |change: &rowplan::Change<'_>| {
        if change.name() == "ROOT" { Err("that code is reserved".to_owned()) } else { Ok(()) }
    };
    let policy =
        Policy::new().close("member", "role").hide("member", "secret").forbid("member", Action::Delete).veto(veto);
    let import = second(&database).policy(policy.clone());
    let refused = |rows: &[u32]| rows.iter().map(|&row| (Code::NotAllowed, row)).collect::<Vec<_>>();
    assert_eq!(
        database.errors_with(&import, "code,role,_DELETE\nOURS,admin,\nA,user,\nB,admin,\nROOT,,\n"),
        refused(&[2, 4, 5])
    );
    assert_eq!(database.errors_with(&import, "code,role,_DELETE\nOURS,user,true\n"), refused(&[2]));
    assert_eq!(database.errors_with(&import, "code,secret\nOURS,s2\n"), refused(&[0]));
    assert_eq!(
        database.errors_with(
            &second(&database).policy(Policy::new().open_only("member", ["code"])),
            "code,team.name\nA,Sales\nB,\n"
        ),
        refused(&[2])
    );
    assert_eq!(
        database.errors_with(&import.clone().policy(Policy::new().close("member", "rol")), "code\nA\n"),
        [(Code::InvalidOption, 0)]
    );

    let deletion = database
        .try_plan(&second(&database).policy(Policy::new().hide("member", "secret")), "code,_DELETE\nOURS,true\n")
        .unwrap();
    let mut file = Vec::new();
    Export::new(&database.schema, "member")
        .scope("tenant", 2)
        .policy(policy)
        .write(&mut database.store(), &mut file)
        .unwrap();
    for shown in [
        deletion.to_string(),
        serde_json::to_string(&deletion.changes().collect::<Vec<_>>()).unwrap(),
        String::from_utf8(file).unwrap(),
    ] {
        assert!(shown.contains("OURS") && !shown.contains("s2") && !shown.contains("THEIRS"), "{shown}");
    }
}

#[test]
fn saved_plans_and_receipts_are_held_to_the_guard_of_whoever_loads_them() {
    let (database, mut saved) = (Database::new(TENANTS), Vec::new());
    let mut refusal = |made: Import, file: &str, loader: Import| {
        saved.clear();
        database.try_plan(&made, file).unwrap().save(&mut saved).unwrap();
        loader.load_plan(&saved[..]).and_then(|plan| plan.apply(&mut database.store())).unwrap_err().code().unwrap()
    };
    let (all, ours) = (database.import(), second(&database));
    assert_eq!(refusal(all.clone(), "member.id,member.role\n1,user\n", ours.clone()), Code::Stale);
    assert_eq!(refusal(all.clone(), "member.tenant,member.code\n1,NEW\n", ours.clone()), Code::OutOfScope);
    assert_eq!(refusal(all.clone(), "member.id,member.team_id\n2,1\n", ours.clone()), Code::Stale);
    assert_eq!(refusal(all.clone(), "team.tenant,team.name\n2,New\n", ours.clone()), Code::NotAllowed);
    assert_eq!(refusal(all.clone().scope("tenant", 1), "member.code\nNEW\n", ours.clone()), Code::OutOfScope);
    assert_eq!(
        refusal(ours.clone(), "code,role\nOURS,admin\n", ours.clone().policy(Policy::new().close("member", "role"))),
        Code::NotAllowed
    );
    saved.clear();
    database.run("member.id,member.role\n1,user\n").save(&mut saved).unwrap();
    assert!(!ours.load_receipt(&saved[..]).unwrap().undo(&mut database.store()).unwrap().can_apply());
}

#[test]
fn table_of_tenants_shows_only_the_scopes_own() {
    let sql = "CREATE TABLE tenant (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
         CREATE TABLE task (id INTEGER PRIMARY KEY, tenant_id INTEGER NOT NULL REFERENCES tenant, code TEXT NOT NULL, UNIQUE (tenant_id, code));
         INSERT INTO tenant VALUES (1, 'Acme'), (2, 'Globex Corp')";
    let database = Database::new(sql);
    let import = Import::new(&database.schema).entity("task").scope("tenant_id", 1);
    assert!(!database.try_plan(&import, "code,tenant.name\nZ,Globex Cor\n").unwrap().to_string().contains("Corp"));
    assert_eq!(database.errors_with(&import, "code,tenant.name\nZ,Globex Corp\n"), [(Code::UnknownReference, 2)]);
    database.run_with(&import, "code,tenant.name\nZ,Acme\n");
    database.run_with(&import, "code\nY\n");
    let partners = Database::new(&format!("{sql}; ALTER TABLE task ADD partner_id INTEGER REFERENCES tenant"));
    let with_partner = Import::new(&partners.schema).entity("task").scope("tenant_id", 1);
    assert_eq!(partners.errors_with(&with_partner, "code,partner.name\nZ,Globex Corp\n"), []);
    assert_eq!(database.rows("SELECT tenant_id FROM task"), "1 1");
    assert_eq!(
        database.errors_with(&database.import().scope("tenant_id", 1), "tenant.name\nNew\n"),
        [(Code::NotAllowed, 0)]
    );
}

#[test]
fn saved_plan_cannot_move_a_record_out_of_scope() {
    let (database, mut saved) = (Database::new(TENANTS), Vec::new());
    let plan = database.try_plan(&database.import().allow_rekey(true), "member.id,member.tenant\n2,1\n").unwrap();
    plan.save(&mut saved).unwrap();
    let refusal = second(&database).load_plan(&saved[..]).unwrap().apply(&mut database.store()).unwrap_err();
    assert!(refusal.code() == Some(Code::OutOfScope) && refusal.to_string().contains("tenant = 2"), "{refusal}");
}

#[test]
fn closing_one_link_leaves_the_other_open() {
    let database = Database::new(&format!(
        "{BLOG} CREATE TABLE post_readers (post_id INTEGER NOT NULL REFERENCES post, author_id INTEGER NOT NULL REFERENCES author,
           PRIMARY KEY (post_id, author_id))"
    ));
    let files = ["post.slug,post.readers\nhello,Omar\n", "post.slug,post.tags\nhello,rust\n"];
    for (link, refused) in [("readers", [true, false]), ("tags", [false, true])] {
        let import = database.import().policy(Policy::new().close("post", link));
        assert_eq!(files.map(|file| !database.errors_with(&import, file).is_empty()), refused);
    }
}

#[test]
fn key_of_nothing_but_the_scope_is_no_match_for_a_blank_row() {
    let database = Database::new(
        "CREATE TABLE t (tenant INTEGER NOT NULL, code TEXT, email TEXT, note TEXT, UNIQUE (tenant, code), UNIQUE (tenant, email));
         INSERT INTO t VALUES (1, NULL, 'a', 'old'), (1, NULL, 'b', 'old')",
    );
    database.run_with(&database.import().scope("tenant", 1), "code,email,note\n,b,new\n");
    assert_eq!(database.rows("SELECT note FROM t ORDER BY email"), "old new");
}
