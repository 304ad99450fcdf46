//! The columns of a pointer as a tree of entities, and what their cells turn out to point at.

use std::collections::HashMap;
use std::ops::Range;

use rowplan_model::{Batch, Code, EntityId, FieldId, Packed, Path, Problem, Reference, Relation, Rows, Schema, names};

use super::group::Sheet;
use crate::changes::quoted;

/// Where a node gets the value that it looks for in one field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Feed {
    /// One of the pointer's columns.
    Column(usize),
    /// A part of the key that another node has found.
    Child(usize, usize),
    /// A field of the row itself.
    Sibling(FieldId),
}

/// One entity on the way along a pointer's paths.
#[derive(Clone, Debug)]
pub(super) struct Node {
    pub entity: EntityId,
    /// The fields that a record is looked for by, and where the value for each comes from.
    pub fields: Vec<FieldId>,
    pub feeds: Vec<Feed>,
    /// The fields whose values answer.
    pub key: Vec<FieldId>,
    /// The columns of this node and those below it.
    pub columns: Vec<usize>,
    pub depth: usize,
}

impl Node {
    pub fn siblings(&self) -> impl Iterator<Item = FieldId> {
        self.feeds.iter().filter_map(|feed| if let Feed::Sibling(field) = feed { Some(*field) } else { None })
    }
}

/// The nodes of a pointer, each after those that it needs. The last is the relation's own target.
pub(super) fn nodes(schema: &Schema, sheet: &Sheet, pointer: usize) -> Vec<Node> {
    let own = &sheet.columns.pointers[pointer];
    let reference = schema.follow(sheet.columns.entity, own.relation);
    let mut nodes = Vec::new();
    let root =
        add_node(schema, reference, own.columns.iter().map(|(path, _)| path).enumerate().collect(), 0, &mut nodes);
    if let Relation::One(_) = own.relation {
        // Where the row also fills a field that holds the key, the two must agree.
        let held = reference.target_fields.iter().copied().zip(reference.fields.iter().copied());
        let supplied: Vec<_> =
            reference.supplied.iter().copied().filter(|(theirs, _)| !nodes[root].fields.contains(theirs)).collect();
        // Where the columns give only a part of a key, the record keeps the rest, and so stays with its tenant.
        let named = nodes[root].fields.clone();
        let completes = |theirs: FieldId| {
            let is_known = |field: &FieldId| named.contains(field) || reference.target_fields.contains(field);
            let mut keys = schema[reference.target].keys.iter().map(|key| &key.fields);
            reference.fields.len() > 1
                && !named.contains(&theirs)
                && !supplied.iter().any(|(own, _)| *own == theirs)
                && keys.clone().all(|key| !key.iter().all(|field| named.contains(field)))
                && keys.any(|key| {
                    key.contains(&theirs) && key.iter().any(|field| named.contains(field)) && key.iter().all(is_known)
                })
        };
        let held: Vec<_> =
            held.filter(|&(theirs, ours)| sheet.positions[ours].is_some() || completes(theirs)).collect();
        for (theirs, ours) in supplied.into_iter().chain(held) {
            nodes[root].fields.push(theirs);
            nodes[root].feeds.push(Feed::Sibling(ours));
        }
    }
    nodes
}

fn add_node(
    schema: &Schema,
    reference: &Reference,
    paths: Vec<(usize, &Path)>,
    depth: usize,
    nodes: &mut Vec<Node>,
) -> usize {
    let columns = paths.iter().map(|(column, _)| *column).collect();
    let mut node = Node {
        entity: reference.target,
        fields: Vec::new(),
        feeds: Vec::new(),
        key: reference.target_fields.clone(),
        columns,
        depth,
    };
    for &(column, path) in paths.iter().filter(|(_, path)| path.references.len() == depth) {
        node.fields.push(path.field);
        node.feeds.push(Feed::Column(column));
    }
    for (index, onward) in schema[reference.target].references.iter().enumerate() {
        let below: Vec<_> =
            paths.iter().copied().filter(|(_, path)| path.references.get(depth) == Some(&index)).collect();
        if !below.is_empty() {
            let child = add_node(schema, onward, below, depth + 1, nodes);
            node.fields.extend(&onward.fields);
            node.feeds.extend((0..onward.fields.len()).map(|part| Feed::Child(child, part)));
        }
    }
    nodes.push(node);
    nodes.len() - 1
}

/// What one row, or one item of its list, points at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Answer {
    /// The row does not mention the relation.
    Absent,
    Blank,
    /// The record with the key at this position.
    Found(u32),
    /// A cell has an error of its own.
    Unreadable,
    /// This node has no record, or more than one.
    Missing(u16),
    Ambiguous(u16),
    /// The lists in a link's columns differ in length.
    Uneven,
}

/// A link's cells, taken apart so that each item is an entry of its own.
#[derive(Debug, Default)]
pub(super) struct Items {
    pub entries: Batch,
    /// For each row, where its entries end.
    pub ends: Vec<u32>,
    /// For each row, what holds of its cells as a whole. `Blank` means that its entries say the rest.
    pub whole: Vec<Answer>,
}

impl Items {
    pub fn of(cells: &Batch) -> Self {
        let (mut items, mut lists) = (Self::default(), Vec::new());
        for row in cells.rows() {
            lists.clear();
            lists.extend(row.clone().map(|cell| cell.plain().items()));
            let count = lists.iter().map(|list| list.clone().count()).max().unwrap_or(0);
            items.whole.push(match () {
                () if row.clone().any(Packed::is_unreadable) => Answer::Unreadable,
                () if row.clone().all(Packed::is_absent) => Answer::Absent,
                () if lists.iter().any(|list| !list.is_empty() && list.clone().count() < count) => Answer::Uneven,
                () => Answer::Blank,
            });
            (0..count).for_each(|_| {
                items.entries.push_values(lists.iter_mut().map(|list| list.next().unwrap_or(Packed::NULL)))
            });
            items.ends.push(items.entries.len() as u32);
        }
        items
    }

    pub fn of_row(&self, row: usize) -> Range<usize> {
        row.checked_sub(1).map_or(0, |previous| self.ends[previous] as usize)..self.ends[row] as usize
    }
}

/// What each entry of a pointer points at. An entry is a row, or for a link one item.
#[derive(Debug, Default)]
pub(super) struct Resolved {
    pub answers: Vec<Answer>,
    pub keys: Batch,
    pub items: Option<Items>,
    pub nodes: Vec<Node>,
    /// For some texts that name nothing, the nearest that does.
    pub suggestions: HashMap<String, String>,
}

impl Resolved {
    pub fn failures(&self) -> usize {
        self.answers.iter().filter(|answer| matches!(answer, Answer::Missing(_) | Answer::Ambiguous(_))).count()
    }

    pub fn entries<'a>(&'a self, rows: &'a Rows, pointer: usize) -> &'a Batch {
        self.items.as_ref().map_or(&rows.pointers[pointer], |items| &items.entries)
    }

    /// The kind of problem that an answer is.
    pub fn code(answer: Answer) -> Option<Code> {
        match answer {
            Answer::Missing(_) => Some(Code::UnknownReference),
            Answer::Ambiguous(_) => Some(Code::AmbiguousReference),
            Answer::Uneven => Some(Code::Invalid),
            _ => None,
        }
    }

    /// Fills in the problem with an entry that points at no one record.
    pub fn describe(
        &self,
        problem: Problem,
        schema: &Schema,
        sheet: &Sheet,
        pointer: usize,
        entry: usize,
        answer: Answer,
    ) -> Problem {
        let columns = &sheet.columns.pointers[pointer].columns;
        let (Answer::Missing(node) | Answer::Ambiguous(node)) = answer else {
            return problem
                .with("reason", "The lists in this link's columns differ in length. Give each item a value in each.")
                .in_column(columns[0].1.as_str());
        };
        let (node, cells) = (&self.nodes[usize::from(node)], self.entries(&sheet.rows, pointer).row(entry));
        let filled: Vec<_> = node.columns.iter().copied().filter(|&column| !cells.get(column).is_blank()).collect();
        let part = |&column: &usize| {
            let (path, mut at, mut name) = (&columns[column].0, node.entity, String::new());
            for &index in &path.references[node.depth..] {
                name = name + &schema[at].references[index].name + ".";
                at = schema[at].references[index].target;
            }
            format!("{name}{} {}", schema[at].fields[path.field].name, quoted(&cells.get(column).value()))
        };
        let mut key = filled.iter().map(part).collect::<Vec<_>>().join(", ");
        let entity = &schema[sheet.columns.entity];
        if let Some(sibling) = node.siblings().next() {
            let reference = entity
                .references
                .iter()
                .find(|reference| reference.fields == [sibling] && sheet.positions[sibling].is_none());
            key += &format!(
                " and this row's {}",
                reference.map_or(&entity.fields[sibling].name, |reference| &reference.name)
            );
        }
        let blamed = filled
            .iter()
            .copied()
            .rfind(|&column| columns[column].0.references.len() == node.depth)
            .or(filled.last().copied())
            .unwrap_or(0);
        let value = cells.get(blamed).value().to_string();
        let suggestion = names::did_you_mean(self.suggestions.get(&value).map(String::as_str));
        problem
            .with("entity", &schema[node.entity].name)
            .with("key", key)
            .with("value", value)
            .with("suggestion", suggestion)
            .in_column(columns[blamed].1.as_str())
    }
}
