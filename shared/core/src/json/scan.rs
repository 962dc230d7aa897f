use std::fmt::{self, Display};

use jiter::{Jiter, JiterError, LinePosition, Peek};

use crate::limits::NESTING_DEPTH;

/// Why a text is not JSON that weir reads.
#[derive(Debug)]
pub struct Invalid {
    pub cause: String,
    pub line: usize,
    pub column: usize,
}

impl Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at line {}, column {}", self.cause, self.line, self.column)
    }
}

/// Walks JSON text once, from left to right, checking it as it goes.
pub struct Scanner<'a> {
    text: &'a str,
    start: usize,
    jiter: Jiter<'a>,
    depth: usize,
}

/// Boxed to keep the happy path small: this is returned for every key and value of every record.
pub type Scanned<T> = Result<T, Box<Invalid>>;

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self::at(text, 0)
    }

    /// Starts at a byte offset, and still reports places in all of `text`.
    pub fn at(text: &'a str, start: usize) -> Self {
        Self { text, start, jiter: Jiter::new(&text.as_bytes()[start..]), depth: 0 }
    }

    #[inline]
    pub fn offset(&self) -> usize {
        self.start + self.jiter.current_index()
    }

    #[inline]
    pub fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.offset()]
    }

    /// Moves to the next value, and gives its first byte.
    #[inline]
    pub fn peek(&mut self) -> Scanned<u8> {
        self.jiter.peek().map(Peek::into_inner).map_err(|error| self.invalid(error))
    }

    /// Passes over the next value, and gives its text.
    #[inline]
    pub fn value(&mut self) -> Scanned<&'a str> {
        let first = self.peek()?;
        let start = self.offset();
        let passed = match first {
            b'{' => return self.object(|_| (), |this, ()| this.value().map(drop)).map(|()| self.since(start)),
            b'[' => return self.array(|this| this.value().map(drop)).map(|()| self.since(start)),
            b'"' => self.jiter.known_bytes().map(drop),
            b'-' | b'0'..=b'9' => self.jiter.known_number_bytes(Peek::new(first)).map(drop),
            _ => self.jiter.known_skip(Peek::new(first)),
        };
        passed.map(|()| self.since(start)).map_err(|error| self.invalid(error))
    }

    /// Walks the object that [`Self::peek`] found. `on_value` must pass over each member's value.
    #[inline]
    pub fn object<K>(
        &mut self,
        mut on_key: impl FnMut(&str) -> K,
        mut on_value: impl FnMut(&mut Self, K) -> Scanned<()>,
    ) -> Scanned<()> {
        self.enter()?;
        let mut key = self.jiter.known_object().map(|key| key.map(&mut on_key));
        while let Some(found) = key.map_err(|error| self.invalid(error))? {
            on_value(self, found)?;
            key = self.jiter.next_key().map(|key| key.map(&mut on_key));
        }
        self.depth -= 1;
        Ok(())
    }

    /// Walks the array that [`Self::peek`] found. `on_element` must pass over each element.
    pub fn array(&mut self, mut on_element: impl FnMut(&mut Self) -> Scanned<()>) -> Scanned<()> {
        self.enter()?;
        let mut element = self.jiter.known_array();
        while element.map_err(|error| self.invalid(error))?.is_some() {
            on_element(self)?;
            element = self.jiter.array_step();
        }
        self.depth -= 1;
        Ok(())
    }

    /// Moves to the value of the member `name` of the object that [`Self::peek`] found, if it has one.
    pub(super) fn seek(&mut self, name: &str) -> Scanned<bool> {
        self.enter()?;
        let mut key = self.jiter.known_object().map(|key| key.map(|key| key == name));
        loop {
            match key.map_err(|error| self.invalid(error))? {
                Some(false) => self.value()?,
                found => return Ok(found.is_some()),
            };
            key = self.jiter.next_key().map(|key| key.map(|key| key == name));
        }
    }

    /// Checks that only white space is left.
    pub fn finish(&mut self) -> Scanned<()> {
        self.jiter.finish().map_err(|error| self.invalid(error))
    }

    #[inline]
    fn enter(&mut self) -> Scanned<()> {
        self.depth += 1;
        if self.depth > NESTING_DEPTH {
            return Err(self.invalid_at(self.offset(), format!("nested more than {NESTING_DEPTH} levels deep")));
        }
        Ok(())
    }

    #[cold]
    fn invalid(&self, error: JiterError) -> Box<Invalid> {
        self.invalid_at(self.start + error.index, error.error_type.to_string())
    }

    #[cold]
    fn invalid_at(&self, offset: usize, cause: String) -> Box<Invalid> {
        let LinePosition { line, column } = LinePosition::find(self.text.as_bytes(), offset);
        Box::new(Invalid { cause, line, column })
    }
}

/// Checks that `text` is one JSON value, and gives it without the white space around it.
pub fn validate(text: &str) -> Scanned<&str> {
    let mut scanner = Scanner::new(text);
    let value = scanner.value()?;
    scanner.finish().map(|()| value)
}

/// The elements of valid JSON. Anything but an array has none.
pub fn elements(text: &str) -> Vec<&str> {
    let (mut scanner, mut elements) = (Scanner::new(text), Vec::new());
    if let Ok(b'[') = scanner.peek() {
        let _ = scanner.array(|scanner| scanner.value().map(|element| elements.push(element)));
    }
    elements
}

/// The members of valid JSON. Anything but an object has none. Of two with one key, the last counts.
pub fn members(text: &str) -> Vec<(String, &str)> {
    let (mut scanner, mut members) = (Scanner::new(text), Vec::new());
    if let Ok(b'{') = scanner.peek() {
        let _ = scanner.object(str::to_owned, |scanner, key| scanner.value().map(|value| members.push((key, value))));
    }
    let mut seen = std::collections::HashSet::new();
    members.reverse();
    members.retain(|(key, _)| seen.insert(key.clone()));
    members.reverse();
    members
}
