//! Each column's heading. In a workbook that people will type into, it says what the column takes.

use rowplan_formats::{Format, Heading};
use rowplan_mapping::Target;
use rowplan_model::{AsyncReadStore, Batch, DefaultValue, Field, Query, Relation, Result, Sort, Type};

use super::Headers;
use super::layout::{Column, Layout};

/// A reference gets a drop-down list if its target has no more records than this.
const LISTED: usize = 500;

pub(super) async fn headings<S: AsyncReadStore>(layout: &Layout<'_>, store: &mut S) -> Result<Vec<Heading>> {
    let (export, mut headings) = (layout.export, Vec::new());
    for column in &layout.columns {
        let scale = column.field.rules.scale.filter(|_| column.field.kind == Type::Decimal);
        let mut heading =
            Heading { name: column.header.clone(), kind: column.field.kind.clone(), scale, ..Heading::default() };
        if export.format == Some(Format::Xlsx) && (export.is_template || export.is_for_editing) {
            heading.required = column.field.needs_value();
            heading.name +=
                if heading.required && export.is_template && export.headers != Headers::Typed { " *" } else { "" };
            heading.note = Some(note(layout, column));
            heading.choices = match &column.field.kind {
                Type::Enum(choices) => choices.clone(),
                _ => known_values(layout, column, store).await?,
            };
        }
        headings.push(heading);
    }
    Ok(headings)
}

/// The values that a reference's column can have, if they are few.
async fn known_values<S: AsyncReadStore>(layout: &Layout<'_>, column: &Column, store: &mut S) -> Result<Vec<String>> {
    let (schema, entity) = (layout.schema, &layout.schema[layout.entity]);
    let found = match &column.target {
        Target::Pointer(Relation::One(index), path) => Some((
            path.references
                .iter()
                .fold(entity.references[*index].target, |at, &index| schema[at].references[index].target),
            path.field,
        )),
        Target::Field(field) => {
            entity.references.iter().find(|own| own.fields == [*field]).map(|own| (own.target, own.target_fields[0]))
        }
        _ => None,
    };
    let Some((target, field)) =
        found.filter(|&(target, field)| layout.fences[target].is_reachable && !layout.fences[target].hidden[field])
    else {
        return Ok(Vec::new());
    };
    let (mut query, mut values) = (Query::new(&schema[target], [field]), Vec::new());
    query.filter = layout.fences[target].filter.iter().cloned().chain(schema[target].live_condition()).collect();
    (query.order, query.limit) = (vec![Sort::Ascending(field)], Some(LISTED as u64 + 1));
    let mut receive = |records: Batch| {
        values.extend(records.rows().map(|record| record.get(0).value().to_string()));
        Ok(())
    };
    super::run::scan(store, &query, &mut receive).await?;
    values.retain(|value| !value.is_empty());
    let is_whole = values.len() <= LISTED;
    values.dedup();
    Ok(if is_whole { values } else { Vec::new() })
}

fn note(layout: &Layout<'_>, column: &Column) -> String {
    let (field, rules) = (&column.field, &column.field.rules);
    let need = match (&column.target, &field.default) {
        (Target::Stamp, _) => {
            return "Leave this as it is. It lets the import keep what others change meanwhile.".into();
        }
        (Target::Field(_), _) if field.generated.is_some() => "Leave blank for a new record.".into(),
        (Target::Field(_), _) if field.read_only => "Changes here are ignored.".into(),
        (Target::Field(_), Some(DefaultValue::Value(value))) => format!("Blank gives a new record {value}."),
        _ => if field.needs_value() { "Required." } else { "Optional." }.to_owned(),
    };
    let target = if let Target::Pointer(relation, _) = column.target {
        Some(&layout.schema[layout.schema.follow(layout.entity, relation).target])
    } else {
        None
    };
    let sentences = [
        Some(need),
        Some(format_of(field, &field.kind)),
        target.map(|target| format!("It must name a record of {}.", target.label.as_ref().unwrap_or(&target.name))),
        rules
            .min
            .as_ref()
            .filter(|min| min.as_integer().is_none_or(|min| min > i32::MIN.into()))
            .map(|min| format!("At least {min}.")),
        rules
            .max
            .as_ref()
            .filter(|max| max.as_integer().is_none_or(|max| max < i32::MAX.into()))
            .map(|max| format!("At most {max}.")),
        rules.max_length.map(|most| format!("At most {most} characters.")),
    ];
    sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn format_of(field: &Field, kind: &Type) -> String {
    match (kind, field.rules.scale) {
        (Type::List(item), _) => {
            return format!("A list, with commas between its items. Each item: {}", format_of(field, item));
        }
        (Type::Enum(choices), _) => {
            return format!("One of {}.", rowplan_model::names::shortened(&choices.join(", "), 500));
        }
        (Type::Decimal, Some(scale @ 1..)) => return format!("A number with up to {scale} decimal places."),
        (Type::Integer, _) | (Type::Decimal, Some(0)) => "A whole number.",
        (Type::Float | Type::Decimal, _) => "A number.",
        (Type::Boolean, _) => "Yes or no.",
        (Type::Date, _) => "A date, such as 2024-12-31.",
        (Type::Time, _) => "A time, such as 17:30.",
        (Type::DateTime, _) => "A date and time, such as 2024-12-31 17:30.",
        (Type::Timestamp, _) => "A date and time with its offset, such as 2024-12-31 17:30+01:00.",
        (Type::Uuid, _) => "A UUID.",
        (Type::Json, _) => "JSON.",
        (Type::Bytes, _) => "\\x and hexadecimal digits.",
        _ => "Text.",
    }
    .to_owned()
}
