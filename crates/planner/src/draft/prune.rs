//! Deleting records: those that a row marks, and those that no row names.

use jiff::Timestamp;
use jiff::tz::Offset;
use rowplan_model::{Action, Batch, Code, Entity, Packed, Problem, Type, Value};

use super::FIRST_EXTRA;
use super::diff::Differ;
use crate::changes::{Head, Reason, address, address_fields};

/// A prune of this many records needs no consent, whatever their share.
const FEW: usize = 10;

/// Two rows: what a soft deletion sets each field to, and what reviving does. Other fields are absent.
pub(super) fn marks(entity: &Entity) -> Batch {
    let now = Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default();
    let mut rows = Batch::new();
    for is_deleted in [true, false] {
        for id in entity.field_ids() {
            match (entity.soft_delete.iter().find(|mark| mark.field == id), &entity.fields[id].kind) {
                (None, _) => rows.push_packed(Packed::ABSENT),
                (Some(mark), _) if !is_deleted => rows.push(&mark.live),
                (Some(mark), _) if let Some(value) = &mark.deleted => rows.push(value),
                (_, Type::Date) => rows.push(&Value::Date(Offset::UTC.to_datetime(now).date())),
                (_, Type::DateTime) => rows.push(&Value::DateTime(Offset::UTC.to_datetime(now))),
                _ => rows.push(&Value::Timestamp(now)),
            }
        }
        rows.end_row();
    }
    rows
}

impl Differ<'_> {
    pub(super) fn delete(&mut self, head: Head, record: &[Packed<'_>]) {
        if self.group.entity().soft_delete.is_empty() {
            self.group.unlink(record, &mut self.links);
            self.push(Head { action: Action::Delete, ..head }, record, &[]);
        } else {
            self.push(
                Head { action: Action::Update, is_soft_delete: true, ..head },
                record,
                &self.marks.row(0).collect::<Vec<_>>(),
            );
        }
    }

    pub(super) fn prune(&mut self) {
        let (group, entity, matches) = (self.group, self.group.entity(), self.matches);
        let (origin, mut record) = (&group.sheets[0].columns.origin, Vec::new());
        let mut live = Batch::new();
        for unnamed in matches.unnamed.rows() {
            group.spread(unnamed, &mut record);
            if !self.is_deleted(&record) {
                live.push_values(record.iter().copied());
            }
        }
        if live.is_empty() {
            return;
        }
        if let Some((sheet, row)) = self.unkeyed {
            return self.problems.in_row(Code::PruneStopped, &sheet.columns.origin, row, |problem| {
                problem.with("entity", &entity.name)
            });
        }
        let is_keyless = group.sheets.iter().all(|sheet| sheet.identities.is_empty());
        let (count, total) = (
            live.len().saturating_sub(if is_keyless { self.created } else { 0 }),
            matches.scanned - matches.unnamed.len() + live.len(),
        );
        let problem = match self.options.max_delete {
            _ if group.len() == 0 => Some(Problem::new(Code::EmptyPrune)),
            Some(most) if count as u64 <= most => None,
            None if count <= FEW || count * 2 <= total => None,
            _ => Some(Problem::new(Code::TooManyDeletes).with("count", count).with("total", total)),
        };
        if let Some(problem) = problem {
            return self.problems.push(problem.with("entity", &entity.name).at(origin, None));
        }
        // A scan's order is the store's whim, and the plan's should not be.
        let mut order: Vec<_> = live.rows().collect();
        let fields = address_fields(entity, address(entity, &order[0]));
        order.sort_by(|a, b| {
            fields
                .iter()
                .map(|field| a.get(field.index()).compare(b.get(field.index())))
                .find(|order| order.is_ne())
                .unwrap_or(std::cmp::Ordering::Equal)
        });
        self.links.clear();
        for unnamed in order {
            let mut values = Vec::new();
            unnamed.spread(entity.fields.len(), &mut values);
            let head = Head::new(FIRST_EXTRA + self.extras.len() as u32, group.entity, Action::Delete, Reason::Prune);
            self.delete(Head { table: origin.table, ..head }, &values);
        }
    }
}
