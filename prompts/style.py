"""The settings that change a prompt's form, whatever its template."""

from dataclasses import dataclass

from tablehand.envs.sim.action import MAX_ACTIONS
from tablehand.errors import InputError, check_range
from tablehand.perception.sight import Sight


@dataclass(frozen=True)
class Style:
    images: bool = True
    example_images: bool = False
    chat_history: bool = False
    actions_per_turn: int | None = None
    blank_images: bool = False
    is_sorted: bool = True

    def __post_init__(self) -> None:
        check_range("actions_per_turn", 1 if self.actions_per_turn is None else self.actions_per_turn, 1, MAX_ACTIONS)

    def check(self, sight: Sight, has_close_ups: bool) -> None:
        """Refuse what would silently show nothing."""
        pictures = {
            "prompt=op_closeups": has_close_ups,
            "wrist_view": sight.wrist_view,
            "earlier_images": sight.earlier_images,
            "example_images": self.example_images,
        }
        without = "images=false" if not self.images else "marks=description" if sight.marks == "description" else ""
        if not self.images:
            pictures |= {f"marks={sight.marks}": sight.marks != "none", "control=blank_images": self.blank_images}
        for name, is_wanted in pictures.items():
            if without and is_wanted:
                advice = "Choose another prompt" if name.startswith("prompt") else f"Leave out {name}"
                raise InputError(f"{without} plans without images, and {name} needs them. {advice}.")
