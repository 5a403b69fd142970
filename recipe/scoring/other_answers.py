"""Telling an option from a longer phrase that holds its words, as "front-right" holds "right"."""

import re
from collections.abc import Sequence
from string import ascii_lowercase

from tablehand.recipe.scoring.topic import JOINING_WORDS, singular, topic_of
from tablehand.recipe.words import normalised

# It stands in a marked text as {b} does, for an answer that is none of the options.
OTHER = "{_}"

# Each axis has two directions, and each of those several words.
_AXES = (
    ("left", "right"),
    ("front forward forwards ahead", "back backward backwards behind rear"),
    ("up upward upwards upper top above", "down downward downwards lower bottom below"),
    ("north", "south"),
    ("east", "west"),
)
_DIRECTIONS = {word: (axis, side) for axis, ends in enumerate(_AXES) for side in (0, 1) for word in ends[side].split()}
_DIRECTION = rf"(?<![a-z])({'|'.join(_DIRECTIONS)})(?![a-z])"
_LEAD_IN = r"(?:(?:to|on|in|at|towards?|the|my|your|its|slightly|a bit|a little|then) ){0,4}"
_AND = (
    r"(?: of \w+(?: \w+)?| (?:me|you|it|the \w+))?"
    rf"(?:,? (?:and|or|then)|,(?= (?:to|towards?) the \w+\b(?! of))) {_LEAD_IN}"
)
_TWO_DIRECTIONS = re.compile(rf"{_DIRECTION}({_AND}|[-_\u2013 ]| - ){_DIRECTION}", re.IGNORECASE | re.ASCII)
_RIGHT_AS_NO_DIRECTION = re.compile(
    r"\bright (?=(?:behind|above|below|under|next to|beside|in front|there|here|now|away|answer|choice|option)\b)"
    r"|(?:(?<=\ball )|(?<=\bthat's )|(?<=\byou're )|(?<=\byou are ))right\b",
    re.IGNORECASE,
)
# These add nothing to an option beside them.
_NEUTRAL = frozenset(
    re.findall(
        r"\w+",
        """side hand most ward direction way corner part one colored coloured color colour shaped shape object item
        turn go move face rotate choose pick option choice correct final best maybe perhaps sure straight
        far farther further very quite rather somewhat more still indeed now""",
    )
)
_WORDS_OF_AN_OPTION = re.compile(r"\{([a-z])\}")
_TOKEN = r"[^\W_]+|\{[a-z]\}"
_BEFORE = re.compile(rf"({_TOKEN})([-/\u2013]|(?<=\d)[,:]| |{_AND})$", re.IGNORECASE)
_AFTER = re.compile(rf"({_AND}|[-/\u2013]|[,:](?=\d)| )({_TOKEN})", re.IGNORECASE)
# A reply, a subject or what follows "is", where that is only a short phrase, with no verb.
_PHRASE = re.compile(
    r"(?:^|(?<=[.!?] )|(?<= is )|(?<= are )|(?<='s ))((?:(?!is |are )[a-z]+,? ){0,4}\{[a-z]\}(?:,? [a-z]+){0,4}?)"
    r"(?=[.!]|$| (?:is|are)\b)",
    re.IGNORECASE | re.MULTILINE,
)
_IN_A_PHRASE = frozenset(("the", "a", "an", "and", "or", "then"))
_TIGHT_LINKS = "-", "/", "\u2013", ",", ":"
_PREFIXES = "counter", "anti", "non"
_VERB = re.compile(r"\w{2,}(?:(?<!s)s|ed)")
# "Moving left" and "clearly left" are still left.
_ADVERB_ENDINGS = "ing", "ly"
_YES_OR_NO = ["yes"], ["no"], ["true"], ["false"]
# How far from an option its neighbour is looked for, in characters.
_REACH = 80


def with_directions_as_listed(text: str, options: Sequence[str]) -> str:
    """The text with an option "back-left" for "behind and to the left", and without "right" as an adverb."""
    listed = {frozenset(map(_DIRECTIONS.get, normalised(option).split())): option for option in options}

    def as_listed(found: re.Match[str]) -> str:
        first, link, second = (part.lower() for part in found.groups())
        directions = _DIRECTIONS[first], _DIRECTIONS[second]
        if directions[0][0] == directions[1][0] or re.search(" (?:or|then) ", link):
            return found[0]
        return listed.get(frozenset(directions), f"{first}-{second}" if link in ("_", " - ") else found[0])

    if not any(map(_RIGHT_AS_NO_DIRECTION.search, options)):
        text = _RIGHT_AS_NO_DIRECTION.sub("", text)
    return _TWO_DIRECTIONS.sub(as_listed, text)


def with_other_answers(marked: str, options: Sequence[str], question: str) -> str:
    """A marked text with OTHER for each option whose words are only a part of what is said there."""
    finder = _LongerPhrases(options, question)
    return _PHRASE.sub(finder.in_phrase, _WORDS_OF_AN_OPTION.sub(finder.by_neighbours, marked))


class _LongerPhrases:
    """The two ways in which a reply is seen to say more than an option. Each gives the text for a match."""

    def __init__(self, options: Sequence[str], question: str) -> None:
        self._options = {
            letter: normalised(text).split() for letter, text in zip(ascii_lowercase, options, strict=False)
        }
        words = {word for option in self._options.values() for word in option if word.isalpha()}
        self._axes = {_DIRECTIONS[word][0] for word in words if word in _DIRECTIONS}
        # The "image" of "first image" and "second image" tells no options apart.
        common = [word for word in words if sum(word in option for option in self._options.values()) > len(options) / 2]
        self._vocabulary, self._asked = words - JOINING_WORDS, topic_of(" ".join([question, *common]))

    def by_neighbours(self, mention: re.Match[str]) -> str:
        """Anywhere in a sentence, by the word before or after: "front-right", "behind and to the left", "2-3"."""
        option = self._options[mention[1]]
        before = _BEFORE.search(mention.string, max(mention.start() - _REACH, 0), mention.start())
        after = _AFTER.match(mention.string, mention.end())
        if option in _YES_OR_NO:
            return mention[0]
        if before and (before[1].lower() in _PREFIXES or self._extends(option[0], before[2], before[1].lower())):
            return OTHER
        # "On the left above the desk" goes on to another matter.
        if after and after[0].lower() not in (" behind", " above", " below"):
            return OTHER if self._extends(option[-1], after[1], after[2].lower()) else mention[0]
        return mention[0]

    def in_phrase(self, phrase: re.Match[str]) -> str:
        """In a short phrase, by any word that the question does not have: "the table lamp", "dark blue"."""
        mention = _WORDS_OF_AN_OPTION.search(phrase[1])
        rest = re.findall("[a-z]+", _WORDS_OF_AN_OPTION.sub("", phrase[1]).lower())
        has_verb = any(_VERB.fullmatch(word) for word in rest)
        if not mention or has_verb or not (JOINING_WORDS - _IN_A_PHRASE).isdisjoint(rest):
            return phrase[0]
        option = self._options[mention[1]]
        # A number is followed by what it counts, and "yes" by anything.
        if option in _YES_OR_NO or not option[-1].isalpha():
            return phrase[0]
        is_list = not {"and", "or", "then"}.isdisjoint(rest) or "," in phrase[1]
        added = [
            word for word in rest if topic_of(word) and word not in _NEUTRAL and not word.endswith(_ADVERB_ENDINGS)
        ]
        says_more = any(is_list or singular(word) not in self._asked for word in added)
        return phrase[0].replace(mention[0], OTHER) if says_more else phrase[0]

    def _extends(self, edge: str, link: str, neighbour: str) -> bool:
        """Whether `neighbour`, joined by `link` to the option's word `edge`, changes what the option means."""
        if neighbour.startswith("{"):
            return link in "-/"
        if edge.isdigit():
            return neighbour.isdigit() and (link in _TIGHT_LINKS or " or " in link)
        if link in _TIGHT_LINKS:
            return neighbour not in _NEUTRAL
        if edge in _DIRECTIONS and neighbour in _DIRECTIONS:
            return link == " " or _DIRECTIONS[neighbour][0] in self._axes
        is_expected = link == " " and (neighbour in _NEUTRAL or singular(neighbour) in self._asked)
        return neighbour in self._vocabulary and not is_expected
