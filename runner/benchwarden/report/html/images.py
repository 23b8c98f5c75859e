"""Images as data URIs, within the room that a page has for them."""

import base64
import io
import warnings
from pathlib import Path

LARGEST = 1_200_000
_SVG = "image/svg+xml"
_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".svg": _SVG,
}


class NotShown(Exception):
    """An image cannot be embedded. The message completes the phrase 'not shown:'."""


def data_uri(content: bytes, media_type: str = _SVG) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


class ImageEmbedder:
    def __init__(self, room: int):
        self._room = room

    def embed(self, path: Path, others: int = 2) -> str:
        """The image as a data URI. It is scaled down to leave room for `others` more images."""
        media_type = _TYPES.get(path.suffix.lower())
        if media_type is None:
            raise NotShown("only PNG, JPEG, GIF and SVG files can be")
        share = self._room if media_type == _SVG else self._room // (1 + others)
        # Base 64 makes four bytes of three.
        limit = min(LARGEST, share) * 3 // 4
        try:
            if not path.is_file():
                raise NotShown("there is no such file")
            if path.stat().st_size <= limit:
                uri = data_uri(path.read_bytes(), media_type)
            elif media_type != _SVG and limit > 10_000:
                uri = data_uri(_shrunk(path, limit), "image/jpeg")
            else:
                raise NotShown("it is too large for the room left on this page")
        except OSError as error:
            raise NotShown(f"it cannot be read ({error.strerror or 'not an image'})") from None
        self._room -= len(uri)
        return uri


def _shrunk(path: Path, limit: int) -> bytes:
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as original:
            original.thumbnail((1600, 1600))
            image = Image.new("RGB", original.size, "white")
            transparent = original.convert("RGBA")
            image.paste(transparent, mask=transparent)
    except (Image.DecompressionBombError, SyntaxError, ValueError):
        raise NotShown("it is too large, and could not be made smaller") from None
    for side in (1600, 1100, 700, 400):
        image.thumbnail((side, side))
        image.save(jpeg := io.BytesIO(), "JPEG", quality=85)
        if jpeg.tell() <= limit:
            return jpeg.getvalue()
    raise NotShown("it is too large for the room left on this page")
