"""Measures the figures of docs/speed.md: `make benchmarks`. Each compares two things timed in the same run."""

import argparse
from importlib import import_module

# From a benchmark to its module, which is imported only when needed: one of them loads torch.
BENCHMARKS = {
    **dict.fromkeys(("videos", "shipped", "default", "tuning"), "against_release"),
    "llama": "against_llama_cpp",
    **dict.fromkeys(("overhead", "workers", "growth", "serving", "busy"), "whole_runs"),
    **dict.fromkeys(("data", "training"), "fine_tuning"),
    "report": "large_report",
    "gym": "gym_steps",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)} (default: all)")
    parser.add_argument("--episodes", type=int, default=48, help="the size that each benchmark starts from")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - BENCHMARKS.keys():
        parser.error(f"no benchmark is called {min(unknown)}")
    if arguments.episodes < 1:
        parser.error("--episodes must be at least 1")
    for name in arguments.names or BENCHMARKS:
        for line in getattr(import_module(BENCHMARKS[name]), name)(arguments.episodes):
            print(f"{name}: {line}", flush=True)


if __name__ == "__main__":
    main()
