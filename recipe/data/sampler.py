"""Choosing a scene's questions: unambiguous, capped and with balanced answers, as in section B.4 of SenseNova-SI."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

from tablehand.envs.scene.layout import Rng
from tablehand.recipe.annotation import AnnotatedScene
from tablehand.recipe.data.config import DataConfig
from tablehand.recipe.data.filter_counts import FilterCounts
from tablehand.recipe.data.selection import Selection
from tablehand.recipe.questions import KINDS
from tablehand.recipe.questions.base import Ambiguous, ImageSet, Kind, NotUnique, Solution

_MOST_OPTIONS = 4
_TRIES_PER_KIND, _PER_KIND_AND_VIEW = 24, 3
_PAIRS_PER_SCENE = 28
# What one scene cannot supply is made up by later ones, within this many scenes' worth.
_SCENES_OF_CREDIT = 3
# Numbers within this ratio count as one answer, which may be right for this share of a kind's questions.
_LIKE_NUMBERS, _SHARE_OF_LIKE_NUMBERS = 1.2, 0.3


@dataclass(frozen=True)
class Question:
    """A generated question. `about` are the indexes of its objects, and `options` are in the order offered."""

    kind: Kind
    images: ImageSet
    about: tuple[int, ...]
    text: str
    solution: Solution
    options: tuple[str, ...]


class _Balance:
    """Keeps any one answer to one kind of question from being right more often than chance would have it."""

    def __init__(self) -> None:
        self._surplus: defaultdict[str, float] = defaultdict(float)
        self._letters: Counter[tuple[int, int]] = Counter()
        self._numbers: Counter[int] = Counter()

    def allows(self, answer: str, options: tuple[str, ...]) -> bool:
        if options:
            return self._surplus[answer] < 1
        return self._numbers[_like(answer)] <= _SHARE_OF_LIKE_NUMBERS * self._numbers.total()

    def take(self, answer: str, options: tuple[str, ...], rng: Rng) -> tuple[str, ...]:
        """Count the answer, and give the options with it at the letter that has been right the least."""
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


class QuestionSampler:
    """Samples the questions of one scene after another. Each scene earns each kind its share of `per_scene`."""

    def __init__(self, config: DataConfig, filters: FilterCounts) -> None:
        self._config, self._seed, self._filters = config.selection, config.seed, filters
        self._shares = {name: share * self._config.per_scene for name, share in config.question_shares.items()}
        self._credit = dict.fromkeys(KINDS, 0.0)
        self._balances = {name: _Balance() for name in KINDS}

    def sample(self, scene: AnnotatedScene) -> list[Question]:
        """A scene's questions, with those on the same images together."""
        for name, share in self._shares.items():
            self._credit[name] = min(self._credit[name] + share, max(share * _SCENES_OF_CREDIT, 1))
        rng = Rng(f"questions/{self._seed}/{scene.id!a}")
        questions: list[Question] = []
        for images in self._image_sets(Selection(scene, self._config, self._filters), rng):
            room = min(self._config.per_set, self._config.per_scene - len(questions))
            if not room:
                break
            questions += self._sample_from(images, room, rng)
        return questions

    def _image_sets(self, selection: Selection, rng: Rng) -> Iterator[ImageSet]:
        """The sets to ask about. Those of several images come first, to get the questions that either could carry."""
        yield from selection.videos()
        for pair in selection.pairs(rng, _PAIRS_PER_SCENE):
            yield pair
            if marked := selection.marked(pair, rng):
                yield marked
        # An image costs as much to learn from as several questions, so the fullest views go first.
        yield from sorted(selection.views(rng), key=lambda view: -len(view.subjects))

    def _sample_from(self, images: ImageSet, room: int, rng: Rng) -> Iterator[Question]:
        kinds = [kind for kind in KINDS.values() if images.form in kind.forms and self._credit[kind.name] >= 1]
        # A kind that single views can carry is no reason to draw several.
        if images.form != "view" and all("view" in kind.forms for kind in kinds):
            return
        candidates = {kind.name: self._candidates(kind, images, rng) for kind in rng.shuffled(kinds)}
        rounds = _PER_KIND_AND_VIEW if images.form == "view" else room
        for name in [*candidates] * rounds:
            if self._credit[name] >= 1 and (candidate := next(candidates[name], None)):
                if not self._filters.passes("cap reached", room > 0):
                    continue
                about, solution, options = candidate
                room -= 1
                self._credit[name] -= 1
                names = [images.scene.objects[index].name for index in about]
                text = rng.choice(KINDS[name].wordings).format(*names, **solution.words)
                if not KINDS[name].is_auxiliary:
                    options = self._balances[name].take(solution.answer, options, rng)
                yield Question(KINDS[name], images, solution.about or about, text, solution, options)

    def _candidates(
        self, kind: Kind, images: ImageSet, rng: Rng
    ) -> Iterator[tuple[tuple[int, ...], Solution, tuple[str, ...]]]:
        """Questions of one kind that could be asked. No two are about the same objects."""
        used = set()
        for about in _draws(kind, images, rng):
            if frozenset(about) not in used and (solution := self._solve(kind, images, about)):
                wrong = rng.shuffled(option for option in solution.options if option != solution.answer)
                options = (solution.answer, *wrong[: _MOST_OPTIONS - 1]) if wrong else ()
                is_balanced = kind.is_auxiliary or self._balances[kind.name].allows(solution.answer, options)
                if self._filters.passes("unbalanced answer", is_balanced):
                    used.add(frozenset(about))
                    yield about, solution, options

    def _solve(self, kind: Kind, images: ImageSet, about: tuple[int, ...]) -> Solution | None:
        try:
            if (solution := kind.solve(images, *about)) is None:
                return None
        except NotUnique:
            self._filters.passes("reference not unique", False)
            return None
        except Ambiguous:
            solution = None
        self._filters.passes("reference not unique", True)
        self._filters.passes("ambiguous geometry", solution is not None)
        return solution


def _draws(kind: Kind, images: ImageSet, rng: Rng) -> list[tuple[int, ...]]:
    """Some of the ways to choose the kind's objects, in random order."""
    items = images.scene.objects
    subjects = [index for index in rng.shuffled(images.subjects) if not items[index].is_landmark]
    if kind.takes_landmark:
        owners = [index for index in images.subjects if items[index].has_front]
        rest = list(permutations(subjects[:_TRIES_PER_KIND], kind.arity - 1))
        ways = [(owner, *others) for owner in owners for others in rest if owner not in others]
    else:
        # A room has too many objects to list every way to choose four.
        ways = list(permutations(subjects[: _TRIES_PER_KIND if kind.arity < 3 else 6], kind.arity))
    return rng.shuffled(ways)[:_TRIES_PER_KIND]
