"""Documents into passages, and text into the words that the index and its queries share."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

LONGEST_PASSAGE = 1_000
MOST_TERMS = 200

# Thai, Lao, kana and Han are written without spaces, so each character is indexed as a word.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"(?=[^\W_])(?:[{_UNSPACED}]|[^\W_{_UNSPACED}]+)")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")


def passages_of(document: str) -> Iterator[str]:
    """Whole paragraphs, as many as fit. A Markdown heading starts a new passage."""
    passage, has_body = "", False
    for paragraph in _paragraphs(document):
        is_heading = re.match(r"#+ ", paragraph) is not None
        if has_body and (is_heading or len(passage) + len(paragraph) > LONGEST_PASSAGE):
            yield passage
            passage, has_body = "", False
        passage = f"{passage}\n\n{paragraph}" if passage else paragraph
        has_body |= not is_heading or "\n" in paragraph or len(passage) > LONGEST_PASSAGE
    if passage:
        yield passage


def words_of(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def any_word_of(query: str) -> str:
    """An FTS5 expression. Only letters and digits go in, quoted, so no text is an operator."""
    words = words_of(query)
    pairs = [" ".join(pair) for pair in pairwise(words) if all(map(_IS_UNSPACED.match, pair))]
    terms = [*dict.fromkeys([*words, *pairs])][:MOST_TERMS]
    return " OR ".join(f'"{term}"' for term in terms)


def _paragraphs(document: str) -> Iterator[str]:
    for paragraph in re.split(r"\n[^\S\n]*\n", document.replace("\r\n", "\n")):
        if len(paragraph) > LONGEST_PASSAGE:
            yield from textwrap.wrap(
                paragraph, LONGEST_PASSAGE, replace_whitespace=False, break_on_hyphens=False
            )
        elif paragraph.strip():
            yield paragraph.strip()
