//! Uploads that are mapped with SQL.

use rowplan_mapping::Header;
use rowplan_model::{Problem, Result};
use rowplan_query::{Mapping, Setting};

use crate::{Import, Upload};

impl Import {
    /// Runs a mapping's queries over files, and binds their results for one plan. `files` has the names and bytes for
    /// each of the mapping's file definitions. This import's reading options apply to them all.
    ///
    /// # Errors
    /// If a file does not fit its definition or has an error, a query fails, or a result does not fit its entity.
    pub fn mapped(&self, mapping: &Mapping, files: Vec<Vec<(String, Vec<u8>)>>) -> Result<Upload> {
        if self.creates_entity {
            return Err(Problem::option("mapping", "its results cannot create a table; create that first").into());
        }
        let open = self.open_entities(&self.schema)?;
        let setting = Setting {
            schema: &self.schema,
            open: &open,
            read: &self.read,
            map: &self.map,
            progress: &self.plan.progress,
            threads: self.plan.threads,
        };
        let results = tracing::info_span!("query").in_scope(|| mapping.run(files, &setting))?;
        let mut upload = Upload::new(self);
        (upload.import.map.header, upload.import.map.by_hand) = (Header::InFile, Default::default());
        (upload.problems, upload.files) = (results.problems, results.files);
        results.tables.into_iter().try_fold(upload, |upload, (entity, table)| upload.and_tables(vec![table], entity))
    }
}
