"""A file or a pipe as chunks of UTF-8, and as whole lines. Nothing waits for more than has arrived."""

import codecs
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import cast

from tonewire.errors import TonewireError

StrPath = str | os.PathLike[str]

STANDARD_INPUT = "-"
CHUNK_BYTES = 1 << 17
MAX_RECORD_BYTES = 1 << 24
TOO_LARGE = f"is larger than the limit of {MAX_RECORD_BYTES >> 20} MiB"


def display_name(path: StrPath) -> str:
    name = os.fsencode(path).decode(errors="replace")
    return "standard input" if name == STANDARD_INPUT else name


@contextmanager
def opened(path: StrPath) -> Iterator[Iterator[bytes]]:
    """The file's bytes, unpacked if it is gzipped."""
    with ExitStack() as stack:
        try:
            source = sys.stdin.fileno() if os.fspath(path) == STANDARD_INPUT else path
            file = stack.enter_context(io.BufferedReader(io.FileIO(source, closefd=source is path)))
            packed = file.peek(2).startswith(b"\x1f\x8b")
        except OSError as error:
            raise TonewireError(f"cannot be read: {error.strerror or error}.") from None
        yield _chunks(stack.enter_context(gzip.GzipFile(fileobj=file)) if packed else file)


def _chunks(file: io.BufferedIOBase) -> Iterator[bytes]:
    # gzip unpacks in small steps, which would make small batches.
    read = file.read if isinstance(file, gzip.GzipFile) and _is_on_disk(file) else file.read1
    try:
        while chunk := read(CHUNK_BYTES):
            yield chunk
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise TonewireError(f"the gzip data is damaged or cut short: {error}.") from None
    except OSError as error:
        raise TonewireError(f"cannot be read: {error.strerror or error}.") from None


def _is_on_disk(file: gzip.GzipFile) -> bool:
    return cast(io.BufferedReader, file.fileobj).seekable()


def as_utf8(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    """UTF-8 passes through as it is, because its readers check it as they parse."""
    if codecs.lookup(encoding).name != "utf-8":
        chunks = codecs.iterencode(codecs.iterdecode(chunks, encoding), "utf-8")
    try:
        yield from chunks
    except UnicodeError:
        raise TonewireError(f"the text is not {encoding}. Name its encoding with --encoding.") from None


def not_utf8(where: str) -> TonewireError:
    return TonewireError(
        f"{where} is not UTF-8 text. Save the file as UTF-8, or name its encoding, "
        "such as --encoding cp1252 or --encoding utf-16."
    )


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
