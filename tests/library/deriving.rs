//! Entities from structs, and structs from files and changes.

use jiff::civil::{Date, date};
use rowplan::{Code, Entity, Import, MemoryStore, Model, Schema};
use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Entity, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Role {
    Staff,
    TeamLead,
}

#[derive(Debug, PartialEq, Entity, Serialize, Deserialize)]
struct Address {
    city: String,
    zip: Option<String>,
}

#[derive(Debug, PartialEq, Entity, Serialize, Deserialize)]
#[rowplan(name = "people", key(given_name, born))]
#[serde(rename_all = "camelCase")]
struct Person {
    #[rowplan(label = "First name", alias = "Vorname", max_length = 10)]
    given_name: String,
    born: Option<Date>,
    #[rowplan(default = "staff")]
    role: Role,
    level: Option<u8>,
    skills: Vec<String>,
    address: Option<Address>,
    #[rowplan(skip)]
    #[serde(skip)]
    cache: (),
}

#[test]
fn upload_becomes_structs_and_structs_become_rows() {
    let people = Person::read_all(
        "",
        "Vorname;born;role;skills;address.city\nAnn;25.04.1990;Team Lead;sql, rust;Oslo\nBo;;;;\n",
    )
    .unwrap();
    let (skills, address) = (vec!["sql".into(), "rust".into()], Some(Address { city: "Oslo".into(), zip: None }));
    assert_eq!(
        people[0],
        Person {
            given_name: "Ann".into(),
            born: Some(date(1990, 4, 25)),
            role: Role::TeamLead,
            level: None,
            skills,
            address,
            cache: ()
        }
    );
    assert_eq!((&people[1].role, &people[1].address, people[1].skills.len()), (&Role::Staff, &None, 0));
    assert_eq!(Import::new(&Person::schema().unwrap()).structs(&people).unwrap().structs::<Person>().unwrap(), people);
    let problems = Person::read_all("", "First name,level\nAnn,256\nMaximiliane,1\n").unwrap_err().problems();
    assert_eq!(
        problems.errors().map(|problem| (problem.code, problem.row)).collect::<Vec<_>>(),
        [(Code::OutOfRange, Some(2)), (Code::OutOfRange, Some(3))]
    );
}

#[test]
fn decimals_documents_and_scattered_groups_fit_a_hosts_own_types() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Item {
        price: f64,
        address: Address,
        notes: Option<serde_json::Value>,
        sizes: Option<Vec<u8>>,
    }
    let fields = "{address.city: {type: text}, price: {type: decimal}, address.zip: {type: text}, notes: {type: json}, sizes: {type: list of integer}}";
    let schema = Schema::parse(&format!("version: 1\nentities: {{item: {{fields: {fields}}}}}")).unwrap();
    let upload =
        Import::new(&schema).bytes("", "address.city,price,address.zip,notes,sizes\nOslo,1.50,0150,{},\n").unwrap();
    let (address, notes) = (Address { city: "Oslo".into(), zip: Some("0150".into()) }, Some(serde_json::json!({})));
    assert_eq!(upload.structs::<Item>().unwrap(), [Item { price: 1.5, address, notes, sizes: None }]);
}

#[derive(Debug, PartialEq, Entity, Deserialize)]
struct Team {
    #[rowplan(key, generated)]
    id: i64,
    #[rowplan(key)]
    name: String,
    #[rowplan(references = "team")]
    parent_id: Option<i64>,
}

#[test]
fn receipts_and_records_read_as_structs() {
    let (schema, mut store) = (Schema::new([Team::entity()]).unwrap(), MemoryStore::new());
    let receipt = Import::new(&schema)
        .bytes("", "name,parent.name\nWeb,IT\nIT,\n")
        .unwrap()
        .plan(&mut store)
        .unwrap()
        .apply(&mut store)
        .unwrap();
    assert_eq!(
        receipt.changes().next().unwrap().read::<Team>().unwrap(),
        Team { id: 2, name: "Web".into(), parent_id: Some(1) }
    );
    assert_eq!(store.records(&schema["team"]).next().unwrap().read::<Team>().unwrap().name, "IT");
}

#[cfg(all(feature = "chrono", feature = "time", feature = "uuid", feature = "decimal"))]
#[test]
fn other_crates_types_are_fields() {
    #[derive(Entity, Deserialize)]
    struct Sale {
        day: chrono::NaiveDate,
        at: chrono::DateTime<chrono::Utc>,
        due: time::Date,
        token: uuid::Uuid,
        #[rowplan(scale = 2)]
        price: rust_decimal::Decimal,
    }
    let sale = Sale::read_all(
        "",
        format!("day;at;due;token;price\n25.4.2024;2024-04-25 10:00+02;1 May 2024;{};1.234,50\n", "0".repeat(32)),
    )
    .unwrap()
    .remove(0);
    assert_eq!(
        format!("{} {} {} {} {}", sale.day, sale.at, sale.due, sale.token.is_nil(), sale.price),
        "2024-04-25 2024-04-25 08:00:00 UTC 2024-05-01 true 1234.5"
    );
}
