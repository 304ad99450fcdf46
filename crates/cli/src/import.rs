//! The commands that plan and apply.

use std::io::{IsTerminal, Write};
use std::path::Path;

use rowplan::store::AsyncWriteStore;
use rowplan::{AtomicFile, Code, Format, Import, Plan, Problem, Progress, Result, Schema, Upload, Value};

use crate::args::{Database, Input, Review, Writing};
use crate::database::{Access, Host};
use crate::look::{self, given};
use crate::output::{Bar, Output};

pub struct Session<'a, S> {
    pub host: &'a Host,
    pub schema: &'a Schema,
    pub store: &'a mut S,
    pub output: &'a mut Output,
    pub progress: Progress,
}

/// A scope's value as it is typed. Nothing after the `=` is null.
pub fn scope_value(text: &str) -> Value<'static> {
    Some(text.to_owned()).filter(|text| !text.is_empty()).into()
}

impl<S: AsyncWriteStore> Session<'_, S> {
    fn import(&self, database: &Database) -> Import {
        let import = Import::new(self.schema).all_entities().threads(!database.no_threads).progress(&self.progress);
        database.scope.iter().fold(import, |import, (field, value)| import.scope(field, scope_value(value)))
    }

    pub async fn upload(&self, input: &Input) -> Result<Upload> {
        let (planning, querying) = (&input.planning, &input.querying);
        let mut import = given!(look::reading(self.import(&input.database), &input.reading), input; date_order, decimal_mark, time_zone);
        import = given!(import, planning; entity, max_delete)
            .blank(input.blank)
            .short_rows(input.short_rows)
            .mode(planning.mode);
        import = import.key(&planning.key).only(&planning.only).ignore_case(planning.ignore_case).prune(planning.prune);
        import = input.map.iter().fold(import, |import, (header, path)| import.map(header, path));
        import = import.allow_rekey(planning.allow_rekey).create_entity(planning.create_table);
        let mut files = input.files.iter().map(|path| look::load(&import, path)).collect::<Result<Vec<_>>>()?;
        if querying.sql.is_some() || querying.mapping.is_some() {
            return crate::mapping::upload(&import, querying, files);
        }
        if let Some((location, query)) = querying.from_db.as_ref().zip(querying.from_query.as_ref()) {
            files.push(("query".into(), Host::open(location, Access::Read, false).await?.select(query).await?));
        }
        let (name, bytes) = files.remove(0);
        files.into_iter().try_fold(import.bytes(&name, bytes)?, |upload, (name, bytes)| upload.and_bytes(&name, bytes))
    }

    pub async fn plan(&mut self, input: &Input, review: &Review) -> Result<Plan> {
        let bar = Bar::start(&self.progress);
        let upload = self.upload(input).await?;
        let kept = input.planning.failed_rows.as_ref().map(|path| (upload.clone(), path));
        let plan = upload.plan_async(self.store).await?;
        drop(bar);
        let shown = self.review(plan.clone(), review);
        if let Some((upload, path)) = kept {
            self.write_failed_rows(&upload, &plan, path)?;
        }
        shown
    }

    /// Several tables get a file each, with the entity and a number before the extension.
    fn write_failed_rows(&mut self, upload: &Upload, plan: &Plan, path: &Path) -> Result<()> {
        let (files, mut paths) = (upload.failed_rows(plan.problems())?, Vec::new());
        for (number, failed) in (1..).zip(&files) {
            let entity: String =
                failed.entity.chars().filter(|letter| letter.is_alphanumeric() || *letter == '_').collect();
            let path = if files.len() == 1 {
                path.to_owned()
            } else {
                path.with_extension(format!("{number}-{entity}.{}", Format::name(failed.format)))
            };
            let mut file = AtomicFile::create(&path)?;
            file.write_all(&failed.bytes)?;
            file.keep()?;
            self.output.say(format!("Failed rows written to {}: {}.", path.display(), failed.rows));
            paths.push(path);
        }
        self.output.set("failed_rows", paths);
        Ok(())
    }

    /// Leaves out what the options say, shows the plan, and refuses one that cannot be applied.
    fn review(&mut self, mut plan: Plan, review: &Review) -> Result<Plan> {
        if !review.skip_rows.is_empty() {
            let ids: Vec<_> = plan
                .changes()
                .filter(|change| change.row().is_some_and(|row| review.skip_rows.contains(&row)))
                .map(|change| change.id())
                .collect();
            plan.deselect(ids);
        }
        if review.skip_errors {
            plan.skip_errors();
        }
        let limit = if review.all { usize::MAX } else { 20 };
        self.output.add(plan.counts());
        self.output.set("applied", false);
        self.output.shown(plan.problems());
        if self.output.is_json {
            self.output.set("changes", plan.changes().take(limit).collect::<Vec<_>>());
        }
        self.output.say(plan.render().coloured(true).limit(limit));
        if plan.can_apply() { Ok(plan) } else { Err(plan.problems().clone().into()) }
    }

    pub async fn plan_only(&mut self, input: &Input, review: &Review, out: Option<&Path>) -> Result<()> {
        let (file, plan) = (out.map(AtomicFile::create).transpose()?, self.plan(input, review).await?);
        if let Some((mut file, path)) = file.zip(out) {
            plan.save(&mut file)?;
            file.sync()?;
            file.keep()?;
            self.output.say(format!("\nSaved. To apply it: rowplan apply {} --db …", path.display()));
        }
        Ok(())
    }

    pub async fn apply_saved(
        &mut self,
        path: &Path,
        database: &Database,
        review: &Review,
        writing: &Writing,
        chunk: Option<usize>,
    ) -> Result<()> {
        let plan = self.import(database).create_entity(true).load_plan(look::reader(path)?)?;
        let plan = self.review(plan, review)?;
        self.apply(plan, writing, true, chunk).await
    }

    pub async fn undo(&mut self, path: &Path, database: &Database, review: &Review, writing: &Writing) -> Result<()> {
        let plan = self.import(database).load_receipt(look::reader(path)?)?.undo_async(self.store).await?;
        let plan = self.review(plan, review)?;
        self.apply(plan, writing, writing.yes, None).await
    }

    pub async fn apply(
        &mut self,
        mut plan: Plan,
        writing: &Writing,
        is_agreed: bool,
        chunk: Option<usize>,
    ) -> Result<()> {
        // Running an import twice must not cost the receipt that can undo it.
        let is_needed = |path: &&std::path::PathBuf| !plan.is_empty() || !path.exists();
        let mut file = writing.receipt.as_ref().filter(is_needed).map(AtomicFile::create).transpose()?;
        if !plan.is_empty() && !is_agreed {
            self.ask()?;
        }
        chunk.iter().for_each(|&size| _ = plan.in_chunks(size));
        // Changes whose receipt could not be saved could not be undone, so both are kept or neither is.
        let is_joint = file.is_some() && chunk.is_none();
        self.host.prepare_to_write().await?;
        if is_joint {
            self.host.begin().await?;
        }
        let bar = Bar::start(&self.progress);
        let receipt = plan.progress(&self.progress).apply_async(self.store).await;
        drop(bar);
        self.output.is_partly_written = chunk.is_some();
        let receipt = receipt?;
        if let Some(file) = &mut file {
            receipt.save(&mut *file)?;
            file.sync()?;
        }
        if is_joint {
            self.host.commit().await?;
        }
        self.output.is_partly_written = true;
        file.map(AtomicFile::keep).transpose()?;
        self.output.set("applied", true);
        self.output.say(if plan.is_empty() { "\nThere is nothing to write." } else { "\nApplied." });
        Ok(())
    }

    fn ask(&self) -> Result<()> {
        let refusal = |reason: &str| Err(Problem::because(Code::Invalid, reason).into());
        if self.output.is_json || !std::io::stdin().is_terminal() {
            return refusal("There is no terminal to ask on. Add --yes to write the plan.");
        }
        let mut answer = String::new();
        write!(std::io::stderr(), "\nApply this plan? [y/N] ")?;
        std::io::stdin().read_line(&mut answer)?;
        if matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
            Ok(())
        } else {
            Err(rowplan::Error::Cancelled)
        }
    }
}
