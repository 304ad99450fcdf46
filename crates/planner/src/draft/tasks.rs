//! The order in which groups are matched and pointers are resolved.

use rowplan_model::{FieldId, Schema};

use super::group::Group;
use super::pointer::nodes;

/// One pointer of one table of one group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct At {
    pub group: usize,
    pub sheet: usize,
    pub pointer: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Task {
    Match(usize),
    Resolve(At),
}

struct Sorter<'a> {
    schema: &'a Schema,
    groups: &'a [Group],
    started: Vec<Task>,
    done: Vec<Task>,
    is_cyclic: bool,
}

/// Every task after those that it needs, and whether some need each other.
pub(super) fn order(schema: &Schema, groups: &[Group]) -> (Vec<Task>, bool) {
    let mut sorter = Sorter { schema, groups, started: Vec::new(), done: Vec::new(), is_cyclic: false };
    (0..groups.len()).for_each(|group| sorter.visit(Task::Match(group)));
    for (group, own) in groups.iter().enumerate() {
        for (sheet, own) in own.sheets.iter().enumerate() {
            (0..own.resolved.len()).for_each(|pointer| sorter.visit(Task::Resolve(At { group, sheet, pointer })));
        }
    }
    (sorter.done, sorter.is_cyclic)
}

impl Sorter<'_> {
    fn visit(&mut self, task: Task) {
        if self.started.contains(&task) {
            self.is_cyclic |= !self.done.contains(&task);
            return;
        }
        self.started.push(task);
        self.needs(task).into_iter().for_each(|needed| self.visit(needed));
        self.done.push(task);
    }

    fn needs(&self, task: Task) -> Vec<Task> {
        let mut needs = Vec::new();
        match task {
            Task::Match(group) => {
                let own = &self.groups[group];
                for (sheet, identity) in own
                    .sheets
                    .iter()
                    .enumerate()
                    .flat_map(|(sheet, own)| own.identities.iter().map(move |&index| (sheet, index)))
                {
                    self.feeding(group, sheet, own.identities[identity].fields(), &mut needs);
                }
            }
            Task::Resolve(at) => {
                let nodes = nodes(self.schema, &self.groups[at.group].sheets[at.sheet], at.pointer);
                self.feeding(at.group, at.sheet, nodes.iter().flat_map(|node| node.siblings()).collect(), &mut needs);
                needs.retain(|&needed| needed != task);
                for node in &nodes {
                    let Some(group) = self.groups.iter().position(|group| group.entity == node.entity) else {
                        continue;
                    };
                    needs.push(Task::Match(group));
                    (0..self.groups[group].sheets.len())
                        .for_each(|sheet| self.feeding(group, sheet, node.fields.clone(), &mut needs));
                }
            }
        }
        needs
    }

    /// Adds the pointers that fill any of the fields.
    fn feeding(&self, group: usize, sheet: usize, fields: Vec<FieldId>, needs: &mut Vec<Task>) {
        let feeds = fields.into_iter().flat_map(|field| &self.groups[group].sheets[sheet].feeds[field]);
        needs.extend(feeds.map(|&(pointer, _)| Task::Resolve(At { group, sheet, pointer })));
    }
}
