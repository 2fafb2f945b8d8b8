"""The model file: a line that names the format, a JSON header, NumPy arrays, and a SHA-256 of those."""

import hashlib
import io
import os
import uuid
from pathlib import Path

import numpy as np

from tonewire.errors import TonewireError
from tonewire.linear.parameters import ARRAY_NAMES, Header, Parameters

_MAGIC = b"tonewire model "
_VERSION = b"1\n"
_DIGEST_SIZE = hashlib.sha256().digest_size


def _content(parameters: Parameters) -> bytes:
    out = io.BytesIO()
    out.write(_MAGIC + _VERSION + parameters.header.model_dump_json().encode() + b"\n")
    for array in parameters.arrays().values():
        np.lib.format.write_array(out, np.ascontiguousarray(array), version=(1, 0), allow_pickle=False)
    return out.getvalue()


def digest_of(parameters: Parameters) -> bytes:
    return hashlib.sha256(_content(parameters)).digest()


def write(parameters: Parameters, path: Path) -> None:
    """A reader sees the old file or the whole new one."""
    content = _content(parameters)
    draft = path.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        with draft.open("xb") as file:
            file.write(content + hashlib.sha256(content).digest())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise TonewireError(f"cannot write the model to {path}: {error.strerror}") from error
    finally:
        if draft.exists():
            draft.unlink()


def is_model_file(path: Path) -> bool:
    """Whether it starts as one, damaged or not."""
    try:
        with path.open("rb") as file:
            return file.read(len(_MAGIC)) == _MAGIC
    except OSError:
        return False


def read(path: Path) -> tuple[Parameters, bytes]:
    """The parameters and their digest."""
    try:
        with path.open("rb") as file:
            first_line = file.readline(len(_MAGIC) + 8)
            if not first_line.startswith(_MAGIC):
                raise TonewireError(f"{path} is not a tonewire model; `tonewire train` makes one")
            if first_line != _MAGIC + _VERSION:
                raise TonewireError(
                    f"the model {path} has a format that this release lacks; upgrade tonewire"
                )
            rest = file.read()
    except OSError as error:
        raise TonewireError(f"cannot read the model {path}: {error.strerror}") from error
    checksum = hashlib.sha256(first_line)
    checksum.update(memoryview(rest)[:-_DIGEST_SIZE])
    if checksum.digest() != rest[-_DIGEST_SIZE:]:
        raise TonewireError(f"the model {path} is damaged: its checksum does not match; copy it again")
    try:
        body = io.BytesIO(rest)
        header = Header.model_validate_json(body.readline())
        arrays = {name: np.lib.format.read_array(body, allow_pickle=False) for name in ARRAY_NAMES}
        return Parameters(header, **arrays), checksum.digest()
    except (ValueError, MemoryError) as error:
        raise TonewireError(f"the model {path} is damaged: its parts do not fit together") from error
