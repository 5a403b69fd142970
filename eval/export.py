"""A run in EmbodiedBench's own layout of results, for scripts that read that."""

from pathlib import Path

from tablehand.eval.record import FORMAT_VERSION, Record
from tablehand.eval.record_reader import read_record, results_of
from tablehand.eval.stored_runs import StoredRun
from tablehand.eval.summary import PROTOCOL, summarize
from tablehand.files import as_json
from tablehand.folders import OutputFolder

_SUMMARY = ("total_num_tasks", "num_success", "success_rate", "avg_planner_steps")


class ExportFolder(OutputFolder):
    """All of it is derived, so any later export may take its place."""

    work = ()


def exported_files(run: StoredRun, out: Path) -> dict[Path, str]:
    """Only episodes with a verdict, since the original has no others."""
    results, files = out / "results", {}
    judged = [folder for folder in run.episodes.values() if read_record(folder)["task_success"] is not None]
    errors = 0
    for record in map(read_record, judged):
        # The original counts from 1.
        number, episode = int(record["id"]) + 1, _episode(record)
        errors += episode["planner_output_error"] > 0
        files[results / f"episode_{number}_res.json"] = as_json(episode)
        files[results / f"planner_output_episode_{number}.txt"] = "".join(
            f"{each['reply']}\n" for each in record["turns"]
        )
    summary = summarize(map(read_record, judged), (), {})
    theirs = {"save_path": str(out), **{key: summary[key] for key in _SUMMARY}, "output_format_error": errors}
    ours = {"format_version": FORMAT_VERSION, "simulator": "tablehand", "played_by": summary["policy"].get("label")}
    return files | {results / "summary.json": as_json(theirs | ours | {key: summary[key] for key in PROTOCOL})}


def _episode(record: Record) -> Record:
    results = results_of(record)
    rewards = [
        1.0 if record["task_success"] and number == len(results) else -1.0 if result["status"] == "unreachable" else 0.0
        for number, result in enumerate(results, start=1)
    ]
    refused = sum(turn["reading"] == "refused" for turn in record["turns"])
    return {
        "reward": rewards,
        "action_success": [float(result["status"] != "unreachable") for result in results],
        "instruction": record["instruction"],
        "avg_reward": sum(rewards) / len(rewards) if rewards else 0.0,
        **{key: record[key] for key in ("task_success", "num_steps", "planner_steps")},
        "planner_output_error": -1 if record["outcome"] == "gave_up" else refused,
        "episode_elapsed_seconds": round(sum(turn["seconds"] for turn in record["turns"]), 3),
    }
