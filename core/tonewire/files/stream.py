"""A file or a pipe as chunks of UTF-8, and as whole lines. Nothing waits for more than has arrived."""

import codecs
import gzip
import io
import json
import os
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

from tonewire.errors import TonewireError

StrPath = str | os.PathLike[str]

STANDARD_INPUT = "-"
CHUNK_BYTES = 1 << 17
MAX_RECORD_BYTES = 1 << 24
TOO_LARGE = f"is larger than the limit of {MAX_RECORD_BYTES >> 20} MiB"
_GZIP = b"\x1f\x8b"
_ENCODING_HINT = "Save the file as UTF-8, or name its encoding, such as cp1252, with {encoding}."
# Reviews pack to between a third and a twentieth of their size.
_MOST_PACKING = 100
_ALWAYS_UNPACKED_BYTES = 1 << 27


def display_name(path: StrPath) -> str:
    name = os.fsencode(path).decode(errors="replace")
    return "standard input" if name == STANDARD_INPUT else name


@contextmanager
def opened(path: StrPath) -> Iterator[Iterator[bytes]]:
    """The file's bytes, unpacked if it is gzipped."""
    with ExitStack() as stack:
        try:
            source = sys.stdin.fileno() if os.fspath(path) == STANDARD_INPUT else path
            raw = stack.enter_context(_CountedFile(source, closefd=source is path))
            file = stack.enter_context(io.BufferedReader(raw))
            packed = file.peek(2).startswith(_GZIP)
        except OSError as error:
            raise TonewireError(f"cannot be read: {error.strerror or error}.") from None
        yield _chunks(stack.enter_context(gzip.GzipFile(fileobj=file)) if packed else file, raw)


class _CountedFile(io.FileIO):
    """A pipe cannot tell how much of it has been read."""

    bytes_read = 0

    def readinto(self, buffer: Any) -> int:
        count = super().readinto(buffer) or 0
        self.bytes_read += count
        return count


def _chunks(file: io.BufferedIOBase, raw: _CountedFile) -> Iterator[bytes]:
    # gzip unpacks in small steps, which would make small batches.
    read = file.read if raw.seekable() else file.read1
    total = 0
    try:
        while chunk := read(CHUNK_BYTES):
            total += len(chunk)
            if total > max(_ALWAYS_UNPACKED_BYTES, _MOST_PACKING * raw.bytes_read):
                raise TonewireError(
                    f"it unpacks to over {_MOST_PACKING} times its size, which is the limit. "
                    "If it really holds reviews, unpack it first."
                )
            yield chunk
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise TonewireError(f"the gzip data is damaged or cut short: {error}.") from None
    except OSError as error:
        raise TonewireError(f"cannot be read: {error.strerror or error}.") from None


@contextmanager
def seekable(path: StrPath, chunks: Iterable[bytes]) -> Iterator[IO[bytes]]:
    """For a format that is read from its end: the file itself, or a copy if it is a pipe or gzipped."""
    if os.fspath(path) != STANDARD_INPUT and Path(path).is_file():
        with Path(path).open("rb") as file:
            if not file.peek(2).startswith(_GZIP):
                yield file
                return
    with tempfile.TemporaryFile() as copy:
        copy.writelines(chunks)
        copy.seek(0)
        yield copy


def as_utf8(start: bytes, rest: Iterator[bytes], encoding: str | None) -> Iterator[bytes]:
    """A byte-order mark outranks `encoding`. With neither, the text is UTF-8."""
    chunks: Iterator[bytes] = chain([start], rest)
    found = json.detect_encoding(start)
    name = codecs.lookup(found if found in ("utf-8-sig", "utf-16", "utf-32") else encoding or found).name
    # UTF-8 passes through as it is, because its readers check it as they parse.
    if not name.startswith("utf-8"):
        chunks = codecs.iterencode(codecs.iterdecode(chunks, name), "utf-8")
    try:
        yield from chunks
    except UnicodeError:
        raise TonewireError(f"it is not {name} text.", hint=_ENCODING_HINT) from None


def not_utf8(where: str) -> TonewireError:
    return TonewireError(f"{where} is not UTF-8 text.", hint=_ENCODING_HINT)


def split_lines(chunks: Iterable[bytes]) -> Iterator[tuple[int, list[bytes]]]:
    r"""The whole lines of each chunk, with their ends, and the number of the first.

    >>> list(split_lines([b"a\nb", b"c\r", b"\nd"]))
    [(1, [b'a\n']), (2, [b'bc\r\n']), (3, [b'd'])]
    """
    number = 1
    partial = bytearray()
    for chunk in chunks:
        # A final CR may be half of a CRLF.
        end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r", 0, -1)) + 1
        if end:
            lines = (bytes(partial) + chunk[:end]).splitlines(keepends=True)
            partial.clear()
            yield number, lines
            number += len(lines)
        partial += chunk[end:]
        if len(partial) > MAX_RECORD_BYTES:
            raise TonewireError(f"line {number} {TOO_LARGE}.")
    if partial:
        yield number, bytes(partial).splitlines(keepends=True)


def text_lines(chunks: Iterable[bytes]) -> Iterator[tuple[int, list[str]]]:
    for first, lines in split_lines(chunks):
        try:
            texts = list(map(bytes.decode, lines))
        except UnicodeDecodeError as error:
            raise not_utf8(f"line {first + lines.index(error.object)}") from None
        yield first, texts
