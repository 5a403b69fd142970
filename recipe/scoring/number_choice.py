"""Telling which of a reply's numbers is its answer."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from tablehand.recipe.scoring.number_mentions import Mention, Wanted, mentions_in
from tablehand.recipe.scoring.topic import DIMENSIONS

Mentions = Sequence[Mention]

_REFUSAL = re.compile(r"\b(?:cannot|can['\u2019]t|unable|impossible|not possible)\b", re.IGNORECASE)


def answered_number(sentences: Sequence[str], wanted: Wanted) -> float | None:
    """The number that answers the question. Each rule in turn narrows the numbers down, until one value is left."""
    mentions: Mentions = mentions_in(sentences, wanted)
    stated = [mention for mention in mentions if not mention.is_aside]
    if any(map(_REFUSAL.search, sentences)):
        # What a refusal says in passing, or of other things, is no answer even if it has no other number.
        mentions = [mention for mention in stated if not (wanted.counted and mention.noun) or _shared(mention, wanted)]
    # If all that it states is from the question, the answer may be said in passing.
    elif _not_given(stated, wanted):
        mentions = stated
    for rule in _RULES:
        if not mentions or _agree(mentions, wanted):
            break
        mentions = rule(mentions, wanted) or mentions
    return mentions[0].value if _agree(mentions, wanted) else None


def _agree(mentions: Mentions, wanted: Wanted) -> bool:
    """Whether they are one value. "2 by the desk and 2 by the bed" are two counts, which the reply did not add up."""
    for first, second in pairwise(mentions):
        here, there = first.topic - wanted.topic, second.topic - wanted.topic
        is_elsewhere = wanted.counted and here and there and here.isdisjoint(there) and not second.is_part
        is_added = second.is_addition or is_elsewhere or (second.follows_and and first.topic != second.topic)
        if is_added and not (second.quantity.unit or second.is_conclusion or second.is_result):
            return False
    return len({mention.value for mention in mentions}) == 1


def _of_the_thing_counted(mentions: Mentions, wanted: Wanted) -> Mentions:
    """Not the 2 of "2 tables", if chairs are counted. A number without a noun may be of chairs."""
    most = max(_shared(mention, wanted) for mention in mentions)
    return [
        mention for mention in mentions if _shared(mention, wanted) == most or not mention.noun or mention.is_result
    ]


def _shared(mention: Mention, wanted: Wanted) -> int:
    """How many words of its noun phrase are those of the thing counted. An armchair is a chair."""
    return sum(word.endswith(wanted.counted) for word in mention.noun)


def _closing(mentions: Mentions, wanted: Wanted) -> Mentions:
    """The conclusion of the last sentence that has a number, or that sentence if it is a number and ends no list."""
    last = [mention for mention in mentions if mention.sentence == mentions[-1].sentence]
    is_list = len({mention.sentence for mention in mentions if mention.is_alone}) > 2
    concluded = [mention for mention in last if mention.is_conclusion]
    return concluded or [mention for mention in last if mention.is_alone and not is_list]


def _opening(mentions: Mentions, wanted: Wanted) -> Mentions:
    """The first sentence, if it is only a number."""
    alone = [mention for mention in mentions if mention.is_alone]
    return alone if all(mention.sentence == 0 for mention in alone) else []


def _broken_down(mentions: Mentions, wanted: Wanted) -> Mentions:
    """The first number, if those after it are its parts."""
    first, *parts = mentions
    values = [part.value or 0 for part in parts]
    if first.value is None or first.value < sum(values) or first.value == max(values):
        return []
    stands_apart = first.topic <= wanted.topic or first.sentence < parts[0].sentence
    is_count = wanted.counted or not wanted.topic
    adds_up = is_count and first.value == sum(values) and not any(part.is_result for part in parts)
    return [first] if first.opens_a_list or (adds_up and stands_apart) else []


def _not_given(mentions: Mentions, wanted: Wanted) -> Mentions:
    return [mention for mention in mentions if mention.quantity not in wanted.given]


def _of_the_measure_asked(mentions: Mentions, wanted: Wanted) -> Mentions:
    """Those whose clause names what was asked for, as "the difference is 3" does. "It is 2 m" may be of anything."""
    if not any(wanted.measure in mention.topic for mention in mentions):
        return []
    return [mention for mention in mentions if wanted.measure in mention.topic or not mention.topic]


def _with_a_unit(mentions: Mentions, wanted: Wanted) -> Mentions:
    """Not the 6 of "it seats 6 and measures 160 cm". What a calculation gives needs no unit."""
    if not (wanted.unit and any(mention.quantity.unit for mention in mentions)):
        return []
    last = mentions[-1]
    return [mention for mention in mentions if mention.quantity.unit or mention.is_result or mention is last]


def _nearest_the_question(mentions: Mentions, wanted: Wanted) -> Mentions:
    """Not those whose clause has only a part of the question's words that another has."""
    topic = wanted.request - set(wanted.counted) - DIMENSIONS
    most = max((mention.topic & topic for mention in mentions), key=len)
    nearest = [mention for mention in mentions if not (mention.topic and mention.topic & topic < most)]
    # After its working, a reply may state the answer in few words.
    last = mentions[-1]
    is_summary = last.topic <= wanted.topic and last.sentence > nearest[-1].sentence and not last.is_part
    return [*nearest, last] if is_summary else nearest


def _result(mentions: Mentions, wanted: Wanted) -> Mentions:
    """The total, or the result of the last calculation, if the reply ends on it or it is the only one."""
    results = [mention for mention in mentions if mention.is_result or mention.is_conclusion]
    if not results or (results[-1] is not mentions[-1] and any(mention.is_addition for mention in mentions)):
        return []
    later = [mention for mention in mentions if mention.sentence > results[-1].sentence]
    if any(mention.topic <= wanted.topic for mention in later):
        return later
    is_last_said = results[-1].is_result or len({mention.sentence for mention in mentions}) > 1
    return results[-1:] if is_last_said else []


def _longest(mentions: Mentions, wanted: Wanted) -> Mentions:
    """The largest of one thing's dimensions, if that was asked for."""
    is_one_thing = len({mention.topic - DIMENSIONS for mention in mentions} - {frozenset()}) <= 1
    are_dimensions = all(mention.value and mention.topic & DIMENSIONS for mention in mentions)
    if "longest" in wanted.topic and is_one_thing and are_dimensions:
        return [max(mentions, key=lambda mention: mention.value or 0)]
    return []


def _plainly_stated(mentions: Mentions, wanted: Wanted) -> Mentions:
    """Those said in nothing but the question's words, and not of a part, unless the reply goes on to add more."""
    if any(mention.is_addition or mention.follows_and for mention in mentions if not mention.is_part):
        return []
    wholes = [mention for mention in mentions if not mention.is_part]
    plain = [mention for mention in wholes if mention.topic <= wanted.topic]
    return plain if any(mention.topic for mention in plain) else wholes


_RULES: list[Callable[[Mentions, Wanted], Mentions]] = [
    _of_the_thing_counted,
    _closing,
    _opening,
    _broken_down,
    _not_given,
    _longest,
    _of_the_measure_asked,
    _with_a_unit,
    _nearest_the_question,
    _result,
    _plainly_stated,
]
