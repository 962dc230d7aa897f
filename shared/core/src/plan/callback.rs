//! `callback`: who is told how a run ended.

use super::http::{self, HttpSink};
use super::reader::Reader;
use super::sinks::{self, Sink};
use super::yaml::{Kind, Node};
use crate::expr::Schema;
use crate::records::Selection;
use crate::value::Type;

pub enum Callback {
    /// It is posted the report.
    Url(Box<HttpSink>),
    /// They get the report as one row.
    Sinks(Vec<Sink>),
}

impl Callback {
    /// The columns of that row. Only a pipeline with summaries has a column for them, which a table may lack.
    pub fn fields(has_summaries: bool) -> Vec<Selection> {
        let columns = [
            ("run", Type::Text),
            ("pipeline", Type::Text),
            ("status", Type::Text),
            ("error", Type::Text),
            ("can_continue", Type::Bool),
            ("started_at", Type::Timestamp),
            ("ended_at", Type::Timestamp),
            ("read", Type::Int),
            ("filtered", Type::Int),
            ("rejected", Type::Int),
            ("rejected_anywhere", Type::Int),
            ("warnings", Type::Json),
            ("notes", Type::Json),
            ("sinks", Type::Json),
        ];
        let columns = columns.into_iter().chain(has_summaries.then_some(("summaries", Type::Json)));
        columns.map(|(name, ty)| Selection { ty: Some(ty), ..Selection::column(name) }).collect()
    }
}

pub(super) fn read(reader: &mut Reader<'_>, node: &Node, sinks: &[Sink]) -> Option<Callback> {
    if let Kind::Scalar(..) = node.kind {
        return http::read_sink(reader, node, &Schema::default(), false).map(|request| Callback::Url(request.into()));
    }
    let summaries = reader.needs.summaries.len();
    let fields: Vec<_> = Callback::fields(summaries > 0).iter().map(Selection::declared).collect();
    let told = sinks::read(reader, Some(node), "callback", &Schema::closed(&fields), sinks);
    if reader.needs.summaries.len() > summaries {
        return reader.wrong(node, "a callback cannot have a `summary`: it gets the report once that is complete");
    }
    Some(Callback::Sinks(told))
}
