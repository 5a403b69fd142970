from pathlib import Path

import pytest

from tablehand.agent.models.training_record import template_files
from tablehand.errors import InputError
from tablehand.prompts.template import Template
from tablehand.recipe.samples import DataSet

FILES = {
    "main.j2": '{% include "parts/rules.j2" %}\n{{ instruction }}\n{% if late %}{% include "late.txt" %}{% endif %}',
    "parts/rules.j2": 'Rules.\n{% include "more.txt" %}\n',
    "parts/more.txt": "Mind {{ instruction }}.\n",
    "late.txt": "Hurry.",
}


def write(files, folder="mine"):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)
    return Path(folder, "main.j2")


def test_a_template_includes_the_files_beside_it():
    assert Template(write(FILES)).fill({"instruction": "it", "late": True}) == "Rules.\nMind it.\nit\nHurry."


def test_a_built_in_name_means_the_users_file_only_after_a_dot():
    main = write({"main.j2": '{% include "./base.j2" %}', "base.j2": "Mine."})
    assert Template(main).fill({}) == "Mine."
    with pytest.raises(InputError, match="undefined"):
        Template(write({"main.j2": '{% include "base.j2" %}'})).fill({})


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"main.j2": '{% include "none.txt" %}'}, "main.j2, line 1: .*none.txt.*No file"),
        ({"main.j2": '{% include "../outside.txt" %}', "../outside.txt": "x"}, "or below it"),
        ({"main.j2": '{% include "a" ~ ".txt" %}', "a.txt": "x"}, "written out"),
        ({"main.j2": '{% include "a.txt" %}', "a.txt": "\n{{ typo }}"}, "a.txt, line 2: 'typo'"),
        ({"main.j2": '{% if 0 %}{% include "a.txt" %}{% endif %}', "a.txt": "\n{% if %}"}, "a.txt, line 2"),
        ({"main.j2": '{% include "main.j2" %}'}, "recursion"),
    ],
)
def test_a_mistake_is_reported_in_its_own_file(files, message):
    with pytest.raises(InputError, match=message):
        Template(write(files)).fill({})


PLAYABLE = {**FILES, "main.j2": FILES["main.j2"].replace("if late", "if actions_left == 3")}


def test_a_run_does_not_resume_once_a_file_of_a_later_turn_is_edited(cli):
    play = "run", "model=expert", "n_shots=0", "video=none", f"prompt.template={write(PLAYABLE)}", "out=run"
    assert [cli(*play)[0], cli(*play)[0]] == [0, 0]
    write({"late.txt": "Slow down."})
    status, _, error = cli(*play)
    assert (status, "fingerprints.prompt" in error) == (2, True)


def test_a_data_set_carries_the_included_files_to_the_trained_folder(cli):
    assert cli("data", "actions=1", "samples=1", "workers=1", f"prompt.template={write(PLAYABLE)}", "out=data")[0] == 0
    files = template_files(Path("model"), DataSet(Path("data")).manifest.prompt)
    write(files, ".")
    assert Template(next(iter(files))).fill({"instruction": "it", "actions_left": 3}) == "Rules.\nMind it.\nit\nHurry."
