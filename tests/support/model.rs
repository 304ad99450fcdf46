//! A naive model of what an import does, and the property that every store agrees with it.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use rowplan::store::AsyncWriteStore;
use rowplan::{Entity, Export, Field, Format, Import, Matching, Mode, Reference, Schema, Type};

pub fn schema() -> Schema {
    let node = Entity::new("node")
        .field(Field::new("id", Type::Integer).generated())
        .field(Field::new("tenant", Type::Integer).required())
        .field(Field::new("code", Type::Text).required())
        .field(Field::new("email", Type::Text))
        .field(Field::new("size", Type::Integer).default(7))
        .reference(Reference::new("parent", "node"))
        .key(["id"])
        .key(["tenant", "code"])
        .key(["email"]);
    Schema::new([node]).unwrap()
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Node {
    email: Option<u8>,
    size: Option<u8>,
    parent: Option<u8>,
}

type State = BTreeMap<(u8, u8), Node>;

#[derive(Clone, Debug)]
pub struct File {
    tenant: u8,
    mode: Mode,
    prune: bool,
    /// Whether it has the columns for email, size and parent.
    has: [bool; 3],
    rows: Vec<(u8, (Node, bool))>,
}

/// The same files on every run.
pub fn files(count: usize) -> Vec<File> {
    let node = (prop::option::weighted(0.4, 0..12_u8), prop::option::of(0..3_u8), prop::option::weighted(0.5, 0..6_u8));
    let row = (node.prop_map(|(email, size, parent)| Node { email, size, parent }), prop::bool::weighted(0.15));
    let rows = prop::collection::btree_map(0..6_u8, row, 1..6).prop_map(Vec::from_iter).prop_shuffle();
    let modes = prop::sample::select(vec![
        Mode::Merge,
        Mode::Merge,
        Mode::Merge,
        Mode::Update,
        Mode::Overwrite,
        Mode::Insert,
        Mode::Replace,
    ]);
    let file = (0..2_u8, modes, prop::bool::weighted(0.2), any::<[bool; 3]>(), rows)
        .prop_map(|(tenant, mode, prune, has, rows)| File { tenant, mode, prune, has, rows });
    let mut runner = TestRunner::deterministic();
    (0..count).map(|_| file.new_tree(&mut runner).unwrap().current()).collect()
}

impl File {
    fn text(&self) -> String {
        let line = |code: String, cells: [String; 3], delete: &str| {
            let cells = cells.into_iter().zip(self.has).filter(|(_, has)| *has).map(|(cell, _)| cell + ",");
            format!("{code},{}{delete}\n", cells.collect::<String>())
        };
        let cell = |prefix: &str, value: Option<u8>| value.map(|value| format!("{prefix}{value}")).unwrap_or_default();
        let rows = self.rows.iter().map(|(code, (node, delete))| {
            line(
                format!("c{code}"),
                [cell("e", node.email), cell("", node.size), cell("c", node.parent)],
                &delete.to_string(),
            )
        });
        line("code".into(), ["email", "size", "parent.code"].map(String::from), "_DELETE") + &rows.collect::<String>()
    }

    /// The state after the file, or `None` if it must be refused.
    fn model(&self, state: &State) -> Option<State> {
        let mut next = state.clone();
        if self.prune || self.mode == Mode::Replace {
            next.retain(|&(tenant, code), _| tenant != self.tenant || self.rows.iter().any(|row| row.0 == code));
        }
        for (code, (row, delete)) in &self.rows {
            let (key, fresh) = ((self.tenant, *code), Node { size: Some(7), ..Node::default() });
            let node = match (state.get(&key), self.mode) {
                (Some(_), Mode::Insert) => return None,
                _ if *delete => {
                    next.remove(&key);
                    continue;
                }
                (None, Mode::Update) => return None,
                (Some(old), Mode::Merge | Mode::Update) => old.clone(),
                _ => fresh,
            };
            let pick = |has, new, old| if has { new } else { old };
            let size = pick(self.has[1], row.size, node.size).or((!state.contains_key(&key)).then_some(7));
            next.insert(
                key,
                Node {
                    email: pick(self.has[0], row.email, node.email),
                    size,
                    parent: pick(self.has[2], row.parent, node.parent),
                },
            );
        }
        let is_sound = |(&(tenant, _), node): (&(u8, u8), &Node)| {
            node.parent.is_none_or(|parent| next.contains_key(&(tenant, parent)))
                && (node.email.is_none() || next.values().filter(|other| other.email == node.email).count() == 1)
        };
        next.iter().all(is_sound).then_some(next.clone())
    }
}

async fn dump(store: &mut impl AsyncWriteStore, columns: &[&str]) -> String {
    let mut out = Vec::new();
    Export::new(&schema(), "node")
        .columns(columns.iter().copied())
        .sort(["tenant", "code"])
        .format(Format::Csv)
        .write_async(store, &mut out)
        .await
        .unwrap();
    String::from_utf8(out).unwrap().lines().skip(1).collect::<Vec<_>>().join("\n")
}

/// Runs the files one after another on a store without the entity, and checks each against the model.
pub async fn check(store: &mut impl AsyncWriteStore, files: &[File]) {
    const EXACT: [&str; 6] = ["id", "tenant", "code", "email", "size", "parent_id"];
    let (schema, mut state, mut applied) = (schema(), State::new(), 0);
    store.begin().await.unwrap();
    store.create_entity(&schema, &schema["node"]).await.unwrap();
    store.commit().await.unwrap();
    for (turn, file) in files.iter().enumerate() {
        let (text, context) = (file.text(), format!("{file:?}\n{}{state:?}", file.text()));
        let import = Import::new(&schema).scope("tenant", i64::from(file.tenant)).mode(file.mode).prune(file.prune);
        let by_lookup = import
            .clone()
            .matching(Matching::Lookup)
            .bytes("", text.as_str())
            .unwrap()
            .plan_async(store)
            .await
            .unwrap();
        let mut plan =
            import.clone().matching(Matching::Scan).bytes("", text.as_str()).unwrap().plan_async(store).await.unwrap();
        assert_eq!(by_lookup.to_string(), plan.to_string(), "{context}");
        let (expected, before) = (file.model(&state), dump(store, &EXACT).await);
        assert_eq!(plan.can_apply(), expected.is_some(), "{context}\n{plan}");

        // Whatever is left once failed rows are skipped applies too, from a file and in chunks, and is undone exactly.
        let mut saved = Vec::new();
        plan.skip_errors().save(&mut saved).unwrap();
        let mut loaded = import.load_plan(&saved[..]).unwrap();
        let receipt = loaded
            .in_chunks(1 + turn % 7)
            .apply_async(store)
            .await
            .unwrap_or_else(|error| panic!("{error}\n{context}\n{plan}"));
        saved.clear();
        receipt.save(&mut saved).unwrap();
        let undo = import.load_receipt(&saved[..]).unwrap().undo_async(store).await.unwrap();
        undo.apply_async(store).await.unwrap_or_else(|error| panic!("{error}\n{context}\n{undo}"));
        assert_eq!(dump(store, &EXACT).await, before, "{context}");

        let Some(expected) = expected else { continue };
        by_lookup.apply_async(store).await.unwrap_or_else(|error| panic!("{error}\n{context}"));
        let cell = |prefix: &str, value: Option<u8>| value.map(|value| format!("{prefix}{value}")).unwrap_or_default();
        let lines = expected.iter().map(|((tenant, code), node)| {
            format!("{tenant},c{code},{},{},{}", cell("e", node.email), cell("", node.size), cell("c", node.parent))
        });
        assert_eq!(
            dump(store, &["tenant", "code", "email", "size", "parent.code"]).await,
            lines.collect::<Vec<_>>().join("\n"),
            "{context}"
        );
        if file.model(&expected).as_ref() == Some(&expected) {
            let again = import.bytes("", text).unwrap().plan_async(store).await.unwrap();
            assert!(again.is_empty() && again.can_apply(), "{context}\n{again}");
        }
        (state, applied) = (expected, applied + 1);
    }
    assert!(applied * 8 > files.len(), "only {applied} files applied");
}
