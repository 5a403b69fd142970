"""`tablehand scene`: the objects in RGB-D images, as annotated pictures and text, and a model's answer about them."""

from collections.abc import Callable

from tablehand.perception.gr3d.analysis import (
    Description,
)
from tablehand.prompts import references
from tablehand.recipe.scene.config import SceneConfig
from tablehand.recipe.scene.description import find_objects, read_capture, scene_prompt
from tablehand.recipe.scene.folder import SceneFolder
from tablehand.recipe.scene.question import answer_question
from tablehand.text.escaping import one_line
from tablehand.text.terminal import say, say_table


def prepare(config: SceneConfig) -> Callable[[], None]:
    folder = SceneFolder(config)
    folder.check()
    views = read_capture(config)
    folder.check_pictures(views)

    def execute() -> None:
        scene = find_objects(views, config)
        prompt = scene_prompt(scene, config)
        with folder:
            folder.write_description(scene, prompt)
            _say_objects(scene)
            if config.question:
                answer = answer_question(config, folder, prompt, scene.surface.is_floor)
                quoted = "".join(f"\n  | {line}" for line in answer.reply.splitlines())
                say(f"\nAnswered by {one_line(answer.model, 200)}:{quoted}")
        say(f"Saved in {folder.path}")

    return execute


def _say_objects(scene: Description) -> None:
    objects = references.object_records(scene)
    rows = [[str(item.id), item.type, str(item.center), str(item.lengths), str(item.yaw)] for item in objects]
    say_table(["ID", "Type", "Centre (cm)", "Lengths (cm)", "Yaw"], rows)
    where = "floor. For a table in the room alone, add surface=table" if scene.surface.is_floor else "surface"
    say(f"Objects: {len(rows)}, on {scene.surface.outline.area:.2f} square metres of {where}.")
