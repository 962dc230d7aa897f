//! The conditions of a lookup that are not equalities.

use std::cmp::Ordering;

use crate::expr::Expr;
use crate::expr::functions::like;
use crate::value::{Fault, Type, Value, Zone, cast};

/// Their column is on the left of the operator, and our value on its right.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub column: String,
    pub operator: Operator,
    pub value: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Less,
    AtMost,
    Greater,
    AtLeast,
    Like,
}

impl Operator {
    pub const ALL: [Self; 5] = [Self::Less, Self::AtMost, Self::Greater, Self::AtLeast, Self::Like];

    pub fn sign(self) -> &'static str {
        match self {
            Self::Less => "<",
            Self::AtMost => "<=",
            Self::Greater => ">",
            Self::AtLeast => ">=",
            Self::Like => "like",
        }
    }

    /// Why nothing can be compared with this value, whatever rows the dictionary has.
    pub(super) fn fault(self, ours: Value<'_>) -> Option<Fault> {
        let (Self::Like, Value::Text(pattern)) = (self, ours) else { return None };
        // Only its last backslashes can be wrong, and `like` finds that out only with a text that matches up to there.
        let end = &pattern[pattern.trim_end_matches('\\').len()..];
        like(&end[..end.len() / 2], end).err()
    }
}

/// A comparison with one row's value, whose type is theirs or one that theirs widens to.
pub(super) struct Test<'a> {
    pub operator: Operator,
    pub ours: Value<'a>,
    pub ty: Type,
    pub zone: &'a Zone,
}

impl Test<'_> {
    pub fn holds(&self, theirs: Value<'_>) -> bool {
        match (self.operator, theirs, self.ours) {
            (Operator::Like, Value::Text(text), Value::Text(pattern)) => like(text, pattern) == Ok(true),
            (Operator::Like, ..) => false,
            (Operator::Less, ..) => self.rank(theirs).is_some_and(Ordering::is_lt),
            (Operator::AtMost, ..) => self.rank(theirs).is_some_and(Ordering::is_le),
            (Operator::Greater, ..) => self.rank(theirs).is_some_and(Ordering::is_gt),
            (Operator::AtLeast, ..) => self.rank(theirs).is_some_and(Ordering::is_ge),
        }
    }

    /// False if it holds for no value from `least` to `greatest`.
    pub fn may_hold(&self, least: Value<'_>, greatest: Value<'_>) -> bool {
        match (self.operator, least, greatest, self.ours) {
            (Operator::Like, Value::Text(least), Value::Text(greatest), Value::Text(pattern)) => {
                let start = &pattern[..pattern.find(['%', '_', '\\']).unwrap_or(pattern.len())];
                greatest >= start && (least <= start || least.starts_with(start))
            }
            (Operator::Less | Operator::AtMost, ..) => self.holds(least),
            _ => self.holds(greatest),
        }
    }

    fn rank(&self, theirs: Value<'_>) -> Option<Ordering> {
        let widened = || cast(theirs, self.ty, self.zone, &mut String::new()).ok()?.compare(self.ours);
        theirs.compare(self.ours).or_else(widened)
    }
}
