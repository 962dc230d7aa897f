//! Reads the records of rejected rows as their source would have, under the `fields` that the pipeline has now.

use serde::{Deserialize, Serialize};
use weir_core::Result;
use weir_core::json::{self, Part, Path};
use weir_core::plan::Plan;
use weir_core::records::{Cells, Decoder, Form, Originals, Selection, Syntax};
use weir_core::rows::Field;
use weir_core::value::{Type, Zone};

use crate::file::cell_of;
use crate::{Page, mongo, rows, sql};

/// What a run knew of its records. A few of them alone might be read as other types: `7` among `007`s is text.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Provenance {
    form: Form,
    /// The types that were inferred, by their paths.
    inferred: Vec<(Path, Type)>,
}

impl Provenance {
    /// `columns` are those that `fields` made of the records.
    pub fn new(form: Form, fields: Option<&[Selection]>, columns: &[Field]) -> Self {
        let inferred = |(index, column): (usize, &Field)| {
            let field = fields.map_or_else(|| Selection::column(&column.name), |fields| fields[index].clone());
            field.ty.is_none().then_some((field.path, column.ty))
        };
        Self { form, inferred: columns.iter().enumerate().filter_map(inferred).collect() }
    }
}

pub struct Rereader {
    fields: Option<Vec<Selection>>,
    decoder: Decoder,
    zone: Zone,
}

impl Rereader {
    pub fn new(plan: &Plan) -> Self {
        let (fields, zone) = (plan.source.fields.clone(), plan.context.zone.clone());
        Self { decoder: Decoder::new(fields.as_deref(), None, &zone), fields, zone }
    }

    /// `records` are JSON.
    pub fn read(&mut self, provenance: &Provenance, records: &[&str]) -> Result<Vec<Page>> {
        match &provenance.form {
            _ if records.is_empty() => Ok(Vec::new()),
            Form::Table(columns) => sql::reread(records, columns, self.fields.as_deref(), &self.zone),
            Form::Csv => self.read_csv(provenance, records).map(|page| vec![page]),
            Form::Extended => {
                self.recall(provenance, Syntax::Extended);
                let records = records.iter().map(|record| (*record, None));
                Ok(vec![mongo::decode(records, self.fields.as_deref(), &mut self.decoder)?])
            }
            Form::Json => {
                self.recall(provenance, Syntax::Json);
                Ok(vec![rows::decode(&format!("[{}]", records.join(",")), self.fields.as_deref(), &mut self.decoder)?])
            }
        }
    }

    /// Gives the decoder the columns and the types that the run had. Returns the columns.
    fn recall(&mut self, provenance: &Provenance, syntax: Syntax) -> Vec<Selection> {
        for (path, _) in provenance.inferred.iter().filter(|_| self.fields.is_none()) {
            if let [Part::Key(name)] = &path.0[..] {
                add_once(&mut self.decoder, name);
            }
        }
        let columns = self.fields.clone().unwrap_or_else(|| self.decoder.names().map(Selection::column).collect());
        for (index, column) in columns.iter().enumerate() {
            if let Some((_, ty)) = provenance.inferred.iter().find(|(path, _)| *path == column.path) {
                self.decoder.recall(index, *ty, syntax);
            }
        }
        columns
    }

    fn read_csv(&mut self, provenance: &Provenance, records: &[&str]) -> Result<Page> {
        let rows: Vec<_> = records.iter().map(|record| json::members(record)).collect();
        let names: Vec<_> = rows[0].iter().map(|(name, _)| name.clone()).collect();
        names.iter().filter(|_| self.fields.is_none()).for_each(|name| add_once(&mut self.decoder, name));
        let picks: Vec<_> =
            self.recall(provenance, Syntax::Text).iter().map(|it| cell_of(&names, it)).collect::<Result<_>>()?;
        let text = |row: &Vec<(String, &'_ str)>, pick: usize| {
            row.get(pick).filter(|(_, cell)| *cell != "null").map(|(_, cell)| json::unquoted(cell).into_owned())
        };
        let texts: Vec<Vec<_>> = rows.iter().map(|row| picks.iter().map(|pick| text(row, *pick)).collect()).collect();
        let mut cells = Cells::new(Syntax::Text);
        for row in &texts {
            row.iter()
                .enumerate()
                .filter_map(|(at, text)| Some((at, text.as_ref()?)))
                .for_each(|(at, text)| cells.set(at, text));
            cells.end_row();
        }
        let spelled = records.iter().map(|record| (*record).to_owned()).enumerate().collect();
        Ok(Page::new(self.decoder.decode(cells)?, Originals { form: Form::Csv, spelled, ..Originals::default() }))
    }
}

fn add_once(decoder: &mut Decoder, name: &str) {
    if decoder.names().all(|known| known != name) {
        decoder.add(name);
    }
}
