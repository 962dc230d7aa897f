//! A request as it is written: its URL, query, headers and body.

use url::Url;

use crate::expr::{Constant, Piece};
use crate::mistake::Mistake;
use crate::plan::filled::Filled;
use crate::plan::late::{JsonTemplate, Reach, Setting};
use crate::plan::reader::{Reader, Settings};
use crate::plan::yaml::{Entry, Node};
use crate::value::{Type, Zone};

/// The name under which templates read the token of `auth`.
pub const TOKEN: &str = "auth.token";

const OF_THE_ATTEMPT: [(&str, Type); 2] = [("request.time", Type::Timestamp), ("request.nonce", Type::Text)];
const AS_SENT: [(&str, Type); 4] = [
    ("request.method", Type::Text),
    ("request.path", Type::Text),
    ("request.query", Type::Text),
    ("request.body", Type::Text),
];

#[derive(Clone)]
pub struct Request {
    pub method: &'static str,
    pub url: Setting,
    pub query: Vec<Pair>,
    pub headers: Vec<Pair>,
    pub body: Option<Body>,
}

#[derive(Clone)]
pub enum Body {
    Json(JsonTemplate),
    Form(Vec<Pair>),
}

/// A name that is given a list has a pair for each item.
pub type Pair = (String, Setting);

impl Request {
    pub fn settings(&self) -> impl Iterator<Item = &Setting> {
        let pairs = self.query.iter().chain(&self.headers).map(|(_, setting)| setting);
        [&self.url].into_iter().chain(pairs).chain(self.body.iter().flat_map(Body::settings))
    }

    pub fn reads(&self, name: &str) -> bool {
        self.settings().any(|setting| setting.reads(|read| read == name))
    }

    /// The URL, with a stand-in for each late `${…}`. `None` if one at its start gives the server.
    pub fn outline(&self) -> Option<Url> {
        self.url.fill(&Zone::UTC, |_| Ok::<_, ()>(Constant::text("0"))).ok()?.url().ok()
    }
}

impl Body {
    pub fn settings(&self) -> Vec<&Setting> {
        match self {
            Self::Json(template) => template.settings(),
            Self::Form(pairs) => pairs.iter().map(|(_, setting)| setting).collect(),
        }
    }
}

pub fn read(
    reader: &mut Reader<'_>,
    settings: &Settings<'_>,
    reach: &Reach,
    has_token: bool,
    usual_method: &'static str,
) -> Option<Request> {
    let reach = reach.and(&OF_THE_ATTEMPT).and(has_token.then_some((TOKEN, Type::Text)).as_slice());
    let methods = ["GET", "POST", "PUT", "PATCH", "DELETE"].map(|method| (method, method));
    let signed = reach.and(&AS_SENT);
    let query = settings.get("query").and_then(|node| read_pairs(reader, node, &signed));
    let url = reader.required(settings, "url").and_then(|node| read_url(reader, node, &reach));
    let method = settings.get("method").and_then(|node| reader.choice(node, &methods)).unwrap_or(usual_method);
    let headers = settings.get("headers").and_then(|node| read_headers(reader, node, &signed));
    let body = read_body(reader, settings, &reach);
    Some(Request { method, url: url?, query: query.unwrap_or_default(), headers: headers.unwrap_or_default(), body })
}

pub fn read_url(reader: &mut Reader<'_>, node: &Node, reach: &Reach) -> Option<Setting> {
    let (setting, _) = reader.setting(node, reach, Filled::url)?;
    let stand_in = setting.fill(&reader.context.zone, |_| Ok::<_, ()>(Constant::text("0"))).ok()?.url();
    match (stand_in, setting.pieces.first()) {
        (Ok(url), _) => reader.redactor.add("url", url.password().unwrap_or_default()),
        (Err(mistake), Some(Piece::Written(_))) => return reader.mistake(mistake),
        (Err(_), _) => {}
    }
    Some(setting)
}

fn read_pairs(reader: &mut Reader<'_>, node: &Node, reach: &Reach) -> Option<Vec<Pair>> {
    let entries = reader.entries(node)?;
    let read_one = |reader: &mut Reader<'_>, (key, item): (&String, _)| {
        Some((key.clone(), reader.setting(item, reach, Filled::texts)?.0))
    };
    reader.each(items(entries), read_one)
}

fn items(entries: &[Entry]) -> impl Iterator<Item = (&String, &Node)> {
    let all = entries.iter().flat_map(|entry| entry.value.items().iter().map(|item| (&entry.key, item)));
    all.filter(|(_, item)| !item.is_null())
}

pub fn header_name(name: &str) -> Result<String, String> {
    let is_token = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c));
    if is_token { Ok(name.into()) } else { Err(format!("`{name}` cannot be the name of a header")) }
}

fn read_headers(reader: &mut Reader<'_>, node: &Node, reach: &Reach) -> Option<Vec<Pair>> {
    let entries = reader.entries(node)?;
    for entry in entries {
        header_name(&entry.key).map_or_else(|why| reader.mistake(Mistake::new(&entry.key_span, why)), Some);
    }
    reader.each(items(entries), |reader, (name, item)| {
        let (setting, known) = reader.setting(item, reach, Filled::header_values)?;
        for value in known.iter().flatten().filter(|_| name.eq_ignore_ascii_case("authorization")) {
            reader.redactor.add("authorization", value.rsplit(' ').next().unwrap_or_default());
        }
        Some((name.clone(), setting))
    })
}

fn read_body(reader: &mut Reader<'_>, http: &Settings<'_>, reach: &Reach) -> Option<Body> {
    http.get("body").or(http.get("form"))?;
    match reader.one_of(http, &["body", "form"])? {
        ("body", node) => reader.json_template(node, reach).map(Body::Json),
        (_, node) => read_pairs(reader, node, reach).map(Body::Form),
    }
}
