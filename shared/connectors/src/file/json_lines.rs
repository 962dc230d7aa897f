//! Splits JSON lines into records.

use std::io::{BufRead, Read};
use std::ops::Range;

use weir_core::limits::{MB, RECORD_BYTES};
use weir_core::{Error, Result};

pub struct LineReader<R> {
    input: R,
    lines: u64,
}

/// Lines that are not blank, in one buffer, each with its number.
#[derive(Default)]
pub struct Lines {
    pub text: Vec<u8>,
    pub lines: Vec<(u64, Range<usize>)>,
}

impl<R: BufRead> LineReader<R> {
    pub fn new(input: R) -> Self {
        Self { input, lines: 0 }
    }

    pub fn input(&mut self) -> &mut R {
        &mut self.input
    }

    /// Reads one line, and adds it unless it is blank. False at the end of the input.
    pub fn read(&mut self, lines: &mut Lines) -> Result<bool> {
        let start = lines.text.len();
        let length = self
            .input
            .by_ref()
            .take(RECORD_BYTES as u64 + 1)
            .read_until(b'\n', &mut lines.text)
            .map_err(Error::fail)?;
        self.lines += 1;
        if length > RECORD_BYTES {
            return Err(Error::fail(format!(
                "line {}: the record is larger than {} MB",
                self.lines,
                RECORD_BYTES / MB
            )));
        }
        match lines.text[start..].trim_ascii_end().len() {
            0 => lines.text.truncate(start),
            kept => lines.lines.push((self.lines, start..start + kept)),
        }
        Ok(length > 0)
    }
}
