//! Gathers documents into the records of a page.

use mongodb::bson::{RawBson, RawDocument, RawDocumentBuf, rawdoc};
use weir_core::rows::Faults;
use weir_core::{Error, Result};

use super::query::ID;
use super::record;
use crate::source::Page;

#[derive(Default)]
pub struct Documents {
    text: String,
    ends: Vec<usize>,
    faults: Faults,
    /// A document with only the `_id` of its last, if the reading can go on from there.
    pub last: Option<RawDocumentBuf>,
}

impl Documents {
    pub fn push(&mut self, document: &RawDocument) {
        if let Err(fault) = record::write(document, &mut self.text) {
            self.faults.insert(self.ends.len(), fault);
        }
        self.ends.push(self.text.len());
    }

    /// Each with the reason why it cannot be read, if there is one.
    pub fn records(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        let starts = [&0].into_iter().chain(&self.ends);
        let texts = starts.zip(&self.ends).map(|(start, end)| &self.text[*start..*end]);
        texts.enumerate().map(|(row, text)| (text, self.faults.get(&row).map(String::as_str)))
    }

    fn is_full(&self, chunk_size: usize) -> bool {
        Page::is_full(self.ends.len(), self.text.len(), chunk_size)
    }
}

pub struct Pager {
    documents: Documents,
    chunk_size: usize,
    is_by_id: bool,
}

impl Pager {
    pub fn new(chunk_size: usize, is_by_id: bool) -> Self {
        Self { documents: Documents::default(), chunk_size, is_by_id }
    }

    /// Gives the page that ends before `document`, if one does. Two shards may each have one `_id`, and a reading
    /// that went on after the first would miss the second, so none ends between them.
    pub fn add(&mut self, document: &RawDocument) -> Result<Option<Documents>> {
        let is_tie = || self.documents.last.is_some() && self.documents.last == id_of(document).ok();
        let is_due = self.documents.is_full(self.chunk_size) && !is_tie();
        let full = is_due.then(|| std::mem::take(&mut self.documents));
        self.documents.push(document);
        if self.is_by_id && self.documents.is_full(self.chunk_size) {
            self.documents.last = Some(id_of(document)?);
        }
        Ok(full)
    }

    pub fn rest(self) -> Documents {
        self.documents
    }
}

fn id_of(document: &RawDocument) -> Result<RawDocumentBuf> {
    let missing = || Error::fail("a document has no `_id` to continue from; with `sort: {$natural: 1}` none is needed");
    Ok(rawdoc! {"_id": RawBson::from(document.get(ID).ok().flatten().ok_or_else(missing)?)})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_does_not_end_between_two_documents_with_one_id() {
        let mut pager = Pager::new(1000, true);
        let ids = (1..=2000).chain(2000..=4000);
        let pages: Vec<_> = ids.filter_map(|id| pager.add(&rawdoc! {"_id": id}).unwrap()).collect();
        let ends: Vec<_> = pages.into_iter().map(|documents| (documents.ends.len(), documents.last)).collect();
        assert_eq!(ends, [(3000, Some(rawdoc! {"_id": 2999}))]);
    }
}
