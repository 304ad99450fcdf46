//! The order of writes: keys are freed before they are taken, and targets come before their referrers.

use std::collections::BTreeMap;

use rowplan_model::{FieldId, Schema};

use crate::changes::Changes;

/// Why one change must be written before another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tie {
    /// The first frees a value of this key, and the other takes it.
    Key(usize),
    /// The first makes what the other points at through this reference.
    Target(usize),
    /// The first stops pointing, through this reference, at what the other removes.
    Referrer(usize),
    /// No reason is known, so the tie cannot be loosened.
    Fixed,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub first: u32,
    pub then: u32,
    pub tie: Tie,
}

/// Each level costs the store a call, so a chain longer than this is cut like a cycle.
const DEEP: u32 = 32;

#[derive(Debug, Default)]
pub(crate) struct Schedule {
    /// For each change, the round in which it is written. Empty if there is one round.
    pub levels: Vec<u32>,
    /// Fields that are cleared before anything else is written.
    pub released: BTreeMap<u32, Vec<FieldId>>,
    /// Fields that are written as null, and get their values after everything else.
    pub deferred: BTreeMap<u32, Vec<FieldId>>,
    /// The changes that are in a cycle which no null can open, or wait for one.
    pub stuck: Vec<u32>,
}

impl Schedule {
    pub fn new(schema: &Schema, changes: &Changes, edges: &[Edge]) -> Self {
        let mut schedule = Self::default();
        if edges.is_empty() {
            return schedule;
        }
        let mut edges: Vec<_> = edges.iter().map(|&edge| (edge, true)).collect();
        edges.sort_unstable_by_key(|(edge, _)| edge.first);
        let mut waits = vec![0_u32; changes.len()];
        edges.iter().for_each(|(edge, _)| waits[edge.then as usize] += 1);
        let mut ready: Vec<_> = (0..changes.len() as u32).filter(|&index| waits[index as usize] == 0).collect();
        schedule.levels = vec![0; changes.len()];
        let (mut level, mut open) = (0, edges.len());
        loop {
            let mut next = Vec::new();
            let mut cut = |edge: &mut (Edge, bool)| {
                (edge.1, open) = (false, open - 1);
                waits[edge.0.then as usize] -= 1;
                next.extend((waits[edge.0.then as usize] == 0).then_some(edge.0.then));
            };
            for &index in &ready {
                schedule.levels[index as usize] = level;
                let start = edges.partition_point(|(edge, _)| edge.first < index);
                edges[start..]
                    .iter_mut()
                    .take_while(|(edge, _)| edge.first == index)
                    .filter(|(_, holds)| *holds)
                    .for_each(&mut cut);
            }
            if ready.is_empty() || level == DEEP {
                // A long chain of deletes goes to the store in one write, so only a cycle needs its referrers released.
                let is_loose = |edge: &&mut (Edge, bool)| {
                    edge.1
                        && (ready.is_empty() || !matches!(edge.0.tie, Tie::Referrer(_)))
                        && schedule.loosen(schema, changes, edge.0)
                };
                edges.iter_mut().filter(is_loose).for_each(&mut cut);
            }
            if next.is_empty() && (ready.is_empty() || open == 0) {
                break;
            }
            (ready, level) = (next, level + 1);
        }
        schedule.stuck = (0..changes.len() as u32).filter(|&index| waits[index as usize] > 0).collect();
        schedule
    }

    /// Does away with a tie by way of a null, if its fields allow one.
    fn loosen(&mut self, schema: &Schema, changes: &Changes, edge: Edge) -> bool {
        let index = if let Tie::Referrer(_) = edge.tie { edge.first } else { edge.then };
        let (entity, after) = (&schema[changes.heads[index as usize].entity], changes.after.row(index as usize));
        let (fields, list) = match edge.tie {
            Tie::Key(key) => (&entity.keys[key].fields, &mut self.deferred),
            Tie::Target(reference) => (&entity.references[reference].fields, &mut self.deferred),
            Tie::Referrer(reference) => (&entity.references[reference].fields, &mut self.released),
            Tie::Fixed => return false,
        };
        let (optional, required): (Vec<FieldId>, Vec<_>) =
            fields.iter().partition(|&&field| !entity.fields[field].required);
        let is_possible =
            !optional.is_empty() && required.iter().all(|field| after.get(field.index()).pending().is_none());
        if is_possible {
            list.entry(index).or_default().extend(optional);
        }
        is_possible
    }

    pub fn level(&self, index: u32) -> u32 {
        self.levels.get(index as usize).copied().unwrap_or(0)
    }
}
