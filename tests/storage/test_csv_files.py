import pickle

import pytest

from nature_dqn.storage.csv_files import CsvError, read_header, read_rows


@pytest.fixture
def file_of(tmp_path):
    def write(content):
        (tmp_path / "log.csv").write_bytes(content)
        return tmp_path / "log.csv"

    return write


@pytest.mark.parametrize(
    "content",
    [
        b"step,score\n1,2.5\n2,\n",
        b"\xef\xbb\xbfstep,score\r\n1,2.5\r\n2,",
        b"step,score\r1,2.5\r2,\r",
        b'"step", "score"\n"1", "2.5"\n 2 ,""\n',
        b"\nstep,score,,\n1,2.5,,\n,,,\n\n2,,,\n",
    ],
)
def test_files_as_spreadsheets_save_them(file_of, content):
    path = file_of(content)
    assert read_header(path) == ["step", "score"]
    assert [row.cells for row in read_rows(path)] == [
        {"step": "1", "score": "2.5"},
        {"step": "2", "score": ""},
    ]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"step,score\n\n1\n", "line 3 has 1 cells, not 2"),
        (b"step,score\n1,2,5\n", "line 2 has 3 cells, not 2"),
        (b"step,score\n1,2\n\n2,high\n", "line 4 has 'high' as score, not a number"),
        (b"step;score\n1;2\n", "it has no column 'score'; its separator must be a comma"),
        (b"score,score\n1,2\n", "it has more than one column 'score'"),
        ("step,score\n".encode("utf-16"), "it is not UTF-8 text"),
        pytest.param(b"score\n" + b"1" * 200_000, "line 2: field larger than", id="a huge cell"),
    ],
)
def test_an_error_names_the_file_and_the_cause(file_of, content, reason):
    path = file_of(content)
    with pytest.raises(CsvError) as caught:
        [row.number("score") for row in read_rows(path, required=["score"])]
    assert str(pickle.loads(pickle.dumps(caught.value))).startswith(f"cannot read {path}: {reason}")


def test_an_empty_file_has_no_rows(file_of):
    path = file_of(b"")
    assert read_header(path) == list(read_rows(path)) == []


def test_rows_come_before_the_rest_is_read(file_of):
    rows = read_rows(file_of(b"step\n" + b"1\n" * 100_000 + b"\xff"))
    assert next(rows).number("step") == 1
