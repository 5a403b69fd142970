import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import filelock
import hydra
import pytest
from chat_server import completion, failure
from hypothesis import given
from hypothesis import strategies as st
from runs import EPISODES, SETTINGS, asked, contents, finished, start
from tables import read_json

from tablehand.agent.repeats import EpisodeId
from tablehand.cli.launchers import _compose
from tablehand.cli.replay import stored_settings
from tablehand.eval.run.config import RunConfig
from tablehand.eval.run.evaluation import Evaluation
from tablehand.eval.run.shards import merge_shards, share_of


@given(st.integers(1, 300), st.integers(1, 40))
def test_the_shares_are_even_and_cover_each_episode_once(episodes, shards):
    ids = list(map(EpisodeId, range(episodes)))
    shares = [[each.scene for each in share_of(ids, shard, shards)] for shard in range(shards)]
    assert sorted(index for share in shares for index in share) == list(range(episodes))
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


def test_each_of_four_shards_gets_every_task():
    assert Counter(each.scene % 4 for each in share_of(list(map(EpisodeId, range(48))), 1, 4)) == dict.fromkeys(
        range(4), 3
    )


@pytest.mark.slow
def test_shards_played_apart_merge_into_the_unbroken_run(cli, stepwise, unbroken):
    settings = [*stepwise.settings, *SETTINGS, "workers=1"]
    assert cli("eval", *settings, "episodes=1", "out=run")[0] == 0
    assert cli("eval", *settings, "shards=3", "shard=0", "out=run")[0] == 0
    assert cli("eval", *settings, "shards=3", "shard=2", "out=elsewhere")[0] == 0
    shutil.copytree("elsewhere/shards", "run/shards", dirs_exist_ok=True)
    assert len(finished("run")) == 4
    assert cli("eval", *settings, "out=run")[0] == 0
    assert (contents("run"), Path("run/shards").exists()) == (unbroken, False)
    assert 11 * len(stepwise.bodies) == unbroken["summary.json"]["tokens"]["prompt"]


@pytest.fixture
def quick(cli, server):
    """Runs `eval` on two episodes that end at once."""
    server.answer = lambda body: completion('{"executable_plan": []}')
    return lambda *more: cli("eval", *server.settings, *SETTINGS, "episodes=2", "workers=1", "out=run", *more)


def test_more_shards_than_episodes_are_played_here_in_turn(quick, server):
    assert [quick("shards=3")[0], quick("shards=2")[0], quick("shards=3", "shard=2")[0]] == [0, 0, 0]
    assert (read_json("run/summary.json")["total_num_tasks"], len(server.bodies)) == (2, 2)
    assert not Path("run/shards").exists()


@pytest.mark.slow
@pytest.mark.parametrize("more", [[], ["shards=2"], ["shards=2", "shard=1"]], ids=str)
def test_shards_of_other_settings_never_mix(quick, more):
    quick("shards=2", "shard=0")
    before = contents("run")
    status, _, error = quick(*more, "seed=1")
    assert (status, "seed: was 0, is now 1" in error, contents("run")) == (2, True, before)


@pytest.mark.slow
def test_shards_of_other_weights_never_mix(cli, monkeypatch):
    settings = ["model._target_=solver.TextSolver", *SETTINGS, "episodes=2", "shards=2", "out=run"]
    for shard in 0, 1:
        monkeypatch.setattr("solver.TextSolver.info", {"weights": f"version {shard}"}, raising=False)
        cli("eval", *settings, f"shard={shard}")
    status, _, error = cli("eval", *settings)
    assert (status, "other weights" in error, "1-of-2" in error, len(finished("run"))) == (2, True, True, 2)


def test_a_shard_that_is_still_being_played_is_not_merged(quick):
    quick("shards=2", "shard=0")
    with filelock.FileLock("run/shards/0-of-2/.lock"):
        status, _, error = quick()
    assert (status, "Another tablehand" in error, len(finished("run/shards"))) == (2, True, 1)


def test_a_folder_called_shards_that_is_not_ours_is_left_alone(quick):
    Path("run/shards").mkdir(parents=True)
    Path("run/shards/data-000.tar").touch()
    assert [quick()[0], quick("shards=2", "shard=0")[0], list(contents("run"))] == [2, 2, ["shards/data-000.tar"]]


@pytest.mark.slow
def test_a_kill_at_any_step_of_a_merge_loses_nothing(quick, server, monkeypatch):
    server.script = [failure(500)]
    quick("episodes=1", "model.retries=0")
    for cut in ("shards=2", "shard=0"), ("shards=2", "shard=1"), ("shards=3", "shard=1"):
        quick(*cut)
    stored, _ = stored_settings("eval", ["--config-dir", "run"])
    whole, moments = Evaluation(RunConfig(**stored, out="run")).folder, []

    def after_a_copy(operation):
        def run(*arguments, **options):
            moments.append(shutil.copytree("run", f"moment-{len(moments)}"))
            return operation(*arguments, **options)

        return run

    def merged(path):
        with whole.part(Path(path)) as folder:
            merge_shards(folder)
        return {name: value for name, value in contents(path).items() if name.startswith("episodes/")}

    with monkeypatch.context() as patch:
        for name in "rename", "replace", "unlink", "rmdir":
            patch.setattr(os, name, after_a_copy(getattr(os, name)))
        expected = merged("run")
    assert (len(finished("run")), len(moments) > 20) == (2, True)
    assert [moment for moment in moments if merged(moment) != expected] == []


@pytest.mark.slow
def test_a_sharded_run_through_submitit_equals_the_single_process(stepwise, unbroken):
    process = start(*stepwise.settings, "shards=2", "workers=2", "hydra/launcher=submitit_local", "out=my run")
    output = process.communicate()[0]
    assert (process.returncode, "5/6" in output) == (0, True), output
    assert contents("my run") == unbroken
    assert len(list(Path("my run/.launcher").rglob("*_result.pkl"))) == 2


@pytest.mark.slow
def test_a_sharded_sweep_through_ray_equals_the_single_process(stepwise, unbroken):
    # Without this file Ray asks the clouds' metadata services where it is. The variables keep it on loopback.
    Path("ray_bootstrap_config.yaml").write_text("{}")
    local = {
        "HOME": str(Path.cwd()),
        "RAY_worker_niceness": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    ray = [f"++hydra.launcher.ray.init.{each}" for each in ("address=local", "include_dashboard=false", "num_cpus=2")]
    # Its sockets need a short path.
    with tempfile.TemporaryDirectory() as scratch:
        sweep = "-m", f"episodes=1,{EPISODES}", "shards=2", "hydra/launcher=ray", *ray, "out=study"
        process = start(*stepwise.settings, *sweep, env={**os.environ, **local, "RAY_TMPDIR": scratch})
        output = process.communicate()[0]
    assert (process.returncode, "Jobs: 3" in output, "pid=" in output) == (0, True, True), output
    assert contents(f"study/episodes={EPISODES}") == unbroken
    assert (len(finished("study/episodes=1")), len(asked(stepwise.bodies))) == (1, EPISODES)


@pytest.mark.slow
def test_a_launched_job_that_fails_is_reported_in_plain_words(cli, server):
    server.answer = lambda body: failure(401)
    status, _, error = cli(
        "eval", *server.settings, *SETTINGS, "episodes=1", "hydra/launcher=submitit_local", "out=run"
    )
    assert (status, "Error in run: The server refused the key" in error) == (2, True), error


@pytest.mark.parametrize(
    "overrides",
    [
        ["hydra/launcher=submitit_slurm", "hydra.launcher.partition=gpu", "hydra.launcher.gpus_per_node=1"],
        ["hydra/launcher=ray", "+hydra.launcher.ray.remote.num_gpus=1", "+hydra.launcher.ray.remote.num_cpus=4"],
    ],
)
def test_the_manuals_launcher_settings_reach_the_launcher(overrides):
    with hydra.initialize(config_path=None, version_base="1.3"):
        settings = _compose(overrides, Path("logs")).hydra.launcher
    assert (settings.get("gpus_per_node") or settings.ray.remote.num_gpus) == 1


@pytest.mark.parametrize("key", ["model.api_key", "+hydra.launcher.ray.init.runtime_env.env_vars.OPENAI_API_KEY"])
def test_a_launcher_gets_no_secret(cli, key):
    status, _, error = cli("eval", "model._target_=a.B", f"{key}=hush", "hydra/launcher=submitit_local")
    assert (status, "environment variable" in error, "hush" in error, list(Path().iterdir())) == (2, True, False, [])


@pytest.mark.skipif(shutil.which("srun") is not None, reason="this machine has Slurm")
def test_slurm_where_there_is_none_says_so(cli):
    status, _, error = cli("eval", "model=expert", *SETTINGS, "hydra/launcher=submitit_slurm")
    assert (status, "srun" in error) == (1, True), error
