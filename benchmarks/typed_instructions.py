"""Plays each scene of `typed_instructions.yaml` as `tablehand run scene=FILE rules=strict` does, with one loaded model.

python benchmarks/typed_instructions.py OUT [MODEL]    # tuned, expert, or a trained folder
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import yaml

from tablehand.agent.models.config import MODELS, ScriptConfig, choose_model
from tablehand.eval.run.config import EpisodeConfig
from tablehand.eval.run.evaluation import Callbacks, Evaluation
from tablehand.intervals import wilson_interval

SCENES = list(yaml.safe_load_all(Path(__file__).with_suffix(".yaml").read_bytes()))


def play(out: Path, name: str = "tuned") -> Iterator[bool]:
    chosen = choose_model(name) if name in MODELS else choose_model("tuned").with_changes(name=name)
    model = None if isinstance(chosen, ScriptConfig) else chosen.load()
    out.mkdir(parents=True, exist_ok=True)
    for number, scene in enumerate(SCENES):
        (path := out / f"{number:02d}.yaml").write_text(yaml.safe_dump(scene))
        config = EpisodeConfig(scene=path, model=chosen, rules="strict", video="none", out=path.with_suffix(""))
        yield Evaluation(config, model).run(Callbacks()).num_success == 1


if __name__ == "__main__":
    wins = 0
    for scene, is_won in zip(SCENES, play(Path(sys.argv[1]), *sys.argv[2:]), strict=True):
        wins += is_won
        print("won " if is_won else "LOST", scene["instruction"], flush=True)
    low, high = wilson_interval(wins, len(SCENES))
    print(f"{wins} of {len(SCENES)} ({low:.0%} to {high:.0%})")
