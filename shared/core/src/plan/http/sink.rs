//! What an `http` sink has besides its request.

use super::{Http, KEYS, reply};
use crate::expr::{self, Expr, Schema};
use crate::json::Path;
use crate::plan::late::Reach;
use crate::plan::reader::Reader;
use crate::plan::yaml::{Kind, Node};
use crate::rows::Field;
use crate::value::Type;

#[derive(Clone)]
pub struct HttpSink {
    pub http: Http,
    /// Its columns were named in `fields`, where `address.city` means a member of `address`.
    pub nests: bool,
    /// With it, a request has an array of rows, even of one.
    pub batch_size: Option<usize>,
    pub row_errors: Option<RowErrors>,
}

/// How to find refused rows in a reply that is no refusal.
#[derive(Clone)]
pub struct RowErrors {
    /// Without it, the body is the array. An empty path, `$`, is the body as one record.
    pub records: Option<Path>,
    /// Without it, every record tells of a refused row.
    pub when: Option<Expr>,
    /// A field that was sent, and the value that a record gives for it. Without any, records are in the rows' order.
    pub matches: Vec<(String, Expr)>,
    pub reason: Option<Expr>,
}

impl HttpSink {
    /// The name under which templates read a batch.
    pub const ROWS: &str = "rows";
}

/// Its settings, or only a URL. `row` is what it is given.
pub(in crate::plan) fn read(reader: &mut Reader<'_>, node: &Node, row: &Schema, nests: bool) -> Option<HttpSink> {
    let mut spelled_out = node.clone();
    if let Kind::Scalar(..) = node.kind {
        spelled_out.set("url", node.clone());
    }
    let settings = reader.settings(&spelled_out, &[&KEYS[..], &["batch_size", "row_errors"]].concat())?;
    let reach = match settings.get("batch_size") {
        Some(_) => Reach { row: Schema::closed(&[Field::new(HttpSink::ROWS, Type::Json)]), ..Reach::default() },
        None => Reach { row: row.clone(), ..Reach::default() },
    };
    Some(HttpSink {
        batch_size: settings.get("batch_size").and_then(|node| reader.count(node, 1)),
        row_errors: settings.get("row_errors").and_then(|node| read_row_errors(reader, node)),
        nests,
        http: super::read(reader, &settings, &reach, "POST")?,
    })
}

fn read_row_errors(reader: &mut Reader<'_>, node: &Node) -> Option<RowErrors> {
    let settings = reader.settings(node, &["records", "when", "match", "reason"])?;
    let matches = settings.get("match").and_then(|node| reader.entries(node)).unwrap_or_default();
    Some(RowErrors {
        records: settings.get("records").and_then(|node| reader.syntax(node, expr::parse_path)),
        when: settings.get("when").and_then(|node| reply::read_test(reader, node)),
        reason: settings.get("reason").and_then(|node| reply::read_value(reader, node)),
        matches: reader.each(matches, |reader, it| Some((it.key.clone(), reply::read_value(reader, &it.value)?)))?,
    })
}
