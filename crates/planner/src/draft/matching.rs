//! Reads the records that a group's rows may match.

use rowplan_model::{AsyncReadStore, Batch, Case, Entity, FieldId, KeySet, Lookup, Packed, Result, Value, Worker, nfc};
use unicode_normalization::UnicodeNormalization;

use super::Draft;
use super::index::{Matcher, as_written};
use crate::source::{Request, Source};

/// Below this many bytes of input, starting a thread costs more than it saves.
const THREAD_WORTHY: usize = 256 << 10;

/// The keys to ask a store for, each in all the spellings that it might be stored in.
#[derive(Default)]
pub(super) struct Spellings {
    pub keys: KeySet,
    /// True if some key has too many spellings to list, so that only a scan can find it.
    pub is_incomplete: bool,
    scratch: Batch,
}

impl Spellings {
    pub fn add(&mut self, entity: &Entity, parts: &[(FieldId, Case)], values: &[Packed<'_>]) {
        if values.iter().any(|value| value.pending().is_some()) {
            return;
        }
        let is_plain =
            |value: &Packed<'_>| !value.is_blank() && !value.is_spelled() && value.text().is_none_or(<[u8]>::is_ascii);
        let may_be_empty =
            |&(part, value): &(&(FieldId, Case), &Packed<'_>)| value.is_blank() && entity.fields[part.0].kind.is_text();
        self.is_incomplete |= parts.iter().zip(values).filter(may_be_empty).count() > 1;
        // Databases fold letters beyond ASCII each in their own way, and by their locale.
        let is_folded = |(part, value): (&(FieldId, Case), &Packed<'_>)| {
            part.1 == Case::Ignore && value.plain().text().is_some_and(|text| !text.is_ascii())
        };
        self.is_incomplete |= parts.iter().zip(values).any(is_folded);
        let variants: &[(usize, bool)] = if values.iter().all(is_plain) {
            &[(0, false)]
        } else {
            &[0, 1, 2, 3, 4].map(|form| [(form, false), (form, true)]).concat()
        };
        for &(form, empty) in variants {
            self.scratch.truncate(0);
            for (part, value) in parts.iter().zip(values) {
                match (value.value(), form) {
                    _ if may_be_empty(&(part, value)) && empty => self.scratch.push_text(b""),
                    _ if value.is_blank() => self.scratch.push_packed(Packed::NULL),
                    (Value::Text(text), 1) => self.scratch.push_text(nfc(&text).as_bytes()),
                    (Value::Text(text), 2) => self.scratch.push_text(text.nfd().collect::<String>().as_bytes()),
                    (_, 3..) => self.scratch.push_packed(as_written(*value, form - 3)),
                    _ => self.scratch.push_packed(value.plain()),
                }
            }
            self.keys.insert(self.scratch.open_row().bytes());
        }
    }
}

impl Draft<'_> {
    /// Numbers a group's rows, now that they have been read.
    pub(super) fn number(&mut self, index: usize) {
        let group = &mut self.groups[index];
        if group.first_id.is_none() {
            group.first_id = Some(self.rows as u32);
            self.rows += group.len();
        }
    }

    pub(super) async fn match_rows<S: AsyncReadStore>(
        &mut self,
        source: &mut Source<'_, S>,
        index: usize,
    ) -> Result<()> {
        let (prunes, keeps_rest) = (self.options.prunes(), self.keeps_rest(index));
        let group = self.groups.remove(index);
        let request = Request::new(group.entity, group.layout.clone(), &group.fence.filter);
        let (size, is_keyless) = (group.size, group.sheets.iter().all(|sheet| sheet.identities.is_empty()));
        let looks_up = !prunes && (is_keyless || source.prefers_lookup(group.entity, group.estimate).await?);
        let matcher = if looks_up {
            let mut matcher = Matcher::new(group, keeps_rest, false)?;
            look_up(source, &request, &mut matcher).await?;
            matcher
        } else {
            // The queue holds what the store gives while the file is read: at most about two thirds of its size.
            let queue = (self.options.threads && size > THREAD_WORTHY)
                .then_some(size / 3 * 2 / rowplan_model::Sink::BATCH_BYTES + 16);
            let mut worker = Worker::start(queue, move || Matcher::new(group, keeps_rest, prunes), Matcher::feed)?;
            let mut send = |records| if worker.send(records) { Ok(()) } else { Err(rowplan_model::Error::Cancelled) };
            let scanned = source.read(&request, None, &mut send).await;
            let (matcher, _) = worker.finish()?;
            scanned.map(|()| matcher)?
        };
        self.groups.insert(index, matcher.finish());
        self.number(index);
        Ok(())
    }

    /// Whether a record matters even where it equals its row.
    fn keeps_rest(&self, index: usize) -> bool {
        let has_pointers =
            self.groups.iter().flat_map(|group| &group.sheets).any(|sheet| !sheet.columns.pointers.is_empty());
        has_pointers
            || self.options.resets()
            || !self.groups[index].entity().soft_delete.is_empty()
            || self.options.mode == crate::Mode::Insert
    }
}

async fn look_up<S: AsyncReadStore>(
    source: &mut Source<'_, S>,
    request: &Request,
    matcher: &mut Matcher,
) -> Result<()> {
    let lookups = spell_keys(matcher);
    if lookups.iter().any(|(_, spellings)| spellings.is_incomplete) {
        let mut feed = |records| {
            matcher.feed(records);
            Ok(())
        };
        return source.read(request, None, &mut feed).await;
    }
    let mut earlier = KeySet::default();
    for (position, (parts, spellings)) in lookups.iter().enumerate() {
        let mut seen = earlier.clone();
        // A record can answer the lookups of two identities, and must be matched once.
        let mut feed = |records: Batch| {
            let mut new = Batch::new();
            for record in records.rows().filter(|record| earlier.find(record.bytes()).is_none()) {
                if position + 1 < lookups.len() {
                    seen.insert(record.bytes());
                }
                new.push_row(record);
            }
            matcher.feed(new);
            Ok(())
        };
        source.read(request, Some(Lookup { parts, keys: spellings.keys.keys() }), &mut feed).await?;
        earlier = seen;
    }
    Ok(())
}

fn spell_keys(matcher: &Matcher) -> Vec<(Vec<(FieldId, Case)>, Spellings)> {
    let (group, mut lookups, mut values) = (&matcher.group, Vec::new(), Vec::new());
    for (identity, rows) in matcher.rows_by_identity() {
        let mut spellings = Spellings::default();
        for (sheet, row) in rows.map(|row| group.locate(row)) {
            values.clear();
            values.extend(identity.parts.iter().map(|part| group.value(sheet, row, part.0)));
            spellings.add(group.entity(), &identity.parts, &values);
        }
        lookups.push((identity.parts.clone(), spellings));
    }
    lookups
}
