import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import ray
from ray._private import node, ray_constants, services

from tablehand.cli.launchers import launch_all
from tablehand.errors import InputError, TablehandError

# Every Python process that starts with this on its path notes the hosts that it looks up or connects to.
WATCHER = """
import os, sys
def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        host = arguments[0] if event == "socket.getaddrinfo" else arguments[1]
        with open(os.environ["HOSTS_FILE"], "a") as file:
            print(host[0] if isinstance(host, tuple) else host, file=file)
sys.addaudithook(watch)
"""
MODEL = """
import json, psutil
class Model:
    def generate(self, requests):
        with open("listening.json", "w") as file:
            json.dump([each.laddr.ip for each in psutil.net_connections("tcp") if each.status == "LISTEN"], file)
        return ['{"executable_plan": []}'] * len(requests)
"""
# A new network namespace has only loopback, which starts out down. The numbers are SIOCSIFFLAGS and IFF_UP.
IN_NAMESPACE = """
import fcntl, os, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH14x", b"lo", 1))
os.execv(sys.executable, [sys.executable, "-m", "tablehand", *sys.argv[1:]])
"""
ISOLATED = ["unshare", "--user", "--map-root-user", "--net"]


@pytest.fixture
def state_at_start(monkeypatch, tmp_path):
    """Launches with a `ray.init` that starts nothing, and tells whether Ray would have been kept local."""
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    monkeypatch.setenv("RAY_TMPDIR", str(tmp_path))
    monkeypatch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", True)
    monkeypatch.setattr(services, "node_ip_address_from_perspective", lambda address: "the network's")
    dashboard, seen = node.Node.start_api_server, []

    def init(**options):
        inherited = os.environ.get(ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR)
        seen.append((services.get_node_ip_address(), inherited, node.Node.start_api_server is dashboard))
        raise RuntimeError("not started")

    def launch(*overrides):
        with pytest.raises(TablehandError) as raised:
            launch_all(str, [1], ["hydra/launcher=ray", *overrides], Path("logs"))
        if "not started" not in str(raised.value):
            raise raised.value
        return seen.pop()

    monkeypatch.setattr(ray, "init", init)
    return launch


@pytest.mark.slow
def test_ray_is_kept_local_unless_there_is_a_cluster_to_join(state_at_start, monkeypatch):
    local, joining = ("127.0.0.1", "0", False), ("the network's", None, True)
    assert state_at_start() == state_at_start("hydra.launcher.ray.init.address=local") == local
    assert state_at_start("hydra.launcher.ray.init.address=auto") == joining
    with pytest.raises(InputError, match="ray start"):
        state_at_start("+hydra.launcher.ray.init.include_dashboard=true")
    Path("ray").mkdir()
    Path("ray/ray_current_cluster").write_text("127.0.0.1:1")
    assert state_at_start() == joining
    Path("ray/ray_current_cluster").unlink()
    monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1:1")
    assert state_at_start() == joining


@pytest.mark.slow
def test_a_local_ray_listens_on_loopback_and_asks_for_no_other_host():
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("this needs a network namespace")
    Path("sitecustomize.py").write_text(WATCHER)
    Path("listener.py").write_text(MODEL)
    settings = "model._target_=listener.Model", "episodes=1", "n_shots=0", "video=none", "workers=1"
    path = os.pathsep.join([str(Path.cwd()), *filter(None, [os.environ.get("PYTHONPATH")])])
    # Its sockets need a short path.
    with tempfile.TemporaryDirectory() as scratch:
        environment = {key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")}
        environment |= {"PYTHONPATH": path, "RAY_TMPDIR": scratch, "HOSTS_FILE": str(Path("hosts").absolute())}
        command = [*ISOLATED, sys.executable, "-c", IN_NAMESPACE, "eval", *settings, "hydra/launcher=ray", "out=run"]
        ran = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    loopback = {"127.0.0.1", "::1", "::ffff:127.0.0.1", "localhost"}
    listening = set(json.loads(Path("listening.json").read_text()))
    hosts = Path("hosts").read_text().split() if Path("hosts").exists() else []
    assert listening and listening <= loopback
    assert {host for host in hosts if not host.startswith("/")} <= loopback
