//! A report's summaries, for people.

use std::cmp::Reverse;

use weir_core::json::{self, Part};
use weir_core::wording::{counted, grouped};
use weir_engine::Summaries;

use crate::table::{Table, cell, null};

/// The lines for one summary's groups or buckets. `--json` has the rest.
const SHOWN: usize = 20;

pub fn table(summaries: &Summaries) -> Table {
    let mut table = Table::new([("summary", false), ("value", true)]);
    for (name, value) in summaries.members() {
        if !value.starts_with('{') {
            table.push([cell(&name), if value == "null" { null() } else { number(value) }]);
            continue;
        }
        let (noun, parts) = buckets(value).map_or_else(|| ("group", groups(value)), |parts| ("bucket", parts));
        table.push([cell(&name), String::new()]);
        let (shown, rest) = parts.split_at(parts.len().min(SHOWN));
        let more = (counted(rest.len() as u64, &format!("more {noun}")), rest.iter().map(|(_, rows)| rows).sum());
        for (label, rows) in shown.iter().chain((!rest.is_empty()).then_some(&more)) {
            table.push([format!("  {}", cell(label)), grouped(*rows)]);
        }
    }
    table
}

/// With every digit, and the thousands set apart.
fn number(json: &str) -> String {
    let digits = json.trim_start_matches('-');
    let (whole, rest) = digits.split_at(digits.find(['.', 'e']).unwrap_or(digits.len()));
    let thousands: Vec<_> = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}{rest}", &json[..json.len() - digits.len()], thousands.join(","))
}

/// The largest first.
fn groups(json: &str) -> Vec<(String, u64)> {
    let group = |(text, rows): (String, &str)| {
        (if text.trim().is_empty() { json::string(&text) } else { text }, rows.parse().unwrap_or_default())
    };
    let mut groups: Vec<_> = json::members(json).into_iter().map(group).collect();
    groups.sort_by_key(|(_, rows)| Reverse(*rows));
    groups
}

/// `None` for groups, whose values are all numbers.
fn buckets(histogram: &str) -> Option<Vec<(String, u64)>> {
    let buckets = json::elements(Part::member(histogram, "buckets")?);
    let part = |label: String, object, key| Some((label, Part::member(object, key)?.parse().ok()?));
    let below = part(format!("below {}", Part::member(buckets.first()?, "from")?), histogram, "below");
    let above = part(format!("above {}", Part::member(buckets.last()?, "to")?), histogram, "above");
    let [below, above] = [below, above].map(|outside| outside.filter(|(_, rows)| *rows > 0));
    let inside = buckets.iter().filter_map(|bucket| {
        part(format!("{} to {}", Part::member(bucket, "from")?, Part::member(bucket, "to")?), bucket, "count")
    });
    Some(below.into_iter().chain(inside).chain(above).collect())
}
