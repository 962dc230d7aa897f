//! The variables of a batch of rows. Reading and setting them costs in proportion to the rows concerned, so a rule
//! that fires for few rows is cheap.

use std::collections::BTreeSet;

use crate::expr::Program;
use crate::rows::{Builder, Column, Faults};
use crate::value::{Type, Value, Zone};

pub struct Variables<'a> {
    all: Vec<Variable>,
    len: usize,
    zone: &'a Zone,
    /// The rows of the whole batch that have failed.
    pub faults: Faults,
}

struct Variable {
    ty: Type,
    /// The first has a value for every row. The others are what rules have set since.
    pieces: Vec<Column>,
    /// The piece that has each row's value, and where. Empty while there is one piece.
    places: Vec<(u32, u32)>,
}

impl Variable {
    fn gather(&self, rows: impl ExactSizeIterator<Item = usize>) -> Column {
        let mut column = Builder::new(self.ty, rows.len());
        for row in rows {
            let (piece, at) = self.places.get(row).map_or((0, row), |(piece, at)| (*piece as usize, *at as usize));
            column.push(self.pieces[piece].get(at));
        }
        column.finish()
    }
}

impl<'a> Variables<'a> {
    pub fn new(values: impl Iterator<Item = (Type, Column)>, len: usize, zone: &'a Zone, faults: Faults) -> Self {
        let all = values.map(|(ty, column)| Variable { ty, pieces: vec![column], places: Vec::new() }).collect();
        Self { all, len, zone, faults }
    }

    /// The program's value in each of `rows`, which ascend. `place` says where a fault arose.
    pub fn evaluate(&mut self, program: &Program, rows: &[usize], place: impl Fn() -> String) -> Column {
        let (mut read, mut faults) = (BTreeSet::new(), Faults::new());
        program.add_columns(&mut read);
        let mut columns = vec![Column::repeated(Type::Null, Value::Null, 0); read.last().map_or(0, |last| last + 1)];
        for index in read {
            columns[index] = match &self.all[index].pieces[..] {
                [whole] if rows.len() == self.len => whole.clone(),
                _ => self.all[index].gather(rows.iter().copied()),
            };
        }
        let values = program.evaluate(&columns, rows.len(), self.zone, &mut faults);
        for (at, fault) in faults {
            self.faults.entry(rows[at]).or_insert_with(|| format!("{}: {fault}", place()));
        }
        values
    }

    pub fn set(&mut self, index: usize, rows: &[usize], values: Column) {
        let variable = &mut self.all[index];
        // Values that later rules have replaced are not kept for ever.
        if variable.pieces.iter().map(Column::len).sum::<usize>() > 4 * self.len {
            (variable.pieces, variable.places) = (vec![variable.gather(0..self.len)], Vec::new());
        }
        if variable.places.is_empty() {
            variable.places = (0..self.len as u32).map(|row| (0, row)).collect();
        }
        (0..).zip(rows).for_each(|(at, row)| variable.places[*row] = (variable.pieces.len() as u32, at));
        variable.pieces.push(values);
    }

    pub fn column(&self, index: usize) -> Column {
        self.all[index].gather(0..self.len)
    }
}
