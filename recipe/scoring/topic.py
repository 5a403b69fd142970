"""What a question or a clause is about, so that the part of a reply that answers the question can be found."""

import re

# The words that join a sentence together. One of them ends a noun phrase.
JOINING_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a an the this that these those it its they them their there here i we you my your s t d m ll ve re
        is are was were be been being am has have had do does did can could may might will would should must
        and or but so if as than then because since while which who what where when how not no
        of in on at to from by with for near next beside behind under over above below along around across between
        against inside outside within into through throughout per out up down off apart away
        about approximately approx roughly nearly almost exactly only just also too each both all altogether
        therefore thus hence however overall respectively""",
    )
)
# Any reply may have these, whatever it is about.
_EMPTY_WORDS = JOINING_WORDS | frozenset(
    re.findall(
        r"\w+",
        """see seen saw show shown visible appear seem look find found count counted contain present estimate estimated
        measure measured measuring say think probably likely based provided given image picture photo frame video view
        scene room many much number total answer question reply value distinct different unique unit""",
    )
)
# The adjectives and nouns of each dimension, under one name.
_DIMENSION_OF = {
    word: name
    for name, words in {
        "length": "length long",
        "width": "width wide",
        "height": "height high tall above",
        "depth": "depth deep",
        "distance": "distance far away apart gap",
    }.items()
    for word in words.split()
}
DIMENSIONS = frozenset(_DIMENSION_OF.values())
_SAME_AS = {
    **{"people": "person", "men": "man", "women": "woman", "children": "child"},
    **{"television": "tv", "couch": "sofa", "fridge": "refrigerator"},
    **dict.fromkeys(("closer", "closest", "nearest"), "nearer"),
    **dict.fromkeys(("further", "furthest", "farthest"), "farther"),
}
_WORD = re.compile(r"[a-z]+")


def singular(word: str) -> str:
    """One form for a noun and its plural, and for "closer" and "nearest". It need not be a word."""
    for plural, ending in ("ies", "y"), ("lves", "lf"), ("ches", "ch"), ("shes", "sh"), ("xes", "x"), ("sses", "ss"):
        if word.endswith(plural):
            word = word.removesuffix(plural) + ending
            break
    else:
        word = word if word.endswith("ss") else word.removesuffix("s")
    return _SAME_AS.get(word, word)


def topic_of(text: str) -> frozenset[str]:
    """The words that say what a text is about."""
    words = (_DIMENSION_OF.get(word, word) for word in _WORD.findall(text.lower()))
    return frozenset(singular(word) for word in words if word not in _EMPTY_WORDS) - _EMPTY_WORDS


def request_in(question: str) -> str:
    """The sentence that asks: the last with a question mark. Without one, the whole text."""
    asked, mark, _ = question.rpartition("?")
    return re.split(r"[.?!]\s", asked)[-1] if mark else question


def noun_phrase(text: str) -> list[str]:
    """The words with which a text starts, up to a joining word or a mark: "red chair" of " red chairs by the door"."""
    words = []
    for word in _WORD.findall(re.split("[^a-z -]", text.lower(), maxsplit=1)[0])[:4]:
        if word in JOINING_WORDS:
            break
        words.append(singular(word))
    return words
