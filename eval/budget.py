"""Keeping what a command pays for replies within `max_cost`, for episodes and questions alike."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from tablehand.agent.models.cost import Prices, Usage, dollars
from tablehand.agent.models.interface import BILL, Bill, Completion, Model, Outage, OverBudget, Request, generate
from tablehand.errors import InputError

_NO_USAGE = (
    "Stopped, because a reply came without a count of its tokens, so max_cost cannot be kept. "
    "Have the server or your class report its usage, or leave out max_cost."
)
# For a request that was never answered. Providers' own counts are mostly lower.
_CHARS_A_TOKEN, _PIXELS_A_TOKEN, _MOST_TOKENS_AN_IMAGE = 3, 600, 3000
# What a reply that was under way at a kill is taken to have, unless a longer one has been seen.
_LONG_REPLY = 4096


class Cap(NamedTuple):
    """The dollars at which a run stops, of which the other runs of its command have used `elsewhere`.

    A cap that `is_part` is one job's share of `max_cost`, where several run at once.
    """

    dollars: float
    elsewhere: float = 0.0
    is_part: bool = False


class SharedCap:
    """One `max_cost` for runs that play in turn. `spending` tells what each run's folder has used."""

    def __init__(self, cap: Cap, spending: Mapping[Path, Callable[[], float]]) -> None:
        self._cap, self._spending = cap, spending
        self._spent: dict[Path, float] = {}

    def for_run(self, folder: Path) -> Cap:
        """The cap of the run that is about to play."""
        self._spent.pop(folder, None)
        for other in self._spending.keys() - self._spent.keys() - {folder}:
            self._spent[other] = self._spending[other]()
        return self._cap._replace(elsewhere=sum(self._spent.values()))


def common_cap(caps: Sequence[float | None]) -> float | None:
    """The `max_cost` of a command, from that of each of its runs."""
    if len(set(caps)) > 1:
        raise InputError("max_cost is for the whole command, and cannot be swept. Give one value.")
    return caps[0]


class Ledger(Protocol):
    """Where a folder keeps the cost of requests that brought no reply."""

    def add_loss(self, request: Request, usage: Usage) -> Callable[[], None]:
        """Store it, so that it outlasts a kill. Returns a function that removes it again."""
        ...


class Budget:
    """Sends requests while the cap allows, and counts their cost. `paid` is what the folder holds already.

    A request is entered in the `ledger` before it is sent, and removed when it ends. So one that a kill leaves without
    an answer still counts.
    """

    def __init__(self, prices: Prices | None, paid: Usage, cap: Cap | None, ledger: Ledger, batch_size: int) -> None:
        self._prices, self._paid, self._cap, self._ledger = prices or Prices(0, 0), paid, cap, ledger
        self._most_in_flight, self._in_flight = batch_size, 0
        self._changed = threading.Condition()
        self._dearest: float | None = None
        self._longest_prompt, self._longest_reply = 0, _LONG_REPLY
        self._lacks_usage = False
        # Why a request was withheld, once one has been.
        self.stop: str | None = None

    @property
    def spent(self) -> float:
        """The folder's cost, as far as it is known."""
        return self._prices.cost(self._paid)

    def buy(
        self, model: Model, requests: Sequence[Request], keep: Callable[[int, Completion], None]
    ) -> Sequence[Completion | Outage]:
        """Ask the model. `keep` is to store each reply, and gets the number of its request."""
        with self._place_in_flight():
            if not self.allows_more():
                return [OverBudget(str(self.stop))] * len(requests)
            with self._entered(requests):
                replies = generate(model, requests)
                for number, (request, reply) in enumerate(zip(requests, replies, strict=True)):
                    if isinstance(reply, Completion):
                        self._charge(request, reply)
                        keep(number, reply)
            return replies

    def allows_more(self) -> bool:
        if self._cap and self._lacks_usage:
            self.stop = _NO_USAGE
        elif self._cap and self._left() <= 0:
            self.stop = self._at_cap(self._cap)
        return self.stop is None

    def add_loss(self, request: Request, usage: Usage) -> None:
        with self._changed:
            self._paid = Usage.total([self._paid, usage])
        self._ledger.add_loss(request, usage)

    def estimate(self, request: Request, timed_out: bool) -> Usage:
        """What a request that got no answer may have used. One that timed out may have run to its limit."""
        chars = sum(len(part) for _, parts in request.messages for part in parts if isinstance(part, str))
        of_images = sum(
            min(math.prod(image.size) // _PIXELS_A_TOKEN, _MOST_TOKENS_AN_IMAGE) for image in request.images
        )
        prompt = max(chars // _CHARS_A_TOKEN + of_images, self._longest_prompt)
        completion = request.max_tokens if timed_out else min(request.max_tokens, self._longest_reply)
        return Usage(uncounted=1, unanswered_prompt=prompt, unanswered_completion=completion)

    def _left(self) -> float:
        if not self._cap:
            return math.inf
        return round(self._cap.dollars - self._cap.elsewhere - self._prices.toward_cap(self._paid), 10)

    def _at_cap(self, cap: Cap) -> str:
        spent = f"{dollars(self.spent + cap.elsewhere)} spent" + " by this command's runs" * bool(cap.elsewhere)
        if unanswered := self._prices.unanswered_cost(self._paid):
            spent += f", and about {dollars(unanswered)} that unanswered requests may have cost"
        return f"Stopped at the cap of {dollars(cap.dollars)}, with {spent}. Raise max_cost."

    @contextmanager
    def _place_in_flight(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(self._has_room)
            self._in_flight += 1
        try:
            yield
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()

    def _has_room(self) -> bool:
        """Whether another request may join those in flight, which are likely to leave something of the cap."""
        # An agent with threads of its own could otherwise have any number in flight.
        if self._in_flight in (0, self._most_in_flight):
            return self._in_flight == 0
        if self._dearest is None:
            # Many jobs that each began with a whole batch could pass the cap by far.
            return not (self._cap and self._cap.is_part)
        return self._in_flight * self._dearest < self._left()

    @contextmanager
    def _entered(self, requests: Sequence[Request]) -> Iterator[None]:
        """The block sends these requests. They stay in the ledger if a kill or Ctrl-C ends it."""
        removers = [self._ledger.add_loss(request, self.estimate(request, timed_out=False)) for request in requests]
        token = BILL.set(_BudgetBill(self))
        try:
            yield
        except KeyboardInterrupt:
            removers.clear()
            raise
        finally:
            BILL.reset(token)
            for remove in removers:
                remove()

    def _charge(self, request: Request, reply: Completion) -> None:
        usage = usage_of(reply, request.max_tokens)
        with self._changed:
            self._paid = Usage.total([self._paid, usage])
            self._lacks_usage |= bool(usage.uncounted and not _came_as_error(reply))
            self._dearest = max(self._dearest or 0, self._prices.cost(usage))
            self._longest_prompt = max(self._longest_prompt, usage.prompt)
            self._longest_reply = max(self._longest_reply, usage.completion)


@dataclass
class _BudgetBill(Bill):
    budget: Budget

    def add_unanswered(self, request: Request, timed_out: bool) -> None:
        self.budget.add_loss(request, self.budget.estimate(request, timed_out))

    def add_discarded(self, request: Request, prompt_tokens: int, completion_tokens: int) -> None:
        self.budget.add_loss(request, Usage(prompt=prompt_tokens, completion=completion_tokens))

    def allows_retry(self) -> bool:
        return self.budget.allows_more()


def usage_of(reply: Completion, max_tokens: int) -> Usage:
    """The tokens that were paid for a reply, with those of the other requests that it took."""
    usage = Usage.of_reply(reply.prompt_tokens, reply.completion_tokens)
    if usage.uncounted and _came_as_error(reply) and reply.cut_off:
        usage.completion = max_tokens
    return Usage.total([usage, Usage(prompt=reply.side_tokens[0], completion=reply.side_tokens[1])])


def _came_as_error(reply: Completion) -> bool:
    """A server sends no usage with an error, and some report a reply that met the limit as one."""
    return not reply.text and bool(reply.cut_off or reply.stopped_by)
