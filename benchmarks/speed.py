"""Measures the figures of docs/evidence/speed.md: `make benchmarks`. Each compares two things timed in the same run."""

import argparse

from against_release import data, gym, local, scripted, served, videos
from whole_runs import busy, growth, serving, workers

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (gym, scripted, served, data, local, videos, serving, workers, growth, busy)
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
        for line in BENCHMARKS[name](arguments.episodes):
            print(f"{name}: {line}", flush=True)


if __name__ == "__main__":
    main()
