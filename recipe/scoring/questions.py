"""A sample as a question to be scored: what is asked, in which order its options come, and what is right."""

import re
from dataclasses import dataclass, replace

from tablehand.errors import InputError
from tablehand.recipe.asking import Parts
from tablehand.recipe.images import checked_image_size, load_image
from tablehand.recipe.samples import CAPABILITIES, IMAGE, LETTERS, Sample, interleave, option_lines
from tablehand.recipe.scoring.answers import final_part, normalised, read_choice, read_number
from tablehand.recipe.scoring.metrics import relative_accuracy

_MARKER = r"(?<![\w'])\(?{letter}[.):]\s*"
_BARE_NUMBER = re.compile(r"-?\d{1,30}(\.\d+)?")


@dataclass(frozen=True)
class Question:
    """`truth` is the index of the right one of `options`, or else a number or a text.

    `frame` is the prompt cut at its options: one more piece than there are options.
    """

    sample: Sample
    frame: tuple[str, ...]
    options: tuple[str, ...]
    truth: int | float | str

    @property
    def form(self) -> str:
        return "choice" if self.options else "text" if isinstance(self.truth, str) else "number"

    @property
    def prompt(self) -> str:
        return "".join(piece + option for piece, option in zip(self.frame, (*self.options, ""), strict=True))

    def parts(self) -> Parts:
        return interleave(self.prompt, map(load_image, self.sample.images))

    def rotated(self, by: int) -> "Question":
        """Each option moves `by` letters toward A."""
        if not by:
            return self
        options = self.options[by:] + self.options[:by]
        return replace(self, options=options, truth=(int(self.truth) - by) % len(options))

    def mark(self, reply: str) -> tuple[str | float | None, float]:
        """What the reply was read as, None if nothing, and its score from 0 to 1."""
        if self.options:
            choice = read_choice(reply, self.options)
            return None if choice is None else LETTERS[choice], float(choice == self.truth)
        if isinstance(self.truth, str):
            return final_part(reply) or None, float(normalised(final_part(reply)) == normalised(self.truth))
        number = read_number(reply, in_centimetres=self.sample.unit == "cm")
        return number, 0.0 if number is None else relative_accuracy(number, self.truth)


def as_question(sample: Sample, with_images: bool) -> Question:
    """The first exchange of a sample. Where it has no `options` or `answer`, they are read from that exchange."""
    sample = sample if with_images else sample.without_images()
    first = next(number for number, turn in enumerate(sample.turns) if turn.role == "assistant")
    text, reply = "\n".join(turn.text for turn in sample.turns[:first]), sample.turns[first].text
    sample = replace(sample, images=sample.images[: text.count(IMAGE)])
    for path in sample.images:
        checked_image_size(path)
    options = sample.options or _listed_options(text)
    choice = read_choice(str(sample.answer or reply), options) if options else None
    if choice is not None:
        return Question(sample, _frame(text, options), options, choice)
    if sample.options:
        raise InputError("it has options, but neither answer nor gpt's turn names one of them.")
    truth = final_part(reply) if sample.answer is None else sample.answer
    # Elsewhere a number may be a year or a label, of which nearly right is wrong.
    if isinstance(truth, str) and sample.capability in CAPABILITIES and _BARE_NUMBER.fullmatch(truth):
        truth = float(truth)
    if isinstance(truth, str) and not normalised(truth):
        raise InputError("its answer has no letter or digit to compare a reply with.")
    return Question(sample, (text,), (), truth if isinstance(truth, str) else float(truth))


def _listed_options(text: str) -> tuple[str, ...]:
    """The last list of the form "A. this B. that", on one line or several."""
    starts = list(re.finditer(_MARKER.format(letter="A"), text))[-1:]
    while starts and len(starts) < len(LETTERS):
        following = re.compile(_MARKER.format(letter=LETTERS[len(starts)])).search(text, starts[-1].end())
        if not following:
            break
        starts.append(following)
    ends = [start.start() for start in starts[1:]] + [len(text)]
    options = [
        text[start.end() : end].partition("\n")[0].rstrip(" ,;") for start, end in zip(starts, ends, strict=False)
    ]
    return tuple(options) if len(options) > 1 and all(options) else ()


def _frame(text: str, options: tuple[str, ...]) -> tuple[str, ...]:
    """If the text does not list the options, they are added to it."""
    if IMAGE in "".join(options):
        raise InputError(
            "an image cannot be an option, since options are rotated. Refer to it as image 1, 2 and so on."
        )
    for prompt in text, text + option_lines(options):
        pieces, end = [], len(prompt)
        for letter, option in reversed(list(zip(LETTERS, options, strict=False))):
            found = list(re.finditer(f"{_MARKER.format(letter=letter)}({re.escape(option)})", prompt[:end]))
            if not found:
                break
            pieces.append(prompt[found[-1].end(1) : end])
            end = found[-1].start(1)
        else:
            return prompt[:end], *reversed(pieces)
    raise InputError("its options cannot be told apart in its text.")
