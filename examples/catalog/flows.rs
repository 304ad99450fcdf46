//! Flows as rows to import.

use rowplan::Import;
use rusqlite::Connection;
use serde_json::{Value, json};

#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub system: String,
    pub schema: Option<String>,
    pub name: String,
}

impl Table {
    pub fn new(system: &str, schema: &str, name: &str) -> Self {
        Self { system: system.into(), schema: Some(schema.into()), name: name.into() }
    }

    /// The names of its fields in the catalogue, in order.
    pub fn fields(&self, catalog: &Connection) -> rusqlite::Result<Vec<String>> {
        let query = "SELECT f.name FROM physicalField f JOIN physicalEntity t ON t.id = physicalEntityId JOIN system s ON s.id = systemId
            WHERE (s.name, t.schema, t.name) IS (?, ?, ?) ORDER BY position";
        catalog.prepare(query)?.query_map((&self.system, &self.schema, &self.name), |row| row.get(0))?.collect()
    }
}

/// A flow between two fields. Nested objects are header paths.
pub fn flow(from: (&Table, &str), to: (&Table, &str)) -> Value {
    let mut flow = json!({"name": format!("{}.{} → {}.{}", from.0.name, from.1, to.0.name, to.1)});
    for (side, (table, field)) in [("from", from), ("to", to)] {
        flow[format!("{side}System")] = json!({"name": table.system});
        flow[format!("{side}PhysicalEntity")] = json!({"schema": table.schema, "name": table.name});
        flow[format!("{side}PhysicalField")] = json!({"name": field});
    }
    flow
}

/// Binds the aliases that a query may give, such as `from_system_name` and `to_field_uuid`.
pub fn with_aliases(mut import: Import) -> Import {
    for side in ["from", "to"] {
        import = import.map(format!("{side}_system_name"), format!("{side}System.name"));
        import = import.map(format!("{side}_table_schema"), format!("{side}PhysicalEntity.schema"));
        for (part, reference) in [("table", "PhysicalEntity"), ("field", "PhysicalField")] {
            for key in ["name", "uuid"] {
                import = import.map(format!("{side}_{part}_{key}"), format!("{side}{reference}.{key}"));
            }
        }
    }
    import
}

pub enum LinkBy<'a> {
    Position,
    Name,
    Hand(&'a [(&'a str, &'a str)]),
}

/// A flow for each pair of fields of two tables.
pub fn link(catalog: &Connection, from: &Table, to: &Table, linking: &LinkBy<'_>) -> rusqlite::Result<Vec<Value>> {
    let (ours, theirs) = (from.fields(catalog)?, to.fields(catalog)?);
    let pairs: Vec<(&str, &str)> = match linking {
        LinkBy::Position => ours.iter().zip(&theirs).map(|(ours, theirs)| (&**ours, &**theirs)).collect(),
        LinkBy::Name => ours
            .iter()
            .filter_map(|own| Some((&**own, &**theirs.iter().find(|other| other.eq_ignore_ascii_case(own))?)))
            .collect(),
        LinkBy::Hand(pairs) => pairs.to_vec(),
    };
    Ok(pairs.into_iter().map(|(ours, theirs)| flow((from, ours), (to, theirs))).collect())
}
