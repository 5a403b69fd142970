"""Made-up questions in the layout of each of EASI's files, and a scripted model that answers them."""

import base64
import csv
import io
import random
import zlib
from pathlib import Path

import imageio_ffmpeg
from PIL import Image

from tablehand.recipe.scoring.benchmarks.catalog import BENCHMARKS, VSI_NUMBERS

SIDES = ["left", "right", "front", "back", "above", "below"]
FILES = [stem for benchmark in BENCHMARKS.values() for stem in benchmark.files]


def picture(shade):
    return Image.new("RGB", (16, 12), (shade, 0, 0))


def inline(shade):
    picture(shade).save(data := io.BytesIO(), "PNG")
    return base64.b64encode(data.getvalue()).decode()


def linked(folder, name, shade):
    (path := Path(folder, name.lstrip("/"))).parent.mkdir(parents=True, exist_ok=True)
    picture(shade).save(path)
    return name


def write_video(path, frames=50, size=(32, 16)):
    """Frame n has the grey value 4n."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    writer = imageio_ffmpeg.write_frames(path, size, pix_fmt_in="gray", output_params=["-qp", "1"], quality=None)
    writer.send(None)
    for number in range(frames):
        writer.send(bytes([4 * number % 256]) * (size[0] * size[1]))
    writer.close()


def write_table(path, rows, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with Path(path).open("w", encoding=options.pop("encoding", "utf-8"), newline="") as file:
        columns = dict.fromkeys(key for row in rows for key in row)
        writer = csv.DictWriter(file, columns, **{"delimiter": "\t", "lineterminator": "\n"} | options)
        writer.writeheader()
        writer.writerows(rows)
    return Path(path)


def write_benchmark(folder, stem, count=60):
    """One file with its images and videos. Its categories differ in size, and its questions in their options."""
    rng, benchmark = random.Random(stem), next(each for each in BENCHMARKS.values() if stem in each.files)
    rows, categories = [], list(benchmark.categories)
    for n in range(count):
        category = categories[n] if n < len(categories) else rng.choice(categories + categories[:2] * 3)
        options = rng.sample(SIDES, rng.choice((2, 3, 4)))
        row = {"index": n, "question": f"Where is object {n}?", "answer": rng.choice("ABCD"[: len(options)])}
        rows += _laid_out(Path(folder), stem, row | {benchmark.grouped_by: category}, options, rng)
    for video in {row.get("video") or row.get("video_path") for row in rows} - {None}:
        write_video(Path(folder, video))
    return write_table(Path(folder, f"{stem}.tsv"), rows)


def _laid_out(folder, stem, row, options, rng):
    n, columns = row["index"], dict(zip("ABCD", options, strict=False))
    lettered = [f"{letter}. {text}" for letter, text in columns.items()]
    match stem:
        case "VSI-Bench":
            row |= {"video": f"scannet/scene000{n % 3}_00.mp4", "candidates": lettered}
            if row["question_type"] in VSI_NUMBERS:
                row |= {"question": f"How large is object {n}?", "answer": rng.choice((2, 2.5, 4, 5)), "candidates": ""}
        case "MMSIBench_wo_circular" | "BLINK":
            row |= {"image": [inline(n), inline(n + 1)] if n % 3 else inline(n), **columns}
        case "MindCubeBench_tiny_raw_qa":
            names = [linked(folder, f"/data/views/{n % 9}/{side}.png", n % 9) for side in SIDES[:2]]
            question = f"{row['question']} {' '.join(lettered)}"
            prompt = f"<image><image>\nOf 'A. up B. down', write <answer>A. up</answer>.\n{question}"
            row |= {"question": question, "candidates": lettered, "input_prompt": prompt, "image_path": names}
        case "ViewSpatialBench":
            answer = f"{row['answer']}. {columns[row['answer']]}"
            row |= {
                "candidates": "\n".join(lettered),
                "answer": answer,
                "image_path": [linked(folder, f"v/{n}.png", n)],
            }
        case "SiteBenchImage":
            shown = ["<image>"] * len(options) if n % 4 == 1 else options
            names = [linked(folder, f"site/{n}-{k}.png", 10 * k) for k in range(shown.count("<image>") or 1)]
            row |= {"options": shown, "image_path": names}
        case "SiteBenchVideo":
            row |= {"candidates": options, "video_path": f"clips/{n % 2}.mp4"}
        case "EmbSpatialBench":
            row |= {"options": options, "image": n - 1 if n % 2 else inline(n)}
        case "3DSRBench":
            return list(_variants(row, options[:2] if row["answer"] in "AB" else options))
    return [row]


def _variants(row, options):
    """3DSRBench asks each question with its options moved, and most of them on the mirrored image too."""
    n, right = row["index"], "ABCD".index(row["answer"])
    for flip in range(2 if n % 3 else 1):
        for by in range(2):
            yield row | {
                "index": (first := 4 * n + 2 * flip) + by,
                "qid": f"Q{n:07}" + "-flip" * flip + "-1" * by,
                "question": row["question"] + " Look closely." * flip,
                "answer": "ABCD"[(right - by) % len(options)],
                "image": first if by else inline(2 * n + flip),
                **dict(zip("ABCD", options[by:] + options[:by], strict=False)),
            }


class Guesser:
    """Its reply follows from the question and the order of the options alone, and comes in the usual forms."""

    is_model = False

    def generate(self, requests):
        return [self._reply("".join(part for part in each.parts if isinstance(part, str))) for each in requests]

    def _reply(self, prompt):
        words = [word.strip("?.,") for word in prompt.partition("object ")[2].split()]
        rng = random.Random(zlib.crc32(" ".join(w for w in words if w.isdigit() or w in (*SIDES, "closely")).encode()))
        if "How large" in prompt:
            return rng.choice(("2", "2.4", "3.0", "About 4.5 meters.", "three", "<answer>5</answer>", "I cannot tell."))
        forms = ["{}", "{}.", "({})", "The answer is {}.", "No idea."]
        # On BLINK and 3DSRBench, VLMEvalKit leaves these two to a judge model.
        if "one of these options" not in prompt:
            forms += ["`{}`", "<think>Hm.</think><answer>{}</answer>"]
        return rng.choice(forms).format(rng.choice("AAB"))
