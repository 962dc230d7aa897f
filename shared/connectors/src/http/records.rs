//! Finds the records in a reply, in one pass over it.

use weir_core::json::{self, Path, Scanned, Scanner};
use weir_core::plan::ReplyPath;
use weir_core::redact::Redactor;
use weir_core::{Error, Result};

use super::reply::Reply;

/// A reply whose records have been read, so that looking up a cursor does not pass over them again.
pub struct Envelope<'a> {
    pub reply: &'a Reply,
    /// How many records it has, and their bytes.
    pub count: usize,
    pub records: &'a [u8],
    body: &'a str,
    path: Path,
    /// The body with `[]` in place of the records.
    around: String,
}

impl<'a> Envelope<'a> {
    /// For a reply that is not JSON, so that only its headers can lead to the next.
    pub fn of_file(reply: &'a Reply, count: usize) -> Self {
        Self { reply, count, records: &reply.body, body: "null", path: Path::default(), around: "null".into() }
    }

    /// `on_record` must pass over each record.
    pub fn open(
        reply: &'a Reply,
        records: Option<&Path>,
        redactor: &Redactor,
        on_record: impl FnMut(&mut Scanner<'a>) -> Scanned<()>,
    ) -> Result<Self> {
        let mut this = Self { path: records.cloned().unwrap_or_default(), records: &[], ..Self::of_file(reply, 0) };
        if reply.has_no_records() {
            return Ok(this);
        }
        let unfit = |cause: String| Error::fail(format!("{cause}. The server answered {}", reply.summary(redactor)));
        this.body = reply.text().map_err(|error| unfit(format!("the reply is not JSON in UTF-8 ({error})")))?;
        match this.read(records.is_some_and(|path| path.0.is_empty()), on_record) {
            Ok(true) if !is_ambiguous(&this.path, &this.around) => Ok(this),
            // Whatever went wrong, a place in the body as it was sent is the one to report.
            failed => Err(unfit(match json::validate(this.body).and_then(|body| failed.map(|_| body)) {
                Ok(body) => no_records(records, body),
                Err(invalid) => format!("the reply is not JSON that weir can read: {invalid}"),
            })),
        }
    }

    /// False if no records are at the path.
    fn read(&mut self, is_one: bool, mut on_record: impl FnMut(&mut Scanner<'a>) -> Scanned<()>) -> Scanned<bool> {
        let Some(start) = self.path.locate(self.body)? else { return Ok(false) };
        let mut scanner = Scanner::at(self.body, start);
        let mut counted = |scanner: &mut Scanner<'a>| on_record(scanner).map(|()| self.count += 1);
        match scanner.peek()? {
            b'n' => scanner.value().map(drop)?,
            _ if is_one => counted(&mut scanner)?,
            b'[' => scanner.array(counted)?,
            _ => return Ok(false),
        }
        self.records = scanner.since(start).as_bytes();
        self.around = [&self.body[..start], "[]", &self.body[scanner.offset()..]].concat();
        json::validate(&self.around).map(|_| true)
    }

    /// As [`Reply::get`].
    pub fn get(&self, path: &ReplyPath) -> Option<String> {
        match path {
            ReplyPath::Header(_) => self.reply.get(path),
            ReplyPath::Body(path) if path.0.starts_with(&self.path.0) => path.get(self.body).map(Into::into),
            ReplyPath::Body(path) => path.get(&self.around).map(Into::into),
        }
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
        Some(path) if path.get(body).is_some_and(|found| found.starts_with('{')) => {
            format!(
                "`records` is `{path}`, which is not an array in the reply (for one record, `records: $` and `fields` can reach into it)"
            )
        }
        Some(path) if path.get(body).is_some() => format!("`records` is `{path}`, which is not an array in the reply"),
        Some(path) => format!("`records` is `{path}`, which the reply does not have"),
    };
    format!("{problem}; {}", Path::advice(&Path::of_arrays(body)))
}
