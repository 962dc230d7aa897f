//! A letter for each character.

const NONE: u8 = b'.';

/// By code point.
pub struct Letters(Vec<u8>);

impl Letters {
    /// Each line has a code point in hex, and a letter or a dot for it and for each one after it. They ascend.
    pub fn read(table: &str) -> Self {
        let mut all = Vec::new();
        for (start, letters) in table.lines().filter_map(|line| line.split_once(' ')) {
            all.resize(usize::from_str_radix(start, 16).expect("the table is generated"), NONE);
            all.extend(letters.bytes());
        }
        Self(all)
    }

    pub fn of(&self, c: char) -> Option<char> {
        self.0.get(c as usize).filter(|letter| **letter != NONE).map(|letter| char::from(*letter))
    }
}
