"""A run of several turns an episode against a scripted server, and what it must come to however it is played."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from chat_server import completion, text_of
from solver import TextSolver
from tables import read_json

from tablehand.agent.models import Request
from tablehand.storage.own_files import LIST

TABLEHAND = str(Path(sys.executable).with_name("tablehand"))
EPISODES = 6
SETTINGS = ["prompt=sip", "split=dev", "n_shots=0", "video=none", f"episodes={EPISODES}"]


def episode_of(prompt):
    """The lines that set an episode's task, the same on all its turns."""
    instruction, listed = re.search(r"Human Instruction: (.*)\nInput: (.*)", prompt).groups()
    start = re.search(r"starting positions: (.*)", prompt)
    return f"Human Instruction: {instruction}\nInput: {start[1] if start else listed}"


def in_steps(body):
    """Gives its plan in two parts. It loses `sort`, and first mumbles at `stack`."""
    prompt = text_of(body)
    done = len(re.findall(r"^\d+\. \[", prompt, re.MULTILINE))
    if "Stack the" in prompt and not done and "refused" not in prompt:
        return completion("Hm.")
    solver = TextSolver("wrong_twin" if "into the shape sorter" in prompt else "none")
    plan = json.loads(solver.generate([Request((episode_of(prompt),))])[0])["executable_plan"]
    return completion(json.dumps({"executable_plan": plan[done:] if done else plan[:2]}))


def contents(folder):
    """Every visible file of a run but its settings, without the timings and the server's address."""
    found = {}
    for path in sorted(Path(folder).rglob("*")):
        name = path.relative_to(folder).as_posix()
        if path.is_dir() or name == "config.yaml" or path.name == LIST or name.startswith((".lock", ".launcher")):
            continue
        if path.suffix == ".json":
            found[name] = read_json(path)
            found[name].get("policy", {}).pop("server", None)
            for turn in found[name].get("turns", ()):
                del turn["seconds"]
        elif path.suffix == ".npz":
            with np.load(path) as motion:
                found[name] = {key: motion[key].tobytes() for key in motion}
        else:
            found[name] = path.read_bytes()
    return found


def finished(folder):
    # No recursive search, which would enter a staging folder that a running command may remove meanwhile.
    places = Path(folder), *Path(folder).glob("shards/*"), *Path(folder).glob("*-of-*")
    records = [read_json(path) for place in places for path in place.glob("episodes/[0-9]*/episode.json")]
    return {episode_of(record["turns"][0]["prompt"]) for record in records if record["outcome"] != "error"}


def asked(bodies):
    return {episode_of(text_of(body)) for body in bodies}


def start(*arguments, **options):
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([TABLEHAND, "eval", *SETTINGS, *arguments], **output, **options)


def wait_until(condition, process=None):
    deadline = time.monotonic() + 120
    while not condition() and (process is None or process.poll() is None):
        assert time.monotonic() < deadline
        time.sleep(0.01)
