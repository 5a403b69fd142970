"""Finding where a reply mentions a question's options."""

import re
from collections import defaultdict
from collections.abc import Sequence

import regex

from tablehand.recipe.answer_key import LETTERS
from tablehand.recipe.scoring.other_answers import with_directions_as_listed, with_other_answers
from tablehand.recipe.words import normalised, plain, words_in

# "(B)" or "option B" anywhere, and "B." or "b)" at the start of a line.
_LABEL = re.compile(
    r"[(\[]([A-Z])[)\]]|\b(?i:option|choice) ([A-Z])\b(?![+#])|^[ \t-]*\(?([A-Za-z])(?:[.):](?!\w)|[ \t]*$)", re.M
)
_LEADING_LETTER = re.compile(r"^[ \t]*([A-Z])(?:,| [-\u2013\u2014])\s(?!(?:or |and )?[A-HJ-Z]\b)", re.M)
_PICKED_LETTER = regex.compile(
    r"(?<=\b(?i:is|with|choose|pick|say|so|thus|hence|therefore),? |'s |选项?)([A-Z])(?=[.。!]|$)"
    r"|^([A-Z])(?= is (?:the )?(?:correct|best)\b)",
    regex.MULTILINE,
)
_OWN_LETTER = re.compile(r"\b[A-Z](?![\w+#])")
# As in "no image", which answers nothing.
_NO_BEFORE_A_NOUN = re.compile(r"\bno (?!(?:it|the|there|this|that|they|he|she|i|because|or)\b)(?=[a-z])", re.I)
# Before a noun, "A" is an article. "I" is nearly always a pronoun.
_LETTER_IN_PROSE = re.compile(
    r"(?<![\w'\u2019{-])(?!I\b|A (?!(?:is|or|and|seems|looks|appears)\b)\w)([A-Z])(?![\w'\u2019+#}-])"
)
_NAMED_LETTER = re.compile(r"(?<=[a-z] )A(?= )")
# Multilingual models slip into Chinese or Japanese for an answer of one word.
_IN_ENGLISH = {
    word: english
    for english, words in {
        "yes": "是 是的 对 はい",
        "no": "否 不是 不 いいえ",
        "left": "左 左边 左侧 左側",
        "right": "右 右边 右侧 右側",
        "up": "上",
        "down": "下",
        "front": "前 前面",
        "back": "后 后面 後ろ",
    }.items()
    for word in words.split()
}


def with_mentions(text: str, options: Sequence[str], question: str) -> str:
    """A plain text with {B} for the second option's letter, {b} for its words, and OTHER for a longer phrase."""
    letters = LETTERS[: len(options)]

    def label(found: re.Match[str] | regex.Match[str]) -> str:
        letter = "".join(found.groups("")).upper()
        return f"{{{letter}}} " if letter in letters else found[0]

    text = _LABEL.sub(label, re.sub(r"[{}]", " ", with_directions_as_listed(text, options)))
    text = _LEADING_LETTER.sub(label, _with_option_words(text, options))
    text = with_other_answers(text, options, question)
    if not any(_OWN_LETTER.search(plain(option)) for option in options):
        text = _PICKED_LETTER.sub(label, text)
    if "{" not in text and (english := _IN_ENGLISH.get(text.strip(" .。!"))):
        return _with_option_words(english, options)
    return text


def with_letters_in_prose(text: str, options: Sequence[str]) -> str:
    """The text with letters marked, as in "I choose B". If options name points, "point B" is the option with it."""
    holders = defaultdict(list)
    for holder, option in zip(LETTERS, options, strict=False):
        for letter in set(_OWN_LETTER.findall(plain(option))):
            holders[letter].append(holder)

    def mention(found: re.Match[str]) -> str:
        meant = holders.get(found[0], found[0] if found[0] in LETTERS[: len(options)] else "")
        return " ".join(f"{{{letter.lower()}}}" for letter in meant) or found[0]

    return _LETTER_IN_PROSE.sub(mention, _NAMED_LETTER.sub(mention, text))


def _with_option_words(text: str, options: Sequence[str]) -> str:
    """The text with options' words marked: the longest first, so that "front left" is not also "left"."""
    owners = defaultdict(list)
    for letter, option in zip(LETTERS, options, strict=False):
        # An option that is itself a letter could not be told from one.
        if (phrase := normalised(option)) and phrase.upper() not in set(LETTERS):
            owners[tuple(phrase.split())].append(f"{{{letter.lower()}}}")
    for first, *rest in list(owners):
        if first in ("the", "a", "an") and len(" ".join(rest)) > 2:
            owners.setdefault(tuple(rest), owners[first, *rest])
    for wanted in sorted(owners, key=len, reverse=True):
        text = _NO_BEFORE_A_NOUN.sub("", text) if wanted == ("no",) else text
        # Blanking the mentions so far keeps their letters from being words, and keeps every position.
        words = words_in(re.sub(r"\{\w\}", " \N{NOT SIGN} ", text))
        pieces, end = [], 0
        for start in range(len(words)):
            run = words[start : start + len(wanted)]
            if run[0].start >= end and tuple(word.text for word in run) == wanted:
                pieces += [text[end : run[0].start], " ".join(owners[wanted])]
                end = run[-1].end
        text = "".join(pieces) + text[end:]
    return text
