//! From a catalogue's unique indexes and foreign keys to keys, references and links.

use rowplan_model::{Case, Entity, Key, Link, Reference, Result, Schema};

pub(crate) struct ForeignKey {
    /// The positions of the two tables among the entities.
    pub from: usize,
    pub to: usize,
    /// Each column with the one that it refers to.
    pub columns: Vec<(String, String)>,
}

/// The column that an index's term is, and whether the term folds its case with `lower` or `upper`.
fn column_of(entity: &Entity, term: &str) -> Option<(String, bool)> {
    if entity.field_id(term).is_some() {
        return Some((term.to_owned(), false));
    }
    let term = term.trim();
    let inner = term
        .split_once('(')
        .filter(|(function, _)| ["lower", "upper"].iter().any(|own| own.eq_ignore_ascii_case(function.trim())));
    let bare = inner.map_or(term, |(_, inner)| inner).replace("::text", "");
    let bare = bare.trim_matches(['(', ')', ' ', '"', '`', '[', ']']).replace("\"\"", "\"");
    entity
        .fields
        .iter()
        .find(|field| field.name.eq_ignore_ascii_case(&bare))
        .map(|field| (field.name.clone(), inner.is_some()))
}

/// The key that a unique index is. One over other expressions, or over only some records, is none.
/// `folded` is how the database's `lower` compares.
pub(crate) fn unique_key(
    entity: &Entity,
    terms: &[(String, Case)],
    predicate: Option<&str>,
    folded: Case,
) -> Option<Key> {
    let columns = terms.iter().map(|(term, _)| column_of(entity, term)).collect::<Option<Vec<_>>>()?;
    let mut key = Key::new(columns.iter().map(|(name, _)| name));
    key.cases =
        columns.iter().zip(terms).map(|((_, is_folded), (_, case))| if *is_folded { folded } else { *case }).collect();
    let only_drops_nulls = |test: &str| {
        let column =
            test.trim_matches([' ', '(', ')']).strip_suffix(" is not null").and_then(|term| column_of(entity, term));
        column.is_some_and(|(name, _)| key.names.contains(&name))
    };
    let is_whole =
        predicate.is_none_or(|predicate| predicate.to_ascii_lowercase().split(" and ").all(only_drops_nulls));
    (is_whole && !key.names.is_empty()).then_some(key)
}

/// The schema of these tables, with a reference for each foreign key and a link through each join table.
pub(crate) fn relate(mut entities: Vec<Entity>, foreign_keys: Vec<ForeignKey>) -> Result<Schema> {
    for entity in &mut entities {
        let mut keys = Vec::<Key>::new();
        for key in entity.keys.drain(..) {
            match keys.iter_mut().find(|own| own.names == key.names) {
                Some(own) => own.cases = own.cases.clone().max(key.cases),
                None => keys.push(key),
            }
        }
        entity.keys = keys;
    }
    for ForeignKey { from, to, columns } in foreign_keys {
        let mut reference =
            Reference::new(reference_name(&entities[from], &entities[to], &columns), &entities[to].name);
        for (ours, theirs) in columns {
            let Some((field, held)) = entities[from].field_id(&ours).zip(entities[to].field_id(&theirs)) else {
                continue;
            };
            entities[from].fields[field].kind = entities[to].fields[held].kind.clone();
            reference = reference.by(ours, theirs);
        }
        entities[from].references.extend((!reference.names.is_empty()).then_some(reference));
    }
    let mut schema = Schema::new(entities)?;
    entities = schema.entities().to_vec();
    for id in schema.ids() {
        add_links(&schema, id, &mut entities);
        entities[id]
            .references
            .iter_mut()
            .for_each(|reference| reference.within = siblings(&schema, &schema[id], reference));
    }
    schema = Schema::new(entities)?;
    Ok(schema)
}

/// `quality_suite_id` gives `quality_suite`.
fn reference_name(entity: &Entity, target: &Entity, columns: &[(String, String)]) -> String {
    let own = columns.iter().rfind(|(ours, theirs)| ours != theirs).or(columns.last());
    let stem = own.and_then(|(ours, theirs)| {
        let mut suffixes = [format!("_{theirs}"), "_id".into(), "_ID".into(), "Id".into(), "ID".into()].into_iter();
        let stem = suffixes.find_map(|suffix| ours.strip_suffix(&suffix)).filter(|stem| !stem.is_empty());
        stem.or((columns.len() == 1 && ours != theirs).then_some(ours))
    });
    let name = stem.unwrap_or(&target.table);
    let mut candidates = [name.to_owned()].into_iter().chain((2..).map(|number| format!("{name}_{number}")));
    candidates.find(|name| entity.references.iter().all(|reference| reference.name != *name)).unwrap_or_default()
}

/// A table that holds nothing but two references, which are its key, is a list of the first one's target.
fn add_links(schema: &Schema, id: rowplan_model::EntityId, entities: &mut [Entity]) {
    let join = &schema[id];
    let [first, second] = &join.references[..] else { return };
    let is_held = |field| first.fields.contains(&field) || second.fields.contains(&field);
    let is_key = |key: &Key| join.field_ids().all(|field| is_held(field) == key.fields.contains(&field));
    if !join.keys.iter().any(is_key)
        || !join.field_ids().all(|field| is_held(field) || join.fields[field].is_left_to_store())
        || schema.referrers(id).next().is_some()
    {
        return;
    }
    let is_named_first = |side: &Reference| join.table.starts_with(schema[side.target].table.trim_end_matches('s'));
    let (owner, item) =
        if is_named_first(second) && !is_named_first(first) { (second, first) } else { (first, second) };
    for (owner, item, inverse) in [(owner, item, false), (item, owner, true)] {
        let entity = &mut entities[owner.target];
        let stem = join.table.strip_prefix(&format!("{}_", entity.table)).filter(|_| !inverse).unwrap_or(&item.name);
        // Prisma calls the two columns A and B.
        let stem = if stem.chars().count() == 1 { &item.to } else { stem };
        let is_free = |name: &&str| {
            entity.field_id(name).is_none()
                && entity.references.iter().all(|own| own.name != *name)
                && entity.links.iter().all(|own| own.name != *name)
        };
        if let Some(name) = [stem, &join.table].into_iter().find(is_free) {
            let mut link = Link::new(name, &item.to).through(&join.name, &owner.name, &item.name);
            link.inverse = inverse;
            entity.links.push(link);
        }
    }
}

/// `from_table`, whose key holds a `system`, is looked up within `from_system`.
fn siblings(schema: &Schema, entity: &Entity, reference: &Reference) -> Vec<(String, String)> {
    let target = &schema[reference.target];
    let in_key = target.references.iter().filter(|theirs| {
        target.natural_key().is_some_and(|key| theirs.fields.iter().all(|field| key.fields.contains(field)))
    });
    let sibling = |theirs: &Reference| {
        let is_twin = |ours: &&Reference| {
            ours.name
                .strip_suffix(&theirs.name)
                .is_some_and(|prefix| !prefix.is_empty() && reference.name.starts_with(prefix))
        };
        let ours = entity
            .references
            .iter()
            .filter(|ours| ours.target == theirs.target && ours.name != reference.name)
            .find(is_twin)?;
        Some((theirs.name.clone(), ours.name.clone()))
    };
    in_key.filter_map(sibling).collect()
}
