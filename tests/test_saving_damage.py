"""A bad file gets a clear error, and a failed save leaves things as they were."""

import hashlib
import io
import json
import os
import zipfile

import numpy as np
import pytest

import thetahat as th
from tests.fixtures.make import examples

EXAMPLES = examples()
_, X, Y = EXAMPLES["ridge"]


@pytest.fixture
def path(tmp_path):
    th.save(th.Ridge().fit(X, Y), tmp_path / "model.npz")
    return tmp_path / "model.npz"


def rewrite(path, edit, *, new_checksum=True):
    """Let `edit` change the header and the arrays."""
    with np.load(path) as file:
        arrays = dict(file)
    header = json.loads(arrays.pop("header").tobytes())
    edit(header, arrays)
    if new_checksum:
        header["checksum"] = hashlib.sha256(json.dumps(header["model"]).encode()).hexdigest()
    np.savez(path, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def replace_member(path, name, content):
    with zipfile.ZipFile(path) as archive:
        members = {each: archive.read(each) for each in archive.namelist()} | {name: content}
    with zipfile.ZipFile(path, "w") as archive:
        for item in members.items():
            archive.writestr(*item)


def assert_refused(path, reason):
    with pytest.raises(ValueError, match=f"Can't load .*model.npz.*{reason}"):
        th.load(path)


def test_a_truncated_file_is_refused(path):
    content = path.read_bytes()
    for length in range(0, len(content), 13):
        path.write_bytes(content[:length])
        assert_refused(path, "damaged")


def test_a_changed_byte_is_refused_or_harmless(path):
    content, expected, refused = path.read_bytes(), th.load(path).predict(X), 0
    for position in range(0, len(content), 3):
        changed = bytearray(content)
        changed[position] ^= 1 << position % 8
        path.write_bytes(changed)
        try:
            np.testing.assert_array_equal(th.load(path).predict(X), expected)
        except ValueError as error:
            refused += 1
            if "Can't load" not in str(error):
                raise
    assert refused > len(content) / 6


def test_a_newer_file_says_to_upgrade(path):
    rewrite(path, lambda header, _: header.update(format=99, thetahat="7.0", arrays=None))
    assert_refused(path, "format 99, from the newer thetahat 7.0.*Upgrade")


def test_an_edited_header_is_refused(path):
    def edit(header, _):
        header["model"]["object"]["state"]["intercept_"] = 1.0

    rewrite(path, edit, new_checksum=False)
    assert_refused(path, "header is not the one")


def test_another_npz_is_refused(path):
    np.savez(path, X=X)
    assert_refused(path, "no header")


def test_a_compressed_file_is_not_unpacked(path):
    np.savez_compressed(path, header=np.zeros(10**7, np.uint8))
    assert_refused(path, "compressed")


def test_an_array_larger_than_its_bytes_is_not_allocated(path):
    lie = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        lie, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    )
    replace_member(path, "a0.npy", lie.getvalue())
    assert_refused(path, "does not have the bytes")


def test_a_header_nested_without_end_is_refused(path):
    np.savez(path, header=np.frombuffer(b"[" * 100_000, np.uint8))
    assert_refused(path, "damaged")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda a: a + 1, "not the one that was saved"),
        (lambda a: a.astype(object), "dtype object"),
    ],
)
def test_a_replaced_array_is_refused(path, change, reason):
    rewrite(path, lambda _, arrays: arrays.update(a0=change(arrays["a0"])))
    assert_refused(path, reason)


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda model: model.update({"class": "os.system"}), "the class 'os.system'"),
        (lambda model: model["arguments"].update(later=1), "the argument 'later'"),
        (lambda model: model["state"].update(predict=1), "replace Ridge.predict"),
        (lambda model: model["state"].pop("coef_"), "attributes"),
        (lambda model: model["state"].update(intercept_={"float": "nan"}), "intercepts"),
        (lambda model: model["state"].update(intercept_=[1.0, 2.0]), "intercepts"),
        (lambda model: model["state"].update(n_features_in_=7), "columns"),
        (lambda model: model["state"].update(coef_={"code": "1"}), "unreadable"),
    ],
)
def test_an_inconsistent_header_is_refused(path, edit, reason):
    rewrite(path, lambda header, _: edit(header["model"]["object"]))
    assert_refused(path, reason)


@pytest.mark.parametrize(
    ("family", "part", "change", "reason"),
    [
        ("mlp", "_net", {"shape": {"tuple": [90]}}, "weights"),
        ("convolutional", "_net", {"shape": {"tuple": [10**5, 10**5, 1]}}, "inputs"),
        ("polynomial", "_terms", {"degree": 40}, "coefficients"),
        ("polynomial", "_terms", {"degree": 10**9}, "terms"),
    ],
)
def test_parts_of_the_wrong_size_are_refused(path, family, part, change, reason):
    fit, X, y = EXAMPLES[family]
    th.save(fit(X, y), path)

    def edit(header, _):
        header["model"]["object"]["state"][part]["object"]["arguments"].update(change)

    rewrite(path, edit)
    assert_refused(path, reason)


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failed_save_keeps_the_old_file_and_leaves_no_other(path, monkeypatch, failure):
    def fail(descriptor):
        raise failure

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(failure):
        th.save(th.Lasso().fit(X, Y), path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_saving_again_keeps_links_and_permissions(path):
    path.chmod(0o600)
    link = path.with_name("latest")
    link.symlink_to(path)
    th.save(th.Lasso().fit(X, Y), link)
    assert isinstance(th.load(path), th.Lasso)
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_wrong_path_is_named(path):
    with pytest.raises(FileNotFoundError, match=r"no folder .*absent"):
        th.save(th.load(path), path.parent / "absent" / "model.npz")
    with pytest.raises(ValueError, match="is a folder"):
        th.save(th.load(path), path.parent)
    with pytest.raises(FileNotFoundError, match="absent"):
        th.load(path.with_name("absent.npz"))
