"""The controller for actions of seven integers: go up, across and down to a pose, then open or close the gripper."""

import math
from collections.abc import Iterator, Sequence
from itertools import repeat

import numpy as np

from tablehand.envs.control.base import SKIP, Controller, Steps
from tablehand.envs.robot.kinematics import forward
from tablehand.envs.robot.panda import FINGER_SECONDS
from tablehand.envs.robot.paths import Leg, flips, is_out_of_reach, postures, sample, straight_line, strains_wrist
from tablehand.envs.scene.grid import Floats
from tablehand.envs.sim.action import OPEN, Action
from tablehand.envs.sim.physics import STEPS_PER_FRAME, STEPS_PER_SECOND

# The arm stops at this contact force, in newtons, which is below what tears an object from its grip.
_STOP_FORCE = 35.0
_RELAXED_FORCE = 5.0
_MAX_RETREAT_STEPS = 40
_ARRIVED_METRES = 0.005
_SAME_TILT = 0.1
_HALF_TURN = np.diag([-1.0, -1.0, 1.0])


class Waypoints(Controller):
    """Moves to each action's pose, or as far as contact allows. A pose that is out of reach moves nothing."""

    waits_for_rest = True

    def act(self, action: Action) -> Steps:
        legs = self.plan(action.position, action.rotation)
        if legs is None:
            self.status = "unreachable"
            return
        yield from self._follow(legs)
        has_arrived = np.linalg.norm(self.panda.position() - action.position) < _ARRIVED_METRES
        self.status = "reached" if has_arrived else "blocked"
        if (action.gripper == OPEN) != self.panda.is_open:
            self.set_gripper(action.gripper == OPEN)
            yield from _wait(FINGER_SECONDS + 0.1)

    def plan(self, position: Floats, rotation: Floats) -> list[Leg] | None:
        """A path to the rotation, or to the same grasp half a turn about the fingers' axis, by the smaller turn."""
        start = self.panda.target
        facing = forward(start)[1]
        grasps = [rotation, rotation @ _HALF_TURN]
        grasps.sort(key=lambda grasp: -round(float(np.trace(grasp @ facing.T)), 6))
        # To an object in a tilted grip the two are not the same: one keeps it level, and is worth any detour.
        tipping = [round(math.dist(grasp[2], facing[2]) / _SAME_TILT) for grasp in grasps]
        if tipping[0] != tipping[1] and self.gripped_bodies():
            level, tipped = grasps if tipping[0] < tipping[1] else grasps[::-1]
            return _up_across_down(start, position, [level]) or _up_across_down(start, position, [tipped])
        return _up_across_down(start, position, grasps)

    def _follow(self, legs: Sequence[Leg]) -> Steps:
        """Drive the arm along a path, until its end or until something is in the way."""
        panda = self.panda
        path = np.vstack([panda.target, *(sample(leg, STEPS_PER_SECOND) for leg in legs)])
        speeds = (np.diff(path, axis=0) * STEPS_PER_SECOND).tolist()
        # A force that is there from the start, as from closing on a wall, must not stop the arm from leaving.
        force = panda.contact_force()
        limit, step = _STOP_FORCE + force, 0
        while step < len(speeds):
            if force == 0 and self._jump_a_frame(path, speeds, step):
                step += STEPS_PER_FRAME
                yield from repeat(SKIP, STEPS_PER_FRAME)
                continue
            panda.drive_arm(path[step + 1], speeds[step])
            step += 1
            yield None
            force = panda.contact_force()
            if force > limit:
                yield from self._retreat(path[max(0, step - _MAX_RETREAT_STEPS) : step])
                break
        panda.drive_arm(panda.target)
        yield from _wait(0.05)

    def _jump_a_frame(self, path: Floats, speeds: Sequence[Sequence[float]], step: int) -> bool:
        """Move a whole frame along the path at once, if all else is at rest and nothing is near the arm's way."""
        end = step + STEPS_PER_FRAME
        # An action starts on a frame, since the world has waited for rest.
        if step % STEPS_PER_FRAME or end >= len(speeds) or not self.bodies.are_at_rest():
            return False
        # Motors that are given speeds run one step ahead of their targets.
        return self.panda.jump_if_clear(path[end + 1], speeds[end - 1], self.bodies.boxes())

    def _retreat(self, travelled: Floats) -> Iterator[None]:
        """Back off until the arm only touches what stopped it."""
        for joints in travelled[::-1]:
            self.panda.drive_arm(joints)
            yield from _wait(1 / 60)
            if self.panda.contact_force() < _RELAXED_FORCE:
                return


def _wait(seconds: float) -> Iterator[None]:
    return repeat(None, round(seconds * STEPS_PER_SECOND))


def _up_across_down(start: Floats, position: Floats, grasps: Sequence[Floats]) -> list[Leg] | None:
    """The legs from the joint angles `start` to a position, in the first rotation that works. None if none does."""
    if all(is_out_of_reach(position, grasp) for grasp in grasps):
        return None
    here, facing = forward(start)
    height = max(here[2], position[2])
    lifted, above = np.array([*here[:2], height]), np.array([*position[:2], height])
    rise, _ = straight_line(start, (here, facing), (lifted, facing))

    for grasp in grasps:
        across, _ = straight_line(rise[-1], (lifted, facing), (above, grasp))
        descent, has_arrived = straight_line(across[-1], (above, grasp), (position, grasp))
        if has_arrived and not flips(across) and not flips(descent) and not strains_wrist(descent[-1]):
            return [rise, across, descent]

    # No straight line leads there. Find any posture for the pose, and swing into it at the travel height.
    choices = [(joints, grasp) for grasp in grasps for joints in postures(position, grasp, start)]
    if not choices:
        return None
    joints, grasp = min(choices, key=lambda choice: float(np.linalg.norm(choice[0] - start)))
    ascent, _ = straight_line(joints, (position, grasp), (above, grasp))
    return [rise, np.linspace(rise[-1], ascent[-1], 8), ascent[::-1]]
