//! Words, in a trie whose nodes lie in one array, with each node's children side by side.

use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Word {
    pub text: &'static str,
    /// `None` if its characters have their usual readings.
    pub letters: Option<&'static str>,
}

pub struct Words {
    words: Vec<Word>,
    /// The character that leads to each node. They are apart from the nodes, so that a search reads little memory.
    characters: Vec<char>,
    nodes: Vec<Node>,
    /// By code point, the node of a first character, or 0. The root has too many children to search.
    firsts: Vec<u32>,
}

struct Node {
    /// The words that start with the characters which lead here.
    words: Range<u32>,
    /// The length of those characters.
    bytes: u32,
    children: Range<u32>,
}

impl Words {
    /// The table has `WORD` or `WORD=LETTERS`, in order, with white space between.
    pub fn read(table: &'static str) -> Self {
        let word = |entry: &'static str| match entry.split_once('=') {
            Some((text, letters)) => Word { text, letters: Some(letters) },
            None => Word { text: entry, letters: None },
        };
        let words: Vec<_> = table.split_ascii_whitespace().map(word).collect();
        let root = Node { words: 0..words.len() as u32, bytes: 0, children: 0..0 };
        let mut this = Self { words, characters: vec!['\0'], nodes: vec![root], firsts: Vec::new() };
        let mut parent = 0;
        while parent < this.nodes.len() {
            this.add_children(parent);
            parent += 1;
        }
        for node in this.nodes[0].children.clone() {
            this.firsts.resize(this.characters[node as usize] as usize, 0);
            this.firsts.push(node);
        }
        this
    }

    fn add_children(&mut self, parent: usize) {
        let (Node { words, bytes, .. }, first) = (&self.nodes[parent], self.nodes.len() as u32);
        let (mut start, bytes, words) = (words.start, *bytes, &self.words[wide(words)]);
        let next = |word: &Word| word.text[bytes as usize..].chars().next();
        for alike in words.chunk_by(|one, other| next(one) == next(other)) {
            let end = start + alike.len() as u32;
            if let Some(c) = next(&alike[0]) {
                self.characters.push(c);
                self.nodes.push(Node { words: start..end, bytes: bytes + c.len_utf8() as u32, children: 0..0 });
            }
            start = end;
        }
        self.nodes[parent].children = first..self.nodes.len() as u32;
    }

    /// The longest word that `text` starts with.
    pub fn longest(&self, text: &str) -> Option<Word> {
        let mut rest = text.chars();
        let first = self.firsts.get(rest.next()? as usize).filter(|node| **node != 0)?;
        let path = std::iter::successors(Some(&self.nodes[*first as usize]), |node| {
            let child = self.characters[wide(&node.children)].binary_search(&rest.next()?).ok()?;
            Some(&self.nodes[node.children.start as usize + child])
        });
        // A word sorts before the longer ones that start with it.
        let ending_at = |node: &Node| {
            Some(self.words[node.words.start as usize]).filter(|word| word.text.len() == node.bytes as usize)
        };
        path.filter_map(ending_at).last()
    }
}

fn wide(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}
