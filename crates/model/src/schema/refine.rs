//! Reading a schema file, alone or over a schema that a database gave.

use serde::Deserialize;

use super::file::{EntityFile, FieldFile, LinkFile, Placed, ReferenceFile, SchemaFile, VERSION};
use crate::{
    Code, DefaultValue, Entity, Error, Field, Key, Link, Problem, Reference, Result, Schema, Type, Value, names,
};

/// Copies each member that the file sets.
macro_rules! set {
    ($file:ident => $target:expr; $($member:ident),+) => {
        $(if let Some(value) = $file.$member.take() { $target.$member = value.into(); })+
    };
}

fn invalid(line: u64, reason: impl std::fmt::Display) -> Error {
    let place = if line == 0 { String::new() } else { format!("line {line}: ") };
    Problem::because(Code::InvalidSchema, format!("{place}{reason}")).into()
}

impl SchemaFile {
    /// Reads YAML or JSON.
    ///
    /// # Errors
    /// If the text is not a schema file of a known version. The message gives the line.
    pub fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            version: u32,
        }
        let unreadable = |error: serde_saphyr::Error| invalid(0, error.without_snippet());
        match serde_saphyr::from_str::<Head>(text).map_err(unreadable)?.version {
            VERSION => serde_saphyr::from_str(text).map_err(unreadable),
            other => Err(invalid(0, format!("it is of version {other}, and this release reads version {VERSION}"))),
        }
    }
}

impl Schema {
    /// Reads a whole schema from YAML or JSON.
    ///
    /// # Errors
    /// If the text is not a sound schema file. The message gives the line.
    pub fn parse(text: &str) -> Result<Self> {
        Self::default().refine(SchemaFile::parse(text)?)
    }

    /// The schema with all that the file sets. The file may add entities, and fields that it gives a type.
    ///
    /// # Errors
    /// If the file names what does not exist, or the result does not pass [`Schema::new`].
    pub fn refine(&self, file: SchemaFile) -> Result<Self> {
        let mut entities = self.entities().to_vec();
        let lines: Vec<_> = file.entities.iter().map(|(name, placed)| (format!("in {name}, "), placed.1)).collect();
        for (name, Placed(file, line)) in file.entities {
            let table = file.table.as_ref().filter(|_| self.id(&name).is_none());
            match entities.iter().position(|entity| entity.name == *table.unwrap_or(&name)) {
                Some(index) => {
                    rename_entity(&mut entities, index, name);
                    refine_entity(&mut entities, index, file)?;
                }
                None if file.fields.iter().flatten().any(|(_, field)| field.0.kind.is_some())
                    || file.references.is_some() =>
                {
                    entities.push(Entity::new(name));
                    let last = entities.len() - 1;
                    refine_entity(&mut entities, last, file)?;
                }
                None => return Err(unknown(line, "entity", &name, entities.iter().map(|entity| &entity.name))),
            }
        }
        super::resolve::resolve(&mut entities).map_err(|reason| {
            invalid(lines.iter().find(|(start, _)| reason.starts_with(start)).map_or(0, |(_, line)| *line), reason)
        })?;
        Ok(Self(entities.into()))
    }
}

fn unknown<'a>(line: u64, what: &str, name: &str, known: impl Iterator<Item = &'a String>) -> Error {
    let hint = names::nearest(name, known.map(String::as_str)).map(|near| format!(" (is it \"{near}\"?)"));
    invalid(
        line,
        format!("there is no {what} \"{name}\"{}, and the file does not define it in full", hint.unwrap_or_default()),
    )
}

fn rename<'a>(names: impl IntoIterator<Item = &'a mut String>, old: &str, new: &str) {
    names.into_iter().filter(|name| *name == old).for_each(|name| *name = new.to_owned());
}

fn rename_entity(entities: &mut [Entity], index: usize, name: String) {
    let old = std::mem::replace(&mut entities[index].name, name.clone());
    for entity in entities {
        rename(entity.references.iter_mut().map(|reference| &mut reference.to), &old, &name);
        for link in &mut entity.links {
            rename(link.through.iter_mut().map(|through| &mut through[0]).chain([&mut link.to]), &old, &name);
        }
    }
}

fn rename_field(entities: &mut [Entity], index: usize, position: usize, name: &str) {
    let (entity, owner) = (&mut entities[index], index);
    let (old, entity_name) =
        (std::mem::replace(&mut entity.fields[position].name, name.to_owned()), entity.name.clone());
    rename(entity.keys.iter_mut().flat_map(|key| &mut key.names), &old, name);
    for (index, entity) in entities.iter_mut().enumerate() {
        for reference in &mut entity.references {
            let (theirs, ours): (Vec<_>, Vec<_>) =
                reference.within.iter_mut().map(|(theirs, ours)| (theirs, ours)).unzip();
            if index == owner {
                rename(reference.names.iter_mut().chain(ours), &old, name);
            }
            if reference.to == entity_name {
                rename(reference.target_names.iter_mut().chain(theirs), &old, name);
            }
        }
    }
}

fn refine_entity(entities: &mut [Entity], index: usize, mut file: EntityFile) -> Result<()> {
    for (name, Placed(file, line)) in file.fields.take().unwrap_or_default() {
        let fields = &mut entities[index].fields;
        let by_column = || fields.iter().position(|field| Some(&field.column) == file.column.as_ref());
        let position = match fields.iter().position(|field| field.name == name).or_else(by_column) {
            Some(position) => position,
            None if file.kind.is_none() => {
                return Err(unknown(line, "field", &name, fields.iter().map(|field| &field.name)));
            }
            None => {
                fields.push(Field::new(&name, Type::Text));
                fields.len() - 1
            }
        };
        refine_field(&mut fields[position], file).map_err(|reason| invalid(line, format!("in {name}, {reason}")))?;
        rename_field(entities, index, position, &name);
    }
    let entity = &mut entities[index];
    set!(file => entity; table, namespace, label, aliases, history, views);
    if let Some(keys) = file.keys {
        let keep_cases =
            |names: Vec<String>| entity.keys.iter().find(|key| key.names == names).cloned().unwrap_or(Key::new(names));
        entity.keys = keys.into_iter().map(keep_cases).collect();
    }
    for (name, case) in file.case.unwrap_or_default() {
        let parts = entity.keys.iter_mut().flat_map(|key| key.names.iter().zip(&mut key.cases));
        if parts.filter(|(part, _)| **part == name).map(|(_, own)| *own = case).count() == 0 {
            return Err(invalid(0, format!("in {}, \"case\" names {name}, which is in no key", entity.name)));
        }
    }
    for (name, Placed(file, line)) in file.references.unwrap_or_default() {
        refine_reference(&mut entity.references, name, file, line)?;
    }
    for (name, Placed(file, line)) in file.links.unwrap_or_default() {
        refine_link(&mut entity.links, name, file, line)?;
    }
    if let Some(marks) = file.soft_delete {
        entity.soft_delete.clear();
        *entity = marks.into_iter().fold(std::mem::take(entity), |entity, (name, mark)| match mark.deleted {
            Some(deleted) => entity.soft_delete(&name, deleted, mark.live),
            None => entity.soft_delete_at(&name),
        });
    }
    Ok(())
}

fn refine_field(field: &mut Field, mut file: FieldFile) -> Result<(), String> {
    if let Some(kind) = file.kind.filter(|kind| *kind != field.kind.to_string()) {
        field.kind = kind.parse()?;
    }
    if let Some(choices) = file.choices {
        *(if let Type::List(item) = &mut field.kind { &mut **item } else { &mut field.kind }) = Type::Enum(choices);
    }
    set!(file => field; column, label, aliases, required, generated, read_only, keep_spaces, unit, metadata);
    set!(file => field.rules; min_length, max_length, precision, scale, significant_digits);
    let item = if let Type::List(item) = &field.kind { item } else { &field.kind };
    let read =
        |kind: &Type, text: String| kind.parse(&text).map(Value::into_owned).ok_or(format!("\"{text}\" is no {kind}"));
    if let Some(text) = file.default {
        field.default = Some(DefaultValue::Value(read(&field.kind, text)?));
    } else if file.store_default == Some(true) {
        field.default = Some(DefaultValue::Store);
    }
    for (bound, text) in [(&mut field.rules.min, file.min), (&mut field.rules.max, file.max)] {
        *bound = text.map(|text| read(item, text)).transpose()?.or(bound.take());
    }
    if let Some(pattern) = file.pattern {
        field.rules.pattern = Some(pattern.parse().map_err(|error| format!("the pattern is wrong: {error}"))?);
    }
    Ok(())
}

fn refine_reference(references: &mut Vec<Reference>, name: String, mut file: ReferenceFile, line: u64) -> Result<()> {
    let position = references.iter().position(|reference| reference.name == name).unwrap_or(references.len());
    if position == references.len() {
        let known = references.iter().map(|reference| &reference.name);
        let to = file.to.clone().ok_or_else(|| unknown(line, "reference", &name, known))?;
        references.push(Reference::new(name, to));
    }
    let reference = &mut references[position];
    set!(file => reference; to, label, aliases, required, creates);
    if let Some(by) = file.by {
        (reference.names, reference.target_names) = by.into_iter().unzip();
    }
    if let Some(within) = file.within {
        reference.within = within.into_iter().collect();
    }
    Ok(())
}

fn refine_link(links: &mut Vec<Link>, name: String, mut file: LinkFile, line: u64) -> Result<()> {
    let same = |link: &Link| link.name == name || (file.through.is_some() && link.through == file.through);
    let position = links.iter().position(same).unwrap_or(links.len());
    if position == links.len() {
        let to = file.to.clone().ok_or_else(|| unknown(line, "link", &name, links.iter().map(|link| &link.name)))?;
        links.push(Link::new(&name, to));
    }
    links[position].name = name;
    set!(file => links[position]; to, through, label, aliases, inverse);
    Ok(())
}
