//! A script's rows, gathered into pages.

use std::rc::Rc;

use rquickjs::Object;
use tokio::sync::mpsc;
use weir_connectors::Page;
use weir_core::json::{self, Tree};
use weir_core::limits::{COLUMNS, MB, NUMERIC_DIGITS, RECORD_BYTES};
use weir_core::records::{Form, Selection};
use weir_core::rows::{Batch, Builder, Column, Field};
use weir_core::value::{Decimal, Digits, EXACT_IN_FLOAT, Fault, Type, Value, Zone, cast};
use weir_core::wording::counted;
use weir_core::{Error, Result};

use crate::input::Input;
use crate::values::Given;

/// Where pages go.
pub enum Outlet {
    Stream(mpsc::Sender<Page>),
    /// All the rows make one page.
    Keep,
}

/// A field of the output.
#[derive(Clone, PartialEq)]
pub struct Declared {
    pub field: Field,
    /// Its column in a table or a query to read on from.
    column: String,
    /// It stands for a column that had shown no value. It is Text once it gets one.
    is_undecided: bool,
}

impl Declared {
    pub fn of(object: &Object<'_>) -> rquickjs::Result<Self> {
        let (name, type_name): (String, String) = (object.get("name")?, object.get("type")?);
        let digits = object.get::<_, Option<u8>>("scale")?.map(|scale| Digits { precision: NUMERIC_DIGITS, scale });
        let ty = Type::ALL.into_iter().find(|ty| ty.name() == type_name);
        let field =
            Field::new(name, ty.map_or(Type::Text, |ty| if ty == Type::NUMERIC { Type::Numeric(digits) } else { ty }));
        Ok(Self { field, column: object.get("column")?, is_undecided: ty.is_none() })
    }

    pub fn selection(&self) -> Selection {
        Selection { name: self.field.name.clone(), ty: Some(self.field.ty), ..Selection::column(&self.column) }
    }
}

#[derive(Default)]
pub struct Output {
    pub fields: Vec<Declared>,
    /// The same, to be had without a copy.
    pub shape: Rc<[Field]>,
    columns: Vec<Builder>,
    /// What the page under way has besides its columns.
    page: Page,
    pub bytes: usize,
    /// In all pages.
    pub rows: usize,
    /// The first Int field that was given a number too large to be exact.
    pub doubted: Option<String>,
    scratch: String,
}

impl Output {
    /// Once there are rows, fields can only be added.
    pub fn declare(&mut self, fields: Vec<Declared>) -> Result<()> {
        if fields.len() > COLUMNS {
            return Err(Error::fail(format!("there are more than {COLUMNS} fields")));
        }
        if self.rows == 0 {
            (self.fields, self.columns) = Default::default();
        }
        let is_kept = |(old, new): (&Declared, &Declared)| old.field == new.field;
        if fields.len() < self.fields.len() || !self.fields.iter().zip(&fields).all(is_kept) {
            return Err(Error::fail("once a row has been written, fields can only be added after the others"));
        }
        for new in fields.into_iter().skip(self.fields.len()) {
            let mut column = Builder::new(new.field.ty, 0);
            (0..self.len()).for_each(|_| column.push(Value::Null));
            self.columns.push(column);
            self.fields.push(new);
        }
        self.shape = self.fields.iter().map(|declared| declared.field.clone()).collect();
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.page.batch.len
    }

    /// The values of an array in order, or those of an object by name.
    pub fn cells(fields: &[Field], row: &Object<'_>) -> rquickjs::Result<Vec<Given>> {
        let is_json = |index: usize| fields.get(index).is_some_and(|field| field.ty == Type::Json);
        match row.as_array() {
            Some(array) => {
                (0..array.len().min(COLUMNS + 1)).map(|at| Given::of(&array.get(at)?, is_json(at))).collect()
            }
            None => fields.iter().map(|it| Given::of(&row.get(&*it.name)?, it.ty == Type::Json)).collect(),
        }
    }

    /// `input` has the row that it was most likely made of.
    pub fn write(&mut self, cells: &[Given], input: Option<&Input>, zone: &Zone) {
        let (mut bytes, mut fault) = (0, None::<Fault>);
        for (index, (Declared { field, .. }, column)) in self.fields.iter().zip(&mut self.columns).enumerate() {
            let given = cells.get(index).map_or(Ok(Value::Null), Given::value).map(|it| as_it_came(it, field, input));
            if field.ty == Type::Int && matches!(given, Ok(Value::Float(it)) if it.abs() > EXACT_IN_FLOAT as f64) {
                self.doubted.get_or_insert_with(|| field.name.clone());
            }
            let value = given.and_then(|value| match value {
                Value::Json(_) if field.ty == Type::Json => Ok(value),
                _ => cast(value, field.ty, zone, &mut self.scratch),
            });
            bytes += value.as_ref().map_or(0, |value| value.bytes().len()) + size_of::<u64>();
            let too_large = || format!("the row is larger than {} MB", RECORD_BYTES / MB);
            column.push(
                value.and_then(|it| if bytes > RECORD_BYTES { Err(too_large()) } else { Ok(it) }).unwrap_or_else(
                    |why| {
                        fault.get_or_insert_with(|| format!("`{}`: {why}", field.name));
                        Value::Null
                    },
                ),
            );
        }
        if cells.iter().skip(self.fields.len()).any(|cell| !matches!(cell, Given::Plain(Value::Null))) {
            fault =
                Some(format!("the row has {} values, for {}", cells.len(), counted(self.fields.len() as u64, "field")));
        }
        if let Some(fault) = fault {
            let (row, spelled) = (self.len(), self.spell(cells, zone));
            bytes += fault.len() + spelled.len();
            self.page.faults.insert(row, fault);
            self.page.originals.spelled.insert(row, spelled);
        }
        (self.page.batch.len, self.rows, self.bytes) = (self.len() + 1, self.rows + 1, self.bytes + bytes);
    }

    /// A row that its columns could not hold, as it was given.
    fn spell(&self, cells: &[Given], zone: &Zone) -> String {
        let member = |(index, cell): (usize, &Given)| {
            let mut text = String::new();
            match cell.value() {
                Ok(value) if value.bytes().len() <= RECORD_BYTES => value.write_json(zone, &mut text),
                _ => json::write_string("…", &mut text),
            }
            (
                self.fields.get(index).map_or_else(|| format!("${}", index + 1), |it| it.field.name.clone()),
                Tree::Leaf(text),
            )
        };
        Tree::Object(cells.iter().enumerate().map(member).collect()).to_string()
    }

    pub fn is_full(&self, chunk_size: usize) -> bool {
        Page::is_full(self.len(), self.bytes, chunk_size)
    }

    /// The rows since the last page.
    pub fn page(&mut self) -> Page {
        let (mut page, mut batch) = (std::mem::take(&mut self.page), Batch::default());
        (batch.len, self.bytes) = (page.batch.len, 0);
        for (declared, builder) in self.fields.iter_mut().zip(&mut self.columns) {
            let column = std::mem::replace(builder, Builder::new(declared.field.ty, batch.len)).finish();
            declared.is_undecided &= (0..batch.len).all(|row| column.get(row).is_null());
            let ty = if declared.is_undecided { Type::Null } else { declared.field.ty };
            batch.fields.push(Field::new(&declared.field.name, ty));
            batch.columns.push(if declared.is_undecided {
                Column::repeated(ty, Value::Null, batch.len)
            } else {
                column
            });
        }
        (page.originals.form, page.originals.batch) = (Form::Table(batch.fields.clone()), batch.clone());
        Page { batch, ..page }
    }
}

/// JavaScript has no trailing zeros, and one `null`. A value that is as the input had it gets its spelling back.
fn as_it_came<'a>(value: Value<'a>, field: &Field, input: Option<&'a Input>) -> Value<'a> {
    let is_same = |had: &Value<'_>| match (value, *had) {
        (Value::Int(int), Value::Numeric(had)) => Decimal::from(int) == had,
        (Value::Float(float), Value::Numeric(had)) => Decimal::from_float(float) == Some(had),
        (Value::Json(text), Value::Json(had)) => !text.starts_with(['[', '{']) && json::compare(text, had).is_eq(),
        (Value::Null, Value::Json("null")) => true,
        _ => false,
    };
    match (value, field.ty) {
        (Value::Int(_) | Value::Float(_), Type::NUMERIC | Type::Text) | (Value::Json(_) | Value::Null, Type::Json) => {
            input.and_then(|input| input.last(&field.name)).filter(is_same).unwrap_or(value)
        }
        _ => value,
    }
}
