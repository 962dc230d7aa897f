//! Finds the records in a reply, and whatever else a paginator asks of it.

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use url::Url;
use weir_core::json::{self, Path, Scanned, Scanner};
use weir_core::plan::ReplyPath;
use weir_core::records::{Cells, Decoder, JsonReader};
use weir_core::redact::Redactor;
use weir_core::wording::{excerpt, listed};
use weir_core::{Error, Result};

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// After redirects. Relative links start here.
    pub url: Url,
    pub body: Vec<u8>,
}

/// A reply whose records have been read, so that looking up a cursor does not pass over them again.
pub struct Envelope<'a> {
    pub reply: &'a Reply,
    body: &'a str,
    records: Path,
    /// The body with `[]` in place of the records.
    around: String,
}

impl Reply {
    /// The status and the start of the body.
    pub fn summary(&self, redactor: &Redactor) -> String {
        // Redacted before it is cut, so that the cut cannot leave half of a secret showing.
        let start = redactor.redact(&String::from_utf8_lossy(&self.body[..self.body.len().min(64 * 1024)]));
        let start = start.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
        match start.collect::<Vec<_>>().join(" ") {
            start if start.is_empty() => format!("{} with an empty body", self.status),
            start => format!("{}: {}", self.status, excerpt(&start, 300)),
        }
    }

    pub fn read_records<'a>(
        &'a self,
        records: Option<&Path>,
        reader: &mut JsonReader,
        decoder: &mut Decoder,
        cells: &mut Cells<'a>,
        redactor: &Redactor,
    ) -> Result<Envelope<'a>> {
        let unfit = |cause: String| Error::fail(format!("{cause}. The server answered {}", self.summary(redactor)));
        let body =
            str::from_utf8(&self.body).map_err(|error| unfit(format!("the reply is not JSON in UTF-8 ({error})")))?;
        let body = body.strip_prefix('\u{feff}').unwrap_or(body);
        let mut envelope =
            Envelope { reply: self, body, records: records.cloned().unwrap_or_default(), around: "null".into() };
        if self.status == StatusCode::NO_CONTENT {
            return Ok(envelope);
        }
        let is_one_record = records.is_some_and(|path| path.0.is_empty());
        match envelope.read(is_one_record, reader, decoder, cells) {
            Ok(true) if !is_ambiguous(&envelope.records, &envelope.around) => Ok(envelope),
            // Whatever went wrong, a place in the body as it was sent is the one to report.
            failed => Err(unfit(match json::validate(body).and_then(|body| failed.map(|_| body)) {
                Ok(body) => no_records(records, body),
                Err(invalid) => format!("the reply is not JSON that weir can read: {invalid}"),
            })),
        }
    }
}

impl<'a> Envelope<'a> {
    /// False if no records are at the path.
    fn read(
        &mut self,
        is_one_record: bool,
        reader: &mut JsonReader,
        decoder: &mut Decoder,
        cells: &mut Cells<'a>,
    ) -> Scanned<bool> {
        let Some(start) = self.records.locate(self.body)? else { return Ok(false) };
        let mut scanner = Scanner::at(self.body, start);
        match scanner.peek()? {
            b'n' => scanner.value().map(drop)?,
            _ if is_one_record => reader.record(&mut scanner, decoder, cells).map(|record| cells.end_record(record))?,
            b'[' => reader.records(&mut scanner, decoder, cells)?,
            _ => return Ok(false),
        }
        self.around = [&self.body[..start], "[]", &self.body[scanner.offset()..]].concat();
        json::validate(&self.around).map(|_| true)
    }

    /// The JSON at `path`, unless it is missing. A header is a string.
    pub fn get(&self, path: &ReplyPath) -> Option<String> {
        let found = match path {
            ReplyPath::Header(name) => {
                return Some(json::string(&String::from_utf8_lossy(self.reply.headers.get(name)?.as_bytes())));
            }
            ReplyPath::Body(path) if path.0.starts_with(&self.records.0) => path.get(self.body),
            ReplyPath::Body(path) => path.get(&self.around),
        };
        found.map(str::to_owned)
    }
}

/// `locate` takes the first member of a name and `get` the last, so they differ if a name comes twice.
fn is_ambiguous(path: &Path, json: &str) -> bool {
    path.locate(json).ok().flatten().map(|start| json[start..].as_ptr()) != path.get(json).map(str::as_ptr)
}

fn no_records(records: Option<&Path>, body: &str) -> String {
    let problem = match records {
        None => "the reply is not an array, and `records` is not set".into(),
        Some(path) if is_ambiguous(path, body) => {
            return format!("the reply has a key of `{path}` twice, so its records are in doubt");
        }
        Some(path) if path.get(body).is_some() => format!("`records` is `{path}`, which is not an array in the reply"),
        Some(path) => format!("`records` is `{path}`, which the reply does not have"),
    };
    match &Path::of_arrays(body)[..] {
        [] => format!("{problem}; it has no arrays (`records: $` takes it as one record)"),
        [whole] if whole.0.is_empty() => format!("{problem}; it is an array itself, so leave `records` out"),
        arrays => format!("{problem}; its arrays are at {}", listed(arrays)),
    }
}
