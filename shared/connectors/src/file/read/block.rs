//! Whole records of one file, which any thread can turn into a page.

use std::sync::Arc;

use arrow_array::{Array, StringArray};
use weir_core::Result;
use weir_core::records::{Cells, Decoder, Form, Originals, Syntax};
use weir_core::rows::{Batch, Column, Field};
use weir_core::value::Type;

use super::grid::Grid;
use super::input::{Input, Position};
use super::json;
use super::splitter::Records;
use crate::Page;

pub struct Block {
    pub input: Arc<Input>,
    pub content: Content,
    /// About as much as it holds.
    pub bytes: usize,
    pub after: Position,
    /// Of its file.
    pub is_last: bool,
    pub warnings: Vec<String>,
}

pub enum Content {
    /// The rows of a grid, or else JSON.
    Text(Records, Option<Arc<Grid>>),
    /// With the types that its own file gives them.
    Table(Box<Page>),
}

impl Block {
    /// Learns its columns and their types.
    pub fn survey(&mut self, decoder: &mut Decoder) -> Result<()> {
        let surveyed = match &mut self.content {
            Content::Table(page) => decoder.adopt(&page.batch.slice(0..0), &mut Default::default()).map(drop),
            Content::Text(records, grid) => {
                with_cells(&self.input, records, grid.as_deref(), decoder, |decoder, cells| decoder.survey(&cells))
                    .map(drop)
            }
        };
        surveyed.map_err(|error| error.at(&self.input.name))
    }

    pub fn page(&mut self, decoder: &mut Decoder) -> Result<Page> {
        let (input, rows_read) = (&self.input, self.after.rows_read);
        let (mut page, lines) = match &mut self.content {
            Content::Table(page) => {
                let mut page = std::mem::take(&mut **page);
                page.batch = decoder.adopt(&page.batch, &mut page.faults).map_err(|error| error.at(&input.name))?;
                (page, None)
            }
            Content::Text(records, grid) => {
                let page = text_page(input, records, grid.as_deref(), decoder);
                (page.map_err(|error| error.at(&input.name))?, Some(&records.lines))
            }
        };
        let first = rows_read + 1 - page.batch.len as u64;
        for (row, fault) in &mut page.faults {
            let line = lines.map_or(first + *row as u64, |lines| lines[*row]);
            *fault = format!("{}, {} {line}: {fault}", input.name, input.line_word());
        }
        Ok(page)
    }
}

fn text_page(input: &Input, records: &Records, grid: Option<&Grid>, decoder: &mut Decoder) -> Result<Page> {
    let decode = |decoder: &mut Decoder, cells: Cells<'_>| Ok((cells.broken().collect(), decoder.decode(cells)?));
    let ((broken, decoded), texts) = with_cells(input, records, grid, decoder, decode)?;
    let fields = ["record", "given"].into_iter().take(texts.len()).map(|name| Field::new(name, Type::Text)).collect();
    let batch = Batch { fields, len: texts[0].len(), columns: texts.into_iter().map(Column::Text).collect() };
    let form = match input.task.syntax() {
        Syntax::Text => Form::Csv,
        Syntax::Sheet => Form::Sheet,
        _ => Form::Json,
    };
    let heading = grid.map(|grid| grid.heading.clone());
    Ok(Page::new(decoded, Originals { form, batch, heading, broken, ..Originals::default() }))
}

/// Gives what `take` makes of the records' cells, and the columns of their [`Originals`].
fn with_cells<T>(
    input: &Input,
    records: &Records,
    grid: Option<&Grid>,
    decoder: &mut Decoder,
    take: impl FnOnce(&mut Decoder, Cells<'_>) -> Result<T>,
) -> Result<(T, Vec<StringArray>)> {
    let (texts, is_given) = (records.texts()?, input.task.reads_given());
    let Some(grid) = grid else {
        let texts = if is_given { json::with_given(input, &texts, &records.lines) } else { texts };
        let cells = json::cells(input, &texts, &records.lines, decoder)?;
        return Ok((take(decoder, cells)?, vec![texts]));
    };
    let members: Vec<_> =
        records.lines.iter().filter(|_| is_given).map(|line| input.given_member(*line, None)).collect();
    let (given, mut unescaped): (Vec<_>, _) = (members.iter().map(|it| format!("{{{it}}}")).collect(), String::new());
    let cells = grid.cells(&input.task, (&texts, records.is_unended), &given, &mut unescaped, decoder)?;
    let taken = take(decoder, cells)?;
    Ok((taken, [texts].into_iter().chain(is_given.then(|| members.into())).collect()))
}
