//! The schema and the store that the fuzz targets import into.

use rowplan::{Import, MemoryStore, Schema};

const SCHEMA: &str = "
version: 1
entities:
  team:
    fields: {id: {type: integer, generated: by_default, required: true}, name: {type: text, required: true}}
    keys: [[id], [name]]
  item:
    fields:
      code: {type: text, required: true}
      count: {type: integer}
      price: {type: decimal, precision: 12, scale: 2}
      ratio: {type: float}
      day: {type: date}
      clock: {type: time}
      local: {type: datetime}
      instant: {type: timestamp}
      flag: {type: boolean}
      sizes: {type: list of decimal}
      document: {type: json}
    keys: [[code]]
    references: {team: {to: team}, parent: {to: item}}
    links: {teams: {to: team}}
";

/// An import into `item` and `team`, and a store with a few records of each.
pub fn setting() -> (Import, MemoryStore) {
    thread_local!(static SETTING: (Import, MemoryStore) = {
        let (import, mut store) = (Import::new(&Schema::parse(SCHEMA).unwrap()).all_entities().threads(false), MemoryStore::new());
        let upload = import.bytes("team.csv", "name\nRed\nBlue\n").unwrap();
        let upload = upload.and_bytes("item.csv", "code,count,team.name,teams.name\nA,1,Red,\"Red, Blue\"\nB,2,,\n").unwrap();
        upload.plan(&mut store).unwrap().apply(&mut store).unwrap();
        (import, store)
    });
    SETTING.with(Clone::clone)
}

/// Imports a file. A plan without errors must apply, and be undone.
pub fn import(bytes: &[u8], with: impl FnOnce(Import) -> Import) {
    let (import, mut store) = setting();
    let Ok(plan) = with(import).bytes("item.csv", bytes).and_then(|upload| upload.plan(&mut store)) else { return };
    plan.to_string();
    if plan.can_apply() {
        plan.apply(&mut store).unwrap().undo(&mut store).unwrap().apply(&mut store).unwrap();
    }
}
