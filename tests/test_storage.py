"""Saved files come back exactly or are refused, and outputs never destroy anything."""

import io
import json
import os
import stat
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearkin import Index, storage

SETTINGS = {"metric": "euclidean", "names": ["é", None], "p": 0.1}
ARRAYS = {
    "points": np.arange(6.0).reshape(2, 3).T,
    "swapped": np.arange(3, dtype=">i4"),
    "empty": np.zeros((0, 2), np.uint8),
    "flag": np.array(True),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    storage.save(path := tmp_path_factory.mktemp("storage") / "saved", "test", SETTINGS, ARRAYS)
    return path


def assert_intact(path):
    found, arrays = storage.load(path, "test")
    assert found == SETTINGS
    np.testing.assert_equal(arrays, ARRAYS)


def repacked(saved, path, changes, compression=zipfile.ZIP_STORED):
    """Change members as a ZIP tool would, so that ZIP's own checksums still hold."""
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(path, "w", compression) as new:
        new.comment = old.comment
        for name in old.namelist():
            new.writestr(name, changes.get(name, bytes)(old.read(name)))
    return path


def npy(array):
    np.save(file := io.BytesIO(), array)
    return lambda _: file.getvalue()


def test_round_trip_and_plain_numpy(saved, tmp_path):
    assert_intact(saved)
    assert_intact(repacked(saved, tmp_path / "copy", {}))
    with np.load(saved) as archive:
        assert json.loads(archive["nearkin.json"])["version"] == 1
        assert np.array_equal(archive["points"], ARRAYS["points"])


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        ("nearkin.json", lambda text: text.replace(b"0.1", b"0.2"), "altered"),
        ("nearkin.json", lambda text: text.replace(b'n": 1', b'n": 2'), "version 2.*upgrade"),
        ("nearkin.json", lambda text: text.replace(b"test", b"other"), "holds a saved 'other'"),
        ("nearkin.json", lambda text: b"[" * 100_000, "damaged"),
        ("points.npy", npy(np.ones((3, 2))), "altered"),
        ("points.npy", npy(ARRAYS["points"].reshape(2, 3)), "altered"),
        ("points.npy", npy(np.array([print])), "pickled"),
        ("points.npy", lambda data: data.replace(b"(3, 2), }   ", b"(3, 2000), }"), "too short"),
    ],
)
def test_edited_files(saved, tmp_path, member, change, message):
    with pytest.raises(ValueError, match=message):
        storage.load(repacked(saved, tmp_path / "edited", {member: change}), "test")


def test_truncated_compressed_and_foreign_files(saved, tmp_path):
    path = repacked(saved, tmp_path / "file.npz", {}, zipfile.ZIP_DEFLATED)
    with pytest.raises(ValueError, match="compression"):
        storage.load(path, "test")
    path.write_bytes(saved.read_bytes()[:500])
    with pytest.raises(ValueError, match="its end is missing"):
        storage.load(path, "test")
    np.savez(path, points=np.eye(2))
    with pytest.raises(ValueError, match="not a file saved by nearkin"):
        storage.load(path, "test")


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.data())
def test_damage_is_refused_or_changes_nothing(saved, data):
    damaged = bytearray(saved.read_bytes())
    place = st.integers(0, len(damaged) - 1)
    for at, byte in data.draw(st.lists(st.tuples(place, st.integers(0, 255)), max_size=3)):
        damaged[at] = byte
    (path := saved.with_name("damaged")).write_bytes(damaged[: data.draw(st.none() | place)])
    try:
        assert_intact(path)
    except ValueError as error:
        assert str(error).startswith(str(path))


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt), storage.atomic_output(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_not_replaced_under_any_name(tmp_path, link, monkeypatch):
    (source := tmp_path / "in.csv").write_text("data")
    link(source, alias := tmp_path / "out.csv")
    with source.open() as redirected:
        monkeypatch.setattr("sys.stdin", redirected)
        for given_as in (source, "-"):
            with pytest.raises(ValueError, match="also an input"):
                storage.save(alias, "test", {}, {}, inputs=[None, "absent", given_as])
    assert source.read_text() == "data"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and pipes")
def test_links_permissions_and_pipes_survive(tmp_path):
    (private := tmp_path / "private").touch(0o600)
    (link := tmp_path / "link").symlink_to(private)
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    for path in (link, pipe):
        with storage.atomic_output(path) as file:
            file.write(b"new")
    assert link.is_symlink() and pipe.is_fifo()
    assert private.read_bytes() == os.read(reader, 10) == b"new"
    assert stat.S_IMODE(private.stat().st_mode) == 0o600
    os.close(reader)


def test_a_version_1_index_still_loads():
    index = Index.load(Path(__file__).with_name("data") / "index-v1.nearkin")
    distances, indices = index.query([[3, 4]], k=3)
    assert indices.tolist() == [[0, 3, 2]]
    assert distances.tolist() == [[5**0.5, 37**0.5, 52**0.5]]
    assert index.add([[0, 0]]).tolist() == [6]
