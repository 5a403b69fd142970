"""A stand-in for a paid API, to try a study without a key. It is a script that reads `prompt=sip`, and no model.

python benchmarks/paid_server.py [PORT]
"""

import json
import random
import re
import sys
from contextlib import suppress

from chat_server import ChatServer, completion, text_of
from solver import TextSolver

from tablehand.agent.models import Request

# For each `model.name`: its chance to take the wrong twin in the hardest scene, and its reasoning tokens.
PLAYERS = {"careful": (0.4, 900), "hasty": (0.9, 100)}


def answer(body):
    """The same for the same prompt and seed. Four characters count as a token."""
    if body["model"] not in PLAYERS:
        return 404, {"error": {"message": f"Model not found. There are: {', '.join(PLAYERS)}."}}, {}
    prompt, (worst, thought) = text_of(body), PLAYERS[body["model"]]
    scene = re.findall(r"^Input: .*", prompt, re.MULTILINE)[-1]
    slips = (
        random.Random(f"{body['model']}/{body.get('seed')}/{scene}").random() < worst * random.Random(scene).random()
    )
    (reply,) = TextSolver("wrong_twin" if slips else "none").generate([Request((prompt,))])
    reasoning = f"A script's plan of {len(json.loads(reply)['executable_plan'])} actions."
    status, payload, headers = completion(reply, reasoning_content=reasoning)
    usage = {"prompt_tokens": len(prompt) // 4, "completion_tokens": len(reply) // 4 + thought}
    return status, payload | {"usage": usage | {"completion_tokens_details": {"reasoning_tokens": thought}}}, headers


if __name__ == "__main__":
    with ChatServer(int(sys.argv[1]) if sys.argv[1:] else 8321) as server, suppress(KeyboardInterrupt):
        server.answer = answer
        print(f"Serving {' and '.join(PLAYERS)} at {server.url}. Ctrl-C stops it.", flush=True)
        server.closing.wait()
