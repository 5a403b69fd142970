"""One scene in physics: the table, the arm and the objects."""

import math
from collections.abc import Iterable

import numpy as np

from tablehand.envs.scene import dirt
from tablehand.envs.scene.data import SceneObject
from tablehand.envs.scene.grid import TABLE_MAX, TABLE_MIN, TABLE_Z, Floats, to_cell
from tablehand.envs.scene.meshes import convex_parts
from tablehand.envs.scene.placement import describe, rotation_of, starting_poses
from tablehand.envs.sim.action import OPEN, Action, ActionResult
from tablehand.envs.sim.kinematics import starting_joints
from tablehand.envs.sim.motion import FRAMES_PER_SECOND, Snapshot
from tablehand.envs.sim.panda import Panda
from tablehand.envs.sim.physics import STEPS_PER_SECOND, Physics
from tablehand.errors import InputError

_MASS = 0.05
_OBJECT_FRICTION = 0.8
_SURFACE_FRICTION = 0.6
_STEPS_PER_FRAME = STEPS_PER_SECOND // FRAMES_PER_SECOND
_STEPS_PER_SWEEP = 2
_REST_SPEED, _REST_SPIN = 0.01, 0.15
# An object is still for an instant at the top of each rock or bounce, so rest must last.
_REST_FRAMES = 3
_MAX_SETTLE_FRAMES = 4 * FRAMES_PER_SECOND
_MAX_STARTING_DRIFT = 0.004
# On or in a mesh, a thing may first slide into place.
_MAX_DRIFT_AMONG_MESHES = 0.015
# A brush of a finger is no support: this is a fifth of an object's weight.
_SUPPORT_FORCE = 0.2 * _MASS * 9.81


class World:
    """A scene's simulation, in an engine of its own so that no earlier one shows. Objects are given by index."""

    def __init__(self, objects: tuple[SceneObject, ...], start: tuple[int, ...] | None = None) -> None:
        self.objects = objects
        self.starting_poses = starting_poses(objects)
        self._physics = physics = Physics()
        self.close = physics.close
        physics.add_box((*TABLE_MIN, TABLE_Z - 0.05), (*TABLE_MAX, TABLE_Z), _SURFACE_FRICTION)
        physics.add_box((-20, -20, -1), (20, 20, 0), _SURFACE_FRICTION)
        self.panda = Panda(physics, starting_joints(start))
        self._bodies = [self._add(item, pose) for item, pose in zip(objects, self.starting_poses, strict=True)]
        self._movable = {index: self._bodies[index][0] for index, item in enumerate(objects) if item.geometry.movable}
        self._dirt_points, self._dirt_areas = dirt.scatter(objects)
        self._dirt = np.ones(len(self._dirt_points), dtype=bool)
        self._still_frames = dict.fromkeys(self._movable, 0)
        self._ticks = 0
        self.steps = 0
        self.frames: list[Snapshot] = []
        self._settle()
        self._check_standing()
        self.frames = self.frames[-1:]

    def execute(self, action: Action) -> ActionResult:
        self.steps += 1
        held_before, dirt_before = self.held(), int(self._dirt.sum())
        self._simulate(self.panda.move(action.position, action.rotation))
        held_on_arrival = self.held()
        if self.panda.status != "unreachable":
            self._simulate(self.panda.set_gripper(action.gripper == OPEN))
        self._settle()
        holding = self.held()
        let_go = held_on_arrival if self.panda.is_open else None
        return ActionResult(
            action=action,
            status=self.panda.status,
            gripper_at=to_cell(self.panda.position()),
            holding=holding,
            released=let_go,
            dropped=held_before if held_before not in (holding, let_go) else None,
            swept=dirt_before - int(self._dirt.sum()),
        )

    def pose(self, index: int) -> Floats:
        body = self._movable.get(index)
        pose = np.array(self.starting_poses[index] if body is None else self._physics.pose(body))
        if body is not None and (item := self.objects[index]).mesh:
            pose[:3] -= rotation_of(pose) @ _centre_of_mass(item)
        return pose

    def held(self) -> int | None:
        gripped = self.panda.gripped_bodies()
        return next((index for index, body in self._movable.items() if body in gripped), None)

    def lies_free(self, index: int) -> bool:
        """Whether an object is at rest, and neither gripped nor propped up by the robot."""
        contacts = self._physics.contacts(self._movable[index])
        from_robot = sum(contact.force for contact in contacts if contact.other == self.panda.body)
        return self._still_frames[index] >= _REST_FRAMES and from_robot < _SUPPORT_FORCE

    def supports(self, index: int) -> set[int | None]:
        """The objects that push this one upward. None stands for the table, the floor or the robot."""
        owners = {body: owner for owner, bodies in enumerate(self._bodies) for body in bodies}
        contacts = self._physics.contacts(self._movable[index])
        return {owners.get(contact.other) for contact in contacts if contact.normal[2] > 0.5}

    def swept_share(self, area: int) -> float:
        return 1.0 - int(self._dirt[self._dirt_areas == area].sum()) / dirt.POINTS_PER_AREA

    def _add(self, item: SceneObject, pose: Floats) -> list[int]:
        if item.geometry.kind == "area":
            return []
        parts = [part * item.scale for part in convex_parts(item.geometry, interlocks=item.original)]
        if item.mesh and item.geometry.movable:
            # The engine takes a body's origin for its centre of mass.
            centre = _centre_of_mass(item)
            parts, pose = [part - centre for part in parts], pose + np.pad(centre, (0, 4))
        if item.geometry.movable:
            return [self._physics.add_hulls(parts, pose, _MASS, _OBJECT_FRICTION)]
        return [self._physics.add_hulls([part], pose, 0.0, _SURFACE_FRICTION) for part in parts]

    def _simulate(self, steps: Iterable[object]) -> None:
        for _ in steps:
            self._physics.step()
            self._ticks += 1
            if self._ticks % _STEPS_PER_SWEEP == 0 and self._dirt.any():
                self._sweep()
            if self._ticks % _STEPS_PER_FRAME == 0:
                self._record()

    def _sweep(self) -> None:
        held = self.held()
        if held is not None and self.objects[held].geometry.kind == "sponge":
            self._dirt = dirt.after_sweep(self._dirt_points, self._dirt, self.objects[held], self.pose(held))

    def _record(self) -> None:
        poses = np.array([self.pose(index) for index in range(len(self.objects))])
        self.frames.append(Snapshot(self.steps, np.array(self.panda.joints()), poses, self._dirt))
        for index, body in self._movable.items():
            speed, spin = (math.hypot(*each) for each in self._physics.velocities(body))
            still = speed < _REST_SPEED and spin < _REST_SPIN
            self._still_frames[index] = self._still_frames[index] + 1 if still else 0

    def _settle(self) -> None:
        """Wait for rest, ending on a recorded frame, so that the last frame is the state that is judged."""
        for _ in range(_MAX_SETTLE_FRAMES):
            self._simulate(range(_STEPS_PER_FRAME - self._ticks % _STEPS_PER_FRAME))
            held = self.held()
            if all(frames >= _REST_FRAMES for index, frames in self._still_frames.items() if index != held):
                return

    def _check_standing(self) -> None:
        limit = _MAX_DRIFT_AMONG_MESHES if any(item.mesh for item in self.objects) else _MAX_STARTING_DRIFT
        for index in self._movable:
            if math.dist(self.pose(index)[:3], self.starting_poses[index, :3]) > limit:
                self.close()
                raise InputError(f"{describe(self.objects, index)} topples. Centre it on what it stands on.")


def _centre_of_mass(item: SceneObject) -> Floats:
    return np.array([0, 0, item.mesh.mass_z * item.scale if item.mesh else 0.0])
