//! An export's filter, order and page as a query to the store.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use rowplan_mapping::{Target, read_plain};
use rowplan_model::{
    AsyncReadStore, Batch, Comparison, Condition, FieldId, Problem, Query, Relation, Result, Row, Sort, Value,
};

use super::layout::Layout;

const SIGNS: [(&str, Comparison); 6] = [
    ("!=", Comparison::NotEqual),
    ("<=", Comparison::AtMost),
    (">=", Comparison::AtLeast),
    ("=", Comparison::Equal),
    ("<", Comparison::Less),
    (">", Comparison::Greater),
];

impl<'a> Layout<'a> {
    fn own_field(&self, option: &str, name: &str) -> Result<FieldId> {
        match self.resolve(option, name)? {
            Target::Field(field) => Ok(field),
            _ => {
                Err(Problem::option(option, format!("\"{name}\" is a reference; use a field of the entity itself"))
                    .into())
            }
        }
    }

    fn read_condition(&self, text: &str) -> Result<(String, Comparison, Value<'static>)> {
        let (name, rest) = text.split_at(text.find(['!', '<', '>', '=']).unwrap_or(text.len()));
        let found = SIGNS.into_iter().find_map(|(sign, comparison)| Some((comparison, rest.strip_prefix(sign)?)));
        let (comparison, value) =
            found.ok_or_else(|| Problem::option("filter", format!("\"{text}\" is not like level>=3")))?;
        Ok((name.to_owned(), comparison, read_plain(&self.column(self.resolve("filter", name)?).field, value.trim())?))
    }

    /// What a comparison asks of the entity's own fields. One through a reference must name one target.
    async fn conditions<S: AsyncReadStore>(
        &self,
        name: &str,
        comparison: Comparison,
        value: &Value<'_>,
        store: &mut S,
    ) -> Result<Vec<Condition>> {
        let (target, refuse) =
            (self.resolve("filter", name)?, |reason: &str| Problem::option("filter", format!("{name} {reason}")));
        let value = self
            .column(target.clone())
            .field
            .kind
            .convert(value)
            .ok_or_else(|| refuse(&format!("cannot be \"{value}\"")))?;
        let (reference, field) = match target {
            Target::Field(field) => return Ok(vec![Condition { field, comparison, value }]),
            Target::Pointer(relation @ Relation::One(_), path)
                if path.references.is_empty() && comparison == Comparison::Equal =>
            {
                (self.schema.follow(self.entity, relation), path.field)
            }
            _ => return Err(refuse("leads to other records; it can only be a reference's own field, with =").into()),
        };
        let (mut query, mut keys) =
            (Query::new(&self.schema[reference.target], reference.target_fields.clone()), Batch::new());
        query.filter = self.fences[reference.target]
            .filter
            .iter()
            .cloned()
            .chain([Condition { field, comparison, value }])
            .collect();
        query.limit = Some(2);
        super::run::scan(store, &query, &mut |records| {
            records.rows().for_each(|record| keys.push_row(record));
            Ok(())
        })
        .await?;
        if keys.len() != 1 {
            return Err(refuse(&format!("must name one {}", query.entity.name)).into());
        }
        Ok(reference
            .fields
            .iter()
            .zip(keys.row(0))
            .map(|(&field, part)| Condition { field, comparison, value: part.value().into_owned() })
            .collect())
    }

    /// The query for `fields`, and after them those of its order, from which a cursor is made.
    pub async fn query<S: AsyncReadStore>(&self, fields: Vec<FieldId>, store: &mut S) -> Result<Query<'a>> {
        let (export, entity) = (self.export, &self.schema[self.entity]);
        let mut query = Query::new(entity, fields);
        let mut conditions = export.filter.clone();
        for text in &self.view.filter {
            conditions.push(self.read_condition(text)?);
        }
        for (name, comparison, value) in conditions {
            query.filter.extend(self.conditions(&name, comparison, &value, store).await?);
        }
        query.filter.extend(self.fences[self.entity].filter.iter().cloned().chain(entity.live_condition()));
        for name in &self.view.order {
            query.order.push(match name.strip_prefix('-') {
                Some(name) => Sort::Descending(self.own_field("order", name)?),
                None => Sort::Ascending(self.own_field("order", name)?),
            });
        }
        // A key that is never null leaves no ties, which is what makes a cursor stable.
        for &field in entity.keys.first().into_iter().chain(entity.solid_key()).flat_map(|key| &key.fields) {
            query.order.extend(query.order.iter().all(|sort| sort.field() != field).then_some(Sort::Ascending(field)));
        }
        query.fields.extend(query.order.iter().map(|sort| sort.field()).filter(|_| export.limit.is_some()));
        (query.offset, query.limit, query.as_of) = (export.offset, export.limit, export.as_of);
        if let Some(cursor) = &export.after {
            query.after = self
                .read_cursor(&query, cursor)
                .ok_or_else(|| Problem::option("cursor", "it is not from an export with this order"))?;
        }
        Ok(query)
    }

    /// The cursor after a record of the query.
    pub fn cursor(&self, query: &Query<'_>, record: Row<'_>) -> Option<String> {
        let is_shown = query.order.iter().all(|sort| {
            !self.fences[self.entity].hidden[sort.field()] || self.fences[self.entity].supplies(sort.field())
        });
        // A store sorts values in the form that it holds them in, such as a UUID as bytes.
        let values = record
            .skip(query.fields.len() - query.order.len())
            .map(|value| value.spellings().next().unwrap_or(value).value())
            .map(|value| (!value.is_null()).then(|| (value.kind(), value.to_string())));
        let named: Vec<_> =
            query.order.iter().map(|sort| &query.entity.fields[sort.field()].name).zip(values).collect();
        query
            .entity
            .solid_key()
            .filter(|_| is_shown)
            .and(serde_json::to_vec(&named).ok())
            .map(|json| URL_SAFE_NO_PAD.encode(json))
    }

    fn read_cursor(&self, query: &Query<'_>, cursor: &str) -> Option<Vec<Value<'static>>> {
        type Entry = (String, Option<(String, String)>);
        let named: Vec<Entry> = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(cursor).ok()?).ok()?;
        let read = |(sort, (name, value)): (&Sort, &Entry)| {
            let field = Some(&query.entity.fields[sort.field()]).filter(|field| field.name == *name)?;
            let Some((kind, text)) = value else { return Some(Value::Null) };
            kind.parse().unwrap_or_else(|_| field.kind.clone()).parse(text).map(Value::into_owned)
        };
        query
            .order
            .iter()
            .zip(&named)
            .map(read)
            .collect::<Option<Vec<_>>>()
            .filter(|values| values.len() == query.order.len() && values.len() == named.len())
    }
}
