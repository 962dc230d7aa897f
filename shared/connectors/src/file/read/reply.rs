//! An HTTP reply in the format of a file.

use std::sync::Arc;

use bytes::Bytes;
use weir_core::limits::{MB, REPLY_BYTES, REPLY_VALUES};
use weir_core::records::Decoder;
use weir_core::rows::{Batch, Field, find_name};
use weir_core::value::Type;
use weir_core::wording::grouped;
use weir_core::{Error, Result};

use super::block::Block;
use super::input::{Given, Input, Position, Task};
use super::object::Object;
use super::text::compression_of;
use crate::Page;

/// All its records as one page, and what the user should know. `parent` is its `for_each` row as JSON. A URL may have
/// no extension, or one that the server has already undone, so the bytes tell how they are compressed.
pub fn read_reply(
    task: &Arc<Task>,
    (name, body): (&str, &Bytes),
    parent: &str,
    decoder: &mut Decoder,
) -> Result<(Page, Vec<String>)> {
    let input = Arc::new(Input {
        task: task.clone(),
        name: name.into(),
        object: Object::in_memory(body.clone()).into(),
        compression: task.reading.compression.unwrap_or(compression_of(body)),
        given: Given::Parent(parent.into()),
        is_surveyed: false,
    });
    let (mut blocks, mut bytes) = (Vec::<Block>::new(), 0);
    input.cut(Position::default(), &mut |block| {
        bytes += block.bytes;
        check(block.after.rows_read as usize * 3, bytes).map(|()| blocks.push(block))
    })?;
    let before = decoder.has_rows().then(|| decoder.fields());
    if task.needs_survey() && before.is_none() {
        blocks.iter_mut().try_for_each(|block| block.survey(decoder))?;
    }
    let (mut pages, mut warnings) = (Vec::new(), Vec::new());
    for mut block in blocks {
        pages.push(block.page(decoder)?);
        check(block.after.rows_read as usize * (decoder.width() + 2), bytes).map_err(|error| error.at(name))?;
        warnings.append(&mut block.warnings);
    }
    let page = joined(pages)?;
    match before.filter(|_| page.batch.len > 0).and_then(|before| misfit(task, &before, &page)) {
        Some(why) => Err(Error::fail(why).at(name)),
        None => Ok((page, warnings)),
    }
}

/// Why a page cannot follow rows that had the columns `before`.
fn misfit(task: &Task, before: &[Field], page: &Page) -> Option<String> {
    let is_known = |name: &String| find_name(before.iter().map(|field| field.name.as_str()), name).is_some();
    if task.fields.is_none() && page.originals.heading.as_ref().is_some_and(|it| !it.names.iter().any(is_known)) {
        return Some("its first row has none of the earlier pages' names, so it seems to have no header".into());
    }
    let holds = |old: Type, new: Type| old == Type::Null || old.is_a(new) || old.widens_to(new);
    let (old, new) = before.iter().zip(&page.batch.fields).find(|(old, new)| !holds(old.ty, new.ty))?;
    Some(format!("`{}` is not {}, as it was on earlier pages; give it a type in `fields`", new.name, old.ty))
}

fn check(values: usize, bytes: usize) -> Result<()> {
    let limit = match () {
        () if bytes > REPLY_BYTES => format!("{} MB", REPLY_BYTES / MB),
        () if values > REPLY_VALUES => format!("{} values", grouped(REPLY_VALUES as u64)),
        () => return Ok(()),
    };
    Err(Error::fail(format!(
        "the reply has more than {limit}; ask for smaller pages, or download it and read the file"
    )))
}

/// The last has the widest columns.
fn joined(pages: Vec<Page>) -> Result<Page> {
    let fields = pages.last().map(|page| page.batch.fields.clone()).unwrap_or_default();
    let (mut whole, mut batches, mut originals, mut before) = (Page::default(), Vec::new(), Vec::new(), 0);
    for page in pages {
        whole.faults.extend(page.faults.into_iter().map(|(row, fault)| (before + row, fault)));
        whole.originals.spelled.extend(page.originals.spelled.into_iter().map(|(row, json)| (before + row, json)));
        whole.originals.broken.extend(page.originals.broken.into_iter().map(|row| before + row));
        (whole.originals.form, whole.originals.heading) = (page.originals.form, page.originals.heading);
        batches.push(page.batch.widened(&fields).map_err(Error::fail)?);
        originals.push(page.originals.batch);
        before += page.batch.len;
    }
    (whole.batch, whole.originals.batch) = (Batch::concat(&batches), Batch::concat(&originals));
    Ok(whole)
}
