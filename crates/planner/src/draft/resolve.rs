//! Finds what a pointer's cells name, among the store's records as the import will leave them.

use rowplan_model::{Action, AsyncReadStore, Batch, KeySet, Packed, Relation, Result, Row, RowState};

use super::group::Group;
use super::matches::Found;
use super::pointer::{Answer, Feed, Items, Resolved, nodes};
use super::questions::{Questions, Rank, exact_key};
use super::tasks::At;
use super::{Draft, FIRST_EXTRA, row, suggest};
use crate::changes::{Head, Reason};
use crate::source::Source;

impl Draft<'_> {
    pub(super) async fn resolve<S: AsyncReadStore>(
        &mut self,
        source: &mut Source<'_, S>,
        at: At,
        is_final: bool,
    ) -> Result<()> {
        self.groups[at.group].load()?;
        self.number(at.group);
        let (schema, sheet) = (self.schema, &self.groups[at.group].sheets[at.sheet]);
        let relation = sheet.columns.pointers[at.pointer].relation;
        let creates = is_final && schema.follow(sheet.columns.entity, relation).creates;
        let items = matches!(relation, Relation::Many(_)).then(|| Items::of(&sheet.rows.pointers[at.pointer]));
        let mut resolved = Resolved { items, nodes: nodes(schema, sheet, at.pointer), ..Resolved::default() };
        let mut found = Vec::<(Vec<Answer>, Batch)>::new();
        for index in 0..resolved.nodes.len() {
            let node = &resolved.nodes[index];
            let mut questions =
                Questions::new(node, index, &schema[node.entity], &self.fences[node.entity], self.options.ignore_case);
            let mut answers = self.ask(at, &resolved, &found, &mut questions);
            let claimed = self.offer_rows(&mut questions);
            questions.offer_records(source, &claimed).await?;
            if creates && index + 1 == resolved.nodes.len() {
                self.create_targets(&mut questions);
            }
            if is_final {
                resolved
                    .suggestions
                    .extend(suggest::nearest(source, node, questions.fence, questions.missing_texts()).await?);
            }
            answers.iter_mut().for_each(|answer| {
                *answer =
                    if let Answer::Found(question) = *answer { questions.best[question as usize].1 } else { *answer }
            });
            found.push((answers, questions.keys));
        }
        (resolved.answers, resolved.keys) = found.pop().unwrap_or_default();
        self.groups[at.group].sheets[at.sheet].resolved[at.pointer] = Some(resolved);
        Ok(())
    }

    /// Gathers the node's questions. In the result, `Found` holds the number of an entry's question.
    fn ask(
        &self,
        at: At,
        resolved: &Resolved,
        found: &[(Vec<Answer>, Batch)],
        questions: &mut Questions<'_>,
    ) -> Vec<Answer> {
        let (group, node) = (&self.groups[at.group], questions.node);
        let sheet = &group.sheets[at.sheet];
        let (mut values, mut record, mut bytes) = (Vec::new(), Vec::new(), Vec::new());
        let is_cells =
            node.feeds.iter().copied().eq((0..sheet.columns.pointers[at.pointer].columns.len()).map(Feed::Column));
        let ask = |(entry, cells): (usize, Row<'_>)| {
            if let Some(question) = is_cells.then(|| questions.asked.find(cells.bytes())).flatten() {
                return Answer::Found(question as u32);
            }
            let mut whole = Answer::Absent;
            values.clear();
            for feed in &node.feeds {
                let value = match *feed {
                    Feed::Column(column) => resolved.entries(&sheet.rows, at.pointer).row(entry).get(column),
                    Feed::Child(child, part) => match found[child].0[entry] {
                        Answer::Found(key) => found[child].1.row(key as usize).get(part),
                        Answer::Absent => Packed::ABSENT,
                        Answer::Blank => Packed::NULL,
                        failure => return failure,
                    },
                    Feed::Sibling(field) => {
                        let is_own = sheet.feeds[field].iter().any(|feed| feed.0 == at.pointer);
                        let given = if is_own {
                            sheet.own_value(entry, field, at.pointer)
                        } else {
                            group.value(sheet, entry, field)
                        };
                        let value = if given.is_absent() && group.record(sheet.start + entry, &mut record) {
                            record[field]
                        } else {
                            given
                        };
                        values.push(if value.is_blank() { Packed::ABSENT } else { value.plain() });
                        continue;
                    }
                };
                whole = if value.is_absent() {
                    whole
                } else if value.is_blank() && whole != Answer::Found(0) {
                    Answer::Blank
                } else {
                    Answer::Found(0)
                };
                values.push(value);
            }
            match whole {
                Answer::Found(_) if values.iter().any(|value| value.is_unreadable()) => Answer::Unreadable,
                Answer::Found(_) => {
                    bytes.clear();
                    values.iter().for_each(|value| bytes.extend_from_slice(value.bytes()));
                    Answer::Found(questions.add(&bytes, &values))
                }
                other => other,
            }
        };
        resolved.entries(&sheet.rows, at.pointer).rows().enumerate().map(ask).collect()
    }

    /// Offers the import's own rows as answers. Returns the keys of the records that those rows stand for.
    fn offer_rows(&self, questions: &mut Questions<'_>) -> KeySet {
        let defaults = row::defaults(questions.entity);
        let (node, mut claimed, mut cells, mut record, mut scratch) =
            (questions.node, KeySet::default(), Vec::new(), Vec::new(), Vec::new());
        for (index, head) in self.extras.heads.iter().enumerate().filter(|(_, head)| head.entity == node.entity) {
            self.extras.after.row(index).spread(questions.entity.fields.len(), &mut cells);
            questions.offer(&cells, Some(head.id), Rank::Current, &mut scratch);
        }
        let group =
            self.groups.iter().find(|group| group.entity == node.entity).filter(|_| !questions.asked.is_empty());
        let Some((group @ Group { matches: Some(matches), .. }, first_id)) =
            group.and_then(|group| Some((group, group.first_id?)))
        else {
            return claimed;
        };
        for position in
            (0..group.len()).filter(|&position| !matches!(matches.found[position], Found::Twin(_) | Found::Several))
        {
            let ((sheet, row), id) = (group.locate(position), first_id + position as u32);
            let state = sheet.rows.states[row];
            group.cells(sheet, row, &mut cells);
            if !group.record(position, &mut record) {
                if matches!(state, RowState::Keep | RowState::Failed) {
                    // A row that fails has no change, so that what waits for its key is told so.
                    node.key
                        .iter()
                        .filter(|field| state == RowState::Failed && !node.fields.contains(field))
                        .for_each(|&field| cells[field] = Packed::ABSENT);
                    row::fill_for_create(questions.entity, &mut cells, &defaults, sheet.columns.exact_nulls, |_| ());
                    questions.offer(&cells, Some(id), Rank::Current, &mut scratch);
                }
                continue;
            }
            claimed.insert(exact_key(&node.key, &record, &mut scratch));
            let mut is_moved = false;
            for &field in node.fields.iter().chain(&node.key) {
                let is_written =
                    state == RowState::Keep && row::is_written(group, position, field, cells[field], record[field]);
                (cells[field], is_moved) =
                    (if is_written { cells[field].plain() } else { record[field] }, is_moved || is_written);
            }
            if is_moved {
                node.key.iter().for_each(|&field| {
                    record[field] = if node.fields.contains(&field) { record[field] } else { cells[field] }
                });
                questions.offer(&record, None, Rank::Former, &mut scratch);
            }
            questions.offer(
                &cells,
                None,
                if state == RowState::Delete { Rank::Former } else { Rank::Current },
                &mut scratch,
            );
        }
        claimed
    }

    fn create_targets(&mut self, questions: &mut Questions<'_>) {
        let (entity, defaults, mut scratch) = (questions.entity, row::defaults(questions.entity), Vec::new());
        let asked = questions.asked.keys().clone();
        for (question, values) in asked.rows().enumerate() {
            if questions.best[question].0 != Rank::None {
                continue;
            }
            let mut cells: Vec<_> = questions.fence.scope().collect();
            questions
                .node
                .fields
                .iter()
                .zip(values)
                .filter(|(_, value)| !value.is_blank())
                .for_each(|(&field, value)| cells[field] = cells[field].or(value));
            row::fill_for_create(entity, &mut cells, &defaults, false, |_| ());
            let id = FIRST_EXTRA + self.extras.len() as u32;
            self.extras.push(Head::new(id, questions.node.entity, Action::Create, Reason::Target), &[], &cells);
            questions.offer(&cells, Some(id), Rank::Current, &mut scratch);
        }
    }
}
