//! `group_count`: the rows of each value, by its text.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use crate::json;
use crate::limits::{GROUP_BYTES, GROUPS, MB};
use crate::redact::Redactor;
use crate::rows::Faults;
use crate::value::{Value, Zone};
use crate::wording::grouped;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Groups {
    counts: BTreeMap<String, u64>,
    /// The limit at which counting stopped. The load fails the run when it comes to these rows.
    excess: Option<String>,
}

impl Groups {
    pub fn of<'a>(
        values: impl Iterator<Item = (usize, Value<'a>)>,
        zone: &Zone,
        redactor: &Redactor,
        faults: &mut Faults,
    ) -> Self {
        let (mut found, mut text, mut bytes) = (HashMap::<String, u64>::new(), String::new(), 0);
        for (row, value) in values {
            text.clear();
            if let Err(fault) = value.write_text(zone, &mut text) {
                faults.insert(row, fault);
            } else if let Some(count) = found.get_mut(&text) {
                *count += 1;
            } else {
                bytes += text.len();
                if let Err(excess) = within_limits(found.len() + 1, bytes) {
                    return Self { excess: Some(excess), ..Self::default() };
                }
                found.insert(text.clone(), 1);
            }
        }
        let mut groups = Self::default();
        found.iter().for_each(|(text, count)| *groups.counts.entry(redactor.redact(text)).or_default() += count);
        groups
    }

    pub fn add(&mut self, other: &Self) -> Result<(), String> {
        other.excess.clone().map_or(Ok(()), Err)?;
        other.counts.iter().for_each(|(text, count)| *self.counts.entry(text.clone()).or_default() += count);
        within_limits(self.counts.len(), self.counts.keys().map(String::len).sum())
    }

    pub fn write_json(&self, out: &mut String) {
        let members: Vec<_> =
            self.counts.iter().map(|(text, count)| format!("{}:{count}", json::string(text))).collect();
        out.extend(["{", &members.join(","), "}"]);
    }
}

fn within_limits(groups: usize, bytes: usize) -> Result<(), String> {
    if groups > GROUPS {
        Err(format!("has more than {} groups; group by fewer values, or use a `histogram`", grouped(GROUPS as u64)))
    } else if bytes > GROUP_BYTES {
        Err(format!("has more than {} MB of text in its groups; `left` shortens each value", GROUP_BYTES / MB))
    } else {
        Ok(())
    }
}
