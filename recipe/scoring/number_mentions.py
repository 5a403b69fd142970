"""Finding the numbers in a reply that could be its answer, each with what its sentence says of it.

The patterns here read a sentence in which each number is one sign: § for digits, ¶ for a word, and ¤ with a unit.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tablehand.recipe.scoring.quantities import (
    QUANTITY,
    Quantity,
    is_same_unit,
    kind_of,
    quantity_of,
    starts_with_unit,
    unit_asked_for,
    with_plain_maths,
)
from tablehand.recipe.scoring.topic import DIMENSIONS, noun_phrase, request_in, singular, topic_of
from tablehand.recipe.words import plain

_N = "[§¶¤]"
_NUMBER = re.compile(_N)
_ROUGHLY = r"(?:(?:about|around|roughly|approximately|approx\.?|maybe|perhaps|possibly|just|only|the|a) |[~≈] ?){0,2}"
_DASH = "[-\u2013\u2014]"
_PICTURES = "image|frame|picture|photo|view|viewpoint|video|clip"
_LABELLED = frozenset(
    f"{_PICTURES}|figure|fig|object|obj|item|id|label|step|point|region|box|mark|marker|option|row|column".split("|")
)
_MORE_LABELS = rf"(?:(?:,? (?:and|to|or|through) |, ?| ?{_DASH} ?| & )#?§(?! [a-z]+(?<![aiu])s\b(?<!shows))){{0,40}}"
_LABEL = re.compile(rf"(?<!\bthe )(?<!\bthis )(?<![§¶] )\b([a-z]+)\.? #?§{_MORE_LABELS}")
_OPERATOR = r"(?:[+\u00d7÷^√]|(?<!¤ )/|/(?! ¤)|\b(?:plus|minus|times|(?:divided|multiplied) by)\b)"


def _any_of(*patterns: str) -> list[re.Pattern[str]]:
    return [re.compile(pattern) for pattern in patterns]


# A number in one of these is never the answer.
_NEVER = _any_of(
    # Names, times and places: "#2", "2nd", "3D", "0:15", "(40, 52, 17)".
    r"#§|[a-z]-§|§(?:st|nd|rd|th|d)\b|§:§|[(\[] ?§(?:, ?§){1,8} ?[)\]]",
    # The pronoun "one", fractions in words, and numbers too large to be read.
    r"\b(?:which|this|that|the|no|each|any|every|other) ¶(?! [a-z]+s\b)|¶ (?:can|could|might|would|must|another)\b",
    r"¶[ -](?:thousand|million|billion|third|quarter|half|fifth)",
    # What is denied, supposed, or only a margin.
    rf"(?:\bnot|n't|\brather than|\binstead of|\bexcluding|\bout of|(?<!no )\b(?:more|less|fewer) than) {_ROUGHLY}{_N}",
    r"\b(?:assum(?:e|es|ing)|suppos(?:e|ing)|if)\b(?:(?!\bthen\b)[^,;:]){0,200}(?=[,;:]|\bthen\b)",
    rf"(?:± ?|\b(?:give or take|off by|(?:error|margin|uncertainty)(?: of| is|:)"
    rf"|confidence\W{{0,2}}(?: is| of)?) ){_ROUGHLY}{_N}",
    r"§ ?% (?:sure|confiden|certain)",
    # The terms of a calculation.
    rf"{_N}\)?(?: [a-z]+){{0,2}} ?{_OPERATOR}(?= ?[(√]?{_ROUGHLY}[§¶¤(]|(?<![a-z/]) ?[a-z])",
    rf"{_OPERATOR} ?\(?{_N}",
    rf"{_N} by {_N}|{_N}(?: ?{_DASH} ?{_N}){{1,20}}(?=\)? ?[=≈])",
)
_RANGE = re.compile(
    rf"\bbetween {_ROUGHLY}{_N} and {_N}|{_N}(?: ?(?:{_DASH}|~) ?|,? (?:to|or) {_ROUGHLY}){_N}(?! ?[=≈])"
)
_CONVERSION = re.compile(rf"(?=¤(?: [a-z]+)?,? ?(?:[(/=≈]|or |i\.e\.,? |that is,? |which is ) ?{_ROUGHLY}(¤))")
# A number in one of these is the answer only if there is no other.
_ASIDE = _any_of(
    r"\([^()]{0,200}\)",
    r"\b(?:because|since|although|though|while|whereas|including|(?<!the )given|considering|of which"
    r"|typical(?:ly)?|standard|usually|normally|first thought|at first|initially)\b[^,;:]{0,200}",
    r"\b(?:based on|compared|using)\b(?:(?! is | are )[^,;:]){0,200}",
    r", (?:as|with(?! a total))\b[^,;:]{0,200}",
    rf"\b(?:the|these|those|its|their|other|remaining|than|within|first|last|over|under) {_N}",
    rf"{_N}(?: [a-z]+)? each\b|\beach (?:is )?{_ROUGHLY}{_N}|{_N}-[a-z]",
)
_CONCLUSION = _any_of(
    r"(?:(?:^|[,;] |\band )(?:so|overall)|\b(?:thus|hence|therefore|in conclusion|in summary|actually|final(?:ly)?"
    r"|makes|making|gives|giving|leaves|leaving|bringing|(?:which|this|that) (?:means|suggests)"
    r"|(?:best|my) (?:estimate|guess|count)|i(?:'d| would| will|'ll) (?:say|go|guess|estimate)))\b.*",
)
_RESULT = _any_of(
    rf"\b(?:total|combined|altogether)\b[^§¶¤,;]{{0,60}}{_N}",
    rf"{_N}[a-z ]{{0,30}}\b(?:total|in all(?! [a-z§])|altogether|combined)\b",
    rf"(?:(?<!\b[a-z])(?<!\b[a-z] )[=≈]|\bequals|\bi\.e\.,?) ?{_ROUGHLY}{_N}",
)
_CLAUSE = re.compile(r"(?:(?!\b(?:and|but|while|whereas|so|with)\b)[^,;()])+|[a-z]+")
_COUNTED = re.compile(r"\b(?:how many|number of|count (?:each|the|all)) (?:of (?:the|these) (?:\w+ (?=\w+s\b))?)?")
_MEASURE = re.compile(
    r"\bhow (?:far|long|tall|high|wide|deep)\b|\bwhat(?: is|'s| was) the [a-z]+ (?:of|between|from|to)\b"
)
_DIFFERENCE = re.compile(r" (?:more|less|[a-z]+er) than\b")
# After these, a number of the question's may well be the answer too.
_STATING_WORDS = frozenset(("", "is", "are", "was", "were", "has", "have", "about", "and", ":", ","))
_PART = re.compile(r" (?:of|is|are|was|were|has|have|being|appears?|seems?|stands?|sits?)\b")
_ADDITION = re.compile(r"\b(?:another|also|additional(?:ly)?|more(?! than)|as well)\b")
_NOT_COUNTED = frozenset([*_PICTURES.split("|"), "second", "minute", "px", "pixel"])
# A reply may count these under any other noun.
_ANY_THING = frozenset(("object", "thing", "item", "piece", "person", "animal", "vehicle", "shape", "type", "kind"))
_PLURAL = re.compile(r" [a-z]{2,}[^\Wsu]s\b")
_CONVERSION_TOLERANCE = 0.12
# How far from a number its noun is looked for, in characters.
_REACH = 60
_LONGEST_CLAUSE = 400


@dataclass(frozen=True)
class Wanted:
    """What a question asks for: a measure in `unit`, or a count of the `counted` noun phrase, or neither is known.

    `measure` is its word for that, such as "distance". `given` has its own numbers, with the words before them.
    `topic` is that of the whole text, and `request` that of the sentence with the question mark.
    """

    unit: str | None
    counted: tuple[str, ...]
    measure: str | None
    topic: frozenset[str]
    request: frozenset[str]
    given: Mapping[Quantity, set[str]]

    @classmethod
    def of(cls, question: str, unit: str | None) -> "Wanted":
        text, unit = plain(question).lower(), unit and plain(unit)
        request = request_in(text)
        measures = [word for phrase in _MEASURE.findall(request) for word in topic_of(phrase)]
        *before, things = _COUNTED.split(request)
        # "How many cm" counts nothing.
        is_count = before and not (measures or kind_of(unit) or starts_with_unit(things))
        counted = noun_phrase(things) if is_count else []
        unit = None if counted else unit or unit_asked_for(question)
        signs, quantities = _with_signs(with_plain_maths(text))
        given = defaultdict(set)
        for place, quantity in quantities.items():
            given[quantity].add(_word_before(signs, place))
        measure = measures[-1] if measures else None
        return cls(unit, tuple(counted), measure, topic_of(text), topic_of(request), dict(given))


@dataclass(frozen=True)
class Mention:
    """A number in a reply. `value` is in the unit that was asked for, and is None for either end of a range.

    `noun` is the phrase that follows it, and `topic` is that of its clause. It `is_alone` if its sentence says nothing
    else. It `is_result` in "= 5" or "5 in total", `is_part` in "two are red", and `is_addition` in "also one more".
    """

    value: float | None
    quantity: Quantity
    sentence: int
    noun: tuple[str, ...]
    topic: frozenset[str]
    is_alone: bool
    is_aside: bool
    is_conclusion: bool
    is_result: bool
    is_part: bool
    is_addition: bool
    follows_and: bool
    opens_a_list: bool


def mentions_in(sentences: Sequence[str], wanted: Wanted) -> list[Mention]:
    return [mention for n, text in enumerate(sentences) for mention in _mentions(n, text.lower(), wanted)]


def _mentions(number: int, sentence: str, wanted: Wanted) -> Iterator[Mention]:
    text, quantities = _with_signs(_with_counts_as_words(sentence, wanted))
    if not quantities:
        return
    restated = _restated(text, quantities, wanted.unit)
    never = _inside(text, _NEVER) | restated.keys() | _labels(text, wanted)
    ranges, narrowed = _ranges(text, quantities, never)
    asides, conclusions, results = _inside(text, _ASIDE), _inside(text, _CONCLUSION), _inside(text, _RESULT)
    # A conversion in brackets stands in for the number before it.
    asides -= {kept for dropped, kept in restated.items() if dropped not in asides}
    is_alone = not topic_of(re.sub(r"\([^()]{0,200}\)", "", text))
    for place, topic, is_addition in _clauses(text):
        quantity, after = quantities[place], text[place + 1 : place + _REACH]
        noun = () if quantity.unit else tuple(noun_phrase(after))
        is_repeated = _word_before(text, place) in wanted.given.get(quantity, set()) - _STATING_WORDS
        if (
            place in never
            or place in narrowed
            or is_repeated
            or _measures_something_else(quantity, noun, after, wanted)
        ):
            continue
        dimensions, asked = topic & DIMENSIONS, wanted.topic & DIMENSIONS
        is_another_measure = bool(asked and ((dimensions and not dimensions & asked) or _DIFFERENCE.match(after)))
        yield Mention(
            value=None if place in ranges else quantity.to(wanted.unit),
            quantity=quantity,
            sentence=number,
            noun=noun,
            topic=topic,
            is_alone=is_alone,
            is_aside=place in asides or is_another_measure,
            is_conclusion=place in conclusions,
            is_part=bool(_PART.match(after)),
            is_result=place in results,
            is_addition=is_addition,
            follows_and=_word_before(text, place) in ("and", "plus"),
            opens_a_list=bool(re.match(rf"[a-z ]*(?::|\u2014| {_DASH} )", after)),
        )


def _with_counts_as_words(sentence: str, wanted: Wanted) -> str:
    """The sentence with "zero" or "one" for the other ways to say them, if a count was asked for."""
    if not wanted.counted:
        return sentence
    things = rf"(?=(?:(?!other|more|additional)[a-z]+ )?(?:{'|'.join(word[:-1] or word for word in wanted.counted)}))"
    sentence = re.sub(
        rf"\bno {things}|\b(?:do not|don't) see any {things}|\b(?:none|nobody|no one)\b ?", "zero ", sentence
    )
    sentence = re.sub(r"\b(?:a|one) single\b", "one", sentence)
    return re.sub(r"(?<!one )\banother\b(?! (?:\d|one|two|three|four))", "another one", sentence)


def _with_signs(sentence: str) -> tuple[str, dict[int, Quantity]]:
    """The sentence with a sign for each number, and the numbers by their places in it."""
    quantities = []

    def sign(found: re.Match[str]) -> str:
        quantities.append(quantity := quantity_of(found))
        return "¤" if quantity.unit else "¶" if found["words"] else "§"

    text = QUANTITY.sub(sign, " ".join(_NUMBER.sub(" ", sentence).replace("\u2019", "'").split()))
    return text, dict(zip((found.start() for found in _NUMBER.finditer(text)), quantities, strict=True))


def _word_before(text: str, place: int) -> str:
    return "".join(re.findall(r"\w+|\S", text[max(place - _REACH, 0) : place])[-1:])


def _places(text: str, found: re.Match[str]) -> list[int]:
    return [number.start() for number in _NUMBER.finditer(text, *found.span())]


def _inside(text: str, patterns: Sequence[re.Pattern[str]]) -> set[int]:
    """The places of the numbers that lie in a match of any of the patterns."""
    return {place for pattern in patterns for found in pattern.finditer(text) for place in _places(text, found)}


def _labels(text: str, wanted: Wanted) -> set[int]:
    """The places of numbers that name something, as in "frames 3 and 5", or "chair 2" where chairs are counted."""
    places = set()
    for found in _LABEL.finditer(text):
        after = _PLURAL.match(text, found.end())
        # "In the first image 2 chairs are visible" names no image.
        is_count = after and singular(after[0].strip()) in wanted.counted
        if singular(found[1]) in _LABELLED.union(wanted.counted[-1:]) and not is_count:
            places.update(_places(text, found))
    return places


def _restated(text: str, quantities: dict[int, Quantity], unit: str | None) -> dict[int, int]:
    """For each measure that is given in two units, the place to drop and the place to keep."""
    restated = {}
    for found in _CONVERSION.finditer(text):
        kept, dropped = found.start(), found.start(1)
        first, second = quantities[kept], quantities[dropped]
        is_near = abs(second.to(first.unit) - first.value) <= _CONVERSION_TOLERANCE * abs(first.value)
        if is_near and kind_of(first.unit) == kind_of(second.unit) and not is_same_unit(first.unit, second.unit):
            if is_same_unit(second.unit, unit):
                kept, dropped = dropped, kept
            restated[dropped] = kept
    return restated


def _ranges(text: str, quantities: dict[int, Quantity], never: set[int]) -> tuple[set[int], set[int]]:
    """The places of the ends of ranges, and of those ranges that the next number narrows down to one value."""
    ends, narrowed = set(), set()
    for found in _RANGE.finditer(text):
        if never.isdisjoint(places := _places(text, found)):
            low, high = (quantities[place].value for place in places)
            # "5 - three on the bed and two on the sofa" is no range.
            if low > high and re.search(f" {_DASH} |\u2014", found[0]):
                continue
            ends.update(places)
            following = _NUMBER.search(text, found.end())
            if following and low <= quantities[following.start()].value <= high:
                narrowed.update(places)
    return ends, narrowed


def _clauses(text: str) -> Iterator[tuple[int, frozenset[str], bool]]:
    """Each number's place, what its clause is about, and whether the clause adds to what came before."""
    start, subject = 0, frozenset[str]()
    for clause in _CLAUSE.finditer(text):
        if places := _places(text, clause):
            # Clauses without a number lead up to this one. In "it is 9 cm long and 4 cm wide", the subject goes on.
            topic = topic_of(text[start : clause.end()][-_LONGEST_CLAUSE:])
            dimensions = topic_of(clause[0]) & DIMENSIONS
            subject = (topic - DIMENSIONS) or (subject if dimensions else frozenset())
            topic = subject | (dimensions or topic & DIMENSIONS)
            is_addition = bool(_ADDITION.search(clause[0]))
            yield from ((place, topic, is_addition) for place in places)
            start = clause.end()


def _measures_something_else(quantity: Quantity, noun: Sequence[str], after: str, wanted: Wanted) -> bool:
    if quantity.unit:
        return bool(wanted.counted) or (kind_of(wanted.unit) not in (None, kind_of(quantity.unit)))
    if kind_of(wanted.unit) and (topic_of(" ".join(noun)) - DIMENSIONS or after.lstrip().startswith("%")):
        return True
    if wanted.counted and _ANY_THING.isdisjoint(wanted.counted) and _PLURAL.match(after) and topic_of(" ".join(noun)):
        return not any(word.endswith(wanted.counted) for word in noun)
    return not _NOT_COUNTED.isdisjoint(noun[:2]) and set(wanted.counted).isdisjoint(noun)
