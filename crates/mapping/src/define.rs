//! An entity for a table that has none: from its typed headers, else from its values.

use rowplan_formats::{Table, likely_header, top_rows};
use rowplan_model::{Code, Entity, Key, Problem, Reference, Result, Schema};

use crate::MapOptions;
use crate::frame::Frame;
use crate::infer::infer;
use crate::typed::Typed;

/// Defines the entity `name`, with a field for each column and `key` as its key. A foreign index that `schema` has
/// becomes a reference.
///
/// # Errors
/// If a typed header cannot be read, or no column has a name.
pub fn define_entity(
    name: &str,
    key: &[String],
    table: &Table,
    schema: &Schema,
    options: &MapOptions,
) -> Result<Entity> {
    let frame = likely_frame(table, options)?;
    let (mut entity, mut inferred, prefix) = (Entity::new(name), None, format!("{name}."));
    let mut names = std::collections::HashSet::new();
    for (column, written) in frame.headers.iter().enumerate() {
        let invalid =
            |reason| Problem::because(Code::InvalidHeader, reason).at(&table.origin, None).in_column(written.as_str());
        let header = options.by_hand.get(written).unwrap_or(written);
        let header = header.strip_prefix(&prefix).unwrap_or(header);
        if ["", "_DELETE", "_STAMP", "_ERRORS"].iter().any(|special| special.eq_ignore_ascii_case(header)) {
            continue;
        }
        let mut field = match Typed::parse(header).map_err(invalid)? {
            Some(typed) if typed.type_name == "Ignore" => continue,
            Some(mut typed) => {
                let target = typed.foreign.and_then(|index| schema.named(&index)).map(|id| &schema[id]);
                if let Some((target, &[held])) =
                    target.and_then(|target| Some((target, &target.natural_key()?.fields[..])))
                {
                    typed.field.kind = target.fields[held].kind.clone();
                    entity.references.push(
                        Reference::new(&typed.field.name, &target.name)
                            .by(&typed.field.name, &target.fields[held].name),
                    );
                }
                typed.field
            }
            None => {
                let mut field = inferred.get_or_insert_with(|| infer(table, &frame, options))[column].clone();
                (field.name, field.column) = (header.to_owned(), header.to_owned());
                field
            }
        };
        if !names.insert(field.name.to_ascii_lowercase()) {
            let problem = Problem::new(Code::DuplicateColumn).with("other", &field.name).with("field", &field.name);
            return Err(problem.at(&table.origin, None).in_column(written.as_str()).into());
        }
        field.required = key.len() == 1 && key[0] == field.name;
        entity.fields.push(field);
    }
    if entity.fields.is_empty() {
        return Err(Problem::new(Code::NoHeader)
            .with("entity", name)
            .with("fields", "code, name")
            .at(&table.origin, None)
            .into());
    }
    entity.keys.extend((!key.is_empty()).then(|| Key::new(key)));
    Ok(entity)
}

fn likely_frame(table: &Table, options: &MapOptions) -> Result<Frame> {
    let top = if table.names().is_some() { Vec::new() } else { top_rows(table, &options.limits)? };
    let frame = Frame::without_search(table, &top, options).unwrap_or_else(|| {
        let position = Some(likely_header(&top)).filter(|_| !top.is_empty());
        Frame::new(
            table,
            position.map_or_else(Vec::new, |position| top[position].cells.clone()),
            position,
            &top,
            options,
        )
    });
    Ok(frame)
}

/// A table's headers where no schema can tell, and the number of the last row that is not data.
///
/// # Errors
/// If a row has more columns than the limit.
pub fn plain_header(table: &Table, options: &MapOptions) -> Result<(Vec<String>, u32)> {
    likely_frame(table, options).map(|frame| (frame.headers, frame.header_row))
}
