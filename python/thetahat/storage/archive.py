"""The container: an uncompressed ``.npz`` of a JSON header and the arrays that it lists."""

import hashlib
import io
import json
import math
import os
import zipfile
from tokenize import TokenError
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from thetahat import _native

Arrays: TypeAlias = dict[str, NDArray[Any]]

# Booleans, numbers, fixed-width text and times: the dtypes whose bytes point to nothing.
PLAIN_KINDS = "biufSUMm"


def write(file: BinaryIO, header: dict[str, Any], arrays: Arrays) -> None:
    digests = {name: _digest(array) for name, array in arrays.items()}
    sums = {"checksum": _checksum(header["model"]), "arrays": digests}
    text = json.dumps(header | sums, allow_nan=False)
    members = {"header": np.frombuffer(text.encode(), np.uint8)} | arrays
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in members.items():
            # A ZipInfo has a fixed date, so that equal models give equal files.
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, array, (1, 0), allow_pickle=False)


class Reader:
    """Believes no size that the file states until it has the bytes for it."""

    def __init__(self, file: BinaryIO) -> None:
        size = os.fstat(file.fileno()).st_size
        _native.require_memory(2 * size, "Loading this file")
        self._archive = zipfile.ZipFile(file)
        members = self._archive.infolist()
        if "header.npy" not in self._archive.namelist():
            raise ValueError("it has no header")
        if any(member.compress_type != zipfile.ZIP_STORED for member in members):
            raise ValueError("it is compressed, and so might unpack to any size")
        if sum(max(member.file_size, member.compress_size) for member in members) > size:
            raise ValueError("its parts claim more bytes than it has")
        self.header: dict[str, Any] = json.loads(self._array("header").tobytes())

    def verified_arrays(self) -> Arrays:
        """The arrays, if they and the header's model are those that were saved."""
        if _checksum(self.header["model"]) != self.header["checksum"]:
            raise ValueError("its header is not the one that was saved")
        arrays = {name: self._array(name) for name in self.header["arrays"]}
        for name, array in arrays.items():
            if _digest(array) != self.header["arrays"][name]:
                raise ValueError(f"array {name} is not the one that was saved")
        return {name: a.astype(a.dtype.newbyteorder("=")) for name, a in arrays.items()}

    def _array(self, name: str) -> NDArray[Any]:
        content = self._archive.read(f"{name}.npy")
        stream = io.BytesIO(content)
        npy.read_magic(stream)
        try:
            shape, by_columns, dtype = npy.read_array_header_1_0(stream)
        except (SyntaxError, TokenError):
            raise ValueError(f"array {name} has no readable shape") from None
        if dtype.kind not in PLAIN_KINDS:
            raise ValueError(f"array {name} has the dtype {dtype}")
        if math.prod(shape) * dtype.itemsize != len(content) - stream.tell():
            raise ValueError(f"array {name} does not have the bytes for its shape {shape}")
        values = np.frombuffer(content, dtype, offset=stream.tell())
        return values.reshape(shape, order="F" if by_columns else "C")


def _checksum(model: Any) -> str:
    return hashlib.sha256(json.dumps(model).encode()).hexdigest()


def _digest(array: NDArray[Any]) -> str:
    digest = hashlib.sha256(f"{array.dtype.str}{list(array.shape)}".encode())
    digest.update(array.tobytes())
    return digest.hexdigest()
