"""What a caption adds so that the picture does not seem to contradict the instruction or the verdict."""

from tablehand.envs.scene.data import Scene
from tablehand.envs.scene.dirt import swept_shares
from tablehand.envs.scene.relations import names_depth
from tablehand.envs.sim.motion import Snapshot
from tablehand.eval.record import EpisodeRecord

_PREPOSITIONS = {"container": "to", "sorter": "to", "piece": "on"}


def directions_remark(record: EpisodeRecord, camera: str) -> str:
    """To follow the instruction."""
    if record.viewpoint == "robot":
        return " (Directions are as the robot sees them.)"
    if record.viewpoint == "original" and names_depth(record.instruction):
        return " (Front is nearer the robot.)" if camera == "front" else " (Facing the robot; front is nearer it.)"
    return "" if camera == "front" else " (Directions are as seen from the front.)"


def evidence_for(record: EpisodeRecord, scene: Scene, last: Snapshot) -> str:
    """One line for the final frames. It is empty where the picture says it all."""
    wrong = record.wrong_placement
    if wrong and (preposition := _PREPOSITIONS.get(scene.objects[wrong.to].geometry.kind)):
        move, to = scene.objects[wrong.move], scene.objects[wrong.to]
        placed = f"{move.color} {move.geometry.label} {preposition} {to.color} {to.geometry.label}"
        if record.outcome == "wrong_placement":
            return f"Wrong: {placed}"
        if record.task_success:
            return f"Strict rules would have ended it at action {wrong.step}"
        return f"Wrong at action {wrong.step}: {placed}"
    # A wipe is won with dirt left over, and lost on a clean table.
    if (shares := swept_shares(scene, last.dirt)) and last.step:
        return f"Swept: {shares[0]:.0%} of the named area, {shares[1]:.0%} of another"
    # A piece that was never let go can look as if it were in its place.
    held = record.results[-1].holding if record.results else None
    if record.task_success == 0 and held in {goal.move for goal in scene.goals}:
        return "The piece is still in the gripper"
    return ""
