"""Read zips with Deflate64, the compression method that Windows uses for large archives and `zipfile` lacks."""

import copy
import io
import zipfile
import zlib
from collections.abc import Callable
from typing import IO, Any

ZIP_DEFLATE64 = 9
INPUT_CHUNK_BYTES = 2**10  # Small, because `inflate64` cannot limit its output and one byte can expand to 30 KB.
SEEK_CHUNK_BYTES = 2**20


class Deflate64ZipFile(zipfile.ZipFile):
    """A `ZipFile` that also reads and extracts Deflate64 members."""

    def open(self, name: str | zipfile.ZipInfo, *args: Any, **kwargs: Any) -> IO[bytes]:
        member = name if isinstance(name, zipfile.ZipInfo) else self.getinfo(name)
        open_member = super().open
        if member.compress_type != ZIP_DEFLATE64:
            return open_member(member, *args, **kwargs)
        # Described as a stored member without a CRC, it opens as its compressed bytes.
        stored_member = copy.copy(member)
        stored_member.compress_type = zipfile.ZIP_STORED
        stored_member.file_size = member.compress_size
        del stored_member.CRC
        return io.BufferedReader(_Deflate64Reader(member, lambda: open_member(stored_member)))


class _Deflate64Reader(io.RawIOBase):
    """Decompresses a member and checks its size and CRC. Seeking backward restarts the decompression."""

    _unread_bytes: memoryview
    _decompressed_size: int

    def __init__(self, member: zipfile.ZipInfo, open_compressed: Callable[[], IO[bytes]]) -> None:
        self._member = member
        self._open_compressed = open_compressed
        self._compressed_file: IO[bytes] = io.BytesIO()
        self._restart_decompression()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._decompressed_size - len(self._unread_bytes)

    def close(self) -> None:
        self._compressed_file.close()
        super().close()

    def readinto(self, buffer: Any) -> int:
        while not self._unread_bytes and self._decompressed_size < self._member.file_size:
            self._decompress_chunk()
        byte_count = min(len(buffer), len(self._unread_bytes))
        buffer[:byte_count] = self._unread_bytes[:byte_count]
        self._unread_bytes = self._unread_bytes[byte_count:]
        return byte_count

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self.tell(), io.SEEK_END: self._member.file_size}[whence]
        position = min(max(origin + offset, 0), self._member.file_size)
        if position < self.tell():
            self._restart_decompression()
        while self.tell() < position:
            self.read(min(position - self.tell(), SEEK_CHUNK_BYTES))
        return position

    def _restart_decompression(self) -> None:
        import inflate64

        self._compressed_file.close()
        self._compressed_file = self._open_compressed()
        self._inflater = inflate64.Inflater()
        self._unread_bytes = memoryview(b"")
        self._decompressed_size = 0
        self._crc = 0

    def _decompress_chunk(self) -> None:
        member = self._member
        compressed_bytes = self._compressed_file.read(INPUT_CHUNK_BYTES)
        if not compressed_bytes:
            raise zipfile.BadZipFile(f"{member.filename} is truncated")
        try:
            content = self._inflater.inflate(compressed_bytes)
        except ValueError as error:
            raise zipfile.BadZipFile(f"{member.filename}: {error}") from None
        self._unread_bytes = memoryview(content)
        self._decompressed_size += len(content)
        self._crc = zlib.crc32(content, self._crc)
        is_complete = self._decompressed_size >= member.file_size
        if is_complete and (self._decompressed_size, self._crc) != (member.file_size, member.CRC):
            raise zipfile.BadZipFile(f"{member.filename} does not match its size and CRC")
