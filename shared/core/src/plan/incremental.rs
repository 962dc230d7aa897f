//! The settings of `incremental`.

use super::late::{PARENT, Reach};
use super::reader::{Reader, parse_duration};
use super::yaml::Node;
use crate::expr::{Constant, Expr, Watermark};
use crate::incremental::{Incremental, Lookback, Mark, Nulls, key_of};
use crate::json::{Part, Path};
use crate::records::Selection;
use crate::value::{Decimal, Type, Value};

/// Also gives `run.watermark` its value, so it is read before the rest of its source.
pub(super) fn read(reader: &mut Reader<'_>, node: &Node, reach: &Reach) -> Option<Incremental> {
    if reader.needs.is_incremental {
        return reader.wrong(node, "a pipeline has one `incremental`, and the source around this one has it");
    }
    (reader.needs.is_incremental, reader.context.watermark) = (true, Watermark::One(Constant::null(Type::Null)));
    let settings = reader.settings(node, &["field", "initial", "lookback", "nulls", "per"])?;
    let field = reader.required(&settings, "field").and_then(|node| read_expr(reader, node, reach));
    let ty = field.as_ref().map_or(Type::Null, |(_, ty)| *ty);
    let per = reader
        .each(settings.get("per").map_or(&[][..], Node::items), |reader, it| Some(read_expr(reader, it, reach)?.0));
    let nulls = [("reject", Nulls::Reject), ("keep", Nulls::Keep), ("skip", Nulls::Skip)];
    let incremental = Incremental {
        initial: settings.get("initial").and_then(|node| read_initial(reader, node, ty)),
        lookback: settings.get("lookback").and_then(|node| reader.parsed(node, |text| parse_lookback(text, ty))),
        nulls: settings.get("nulls").and_then(|node| reader.choice(node, &nulls)).unwrap_or(Nulls::Reject),
        field: field?.0,
        per: per?,
        ty,
    };
    if matches!(ty, Type::Bool | Type::Blob | Type::Time | Type::Interval) {
        return reader
            .wrong(settings.get("field")?, format!("`field` is a number, a Date, a Timestamp or Text, not {ty}"));
    }
    reader.context.watermark = match &incremental.per {
        per if per.iter().flat_map(Expr::columns).any(|name| !name.starts_with(PARENT)) => Watermark::PerRow,
        per if per.iter().any(Expr::reads_row) => Watermark::PerParent,
        _ => Watermark::One(start(reader, node, &incremental).unwrap_or(Constant::null(ty))),
    };
    Some(incremental)
}

/// What its watermarks measure: `field` and `per` as they are written, and the paths behind their columns. Types are
/// left out, so that one can be given later.
pub(super) fn measure(node: &Node, incremental: &Incremental, fields: Option<&[Selection]>) -> String {
    let written = ["field", "per"].into_iter().filter_map(|key| node.get(key)).flat_map(Node::items);
    let written = written.flat_map(|it| it.scalar().split(':').next()).flat_map(str::split_whitespace);
    let path_of = |name: &str| match fields.into_iter().flatten().find(|field| field.name == name) {
        Some(field) => field.path.clone(),
        None => Path(vec![Part::Key(name.into())]),
    };
    let columns = [&incremental.field].into_iter().chain(&incremental.per).flat_map(Expr::columns);
    columns.fold(written.collect(), |all, name| format!("{all} {}", path_of(name)))
}

fn read_expr(reader: &mut Reader<'_>, node: &Node, reach: &Reach) -> Option<(Expr, Type)> {
    let (expr, schema) = reach.resolve(reader.expression(node)?);
    reader.check(|checker| checker.value(&expr, &schema, &[]).ty).map(|ty| (expr, ty))
}

fn read_initial(reader: &mut Reader<'_>, node: &Node, ty: Type) -> Option<Mark> {
    let (given, zone) = (reader.value(node)?, reader.context.zone.clone());
    let mark = match given.value() {
        Value::Text(text) if matches!(ty, Type::Null | Type::Json) => Ok(Some(Mark::inferred(text, &zone))),
        value => Mark::of(value, &zone).and_then(|mark| mark.map(|mark| mark.as_type(ty, &zone)).transpose()),
    };
    mark.unwrap_or_else(|fault| reader.wrong(node, fault))
}

fn parse_lookback(text: &str, ty: Type) -> Result<Lookback, String> {
    let lookback = match Decimal::parse(text).filter(|number| number.units() >= 0) {
        Some(number) => Lookback::Number(number),
        None => {
            Lookback::Time(parse_duration(text).map_err(|why| why.replacen("expected", "expected a number, or", 1))?)
        }
    };
    if lookback.fits(ty) { Ok(lookback) } else { Err(lookback.misfit(ty)) }
}

/// Where the whole run starts.
fn start(reader: &mut Reader<'_>, node: &Node, incremental: &Incremental) -> Option<Constant> {
    let (values, zone) = (reader.each(&incremental.per, Reader::evaluate)?, reader.context.zone.clone());
    reader.needs.watermark = Some(key_of(values.iter().map(|it| it.value().text_if_any(&zone))));
    match incremental.start(reader.context.surroundings.as_ref()?.watermark.as_ref(), &zone) {
        Ok(start) => start.map(|start| start.constant()),
        Err(fault) => reader.wrong(node, format!("the stored watermark does not fit: {fault}; see `weir watermark`")),
    }
}
