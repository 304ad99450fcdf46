//! One method for each promise. All but the first leave the store as they found it.

use rowplan_model::{
    Action, AsyncWriteStore, Batch, Case, Comparison, Condition, Error, Lookup, Packed, Query, Sink, Sort, Value,
};

use super::probe::{Outcome, Probe, Values, expect, failed, ids, pack, shown};

const FULL: Values<'static> = &[
    ("id", Some("1")),
    ("shelf", Some("a")),
    ("code", Some("x")),
    ("price", Some("-1234567890.05")),
    ("note", Some(" 007 Zoë \"東京\"\t\\N\r\n'; ")),
    ("count", Some("-9007199254740993")),
    ("ratio", Some("0.30000000000000004")),
    ("flag", Some("false")),
    ("day", Some("1899-12-31")),
    ("clock", Some("23:59:59.5")),
    ("local", Some("2024-02-29T12:00:00")),
    ("instant", Some("1969-12-31T23:59:59.000001Z")),
    ("token", Some("67e55044-10b1-426f-9247-bb680e5fe0c8")),
    ("document", Some(r#"{"a": [1.5, null], "b": "\\"}"#)),
    ("data", Some("\\x00ff5c")),
    ("tags", Some(r#"["a,b", "", "\"{c}\\", "NULL"]"#)),
];

/// The id, shelf, code, count and note of the other records.
const OTHERS: [[Option<&str>; 5]; 3] = [
    [Some("2"), Some("a"), Some("y"), Some("5"), Some("")],
    [Some("3"), Some("b"), Some("x"), Some("5"), None],
    [Some("4"), None, Some("x"), None, None],
];

const fn id(id: &str) -> [(&str, Option<&str>); 1] {
    [("id", Some(id))]
}

impl<S: AsyncWriteStore> Probe<'_, S> {
    pub(super) async fn fill(&mut self) -> Outcome {
        if self.all(self.item, &["id"]).await.is_err() {
            self.begin().await?;
            for entity in [self.item, self.line] {
                let missing = |error| {
                    format!("The store must have the entities of `conformance::schema()`, or create them: {error}")
                };
                self.store.create_entity(self.schema, entity).await.map_err(missing)?;
            }
            self.store.commit().await.map_err(failed("commit"))?;
        }
        expect(self.all(self.item, &["id"]).await?.as_str(), "", "The store must be empty at the start.")?;
        let others =
            OTHERS.map(|values| ["id", "shelf", "code", "count", "note"].into_iter().zip(values).collect::<Vec<_>>());
        self.begin().await?;
        self.write(self.item, Action::Create, &[(&[], FULL), (&[], &others[0]), (&[], &others[1]), (&[], &others[2])])
            .await?;
        self.store.commit().await.map_err(failed("commit"))?;
        self.store.rollback().await.map_err(failed("rollback"))?;
        expect(
            self.all(self.item, &["id"]).await?.as_str(),
            "1, 2, 3, 4",
            "`scan` must give every record that was committed, with the id that it was given.",
        )
    }

    pub(super) async fn values(&mut self) -> Outcome {
        let (all, mut written) = (self.item.field_ids().collect::<Vec<_>>(), Batch::new());
        pack(self.item, &all, FULL, Packed::NULL, &mut written);
        let records = self.records(&Query::new(self.item, all), None).await?;
        let record = records.rows().find(|record| record.get(0).value() == Value::Integer(1)).unwrap_or_default();
        for ((field, written), read) in self.item.fields.iter().zip(written.row(0)).zip(record) {
            let [read, written] = [read, written].map(|value| (value.value().kind(), shown([value].into_iter())));
            expect(
                read,
                written,
                &format!("A value must be read as it was written, and as its field's type ({}).", field.name),
            )?;
        }
        expect(
            self.all(self.item, &["id", "note"]).await?.ends_with("2 , 3 null, 4 null"),
            true,
            "Empty text and null must stay apart.",
        )
    }

    pub(super) async fn fields(&mut self) -> Outcome {
        expect(
            self.all(self.item, &["code", "id"]).await?.as_str(),
            "x 1, x 3, x 4, y 2",
            "`scan` must give `query.fields`, and in that order.",
        )
    }

    pub(super) async fn filters(&mut self) -> Outcome {
        use Comparison::*;
        let cases = [
            (Equal, Some("a"), "1 2"),
            (Equal, None, "4"),
            (NotEqual, Some("a"), "3 4"),
            (Less, Some("b"), "1 2"),
            (AtLeast, Some("b"), "3"),
            (Greater, None, ""),
        ];
        for (comparison, value, expected) in cases {
            let mut query = Query::new(self.item, ids(self.item, &["id"]));
            query.filter.push(Condition { field: ids(self.item, &["shelf"])[0], comparison, value: value.into() });
            let promise = format!(
                "`scan` must keep to `query.filter`, or one tenant sees another's records (shelf {comparison:?} {value:?})."
            );
            expect(self.texts(&query, None).await?.join(" ").as_str(), expected, &promise)?;
        }
        Ok(())
    }

    pub(super) async fn lookups(&mut self) -> Outcome {
        let (fields, mut query) = (ids(self.item, &["shelf", "code"]), Query::new(self.item, ids(self.item, &["id"])));
        let cases = [
            (Case::Exact, [Some("a"), Some("y")], "2"),
            (Case::Exact, [None, Some("x")], "4"),
            (Case::Ignore, [Some("B"), Some("X")], "3"),
        ];
        for (position, (case, key, expected)) in cases.into_iter().chain([cases[0]]).enumerate() {
            let (mut keys, parts) = (Batch::new(), [(fields[0], case), (fields[1], case)]);
            for [shelf, code] in [key, [Some("none"), Some("x")], key] {
                pack(self.item, &fields, &[("shelf", shelf), ("code", code)], Packed::NULL, &mut keys);
            }
            let is_fenced = position == cases.len();
            query.filter.extend(is_fenced.then(|| Condition {
                field: fields[0],
                comparison: Comparison::Equal,
                value: "b".into(),
            }));
            let found = self.texts(&query, Some(&Lookup { parts: &parts, keys: &keys })).await?;
            let promise = match is_fenced {
                true => "`lookup` must keep to `query.filter`.".to_owned(),
                false => format!("`lookup` must give the record with the key {key:?} once, comparing as {case:?}."),
            };
            expect(found.iter().filter(|id| *id == expected).count(), usize::from(!is_fenced), &promise)?;
        }
        Ok(())
    }

    pub(super) async fn order(&mut self) -> Outcome {
        let (fields, mut query) = (ids(self.item, &["count", "id"]), Query::new(self.item, ids(self.item, &["id"])));
        query.order = vec![Sort::Descending(fields[0]), Sort::Ascending(fields[1])];
        expect(
            self.texts(&query, None).await?.join(" ").as_str(),
            "2 3 1 4",
            "`scan` must keep to `query.order`, in which null is least.",
        )?;
        query.after = vec![5.into(), 2.into()];
        expect(self.texts(&query, None).await?.join(" ").as_str(), "3 1 4", "`scan` must start after `query.after`.")?;
        (query.offset, query.limit) = (1, Some(1));
        expect(
            self.texts(&query, None).await?.join(" ").as_str(),
            "1",
            "`scan` must keep to `query.offset` and `query.limit`.",
        )
    }

    pub(super) async fn stops(&mut self) -> Outcome {
        let long = "x".repeat(Sink::BATCH_BYTES);
        self.begin().await?;
        self.write(self.item, Action::Update, &[(&id("1"), &[("note", Some(&long))])]).await?;
        let mut refuse = |_| Err(Error::Cancelled);
        let outcome =
            self.store.scan(&Query::new(self.item, ids(self.item, &["note"])), &mut Sink::new(&mut refuse)).await;
        expect(outcome.is_err(), true, "`scan` must return the error that `sink.end_record()` gives it.")
    }

    pub(super) async fn updates(&mut self) -> Outcome {
        self.begin().await?;
        self.write(self.item, Action::Update, &[(&id("2"), &[("count", None)]), (&id("3"), &[("code", Some("z"))])])
            .await?;
        self.write(
            self.item,
            Action::Update,
            &[(&[("shelf", Some("a")), ("code", Some("x"))], &[("count", Some("7"))])],
        )
        .await?;
        let promise = "An update must set the values given, null too, in the record at `write.address`, and leave the absent ones.";
        expect(
            self.all(self.item, &["id", "code", "count"]).await?.as_str(),
            "1 x 7, 2 y null, 3 z 5, 4 x null",
            promise,
        )
    }

    pub(super) async fn deletes(&mut self) -> Outcome {
        self.begin().await?;
        self.write(self.item, Action::Delete, &[(&id("2"), &[]), (&id("4"), &[])]).await?;
        expect(
            self.all(self.item, &["id"]).await?.as_str(),
            "1, 3",
            "A delete must remove its record and no other, and reads in the same write must see that.",
        )
    }

    pub(super) async fn rollback(&mut self) -> Outcome {
        for is_abandoned in [false, true] {
            self.begin().await?;
            self.write(self.item, Action::Delete, &[(&id("2"), &[])]).await?;
            self.write(self.item, Action::Update, &[(&id("3"), &[("code", Some("q"))])]).await?;
            self.write(self.item, Action::Create, &[(&[], &[("code", Some("new"))])]).await?;
            if is_abandoned {
                self.store.abandon()
            } else {
                self.store.rollback().await.map_err(failed("rollback"))?
            }
            let promise = format!(
                "`{}` must undo every create, update and delete since `begin`.",
                if is_abandoned { "abandon" } else { "rollback" }
            );
            expect(self.all(self.item, &["id", "code"]).await?.as_str(), "1 x, 2 y, 3 x, 4 x", &promise)?;
        }
        Ok(())
    }

    pub(super) async fn ids(&mut self) -> Outcome {
        self.begin().await?;
        let edits: [(Values<'_>, Values<'_>); 2] = [(&[], &[("code", Some("m"))]), (&[], &[("code", Some("n"))])];
        let stored = self.try_write(self.item, Action::Create, &edits, Some(900)).await.map_err(failed("write"))?;
        let given: Vec<_> =
            stored.rows().zip(["m", "n"]).map(|(record, code)| format!("{} {code}", record.get(0).value())).collect();
        let all = self.all(self.item, &["id", "code"]).await?;
        expect(
            given.iter().filter(|record| all.split(", ").any(|own| own == *record)).count(),
            2,
            "`stored` must get each new record with the id that the store made for it.",
        )?;
        expect(
            stored.rows().all(|record| record.get(0).value().as_integer() > Some(900)),
            true,
            "A generated id must be greater than `write.highest_id`.",
        )
    }

    pub(super) async fn refusal(&mut self) -> Outcome {
        self.begin().await?;
        let [free, taken, last] = ["p", "y", "r"].map(|code| [("shelf", Some("a")), ("code", Some(code))]);
        // Planning finds clashes itself, so a store need not.
        match self.try_write(self.item, Action::Create, &[(&[], &free), (&[], &taken), (&[], &last)], None).await {
            Err(error) => expect(error.edit(), Some(1), "An error for one edit must say which, with `StoreError::at`."),
            Ok(_) => expect(
                self.all(self.item, &["code", "id"]).await?.contains("y 2"),
                true,
                "A create must never replace a record.",
            ),
        }
    }

    pub(super) async fn keyless(&mut self) -> Outcome {
        let (twin, other): (Values<'_>, Values<'_>) =
            (&[("text", Some("t")), ("size", None)], &[("text", Some("t")), ("size", Some("1"))]);
        self.begin().await?;
        self.write(self.line, Action::Create, &[(&[], twin), (&[], other), (&[], twin), (&[], twin)]).await?;
        self.write(self.line, Action::Delete, &[(twin, &[])]).await?;
        self.write(self.line, Action::Update, &[(twin, &[("size", Some("2"))])]).await?;
        expect(
            self.all(self.line, &["text", "size"]).await?.as_str(),
            "t 1, t 2, t null",
            "Where records are alike, an edit must be made to one of them, and null must find null.",
        )
    }

    pub(super) async fn journal(&mut self) -> Outcome {
        for (position, entry, keep) in [(0, "first", true), (1, "undone", false), (1, "second", true)] {
            self.begin().await?;
            self.store.write_journal("conformance", position, entry).await.map_err(failed("write_journal"))?;
            if keep {
                self.store.commit().await.map_err(failed("commit"))?
            } else {
                self.store.rollback().await.map_err(failed("rollback"))?
            }
        }
        let entries = self.store.read_journal("conformance").await.map_err(failed("read_journal"))?;
        expect(
            entries.join(" ").as_str(),
            "first second",
            "The journal must give a plan's entries in order, and be undone with the write.",
        )?;
        expect(
            self.store.read_journal("another").await.map_err(failed("read_journal"))?.len(),
            0,
            "The journal must keep plans apart.",
        )?;
        self.begin().await?;
        expect(
            self.store.write_journal("conformance", 1, "again").await.is_err(),
            true,
            "`write_journal` must refuse a position that the plan has used.",
        )
    }
}
