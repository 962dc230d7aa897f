//! The arguments of `summary`.

use super::reading::{Reading, Site};
use super::tree::{member, text};
use crate::expr::Expr;
use crate::limits::BUCKETS;
use crate::mistake::Mistake;
use crate::plan::yaml::{Kind, Node};
use crate::summary::{Edges, Measure};
use crate::value::Decimal;
use crate::wording::{listed, suggestion};

const TYPES: [&str; 5] = ["count", "sum", "notNullPercent", "groupCount", "histogram"];

/// Its type, what that measures, and each expression that is measured.
pub fn read(reading: &mut Reading<'_>, args: &Node, site: &Site, width: usize) -> Option<(String, Measure, Vec<Expr>)> {
    reading.only_keys(args, &["type", "expr", "args"]);
    let items = |key| member(args, key).map_or(&[][..], Node::items);
    let values = match items("expr") {
        [] if width == 1 => Some(vec![vec![Expr::numbered(0, &site.span)]]),
        [] => reading.wrong(&site.span, "expected at least one expression"),
        texts => reading.each(texts, |reading, text| reading.expressions(text, site, width)),
    };
    // In a script, a `SummaryType` that does not exist is `undefined`.
    let Some(kind) = member(args, "type").and_then(text) else {
        let help = format!("expected one of {}", listed(TYPES));
        return reading.mistake(Mistake::new(&site.span, "there is no such `SummaryType`").help(help));
    };
    let measure = match (kind, items("args")) {
        ("histogram", [Node { kind: Kind::List(range), .. }]) => histogram(range),
        ("histogram", range) => histogram(range),
        ("count", []) => Ok(Measure::Count),
        ("sum", []) => Ok(Measure::Sum),
        ("notNullPercent", []) => Ok(Measure::NotNullPercent),
        ("groupCount", []) => Ok(Measure::GroupCount),
        _ if TYPES.contains(&kind) => Err("only a `histogram` takes more arguments".into()),
        _ => {
            let message = format!("there is no `SummaryType` `{kind}`");
            return reading.mistake(Mistake::new(&site.span, message).help(suggestion(kind, TYPES)));
        }
    };
    let measure = measure.map_or_else(|message| reading.wrong(&site.span, message), Some);
    Some((kind.into(), measure?, values?.concat()))
}

fn histogram(range: &[Node]) -> Result<Measure, String> {
    let read = || {
        let [from, to, buckets] = range else { return None };
        let buckets = buckets.scalar().parse().ok().filter(|count| (1..=BUCKETS).contains(count))?;
        Some(Edges::new(Decimal::parse(from.scalar())?, Decimal::parse(to.scalar())?, buckets))
    };
    let usage = || format!("a `histogram` takes three more arguments: from, to, and 1 to {BUCKETS} buckets");
    read().ok_or_else(usage)?.map(Measure::Histogram)
}
