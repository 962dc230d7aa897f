//! Puts a segment's rows through a `per: chunk` script, several chunks at once.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use weir_core::plan::Script;
use weir_core::rows::{Batch, Field, Reject, Rows};
use weir_core::value::Type;
use weir_core::{Class, Error, Result};
use weir_script::Made;

use crate::segment::Passage;
use crate::steps::Stepper;

impl Stepper {
    /// An error of class `Reject` is the script's own, which the same rows would meet again.
    pub(crate) async fn script(
        &self,
        script: &Arc<Script>,
        rows: Rows,
        chunk_ends: &[u64],
        passage: &mut Passage,
    ) -> Result<(Rows, Vec<Reject>)> {
        let bounds: Vec<_> = [0].iter().chain(chunk_ends).chain(&[u64::MAX]).copied().collect();
        let chunks = bounds.windows(2).map(|ends| rows.between(ends[0], ends[1])).filter(|chunk| !chunk.is_empty());
        let mut chunks: Vec<_> = chunks.map(|chunk| rows.slice(chunk)).collect();
        chunks.extend(chunks.is_empty().then_some(rows));
        let calls: Vec<_> = chunks.iter().map(|chunk| self.call(script, chunk.clone())).collect();
        let made: Vec<Made> = stream::iter(calls).buffered(self.chunks_at_once).try_collect().await?;
        let (fields, mut batches, mut positions, mut rejects) =
            (common_fields(&made), Vec::new(), Vec::new(), Vec::new());
        for (Made { rows, faults, is_traced }, chunk) in made.into_iter().zip(&chunks) {
            let runs = chunk.positions.chunk_by(|one, next| next - one <= 1).filter(|_| !is_traced);
            passage.untraced.extend(runs.map(|run| run[0]..=run[run.len() - 1]));
            let rows = rows.sift(None, faults, &script.label, &mut rejects);
            let differ = |why| Error::reject(why).at("its fields must be the same for every chunk").at(&script.label);
            batches.push(rows.batch.widened(&fields).map_err(differ)?);
            positions.extend(rows.positions.iter());
        }
        Ok((Rows { batch: Batch::concat(&batches), positions: positions.into() }, rejects))
    }

    async fn call(&self, script: &Arc<Script>, chunk: Rows) -> Result<Made> {
        let _lane = self.script_lanes.acquire().await;
        let made = self.runner.chunk(script, chunk, &self.access).await;
        made.map_err(|error| if error.class == Class::Fail { Error::reject(error) } else { error })
    }
}

/// In the order in which they first appear, each with the first type that it has had a value of.
fn common_fields(made: &[Made]) -> Vec<Field> {
    let mut fields: Vec<Field> = Vec::new();
    for field in made.iter().flat_map(|made| &made.rows.batch.fields) {
        match fields.iter_mut().find(|known| known.name == field.name) {
            Some(known) if known.ty == Type::Null => known.ty = field.ty,
            Some(_) => {}
            None => fields.push(field.clone()),
        }
    }
    fields
}
