//! A plan as text for people.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};
use indexmap::IndexMap;
use rowplan_model::names::{printable, shortened};
use rowplan_model::{Action, Code, Problem, Problems, Severity, Value};
use unicode_width::UnicodeWidthStr;

use crate::{Change, Counts, FieldChange, Plan, Reason, Status};

const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const RED: Style = AnsiColor::Red.on_default();
const DIM: Style = Style::new().dimmed();
const BOLD: Style = Style::new().bold();

/// The characters that are shown of a value or a name.
const VALUE_WIDTH: usize = 60;
const NAME_WIDTH: usize = 36;
/// The problems that are shown for each cause.
const EXAMPLES: usize = 5;

/// A plan with choices about how to show it. [`Plan`] itself displays with the defaults.
#[derive(Clone, Copy, Debug)]
pub struct Rendering<'a> {
    plan: &'a Plan,
    is_coloured: bool,
    limit: usize,
}

impl Plan {
    /// Shows the plan without colour, and with 20 changes of each kind at most.
    pub fn render(&self) -> Rendering<'_> {
        Rendering { plan: self, is_coloured: false, limit: 20 }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.render().fmt(out)
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [create, update, delete, unchanged] = [self.create, self.update, self.delete, self.unchanged].map(grouped);
        write!(out, "{create} to create, {update} to update, {delete} to delete, {unchanged} unchanged")?;
        if self.left_out > 0 {
            write!(out, ", {} left out", grouped(self.left_out))?;
        }
        Ok(())
    }
}

fn grouped(count: u64) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", grouped(count / 1000), count % 1000) }
}

fn paint(is_coloured: bool, style: Style, text: impl fmt::Display) -> String {
    if is_coloured { format!("{style}{text}{style:#}") } else { text.to_string() }
}

fn padded(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

/// A value for a terminal. Of a long text, the part from `start` on is shown.
fn show(value: &Value<'_>, start: usize) -> String {
    let text = value.to_string();
    let rest = text
        .char_indices()
        .nth(start)
        .filter(|_| start > 0)
        .map_or(text.clone(), |(at, _)| format!("…{}", &text[at..]));
    let rest = printable(&shortened(&rest, VALUE_WIDTH)).into_owned();
    match value {
        Value::Null => "(blank)".into(),
        Value::Text(_) => format!("\"{rest}\""),
        _ => rest,
    }
}

impl Rendering<'_> {
    /// Adds ANSI colours.
    pub fn coloured(self, is_coloured: bool) -> Self {
        Self { is_coloured, ..self }
    }

    /// Sets how many creates, updates and deletes of each entity are listed. The rest are summed up by field.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    fn paint(&self, style: Style, text: impl fmt::Display) -> String {
        paint(self.is_coloured, style, text)
    }

    fn difference(&self, field: &FieldChange<'_>) -> String {
        let (before, after) = (field.before.clone().unwrap_or_default(), field.after.clone().unwrap_or_default());
        if let (true, Value::List(lost), Value::List(gained)) = (field.is_link, &before, &after) {
            let signed = |sign: &str, style, items: &[Value<'_>]| {
                items.iter().map(|item| self.paint(style, format!("{sign}{}", show(item, 0)))).collect::<Vec<_>>()
            };
            return [signed("+", GREEN, gained), signed("-", RED, lost)].concat().join(" ");
        }
        let same = before.to_string().chars().zip(after.to_string().chars()).take_while(|(a, b)| a == b).count();
        let start = if same > VALUE_WIDTH - 10 { same - 20 } else { 0 };
        format!("{} → {}", self.paint(RED, show(&before, start)), self.paint(GREEN, show(&after, start)))
    }

    fn list(&self, out: &mut String, action: Action, changes: &[Change<'_>], widths: (usize, usize)) -> fmt::Result {
        let (sign, style) = [("-", RED), ("~", YELLOW), ("+", GREEN)][action as usize];
        for change in changes.iter().take(self.limit) {
            let (name, fields) = (name_of(change), change.fields());
            let mut lead = self.paint(style, format!("{sign} {}", padded(&name, widths.0)));
            if action == Action::Update {
                for field in &fields {
                    writeln!(
                        out,
                        "  {lead}  {}  {}",
                        padded(&printable(field.name), widths.1),
                        self.difference(field)
                    )?;
                    lead = " ".repeat(widths.0 + 2);
                }
                continue;
            }
            let is_made =
                |name: &str| change.entity().fields.iter().any(|field| field.name == name && field.generated.is_some());
            let is_in_key = |name: &str| change.entity().keys.iter().flat_map(|key| &key.names).any(|own| own == name);
            let values = fields
                .iter()
                .filter(|field| action == Action::Create || !is_made(field.name))
                .filter_map(|field| Some((field.name, field.after.as_ref().or(field.before.as_ref())?)));
            let mut values: Vec<_> = values
                .filter(|(name, value)| !is_in_key(name) || value.to_string() != change.name())
                .map(|(name, value)| format!("{} {}", self.paint(DIM, printable(name)), show(value, 0)))
                .collect();
            let most = if action == Action::Delete {
                3
            } else if self.limit == usize::MAX {
                usize::MAX
            } else {
                8
            };
            if values.len() > most {
                values.splice(most.., ["…".to_owned()]);
            }
            let note = [(Reason::Prune, "not in the file"), (Reason::Target, "named by a reference")]
                .into_iter()
                .find(|(reason, _)| *reason == change.reason());
            let note = note
                .filter(|_| !self.plan.is_undo)
                .map(|(_, note)| self.paint(DIM, format!("  ({note})")))
                .unwrap_or_default();
            writeln!(out, "{}", format!("  {lead}  {}{note}", values.join(", ")).trim_end())?;
        }
        if changes.len() > self.limit {
            writeln!(
                out,
                "  {}",
                self.paint(style, format!("{sign} … and {} more", grouped((changes.len() - self.limit) as u64)))
            )?;
        }
        Ok(())
    }

    /// How many updates change each field.
    fn summarise(&self, out: &mut String, updates: &[Change<'_>]) -> fmt::Result {
        let entity = updates[0].entity();
        let mut counts = vec![(0, 0); entity.fields.len()];
        for update in updates {
            counts.iter_mut().zip(update.after().row()).for_each(|(count, value)| {
                *count = (count.0 + u64::from(!value.is_absent()), count.1 + u64::from(value.is_null()))
            });
        }
        let mut fields: Vec<_> = entity.fields.iter().zip(counts).filter(|(_, count)| count.0 > 0).collect();
        fields.sort_by_key(|(_, count)| std::cmp::Reverse(count.0));
        let width = fields.iter().map(|(field, _)| field.name.width()).max().unwrap_or(0);
        writeln!(out, "  Updates by field:")?;
        for (field, (changed, cleared)) in fields {
            let cleared = if cleared > 0 { format!("  ({} cleared)", grouped(cleared)) } else { String::new() };
            writeln!(out, "    {}  {:>9}{cleared}", padded(&printable(&field.name), width), grouped(changed))?;
        }
        Ok(())
    }
}

fn name_of(change: &Change<'_>) -> String {
    let name = Some(change.name()).filter(|name| !name.is_empty()).or_else(|| Some(format!("row {}", change.row()?)));
    printable(&shortened(&name.unwrap_or_default(), NAME_WIDTH)).into_owned()
}

impl fmt::Display for Rendering<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (plan, counts) = (self.plan, self.plan.counts());
        let mut out = self.paint(BOLD, counts) + "\n";
        if counts.kept > 0 {
            writeln!(out, "Newer stored values that untouched cells leave as they are: {}", grouped(counts.kept))?;
        }
        for entity in plan.new_entities() {
            let fields: Vec<_> = entity
                .fields
                .iter()
                .map(|field| format!("{} {}", printable(&field.name), self.paint(DIM, &field.kind)))
                .collect();
            let key = entity
                .keys
                .first()
                .map(|key| format!("; key {}", printable(&key.names.join(", "))))
                .unwrap_or_default();
            writeln!(
                out,
                "\n{} ({}{key})",
                self.paint(GREEN, format!("+ table {}", printable(&entity.name))),
                fields.join(", ")
            )?;
        }
        let mut entities = IndexMap::<&str, [Vec<Change<'_>>; 3]>::new();
        for change in plan.changes().filter(|change| matches!(change.status(), Status::Planned | Status::Applied)) {
            entities.entry(&change.entity().name).or_default()[change.action() as usize].push(change);
        }
        for (name, kinds) in entities {
            writeln!(out, "\n{}", self.paint(BOLD, printable(name)))?;
            let names =
                kinds.iter().flat_map(|changes| changes.iter().take(self.limit)).map(|change| name_of(change).width());
            let fields = kinds[Action::Update as usize]
                .iter()
                .take(self.limit)
                .flat_map(Change::fields)
                .map(|field| field.name.width());
            let widths = (names.max().unwrap_or(0), fields.max().unwrap_or(0));
            for action in [Action::Create, Action::Update, Action::Delete] {
                self.list(&mut out, action, &kinds[action as usize], widths)?;
            }
            if kinds[Action::Update as usize].len() > self.limit {
                self.summarise(&mut out, &kinds[Action::Update as usize])?;
            }
        }
        if plan.problems.iter().next().is_some() {
            write!(out, "\n{}", render_problems(&plan.problems, self.is_coloured))?;
        }
        formatter.write_str(out.trim_end())
    }
}

/// Problems for people: grouped by cause, with the first few of each in full and the rows of the rest.
pub fn render_problems(problems: &Problems, is_coloured: bool) -> String {
    let mut causes = IndexMap::<Code, Vec<&Problem>>::new();
    problems.iter().for_each(|problem| causes.entry(problem.code).or_default().push(problem));
    for &code in problems.counts().keys() {
        causes.entry(code).or_default();
    }
    let has_one_table = problems.iter().all(|problem| problem.origin.table == 0 && problem.origin.sheet.is_none());
    let mut out = String::new();
    for (code, kept) in causes {
        let (word, style) =
            if code.severity() == Severity::Error { ("error", RED.bold()) } else { ("warning", YELLOW.bold()) };
        let count = problems.counts().get(&code).copied().unwrap_or(0);
        let times = if count > 1 { format!(" ({} times)", grouped(count)) } else { String::new() };
        out += &format!("{} {}{times}\n", paint(is_coloured, style, format!("{word}:")), code.name().replace('_', " "));
        for problem in kept.iter().take(EXAMPLES) {
            let mut problem = (*problem).clone();
            problem.origin.file = problem.origin.file.filter(|_| !has_one_table);
            out += &format!("  {problem}\n");
        }
        let mut rows: Vec<_> =
            kept.iter().skip(EXAMPLES).filter_map(|problem| problem.row).take(12).map(|row| row.to_string()).collect();
        rows.dedup();
        if let Some(rest) = count.checked_sub(kept.len().min(EXAMPLES) as u64).filter(|&rest| rest > 0) {
            let rows = if rows.is_empty() {
                String::new()
            } else {
                format!(", in rows {}{}", rows.join(", "), if rest > 12 { ", …" } else { "" })
            };
            out += &format!("  and {} more{rows}\n", grouped(rest));
        }
    }
    out
}
