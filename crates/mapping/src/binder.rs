//! Finds a table's entity and its header row.

use rowplan_formats::{Guide, RawRow, Table, top_rows};
use rowplan_model::{Code, EntityId, Problem, Relation, Result, Schema, Type};

use crate::frame::Frame;
use crate::typed::Typed;
use crate::{Binding, MapOptions, Paths, Target};

/// Binds tables to some of a schema's entities.
pub struct Binder<'a> {
    pub(crate) schema: &'a Schema,
    pub(crate) options: &'a MapOptions,
    pub(crate) paths: Paths<'a>,
    candidates: Vec<EntityId>,
}

/// A row's cells as headers, and how many of them bind.
struct Attempt {
    position: Option<usize>,
    headers: Vec<String>,
    score: usize,
}

impl<'a> Binder<'a> {
    /// A binder that may choose any of `candidates`.
    pub fn new(schema: &'a Schema, candidates: Vec<EntityId>, options: &'a MapOptions) -> Self {
        Self { schema, options, paths: Paths::new(schema, options), candidates }
    }

    /// Binds a table's columns. Problems with single columns are in the binding.
    ///
    /// # Errors
    /// With [`Code::NoHeader`] if no column binds, or if the entity is unclear or a limit is passed.
    pub fn bind(&self, table: &Table) -> Result<Binding> {
        let top = if table.names().is_some() { Vec::new() } else { top_rows(table, &self.options.limits)? };
        let fixed = Frame::without_search(table, &top, self.options);
        let attempts = self.candidates.iter().map(|&entity| {
            let best = match &fixed {
                Some(frame) => self.attempt(entity, None, frame.headers.clone()),
                None => self.best_row(entity, &top),
            };
            (entity, best)
        });
        let (entity, attempt) = self.choose(table, attempts.collect())?;
        let frame = fixed.unwrap_or_else(|| Frame::new(table, attempt.headers, attempt.position, &top, self.options));
        Binding::new(self, entity, table, frame, &top)
    }

    /// What a header means, and what it declares.
    pub(crate) fn interpret(
        &self,
        entity: EntityId,
        header: &str,
        prefixed: bool,
    ) -> Result<(Option<Target>, Option<Typed>)> {
        let by_hand = self.options.by_hand.get(header);
        if by_hand.is_some_and(String::is_empty) {
            return Ok((Some(Target::Ignored), None));
        }
        let header = by_hand.map_or(header, String::as_str);
        for plain in [header, rowplan_formats::unguard(header), header.trim_start_matches(['#', ' '])] {
            if let Some(target) = self.paths.resolve(entity, plain, prefixed)? {
                return Ok((Some(target), None));
            }
        }
        let Some(typed) = Typed::parse(rowplan_formats::unguard(header))
            .map_err(|reason| Problem::because(Code::InvalidHeader, reason))?
        else {
            return Ok((None, None));
        };
        let target = if typed.type_name == "Ignore" {
            Some(Target::Ignored)
        } else {
            self.paths.resolve(entity, &typed.field.name, prefixed)?
        };
        Ok((target, Some(typed)))
    }

    /// Whether most of the headers start with the entity's name.
    pub(crate) fn is_prefixed(&self, entity: EntityId, headers: &[String]) -> bool {
        let named = headers.iter().filter(|header| !header.trim().is_empty() && !header.starts_with('_'));
        named.clone().filter(|header| self.paths.prefixes(header).any(|(prefix, _)| prefix == entity)).count() * 2
            > named.count()
    }

    pub(crate) fn binds(&self, entity: EntityId, header: &str) -> bool {
        let is_too_deep = |error: rowplan_model::Error| error.code() == Some(Code::LimitExceeded);
        !header.trim().is_empty()
            && self.interpret(entity, header.trim(), false).map_or_else(is_too_deep, |(target, _)| target.is_some())
    }

    fn attempt(&self, entity: EntityId, position: Option<usize>, headers: Vec<String>) -> Attempt {
        let bound: std::collections::HashSet<_> = headers.iter().filter(|header| self.binds(entity, header)).collect();
        Attempt { position, score: bound.len(), headers }
    }

    fn best_row(&self, entity: EntityId, top: &[RawRow]) -> Attempt {
        let mut best = Attempt { position: None, headers: Vec::new(), score: 0 };
        for (position, row) in top.iter().enumerate() {
            // Only a row with more words than the best has names can beat it.
            if row.filled <= best.score || (best.score > 1 && row.words <= best.score) {
                continue;
            }
            let mut attempts = vec![self.attempt(entity, Some(position), row.cells.clone())];
            if let Some(groups) = position.checked_sub(1).map(|above| &top[above]).filter(|_| row.words == row.filled) {
                attempts.push(self.attempt(entity, Some(position), self.grouped(entity, &groups.cells, &row.cells)));
            }
            // A name from the row above counts only beside names from this one.
            let has_own = attempts[0].score > 0;
            let is_fair = |attempt: &Attempt| has_own || attempt.headers.iter().any(|header| header.contains('.'));
            best = attempts
                .into_iter()
                .filter(is_fair)
                .fold(best, |best, attempt| if attempt.score > best.score { attempt } else { best });
            if best.score == row.filled
                && row.filled > 1
                && top.get(position + 1).is_none_or(|next| next.filled <= row.filled)
            {
                break;
            }
        }
        best
    }

    /// The headers of a row under a row of group names, each of which reaches right to the next.
    fn grouped(&self, entity: EntityId, groups: &[String], names: &[String]) -> Vec<String> {
        let mut group = "";
        let header = |(column, name): (usize, &String)| {
            let (above, name) = (groups.get(column).map_or("", |above| above.trim()), name.trim());
            group = if above.is_empty() { group } else { above };
            let mut paths = [format!("{group}.{name}"), format!("{group} {name}")].into_iter();
            if name.is_empty() {
                above.to_owned()
            } else {
                paths.find(|path| self.binds(entity, path)).unwrap_or_else(|| name.to_owned())
            }
        };
        names.iter().enumerate().map(header).collect()
    }

    /// The entity that the headers' prefix names, else the sheet or the file, else the only one that the headers fit.
    fn choose(&self, table: &Table, mut attempts: Vec<(EntityId, Attempt)>) -> Result<(EntityId, Attempt)> {
        let is_empty_list = table.names().is_some_and(<[_]>::is_empty);
        attempts.retain(|(_, attempt)| attempt.score > 0 || is_empty_list);
        let stem = table
            .origin
            .file
            .as_deref()
            .map(|name| name.rsplit(['/', '\\']).next().unwrap_or(name).split('.').next().unwrap_or(name));
        let names = table.origin.sheet.as_deref().into_iter().chain(stem);
        let names = names.flat_map(|name| [name, name.trim_end_matches(|letter: char| !letter.is_alphabetic())]);
        let most = attempts.iter().map(|(_, attempt)| attempt.score).max().unwrap_or(0);
        let best: Vec<_> = (0..attempts.len()).filter(|&index| attempts[index].1.score == most).collect();
        let explains_all = |&index: &usize| {
            let (entity, attempt) = &attempts[index];
            let is_another_s = |header: &String| {
                !self.binds(*entity, header) && attempts.iter().any(|(other, _)| self.binds(*other, header))
            };
            best.len() == 1 && !attempt.headers.iter().any(is_another_s)
        };
        let by_prefix =
            best.iter().copied().find(|&index| self.is_prefixed(attempts[index].0, &attempts[index].1.headers));
        let by_name = || {
            names
                .filter_map(|name| self.schema.named(name))
                .find_map(|named| attempts.iter().position(|(entity, _)| *entity == named))
        };
        let listed = |entities: &mut dyn Iterator<Item = EntityId>| {
            entities.map(|id| self.schema[id].name.as_str()).collect::<Vec<_>>().join(" or ")
        };
        match by_prefix.or_else(by_name).or_else(|| best.first().copied().filter(explains_all)) {
            Some(index) => Ok(attempts.swap_remove(index)),
            None if attempts.is_empty() => {
                let fields = self
                    .candidates
                    .iter()
                    .take(1)
                    .flat_map(|&id| &self.schema[id].fields)
                    .take(5)
                    .map(|field| field.name.as_str());
                let problem = Problem::new(Code::NoHeader).with("entity", listed(&mut self.candidates.iter().copied()));
                Err(problem.with("fields", fields.collect::<Vec<_>>().join(", ")).at(&table.origin, None).into())
            }
            None => {
                let candidates = listed(&mut attempts.iter().map(|(entity, _)| *entity));
                Err(Problem::new(Code::AmbiguousEntity).with("candidates", candidates).at(&table.origin, None).into())
            }
        }
    }
}

impl Guide for Binder<'_> {
    fn is_name(&self, cell: &str) -> bool {
        self.candidates.iter().any(|&entity| self.binds(entity, cell))
    }

    fn is_whole(&self, path: &str) -> bool {
        self.candidates.iter().any(|&entity| match self.interpret(entity, path, false) {
            Ok((Some(Target::Field(field)), _)) => self.schema[entity].fields[field].kind == Type::Json,
            Ok((Some(Target::Pointer(relation, _)), _)) => matches!(relation, Relation::Many(_)),
            _ => false,
        })
    }
}
