//! Turns the names in a schema into ids. Running it again on its result changes nothing.

use std::collections::HashSet;

use crate::{DefaultValue, Entity, EntityId, Field, FieldId, Key, Reference, Type, Value};

type Outcome<T = ()> = Result<T, String>;

pub(super) fn resolve(entities: &mut Vec<Entity>) -> Outcome {
    add_joins(entities);
    distinct("entity", entities.iter().map(|entity| &entity.name))?;
    // A reference's fields follow its target's key, which may itself name a reference that has no fields yet.
    let mut waiting: Vec<_> = (0..entities.len())
        .flat_map(|owner| (0..entities[owner].references.len()).map(move |index| (owner, index)))
        .collect();
    while !waiting.is_empty() {
        let (count, mut failure) = (waiting.len(), Ok(()));
        waiting.retain(|&(owner, index)| {
            let outcome = hold_reference(entities, owner, index);
            outcome.map_err(|reason| failure = Err(format!("in {}, {reason}", entities[owner].name))).is_err()
        });
        if waiting.len() == count {
            return failure;
        }
    }
    for index in 0..entities.len() {
        let mut entity = entities[index].clone();
        resolve_entity(&mut entity, entities).map_err(|reason| format!("in {}, {reason}", entity.name))?;
        entities[index] = entity;
    }
    Ok(())
}

fn add_joins(entities: &mut Vec<Entity>) {
    let mut joins = Vec::new();
    for entity in entities.iter_mut() {
        for link in entity.links.iter_mut().filter(|link| link.through.is_none()) {
            let name = format!("{}_{}", entity.name, link.name);
            let item = if link.to == entity.name { &link.name } else { &link.to };
            joins.push(
                Entity::new(&name)
                    .reference(Reference::new(&entity.name, &entity.name).required())
                    .reference(Reference::new(item, &link.to).required())
                    .key(Key::new([&entity.name, item])),
            );
            link.through = Some([name, entity.name.clone(), item.clone()]);
        }
    }
    entities.extend(joins);
}

fn hold_reference(entities: &mut [Entity], owner: usize, index: usize) -> Outcome {
    let mut reference = entities[owner].references[index].clone();
    reference.target = entity_id(entities, &reference.to)?;
    let target = &entities[reference.target];
    if reference.target_names.is_empty() {
        let key = target
            .keys
            .first()
            .ok_or_else(|| format!("{} refers to {}, which has no key", reference.name, target.name))?;
        reference.target_names = key.names.clone();
    }
    reference.target_fields = fields_of(target, &reference.target_names)?;
    let held: Vec<Field> = reference.target_fields.iter().map(|&field| target.fields[field].clone()).collect();
    reference.target_names = held.iter().map(|field| field.name.clone()).collect();
    if reference.names.is_empty() {
        reference.names = held.iter().map(|field| format!("{}_{}", reference.name, field.name)).collect();
    }
    if reference.names.len() != held.len() {
        return Err(format!("{} needs {} fields to hold its target's key", reference.name, held.len()));
    }
    let entity = &mut entities[owner];
    for (name, held) in reference.names.iter().zip(held) {
        if entity.field_id(name).is_none() {
            entity.fields.push(Field { required: reference.required, ..Field::new(name, held.kind) });
        }
    }
    reference.fields = reference.names.iter().filter_map(|name| entity.field_id(name)).collect();
    entity.references[index] = reference;
    Ok(())
}

fn resolve_entity(entity: &mut Entity, entities: &[Entity]) -> Outcome {
    if entity.fields.is_empty() || entity.fields.len().max(entities.len()) > usize::from(u16::MAX) {
        return Err("there must be from 1 to 65,535 fields".into());
    }
    distinct("field", entity.fields.iter().map(|field| &field.name))?;
    let references = entity.references.iter().map(|reference| &reference.name);
    distinct("reference", references.chain(entity.links.iter().map(|link| &link.name)))?;
    entity.fields.iter_mut().try_for_each(convert_values)?;
    let own = entity.clone();
    for key in &mut entity.keys {
        let mut parts = Vec::new();
        for (index, name) in key.names.iter().enumerate() {
            let case = key.cases.get(index).copied().unwrap_or_default();
            parts.extend(fields_of(&own, std::slice::from_ref(name))?.into_iter().map(|field| (field, case)));
        }
        if parts.is_empty() {
            return Err("a key has no fields".into());
        }
        (key.fields, key.cases) = parts.into_iter().unzip();
        key.names = key.fields.iter().map(|&field| own.fields[field].name.clone()).collect();
    }
    for reference in &mut entity.references {
        let (theirs, ours): (Vec<_>, Vec<_>) = reference.within.iter().cloned().unzip();
        reference.supplied =
            fields_of(&entities[reference.target], &theirs)?.into_iter().zip(fields_of(&own, &ours)?).collect();
    }
    for link in &mut entity.links {
        let [join, owner, item] = link.through.clone().unwrap_or_default();
        link.join = entity_id(entities, &join)?;
        let side = |name: &str, to: &str| {
            let position = entities[link.join].references.iter().position(|side| side.name == name && side.to == to);
            position.ok_or_else(|| format!("{join} has no reference \"{name}\" to {to}"))
        };
        (link.owner, link.item) = (side(&owner, &own.name)?, side(&item, &link.to)?);
    }
    for mark in &mut entity.soft_delete {
        mark.field = own.field_id(&mark.name).ok_or_else(|| format!("there is no field \"{}\"", mark.name))?;
        let field = &own.fields[mark.field];
        if mark.deleted.is_none() && !matches!(field.kind, Type::Timestamp | Type::DateTime | Type::Date) {
            return Err(format!("{} cannot hold the time of a deletion", field.name));
        }
        mark.deleted
            .iter_mut()
            .chain([&mut mark.live])
            .try_for_each(|value| convert(&field.name, &field.kind, value))?;
    }
    Ok(())
}

fn convert_values(field: &mut Field) -> Outcome {
    if let Some(DefaultValue::Value(value)) = &mut field.default {
        convert(&field.name, &field.kind, value)?;
    }
    let item = if let Type::List(item) = &field.kind { item } else { &field.kind };
    field.rules.min.iter_mut().chain(&mut field.rules.max).try_for_each(|bound| convert(&field.name, item, bound))
}

fn convert(name: &str, kind: &Type, value: &mut Value<'static>) -> Outcome {
    *value = kind.convert(value).ok_or_else(|| format!("\"{value}\" does not suit {name}, whose type is {kind}"))?;
    Ok(())
}

/// The fields with these names, where a reference's name stands for its fields.
fn fields_of(entity: &Entity, names: &[String]) -> Outcome<Vec<FieldId>> {
    let mut fields = Vec::new();
    for name in names {
        let reference =
            entity.references.iter().find(|reference| reference.name == *name && !reference.fields.is_empty());
        match (entity.field_id(name), reference) {
            (Some(field), _) => fields.push(field),
            (None, Some(reference)) => fields.extend(&reference.fields),
            (None, None) => return Err(format!("{} has no field \"{name}\"", entity.name)),
        }
    }
    Ok(fields)
}

fn entity_id(entities: &[Entity], name: &str) -> Outcome<EntityId> {
    let position = entities.iter().position(|entity| entity.name == name);
    position.map(EntityId::new).ok_or_else(|| format!("there is no entity \"{name}\""))
}

fn distinct<'a>(what: &str, mut names: impl Iterator<Item = &'a String>) -> Outcome {
    let mut seen = HashSet::new();
    names.find(|name| !seen.insert(*name)).map_or(Ok(()), |name| Err(format!("the {what} \"{name}\" is defined twice")))
}
