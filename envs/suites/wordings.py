"""Other ways to give an episode's instruction: one set to train on, and one that training never uses."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from tablehand.envs.scene.data import Scene
from tablehand.envs.scene.layout import Rng
from tablehand.envs.scene.relations import relation_of, word_for


@dataclass(frozen=True)
class Wordings:
    """A set of phrasings. `sentences` have {a} for what moves and {b} for where it goes; `relations`, {} for a noun.

    `distances` name the image's front and rear without those words, and so mean the same from every viewpoint.
    """

    sentences: Mapping[str, str]
    relations: Mapping[str, str]
    distances: Mapping[str, str]
    nouns: Mapping[str, str]

    def reword(self, scene: Scene, rng: Rng, viewpoint: str) -> Scene:
        (goal,) = scene.goals
        a, b = (self._phrase(scene, index, rng, viewpoint) for index in (goal.move, goal.to))
        text = rng.choice(choices(self.sentences[scene.task])).format(a=a, b=b)
        return replace(scene, instruction=text[0].upper() + text[1:])

    def _phrase(self, scene: Scene, index: int, rng: Rng, viewpoint: str) -> str:
        usual, relation = noun_of(scene, index), relation_to_twin(scene, index)
        name = rng.choice(choices(self.nouns.get(usual, usual))).format(scene.objects[index].geometry.label)
        if relation is None:
            return f"the {name}"
        phrases = choices(self.distances.get(relation, "")) + choices(self.relations[word_for(relation, viewpoint)])
        return "the " + rng.choice(phrases).format(name)


def choices(text: str) -> list[str]:
    return [choice.strip() for line in text.strip().splitlines() for choice in line.split("|")]


def noun_of(scene: Scene, index: int) -> str:
    """What the task's own instruction calls an object."""
    shape = scene.objects[index].geometry
    return "object" if shape.kind == "piece" and scene.task == "pick" else shape.noun


def relation_to_twin(scene: Scene, index: int) -> str | None:
    twins = scene.twins(index)
    return relation_of(scene.objects[index].at, scene.objects[twins[0]].at) if len(twins) == 1 else None


TRAINING = Wordings(
    sentences={
        "pick": """
            Put {a} in {b}. | Place {a} inside {b}. | Move {a} to {b}. | Take {a} and drop it into {b}.
            Grab {a}, then put it in {b}. | Please transfer {a} into {b}. | Can you get {a} into {b}?
            {a} goes in {b}. | Lift {a} and let it go over {b}. | I want {a} in {b}. | Store {a} in {b}, please.
            Into {b}, put {a}. | Fill {b} with {a}. | {b} should receive {a}. | Use {b} to hold {a}.
            Find {b}, and bring {a} to it. | Your task is to load {b} with {a}. | Robot, deliver {a} to {b} now.
            """,
        "stack": """
            Put {a} on {b}. | Place {a} on top of {b}. | Stack {a} onto {b}. | Take {a} and set it on {b}.
            Grab {a}, then stand it upon {b}. | Please move {a} to the top of {b}. | Can you balance {a} on {b}?
            {a} goes above {b}. | Lift {a} and lower it over {b}. | I want {a} resting on {b}.
            On {b}, put {a}. | On top of {b}, place {a}. | Cover {b} with {a}. | {b} goes under {a}.
            Use {b} as the base for {a}. | Find {b}, and put {a} on it. | {b} should end up below {a}.
            Make a stack with {b} at the bottom and {a} on top. | Make a pile with {a} on top and {b} underneath.
            Your task is to top {b} with {a}. | Robot, pile {a} on {b} now. | Stack in this order: {b}, then {a}.
            """,
        "sort": """
            Drop {a} in {b}. | Insert {a} into {b}. | Move {a} to {b}. | Take {a} and post it through {b}.
            Grab {a}, then put it in {b}. | Please place {a} inside {b}. | Can you get {a} into {b}?
            {a} goes in {b}. | I want {a} in {b}. | Into {b}, put {a}. | Feed {b} with {a}.
            {b} should receive {a}. | Find {b}, and bring {a} to it. | Robot, sort {a} into {b} now.
            """,
        "wipe": """
            Clean {b}. | Wipe {b} with {a}. | Use {a} to clean {b}. | Take {a} and scrub {b}.
            Grab {a}, then rub it over {b}. | Please wash {b}. | Can you get the dirt off {b}? | {b} is dirty. Wipe it.
            I want {b} cleaned. | With {a}, mop {b}. | Move {a} across {b}. | {b} needs wiping.
            Find {b}, and bring {a} to it to sweep it. | Robot, tidy up {b} now.
            """,
    },
    relations={
        "left": """
            left {} | leftmost {} | {} on the left | {} to the left | {} that is further left | {} at left
            {} nearer the left edge | {} that is the left one of the two
            """,
        "right": """
            right {} | rightmost {} | {} on the right | {} to the right | {} that is further right | {} at right
            {} nearer the right edge | {} that is the right one of the two
            """,
        "front": """
            front {} | frontmost {} | {} in front | {} at the front | {} that is further forward
            {} nearer the front edge | {} that is the front one of the two
            """,
        "rear": """
            rear {} | rearmost {} | back {} | {} at the back | {} in the rear | {} that is further back
            {} nearer the back edge | {} that is the rear one of the two
            """,
    },
    distances={
        "front": "nearer {} | closest {} | {} closer to the camera",
        "rear": "farther {} | most distant {} | {} farther from the camera",
    },
    nouns={
        "object": "object | piece | item | {}",
        "container": "container | tray | bin | box",
        "shape sorter": "shape sorter | sorter | sorting box",
        "area": "area | patch | spot | region",
    },
)

# No sentence and no phrase for a relation is in the set above. Do not change that set to score better on this one.
UNSEEN = Wordings(
    sentences={
        "pick": """
            Carry {a} over to {b} and leave it there. | Would you mind depositing {a} within {b}?
            {a} belongs in {b}; see to it. | Make sure that {b} contains {a} when you finish.
            Fetch {a}. Its destination is {b}.
            """,
        "stack": """
            Carry {a} over to {b} and leave it sitting on top. | Would you mind perching {a} atop {b}?
            {a} belongs on {b}; see to it. | Make sure that {b} is beneath {a} when you finish.
            Build a tower: start with {b}, and add {a}.
            """,
        "sort": """
            Carry {a} over to {b} and let it fall through the lid. | Would you mind slotting {a} into {b}?
            {a} belongs in {b}; see to it. | Make sure that {b} contains {a} when you finish.
            Fetch {a}. Its destination is {b}.
            """,
        "wipe": """
            Carry {a} over to {b} and polish it. | Would you mind giving {b} a good scrubbing?
            There is grime on {b}; see to it. | Make sure that {b} is spotless when you finish.
            Fetch {a}. What it has to cleanse is {b}.
            """,
    },
    relations={
        "left": "left-hand {} | {} on the left side of the table | {} lying more towards the left",
        "right": "right-hand {} | {} on the right side of the table | {} lying more towards the right",
        "front": "{} on the front side of the table | {} lying more towards the front",
        "rear": "{} on the rear side of the table | {} lying more towards the back",
    },
    distances={"front": "{} nearest to the viewer", "rear": "{} furthest away from the viewer"},
    nouns={"object": "object | thing", "container": "container | basket", "area": "area | zone"},
)
