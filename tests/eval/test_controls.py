from pathlib import Path

from chat_server import completion
from PIL import Image
from tables import read_json

SETTINGS = "episodes=2", "split=dev", "prompt=op_closeups", "n_shots=0", "video=none", "workers=1"


def test_each_control_changes_only_its_own_part_of_the_request_and_is_named(cli, server):
    server.answer = lambda body: completion('{"executable_plan": []}')
    assert cli("eval", "-m", "control=none,blank_images,reworded", *server.settings, *SETTINGS, "out=s")[0] == 0
    for episode in "0000", "0001":
        folders = [Path(f"s/control={name}/episodes", episode) for name in ("none", "blank_images", "reworded")]
        plain, blank, reworded = (read_json(folder / "episode.json") for folder in folders)
        prompts = [record["turns"][0]["prompt"] for record in (plain, blank, reworded)]
        images = [[Image.open(folder / name) for name in plain["turns"][0]["images"]] for folder in folders]
        assert (prompts[1], [each.size for each in images[1]]) == (prompts[0], [each.size for each in images[0]])
        assert [len(each.getcolors()) for each in images[1]] == [1] * 5
        assert reworded["instruction"] != plain["instruction"]
        assert prompts[2] == prompts[0].replace(plain["instruction"], reworded["instruction"])
        assert [each.tobytes() for each in images[2]] == [each.tobytes() for each in images[0]]
        labels = [record["policy"]["label"] for record in (plain, blank, reworded)]
        assert labels == ["scripted", "scripted (blank images)", "scripted (reworded)"]
