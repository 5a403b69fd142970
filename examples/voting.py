"""An agent of one's own: `tablehand eval agent._target_=examples.voting.Voting model=tuned`."""

import math
from collections import Counter

import tablehand


class Voting:
    """Samples several replies, and plays the one whose choice of objects most of them share."""

    # It keeps nothing between turns, so it can play many episodes at once.
    is_concurrent = True

    def __init__(self, samples=5, temperature=0.7):
        self.samples, self.temperature = samples, temperature

    def act(self, observation, model):
        replies = model.sample(observation.prompt, self.samples, temperature=self.temperature)
        choices = [objects_visited(reply, observation.objects) for reply in replies]
        votes = Counter(filter(None, choices))
        # With no plan among them, the first is refused like any reply, and the model is told why.
        return replies[choices.index(votes.most_common(1)[0][0])] if votes else replies[0]


def objects_visited(reply, objects):
    """The listed objects that a plan goes to, in order. Plans that differ by a cell or two vote together."""
    plan = tablehand.parse_reply(reply.text, reply.cut_off).plan or ()
    nearest = (min(objects, key=lambda each: math.dist(each.at[:2], action[:2])) for action in plan if objects)
    return tuple(dict.fromkeys(each.name for each in nearest))
