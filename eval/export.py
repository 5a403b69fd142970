"""A run in EmbodiedBench's own layout of results, for scripts that read that."""

from pathlib import Path

from tablehand.eval.record import FORMAT_VERSION, Record
from tablehand.eval.record_reader import read_record, results_of
from tablehand.eval.stored_runs import StoredRun
from tablehand.eval.summary import summarize
from tablehand.files import as_json, write_text
from tablehand.folders import OutputFolder

_SUMMARY = ("total_num_tasks", "num_success", "success_rate", "avg_planner_steps", "output_format_error")


class ExportFolder(OutputFolder):
    """All of it is derived, so any later export may take its place."""

    work = ()


def export(run: StoredRun, out: Path) -> int:
    """Only episodes with a verdict, since the original has no others. Returns how many."""
    results = out / "results"
    results.mkdir(parents=True, exist_ok=True)
    judged = [folder for folder in run.episodes.values() if read_record(folder)["task_success"] is not None]
    for record in map(read_record, judged):
        # The original counts from 1.
        write_text(results / f"episode_{int(record['id']) + 1}_res.json", as_json(_episode(record)))
    summary = summarize(map(read_record, judged), (), {})
    ours = {"format_version": FORMAT_VERSION, "simulator": "tablehand", "played_by": summary["policy"].get("label")}
    write_text(
        results / "summary.json", as_json({"save_path": str(out), **{key: summary[key] for key in _SUMMARY}, **ours})
    )
    return len(judged)


def _episode(record: Record) -> Record:
    results = results_of(record)
    rewards = [float(record["task_success"] and n == len(results)) for n in range(1, len(results) + 1)]
    return {
        "reward": rewards,
        "action_success": [float(result["status"] != "unreachable") for result in results],
        "instruction": record["instruction"],
        "avg_reward": sum(rewards) / len(rewards) if rewards else 0.0,
        **{key: record[key] for key in ("task_success", "num_steps", "planner_steps")},
        "planner_output_error": sum(turn["reading"] == "refused" for turn in record["turns"]),
        "episode_elapsed_seconds": round(sum(turn["seconds"] for turn in record["turns"]), 3),
    }
