//! The nearest key in scope, for a reference to nothing.

use std::collections::HashMap;

use rowplan_model::{AsyncReadStore, Batch, FieldId, Result, names};

use super::pointer::Node;
use crate::Fence;
use crate::source::{Request, Source};

/// Each suggestion compares a text with every record read, so both are bounded.
pub(super) const MOST_QUESTIONS: usize = 20;
const MOST_RECORDS: u64 = 20_000;

pub(super) async fn nearest<S: AsyncReadStore>(
    source: &mut Source<'_, S>,
    node: &Node,
    fence: &Fence,
    missing: HashMap<FieldId, Vec<String>>,
) -> Result<Vec<(String, String)>> {
    let mut suggestions = Vec::new();
    for (field, texts) in missing {
        let mut known = Vec::new();
        let mut receive = |records: Batch| {
            known.extend(records.rows().map(|record| record.get(0).value().to_string()));
            Ok(())
        };
        let request = Request { limit: Some(MOST_RECORDS), ..Request::new(node.entity, [field], &fence.filter) };
        source.read(&request, None, &mut receive).await?;
        for text in texts {
            let nearest = names::nearest(&text, known.iter().map(String::as_str)).filter(|nearest| *nearest != text);
            suggestions.extend(nearest.map(|nearest| (text.clone(), nearest.to_owned())));
        }
    }
    Ok(suggestions)
}
