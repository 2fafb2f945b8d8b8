"""The model file: a line that names the format, a JSON header, NumPy arrays, and a SHA-256 of those.

Format 2's header names the kind of model, its id and its arrays. Format 1 holds only linear models.
"""

import hashlib
import io
import json
import os
import uuid
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from tonewire.classifier import Stored
from tonewire.errors import TonewireError

_MAGIC = b"tonewire model "
_FORMAT_1, _FORMAT_2 = _MAGIC + b"1\n", _MAGIC + b"2\n"
_FORMAT_1_ARRAYS = ("keys", "scales", "weights", "counts", "words", "word_odds")
_DIGEST_SIZE = hashlib.sha256().digest_size
# A change to the tokeniser that alters the tokens of clean text takes a new number, and keeps the old rules
# for the models that name the old one.
_TOKENISER = 1


class _Header(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: str
    id: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")
    tokeniser: int
    arrays: tuple[str, ...]
    classifier: dict[str, Any]


def _content(model_id: str, stored: Stored) -> bytes:
    header = _Header(
        kind=stored.kind,
        id=model_id,
        tokeniser=_TOKENISER,
        arrays=(*stored.arrays,),
        classifier=stored.header,
    )
    out = io.BytesIO()
    out.write(_FORMAT_2 + header.model_dump_json().encode() + b"\n")
    for array in stored.arrays.values():
        np.lib.format.write_array(out, np.ascontiguousarray(array), version=(1, 0), allow_pickle=False)
    return out.getvalue()


def write(model_id: str, stored: Stored, path: Path) -> None:
    """Whoever opens the path meanwhile gets the old file or the whole new one."""
    content = _content(model_id, stored)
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


def damaged(path: Path) -> TonewireError:
    return TonewireError(f"the model {path} is damaged: its parts do not fit together")


def read(path: Path) -> tuple[str, Stored]:
    """The model's id, and its classifier as stored."""
    too_new = TonewireError(f"the model {path} has a format that this release lacks; upgrade tonewire")
    try:
        with path.open("rb") as file:
            first_line = file.readline(len(_MAGIC) + 8)
            if not first_line.startswith(_MAGIC):
                raise TonewireError(f"{path} is not a tonewire model; `tonewire train` makes one")
            if first_line not in (_FORMAT_1, _FORMAT_2):
                raise too_new
            rest = file.read()
    except OSError as error:
        raise TonewireError(f"cannot read the model {path}: {error.strerror}") from error
    checksum = hashlib.sha256(first_line)
    checksum.update(memoryview(rest)[:-_DIGEST_SIZE])
    if checksum.digest() != rest[-_DIGEST_SIZE:]:
        raise TonewireError(f"the model {path} is damaged: its checksum does not match; copy it again")
    try:
        body = io.BytesIO(rest)
        content = json.loads(body.readline())
        if first_line == _FORMAT_1:
            model_id = f"{content['name']}-{checksum.hexdigest()[:8]}"
            header = _Header(
                kind="linear", id=model_id, tokeniser=1, arrays=_FORMAT_1_ARRAYS, classifier=content
            )
        else:
            header = _Header.model_validate(content)
        arrays = {name: np.lib.format.read_array(body, allow_pickle=False) for name in header.arrays}
    except (ValueError, TypeError, KeyError, RecursionError, MemoryError) as error:
        raise damaged(path) from error
    if header.tokeniser != _TOKENISER:
        raise too_new
    return header.id, Stored(header.kind, header.classifier, arrays)
