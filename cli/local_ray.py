"""Keeping a Ray that a command starts for itself on this machine."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from tablehand.errors import InputError

# Despite its name, the first makes Ray bind to loopback on any system.
_ENVIRONMENT = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}


@contextmanager
def kept_local(init: Mapping[str, Any]) -> Iterator[None]:
    """`init` has the arguments of `ray.init`. A cluster that it would join is left as it is."""
    # Ray has no settings for this. If these names go, the launch fails before anything has started.
    from ray._private import node, ray_constants, utils
    from ray._private.accelerators import tpu

    address = init.get("address") or os.environ.get("RAY_ADDRESS") or utils.read_ray_address(init.get("_temp_dir"))
    if address and address != "local":
        yield
        return
    if init.get("include_dashboard"):
        raise InputError("Ray's dashboard probes cloud metadata addresses. To have it, first run: ray start --head")
    with (
        patch.dict(os.environ, _ENVIRONMENT),
        # This process read the variable when Ray was imported.
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # The dashboard's process starts, and asks which cloud it is in, even with it and usage statistics turned off.
        patch.object(node.Node, "start_api_server", lambda *arguments, **options: None),
        patch.object(tpu, "_get_tpu_metadata", lambda key: None),
    ):
        yield
