//! Puts rows through steps, and fetches what their lookups need.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::Mutex;
use weir_connectors::Dictionary;
use weir_core::Result;
use weir_core::expr::{Checker, Schema};
use weir_core::mistake::Mistakes;
use weir_core::plan::Plan;
use weir_core::rows::{Field, Reject, Rows};
use weir_core::step::{Action, Compiled, Step};
use weir_core::value::Zone;

use crate::Refusal;
use crate::job::compute;

/// Its copies share their dictionaries.
#[derive(Clone)]
pub(crate) struct Stepper {
    pub plan: Arc<Plan>,
    /// By the labels of their steps.
    dictionaries: Arc<Mutex<BTreeMap<String, Arc<Dictionary>>>>,
}

impl Stepper {
    pub fn new(plan: Arc<Plan>) -> Self {
        Self { plan, dictionaries: Arc::default() }
    }

    /// Checks `steps` against these rows' columns, and applies them.
    pub async fn apply(&self, steps: &[Step], mut rows: Rows, rejects: &mut Vec<Reject>) -> Result<Rows, Refusal> {
        let mut dictionaries = Vec::new();
        for step in steps {
            dictionaries.push(self.dictionary(step).await.map_err(|error| error.at(&step.label))?);
        }
        // Nothing was read that could say which columns there are, so no name is wrong.
        if rows.batch.fields.is_empty() && rows.batch.len == 0 {
            return Ok(rows);
        }
        let compiled = self.compile(steps, &dictionaries, &rows.batch.fields)?;
        for ((step, compiled), dictionary) in steps.iter().zip(compiled).zip(dictionaries) {
            let applied = apply(compiled, dictionary, rows, self.plan.context.zone.clone()).await;
            let (left, rejected) = applied.map_err(|error| error.at(&step.label))?;
            rows = left;
            rejects.extend(rejected);
        }
        Ok(rows)
    }

    async fn dictionary(&self, step: &Step) -> Result<Option<Arc<Dictionary>>> {
        let Action::Lookup(lookup, dictionary) = &step.action else { return Ok(None) };
        let mut open = self.dictionaries.lock().await;
        if !open.contains_key(&step.label) {
            open.insert(step.label.clone(), Dictionary::open(lookup, dictionary, &self.plan.context).await?.into());
        }
        Ok(open.get(&step.label).cloned())
    }

    fn compile(
        &self,
        steps: &[Step],
        dictionaries: &[Option<Arc<Dictionary>>],
        fields: &[Field],
    ) -> Result<Vec<Compiled>, Mistakes> {
        let (mut checker, mut schema) = (Checker::with_rows(&self.plan.context), Schema::closed(fields));
        let theirs = dictionaries.iter().map(|dictionary| Some(&dictionary.as_ref()?.fields[..]));
        let compiled = steps.iter().zip(theirs).map(|(step, theirs)| step.compile(theirs, &mut schema, &mut checker));
        let compiled = compiled.collect();
        checker.finish(compiled).map_err(|mistakes| self.plan.document.mistakes(mistakes))
    }
}

async fn apply(
    step: Compiled,
    dictionary: Option<Arc<Dictionary>>,
    rows: Rows,
    zone: Zone,
) -> Result<(Rows, Vec<Reject>)> {
    let mut rejects = Vec::new();
    let join = match step {
        Compiled::Operator(step) => return compute(move || Ok((step.apply(rows, &zone, &mut rejects), rejects))).await,
        Compiled::Lookup(join) => join,
    };
    let (keys, join, rows, zone) = compute(move || Ok((join.keys(&rows.batch, &zone), join, rows, zone))).await?;
    let index = dictionary.expect("a lookup has a dictionary").matches(&keys.batch).await?;
    compute(move || Ok((join.apply(rows, keys, &index, &zone, &mut rejects), rejects))).await
}
