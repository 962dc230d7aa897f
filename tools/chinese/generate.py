"""Writes the tables of toPYCode and toWBCode, and their notice. It needs pip and npm.

python3 tools/chinese/generate.py
"""

import json
import re
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from string import ascii_lowercase

from sources import PINYIN_PRO, PYPINYIN, PYWUBI, Source

TABLES = Path(__file__).resolve().parents[2] / "shared/core/data/chinese"
LINE = 64
# Unicode has a second code point for some characters, and older systems send those.
COMPATIBILITY = [*range(0xF900, 0xFB00), *range(0x2F800, 0x2FA20)]


def initial(code: str) -> str:
    """The first letter, without its tone mark."""
    letter = unicodedata.normalize("NFD", code)[0]
    if letter not in ascii_lowercase:
        raise ValueError(f"{code} does not start with a letter")
    return letter


def initials(word: str, syllables: Iterable[str]) -> str:
    return "".join(initial(syllable) for _, syllable in zip(word, syllables, strict=True))


def character_lines(letters: dict[int, str]) -> Iterator[str]:
    """A code point in hex, and a letter or a dot for it and for each one after it."""
    twins = {point: ord(unicodedata.normalize("NFC", chr(point))) for point in COMPATIBILITY}
    letters = {point: letters[twin] for point, twin in twins.items() if twin in letters} | letters
    for start in sorted({point - point % LINE for point in letters}):
        line = "".join(letters.get(point, ".") for point in range(start, start + LINE))
        yield f"{start:X} {line.rstrip('.')}"


def word_lines(words: dict[str, str], letters: dict[int, str]) -> Iterator[str]:
    """A line for each first character. A word has `=` and its letters if they are not the usual.

    The others are needed too: in 成长期, 成长 keeps 长期 from being read.
    """

    def entry(word: str) -> str:
        is_usual = words[word] == "".join(letters[ord(character)] for character in word)
        return word if is_usual else f"{word}={words[word]}"

    for _, alike in groupby(sorted(words), key=lambda word: word[0]):
        yield " ".join(map(entry, alike))


def read_surnames(script: str) -> dict[str, str]:
    table = script.partition("const Surnames = {")[2].partition("};")[0]
    entries = re.findall(r"(\S+): '([^']+)'", table)
    if not entries or len(entries) != table.count(":"):
        raise ValueError("the surnames of pinyin-pro are not laid out as expected")
    return {surname: initials(surname, reading.split()) for surname, reading in entries}


def notice_lines(files: dict[Source, dict[str, bytes]]) -> Iterator[str]:
    yield "tools/chinese/generate.py makes the tables in this folder, which are compiled into weir."
    made = {PYPINYIN: "pinyin.txt and words.txt", PINYIN_PRO: "surnames.txt", PYWUBI: "wubi.txt"}
    for source, tables in made.items():
        yield f"\n== {tables}: from {source.name} {source.version} ==\n"
        yield from files[source][source.licence].decode().strip().splitlines()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        files = {source: source.fetch(Path(scratch)) for source in (PYPINYIN, PINYIN_PRO, PYWUBI)}
    readings = json.loads(files[PYPINYIN]["pypinyin/pinyin_dict.json"])
    phrases = json.loads(files[PYPINYIN]["pypinyin/phrases_dict.json"])
    codes = json.loads(files[PYWUBI]["pywubi/data/wubi_86.json"])
    surnames = read_surnames(files[PINYIN_PRO]["package/dist/esm/data/surname.mjs"].decode())

    # The usual reading comes first. A Wubi shortcut can start with another key than the full code.
    pinyin = {int(point): initial(reading) for point, reading in readings.items()}
    words = {word: initials(word, (each[0] for each in read)) for word, read in phrases.items()}
    wubi = {ord(character): initial(max(each, key=len)) for character, each in codes.items()}

    for name, lines in {
        "pinyin.txt": character_lines(pinyin),
        "words.txt": word_lines(words, pinyin),
        "surnames.txt": word_lines(surnames, pinyin),
        "wubi.txt": character_lines(wubi),
        "NOTICE": notice_lines(files),
    }.items():
        (TABLES / name).write_bytes("".join(f"{line}\n" for line in lines).encode())


if __name__ == "__main__":
    main()
