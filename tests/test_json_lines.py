import json
from pathlib import Path

import pytest

from tablehand.errors import InputError
from tablehand.storage.documents import read_document, read_text
from tablehand.storage.json_lines import JsonLines

ENTRIES = [{"name": "杯子 ], {"}, {"name": "café 🙂", "at": [1, [2]]}, {"name": "plain"}]
LAYOUTS = {
    "lines": "\r\n\r\n".join(json.dumps(each, ensure_ascii=False) for each in ENTRIES),
    "array": json.dumps(ENTRIES, ensure_ascii=False),
    "indented array": "\n" + json.dumps(ENTRIES, indent=2, ensure_ascii=False).replace("\n", "\r\n"),
    "indented objects": "\n".join(json.dumps(each, indent=2, ensure_ascii=False) for each in ENTRIES),
}


def read(data, convert=lambda value: value):
    Path("mine.json").write_bytes(data if isinstance(data, bytes) else data.encode())
    file = JsonLines(Path("mine.json"), 1)
    problems = file.problems()
    found = list(file.read(convert, problems))
    problems.raise_if_any()
    return file, found


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("mark", "encoding"), [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")]
)
def test_entries_are_read_in_order_and_again_by_their_places(layout, mark, encoding):
    file, found = read((mark + LAYOUTS[layout]).encode(encoding))
    assert [value for _, value in found] == [file.at(place) for place, _ in found] == ENTRIES
    assert len({place.number for place, _ in found}) == 3


def test_a_fault_in_an_array_is_named_by_its_entry():
    def convert(value):
        if "at" in value:
            raise InputError("it is wrong.")

    with pytest.raises(InputError, match=r"mine\.json, entry 2: it is wrong"):
        read(LAYOUTS["array"], convert)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[\n{"a": 1},\n{"a": }\n]', "line 3: not valid JSON at column 7"),
        ('[{"a": 1}, {"a": [2]}, ', "cut short"),
        ('[{"a": 1, "a": 2}]', "entry 1: the key 'a' is given twice"),
        ('[{"a": ' + "[" * 100_000, "nested too deep"),
        (json.dumps([{}, {"a": "x" * 2**20}]), "entry 2: it is longer than the limit of 1 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_array_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(("word", "encoding"), [("杯子", "gbk"), ("コップ", "shift_jis"), ("café", "cp1252")])
def test_a_legacy_encoding_is_refused_with_the_file_and_the_fix(word, encoding):
    data, message = f'{{"name": "{word}"}}'.encode(encoding), r"mine\.json is not text in UTF-8\. Save it as UTF-8"
    for late in b"{}\n" * 10_000 + data, b"[" + data + b"]", data:
        with pytest.raises(InputError, match=message):
            read(late)
    for reader in read_text, read_document:
        with pytest.raises(InputError, match=message):
            reader(Path("mine.json"), "scene file")
