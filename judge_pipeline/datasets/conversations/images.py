"""An image as a URL that a judge takes. No path or address is ever opened."""

import base64
import re
from typing import Any

from judge_pipeline.datasets.conversations.model import InvalidRow

NOT_EMBEDDED = (
    "An image is given as a path or a file id, which is never opened. "
    "Embed the image as a data: URL (data:image/png;base64,...), give its https URL"
)
NOT_AN_IMAGE = "A message holds audio, video or a file, which a judge cannot be given. Put its text in its place"

# How each format starts, in base64.
_SIGNATURES = {"iVBORw0KGgo": "image/png", "/9j/": "image/jpeg", "R0lGOD": "image/gif", "UklGR": "image/webp"}
_URL = re.compile(r"data:image/|(https?|gs|s3)://", re.IGNORECASE)
_BASE64 = re.compile(r"[\w+/=\s-]+", re.ASCII)
_FILE_NAME = re.compile(r"\.(png|jpe?g|gif|webp)$", re.IGNORECASE)
_HOLDERS = (
    *("image_url", "imageUrl", "image", "source", "inline_data", "inlineData", "file_data", "fileData"),
    *("url", "uri", "file_uri", "fileUri", "data", "base64", "bytes", "content", "path"),
)
_MEDIA_TYPES = ("media_type", "mediaType", "mime_type", "mimeType")


def image_url(value: Any) -> str:
    """The URL of an image part, or of a cell that holds a URL, base64 or bytes."""
    source, media_type = _source(value)
    if media_type and not media_type.startswith("image/"):
        raise InvalidRow(NOT_AN_IMAGE)
    if _URL.match(source):
        return source
    media_type = _sniffed(source) or media_type
    if not media_type or not _BASE64.fullmatch(source):
        raise InvalidRow(NOT_EMBEDDED)
    return f"data:{media_type};base64,{''.join(source.split())}"


def beside_image(part: dict[str, Any]) -> dict[str, Any]:
    """What an image part holds apart from its image, such as a caption."""
    used = (next((key for key in _HOLDERS if part.get(key)), None), *_MEDIA_TYPES, "detail", "modality", "source_type")
    return {key: value for key, value in part.items() if key not in used}


def names_an_image(value: Any) -> bool:
    """Whether a cell is meant as an image, even one that cannot be sent."""
    source, _ = _source(value)
    return bool(_URL.match(source) or _sniffed(source) or _FILE_NAME.search(source))


def _source(value: Any) -> tuple[str, str]:
    """The text or bytes innermost in an image part, and the media type that was given on the way."""
    media_type = ""
    while isinstance(value, dict):
        media_type = next((str(value[key]) for key in _MEDIA_TYPES if value.get(key)), media_type)
        value = next((value[key] for key in _HOLDERS if value.get(key)), None)
    if isinstance(value, bytes):
        value = base64.b64encode(value).decode()
    return value.strip() if isinstance(value, str) else "", media_type


def _sniffed(source: str) -> str:
    return next((media_type for start, media_type in _SIGNATURES.items() if source.startswith(start)), "")
