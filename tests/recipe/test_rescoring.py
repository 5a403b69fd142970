from pathlib import Path

from benchmark_files import inline, write_table
from chat_server import completion, text_of
from data_sets import read_lines

from tablehand.recipe.scoring.benchmarks import prompts


def test_a_saved_reply_is_used_again_unless_its_question_now_shows_another_option(cli, server, monkeypatch):
    rows = [
        {"index": n, "question": f"Q{n}?", "A": "up", "B": "down", "C": last, "answer": answer, "image": inline(n)}
        for n, (last, answer) in enumerate([("None", "A"), ("None", "C"), ("", "A"), ("both", "A")])
    ]
    command = "qa", write_table("q.tsv", rows), "benchmark=other", *server.settings, "out=scores"
    server.answer = lambda body: completion("B")
    with monkeypatch.context() as earlier_release:
        # It saved each reply under its row and rotation alone.
        earlier_release.setattr(prompts, "has_restored_option", lambda cells: False)
        assert cli(*command)[0] == 0
    server.answer = lambda body: completion("A")
    assert (cli(*command)[0], cli(*command)[0]) == (0, 0)
    (asked,) = map(text_of, server.bodies[4:])
    assert "Q0?" in asked and "C. None" in asked
    assert [answer["reply"] for answer in read_lines("scores/answers.jsonl")] == ["A", "B", "B", "B"]


def test_scores_of_a_checkpoint_that_was_written_over_are_not_given_again(cli):
    Path("reading.py").write_text(
        "class Mine:\n    def __init__(self, checkpoint): self.reply = open(checkpoint).read()\n"
        "    def generate(self, requests): return [self.reply] * len(requests)\n"
    )
    rows = [{"index": 0, "question": "Q?", "A": "up", "B": "down", "answer": "A", "image": inline(0)}]
    model = "model._target_=reading.Mine", "model.checkpoint=best.pt"
    command = "qa", write_table("q.tsv", rows), "benchmark=other", *model, "out=scores"
    Path("best.pt").write_text("A")
    assert cli(*command)[0] == 0
    Path("best.pt").write_text("B")
    status, *printed = cli(*command)
    assert status != 0 and "model_weights" in "".join(printed)
