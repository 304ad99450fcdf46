use std::io::Read;

use jiff::tz::TimeZone;
use rowplan_formats::{Escape, Format, LineEnd, ReadOptions};
use rowplan_mapping::{Blank, DateOrder, DecimalMark, Header, MapOptions};
use rowplan_model::{EntityId, Limits, Problem, Progress, Result, Schema, Value};
use rowplan_planner::{Guard, Matching, Mode, Plan, PlanOptions, Policy, Receipt};

/// How files are imported: into what, within which scope and policy, and how they are read and planned.
///
/// Build one, then give it a [`file`](Self::file), [`bytes`](Self::bytes) or [`rows`](Self::rows) to get an
/// [`Upload`](crate::Upload). It can be kept and used again.
///
/// ```
/// use rowplan::{Import, MemoryStore, Mode, Schema};
///
/// let schema = Schema::parse("
/// version: 1
/// entities:
///   item:
///     fields: {shop: {type: integer}, code: {type: text}, price: {type: decimal}}
///     keys: [[shop, code]]
/// ")?;
/// let import = Import::new(&schema).entity("item").scope("shop", 7).mode(Mode::Replace);
/// let plan = import.bytes("prices.csv", "code,price\nA1,9.50\n")?.plan(&mut MemoryStore::new())?;
/// assert_eq!(plan.changes().next().and_then(|change| change.get("shop")), Some(7.into()));
/// # Ok::<(), rowplan::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Import {
    pub(crate) schema: Schema,
    pub(crate) entities: Vec<String>,
    opens_all: bool,
    pub(crate) creates_entity: bool,
    guard: Guard,
    pub(crate) read: ReadOptions,
    pub(crate) map: MapOptions,
    pub(crate) plan: PlanOptions,
}

pub(crate) fn strings(names: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    names.into_iter().map(Into::into).collect()
}

/// Defines methods that each change one setting and return the whole.
macro_rules! setters {
    ($this:ident; $($(#[$doc:meta])+ $name:ident($($argument:ident: $kind:ty),*) $change:block)+) => {$(
        $(#[$doc])+
        #[must_use]
        pub fn $name(self, $($argument: $kind),*) -> Self {
            let mut $this = self;
            $change;
            $this
        }
    )+};
}
pub(crate) use setters;

/// What a file may do.
impl Import {
    /// An import with safe defaults. If the schema has several entities, name those that are open to it.
    pub fn new(schema: &Schema) -> Self {
        let (entities, guard, read, map, plan) = Default::default();
        Self { schema: schema.clone(), entities, opens_all: false, creates_entity: false, guard, read, map, plan }
    }

    setters! { this;
        /// Opens an entity to the import. With several, each table's headers, sheet or file name say which it holds.
        entity(name: impl Into<String>) { this.entities.push(name.into()) }
        /// Opens every entity of the schema.
        all_entities() { this.opens_all = true }
        /// Fences the import: only records with this value are read, changed or pointed at, and new ones get it.
        scope(field: impl Into<String>, value: impl Into<Value<'static>>) {
            let field = field.into();
            this.map.scope.push(field.clone());
            this.guard.scope.push((field, value.into()))
        }
        /// Limits the fields and actions, and lets the host veto changes.
        policy(policy: Policy) { this.guard.policy = policy }
        /// Lets the plan create the entity if the schema lacks it, from the file's typed headers or else its values.
        /// It is named by [`entity`](Self::entity), else after the file, and [`key`](Self::key) gives its key.
        create_entity(creates: bool) { this.creates_entity = creates }
        /// Sets the most that an input may hold.
        limits(limits: Limits) { (this.read.limits, this.map.limits, this.plan.limits) = (limits, limits, limits) }
        /// Reports reading, planning and applying to this handle, which can also cancel them.
        progress(progress: &Progress) { this.plan.progress = progress.clone() }
        /// With `false`, no thread is started. By default one helps to load a large file, and reads it while the store is scanned.
        threads(allowed: bool) { (this.plan.threads, this.read.one_thread) = (allowed, !allowed) }
    }

    /// The entities that rows may go into.
    pub(crate) fn open_entities(&self, schema: &Schema) -> Result<Vec<EntityId>> {
        let is_join =
            |id: &EntityId| schema.entities().iter().flat_map(|entity| &entity.links).any(|link| link.join == *id);
        let own: Vec<_> = schema.ids().filter(|id| !is_join(id)).collect();
        match &self.entities[..] {
            [] if schema.entities().is_empty() => {
                Err(Problem::option("import", "the schema has no entity; create one (--create-table)").into())
            }
            [] if self.opens_all => Ok(schema.ids().collect()),
            [] if own.len() == 1 => Ok(own),
            [] => {
                Err(Problem::option("import", "the schema has several entities; name those that are open, or open all")
                    .into())
            }
            names => names.iter().map(|name| schema.find(name)).collect(),
        }
    }

    pub(crate) fn guard(&self, entities: Vec<EntityId>) -> Guard {
        Guard { entities: Some(entities), ..self.guard.clone() }
    }

    /// Reads a saved plan. This import's entities, scope and policy are checked again when it is applied.
    ///
    /// # Errors
    /// If it is cut short, altered, of an unknown version, or for another schema or scope.
    pub fn load_plan(&self, input: impl Read) -> Result<Plan> {
        let open = self
            .open_entities(&self.schema)
            .or_else(|error| if self.creates_entity { Ok(Vec::new()) } else { Err(error) })?;
        let mut plan = Plan::load(input, &self.schema, &self.guard(open), self.creates_entity)?;
        plan.progress(&self.plan.progress);
        Ok(plan)
    }

    /// Reads a saved receipt. Its undo is held to this import's entities, scope and policy.
    ///
    /// # Errors
    /// As [`load_plan`](Self::load_plan).
    pub fn load_receipt(&self, input: impl Read) -> Result<Receipt> {
        Receipt::load(input, &self.schema, &self.guard(self.open_entities(&self.schema)?))
    }
}

/// How a file is read. All of this is found from its content unless it is set.
impl Import {
    setters! { this;
        /// Sets the format.
        format(format: Format) { this.read.format = Some(format) }
        /// Sets the encoding, by a name such as `windows-1252`.
        encoding(name: impl Into<String>) { this.read.encoding = Some(name.into()) }
        /// Says where files usually come from, such as `pl` or `zh-TW`, to guide the guess of a legacy encoding.
        locale(locale: impl Into<String>) { this.read.locale = Some(locale.into()) }
        /// Sets the delimiter.
        delimiter(delimiter: char) { this.read.dialect.delimiter = Some(delimiter) }
        /// Sets the quote; `None` means that nothing quotes.
        quote(quote: impl Into<Option<char>>) { this.read.dialect.quote = Some(quote.into()) }
        /// Sets how a quote is written inside quotes.
        escape(escape: Escape) { this.read.dialect.escape = Some(escape) }
        /// Sets what ends a row.
        line_end(line_end: LineEnd) { this.read.dialect.line_end = Some(line_end) }
        /// Adds a sheet to read, hidden or not. By default all visible sheets are read.
        sheet(name: impl Into<String>) { this.read.sheets.push(name.into()) }
        /// Binds columns by position to these headers, which may be typed. The first row is data, unless it repeats them.
        header(headers: impl IntoIterator<Item = impl Into<String>>) { this.map.header = Header::Given(strings(headers)) }
        /// As [`header`](Self::header), and skips the file's first row.
        replace_header(headers: impl IntoIterator<Item = impl Into<String>>) { this.map.header = Header::Replaced(strings(headers)) }
        /// Binds the column with this header to a path. An empty path ignores the column.
        map(header: impl Into<String>, path: impl Into<String>) { this.map.by_hand.insert(header.into(), path.into()) }
        /// Reads cells that are missing from the end of a row as absent, and not as an error.
        short_rows(allowed: bool) { this.map.short_rows = allowed }
        /// Sets the date order of every column.
        date_order(order: DateOrder) { this.map.date_order = Some(order) }
        /// Sets the date order of the column with this header.
        date_order_of(header: impl Into<String>, order: DateOrder) { this.map.date_orders.insert(header.into(), order) }
        /// Sets the decimal mark of every column.
        decimal_mark(mark: DecimalMark) { this.map.decimal_mark = Some(mark) }
        /// Sets the decimal mark of the column with this header.
        decimal_mark_of(header: impl Into<String>, mark: DecimalMark) { this.map.decimal_marks.insert(header.into(), mark) }
        /// Sets the zone of times that have no offset. The default is UTC, never the machine's.
        time_zone(zone: TimeZone) { this.map.time_zone = Some(zone) }
        /// Sets what a blank cell does. By default it clears the field.
        blank(blank: Blank) { this.map.blank = blank }
    }
}

/// How rows become changes.
impl Import {
    setters! { this;
        /// Sets what the file does. The default is [`Mode::Merge`].
        mode(mode: Mode) { this.plan.mode = mode }
        /// Matches rows by these fields or references, and not by the entity's keys.
        key(names: impl IntoIterator<Item = impl Into<String>>) { this.plan.key = strings(names) }
        /// Matches keys and references in any letter case.
        ignore_case(ignores: bool) { this.plan.ignore_case = ignores }
        /// Lets updates change only these fields, references and links. Creates still use every column.
        only(names: impl IntoIterator<Item = impl Into<String>>) { this.plan.only = strings(names) }
        /// Deletes the records in scope that no row names.
        prune(prunes: bool) { this.plan.prune = prunes }
        /// Sets the most records that a prune may delete. The default is half of the scope, or 10 if that is more.
        max_delete(count: u64) { this.plan.max_delete = Some(count) }
        /// Lets a row that matches by a generated id change all the record's other keys.
        allow_rekey(allowed: bool) { this.plan.allow_rekey = allowed }
        /// Sets how records are found. Every way gives the same plan.
        matching(matching: Matching) { this.plan.matching = matching }
    }
}
