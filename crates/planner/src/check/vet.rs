//! Whether each change keeps to the scope, the policy and the schema.

use rowplan_model::{Action, Batch, Code, DefaultValue, FieldId, Generated, Packed, Problem, Record, Value};

use super::Check;
use crate::Change;
use crate::changes::{Head, Reason};

impl Check<'_> {
    /// Checks the plan's own changes, which must be those of this check.
    pub fn vet(&mut self) {
        for index in self.live.concat() {
            let head = &self.changes.heads[index as usize];
            if let Some(reason) = self.refusal(head, index) {
                self.fault(index, Code::NotAllowed, None, |_, problem| problem.with("reason", reason));
            }
            self.vet_values(head, index);
        }
    }

    fn refusal(&self, head: &Head, index: u32) -> Option<String> {
        let (plan, entity, fence) = (self.plan, &self.schema[head.entity], &self.plan.fences[head.entity]);
        let is_admitted = match head.reason {
            Reason::Link => self.is_owner_s(head, index),
            Reason::Target if head.action == Action::Create || (plan.is_undo && plan.is_own) => {
                fence.is_reachable
                    && self.schema.referrers(head.entity).any(|(owner, reference)| {
                        reference.creates && (plan.fences[owner].is_open || self.is_join(owner))
                    })
            }
            _ => fence.is_open && fence.is_fenced,
        };
        if !is_admitted {
            return Some(format!(
                "{} is closed to this import",
                if head.reason == Reason::Link { "the link" } else { &entity.name }
            ));
        }
        if fence.forbidden.contains(&head.shown_action()) {
            let done = ["deleted", "updated", "created"][head.shown_action() as usize];
            return Some(format!("records of {} may not be {done}", entity.name));
        }
        let vetoes = plan.guard.policy.vetoes.iter().filter(|_| head.reason != Reason::Link);
        vetoes.into_iter().find_map(|veto| veto(&Change::new(plan, index as usize)).err())
    }

    fn is_join(&self, id: rowplan_model::EntityId) -> bool {
        self.schema.entities().iter().flat_map(|entity| &entity.links).any(|link| link.join == id)
    }

    /// Whether a join record's change belongs to an open link of the record that it names as its owner.
    fn is_owner_s(&self, head: &Head, index: u32) -> bool {
        let Some(owner) = head.owner.and_then(|owner| self.changes.position(owner)) else { return false };
        let (own, fence) = (&self.changes.heads[owner], &self.plan.fences[self.changes.heads[owner].entity]);
        let entity = &self.schema[own.entity];
        let mut links = entity.links.iter().enumerate().filter(|(_, link)| link.join == head.entity);
        let is_restored = self.plan.is_undo && self.plan.is_own;
        own.reason != Reason::Link
            && head.action != Action::Update
            && links.any(|(position, link)| {
                let reference = &self.schema[link.join].references[link.owner];
                let points_at_owner = |(&ours, &theirs): (&FieldId, &FieldId)| match self.last(index, ours) {
                    value if let Some(pending) = value.pending() => pending.change == own.id,
                    value => {
                        value.plain()
                            == self.before(owner as u32).get(theirs.index()).or(self.last(owner as u32, theirs)).plain()
                    }
                };
                let is_open =
                    !fence.closed[entity.fields.len() + position] || own.action == Action::Delete || is_restored;
                is_open && reference.fields.iter().zip(&reference.target_fields).all(points_at_owner)
            })
    }

    fn vet_values(&mut self, head: &Head, index: u32) {
        let (plan, entity, fence) = (self.plan, &self.schema[head.entity], &self.plan.fences[head.entity]);
        let (is_create, is_restored) = (head.action == Action::Create, plan.is_undo && plan.is_own);
        for ((id, field), value) in entity.field_ids().zip(&entity.fields).zip(self.changes.after.row(index as usize)) {
            if (value.is_null() && field.required) || (value.is_absent() && is_create && field.needs_value()) {
                let reference = entity.references.iter().find(|reference| reference.fields == [id]);
                self.fault(index, Code::MissingValue, Some(id), |_, problem| {
                    problem.with("field", reference.map_or(&field.name, |own| &own.name))
                });
            } else if value.is_absent() {
                continue;
            } else if fence.closed[id] && !is_restored && !self.is_given_by_host(head, id, value) {
                self.fault(index, Code::NotAllowed, Some(id), |_, problem| {
                    problem.with("reason", format!("{} may not be set", field.name))
                });
            } else if !plan.is_own && !plan.is_undo && value.pending().is_none() {
                let is_fixed = (field.read_only && !self.is_given_by_host(head, id, value))
                    || field.generated.is_some_and(|made| !is_create || made != Generated::ByDefault);
                match field.rules.check(&value.value()) {
                    _ if is_fixed
                        && !entity
                            .keys
                            .iter()
                            .any(|key| is_create && field.generated.is_none() && key.fields.contains(&id)) =>
                    {
                        self.fault(index, Code::NotAllowed, Some(id), |_, problem| {
                            problem.with("reason", format!("{} is not writable", field.name))
                        });
                    }
                    Err((code, arguments)) => self.fault(index, code, Some(id), |_, problem| {
                        arguments
                            .into_iter()
                            .fold(problem.with("value", value.value()), |problem: Problem, (name, argument)| {
                                problem.with(name, argument)
                            })
                    }),
                    Ok(()) => {}
                }
            }
        }
        for condition in &fence.filter {
            let value = self.changes.after.row(index as usize).get(condition.field.index());
            if (is_create || !value.is_absent()) && (value.pending().is_some() || !condition.accepts(&value.value())) {
                self.fault(index, Code::OutOfScope, Some(condition.field), |_, problem| {
                    problem.with("scope", plan.guard.describe_scope())
                });
            }
        }
    }

    /// Whether a value is what the scope, a default or soft deletion gives the field, and so not the file's doing.
    fn is_given_by_host(&self, head: &Head, id: FieldId, value: Packed<'_>) -> bool {
        let (entity, value) = (&self.schema[head.entity], value.value());
        let default =
            if let Some(DefaultValue::Value(default)) = &entity.fields[id].default { default } else { &Value::Null };
        let is_mark =
            entity.soft_delete.iter().any(|mark| mark.field == id && (head.is_soft_delete || value == mark.live));
        self.plan.fences[head.entity].supplies(id) || is_mark || (head.action == Action::Create && value == *default)
    }

    /// Runs the host's validators on each record as it will be.
    pub(super) fn validate(&mut self) {
        let mut record = Batch::new();
        for id in self.schema.ids().filter(|&id| !self.schema[id].validators.is_empty() && !self.plan.is_undo) {
            for index in self.live[id]
                .clone()
                .into_iter()
                .filter(|&index| self.changes.heads[index as usize].shown_action() != Action::Delete)
            {
                let mut before = self.before(index);
                record.truncate(0);
                record.push_values(
                    self.changes
                        .after
                        .row(index as usize)
                        .map(|value| value.or(before.next().unwrap_or(Packed::ABSENT))),
                );
                for reason in self.schema[id]
                    .validators
                    .iter()
                    .filter_map(|check| check.0(&Record::new(&self.schema[id], record.row(0))).err())
                {
                    self.fault(index, Code::Invalid, None, |_, problem| problem.with("reason", reason));
                }
            }
        }
    }
}
