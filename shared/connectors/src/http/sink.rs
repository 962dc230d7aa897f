//! The `http` sink: one request for each row.

use async_trait::async_trait;
use reqwest::StatusCode;
use sha2::{Digest, Sha256};
use weir_core::json::{Part, Tree};
use weir_core::plan::{self, Body, Http, Plan};
use weir_core::redact::Redactor;
use weir_core::rows::{Batch, Builder, Faults, Field, Rows};
use weir_core::value::{Type, Value, Zone};
use weir_core::wording::not_available;
use weir_core::{Error, Result};

use super::client::{Client, Request};
use crate::{LedgerId, Notes, Parcel, Sink};

pub struct HttpSink {
    endpoint: Endpoint,
    nests: bool,
    id: LedgerId,
    zone: Zone,
}

struct Endpoint {
    client: Client,
    request: Request,
    place: String,
    has_answered: bool,
}

impl Endpoint {
    fn new(http: &Http, redactor: &Redactor) -> Result<Self> {
        let request = Request { method: http.method, url: http.url.clone(), body: None, key: None };
        let place = redactor.redact(&request.label());
        Ok(Self { client: Client::new(http, redactor)?, request, place, has_answered: false })
    }

    async fn send(&mut self, json: &str, key: &str) -> Result<()> {
        (self.request.body, self.request.key) = (Some(Body::Json(Tree::Leaf(json.into()))), Some(key.into()));
        let reply = self.client.fetch(&self.request, &self.place, !self.has_answered).await?;
        self.has_answered = true;
        if reply.status == StatusCode::MULTI_STATUS {
            let advice = not_available("`row_errors`, which would read that,");
            return Err(Error::fail(format!("a 207 reply may or may not mean a refusal, and {advice}")).at(&self.place));
        }
        Ok(())
    }
}

/// Sends one JSON document, with retries.
pub async fn post_json(http: &Http, redactor: &Redactor, json: &str, key: &str) -> Result<()> {
    Endpoint::new(http, redactor)?.send(json, key).await
}

impl HttpSink {
    pub fn open(http: &plan::HttpSink, plan: &Plan, id: LedgerId) -> Result<Self> {
        let endpoint = Endpoint::new(&http.request, &plan.redactor)?;
        Ok(Self { endpoint, nests: http.nests, id, zone: plan.context.zone.clone() })
    }

    /// Where each column goes in a row's object.
    fn paths(&self, fields: &[Field]) -> Result<Vec<Vec<Part>>> {
        let parts = |name: &str| name.split(|c| c == '.' && self.nests).map(|key| Part::Key(key.into())).collect();
        let paths: Vec<Vec<Part>> = fields.iter().map(|field| parts(&field.name)).collect();
        let has_members =
            |path: &Vec<Part>| paths.iter().any(|other| other.len() > path.len() && other.starts_with(path));
        match paths.iter().position(has_members) {
            Some(at) => Err(Error::fail(format!("`{}` cannot be both a value and an object", fields[at].name))),
            None => Ok(paths),
        }
    }

    /// The same whenever this row is sent, and another for any other row, sink or run.
    fn key(&self, rows: &Rows, row: usize) -> String {
        let position = rows.positions[row];
        let sibling = row - rows.between(position - 1, position).start;
        hex::encode(&Sha256::digest(format!("{} {} {position} {sibling}", self.id.run, self.id.connection))[..16])
    }
}

#[async_trait]
impl Sink for HttpSink {
    /// Each row becomes its request's body and key.
    fn fit(&mut self, _: usize, mut parcel: Parcel, _: &mut Notes) -> Result<(Parcel, Faults)> {
        let (batch, paths) = (&parcel.rows.batch, self.paths(&parcel.rows.batch.fields)?);
        let [mut bodies, mut keys] = [(); 2].map(|()| Builder::new(Type::Text, batch.len));
        for row in 0..batch.len {
            let mut body = Tree::Object(Vec::new());
            for (path, column) in paths.iter().zip(&batch.columns) {
                let mut json = String::new();
                column.get(row).write_json(&self.zone, &mut json);
                body.set(path, Tree::Leaf(json));
            }
            bodies.push(Value::Text(&body.to_string()));
            keys.push(Value::Text(&self.key(&parcel.rows, row)));
        }
        let fields = ["body", "key"].map(|name| Field::new(name, Type::Text)).into();
        parcel.rows.batch = Batch { fields, columns: vec![bodies.finish(), keys.finish()], len: batch.len };
        Ok((parcel, Faults::new()))
    }

    async fn write(&mut self, _: usize, parcel: &Parcel) -> Result<u64> {
        let batch = &parcel.rows.batch;
        for row in 0..batch.len {
            if let [Value::Text(body), Value::Text(key)] = [0, 1].map(|column| batch.columns[column].get(row)) {
                self.endpoint.send(body, key).await?;
            }
        }
        Ok(0)
    }
}
