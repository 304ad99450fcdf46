//! The flows that `INSERT … SELECT` and `CREATE VIEW` statements make.

use std::error::Error;
use std::ops::ControlFlow;

use rusqlite::Connection;
use serde_json::Value;
use sqlparser::ast::{Expr, ObjectName, SelectItem, Statement, TableFactor, TableObject, visit_expressions};
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::Parser;

use crate::flows::{Table, flow};

fn table(system: &str, name: &ObjectName) -> Table {
    let mut parts = name.0.iter().rev().filter_map(|part| Some(part.as_ident()?.value.clone()));
    Table { system: system.into(), name: parts.next().unwrap_or_default(), schema: parts.next() }
}

/// Each column that an expression reads, with the table's alias if it is written.
fn columns(expression: &Expr) -> Vec<(Option<String>, String)> {
    let mut columns = Vec::new();
    let _ = visit_expressions(expression, |part| {
        match part {
            Expr::Identifier(name) => columns.push((None, name.value.clone())),
            Expr::CompoundIdentifier(path) if let [.., table, name] = &path[..] => {
                columns.push((Some(table.value.clone()), name.value.clone()))
            }
            _ => {}
        }
        ControlFlow::<()>::Continue(())
    });
    columns
}

/// A flow from each field that a statement reads to the field that it fills. What it cannot follow is an error.
pub fn flows(catalog: &Connection, system: &str, sql: &str) -> Result<Vec<Value>, Box<dyn Error>> {
    let mut flows = Vec::new();
    for statement in Parser::parse_sql(&GenericDialect, sql)? {
        let unclear = || format!("cannot follow the fields of: {statement}");
        let (target, listed, query): (_, Vec<_>, _) = match &statement {
            Statement::Insert(insert)
                if let (TableObject::TableName(name), Some(query)) = (&insert.table, &insert.source) =>
            {
                (table(system, name), insert.columns.iter().map(ToString::to_string).collect(), query)
            }
            Statement::CreateView(view) => (
                table(system, &view.name),
                view.columns.iter().map(|column| column.name.value.clone()).collect(),
                &view.query,
            ),
            _ => return Err(unclear().into()),
        };
        let (select, mut sources) = (query.body.as_select().ok_or_else(unclear)?, Vec::new());
        for factor in select
            .from
            .iter()
            .flat_map(|from| [&from.relation].into_iter().chain(from.joins.iter().map(|join| &join.relation)))
        {
            let TableFactor::Table { name, alias, .. } = factor else { return Err(unclear().into()) };
            let source = table(system, name);
            sources.push((
                alias.as_ref().map_or(source.name.clone(), |alias| alias.name.value.clone()),
                source.fields(catalog)?,
                source,
            ));
        }
        let filled = if listed.is_empty() { target.fields(catalog)? } else { listed };
        for (item, field) in select.projection.iter().zip(&filled) {
            let (SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. }) = item else {
                return Err(unclear().into());
            };
            for (alias, column) in columns(expr) {
                let holders: Vec<_> = sources
                    .iter()
                    .filter(|(own, fields, _)| {
                        alias.as_ref().is_none_or(|alias| alias == own) && fields.contains(&column)
                    })
                    .collect();
                let [(.., source)] = holders[..] else { return Err(unclear().into()) };
                let mut flow = flow((source, &column), (&target, field));
                flow["queryStatement"] = statement.to_string().into();
                flows.push(flow);
            }
        }
    }
    Ok(flows)
}
