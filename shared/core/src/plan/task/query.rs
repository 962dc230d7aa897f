//! The arguments of `mapQuery`.

use super::names;
use super::reading::{Reading, Site};
use super::tree::{is_set, member};
use crate::expr::Expr;
use crate::lookup::{Comparison, Lookup, Operator, Order};
use crate::plan::lookup::CACHE_SIZE;
use crate::plan::yaml::Node;
use crate::plan::{TableName, sql};
use crate::wording::listed;

pub struct Query {
    /// Its expressions still read `$1`, and what it takes has no names yet.
    pub lookup: Lookup,
    pub connection: Node,
    pub table: TableName,
}

pub fn read(reading: &mut Reading<'_>, args: &Node, site: &Site, width: usize) -> Option<Query> {
    reading.only_keys(args, &["dataSource", "targetTable", "targetColumns", "query", "order", "cacheSize", "aggr"]);
    if member(args, "aggr").is_some_and(is_set) {
        return reading.refuse(&site.span, "the `aggr` of `mapQuery`");
    }
    let items = |key| member(args, key).map_or(&[][..], Node::items);
    let connection = names::connection(reading, member(args, "dataSource"), &site.span);
    let table = reading.name(member(args, "targetTable"), &site.span, "the name of a table for `targetTable`");
    let table = table.and_then(|table| sql::parse_table(table).map_or_else(|it| reading.wrong(&site.span, it), Some));
    let takes = match items("targetColumns") {
        [] => reading.wrong(&site.span, "`mapQuery` needs at least one of `targetColumns`"),
        names => reading.each(names, |reading, name| Some((String::new(), column(reading, Some(name), site)?))),
    };
    let clauses = reading.each(items("query"), |reading, clause| read_clause(reading, clause, site, width));
    let order = reading.each(items("order"), |reading, order| {
        reading.only_keys(order, &["column", "desc"]);
        let is_descending = reading.flag(order, "desc")?;
        Some(Order { column: column(reading, member(order, "column"), site)?, is_descending })
    });
    let cache_size = member(args, "cacheSize").map_or(Some(CACHE_SIZE), |size| {
        let size = size.scalar().parse::<f64>().ok().filter(|size| *size >= 0.0).map(|size| size as u32 as usize);
        size.or_else(|| reading.wrong(&site.span, "expected a number of rows for `cacheSize`"))
    });
    let (mut matches, mut comparisons) = (Vec::new(), Vec::new());
    for (column, operator, value) in clauses? {
        match operator {
            Some(operator) => comparisons.push(Comparison { column, operator, value }),
            None => matches.push((column, value)),
        }
    }
    let lookup =
        Lookup { matches, comparisons, takes: takes?, order: order?, cache_size: cache_size?, is_lenient: true };
    Some(Query { lookup, connection: connection?, table: table? })
}

fn column(reading: &mut Reading<'_>, node: Option<&Node>, site: &Site) -> Option<String> {
    reading.name(node, &site.span, "the name of a column").map(Into::into)
}

/// It has no operator if it is `=`.
fn read_clause(
    reading: &mut Reading<'_>,
    clause: &Node,
    site: &Site,
    width: usize,
) -> Option<(String, Option<Operator>, Expr)> {
    reading.only_keys(clause, &["column", "operator", "value"]);
    let column = column(reading, member(clause, "column"), site);
    let value = reading.expression(member(clause, "value"), site, width);
    let sign = reading.name(member(clause, "operator"), &site.span, "an `operator`")?.trim();
    let operator = Operator::ALL.into_iter().find(|operator| operator.sign().eq_ignore_ascii_case(sign));
    if operator.is_none() && sign != "=" {
        let signs = listed(["="].into_iter().chain(Operator::ALL.map(Operator::sign)));
        return reading.wrong(&site.span, format!("unknown operator `{sign}`; expected one of {signs}"));
    }
    Some((column?, operator, value?))
}
