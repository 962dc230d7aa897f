//! Walks the JSON around a file's records, which may be of any size. Of a record it finds only the end.

use weir_core::json::{self, Part, Path};
use weir_core::limits::{NESTING_DEPTH, RECORD_BYTES};
use weir_core::{Error, Result};

use crate::file::read::text::{Text, not_text};

/// The arrays that are not inside another, for a message.
#[derive(Default)]
pub struct Arrays {
    pub found: Vec<Path>,
    at: Path,
}

impl Arrays {
    /// A message should not wait for gigabytes.
    pub fn is_enough(&self, text: &Text<'_>) -> bool {
        text.offset > RECORD_BYTES as u64
    }
}

/// Moves past white space, and gives the next byte.
fn peek(text: &mut Text<'_>) -> Result<Option<u8>> {
    loop {
        let window = text.window();
        let blank = &window[..window.len() - window.trim_ascii_start().len()];
        text.pass_blank(blank.len(), blank.iter().filter(|byte| **byte == b'\n').count() as u64)?;
        match text.window().first() {
            None if !text.is_all => text.fill()?,
            next => return Ok(next.copied()),
        }
    }
}

fn expected(text: &Text<'_>, what: &str) -> Error {
    match text.window().first() {
        None => text.error("the file ends before its JSON does, so it is cut short"),
        Some(0) => not_text(text.line),
        Some(_) => text.error(format_args!("this is not JSON: expected {what}")),
    }
}

fn eat(text: &mut Text<'_>, byte: u8) -> Result<bool> {
    Ok((peek(text)? == Some(byte)).then(|| text.advance(1, 0)).is_some())
}

/// Moves to the next value. Gives its length, and the line breaks in it.
pub fn measure(text: &mut Text<'_>) -> Result<(usize, u64)> {
    if peek(text)?.is_none_or(|first| b",:]}\0".contains(&first)) {
        return Err(expected(text, "a value"));
    }
    let (mut at, mut depth, mut is_in_string, mut breaks) = (0, 0_usize, false, 0);
    loop {
        let window = text.window();
        while let Some(&byte) = window.get(at) {
            match (byte, is_in_string) {
                (b'\\', true) => at += 1,
                (b'"', _) => is_in_string = !is_in_string,
                (b'\n', true) => {
                    return Err(Error::fail(format!("line {}: a quote is never closed", text.line + breaks)));
                }
                (_, true) => {}
                (b',' | b']' | b'}' | b' ' | b'\t' | b'\r' | b'\n', _) if depth == 0 => return Ok((at, breaks)),
                (b'[' | b'{', _) => depth += 1,
                (b']' | b'}', _) => depth -= 1,
                (b'\n', _) => breaks += 1,
                _ => {}
            }
            at += 1;
            if depth == 0 && !is_in_string && matches!(byte, b'"' | b']' | b'}') {
                return text.check_record(at).map(|()| (at, breaks));
            }
        }
        match text.is_all {
            true if depth == 0 && !is_in_string => return Ok((at, breaks)),
            true => return Err(text.error("the file ends inside the value that starts here, so it is cut short")),
            false => text.fill_record("")?,
        }
    }
}

/// Passes over a value that is neither an array nor an object, and gives its text.
fn scalar(text: &mut Text<'_>) -> Result<String> {
    let (len, breaks) = measure(text)?;
    let value = str::from_utf8(&text.window()[..len]).map_err(|_| not_text(text.line))?;
    let value = json::validate(value).map_err(|it| text.error(format_args!("this is not JSON: {}", it.cause)))?;
    let value = json::unquoted(value).into_owned();
    text.advance(len, breaks);
    Ok(value)
}

/// Moves to the next element, or past the end of the array.
pub fn has_element(text: &mut Text<'_>, is_first: bool) -> Result<bool> {
    has_item(text, is_first, b']')
}

fn has_item(text: &mut Text<'_>, is_first: bool, end: u8) -> Result<bool> {
    match eat(text, end)? {
        true => Ok(false),
        false if is_first || eat(text, b',')? => Ok(true),
        false => Err(expected(text, &format!("`,` or `{}`", char::from(end)))),
    }
}

/// Moves to the value of the next member and gives its name, or moves past the end of the object.
fn member(text: &mut Text<'_>, is_first: bool) -> Result<Option<String>> {
    if !has_item(text, is_first, b'}')? {
        return Ok(None);
    }
    let name = if peek(text)? == Some(b'"') { scalar(text)? } else { return Err(expected(text, "a name in quotes")) };
    if eat(text, b':')? { Ok(Some(name)) } else { Err(expected(text, "`:`")) }
}

/// Passes over the next value, unless enough `arrays` are found first.
pub fn skip(text: &mut Text<'_>, mut arrays: Option<&mut Arrays>, depth: usize) -> Result<()> {
    let mut is_first = true;
    let goes_on = |text: &Text<'_>, arrays: &Option<&mut Arrays>| arrays.as_ref().is_none_or(|it| !it.is_enough(text));
    if depth > NESTING_DEPTH {
        return Err(text.error(format_args!("the JSON is nested more than {NESTING_DEPTH} levels deep")));
    }
    if eat(text, b'[')? {
        arrays.iter_mut().for_each(|arrays| arrays.found.push(arrays.at.clone()));
        while goes_on(text, &arrays) && has_element(text, std::mem::take(&mut is_first))? {
            skip(text, None, depth + 1)?;
        }
    } else if eat(text, b'{')? {
        while goes_on(text, &arrays)
            && let Some(name) = member(text, std::mem::take(&mut is_first))?
        {
            arrays.iter_mut().for_each(|arrays| arrays.at.0.push(Part::Key(name.clone())));
            skip(text, arrays.as_deref_mut(), depth + 1)?;
            arrays.iter_mut().for_each(|arrays| _ = arrays.at.0.pop());
        }
    } else {
        scalar(text)?;
    }
    Ok(())
}

/// Moves to the value at `path`, if there is one, and gives its first byte.
pub fn descend(text: &mut Text<'_>, path: &Path) -> Result<Option<u8>> {
    for part in &path.0 {
        if !eat(text, if let Part::Key(_) = part { b'{' } else { b'[' })? {
            return Ok(None);
        }
        for index in 0.. {
            let is_it = match part {
                Part::Key(key) => member(text, index == 0)?.map(|name| name == *key),
                Part::Index(..0) => {
                    return Err(Error::fail("a file is read once, so `records` cannot count from the end"));
                }
                Part::Index(wanted) => has_element(text, index == 0)?.then_some(index == *wanted),
            };
            match is_it {
                Some(true) => break,
                Some(false) => skip(text, None, 0)?,
                None => return Ok(None),
            }
        }
    }
    peek(text)
}

/// From after the value at `path`, checks all the rest: a file that is cut short there may lack more records.
pub fn ascend(text: &mut Text<'_>, path: &Path) -> Result<()> {
    for part in path.0.iter().rev() {
        while match part {
            Part::Index(_) => has_element(text, false)?,
            Part::Key(key) => match member(text, false)? {
                Some(name) if name == *key => {
                    return Err(text.error(format_args!("`{key}` is here a second time, so the records are in doubt")));
                }
                name => name.is_some(),
            },
        } {
            skip(text, None, 0)?;
        }
    }
    match peek(text)? {
        None => Ok(()),
        Some(_) => Err(text.error("more follows the end of the JSON; for a record on each line, set `format: jsonl`")),
    }
}
