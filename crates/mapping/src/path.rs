//! What a header path such as `check.suite.name` means.

use std::cell::OnceCell;
use std::collections::HashMap;

use rowplan_model::names::{self, loose};
use rowplan_model::{Entity, EntityId, Field, FieldId, Limits, Path, Reference, Relation, Result, Schema};

use crate::MapOptions;

/// What a column fills.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// A field of the entity.
    Field(FieldId),
    /// A field of what a relation points at, by which that record is found.
    Pointer(Relation, Path),
    /// The `_DELETE` flag.
    Delete,
    /// The `_STAMP` of an export for editing.
    Stamp,
    /// Nothing, and that is no cause for a warning.
    Ignored,
}

/// Finds members by name, then alias, then label; first exactly and then loosely. `None` marks a tie.
struct Index<T> {
    exact: HashMap<String, (usize, Option<T>)>,
    loose: HashMap<String, (usize, Option<T>)>,
}

impl<T: Copy + PartialEq> Index<T> {
    fn new() -> Self {
        Self { exact: HashMap::new(), loose: HashMap::new() }
    }

    fn add(&mut self, member: T, ranked: [&[String]; 3]) {
        for (rank, name) in
            ranked.into_iter().enumerate().flat_map(|(rank, names)| names.iter().map(move |name| (rank, name)))
        {
            for (map, name) in [(&mut self.exact, name.clone()), (&mut self.loose, loose(name))] {
                let best = map.entry(name).or_insert((rank, Some(member)));
                if rank < best.0 {
                    *best = (rank, Some(member));
                } else if rank == best.0 && best.1 != Some(member) {
                    best.1 = None;
                }
            }
        }
    }

    fn find(&self, name: &str) -> Option<T> {
        self.exact.get(name).or_else(|| self.loose.get(&loose(name)).filter(|_| !loose(name).is_empty()))?.1
    }
}

struct Members {
    fields: Index<FieldId>,
    relations: Index<Relation>,
}

impl Members {
    fn of(entity: &Entity) -> Self {
        use std::slice::from_ref;
        let (mut fields, mut relations) = (Index::new(), Index::new());
        for (id, field) in entity.field_ids().zip(&entity.fields) {
            let last: Vec<_> = field.label.iter().chain([&field.column]).cloned().collect();
            fields.add(id, [from_ref(&field.name), &field.aliases, &last]);
        }
        for (index, one) in entity.references.iter().enumerate() {
            relations.add(Relation::One(index), [from_ref(&one.name), &one.aliases, one.label.as_slice()]);
        }
        for (index, many) in entity.links.iter().enumerate() {
            relations.add(Relation::Many(index), [from_ref(&many.name), &many.aliases, many.label.as_slice()]);
        }
        Self { fields, relations }
    }
}

/// Reads header paths against a schema.
pub struct Paths<'a> {
    schema: &'a Schema,
    options: &'a MapOptions,
    members: Vec<OnceCell<Members>>,
    entities: Index<EntityId>,
}

/// Longer text is no name, and trying each of its dots would take quadratic time.
const LONGEST_PATH: usize = 1000;

impl<'a> Paths<'a> {
    /// A reader of paths.
    pub fn new(schema: &'a Schema, options: &'a MapOptions) -> Self {
        let mut entities = Index::new();
        for (id, entity) in schema.ids().zip(schema.entities()) {
            entities.add(id, [std::slice::from_ref(&entity.name), &entity.aliases, entity.label.as_slice()]);
        }
        Self { schema, options, members: schema.ids().map(|_| OnceCell::new()).collect(), entities }
    }

    fn members(&self, entity: EntityId) -> &Members {
        self.members[entity].get_or_init(|| Members::of(&self.schema[entity]))
    }

    /// Each entity that the header starts with, and the rest of it.
    pub(crate) fn prefixes<'h>(&self, header: &'h str) -> impl Iterator<Item = (EntityId, &'h str)> {
        splits(header).filter_map(|(prefix, rest)| Some((self.entities.find(prefix)?, rest)))
    }

    /// What a header means, with or without the entity's prefix. `prefixed` says to try it with the prefix first.
    ///
    /// # Errors
    /// If the path is deeper than the limit.
    pub fn resolve(&self, entity: EntityId, header: &str, prefixed: bool) -> Result<Option<Target>> {
        let rests = self.prefixes(header).filter(|(prefix, _)| *prefix == entity).map(|(_, rest)| rest);
        let mut readings: Vec<_> = rests.collect();
        readings.insert(if prefixed { readings.len() } else { 0 }, header);
        readings.into_iter().find_map(|path| self.bare(entity, path).transpose()).transpose()
    }

    fn bare(&self, entity: EntityId, path: &str) -> Result<Option<Target>> {
        let members = self.members(entity);
        let special = [("_DELETE", Target::Delete), ("_STAMP", Target::Stamp), ("_ERRORS", Target::Ignored)];
        if let Some((_, target)) = special.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(path))
            && !members.fields.exact.contains_key(path)
        {
            return Ok(Some(target));
        }
        if let Some(field) = members.fields.find(path) {
            return Ok(Some(Target::Field(field)));
        }
        for (name, rest) in splits(path).chain([(path, "")]) {
            let Some(relation) = members.relations.find(name) else { continue };
            if let Some(path) = self.onward(self.schema.follow(entity, relation), rest, Vec::new())? {
                return Ok(Some(Target::Pointer(relation, path)));
            }
        }
        Ok(None)
    }

    /// The way to a field from a reference's target. With no more to go on, it is the one part of its natural key.
    fn onward(&self, reference: &Reference, rest: &str, references: Vec<usize>) -> Result<Option<Path>> {
        Limits::check("references in a header path", references.len() + 1, self.options.limits.path_depth)?;
        let (target, members) = (&self.schema[reference.target], self.members(reference.target));
        if rest.is_empty() {
            let is_given = |field: FieldId| {
                reference.supplied.iter().any(|(theirs, _)| *theirs == field)
                    || self.options.scope.contains(&target.fields[field].name)
            };
            let parts = target.natural_key().map_or(&reference.target_fields, |key| &key.fields);
            let open: Vec<_> = parts.iter().copied().filter(|&field| !is_given(field)).collect();
            return Ok(if let [field] = open[..] { Some(Path { references, field }) } else { None });
        }
        if let Some(field) = members.fields.find(rest) {
            return Ok(Some(Path { references, field }));
        }
        for (name, rest) in splits(rest).chain([(rest, "")]) {
            if let Some(Relation::One(index)) = members.relations.find(name)
                && let Some(path) =
                    self.onward(&target.references[index], rest, [&references[..], &[index]].concat())?
            {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    /// The paths that an entity's columns usually have: its fields, and the natural keys of what it points at.
    pub fn usual(&self, id: EntityId) -> Vec<String> {
        let entity = &self.schema[id];
        let ones = entity.references.iter().enumerate().map(|(index, one)| (Relation::One(index), &one.name));
        let manys = entity.links.iter().enumerate().map(|(index, many)| (Relation::Many(index), &many.name));
        let pointers = ones.chain(manys).flat_map(|(relation, name)| {
            let key = self.schema[self.schema.follow(id, relation).target].natural_key();
            key.into_iter().flat_map(|key| &key.names).map(move |part| format!("{name}.{part}"))
        });
        entity.fields.iter().map(|field| field.name.clone()).chain(pointers).collect()
    }

    /// The path among `usual` that an unknown header is most likely meant as.
    pub(crate) fn nearest(&self, entity: EntityId, header: &str, usual: &[String]) -> Option<String> {
        let bare = self.prefixes(header).find(|(prefix, _)| *prefix == entity).map_or(header, |(_, rest)| rest);
        names::nearest(bare, usual.iter().map(String::as_str).chain(["_DELETE"])).map(str::to_owned)
    }
}

fn splits(path: &str) -> impl Iterator<Item = (&str, &str)> {
    let path = if path.len() > LONGEST_PATH { "" } else { path };
    path.match_indices('.')
        .map(|(dot, _)| (path[..dot].trim(), path[dot + 1..].trim()))
        .filter(|(_, rest)| !rest.is_empty())
}

/// The field that a relation's path ends at.
pub fn field_at<'s>(schema: &'s Schema, entity: EntityId, relation: Relation, path: &Path) -> &'s Field {
    let start = schema.follow(entity, relation).target;
    &schema[path.references.iter().fold(start, |entity, &index| schema[entity].references[index].target)].fields
        [path.field]
}

/// The header path of a target, without the entity's prefix. `name` picks between each member's name and label.
pub fn header_of<'s>(
    schema: &'s Schema,
    entity: EntityId,
    target: &Target,
    name: impl Fn(&'s str, Option<&'s str>) -> &'s str,
) -> String {
    let of_field = |field: &'s Field| name(&field.name, field.label.as_deref());
    let of_reference = |reference: &'s Reference| name(&reference.name, reference.label.as_deref());
    match target {
        Target::Field(field) => of_field(&schema[entity].fields[*field]).to_owned(),
        Target::Pointer(relation, path) => {
            let mut parts = vec![match *relation {
                Relation::One(index) => of_reference(&schema[entity].references[index]),
                Relation::Many(index) => {
                    name(&schema[entity].links[index].name, schema[entity].links[index].label.as_deref())
                }
            }];
            let mut at = schema.follow(entity, *relation).target;
            for &index in &path.references {
                parts.push(of_reference(&schema[at].references[index]));
                at = schema[at].references[index].target;
            }
            parts.push(of_field(&schema[at].fields[path.field]));
            parts.join(".")
        }
        Target::Delete => "_DELETE".to_owned(),
        Target::Stamp => "_STAMP".to_owned(),
        Target::Ignored => String::new(),
    }
}
