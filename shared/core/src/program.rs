//! JavaScript that is ready to run, and the way back from it to what the user wrote.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::mistake::Mistake;

/// A file, and then the files that it imports.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Program {
    pub modules: Vec<Module>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Module {
    pub path: String,
    /// Without types. Its first line is empty, so that a wrapper moves nothing.
    pub code: String,
    /// It has `import` or `export`. Otherwise it runs as CommonJS does, and is not strict unless it asks to be.
    pub is_es: bool,
    /// The path of each file that it imports, by the name that it gives.
    pub imports: BTreeMap<String, String>,
    /// Offsets into `code`, ascending, each with the offset of the same token in the user's text.
    pub marks: Vec<(usize, usize)>,
}

/// A file and all that it imports, as far as they could be read.
#[derive(Default)]
pub struct Linked {
    pub program: Program,
    /// The path and the text of each module, in the program's order. Only those before a mistake are in the program.
    pub sources: Vec<(String, String)>,
    /// In the last module that was read, by its index in `sources`. Spans are offsets into its text.
    pub mistakes: Option<(usize, Vec<Mistake>)>,
}

/// Gives the text of the file at a path from the pipeline's folder, or why it cannot.
pub type ReadFile<'a> = &'a mut dyn FnMut(&str) -> Result<String, String>;

/// Makes a program of a file's path and text.
pub type Link = fn(&str, &str, ReadFile<'_>) -> Linked;

/// A byte of a module's text, as the user wrote that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub module: usize,
    pub offset: usize,
}

impl Program {
    pub fn module(&self, path: &str) -> Option<&Module> {
        self.modules.iter().find(|module| module.path == path)
    }

    /// The innermost frame of an error's `stack` that is in the user's code.
    pub fn locate(&self, stack: &str) -> Option<Place> {
        stack.lines().find_map(|frame| {
            let (rest, column) = frame.trim_end_matches(')').rsplit_once(':')?;
            let (rest, line) = rest.rsplit_once(':')?;
            let is_in = |it: &Module| rest.strip_suffix(&it.path).is_some_and(|before| before.ends_with(['(', ' ']));
            let module = self.modules.iter().position(is_in)?;
            Some(Place { module, offset: self.modules[module].written_at(line.parse().ok()?, column.parse().ok()?)? })
        })
    }
}

impl Module {
    /// Both count from 1, and the column counts bytes.
    fn written_at(&self, line: usize, column: usize) -> Option<usize> {
        let start: usize = self.code.split_inclusive('\n').take(line.checked_sub(1)?).map(str::len).sum();
        let first = self.marks.partition_point(|(at, _)| *at < start);
        let after = self.marks.partition_point(|(at, _)| *at < start + column);
        // Before a line's first mark there is only its indentation.
        self.marks.get(after.saturating_sub(1).max(first)).map(|(_, written)| *written)
    }
}
