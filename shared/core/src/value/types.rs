use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Type {
    /// The type of `NULL`, and of a column that has shown no value yet. It fits anywhere.
    Null,
    Bool,
    Int,
    /// With [`Digits`], every value has that scale. Without, each keeps the scale that it came with.
    Numeric(Option<Digits>),
    Float,
    Text,
    Blob,
    Date,
    Time,
    Timestamp,
    Interval,
    Json,
}

/// The `(12,2)` of `Numeric(12,2)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digits {
    pub precision: u8,
    pub scale: u8,
}

impl Type {
    pub const NUMERIC: Self = Self::Numeric(None);

    /// The types that a user can name.
    pub const ALL: [Self; 11] = [
        Self::Bool,
        Self::Int,
        Self::NUMERIC,
        Self::Float,
        Self::Text,
        Self::Blob,
        Self::Date,
        Self::Time,
        Self::Timestamp,
        Self::Interval,
        Self::Json,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Null => "Null",
            Self::Bool => "Bool",
            Self::Int => "Int",
            Self::Numeric(_) => "Numeric",
            Self::Float => "Float",
            Self::Text => "Text",
            Self::Blob => "Blob",
            Self::Date => "Date",
            Self::Time => "Time",
            Self::Timestamp => "Timestamp",
            Self::Interval => "Interval",
            Self::Json => "Json",
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Int | Self::Numeric(_) | Self::Float)
    }

    /// Whether a column of this type is already one of `other`.
    pub fn is_a(self, other: Self) -> bool {
        self == other || matches!((self, other), (Self::Numeric(_), Self::NUMERIC))
    }

    /// Whether values of this type become `other` without being asked.
    pub fn widens_to(self, other: Self) -> bool {
        matches!(
            (self, other),
            (Self::Int, Self::NUMERIC | Self::Float) | (Self::Numeric(_), Self::Float) | (Self::Date, Self::Timestamp)
        )
    }

    /// The narrowest type that both are, or widen to.
    pub fn widest(self, other: Self) -> Option<Self> {
        let reaches = |from: Self, to| from.is_a(to) || from.widens_to(to);
        [self, other, Self::NUMERIC].into_iter().find(|&ty| reaches(self, ty) && reaches(other, ty))
    }

    /// Whether a cast can succeed for some value.
    pub fn casts_to(self, other: Self) -> bool {
        match (self, other) {
            (Self::Null | Self::Text | Self::Json, _) | (_, Self::Text | Self::Json) => true,
            (Self::Bool, Self::Int) | (Self::Int, Self::Bool) => true,
            (Self::Date, Self::Timestamp) | (Self::Timestamp, Self::Date | Self::Time) => true,
            (Self::Time, Self::Interval) | (Self::Interval, Self::Time) => true,
            _ => self == other || (self.is_number() && other.is_number()),
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Numeric(Some(Digits { precision, scale })) => write!(f, "Numeric({precision},{scale})"),
            _ => f.write_str(self.name()),
        }
    }
}
