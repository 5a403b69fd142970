"""The Panda's motors and fingers."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from tablehand.envs.robot.kinematics import HOME, forward
from tablehand.envs.scene.grid import Floats
from tablehand.envs.sim.physics import STEPS_PER_SECOND, Physics
from tablehand.envs.sim.trajectory import Leg, plan_path, sample

ARM_JOINTS = (0, 1, 2, 3, 4, 5, 6)
FINGERS = (9, 10)
FINGER_TRAVEL = 0.04
HOME_JOINTS = (*HOME, FINGER_TRAVEL, FINGER_TRAVEL)

_TORQUES = (87, 87, 87, 87, 12, 12, 12)
_GRIP_FORCE = 20.0
_FINGER_FRICTION = 1.5
_FINGER_SPEED = 0.12
# The arm stops at this contact force, in newtons, which is below what tears an object from its grip.
_STOP_FORCE = 35.0
_RELAXED_FORCE = 5.0
_MAX_RETREAT_STEPS = 40
_ARRIVED_METRES = 0.005
_SAME_TILT = 0.1
_HALF_TURN = np.diag([-1.0, -1.0, 1.0])


class Panda:
    """The robot. Its motions are generators that yield once for each physics step that they need."""

    def __init__(self, physics: Physics, start: Floats = HOME) -> None:
        self._physics = physics
        self.body = physics.load_panda(visible=False)
        self.status: Literal["reached", "blocked", "unreachable"] = "reached"
        self.is_open = True
        physics.set_joint_positions(self.body, ARM_JOINTS + FINGERS, (*start, FINGER_TRAVEL, FINGER_TRAVEL))
        physics.gear(self.body, *FINGERS, force=50.0)
        for finger in FINGERS:
            physics.set_dynamics(self.body, finger, lateralFriction=_FINGER_FRICTION)
        self._drive_arm(start)
        self._drive_fingers()

    def joints(self) -> list[float]:
        """The seven arm joints, then the two fingers."""
        return self._physics.joint_positions(self.body, ARM_JOINTS + FINGERS)

    def position(self) -> Floats:
        return forward(np.array(self.joints()[:7]))[0]

    def gripped_bodies(self) -> set[int]:
        if self.is_open:
            return set()
        contacts = self._physics.contacts(self.body)
        left, right = ({contact.other for contact in contacts if contact.link == finger} for finger in FINGERS)
        return left & right

    def move(self, position: Floats, rotation: Floats) -> Iterator[None]:
        """Go to a pose, or as far as contact allows, and set `status`."""
        legs = self._plan(position, rotation)
        if legs is None:
            self.status = "unreachable"
            return
        path = np.vstack([self._target, *(sample(leg, STEPS_PER_SECOND) for leg in legs)])
        # A force that is there from the start, as from closing on a wall, must not stop the arm from leaving.
        limit = _STOP_FORCE + self._physics.net_contact_force(self.body)
        for step in range(1, len(path)):
            self._drive_arm(path[step], ((path[step] - path[step - 1]) * STEPS_PER_SECOND).tolist())
            yield
            if self._physics.net_contact_force(self.body) > limit:
                yield from self._retreat(path[max(0, step - _MAX_RETREAT_STEPS) : step])
                break
        self._drive_arm(self._target)
        for _ in range(STEPS_PER_SECOND // 20):
            yield
        arrived = np.linalg.norm(self.position() - position) < _ARRIVED_METRES
        self.status = "reached" if arrived else "blocked"

    def set_gripper(self, is_open: bool) -> Iterator[None]:
        if is_open == self.is_open:
            return
        self.is_open = is_open
        self._drive_fingers()
        for _ in range(round((FINGER_TRAVEL / _FINGER_SPEED + 0.1) * STEPS_PER_SECOND)):
            yield

    def _plan(self, position: Floats, rotation: Floats) -> list[Leg] | None:
        """A path to the rotation, or to the same grasp half a turn about the fingers' axis, by the smaller turn."""
        facing = forward(self._target)[1]
        grasps = [rotation, rotation @ _HALF_TURN]
        grasps.sort(key=lambda grasp: -round(float(np.trace(grasp @ facing.T)), 6))
        # To an object in a tilted grip the two are not the same: one keeps it level, and is worth any detour.
        tipping = [round(math.dist(grasp[2], facing[2]) / _SAME_TILT) for grasp in grasps]
        if tipping[0] != tipping[1] and self.gripped_bodies():
            level, tipped = grasps if tipping[0] < tipping[1] else grasps[::-1]
            return plan_path(self._target, position, [level]) or plan_path(self._target, position, [tipped])
        return plan_path(self._target, position, grasps)

    def _retreat(self, travelled: Floats) -> Iterator[None]:
        """Back off until the arm only touches what stopped it."""
        for joints in travelled[::-1]:
            self._drive_arm(joints)
            for _ in range(4):
                yield
            if self._physics.net_contact_force(self.body) < _RELAXED_FORCE:
                return

    def _drive_arm(self, joints: Floats, speeds: Sequence[float] = (0.0,) * 7) -> None:
        self._target = joints
        self._physics.drive(self.body, ARM_JOINTS, joints.tolist(), speeds, _TORQUES)

    def _drive_fingers(self) -> None:
        target = FINGER_TRAVEL if self.is_open else 0.0
        for finger in FINGERS:
            self._physics.drive_slowly(self.body, finger, target, _GRIP_FORCE, _FINGER_SPEED)
