//! A query's filter, time, order and page as SQL.

use rowplan_model::{Comparison, Field, Query, Sort, Type, Value};

use super::{list, table_name};

/// How one database spells comparisons.
pub(crate) trait Syntax {
    /// A field's column in a form that compares and sorts by meaning.
    fn column(&self, field: &Field) -> String;

    /// The parameter with this number, from 1, in the same form.
    fn parameter(&self, field: &Field, number: usize) -> String;

    /// The forms that a value may be stored in, if it has several that SQL does not take for equal.
    fn spellings(&self, _: &Value<'static>) -> Vec<Value<'static>> {
        Vec::new()
    }
}

pub(crate) struct Select {
    /// The table to read, which a query for a past time takes from the history.
    pub from: String,
    pub conditions: Vec<String>,
    /// `ORDER BY`, `LIMIT` and `OFFSET`.
    pub tail: String,
    pub parameters: Vec<(Field, Value<'static>)>,
}

impl Select {
    /// The table that a query reads.
    pub fn table<'q>(query: &'q Query<'_>) -> &'q str {
        query
            .entity
            .history
            .as_ref()
            .filter(|_| query.as_of.is_some())
            .map_or(&query.entity.table, |history| &history.table)
    }

    pub fn new(query: &Query<'_>, syntax: &impl Syntax) -> Self {
        let entity = query.entity;
        let mut select = Self {
            from: table_name(entity, Self::table(query)),
            conditions: Vec::new(),
            tail: String::new(),
            parameters: Vec::new(),
        };
        for condition in &query.filter {
            let sql = select.compare(syntax, &entity.fields[condition.field], condition.comparison, &condition.value);
            select.conditions.push(sql);
        }
        if let Some((history, instant)) = entity.history.as_ref().zip(query.as_of) {
            let [from, to] = [&history.valid_from, &history.valid_to].map(|column| Field::new(column, Type::Timestamp));
            let began = select.compare(syntax, &from, Comparison::AtMost, &instant.into());
            let ends = select.compare(syntax, &to, Comparison::Greater, &instant.into());
            select.conditions.push(format!("{began} AND ({} IS NULL OR {ends})", syntax.column(&to)));
        }
        if let Some(after) = query
            .order
            .iter()
            .zip(&query.after)
            .rev()
            .fold(None, |later, (sort, value)| Some(select.after(syntax, query, *sort, value, later)))
        {
            select.conditions.push(after);
        }
        if !query.order.is_empty() {
            // An index serves an order only if the order says no more about nulls than it must.
            let term = |sort: &Sort| match (sort, entity.fields[sort.field()].required) {
                (Sort::Ascending(_), true) => "",
                (Sort::Ascending(_), false) => " NULLS FIRST",
                (Sort::Descending(_), true) => " DESC",
                (Sort::Descending(_), false) => " DESC NULLS LAST",
            };
            select.tail = format!(
                " ORDER BY {}",
                list(&query.order, ", ", |sort| syntax.column(&entity.fields[sort.field()]) + term(sort))
            );
        }
        if query.limit.is_some() || query.offset > 0 {
            let most = i64::MAX as u64 / 2;
            select.tail +=
                &format!(" LIMIT {} OFFSET {}", query.limit.unwrap_or(most).min(most), query.offset.min(most));
        }
        select
    }

    fn compare(
        &mut self,
        syntax: &impl Syntax,
        field: &Field,
        comparison: Comparison,
        value: &Value<'static>,
    ) -> String {
        let column = syntax.column(field);
        if value.is_null() {
            return match comparison {
                Comparison::Equal => format!("{column} IS NULL"),
                Comparison::NotEqual => format!("{column} IS NOT NULL"),
                _ => "1 = 0".into(),
            };
        }
        let spellings = syntax.spellings(value);
        if !spellings.is_empty() && matches!(comparison, Comparison::Equal | Comparison::NotEqual) {
            let first = self.parameters.len() + 1;
            self.parameters.extend(spellings.into_iter().map(|value| (field.clone(), value)));
            let all = list(first..=self.parameters.len(), ", ", |number| syntax.parameter(field, number));
            return match comparison {
                Comparison::Equal => format!("{column} IN ({all})"),
                _ => format!("({column} IS NULL OR {column} NOT IN ({all}))"),
            };
        }
        self.parameters.push((field.clone(), value.clone()));
        let sign = ["=", "IS DISTINCT FROM", "<", "<=", ">", ">="][comparison as usize];
        format!("{column} {sign} {}", syntax.parameter(field, self.parameters.len()))
    }

    /// The records that come after `value` in one field, or have it and come after in the `later` ones.
    fn after(
        &mut self,
        syntax: &impl Syntax,
        query: &Query<'_>,
        sort: Sort,
        value: &Value<'static>,
        later: Option<String>,
    ) -> String {
        let field = &query.entity.fields[sort.field()];
        let beyond = match sort {
            Sort::Ascending(_) => self.compare(
                syntax,
                field,
                if value.is_null() { Comparison::NotEqual } else { Comparison::Greater },
                value,
            ),
            Sort::Descending(_) if value.is_null() => "1 = 0".into(),
            Sort::Descending(_) => format!(
                "({} OR {} IS NULL)",
                self.compare(syntax, field, Comparison::Less, value),
                syntax.column(field)
            ),
        };
        later.map_or(beyond.clone(), |later| {
            format!("({beyond} OR ({} AND {later}))", self.compare(syntax, field, Comparison::Equal, value))
        })
    }

    /// The whole statement, with one more condition if one is given.
    pub fn sql(&self, columns: &str, condition: Option<String>) -> String {
        let conditions = list(self.conditions.iter().cloned().chain(condition), " AND ", |condition| condition);
        format!(
            "SELECT {columns} FROM {} AS t{}{conditions}{}",
            self.from,
            if conditions.is_empty() { "" } else { " WHERE " },
            self.tail
        )
    }
}
