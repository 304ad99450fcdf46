//! What SQLite says of its tables.

use rowplan_model::{Case, Entity, Field, Generated, Key, StoreError, StoreResult, Type};
use rusqlite::{Connection, Params, Row};

use super::JOURNAL;
use crate::sql::{self, ForeignKey};

pub(super) struct Column {
    pub name: String,
    declared: String,
    not_null: bool,
    default: Option<String>,
    /// Its position in the primary key, from 1; else 0.
    key_position: u32,
    is_computed: bool,
}

pub(super) struct Index {
    /// Each column, or an expression's text, with its collation.
    pub terms: Vec<(String, Case)>,
    pub is_unique: bool,
    pub predicate: Option<String>,
}

pub(super) struct Table {
    pub columns: Vec<Column>,
    /// The primary key first.
    pub indexes: Vec<Index>,
    /// A name by which the rowid can be read, unless the table has none.
    pub rowid: Option<&'static str>,
    /// The column that is the rowid.
    pub id_column: Option<String>,
    /// Whether a record can be stored otherwise than it was written.
    pub alters_records: bool,
    /// Whether the table has a rule for conflicts, which could replace a record or drop a write.
    pub resolves_conflicts: bool,
    pub has_sequence: bool,
}

fn all<T>(
    connection: &Connection,
    sql: &str,
    parameters: impl Params,
    read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
) -> StoreResult<Vec<T>> {
    Ok(connection.prepare_cached(sql)?.query_map(parameters, read)?.collect::<Result<_, _>>()?)
}

impl Table {
    pub fn read(connection: &Connection, namespace: Option<&str>, name: &str) -> StoreResult<Self> {
        let found = "SELECT schema, wr FROM pragma_table_list(?1) WHERE ?2 IS NULL OR schema = ?2 ORDER BY schema <> 'temp', schema <> 'main'";
        let found: Vec<(String, bool)> = all(connection, found, (name, namespace), |row| row.try_into())?;
        let (namespace, is_without_rowid) =
            found.first().ok_or_else(|| StoreError::new(format!("there is no table \"{name}\"")))?;
        let columns = all(
            connection,
            "SELECT name, type, \"notnull\", dflt_value, pk, hidden FROM pragma_table_xinfo(?, ?) WHERE hidden <> 1",
            (name, namespace),
            |row| {
                let (name, declared, not_null, default, key_position, hidden): (_, String, _, _, _, u8) =
                    row.try_into()?;
                Ok(Column {
                    name,
                    declared: declared.to_ascii_uppercase(),
                    not_null,
                    default,
                    key_position,
                    is_computed: hidden > 1,
                })
            },
        )?;
        let texts = format!(
            "SELECT type, name, coalesce(sql, '') FROM {}.sqlite_master WHERE tbl_name = ? COLLATE NOCASE",
            sql::quote(namespace)
        );
        let texts: Vec<(String, String, String)> = all(connection, &texts, [name], |row| row.try_into())?;
        let says = |word: &str| {
            texts.iter().any(|(kind, _, text)| kind == "table" && text.to_ascii_uppercase().contains(word))
        };
        let listed =
            "SELECT name, \"unique\", origin = 'pk' FROM pragma_index_list(?, ?) ORDER BY origin <> 'pk', seq DESC";
        let listed: Vec<(String, bool, bool)> = all(connection, listed, (name, namespace), |row| row.try_into())?;
        let mut indexes = Vec::new();
        let id_column = columns
            .iter()
            .find(|column| column.key_position > 0 && !listed.iter().any(|index| index.2))
            .map(|column| column.name.clone());
        indexes.extend(id_column.clone().map(|column| Index {
            terms: vec![(column, Case::Exact)],
            is_unique: true,
            predicate: None,
        }));
        for (index, is_unique, _) in listed {
            let (written, predicate) =
                split_index(texts.iter().find(|text| text.0 == "index" && text.1 == index).map_or("", |text| &text.2));
            let terms = all(
                connection,
                "SELECT seqno, name, coll FROM pragma_index_xinfo(?, ?) WHERE key",
                (&index, namespace),
                |row| {
                    let (position, column, collation): (u32, Option<String>, String) = row.try_into()?;
                    let case = if collation.eq_ignore_ascii_case("nocase") { Case::IgnoreAscii } else { Case::Exact };
                    Ok((
                        column
                            .unwrap_or_else(|| written.get(position as usize).copied().unwrap_or_default().to_owned()),
                        case,
                    ))
                },
            )?;
            indexes.push(Index { terms, is_unique, predicate: predicate.map(str::to_owned) });
        }
        let is_free =
            |alias: &&str| !is_without_rowid && !columns.iter().any(|column| column.name.eq_ignore_ascii_case(alias));
        Ok(Self {
            rowid: ["rowid", "_rowid_", "oid"].into_iter().find(is_free),
            alters_records: texts.iter().any(|text| text.0 == "trigger")
                || columns.iter().any(|column| column.is_computed),
            resolves_conflicts: says("CONFLICT"),
            has_sequence: says("AUTOINCREMENT"),
            columns,
            indexes,
            id_column,
        })
    }

    /// Whether the column turns text that looks like a number into one.
    pub fn makes_numbers(&self, column: &str) -> bool {
        let keeps_text = |declared: &str| {
            declared.is_empty()
                || declared == "ANY"
                || (!declared.contains("INT")
                    && ["CHAR", "CLOB", "TEXT", "BLOB"].iter().any(|word| declared.contains(word)))
        };
        self.columns.iter().any(|own| own.name.eq_ignore_ascii_case(column) && !keeps_text(&own.declared))
    }

    /// Whether the column can hold a number where its field is text.
    pub fn may_hold_numbers(&self, column: &str) -> bool {
        self.makes_numbers(column)
            || self
                .columns
                .iter()
                .any(|own| own.name.eq_ignore_ascii_case(column) && matches!(own.declared.as_str(), "" | "ANY"))
    }
}

/// The terms of a `CREATE INDEX` statement, and its condition.
fn split_index(sql: &str) -> (Vec<&str>, Option<&str>) {
    let (mut terms, mut depth, mut start, mut quote) = (Vec::new(), 0, 0, None);
    for (at, letter) in sql.char_indices() {
        match (letter, quote) {
            ('"' | '\'' | '`', None) => quote = Some(letter),
            (_, Some(open)) => quote = Some(open).filter(|&open| open != letter),
            ('(', _) => (depth, start) = (depth + 1, if depth == 0 { at + 1 } else { start }),
            (',', _) if depth == 1 => terms.push(&sql[std::mem::replace(&mut start, at + 1)..at]),
            (')', _) if depth == 1 => {
                terms.push(&sql[start..at]);
                return (terms, sql[at + 1..].trim().get("WHERE".len()..));
            }
            (')', _) => depth -= 1,
            _ => {}
        }
    }
    (terms, None)
}

fn kind_of(declared: &str) -> Type {
    let name = declared.split('(').next().unwrap_or_default().trim();
    let has = |word: &str| name.contains(word);
    match name {
        _ if let Some(item) = name.strip_suffix("[]").or(name.strip_suffix("_ARRAY")) => Type::list(kind_of(item)),
        "BOOL" | "BOOLEAN" => Type::Boolean,
        "DATE" => Type::Date,
        "TIME" => Type::Time,
        "DATETIME" => Type::DateTime,
        "UUID" | "GUID" => Type::Uuid,
        "JSON" | "JSON_TEXT" => Type::Json,
        "NUMERIC" | "NUMBER" | "MONEY" => Type::Decimal,
        _ if has("TIMESTAMP") => Type::Timestamp,
        _ if has("DECIMAL") => Type::Decimal,
        _ if has("INT") && !has("POINT") && !has("INTERVAL") => Type::Integer,
        _ if has("REAL") || has("FLOA") || has("DOUB") => Type::Float,
        _ if has("BLOB") || name == "JSONB" => Type::Bytes,
        _ => Type::Text,
    }
}

/// The type to declare a new column with, which [`kind_of`] reads back.
pub(super) fn declared_type(field: &Field, entity: &Entity) -> String {
    let is_whole_key = entity.keys.first().is_some_and(|key| key.names == [field.name.clone()]);
    let name = |kind: &Type| {
        if *kind == Type::Bytes {
            "BLOB".to_owned()
        } else {
            kind.kind().to_uppercase().replace("FLOAT", "REAL").replace("JSON", "JSON_TEXT")
        }
    };
    match (&field.kind, field.rules.precision, field.rules.scale) {
        // A lone INTEGER key would be the rowid, and get a number of SQLite's where its cell is blank.
        (Type::Integer, ..) if is_whole_key && field.generated.is_none() => "BIGINT".into(),
        (Type::Decimal, Some(precision @ ..=15), scale) => format!("DECIMAL({precision},{})", scale.unwrap_or(0)),
        // The word TEXT keeps SQLite from rounding the digits to a float.
        (Type::Decimal, precision, Some(scale)) => format!("DECIMAL_TEXT({},{scale})", precision.unwrap_or(38)),
        (Type::Decimal, ..) => "DECIMAL_TEXT".into(),
        (Type::List(item), ..) => format!("{}_ARRAY", name(item)),
        (kind, ..) => name(kind),
    }
}

impl Column {
    fn field(&self, table: &Table) -> Field {
        let mut field = Field::new(&self.name, kind_of(&self.declared));
        let mut sizes = self.declared.split(['(', ',', ')']).skip(1).map_while(|size| size.trim().parse::<u32>().ok());
        if field.kind == Type::Decimal {
            field.rules.precision = sizes.next();
            field.rules.scale = sizes.next().or(field.rules.precision.map(|_| 0));
            field.rules.significant_digits = table.makes_numbers(&self.name).then_some(15);
        }
        field.required = self.not_null || self.key_position > 0;
        field.default = self.default.as_ref().and_then(|expression| sql::default_of(&field, expression));
        let is_made =
            table.id_column.as_ref() == Some(&self.name) || (self.key_position > 0 && field.is_left_to_store());
        field.generated =
            if self.is_computed { Some(Generated::Computed) } else { is_made.then_some(Generated::ByDefault) };
        field
    }
}

pub(super) fn read(connection: &Connection) -> StoreResult<(Vec<Entity>, Vec<ForeignKey>)> {
    let names = "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' AND name NOT GLOB 'sqlite_*' AND name <> ? ORDER BY name";
    let names: Vec<String> = all(connection, names, [JOURNAL], |row| row.get(0))?;
    let (mut entities, mut foreign_keys) = (Vec::new(), Vec::<ForeignKey>::new());
    for name in &names {
        let (table, mut entity) = (Table::read(connection, Some("main"), name)?, Entity::new(name));
        entity.fields = table.columns.iter().map(|column| column.field(&table)).collect();
        let key = |index: &Index| sql::unique_key(&entity, &index.terms, index.predicate.as_deref(), Case::IgnoreAscii);
        entity.keys = table.indexes.iter().filter(|index| index.is_unique).filter_map(key).collect::<Vec<Key>>();
        entities.push(entity);
    }
    for (from, name) in names.iter().enumerate() {
        let parts = "SELECT seq, \"table\", \"from\", \"to\" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq";
        for (position, target, ours, theirs) in
            all::<(u32, String, String, Option<String>)>(connection, parts, [name], |row| row.try_into())?
        {
            let Some(to) = names.iter().position(|name| name.eq_ignore_ascii_case(&target)) else { continue };
            let theirs =
                theirs.or_else(|| entities[to].keys.first()?.names.get(position as usize).cloned()).unwrap_or_default();
            let spelled = |entity: &Entity, name: String| {
                entity
                    .fields
                    .iter()
                    .map(|field| field.name.clone())
                    .find(|own| own.eq_ignore_ascii_case(&name))
                    .unwrap_or(name)
            };
            let pair = (spelled(&entities[from], ours), spelled(&entities[to], theirs));
            match foreign_keys.last_mut().filter(|_| position > 0) {
                Some(key) => key.columns.push(pair),
                None => foreign_keys.push(ForeignKey { from, to, columns: vec![pair] }),
            }
        }
    }
    // A key that is another table's is not this one's to make, although it is the rowid.
    for key in &foreign_keys {
        let held = entities[key.from]
            .fields
            .iter_mut()
            .filter(|field| key.columns.iter().any(|(ours, _)| *ours == field.name));
        held.for_each(|field| field.generated = field.generated.filter(|made| *made == Generated::Computed));
    }
    Ok((entities, foreign_keys))
}
