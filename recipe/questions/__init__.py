"""The kinds of question, one file for each capability."""

from tablehand.recipe.questions import measurement, perspective, reasoning, reconstruction, relations

KINDS = {
    kind.name: kind
    for capability in (measurement, relations, perspective, reconstruction, reasoning)
    for kind in capability.KINDS
}
