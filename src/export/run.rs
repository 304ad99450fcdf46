//! Streams records from the store, through the encoder, to the writer.

use std::io::{BufReader, BufWriter, Read, Seek, Write};

use rowplan_mapping::Target;
use rowplan_model::{AsyncReadStore, Batch, Code, Error, Problem, Query, Result, Row, Sink, Stage, Worker};

use super::encoder::Encoder;
use super::layout::Layout;
use super::related::Related;
use super::{Export, Exported, template};

/// The batches that may wait for the encoder.
const QUEUE: usize = 16;
/// What the records lead to is looked up for so many bytes of them at a time.
const LOOKED_UP: usize = 1 << 20;

/// The encoder at work, and where its bytes go.
struct Pipe<'a> {
    worker: Worker<Encoder, Result<Vec<u8>>>,
    out: &'a mut (dyn Write + Send),
    export: &'a Export,
}

impl Pipe<'_> {
    fn send(&mut self, rows: Batch) -> Result<()> {
        self.export.progress.update(|counters| counters.processed += rows.len() as u64)?;
        self.worker.send(rows);
        self.worker.outputs().into_iter().try_for_each(|bytes| Ok(self.out.write_all(&bytes?)?))
    }

    fn finish(self) -> Result<Encoder> {
        let (encoder, outputs) = self.worker.finish()?;
        outputs.into_iter().try_for_each(|bytes| Ok::<_, Error>(self.out.write_all(&bytes?)?))?;
        Ok(encoder)
    }
}

pub(super) async fn run<S: AsyncReadStore>(
    export: &Export,
    store: &mut S,
    out: &mut (dyn Write + Send),
) -> Result<Exported> {
    let fences = export.guard.fences(&export.schema)?;
    let layouts = export.entities.iter().map(|name| Layout::new(export, &fences, name)).collect::<Result<Vec<_>>>()?;
    let (mut encoder, mut exported) = (Encoder::new(export)?, Exported::default());
    export.progress.start(Stage::Exporting, 0)?;
    for layout in &layouts {
        let entity = &export.schema[layout.entity];
        if export.as_of.is_some() && !store.keeps_history(entity) {
            return Err(Problem::because(
                Code::CannotExport,
                format!("the store keeps no history of {}, so it cannot go back in time", entity.name),
            )
            .into());
        }
        let (headings, mut related) = (template::headings(layout, store).await?, Related::new(layout));
        let plain: Option<Vec<_>> = layout
            .columns
            .iter()
            .map(|column| if let Target::Field(field) = column.target { Some(field) } else { None })
            .collect();
        let (is_plain, query) =
            (plain.is_some(), layout.query(plain.unwrap_or_else(|| related.fields.clone()), store).await?);
        out.write_all(&encoder.start(&entity.name, &headings)?)?;
        if export.is_template {
            continue;
        }
        let estimate = store.estimate(entity).await?.unwrap_or(u64::MAX).min(export.limit.unwrap_or(u64::MAX));
        export.progress.update(|counters| counters.total += if estimate == u64::MAX { 0 } else { estimate })?;
        let worker =
            Worker::start((export.threads && estimate > 2000).then_some(QUEUE), move || Ok(encoder), Encoder::feed)?;
        let mut pipe = Pipe { worker, out, export };
        let (count, last) = if is_plain {
            scan(store, &query, &mut |records| pipe.send(records)).await?
        } else {
            with_related(store, &query, &mut related, &mut pipe).await?
        };
        encoder = pipe.finish()?;
        exported.records += count;
        exported.next = last
            .filter(|_| Some(count) == export.limit && layouts.len() == 1)
            .and_then(|last| layout.cursor(&query, Row::from_bytes(&last)));
    }
    encoder.finish(out)?;
    Ok(exported)
}

/// Returns the number of records, and the last.
pub(super) async fn scan<S: AsyncReadStore>(
    store: &mut S,
    query: &Query<'_>,
    receive: &mut (dyn FnMut(Batch) -> Result<()> + Send),
) -> Result<(u64, Option<Vec<u8>>)> {
    let (mut count, mut last) = (0, None);
    let mut counted = |records: Batch| {
        (count, last) = (count + records.len() as u64, Some(records.row(records.len() - 1).bytes().to_vec()));
        receive(records)
    };
    let mut sink = Sink::new(&mut counted);
    store.scan(query, &mut sink).await?;
    sink.finish()?;
    Ok((count, last))
}

/// A store answers one call at a time, so records that need lookups wait in a temporary file until the scan ends.
async fn with_related<S: AsyncReadStore>(
    store: &mut S,
    query: &Query<'_>,
    related: &mut Related<'_>,
    pipe: &mut Pipe<'_>,
) -> Result<(u64, Option<Vec<u8>>)> {
    let (mut spool, mut wide) =
        (BufWriter::with_capacity(1 << 16, tempfile::spooled_tempfile(LOOKED_UP)), Batch::new());
    let mut receive = |records: Batch| {
        wide.truncate(0);
        related.widen(&records, &mut wide);
        if !related.needs_store() {
            return pipe.send(related.cells(&wide)?);
        }
        Ok(wide.rows().try_for_each(|record| {
            spool.write_all(&(record.bytes().len() as u64).to_le_bytes()).and_then(|()| spool.write_all(record.bytes()))
        })?)
    };
    let (count, last) = scan(store, query, &mut receive).await?;
    let mut spool = spool.into_inner().map_err(std::io::IntoInnerError::into_error)?;
    spool.rewind()?;
    let (mut spool, mut bytes, mut length) = (BufReader::with_capacity(1 << 16, spool), Vec::new(), [0; 8]);
    wide.truncate(0);
    for left in (0..if related.needs_store() { count } else { 0 }).rev() {
        spool.read_exact(&mut length)?;
        bytes.resize(u64::from_le_bytes(length) as usize, 0);
        spool.read_exact(&mut bytes)?;
        wide.push_row(Row::from_bytes(&bytes));
        if wide.size() > LOOKED_UP || left == 0 {
            related.read(store, &wide).await?;
            pipe.send(related.cells(&wide)?)?;
            wide.truncate(0);
        }
    }
    Ok((count, last))
}
