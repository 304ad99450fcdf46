//! The columns of one entity's export.

use rowplan_mapping::{MapOptions, Paths, Target, field_at, header_of, typed_header};
use rowplan_model::{
    Code, EntityId, Error, Field, FieldId, Path, Problem, Reference, Relation, Result, Schema, Type, View,
};
use rowplan_planner::Fence;

use super::{Export, Headers};

pub(super) struct Column {
    pub target: Target,
    pub header: String,
    /// The field whose values it holds; for a link, a list of them.
    pub field: Field,
}

pub(super) struct Layout<'a> {
    pub export: &'a Export,
    pub schema: &'a Schema,
    pub fences: &'a [Fence],
    pub entity: EntityId,
    /// The view, with the export's own settings over it.
    pub view: View,
    pub columns: Vec<Column>,
}

impl<'a> Layout<'a> {
    pub fn new(export: &'a Export, fences: &'a [Fence], name: &str) -> Result<Self> {
        let (schema, entity) = (&export.schema, export.schema.find(name)?);
        // A table that all scopes share can go along in a workbook. Alone, it is more likely a misspelt scope.
        let is_shared = fences[entity].is_reachable
            && export.entities.iter().filter_map(|name| schema.named(name)).any(|id| fences[id].is_fenced);
        if !fences[entity].is_fenced && !is_shared {
            return Err(export.guard.unfenced(&schema[entity]).into());
        }
        let named = |name: &String| {
            schema[entity].views.get(name).cloned().ok_or_else(|| {
                Error::from(Problem::option("view", format!("{} has none named \"{name}\"", schema[entity].name)))
            })
        };
        let (mut view, own) = (export.view.as_ref().map(named).transpose()?.unwrap_or_default(), export.choice.clone());
        view.filter.extend(own.filter);
        view.columns = if own.columns.is_empty() { view.columns } else { own.columns };
        view.order = if own.order.is_empty() { view.order } else { own.order };
        let mut layout = Self { export, schema, fences, entity, view, columns: Vec::new() };
        let mut targets = if layout.view.columns.is_empty() { layout.usual() } else { layout.chosen()? };
        targets.extend((export.is_for_editing && !export.is_template).then_some(Target::Stamp));
        layout.columns = targets.into_iter().map(|target| layout.column(target)).collect();
        if layout.columns.is_empty() {
            return Err(Problem::because(
                Code::CannotExport,
                format!("{} has no column to write", schema[entity].name),
            )
            .into());
        }
        Ok(layout)
    }

    /// What a path means, unless it means nothing or something hidden.
    pub fn resolve(&self, option: &str, path: &str) -> Result<Target> {
        let mut options = MapOptions::default();
        options.scope = self.export.guard.scope.iter().map(|(name, _)| name.clone()).collect();
        let target = Paths::new(self.schema, &options)
            .resolve(self.entity, path.trim(), false)?
            .filter(|target| self.is_shown(target));
        target.ok_or_else(|| {
            Problem::option(option, format!("{} has no field \"{}\"", self.schema[self.entity].name, path.trim()))
                .into()
        })
    }

    fn chosen(&self) -> Result<Vec<Target>> {
        let mut targets = Vec::new();
        for path in &self.view.columns {
            let target = self.resolve("choice of columns", path)?;
            targets.extend((!targets.contains(&target)).then_some(target));
        }
        Ok(targets)
    }

    fn is_shown(&self, target: &Target) -> bool {
        let (entity, fence) = (&self.schema[self.entity], &self.fences[self.entity]);
        let Target::Pointer(relation, path) = target else {
            return matches!(target, Target::Field(field) if !fence.hidden[*field]);
        };
        let is_hidden = match *relation {
            Relation::One(index) => {
                entity.references[index].fields.iter().any(|&field| fence.hidden[field] && !fence.supplies(field))
            }
            Relation::Many(index) => fence.hidden[entity.fields.len() + index],
        };
        let reach = |at: EntityId| Some(at).filter(|&at| self.fences[at].is_reachable);
        let start = reach(self.schema.follow(self.entity, *relation).target);
        let last = path.references.iter().fold(start, |at, &index| reach(self.schema[at?].references[index].target));
        !is_hidden && last.is_some_and(|last| !self.fences[last].hidden[path.field])
    }

    /// The paths of a reference's natural key, where it has one that is never all blank and does not lead in a circle.
    fn natural(&self, reference: &Reference, passed: &[EntityId]) -> Option<Vec<Path>> {
        let (target, fence) = (&self.schema[reference.target], &self.fences[reference.target]);
        let is_natural = |key: &&rowplan_model::Key| {
            key.fields.iter().all(|&field| target.fields[field].generated.is_none())
                && key.fields.iter().any(|&field| target.fields[field].required && !fence.supplies(field))
        };
        let key = target.keys.iter().find(is_natural).filter(|_| !passed.contains(&reference.target))?;
        let (mut paths, passed) = (Vec::new(), [passed, &[reference.target]].concat());
        for &field in key.fields.iter().filter(|&&field| !fence.supplies(field)) {
            let onward = target.references.iter().position(|onward| onward.fields == [field]);
            match onward.and_then(|index| Some((index, self.natural(&target.references[index], &passed)?))) {
                Some((index, below)) => paths.extend(
                    below
                        .into_iter()
                        .map(|path| Path { references: [&[index], &path.references[..]].concat(), ..path }),
                ),
                None => paths.push(Path { references: Vec::new(), field }),
            }
        }
        Some(paths)
    }

    /// Every field, with each reference as its target's natural key, and then the links that the entity owns, unless
    /// their join entity has a sheet of its own.
    fn usual(&self) -> Vec<Target> {
        let (entity, fence, is_template) =
            (&self.schema[self.entity], &self.fences[self.entity], self.export.is_template);
        let pointers = |relation: Relation, paths: Vec<Path>| {
            Some(paths.into_iter().map(|path| Target::Pointer(relation, path)).collect::<Vec<_>>())
                .filter(|all| all.iter().all(|own| self.is_shown(own)))
        };
        let is_only_key = |field: FieldId| entity.natural_key().is_some_and(|key| key.fields.contains(&field));
        let is_wanted = |field: FieldId| {
            let is_open = (entity.fields[field].is_writable() && !fence.closed[field] && !fence.supplies(field))
                || (is_only_key(field) && !fence.supplies(field));
            !fence.hidden[field]
                && (is_open || !is_template)
                && entity.soft_delete.iter().all(|mark| mark.field != field)
        };
        let mut targets = Vec::new();
        for field in entity.field_ids().filter(|&field| is_wanted(field)) {
            let mut is_replaced = false;
            for (index, reference) in
                entity.references.iter().enumerate().filter(|(_, own)| own.fields.contains(&field))
            {
                let is_held = |paths: &Vec<Path>| {
                    paths.iter().all(|path| path.references.is_empty() && reference.target_fields.contains(&path.field))
                };
                let Some(own) = self
                    .natural(reference, &[])
                    .filter(|paths| !is_held(paths))
                    .and_then(|paths| pointers(Relation::One(index), paths))
                else {
                    continue;
                };
                // A required part of an optional composite reference has a value of its own.
                is_replaced |= !entity.fields[field].required
                    || reference.fields.iter().all(|&field| entity.fields[field].required);
                targets.extend(
                    own.into_iter().filter(|_| reference.fields.iter().rfind(|&&own| is_wanted(own)) == Some(&field)),
                );
            }
            targets.extend((!is_replaced).then_some(Target::Field(field)));
        }
        for index in (0..entity.links.len()).filter(|&index| {
            let is_exported =
                self.export.entities.iter().any(|name| self.schema.named(name) == Some(entity.links[index].join));
            !(entity.links[index].inverse || is_exported || (is_template && fence.closed[entity.fields.len() + index]))
        }) {
            let reference = self.schema.follow(self.entity, Relation::Many(index));
            let held = || reference.target_fields.iter().map(|&field| Path { references: Vec::new(), field }).collect();
            targets.extend(
                pointers(Relation::Many(index), self.natural(reference, &[]).unwrap_or_else(held))
                    .into_iter()
                    .flatten(),
            );
        }
        targets
    }

    pub fn column(&self, target: Target) -> Column {
        let (schema, entity) = (self.schema, &self.schema[self.entity]);
        let mut field = match &target {
            Target::Field(field) => entity.fields[*field].clone(),
            Target::Pointer(relation, path) => field_at(schema, self.entity, *relation, path).clone(),
            _ => Field::new("_STAMP", Type::Text),
        };
        match target {
            Target::Pointer(Relation::One(index), _) => {
                field.required &= entity.references[index].fields.iter().all(|&own| entity.fields[own].needs_value())
            }
            Target::Pointer(Relation::Many(_), _) => (field.kind, field.required) = (Type::list(field.kind), false),
            _ => {}
        }
        let name = header_of(schema, self.entity, &target, |name, _| name);
        let label = header_of(schema, self.entity, &target, |name, label| label.unwrap_or(name));
        let header = match self.export.headers {
            _ if target == Target::Stamp => name,
            Headers::Paths => format!("{}.{name}", entity.name),
            // A label that would bind elsewhere is not used.
            Headers::Labels if self.resolve("", &label).is_ok_and(|own| own == target) => label,
            Headers::Typed => typed_header(&name, &field.kind, field.rules.scale),
            _ => name,
        };
        Column { target, header, field }
    }
}
