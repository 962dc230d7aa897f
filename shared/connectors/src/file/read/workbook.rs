//! Opens a workbook, once it is known to be whole and to unpack into bounded memory.

use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;

use calamine::{Reader as _, SheetType, SheetVisible, Xlsx};
use weir_core::limits::{MB, RECORD_BYTES, WORKBOOK_BYTES, WORKBOOK_RATIO};
use weir_core::rows::find_name;
use weir_core::wording::listed;
use weir_core::{Error, Result};

use super::object::{Object, Reader};
use super::text::other_kind;

pub struct Workbook {
    pub book: Xlsx<Reader>,
    /// The one to read.
    pub sheet: String,
    /// Those that a person would see besides, if none was named.
    pub others: Vec<String>,
}

pub fn damaged(error: impl std::fmt::Display) -> Error {
    Error::fail(format!("the workbook is damaged or cut short: {error}"))
}

impl Workbook {
    /// Without a `sheet`, the first that is not hidden.
    pub fn open(object: &Arc<Object>, sheet: Option<&str>) -> Result<Self> {
        let start = object.read_at(0, 32).map_err(Error::fail)?;
        if !start.starts_with(b"PK") {
            return Err(other_kind(&start).unwrap_or_else(|| Error::fail("this is not an xlsx workbook")));
        }
        vet(object)?;
        let book = Xlsx::new(object.reader(0)).map_err(damaged)?;
        let sheets = || book.sheets_metadata().iter().filter(|it| it.typ == SheetType::WorkSheet);
        let names: Vec<_> = sheets().map(|it| it.name.as_str()).collect();
        let mut shown = sheets().filter(|it| it.visible == SheetVisible::Visible).map(|it| it.name.clone());
        let (sheet, others) = match sheet {
            None => (shown.next().ok_or_else(|| Error::fail("the workbook shows no sheet"))?, shown.collect()),
            Some(wanted) => match find_name(names.iter().map(|name| name.trim()), wanted.trim()) {
                Some(found) => (names[found].into(), Vec::new()),
                None => {
                    return Err(Error::fail(format!(
                        "there is no sheet `{wanted}`; the workbook has {}",
                        listed(&names)
                    )));
                }
            },
        };
        Ok(Self { book, sheet, others })
    }
}

/// Unpacks every part once, into nothing. The sizes that an archive states may be false, and calamine stops reading a
/// sheet before its checksum.
fn vet(object: &Arc<Object>) -> Result<()> {
    let too_large = |why: String| Error::fail(format!("the workbook is refused: {why}; save its data as CSV"));
    let mut archive = zip::ZipArchive::new(object.reader(0)).map_err(damaged)?;
    let (most, mut all, mut held) = ((object.size * WORKBOOK_RATIO).max(RECORD_BYTES as u64), 0, 0);
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(damaged)?;
        let name = String::from_utf8_lossy(part.name_raw()).to_lowercase();
        let is_streamed = ["worksheets/", "media/", "pivotcache/", "calcchain"].iter().any(|it| name.contains(it));
        let (mut part, mut since_tag) = (BufReader::with_capacity(MB / 4, part.take(most + 1)), 0);
        while let bytes @ [_, ..] = part.fill_buf().map_err(|error| damaged(format_args!("{name}: {error}")))? {
            let len = bytes.len();
            since_tag = memchr::memrchr(b'<', bytes).map_or(since_tag + len, |tag| len - tag);
            (all, held) = (all + len as u64, held + if is_streamed { 0 } else { len as u64 });
            part.consume(len);
            if all > most {
                return Err(too_large(format!("it unpacks to more than {WORKBOOK_RATIO} times its size")));
            } else if held > WORKBOOK_BYTES {
                return Err(too_large(format!(
                    "its texts and styles are larger than {} MB",
                    WORKBOOK_BYTES / MB as u64
                )));
            } else if since_tag > RECORD_BYTES {
                return Err(too_large(format!("{name} has a value larger than {} MB", RECORD_BYTES / MB)));
            }
        }
    }
    Ok(())
}
