"""Telling a reply's answer from its thinking, and from the marks that a model's family puts round either."""

import re

THINK, END_THINK = "<think>", "</think>"

_OPENING = re.compile(
    r"<(?:thinking|thought|seed:think)>|◁think▷|\[THINK\]|<\|(?:think_start|begin_of_thought|START_THINKING)\|>"
    r"|<\|channel\|>\s*+(?:analysis|commentary)"
)
_CLOSING = re.compile(
    r"</(?:thinking|thought|seed:think)>|◁/think▷|\[/THINK\]|<\|(?:think_end|end_of_thought|END_THINKING)\|>"
    r"|<\|channel\|>\s*+final(?:\s*+<\|constrain\|>\s*+\w++)?"
    # What is left of gpt-oss's change of channel, once a server has dropped the special tokens.
    r"|assistantfinal"
)
_ROLE = r"(?:<\|(?:im_)?start\|>assistant)"
# DeepSeek's bars are full-width. Action marks stay: they say where a plan is.
_OTHER = re.compile(
    rf"{_ROLE}|<[|\uff5c](?!action_)[\w\u2581]{{1,40}}[|\uff5c]>|</?s>|<(?:bos|eos|pad|end_of_\w{{1,20}})>"
)


def with_plain_marks(reply: str) -> str:
    """The reply with any family's thinking between THINK and END_THINK, and without its start, box and end marks."""
    return _OTHER.sub("", _CLOSING.sub(END_THINK, _OPENING.sub(THINK, reply)))


def without_thinking(reply: str) -> str:
    """What follows the last thinking that ended, up to any that did not."""
    return with_plain_marks(reply).rpartition(END_THINK)[2].partition(THINK)[0]


def may_be_thinking(reply: str, cut_off: bool) -> bool:
    """Whether a cut-off reply could be all thinking. Where a chat template opens that, it has no mark at all."""
    return cut_off and END_THINK not in with_plain_marks(reply)
