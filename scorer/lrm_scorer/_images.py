"""The type and dimensions of a PNG, JPEG, GIF or WebP file, from its bytes.

The container is followed to its end, so a file that was cut short to meet a size limit is not an
image. Pixels are not decoded.
"""

import struct
import zlib

_Size = tuple[int, int] | None


def measure(data: bytes) -> tuple[str, int, int] | None:
    for kind, reader in READERS.items():
        try:
            size = reader(data)
        except (struct.error, IndexError):  # ran off the end
            return None
        if size and all(size):
            return kind, *size
    return None


def _png(data: bytes) -> _Size:
    if not data.startswith(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"):
        return None
    at, pixels, view = 8, False, memoryview(data)
    while True:
        length, kind = struct.unpack_from(">I4s", data, at)
        end = at + 8 + length
        if struct.unpack_from(">I", data, end)[0] != zlib.crc32(view[at + 4 : end]):
            return None
        if kind == b"IEND":
            return struct.unpack_from(">II", data, 16) if pixels else None
        pixels |= kind == b"IDAT" and length > 0
        at = end + 4


def _jpeg(data: bytes) -> _Size:
    if not data.startswith(b"\xff\xd8"):
        return None
    at, size = 2, None
    while data[at] == 0xFF:
        marker = data[at + 1]
        if marker == 0xFF:  # padding
            at += 1
            continue
        if 0xC0 <= marker <= 0xCF and marker not in (0xC4, 0xC8, 0xCC):  # a frame header
            height, width = struct.unpack_from(">HH", data, at + 5)
            size = width, height
        at += 2 + struct.unpack_from(">H", data, at + 2)[0]
        if marker == 0xDA:  # scan data, in which the end marker cannot occur by chance
            return size if data.find(b"\xff\xd9", at) > at else None
    return None


def _gif(data: bytes) -> _Size:
    if not data.startswith((b"GIF87a", b"GIF89a")):
        return None
    at, pixels = 13 + _palette_bytes(data[10]), False
    while data[at] != 0x3B:  # the trailer
        if data[at] == 0x2C:  # a frame
            at, pixels = at + 11 + _palette_bytes(data[at + 9]), True
        elif data[at] == 0x21:  # an extension
            at += 2
        else:
            return None
        while data[at]:
            at += 1 + data[at]
        at += 1
    return struct.unpack_from("<HH", data, 6) if pixels else None


def _palette_bytes(flags: int) -> int:
    return 6 << (flags & 7) if flags & 0x80 else 0


def _webp(data: bytes) -> _Size:
    if data[:4] != b"RIFF" or data[8:12] != b"WEBP":
        return None
    end = 8 + struct.unpack_from("<I", data, 4)[0]
    at, canvas, size = 12, None, None
    while at < end:
        kind, length = struct.unpack_from("<4sI", data, at)
        body = data[at + 8 : at + 18]
        if kind == b"VP8X":
            canvas = int.from_bytes(body[4:7], "little") + 1, int.from_bytes(body[7:], "little") + 1
        elif kind == b"VP8 " and body[3:6] == b"\x9d\x01\x2a":
            width, height = struct.unpack_from("<HH", body, 6)
            size = width & 0x3FFF, height & 0x3FFF
        elif kind == b"VP8L" and body[0] == 0x2F:
            (bits,) = struct.unpack_from("<I", body, 1)
            size = (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
        elif kind == b"ANMF":
            size = canvas
        at += 8 + length + length % 2
    return size if at == end <= len(data) else None


READERS = {"png": _png, "jpeg": _jpeg, "gif": _gif, "webp": _webp}
