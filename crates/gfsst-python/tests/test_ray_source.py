"""The source's tasks, called as Ray would call them."""

import io

import pytest
from samples import damaged, rows, text
from tasks import blocks_of, read

import gfsst
from gfsst.ray import GfsstDatasource, _lines, read_lines

TEXTS = [b"", b"\n", b"a", b"\n\nab\r\n\nc", b"north\n" + b"x" * 40 + b"\ngate\n\n"]


def split(data):
    return data.removesuffix(b"\n").split(b"\n") if data else []


@pytest.mark.parametrize("data", TEXTS)
@pytest.mark.parametrize("block_len", [1, 5, 1000])
def test_each_line_arrives_once_wherever_two_splits_fall(data, block_len, monkeypatch):
    monkeypatch.setattr(_lines, "BLOCK_LEN", block_len)
    file = gfsst.open(io.BytesIO(gfsst.compress(data[:3]) + gfsst.compress(data[3:])))
    for first in range(len(data) + 1):
        for second in range(first, len(data) + 1, 3):
            spans = [(0, first), (first, second), (second, len(data))]
            arrays = [array for span in spans for array in _lines.lines_in(file, *span, None)]
            lines = [line for array in arrays for line in array.to_pylist()]
            assert lines == split(data)


@pytest.mark.parametrize("tasks", [1, 2, 7, 300])
def test_files_of_both_kinds_are_shared_among_any_number_of_tasks(tasks, tmp_path):
    texts = [*TEXTS, text(300_000)]
    for number, data in enumerate(texts):
        (tmp_path / f"{number}.gfsst").write_bytes(gfsst.compress(data, segment_size=70_000))
    (tmp_path / "last").mkdir()
    gfsst.Strings(rows(999)).save(tmp_path / "last/column.gfsst")
    for ignored in ["_hidden.gfsst", ".hidden.gfsst", "notes.txt"]:
        (tmp_path / ignored).write_text("not for the source")
    expected = [line for data in texts for line in split(data)] + [r.encode() for r in rows(999)]
    assert read(GfsstDatasource(tmp_path, binary=True), tasks) == expected


def test_faults_name_their_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"no \.gfsst file"):
        GfsstDatasource(tmp_path)
    with pytest.raises(FileNotFoundError, match="missing"):
        GfsstDatasource([tmp_path / "missing"])
    frame = gfsst.compress(text(99_000))
    for stored, cause in [
        (b"", "truncated"),
        (frame[:-1], "truncated"),
        (damaged(frame, 9000), "checksum"),
        (gfsst.compress(b"\xff"), "not UTF-8"),
    ]:
        (tmp_path / "bad.gfsst").write_bytes(stored)
        with pytest.raises(gfsst.DataError, match=rf"bad\.gfsst: .*{cause}"):
            read(GfsstDatasource(tmp_path), 3)


LINES = ["north gate", "", "söuth\rpier", "\ufeffwharf", " ", "café"]
UNIX = "".join(line + "\n" for line in LINES)


@pytest.fixture(params=["frames", "--lines"])
def save(request, tmp_path, monkeypatch):
    """Saves a text as the command does, in either way, and returns the path."""
    monkeypatch.setattr(_lines, "BLOCK_LEN", 4)

    def save(data):
        path = tmp_path / "saved.gfsst"
        if request.param == "frames":
            path.write_bytes(gfsst.compress(data))
        else:
            gfsst.Strings(split(data)).save(path)
        return path

    return save


@pytest.mark.parametrize("tasks", [1, 3, 1000])
def test_line_ends_and_a_byte_order_mark_leave_the_same_rows(save, tasks):
    windows = UNIX.replace("\n", "\r\n")
    mixed = UNIX.replace("\n", "\r\n", 2)
    for saved in [UNIX, UNIX[:-1], windows, windows[:-1], windows[:-2], mixed]:
        for encoding in ["utf-8", "utf-8-sig"]:
            path = save(data := saved.encode(encoding))
            assert read(GfsstDatasource(path), tasks) == LINES
            assert read(GfsstDatasource(path, encoding=encoding), tasks) == LINES
            assert read(GfsstDatasource(path, binary=True), tasks) == split(data)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("north\ngate\n".encode("utf-16"), "is UTF-16; .*iconv"),
        ("\ufeffnorth\r\ngate".encode("utf-16-be"), "is UTF-16"),
        ("north\ngate\n".encode("utf-32"), "is UTF-32"),
        ("north\ngate\n".encode("utf-16-le"), "NUL bytes of UTF-16"),
        ("north\ngate\n".encode("utf-16-be"), "NUL bytes of UTF-16"),
        ("north\ncafé\n".encode("cp1252"), "not UTF-8; name its encoding"),
        (b"north\rgate\r", "carriage return alone"),
    ],
)
def test_text_that_would_be_misread_is_refused_with_the_cause(save, data, cause):
    with pytest.raises(gfsst.DataError, match=rf"saved\.gfsst: .*{cause}"):
        read(GfsstDatasource(save(data)), 3)
    assert read(GfsstDatasource(save(data), binary=True), 3) == split(data)


def test_another_encoding_can_be_named(save):
    for encoding, lines in [("cp1252", ["café", "€"]), ("shift_jis", ["北門", "表"])]:
        path = save("\r\n".join(lines).encode(encoding))
        assert read(GfsstDatasource(path, encoding=encoding), 2) == lines
    with pytest.raises(gfsst.DataError, match="not ASCII"):
        read(GfsstDatasource(path, encoding="ascii"), 1)
    with pytest.raises(ValueError, match="in utf-16 a newline"):
        GfsstDatasource(path, encoding="utf-16")


def test_the_options_of_read_text_work_or_are_refused(save):
    path = save(UNIX.encode())
    kept = [line for line in LINES if line.strip()]
    assert read(GfsstDatasource(path, drop_empty_lines=True), 2) == kept
    assert read(GfsstDatasource([path.parent / "no", path], ignore_missing_paths=True), 2) == LINES
    blocks = blocks_of(GfsstDatasource(path.parent, include_paths=True), 2)
    found = [row for block in blocks for row in block.to_pylist()]
    assert found == [{"text": line, "path": str(path)} for line in LINES]
    with pytest.raises(TypeError, match="'shuffle'"):
        read_lines(path, shuffle="files")
    with pytest.raises(ValueError, match="binary"):
        GfsstDatasource(path, binary=True, encoding="cp1252")


def test_a_saved_column_keeps_its_nulls(tmp_path):
    gfsst.Strings([None, "a\r", "é"]).save(tmp_path / "A.GFSST")
    assert read(GfsstDatasource(tmp_path), 1) == [None, "a", "é"]
