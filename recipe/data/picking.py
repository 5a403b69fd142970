"""Choosing a scene's questions: unambiguous, capped and with balanced answers, as in section B.4 of SenseNova-SI."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, permutations

from tablehand.envs.scene.layout import Rng
from tablehand.errors import InputError, check_range, unknown
from tablehand.recipe.annotation import AnnotatedScene
from tablehand.recipe.data.rules import Rules
from tablehand.recipe.data.selection import Selection
from tablehand.recipe.data.tally import Tally
from tablehand.recipe.questions import KINDS
from tablehand.recipe.questions.base import Ambiguous, Finding, ImageSet, Kind, NotUnique
from tablehand.recipe.samples import CAPABILITIES

_MOST_OPTIONS = 4
_TRIES_PER_KIND, _PER_KIND_AND_VIEW = 24, 3
_PAIRS_PER_SCENE = 28
# What one scene cannot supply is made up by later ones, within this many scenes' worth.
_SCENES_OF_CREDIT = 3
# Numbers within this ratio count as one answer, which may be right for this share of a kind's questions.
_LIKE_NUMBERS, _SHARE_OF_LIKE_NUMBERS = 1.2, 0.3


@dataclass(frozen=True)
class Question:
    """`about` are the indexes of its objects. `options` are in the order in which they are offered."""

    kind: Kind
    images: ImageSet
    about: tuple[int, ...]
    text: str
    finding: Finding
    options: tuple[str, ...]


class _Balance:
    """Keeps any one answer to one kind of question from being right more often than chance would have it."""

    def __init__(self, is_drill: bool) -> None:
        self._is_drill = is_drill
        self._surplus: defaultdict[str, float] = defaultdict(float)
        self._letters: Counter[tuple[int, int]] = Counter()
        self._numbers: Counter[int] = Counter()

    def allows(self, answer: str, options: tuple[str, ...]) -> bool:
        if self._is_drill:
            return True
        if options:
            return self._surplus[answer] < 1
        return self._numbers[_like(answer)] <= _SHARE_OF_LIKE_NUMBERS * self._numbers.total()

    def take(self, answer: str, options: tuple[str, ...], rng: Rng) -> tuple[str, ...]:
        """Count the answer, and give the options with it at the letter that has been right the least."""
        if self._is_drill:
            return ()
        if not options:
            self._numbers[_like(answer)] += 1
            return ()
        for option in options:
            self._surplus[option] += (option == answer) - 1 / len(options)
        place = min(rng.shuffled(range(len(options))), key=lambda n: self._letters[len(options), n])
        self._letters[len(options), place] += 1
        others = rng.shuffled(option for option in options if option != answer)
        return (*others[:place], answer, *others[place:])


def _like(number: str) -> int:
    return round(math.log(float(number), _LIKE_NUMBERS))


def shares(weights: Mapping[str, float]) -> dict[str, float]:
    """Each kind's share of the questions. Capabilities get equal ones, which their kinds share equally.

    A weight, under the name of a kind or of a capability, multiplies that.
    """
    for name, weight in weights.items():
        if name not in KINDS and name not in CAPABILITIES:
            raise unknown("kind or capability", name, [*CAPABILITIES, *KINDS])
        check_range(f"weights.{name}", weight, 0, 1000)
    siblings = Counter(kind.capability for kind in KINDS.values() if not kind.is_drill)
    sizes = {
        name: weights.get(name, 0 if kind.is_drill else 1) * weights.get(kind.capability, 1) / siblings[kind.capability]
        for name, kind in KINDS.items()
    }
    if not any(sizes.values()):
        raise InputError("The weights leave no kind of question. Raise one above 0.")
    return {name: size / sum(sizes.values()) for name, size in sizes.items()}


class Picker:
    """Each scene earns each kind its share of `per_scene` questions."""

    def __init__(self, rules: Rules, weights: Mapping[str, float], seed: int, tally: Tally) -> None:
        self._rules, self._seed, self._tally = rules, seed, tally
        self._shares = {name: share * rules.per_scene for name, share in shares(weights).items()}
        self._credit = dict.fromkeys(KINDS, 0.0)
        self._balances = {name: _Balance(kind.is_drill) for name, kind in KINDS.items()}

    def pick(self, scene: AnnotatedScene) -> list[Question]:
        """Questions on the same images come together."""
        for name, share in self._shares.items():
            self._credit[name] = min(self._credit[name] + share, max(share * _SCENES_OF_CREDIT, 1))
        rng = Rng(f"questions/{self._seed}/{scene.id!a}")
        picked: list[Question] = []
        for images in self._image_sets(Selection(scene, self._rules, self._tally), rng):
            room = min(self._rules.per_set, self._rules.per_scene - len(picked))
            if not room:
                break
            picked += self._pick_from(images, room, rng)
        return picked

    def _image_sets(self, selection: Selection, rng: Rng) -> Iterator[ImageSet]:
        """Sets of several images come first, so that the questions which either could carry go to them."""
        yield from selection.videos()
        for pair in selection.pairs(rng, _PAIRS_PER_SCENE):
            yield pair
            if marked := selection.marked(pair, rng):
                yield marked
        # An image costs as much to learn from as several questions, so the fullest views go first.
        yield from sorted(selection.views(rng), key=lambda view: -len(view.subjects))

    def _pick_from(self, images: ImageSet, room: int, rng: Rng) -> Iterator[Question]:
        kinds = [kind for kind in KINDS.values() if images.form in kind.forms and self._credit[kind.name] >= 1]
        # A kind that single views can carry is no reason to draw several.
        if images.form != "view" and all("view" in kind.forms for kind in kinds):
            return
        candidates = {kind.name: self._candidates(kind, images, rng) for kind in rng.shuffled(kinds)}
        rounds = _PER_KIND_AND_VIEW if images.form == "view" else room
        for name in [*candidates] * rounds:
            if self._credit[name] >= 1 and (candidate := next(candidates[name], None)):
                if not self._tally.passes("cap reached", room > 0):
                    continue
                about, finding, options = candidate
                room -= 1
                self._credit[name] -= 1
                names = [images.scene.objects[index].name for index in about]
                text = rng.choice(KINDS[name].wordings).format(*names, **finding.words)
                options = self._balances[name].take(finding.answer, options, rng)
                yield Question(KINDS[name], images, finding.about or about, text, finding, options)

    def _candidates(
        self, kind: Kind, images: ImageSet, rng: Rng
    ) -> Iterator[tuple[tuple[int, ...], Finding, tuple[str, ...]]]:
        """No two are about the same objects."""
        used = set()
        for about in _draws(kind, images, rng):
            if frozenset(about) not in used and (finding := self._find(kind, images, about)):
                wrong = rng.shuffled(option for option in finding.options if option != finding.answer)
                options = (finding.answer, *wrong[: _MOST_OPTIONS - 1]) if wrong else ()
                if self._tally.passes("unbalanced answer", self._balances[kind.name].allows(finding.answer, options)):
                    used.add(frozenset(about))
                    yield about, finding, options

    def _find(self, kind: Kind, images: ImageSet, about: tuple[int, ...]) -> Finding | None:
        try:
            finding = kind.find(images, *about)
        except NotUnique:
            self._tally.passes("reference not unique", False)
            return None
        except Ambiguous:
            finding = None
        else:
            if finding is None:
                return None
        self._tally.passes("reference not unique", True)
        self._tally.passes("ambiguous geometry", finding is not None)
        return finding


def _draws(kind: Kind, images: ImageSet, rng: Rng) -> list[tuple[int, ...]]:
    """Some of the ways to choose the kind's objects, in random order."""
    things = images.scene.objects
    subjects = [index for index in rng.shuffled(images.subjects) if not things[index].is_landmark]
    if kind.takes_landmark:
        owners = [index for index in images.subjects if things[index].has_front]
        rest = list(permutations(subjects[:_TRIES_PER_KIND], kind.arity - 1))
        ways = [(owner, *others) for owner in owners for others in rest if owner not in others]
    else:
        # A room has too many objects to list every way to choose four.
        ways = list(permutations(subjects[: _TRIES_PER_KIND if kind.arity < 3 else 6], kind.arity))
    return list(islice(rng.shuffled(ways), _TRIES_PER_KIND))
