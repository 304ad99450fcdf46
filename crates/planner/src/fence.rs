//! A scope and a policy, worked out for each entity of a schema.

use rowplan_model::{
    Action, Batch, Code, Comparison, Condition, Entity, EntityId, FieldId, Packed, Problem, Result, Row, Schema, Value,
};

use crate::Policy;

/// All that the host has decided about what a file may do.
#[derive(Clone, Debug, Default)]
pub struct Guard {
    /// The fields that fence the work, with their values.
    pub scope: Vec<(String, Value<'static>)>,
    /// The policy.
    pub policy: Policy,
    /// The entities that rows may be imported into; `None` means all.
    pub entities: Option<Vec<EntityId>>,
}

/// What a guard means for one entity.
#[derive(Clone, Debug)]
pub struct Fence {
    /// The conditions of the scope that the entity has fields for.
    pub filter: Vec<Condition>,
    /// For each field, then each link, whether it is hidden.
    pub hidden: Vec<bool>,
    /// For each field, then each link, whether it is closed.
    pub closed: Vec<bool>,
    /// Whether records can be told to be in scope or shared. If not, nothing may point at them.
    pub is_reachable: bool,
    /// Whether the entity has every field of the scope.
    pub is_fenced: bool,
    pub(crate) is_open: bool,
    pub(crate) forbidden: Vec<Action>,
    /// One row: the scope's value for each field, or absent.
    values: Batch,
}

impl Fence {
    pub(crate) fn scope(&self) -> Row<'_> {
        self.values.row(0)
    }

    /// Whether the scope gives this field its value.
    pub fn supplies(&self, field: FieldId) -> bool {
        self.filter.iter().any(|condition| condition.field == field)
    }
}

impl Guard {
    /// A fence for each entity of the schema.
    ///
    /// # Errors
    /// If the policy names what does not exist, or a value of the scope does not suit its field.
    pub fn fences(&self, schema: &Schema) -> Result<Vec<Fence>> {
        let policy = &self.policy;
        let members = policy.closed.iter().chain(&policy.hidden).map(|(entity, _)| entity);
        let others =
            policy.forbidden.iter().map(|(entity, _)| entity).chain(policy.open.iter().map(|(entity, _)| entity));
        if let Some(name) = members.chain(others).chain(&policy.shared).find(|name| schema.id(name).is_none()) {
            return Err(Problem::option("policy", format!("there is no entity \"{name}\"")).into());
        }
        let mut fences = schema.ids().map(|id| self.fence(schema, id)).collect::<Result<Vec<_>>>()?;
        // What refers to a tenant's record belongs to that tenant, though no field of its own shows it.
        let mut owned: Vec<_> =
            schema.ids().filter(|&id| self.scope.iter().any(|(name, _)| schema[id].field_id(name).is_some())).collect();
        while let Some(target) = owned.pop() {
            for (id, _) in schema.referrers(target) {
                if fences[id].filter.is_empty() && fences[id].is_reachable && !policy.shared.contains(&schema[id].name)
                {
                    fences[id].is_reachable = false;
                    owned.push(id);
                }
            }
        }
        Ok(fences)
    }

    fn fence(&self, schema: &Schema, id: EntityId) -> Result<Fence> {
        let (entity, mut filter, mut values) = (&schema[id], Vec::<Condition>::new(), Batch::new());
        for (name, value) in &self.scope {
            // A table that scoped records refer to by the scope's field alone is that of the tenants themselves.
            let referred = || {
                let mut keys = schema.referrers(id).filter_map(|(holder, reference)| {
                    Some((reference.fields == [schema[holder].field_id(name)?]).then(|| reference.target_fields[0]))
                });
                keys.next()?
                    .filter(|&key| keys.all(|other| other == Some(key)) && !self.policy.shared.contains(&entity.name))
            };
            let Some(field) = entity.field_id(name).or_else(referred) else { continue };
            let unsuited = || {
                Problem::option(
                    "scope",
                    format!("\"{value}\" does not suit {name}, which holds {}", entity.fields[field].kind),
                )
            };
            filter.push(Condition {
                field,
                comparison: Comparison::Equal,
                value: entity.fields[field].kind.convert(value).ok_or_else(unsuited)?,
            });
        }
        for field in entity.field_ids() {
            match filter.iter().find(|condition| condition.field == field) {
                Some(condition) => values.push(&condition.value),
                None => values.push_packed(Packed::ABSENT),
            }
        }
        values.end_row();
        let own = |list: &[(String, String)]| {
            marked(entity, "policy", list.iter().filter(|(name, _)| *name == entity.name).map(|(_, member)| member))
        };
        let (hidden, mut closed) = (own(&self.policy.hidden)?, own(&self.policy.closed)?);
        closed.iter_mut().zip(&hidden).for_each(|(closed, hidden)| *closed |= hidden);
        for (_, members) in self.policy.open.iter().filter(|(name, _)| *name == entity.name) {
            closed
                .iter_mut()
                .zip(marked(entity, "policy", members.iter())?)
                .for_each(|(closed, open)| *closed |= !open);
        }
        Ok(Fence {
            is_fenced: self.scope.iter().all(|(name, _)| entity.field_id(name).is_some()),
            is_open: self.entities.as_ref().is_none_or(|open| open.contains(&id)),
            is_reachable: true,
            forbidden: self
                .policy
                .forbidden
                .iter()
                .filter(|(name, _)| *name == entity.name)
                .map(|(_, action)| *action)
                .collect(),
            filter,
            hidden,
            closed,
            values,
        })
    }

    /// The scope as a message shows it.
    pub(crate) fn describe_scope(&self) -> String {
        self.scope.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(" and ")
    }

    /// The refusal of an entity that the scope cannot fence.
    pub fn unfenced(&self, entity: &Entity) -> Problem {
        let reason = format!(
            "the scope is {}, and {} has no such field to tell its records by",
            self.describe_scope(),
            entity.name
        );
        Problem::because(Code::NotAllowed, reason)
    }
}

/// For each field, then each link, whether one of the names means it. A reference stands for its fields.
pub(crate) fn marked<'a>(entity: &Entity, option: &str, names: impl Iterator<Item = &'a String>) -> Result<Vec<bool>> {
    let mut marks = vec![false; entity.fields.len() + entity.links.len()];
    for name in names {
        match entity.links.iter().position(|link| link.name == *name) {
            Some(link) => marks[entity.fields.len() + link] = true,
            None => fields_named(entity, option, name)?.into_iter().for_each(|field| marks[field] = true),
        }
    }
    Ok(marks)
}

/// The fields that a name means: a field, a group, a reference, or a path through a reference.
pub(crate) fn fields_named(entity: &Entity, option: &str, name: &str) -> Result<Vec<FieldId>> {
    use rowplan_model::names::{did_you_mean, loose, nearest};
    let bare = name.strip_prefix(&format!("{}.", entity.name)).unwrap_or(name);
    let is = |own: &String, name: &str| loose(own) == loose(name);
    let called = |id: &FieldId| {
        [&entity.fields[*id].name]
            .into_iter()
            .chain(&entity.fields[*id].aliases)
            .chain(&entity.fields[*id].label)
            .any(|own| is(own, bare))
    };
    let reference =
        entity.references.iter().find(|reference| is(&reference.name, bare.split('.').next().unwrap_or(bare)));
    let fields = match (entity.field_id(name).or_else(|| entity.field_ids().find(called)), reference) {
        (Some(field), _) => vec![field],
        (None, Some(reference)) => reference.fields.clone(),
        (None, None) => {
            entity.field_ids().filter(|&id| entity.fields[id].name.starts_with(&format!("{bare}."))).collect()
        }
    };
    if fields.is_empty() {
        let hint = did_you_mean(nearest(name, entity.fields.iter().map(|field| field.name.as_str())));
        let hint = if hint.is_empty() { hint } else { format!(" ({})", hint.trim()) };
        return Err(Problem::option(option, format!("{} has no field \"{name}\"{hint}", entity.name)).into());
    }
    Ok(fields)
}
