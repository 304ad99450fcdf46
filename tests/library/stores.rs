//! Properties that hold on every store, and stores that misbehave.

use std::future::pending;

use rowplan::store::*;
use rowplan::{Entity, Import, MemoryStore, Schema, SqliteStore, Value};
use rusqlite::Connection;

use crate::{model, round_trip};

#[test]
fn sqlite_conforms() {
    let report = conformance::check(&mut SqliteStore::new(&Connection::open_in_memory().unwrap()));
    assert!(report.passed() && report.omissions.is_empty(), "{report}");
}

#[tokio::test]
async fn stores_agree_with_the_naive_model() {
    model::check(&mut Blocking(&mut MemoryStore::new()), &model::files(1500)).await;
    model::check(&mut Blocking(&mut SqliteStore::new(&Connection::open_in_memory().unwrap())), &model::files(500))
        .await;
}

#[tokio::test]
async fn export_then_import_changes_nothing() {
    round_trip::check(&mut Blocking(&mut MemoryStore::new())).await;
    round_trip::check(&mut Blocking(&mut SqliteStore::new(&Connection::open_in_memory().unwrap()))).await;
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    None,
    /// The call with this number fails, or never ends.
    Fails(usize),
    Hangs(usize),
    IgnoresFilter,
    IgnoresFields,
    LooksUpTwice,
    ForgetsRollback,
    HidesIds,
    ForgetsJournal,
}

/// An async store over the memory store, with one flaw.
struct Flawed {
    inner: MemoryStore,
    flaw: Flaw,
    calls: usize,
}

impl Flawed {
    fn new(flaw: Flaw) -> Self {
        Self { inner: MemoryStore::new(), flaw, calls: 0 }
    }

    async fn call(&mut self) -> StoreResult {
        tokio::task::yield_now().await;
        self.calls += 1;
        match self.flaw {
            Flaw::Fails(call) if call == self.calls => Err(StoreError::new("injected")),
            Flaw::Hangs(call) if call == self.calls => pending().await,
            _ => Ok(()),
        }
    }
}

impl AsyncReadStore for Flawed {
    async fn scan(&mut self, query: &Query<'_>, sink: &mut Sink<'_>) -> StoreResult {
        let mut query = query.clone();
        query.filter.retain(|_| self.flaw != Flaw::IgnoresFilter);
        query.fields.sort_by_key(|field| Some(*field).filter(|_| self.flaw == Flaw::IgnoresFields));
        self.call().await.and_then(|()| self.inner.scan(&query, sink))
    }

    async fn lookup(&mut self, query: &Query<'_>, keys: &Lookup<'_>, sink: &mut Sink<'_>) -> StoreResult {
        self.call().await?;
        (0..=usize::from(self.flaw == Flaw::LooksUpTwice)).try_for_each(|_| self.inner.lookup(query, keys, sink))
    }
}

impl AsyncWriteStore for Flawed {
    async fn begin(&mut self) -> StoreResult {
        self.call().await.and_then(|()| self.inner.begin())
    }

    async fn write(&mut self, write: &Write<'_>, stored: &mut Stored) -> StoreResult {
        self.inner.write(write, stored)?;
        if self.flaw == Flaw::HidesIds {
            *stored = Stored::default();
            write.edits().for_each(|_| stored.as_written());
        }
        self.call().await
    }

    async fn commit(&mut self) -> StoreResult {
        self.call().await.and_then(|()| self.inner.commit())
    }

    async fn rollback(&mut self) -> StoreResult {
        if self.flaw == Flaw::ForgetsRollback { Ok(()) } else { self.inner.rollback() }
    }

    fn abandon(&mut self) {
        self.inner.rollback().unwrap();
    }

    async fn read_journal(&mut self, plan: &str) -> StoreResult<Vec<String>> {
        self.call()
            .await
            .and_then(|()| self.inner.read_journal(if self.flaw == Flaw::ForgetsJournal { "" } else { plan }))
    }

    async fn write_journal(&mut self, plan: &str, position: u32, entry: &str) -> StoreResult {
        self.inner.write_journal(plan, position, entry)?;
        self.call().await
    }
}

#[tokio::test]
async fn conformance_suite_says_what_is_broken() {
    assert!(conformance::check_async(&mut Flawed::new(Flaw::None)).await.passed());
    let cases = [
        (Flaw::IgnoresFilter, "query.filter"),
        (Flaw::IgnoresFields, "query.fields"),
        (Flaw::LooksUpTwice, "`lookup` must give"),
        (Flaw::ForgetsRollback, "`rollback` must undo"),
        (Flaw::HidesIds, "the id that the store made"),
        (Flaw::ForgetsJournal, "The journal must"),
    ];
    for (flaw, advice) in cases {
        let report = conformance::check_async(&mut Flawed::new(flaw)).await;
        assert!(report.failures.iter().any(|failure| failure.contains(advice)), "{flaw:?}: {report}");
    }
}

fn contents(store: &MemoryStore, entity: &Entity) -> String {
    format!("{:?}", store.records(entity).collect::<Vec<_>>())
}

async fn seeded(schema: &Schema) -> (Flawed, rowplan::Plan) {
    let (import, mut store) = (Import::new(schema).scope("tenant", 1), Flawed::new(Flaw::None));
    import
        .bytes("", "code,email,parent.code\na,x,\nb,y,a\nc,,\n")
        .unwrap()
        .plan_async(&mut store)
        .await
        .unwrap()
        .apply_async(&mut store)
        .await
        .unwrap();
    let mut plan = import
        .prune(true)
        .bytes("", "code,email,parent.code\na,y,d\nb,x,\nd,,e\ne,,d\n")
        .unwrap()
        .plan_async(&mut store)
        .await
        .unwrap();
    plan.in_chunks(100);
    (store, plan)
}

#[tokio::test]
async fn failure_or_a_dropped_future_at_any_call_leaves_the_store_untouched() {
    let schema = model::schema();
    let (mut store, plan) = seeded(&schema).await;
    let before = contents(&store.inner, &schema["node"]);
    for call in 1.. {
        (store.flaw, store.calls) = (Flaw::Hangs(call), 0);
        if let Ok(outcome) =
            tokio::time::timeout(std::time::Duration::from_millis(100), plan.apply_async(&mut store)).await
        {
            return assert!(outcome.is_ok() && call > 8, "{call}: {outcome:?}");
        }
        assert_eq!(contents(&store.inner, &schema["node"]), before, "dropped at call {call}");
        (store.flaw, store.calls) = (Flaw::Fails(call), 0);
        assert!(plan.apply_async(&mut store).await.is_err());
        assert_eq!(contents(&store.inner, &schema["node"]), before, "failed at call {call}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn all_work_runs_inside_spawn() {
    let work = async {
        let schema = model::schema();
        let (mut store, plan) = seeded(&schema).await;
        plan.apply_async(&mut store).await?.undo_async(&mut store).await?.apply_async(&mut store).await?;
        rowplan::Export::new(&schema, "node").write_async(&mut store, Vec::new()).await
    };
    assert_eq!(tokio::spawn(work).await.unwrap().unwrap().records, 3);
}

#[tokio::test]
async fn store_calls_do_not_grow_with_the_rows() {
    let (schema, mut calls) = (model::schema(), Vec::new());
    for count in [100, 3000_i64] {
        let rows = (0..count).map(|number| {
            [
                Value::from(format!("c{number}")),
                format!("e{number}").into(),
                (number > 0).then(|| format!("c{}", number - 1)).into(),
            ]
        });
        let (upload, mut store) = (
            Import::new(&schema).scope("tenant", 1).rows(["code", "email", "parent.code"], rows).unwrap(),
            Flawed::new(Flaw::None),
        );
        upload
            .plan_async(&mut store)
            .await
            .unwrap()
            .apply_async(&mut store)
            .await
            .unwrap()
            .undo_async(&mut store)
            .await
            .unwrap()
            .apply_async(&mut store)
            .await
            .unwrap();
        calls.push(store.calls);
    }
    assert!(calls[1] <= calls[0] + 2, "{calls:?}");
}
