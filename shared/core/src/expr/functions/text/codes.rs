//! Pinyin and Wubi codes. `tools/chinese/generate.py` makes their tables, and each is read when it is first used.

mod letters;
mod words;

use std::sync::LazyLock;

use letters::Letters;
use words::Words;

use super::half_width;
use crate::value::Fault;
use crate::wording::excerpt;

macro_rules! table {
    ($name:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/data/chinese/", $name))
    };
}

static PINYIN: LazyLock<Letters> = LazyLock::new(|| Letters::read(table!("pinyin.txt")));
static WUBI: LazyLock<Letters> = LazyLock::new(|| Letters::read(table!("wubi.txt")));
static WORDS: LazyLock<Words> = LazyLock::new(|| Words::read(table!("words.txt")));
static SURNAMES: LazyLock<Words> = LazyLock::new(|| Words::read(table!("surnames.txt")));

pub fn check_kind(kind: &str) -> Result<(), Fault> {
    match kind.eq_ignore_ascii_case("name") {
        true => Ok(()),
        false => Err(format!("expected 'name' here, found `{}`", excerpt(kind, 100))),
    }
}

pub fn wubi(text: &str, out: &mut String) {
    spell(text, &WUBI, out);
}

pub fn pinyin(mut text: &str, out: &mut String) {
    while let Some(first) = text.chars().next() {
        text = read_word(text, &WORDS, out).unwrap_or_else(|| {
            out.extend(letter(first, &PINYIN));
            &text[first.len_utf8()..]
        });
    }
}

/// Spaces and signs may come before the surname.
pub fn pinyin_of_name(name: &str, out: &mut String) {
    let name = name.trim_start_matches(|c| !char::is_alphanumeric(c));
    pinyin(read_word(name, &SURNAMES, out).unwrap_or(name), out);
}

/// Writes the letters of the longest word that `text` starts with, and gives the rest.
fn read_word<'a>(text: &'a str, words: &Words, out: &mut String) -> Option<&'a str> {
    let word = words.longest(text)?;
    match word.letters {
        Some(letters) => out.push_str(letters),
        None => spell(word.text, &PINYIN, out),
    }
    Some(&text[word.text.len()..])
}

fn spell(text: &str, letters: &Letters, out: &mut String) {
    out.extend(text.chars().filter_map(|c| letter(c, letters)));
}

fn letter(c: char, letters: &Letters) -> Option<char> {
    letters.of(c).or_else(|| Some(half_width(c)).filter(char::is_ascii_alphanumeric))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code(write: fn(&str, &mut String), text: &str) -> String {
        let mut out = String::new();
        write(text, &mut out);
        out
    }

    fn is_a_letter_each(code: &str, text: &str) -> bool {
        code.len() == text.chars().count() && code.bytes().all(|byte| byte.is_ascii_lowercase())
    }

    #[test]
    fn every_basic_character_has_a_wubi_letter() {
        let all: String = ('\u{4E00}'..='\u{9FA5}').collect();
        assert!(is_a_letter_each(&code(wubi, &all), &all));
    }

    #[test]
    fn every_word_and_surname_is_found_and_has_a_letter_for_each_character() {
        for (words, table, write) in [
            (&WORDS, table!("words.txt"), pinyin as fn(&str, &mut String)),
            (&SURNAMES, table!("surnames.txt"), pinyin_of_name),
        ] {
            for entry in table.split_ascii_whitespace() {
                let (word, letters) = entry.split_once('=').unwrap_or((entry, ""));
                let found = code(write, word);
                assert_eq!(words.longest(&format!("{word}!")).map(|it| it.text), Some(word));
                assert!(is_a_letter_each(&found, word) && found.starts_with(letters), "{entry}: {found}");
            }
        }
    }

    #[test]
    fn the_longest_word_is_read_first() {
        assert_eq!(["长", "长期", "成长期", "银 行"].map(|text| code(pinyin, text)), ["z", "cq", "czq", "yx"]);
    }

    #[test]
    fn only_the_start_of_a_name_is_a_surname() {
        let names = ["\u{3000} 曾国藩", "(单雄信)", "万俟卨", "万里", "王曾", "A曾", "重庆", ""];
        assert_eq!(names.map(|name| code(pinyin_of_name, name)), ["zgf", "sxx", "mqx", "wl", "wc", "Ac", "cq", ""]);
    }

    #[test]
    fn rare_and_compatibility_characters_have_letters_and_other_scripts_have_none() {
        assert_eq!(code(pinyin, "〇㐀𠀀\u{F900}é한あ😀\u{10FFFF}"), "lqhq");
        assert_eq!(code(wubi, "\u{F900}𠀀é\u{10FFFF}"), code(wubi, "\u{8C48}"));
    }
}
