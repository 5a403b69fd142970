import csv
import json
import select
import socket
import subprocess
import tracemalloc
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from benchmark_files import inline, linked, write_table, write_video

from tablehand.errors import InputError
from tablehand.recipe.scoring.benchmarks.files import BenchmarkFiles
from tablehand.recipe.scoring.benchmarks.video import read_frames
from tablehand.recipe.scoring.config import QaConfig


def row(index=0, **cells):
    return {"index": index, "question": "Which?", "A": "up", "B": "down", "answer": "B", "image": inline(9)} | cells


def read(path, **settings):
    return BenchmarkFiles(QaConfig(data=path, benchmark="other", **settings), lambda: None)


def questions(*rows, **settings):
    return [question for _, question in read(write_table("q.tsv", rows), **settings).questions()]


def shades(question):
    return [load().getpixel((0, 0))[0] for load in question.pictures]


def test_images_are_inline_linked_or_another_rows():
    elsewhere = Path(linked(".", "elsewhere/e.png", 8)).absolute()
    cases = [
        ({"image": 1}, [1, 2]),
        ({"image": [inline(1), inline(2)], "image_path": ["unused.png", "too.png"]}, [1, 2]),
        ({"image": json.dumps([inline(3), f"data:image/png;base64,{inline(4)}"]).replace("/", "\\/")}, [3, 4]),
        ({"image": f"['{inline(5)}' '{inline(6).rstrip('=')}']"}, [5, 6]),
        ({"image": "0.0"}, [1, 2]),
        ({"image": [2, inline(7)]}, [3, 4, 7]),
        ({"image": linked(".", "a b.png", 7)}, [7]),
        ({"image": "", "image_path": [linked("images/q", "b.png", 5), str(elsewhere)]}, [5, 8]),
        ({"image": "nan", "image_path": linked("unpacked/data", "/c/d.png", 6).replace("/", "\\")}, [6]),
        ({"image": "", "image_url": f"https://{linked('unpacked', 'host.invalid/x/f.png', 3)}?size=2"}, [3]),
    ]
    found = questions(*(row(index, **cells) for index, (cells, _) in enumerate(cases)), media="unpacked")
    assert list(map(shades, found)) == [expected for _, expected in cases]
    assert found[0].sample.scene == found[1].sample.scene != found[2].sample.scene


def test_a_url_is_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with pytest.raises(InputError, match="is a URL, and none is fetched") as error:
            questions(row(image=f"{url}/a.png?signature=hidden"))
        Path("list.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}/a.ts\n#EXT-X-ENDLIST\n")
        with pytest.raises(InputError, match="no video"):
            questions(row(image="", video="list.m3u8"))
        assert ("hidden" in str(error.value), select.select([listener], [], [], 0)[0]) == (False, [])


def test_a_row_without_an_image_is_counted_and_not_asked():
    found = read(write_table("q.tsv", [row(0), row(1, image="")]))
    assert (len(list(found.questions())), found.not_asked) == (1, {"rows without an image": 1})


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        ({"C": "nan", "D": "None"}, ("up", "down")),
        ({"B": "None"}, ("up", "None")),
        ({"A": "", "C": "left"}, ("(blank)", "down", "left")),
        ({"A": "", "B": "", "options": ["it's up", 'the "down"']}, ("it's up", 'the "down"')),
        ({"A": "", "B": "", "options": "[1, 2.5]", "answer": "(b)"}, ("1", "2.5")),
        ({"A": "", "B": "", "candidates": ["A. up", "B. down"], "answer": "B. downward"}, ("up", "down")),
        ({"A": "", "B": "", "question": "Which?\nOptions: A: up, B: down"}, ("up", "down")),
        ({"question": "Which? (A) up (B) down", "answer": "down"}, ("up", "down")),
    ],
)
def test_options_are_read_in_each_form_and_shown_once(cells, options):
    (question,) = questions(row(**cells))
    assert (question.options, question.truth, question.prompt.count(options[0])) == (options, 1, 1)


@pytest.mark.parametrize("word", ["None", "N/A", "NA", "null", "NULL", "n/a"])
def test_the_options_that_are_shown_do_not_depend_on_the_answer(word):
    rows = [row(n, C="both", D=word, E="", answer=answer) for n, answer in enumerate(["A", "D", "d", "(D)", word])]
    found = questions(*rows)
    assert {question.options for question in found} == {("up", "down", "both", word)}
    assert (len({question.prompt for question in found}), [question.truth for question in found]) == (
        1,
        [0, 3, 3, 3, 3],
    )


@pytest.mark.parametrize("padding", [("", ""), ("nan", ""), ("NaN", "NaN"), ("None", "None"), ("<NA>", "#N/A")])
def test_padding_is_never_shown_even_where_the_answer_points_at_it(padding):
    cells = dict(zip("CD", padding, strict=True))
    assert questions(row(**cells))[0].options == ("up", "down")
    with pytest.raises(InputError, match="its answer C is no letter from A to B"):
        questions(row(**cells, answer="C"))


def test_a_files_own_prompt_is_sent_as_it_is():
    cells = row(input_prompt="<image>Up (first) or down (second)?")
    assert questions(cells)[0].prompt == cells["input_prompt"]
    with pytest.raises(InputError, match="cannot rotate"):
        questions(cells, circular=True)


@pytest.mark.parametrize(
    ("options", "change"),
    [
        ({"quoting": csv.QUOTE_ALL, "lineterminator": "\r\n", "encoding": "utf-8-sig"}, bytes),
        ({"encoding": "utf-16"}, bytes),
        ({"delimiter": ";"}, lambda data: b"My questions\n\n" + data + b";;;\n\n"),
        ({"delimiter": ","}, lambda data: data.replace(b"question,A,B,answer", b" Question ,a,b,ANSWER")),
        ({}, lambda data: data + data.partition(b"\n")[0]),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(options, change):
    rows = [row(0, question='Où est\nle "5\t"?', image=1), row(1, hint="左, a; b", image=[inline(1), inline(2)])]
    saved = write_table("saved.csv", rows, **options)
    saved.write_bytes(change(saved.read_bytes()))
    found = [(each.prompt, each.truth, shades(each)) for _, each in read(saved).questions()]
    assert found == [(each.prompt, 1, [1, 2]) for each in questions(*rows)]
    assert 'Où est\nle "5\t"?' in found[0][0] and "Hint: 左, a; b\n" in found[1][0]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"index": 0}, "index '0' is also that of line 2"),
        ({"answer": "C"}, "no letter from A to B"),
        ({"answer": ""}, "it has no answer"),
        ({"question": ""}, "it has no question"),
        ({"A": "", "B": ""}, "it has no options"),
        ({"A": "", "B": "", "options": "[" * 5000 + "]" * 5000}, "not a list of texts"),
        ({"image": 7}, "7 is no row's index"),
        ({"image": 1}, "in a circle"),
        ({"image": inline(1)[:72]}, "cannot read the image on line 4"),
        ({"image": "é" * 100}, "is not base64"),
        ({"image": ["a.png"] * 513}, "limit of 512"),
        ({"image": "gone.png"}, "gone.png is not in .*media=DIR"),
        ({"image": "x" * 300 + "\0.png"}, "must be given as a path"),
        ({"image": "", "video": "gone.mp4"}, "video gone.mp4 is not in"),
        ({"question": "<image> or <image>?"}, "2 of <image>, but it has 1"),
        ({"hint": "x" * 70_000}, "limit of 64 KB"),
    ],
)
def test_a_bad_row_is_named_by_its_line(cells, message):
    with pytest.raises(InputError, match=f"q.tsv, line 4: .*{message}"):
        questions(row(0, question="Two\nlines?"), row(1) | cells)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "no header"),
        (b"question\tanswer\n", "has no questions"),
        (b"question\tA\nWhich?\tup\n", "no column answer"),
        (b"question\tanswer\tAnswer\n", "column answer twice"),
        (b"question\tanswer\nWhich?\tA\tB\n", "line 2: it has 3 cells"),
        (b'question\tanswer\n"Which?\tA\n', "line 2: a cell opens with a quote"),
        (b"question\tanswer\nO\xf9?\tA\n", "not text in UTF-8"),
        (b"question\tanswer\nWhich? A. up B. down\tA\n", "add images=false"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
)
def test_a_bad_file_is_named(data, message):
    Path("q.tsv").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read("q.tsv")


def test_a_file_that_changes_is_noticed():
    question, _ = questions(row(0), row(1, image=inline(1)))
    write_table("q.tsv", [row(image=inline(200))])
    with pytest.raises(InputError, match="has changed"):
        shades(question)


@pytest.mark.slow
def test_images_stay_in_the_file():
    # Past the end of its image, and past the csv module's own limit.
    path = write_table("q.tsv", [row(n, image=inline(n).rstrip("=") + "A" * 140_000) for n in range(100)])
    tracemalloc.start()
    found = [shades(question) for _, question in read(path).questions()]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == [[n] for n in range(100)]
    assert peak < path.stat().st_size / 3


def numbers(frames):
    return [round(np.mean(frame) / 4) for frame in frames]


def test_frames_are_spread_from_the_first_to_the_last():
    write_video("scannet/scene0011_00.mp4", 50, (64, 32))
    (question,) = questions(row(image="", dataset="scannet", scene_name="scene0011_00"), frames=4, frame_size=16)
    frames = [load() for load in question.pictures]
    assert (numbers(frames), frames[0].size, question.sample.scene) == ([0, 16, 32, 49], (16, 8), "scene0011")
    write_video(short := Path("a,b' %d.mp4"), 3)
    assert numbers(read_frames(short, 5, 1024)) == [0, 0, 1, 1, 2]
    write_video("long.mp4", 300)
    assert len(read_frames(Path("long.mp4"), 256, 1024)) == 256


def test_a_trimmed_video_is_counted_as_it_plays_and_a_cut_one_is_refused():
    write_video("whole.mp4")
    copy = "-i whole.mp4 -c copy -movflags faststart trimmed.mp4"
    subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-ss", "0.625", *copy.split()], check=True)
    assert numbers(read_frames(Path("trimmed.mp4"), 2, 1024)) == [10, 49]
    Path("cut.mp4").write_bytes(Path("trimmed.mp4").read_bytes()[:-205])
    with pytest.raises(InputError, match=r"cannot read the video cut\.mp4"):
        questions(row(image="", video="cut"))
