"""Unpacking one zip member's data, a bounded block at a time."""

import zlib
from collections.abc import Callable, Iterator
from types import ModuleType, SimpleNamespace
from typing import Any

from lrm_verify.archive.threads import BLOCK

Read = Callable[[int], bytes]


class Corrupt(Exception):
    """The data is not what its method describes."""


class Unsupported(Exception):
    """The data may be sound, but we cannot unpack it."""


def zlib_for(size: int) -> ModuleType:
    """ISA-L is two to three times as fast as zlib, but not worth importing for little data."""
    if size >= BLOCK // 16:
        try:
            from isal import isal_zlib
        except ImportError:
            return zlib
        return isal_zlib
    return zlib


def inflate(read: Read, library: ModuleType, unread: Callable[[int], None]) -> Iterator[bytes]:
    """Unpack one Deflate stream, and tell `unread` how many of the bytes read came after it."""
    stream = library.decompressobj(-15)
    while not stream.eof:
        data = stream.unconsumed_tail or read(BLOCK // 4)
        try:
            chunk = stream.decompress(data, BLOCK)
        except library.error as error:
            raise Corrupt(str(error)) from error
        if chunk:
            yield chunk
        elif not data and not stream.eof:
            raise Corrupt("the compressed data stops short")
    unread(len(stream.unused_data))


def unzstd(read: Read) -> Iterator[bytes]:
    import zstandard

    source: Any = SimpleNamespace(read=read)
    stream = zstandard.ZstdDecompressor().stream_reader(source, read_across_frames=True)
    try:
        while chunk := stream.read(BLOCK):
            yield chunk
    except zstandard.ZstdError as error:
        raise (Unsupported if "memory" in str(error) else Corrupt)(str(error)) from error
