"""The kinds of question, one file for each capability."""

from tablehand.recipe.questions.measurement import MM
from tablehand.recipe.questions.perspective import PT
from tablehand.recipe.questions.reasoning import CR
from tablehand.recipe.questions.reconstruction import MR
from tablehand.recipe.questions.relations import SR

KINDS = {kind.name: kind for capability in (MM, SR, PT, MR, CR) for kind in capability.kinds}
