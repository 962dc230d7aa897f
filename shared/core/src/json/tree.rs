use std::fmt::{self, Display};

use super::{Part, elements, members, string};

/// JSON that is built or edited, such as a request's body. Keys keep their order and numbers their digits.
#[derive(Clone, Debug)]
pub enum Tree {
    /// Any valid JSON, as text.
    Leaf(String),
    Array(Vec<Tree>),
    Object(Vec<(String, Tree)>),
}

impl Tree {
    /// Puts `value` at `path`, making the objects on the way. False if something else is in the way.
    pub fn set(&mut self, path: &[Part], value: Self) -> bool {
        let Some((part, rest)) = path.split_first() else {
            *self = value;
            return true;
        };
        self.unfold();
        match (self, part) {
            (Self::Object(members), Part::Key(name)) => {
                let index = members.iter().position(|(key, _)| key == name).unwrap_or_else(|| {
                    members.push((name.clone(), Self::Object(Vec::new())));
                    members.len() - 1
                });
                members[index].1.set(rest, value)
            }
            (Self::Array(elements), Part::Index(index)) => {
                let element = usize::try_from(*index).ok().and_then(|index| elements.get_mut(index));
                element.is_some_and(|element| element.set(rest, value))
            }
            _ => false,
        }
    }

    fn unfold(&mut self) {
        let Self::Leaf(text) = self else { return };
        let leaf = |text: &str| Self::Leaf(text.into());
        *self = match text.as_bytes().first() {
            Some(b'{' | b'n') => Self::Object(members(text).into_iter().map(|(key, text)| (key, leaf(text))).collect()),
            Some(b'[') => Self::Array(elements(text).into_iter().map(leaf).collect()),
            _ => return,
        };
    }
}

impl Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Leaf(text) => f.write_str(text),
            Self::Array(elements) => {
                write!(f, "[{}]", elements.iter().map(Self::to_string).collect::<Vec<_>>().join(","))
            }
            Self::Object(members) => {
                let members: Vec<_> = members.iter().map(|(key, value)| format!("{}:{value}", string(key))).collect();
                write!(f, "{{{}}}", members.join(","))
            }
        }
    }
}
