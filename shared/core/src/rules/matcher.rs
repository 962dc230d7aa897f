//! Finds the rules of a decision table that hold for a row, without trying each.
//!
//! The values in a column's cells cut all values into regions: those values, and the stretches between them. Each
//! region has a bit for every rule that holds there, so a row costs one binary search for each column and 64 rules.

use std::cmp::Ordering;

use super::ConditionColumn;
use super::cell::Test;
use crate::expr::{Checker, Constant, Expr, Program, Schema};
use crate::mistake::{Mistake, Span};
use crate::rows::{Builder, Column};
use crate::value::{Type, Value, Zone, cast};

/// The rules of one block.
pub const BLOCK: usize = u64::BITS as usize;

/// One condition column.
pub struct Matcher {
    /// Its variable, as the type in which it is compared.
    pub value: Program,
    blocks: Vec<Block>,
}

struct Block {
    /// Ascending, each once.
    cuts: Column,
    /// Below the first cut, at it, between it and the next, and so on.
    regions: Vec<u64>,
    null: u64,
}

type Cell = Option<(Test<Constant>, Span)>;

impl Matcher {
    pub fn compile(column: &ConditionColumn, schema: &Schema, checker: &mut Checker<'_>) -> Self {
        let (variable, zone) = (Expr::column(&column.variable, &column.span), &checker.context.zone);
        let is_whole = |text: &&String| cast(Value::Text(text), Type::Int, zone, &mut String::new()).is_ok();
        let ty = match checker.value(&variable, schema, &[]).ty {
            Type::Int if column.cells.iter().flatten().all(|(test, _)| test.values().iter().all(is_whole)) => Type::Int,
            Type::Int | Type::Numeric(_) => Type::NUMERIC,
            Type::Json => {
                let message = format!("`{}` is Json; give it a type under `inputs`", column.variable);
                checker.mistakes.push(Mistake::new(&column.span, message));
                Type::Null
            }
            ty => ty,
        };
        let mut typed = |(test, span): &(Test<String>, Span)| {
            let wrong = |fault| Mistake::new(span, format!("`{}`: {fault}", column.variable)).help(FORMS.to_owned());
            let constant = |text: &String| {
                let constant = constant(text, ty, zone).map_err(|fault| checker.mistakes.push(wrong(fault)));
                constant.unwrap_or(Constant::null(ty))
            };
            (test.map(constant), span.clone())
        };
        let cells: Vec<Cell> = column.cells.iter().map(|cell| cell.as_ref().map(&mut typed)).collect();
        let blocks = cells.chunks(BLOCK).map(|cells| Block::new(cells, ty, &mut checker.mistakes)).collect();
        let value = if ty == Type::Null { Expr::null(&column.span) } else { variable.cast(ty) };
        Self { value: checker.value(&value, schema, &[]), blocks }
    }

    /// A bit for each rule of the block whose cell holds for `value`.
    #[inline]
    pub fn holding(&self, block: usize, value: Value<'_>) -> u64 {
        let block = &self.blocks[block];
        region(&block.cuts, value).map_or(block.null, |region| block.regions[region])
    }
}

const FORMS: &str = "a condition is `-`, a value, a list `a,b`, a comparison `>= 18`, or a range `[18..30)`";

/// A variable without a type has no values to compare with.
fn constant(text: &str, ty: Type, zone: &Zone) -> Result<Constant, String> {
    if ty == Type::Null {
        return Ok(Constant::null(ty));
    }
    cast(Value::Text(text), ty, zone, &mut String::new()).map(|value| Constant::new(ty, value))
}

impl Block {
    fn new(cells: &[Cell], ty: Type, mistakes: &mut Vec<Mistake>) -> Self {
        let values = cells.iter().flatten().flat_map(|(test, _)| test.values()).map(Constant::value);
        let mut values: Vec<_> = values.filter(|value| !value.is_null()).collect();
        values.sort_by(|one, other| one.compare(*other).unwrap_or(Ordering::Equal));
        values.dedup_by(|one, other| one.compare(*other) == Some(Ordering::Equal));
        let mut cuts = Builder::new(ty, values.len());
        values.iter().for_each(|value| cuts.push(*value));
        let mut this = Self { cuts: cuts.finish(), regions: vec![0; 2 * values.len() + 1], null: 0 };
        for (rule, cell) in cells.iter().enumerate() {
            let test =
                cell.as_ref().map(|(test, _)| test.map(|it| region(&this.cuts, it.value()).unwrap_or(usize::MAX)));
            let bit = |region| u64::from(test.as_ref().is_none_or(|test| test.holds(region))) << rule;
            this.null |= bit(None);
            this.regions.iter_mut().enumerate().for_each(|(region, bits)| *bits |= bit(Some(region)));
            if let Some((_, span)) = cell.as_ref().filter(|_| test.as_ref().is_some_and(Test::is_backwards))
                && mistakes.iter().all(|mistake| mistake.span != *span)
            {
                mistakes.push(Mistake::new(span, format!("as {ty}, this range ends before it starts")));
            }
        }
        this
    }
}

/// `None` for NULL.
#[inline]
fn region(cuts: &Column, value: Value<'_>) -> Option<usize> {
    let (mut low, mut high) = (0, cuts.len());
    while low < high {
        let middle = low.midpoint(high);
        match value.compare(cuts.get(middle))? {
            Ordering::Less => high = middle,
            Ordering::Equal => return Some(2 * middle + 1),
            Ordering::Greater => low = middle + 1,
        }
    }
    (!value.is_null()).then_some(2 * low)
}
