//! The distinct things that a pointer's cells ask for, and the records that answer them.

use std::collections::HashMap;

use rowplan_model::{
    AsyncReadStore, Batch, Case, Entity, FieldId, KeySet, Packed, Pending, Result, Value, push_key_part,
};

use super::matching::Spellings;
use super::pointer::{Answer, Feed, Node};
use super::suggest;
use crate::Fence;
use crate::source::{Request, Source};

/// How good a record's claim to answer is. Only the best count.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    None,
    /// It is deleted, or will no longer have these values, or its row has failed.
    Former,
    /// It has these values once the cells have been trimmed.
    Current,
    /// It has them as they were written.
    Exact,
}

/// The questions that are asked by the same fields.
struct Pattern {
    parts: Vec<(FieldId, Case)>,
    is_key: bool,
    probes: KeySet,
    /// For each probe, a link in the chain of its questions.
    heads: Vec<u32>,
}

/// The distinct things that a node's entries ask for.
pub(super) struct Questions<'a> {
    pub node: &'a Node,
    pub entity: &'a Entity,
    pub fence: &'a Fence,
    /// A value for each of the node's fields; absent where any will do.
    pub asked: KeySet,
    patterns: Vec<Pattern>,
    /// Each question's pattern.
    pattern_of: Vec<u16>,
    /// Links of chains: a question, and the next link.
    chains: Vec<(u32, u32)>,
    pub best: Vec<(Rank, Answer)>,
    pub keys: Batch,
    node_index: u16,
    cases: Vec<Case>,
}

const END: u32 = u32::MAX;

pub(super) fn exact_key<'k>(fields: &[FieldId], record: &[Packed<'_>], out: &'k mut Vec<u8>) -> &'k [u8] {
    out.clear();
    fields.iter().for_each(|&field| out.extend_from_slice(record[field].plain().bytes()));
    out
}

impl<'a> Questions<'a> {
    pub fn new(node: &'a Node, index: usize, entity: &'a Entity, fence: &'a Fence, ignore_case: bool) -> Self {
        let case = |field: &FieldId| {
            entity.keys.iter().flat_map(|key| key.parts()).filter(|part| part.0 == *field).map(|part| part.1).max()
        };
        let cases = node
            .fields
            .iter()
            .map(|field| if ignore_case { Case::Ignore } else { case(field).unwrap_or_default() })
            .collect();
        let (asked, patterns, pattern_of, chains, best, keys) = Default::default();
        Self { node, entity, fence, asked, patterns, pattern_of, chains, best, keys, node_index: index as u16, cases }
    }

    /// The value that a question has for a field: one that is filled, if there is one.
    fn value<'v>(&self, values: &[Packed<'v>], field: FieldId) -> Option<Packed<'v>>
    where
        'a: 'v,
    {
        let own = self
            .node
            .fields
            .iter()
            .zip(values)
            .filter(|(own, value)| **own == field && !value.is_absent())
            .map(|(_, value)| *value);
        own.chain(self.fence.supplies(field).then(|| self.fence.scope().get(field.index())))
            .min_by_key(|value| value.is_blank())
    }

    pub fn add(&mut self, bytes: &[u8], values: &[Packed<'_>]) -> u32 {
        let (question, is_new) = self.asked.insert(bytes);
        if !is_new {
            return question as u32;
        }
        // The first key that is filled in is asked by, blank parts too. Failing that, whatever is filled.
        let is_filled = |field: FieldId| {
            !self.fence.supplies(field) && self.value(values, field).is_some_and(|value| !value.is_blank())
        };
        let key = self.entity.keys.iter().find(|key| {
            key.fields.iter().all(|&field| self.value(values, field).is_some())
                && key.fields.iter().any(|&field| is_filled(field))
        });
        let fields = key.map_or_else(
            || self.node.fields.iter().copied().filter(|&field| is_filled(field)).collect(),
            |key| key.fields.clone(),
        );
        let case = |field: FieldId| {
            self.node.fields.iter().position(|own| *own == field).map_or(Case::Exact, |position| self.cases[position])
        };
        let parts: Vec<_> = fields.into_iter().map(|field| (field, case(field))).collect();
        let parts_values: Vec<_> =
            parts.iter().map(|part| self.value(values, part.0).unwrap_or(Packed::NULL)).collect();
        let position = self.patterns.iter().position(|pattern| pattern.parts == parts).unwrap_or_else(|| {
            self.patterns.push(Pattern { parts, is_key: key.is_some(), probes: KeySet::default(), heads: Vec::new() });
            self.patterns.len() - 1
        });
        let (pattern, mut last) = (&mut self.patterns[position], None);
        for variant in [usize::MAX, 0, 1] {
            let mut probe = Vec::new();
            parts_values
                .iter()
                .zip(&pattern.parts)
                .for_each(|(value, part)| push_key_part(&mut probe, super::index::as_written(*value, variant), part.1));
            let (index, _) = pattern.probes.insert(&probe);
            pattern.heads.resize(pattern.probes.len(), END);
            if last.is_none_or(|(first, previous)| index != first && index != previous) {
                self.chains
                    .push((question as u32, std::mem::replace(&mut pattern.heads[index], self.chains.len() as u32)));
            }
            last = Some((last.map_or(index, |(first, _)| first), index));
            if parts_values.iter().all(|value| !value.is_spelled()) {
                break;
            }
        }
        self.pattern_of.push(position as u16);
        self.best.push((Rank::None, Answer::Missing(self.node_index)));
        question as u32
    }

    /// Offers a record as the answer to every question that it fits. `creator` is the change that creates it.
    pub fn offer(&mut self, record: &[Packed<'_>], creator: Option<u32>, rank: Rank, scratch: &mut Vec<u8>) {
        (0..self.patterns.len()).for_each(|pattern| self.offer_to(pattern, record, creator, rank, scratch));
    }

    fn offer_to(
        &mut self,
        pattern: usize,
        record: &[Packed<'_>],
        creator: Option<u32>,
        rank: Rank,
        scratch: &mut Vec<u8>,
    ) {
        let pattern = &self.patterns[pattern];
        scratch.clear();
        pattern.parts.iter().for_each(|&(field, case)| push_key_part(scratch, record[field], case));
        let Some(probe) = pattern.probes.find(scratch) else { return };
        if self.node.key.iter().any(|&field| record[field].is_null()) {
            return;
        }
        for &field in &self.node.key {
            match creator.filter(|_| record[field].is_absent() || record[field].is_unreadable()) {
                Some(change) => self.keys.push(&Value::Pending(Pending { change, field })),
                None => self.keys.push_packed(record[field].plain()),
            }
        }
        self.keys.end_row();
        let (mut link, mut other) = (pattern.heads[probe], Vec::new());
        while let Some(&(question, next)) = self.chains.get(link as usize) {
            let mut own = rank;
            for ((&field, &case), value) in
                self.node.fields.iter().zip(&self.cases).zip(self.asked.keys().row(question as usize))
            {
                if value.is_blank() || value == record[field] {
                    continue;
                }
                let mut equals = |value| {
                    scratch.clear();
                    other.clear();
                    push_key_part(scratch, value, case);
                    push_key_part(&mut other, record[field], case);
                    *scratch == other
                };
                own = if own != Rank::None && equals(value) {
                    own
                } else if own != Rank::None && value.spellings().any(equals) {
                    Rank::Exact
                } else {
                    Rank::None
                };
            }
            let best = &mut self.best[question as usize];
            if own > best.0 {
                *best = (own, Answer::Found(self.keys.len() as u32 - 1));
            } else if own == best.0 && own != Rank::None {
                best.1 = Answer::Ambiguous(self.node_index);
            }
            link = next;
        }
    }

    /// Offers the store's records, except those that rows have been offered for.
    pub async fn offer_records<S: AsyncReadStore>(
        &mut self,
        source: &mut Source<'_, S>,
        claimed: &KeySet,
    ) -> Result<()> {
        let (node, entity) = (self.node, self.entity);
        let mark = entity.soft_delete.first();
        for index in 0..self.patterns.len() {
            let (parts, spellings) = (self.patterns[index].parts.clone(), self.open_keys(index));
            let mut fields =
                [&node.fields[..], &node.key, &parts.iter().map(|part| part.0).collect::<Vec<_>>()].concat();
            fields.extend(mark.map(|mark| mark.field));
            fields.sort();
            fields.dedup();
            let (request, mut scratch) = (Request::new(node.entity, fields.clone(), &self.fence.filter), Vec::new());
            let mut receive = |records: Batch| {
                let mut record = vec![Packed::ABSENT; entity.fields.len()];
                for values in records.rows() {
                    fields.iter().zip(values).for_each(|(&field, value)| record[field] = value);
                    if claimed.is_empty() || claimed.find(exact_key(&node.key, &record, &mut scratch)).is_none() {
                        let is_live = mark.is_none_or(|mark| mark.is_live(&record[mark.field].value()));
                        self.offer_to(
                            index,
                            &record,
                            None,
                            if is_live { Rank::Current } else { Rank::Former },
                            &mut scratch,
                        );
                    }
                }
                Ok(())
            };
            if spellings.is_incomplete || parts.is_empty() {
                source.read(&request, None, &mut receive).await?;
            } else {
                source.find(&request, &parts, spellings.keys.keys(), &mut receive).await?;
            }
        }
        Ok(())
    }

    /// The keys of a pattern's questions, but for those that a row has settled.
    fn open_keys(&self, index: usize) -> Spellings {
        let (pattern, mut spellings) = (&self.patterns[index], Spellings::default());
        let is_exact = pattern.is_key && pattern.parts.iter().all(|part| part.1 == Case::Exact);
        for (question, values) in self.asked.keys().rows().enumerate() {
            if usize::from(self.pattern_of[question]) == index
                && !(is_exact && self.best[question].0 >= Rank::Current && !values.clone().any(Packed::is_blank))
            {
                let values: Vec<_> = values.collect();
                let parts: Vec<_> =
                    pattern.parts.iter().map(|part| self.value(&values, part.0).unwrap_or(Packed::NULL)).collect();
                spellings.add(self.entity, &pattern.parts, &parts);
            }
        }
        spellings
    }

    /// For the first questions without an answer, the field and text of their last column.
    pub fn missing_texts(&self) -> HashMap<FieldId, Vec<String>> {
        let mut texts = HashMap::<_, Vec<_>>::new();
        let missing = self.asked.keys().rows().zip(&self.best).filter(|(_, best)| best.0 == Rank::None);
        for (values, _) in missing.take(suggest::MOST_QUESTIONS) {
            let columns = self
                .node
                .fields
                .iter()
                .zip(&self.node.feeds)
                .zip(values)
                .filter(|((_, feed), value)| matches!(feed, Feed::Column(_)) && !value.is_blank());
            if let Some(((field, _), Value::Text(text))) = columns.last().map(|(part, value)| (part, value.value())) {
                texts.entry(*field).or_default().push(text.into_owned());
            }
        }
        texts
    }
}
