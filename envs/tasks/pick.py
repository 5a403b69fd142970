"""Put one of two like pieces into one of two containers."""

from tablehand.envs.scene.data import Goal, Scene
from tablehand.envs.scene.grid import TABLE_Z
from tablehand.envs.scene.layout import Assets, Group, Rng, draw_scene
from tablehand.envs.sim.state import TableState
from tablehand.envs.sim.world import World
from tablehand.envs.tasks.common.carrying import Carrying
from tablehand.envs.tasks.common.containment import holds_only_its_own

# Metres. The piece is let go between the walls, this far above the table.
_DROP = 0.025


class Pick(Carrying):
    name = "pick"
    roles = (("move", "piece"), ("to", "container"))
    can_be_undone = True
    summary = "Move {move} into {to}."
    brief_summary = "Grasp {move}; drop in {to}"

    def draw(self, rng: Rng, assets: Assets, relations: tuple[str, ...]) -> Scene:
        piece, container = Group(rng.choice(assets.pieces), relations[0]), Group("container", relations[1])
        instruction = f"Pick up the {piece.relation} object and place it into the {container.relation} container."
        return draw_scene(rng, assets, self.name, instruction, piece, container)

    def is_met(self, state: TableState, scene: Scene, goal: Goal) -> bool:
        return holds_only_its_own(state, scene, goal)

    def release_height(self, world: World, goal: Goal) -> float:
        return TABLE_Z + _DROP


PICK = Pick()
