"""`tablehand prompt`: what a model would get on an episode's first turn."""

from collections.abc import Callable
from pathlib import Path

from tablehand.cli.assemble import choose_episode, make_prompter
from tablehand.cli.overrides import Settings
from tablehand.cli.terminal import note, say
from tablehand.envs.tabletop import Tabletop
from tablehand.errors import InputError
from tablehand.eval.record import image_name
from tablehand.eval.run_folder import save_image
from tablehand.files import write_text
from tablehand.perception.observation import observe
from tablehand.prompts.feedback import History


def prepare(settings: Settings) -> Callable[[], int]:
    scene, prompter, out = choose_episode(settings).scene, make_prompter(settings), Path(settings["out"])
    text_path, image_path = out / "prompt.txt", out / image_name(1)

    def execute() -> int:
        with Tabletop(scene) as table:
            prompt = prompter.build(scene.instruction, observe(table), History())
        try:
            out.mkdir(parents=True, exist_ok=True)
            # Only an earlier prompt may be replaced, so that a template can be tried again and again in one place.
            if {path for path in out.iterdir() if not path.name.startswith(".")} not in (
                set(),
                {text_path, image_path},
            ):
                raise InputError(f"{out} holds other files. Choose a new or empty out.")
            write_text(text_path, prompt.text + "\n")
            save_image(prompt, image_path)
        except OSError as error:
            raise InputError(f"Cannot write to {out}: {error.strerror}. Choose another out.") from None
        say(prompt.text)
        note(f"\nThe image is {image_path}")
        return 0

    return execute
