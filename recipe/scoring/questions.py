"""A sample as a question to be scored: what is asked, in which order its options come, and what is right."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice

from PIL import Image

from tablehand.agent.models import Completion
from tablehand.errors import InputError
from tablehand.recipe.answer_key import LETTERS, option_named
from tablehand.recipe.images import checked_image_size
from tablehand.recipe.samples import CAPABILITIES, IMAGE, Sample
from tablehand.recipe.scoring.answers import final_part, read_choice, read_number
from tablehand.recipe.scoring.metrics import relative_accuracy
from tablehand.recipe.scoring.options import Listing, listed_options, with_options
from tablehand.recipe.scoring.quantities import as_quantity
from tablehand.recipe.words import normalised

Picture = Callable[[], Image.Image]

_LEAD_IN = re.compile(r"^(?:it (?:is|s) )?(?:(?:the|an?) (?=\w\w))?")
_YES_OR_NO = "yes", "no"
_ONLY_LETTERS = re.compile(r"[a-z](?: (?:and )?[a-z])*")


@dataclass(frozen=True)
class Question:
    """A question to score. `truth` is the index of the right one of `options`, or else a number or a text.

    `frame` is the prompt cut at its options: one more piece than there are options, or one piece if it does not list
    them word for word. A benchmark's images may be in no file, so it has `pictures`, which load them.

    `revision` ends the key of its saved replies. It is set where an earlier release showed the question otherwise, so
    that a reply to that is not taken for a reply to this.
    """

    sample: Sample
    frame: tuple[str, ...]
    options: tuple[str, ...]
    truth: int | float | str
    pictures: tuple[Picture, ...] = ()
    revision: str = ""

    @property
    def form(self) -> str:
        return "choice" if self.options else "text" if isinstance(self.truth, str) else "number"

    @property
    def lists_its_options(self) -> bool:
        return len(self.frame) > len(self.options)

    @property
    def prompt(self) -> str:
        if not self.lists_its_options:
            return self.frame[0]
        return "".join(piece + option for piece, option in zip(self.frame, (*self.options, ""), strict=True))

    def rotated(self, by: int) -> "Question":
        """The question with each option moved `by` letters toward A."""
        if not by:
            return self
        options = self.options[by:] + self.options[:by]
        # Images that are options move with them.
        pictures = iter(self.pictures)
        before = tuple(islice(pictures, self.frame[0].count(IMAGE)))
        moved, stay = (tuple(islice(pictures, "".join(o).count(IMAGE))) for o in (self.options[:by], self.options[by:]))
        truth = (int(self.truth) - by) % len(options)
        return replace(self, options=options, truth=truth, pictures=(*before, *stay, *moved, *pictures))

    def grade(self, reply: Completion) -> tuple[str | float | None, float]:
        """What the reply was read as, None if nothing, and its score from 0 to 1."""
        asked = self.frame[0].replace(IMAGE, " ")
        if self.options:
            choice = read_choice(reply.text, self.options, reply.cut_off, asked)
            return None if choice is None else LETTERS[choice], float(choice == self.truth)
        if isinstance(self.truth, str):
            text = _read_text(reply, self.truth, asked)
            return text or None, float(normalised(text) == normalised(self.truth))
        number = read_number(reply.text, self.sample.unit, reply.cut_off, asked)
        return number, 0.0 if number is None else relative_accuracy(number, self.truth)


def _read_text(reply: Completion, truth: str, question: str) -> str:
    """What a reply to an open question says. Where that is yes, no or a number, it may stand in a sentence."""
    text = final_part(reply.text)
    if normalised(text) == normalised(truth):
        return text
    if _LEAD_IN.sub("", normalised(text)) == _LEAD_IN.sub("", normalised(truth)):
        return truth
    if normalised(truth) in _YES_OR_NO:
        choice = read_choice(reply.text, _YES_OR_NO, reply.cut_off, question)
        return text if choice is None else _YES_OR_NO[choice]
    # With a leading zero, it is a code.
    if (quantity := as_quantity(truth)) and not re.match(r"0\d", truth):
        number = read_number(reply.text, None, reply.cut_off, question)
        return truth if number == quantity.value else text
    return text


def as_question(sample: Sample, with_images: bool) -> Question:
    """The first exchange of a sample. Where it has no `options` or `answer`, they are read from that exchange."""
    sample = sample if with_images else sample.without_images()
    first = next(number for number, turn in enumerate(sample.turns) if turn.role == "assistant")
    text, reply = "\n".join(turn.text for turn in sample.turns[:first]), sample.turns[first].text
    sample = replace(sample, images=sample.images[: text.count(IMAGE)])
    for path in sample.images:
        checked_image_size(path)
    truth = final_part(reply) if sample.answer is None else sample.answer
    listing = with_options(text, sample.options) if sample.options else listed_options(text)
    if listing and (choice := _right_option(sample, truth, listing)) is not None:
        if IMAGE in "".join(listing.options):
            raise InputError(
                "an image cannot be an option, since options are rotated. Refer to it as image 1, 2 and so on."
            )
        return Question(sample, listing.frame, listing.options, choice)
    if not isinstance(truth, str):
        return Question(sample, (text,), (), float(truth))
    # Without a unit, a number outside the spatial capabilities may be a year or a label, where nearly right is wrong.
    if (quantity := as_quantity(truth)) and (quantity.unit or sample.unit or sample.capability in CAPABILITIES):
        unit = sample.unit or quantity.unit
        return Question(replace(sample, unit=unit), (text,), (), quantity.to(unit))
    if not normalised(truth):
        raise InputError("its answer has no letter or digit to compare a reply with.")
    return Question(sample, (text,), (), truth)


def _right_option(sample: Sample, key: str | float, listing: Listing) -> int | None:
    """The right option's index. None where the list is part of an open question: "Name a) its colour b) its shape"."""
    choice = option_named(key, listing.options)
    if choice is None and isinstance(key, str) and (sample.options or not _goes_through(key, listing)):
        choice = read_choice(key, listing.options)
    is_choice = _ONLY_LETTERS.fullmatch(normalised(key)) if isinstance(key, str) else listing.has_a_line_each
    if choice is None and (sample.options or is_choice):
        last = LETTERS[len(listing.options) - 1]
        raise InputError(f"it has options A to {last}, but neither answer nor gpt's turn names one of them.")
    return choice


def _goes_through(reply: str, listing: Listing) -> bool:
    """Whether a reply answers each listed item in turn."""
    parts = listed_options(reply)
    return bool(parts and len(parts.options) == len(listing.options) and not parts.frame[0].strip(" (Aa.):"))
