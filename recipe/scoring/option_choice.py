"""Telling which of the options that a reply mentions is its choice. The texts here are marked by `with_mentions`."""

import re
from collections.abc import Iterator

from tablehand.recipe.answer_key import LETTERS
from tablehand.recipe.scoring.other_answers import OTHER
from tablehand.recipe.scoring.topic import topic_of

MENTION = re.compile(r"\{([A-Za-z_])\}")
# The index of an answer that is none of the options.
NO_OPTION = -1
# What a sentence may hold besides its answer, and still say nothing else.
_FILLER = re.compile(
    r"\b(?:so|thus|hence|therefore|actually|it|that|is|s|the|i|choose|pick|correct|final|option|answer|about|around"
    r"|roughly|approximately)\b|[\W_]",
    re.IGNORECASE,
)
_CONCLUSION = re.compile(
    r"(?:(?:^|, )(?:so|overall|in conclusion|in summary)|\b(?:thus|hence|therefore)"
    r"|^this (?:means|indicates|suggests))\b.*",
    re.IGNORECASE,
)
# Unless another letter follows, or words that stand as its own and may be another option's.
_LEADING_LETTER = re.compile(
    r"\W*?\{([A-Z])\}(?!\W*\w+[ -]\{_\}\W*$|\W*\{_\}[ -]\w+\W*$)"
    r"(?!\W*(?:(?:or|and|the) +)?(?:\{[A-Z]\}|\{[a-z_]\} *(?:[^\w {]|$)))"
)
_CLOSING_LETTER = re.compile(r"\{[A-Z]\}[\W_]*(?:\{[a-z]\}[\W_]*)?$")
_REJECTED = re.compile(r"(?:\{\w\} *){1,2}(?:is|does|seems)(?: not| wrong| incorrect|n['\u2019]t)\b")
# A clause that denies an option, or brings it in for comparison or as a reason.
_ASIDE = re.compile(
    r"(?:\b(?:not|cannot|neither|than|instead of|unlike|compared|opposed to|while|whereas|although|because|since)"
    r"|n['\u2019]t)\b.*?(?=[,;:]|\bbut\b|$)",
    re.IGNORECASE,
)
_OPENS_WITH_A_CHOICE = re.compile(
    r"\W*(?:(?-i:\{[A-Z]\})|(?:the )?\{\w\} *(?:[,;:(\u2013\u2014-]|because|since|as\b))", re.I
)
_CHOOSING = re.compile(r"\b(?:fits|matches|best|correct|choose|choice|pick|select|go with|say|must be|wins)\b", re.I)
_COMPARING = re.compile(
    r"\b(?:more|most) \w+"
    r"|\b(?:is|are|seems?|appears?|looks?) (?:the |much |slightly |to be )?(?!under|over)\w{3,}(?:er|est)\b"
)
_CONTRAST = re.compile(r"\b(?:on the other hand|(?:in|by) contrast|meanwhile)\b", re.I)
_ABOUT_IT = re.compile(r"(?:it|that|they|i)\b", re.I)


def chosen_options(sentences: list[str], asked: frozenset[str]) -> set[int]:
    """The one option that the sentences choose, or else all that came up. `asked` is the topic of the question."""
    seen: set[int] = set()
    for found in _choices(sentences, asked):
        if len(found) == 1:
            return found
        seen |= found
    return seen


def opening_choice(sentence: str) -> set[int]:
    """The options of a reply's first sentence, if that is only an answer or starts with a letter."""
    return _chosen(sentence) if is_bare(sentence, MENTION) or re.match(r"\W*\{[A-Z]\}", sentence) else set()


def without_listed_options(text: str, count: int) -> str:
    """The text without any list of all the options, a line for each, since that chooses none."""
    lines = (rf"^[ \t-]*\{{{letter}\}}[^\w\n]*\{{{letter.lower()}\}}.*" for letter in LETTERS[:count])
    return re.sub(r"\n+".join(lines), "", text, flags=re.MULTILINE)


def _choices(sentences: list[str], asked: frozenset[str]) -> Iterator[set[int]]:
    """The options named at each place where a reply may make its choice, the surest place first."""
    if bare := [sentence for sentence in sentences if is_bare(sentence, MENTION)]:
        yield set().union(*map(_chosen, bare))
        return
    naming = [sentence for sentence in sentences if _chosen(sentence)]
    conclusions = [_chosen(clause) for sentence in naming for clause in _CONCLUSION.findall(sentence)]
    yield from list(filter(None, conclusions))[-1:]
    yield from (_chosen(sentence) for sentence in naming[-1:] if _CLOSING_LETTER.search(sentence))
    *earlier, last = [_chosen(sentence) for sentence in naming] or [set()]
    # It went through the options, and came back to one.
    if last in earlier and len(set().union(*earlier)) > 2:
        yield last
    if naming:
        yield from _by_weight(naming, asked, opens=naming[0] is sentences[0])


def _by_weight(naming: list[str], asked: frozenset[str], opens: bool) -> Iterator[set[int]]:
    """The options of the sentence that sounds most like an answer. `opens` is whether the first opens the reply."""
    weights = [_weight(sentence, asked) for sentence in naming]
    most = max(weights)
    first, last = _chosen(naming[0]), _chosen(naming[-1])
    heaviest = [_chosen(sentence) for sentence, weight in zip(naming, weights, strict=True) if weight == most]
    if any(most):
        yield first if opens and weights[0] == most else heaviest[-1]
    if not opens or len(first) > 1:
        yield last
    else:
        # With nothing to tell them apart, either may be the one that is only described.
        yield first | last if len(last) == 1 else first


def _weight(sentence: str, asked: frozenset[str]) -> tuple[int, ...]:
    """How much a sentence sounds like the answer to a question with these words. The surest sign comes first."""
    if _CONTRAST.search(sentence):
        return (0,)
    comparisons = topic_of(" ".join(_COMPARING.findall(sentence)))
    return (
        bool(_OPENS_WITH_A_CHOICE.match(sentence)),
        bool(_CHOOSING.search(sentence)),
        bool(comparisons & asked),
        len(topic_of(MENTION.sub("", sentence)) & asked),
        bool(comparisons or _ABOUT_IT.match(sentence)),
    )


def is_bare(sentence: str, answer: re.Pattern[str]) -> bool:
    """Whether a sentence is an answer of this pattern, and says nothing else."""
    return bool(answer.search(sentence)) and not _FILLER.sub("", answer.sub("", sentence))


def _chosen(sentence: str) -> set[int]:
    """The options that a sentence chooses. Of several, a letter decides if its own words are among them."""
    sentence = _ASIDE.sub("", _REJECTED.sub(" ", sentence))
    if leading := _LEADING_LETTER.match(sentence):
        return {LETTERS.index(leading[1])}
    found = MENTION.findall(sentence)
    by_letter = {LETTERS.index(letter) for letter in found if letter.isupper()}
    by_words = {LETTERS.index(letter.upper()) for letter in found if letter.islower()}
    by_words |= {NO_OPTION} if OTHER in sentence else set()
    return by_letter if by_letter and by_letter <= by_words else by_letter | by_words
