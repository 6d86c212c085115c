"""Zarr 3 arrays in which damage is an error: every chunk is written, and has a checksum."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import zarr
from numcodecs import CRC32C
from numpy.typing import DTypeLike, NDArray
from zarr.abc.buffer import Buffer
from zarr.abc.store import Store
from zarr.codecs import BloscCodec, Crc32cCodec, ZstdCodec
from zarr.storage import FsspecStore, LocalStore, WrapperStore

from topicmill.errors import TopicmillError
from topicmill.store.location import Location, storage_options
from topicmill.store.manifests import KEY, ROOT, Unchanged, digest

_CHUNK_ELEMENTS = 1 << 20
_CHUNK_STRINGS = 1 << 16
_SIGNATURE, _SIGNATURE_LENGTH = "topicmill-checksum", 16
_CHUNK_KEY = re.compile(r"(^|/)c(/\d+)+$")


class _Signing(WrapperStore[Store]):
    """Gives the metadata of each array and group a checksum, as an attribute."""

    async def set(self, key: str, value: Buffer) -> None:
        if key.endswith(ROOT) and KEY not in (node := _unsigned(value)[0])["attributes"]:
            node["attributes"][_SIGNATURE] = digest(node)[:_SIGNATURE_LENGTH]
            value = type(value).from_bytes(json.dumps(node).encode())
        await super().set(key, value)


class _Checking(WrapperStore[Store]):
    """Zarr reads a missing chunk as zeros, and trusts metadata; here both are checked."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        value = await super().get(key, prototype, byte_range)
        if value is None and _CHUNK_KEY.search(key):
            raise ValueError(f"chunk {key} is missing")
        if value is not None and key.endswith(ROOT):
            try:
                node, signature = _unsigned(value)
            except ValueError:
                raise damaged(self, f"{key} is not JSON") from None
            if signature not in (None, digest(node)[:_SIGNATURE_LENGTH]):
                raise damaged(self, f"{key} fails its checksum")
        return value


def _unsigned(metadata: Buffer) -> tuple[dict[str, Any], str | None]:
    node = json.loads(metadata.to_bytes())
    return node, node.setdefault("attributes", {}).pop(_SIGNATURE, None)


def open_group(path: str, *, writable: bool = False) -> zarr.Group:
    """Open the group at a local path or an fsspec URL."""
    place = Location(path)
    store: Store
    if place.is_local:
        store = LocalStore(place.path, read_only=not writable)
    else:
        store = FsspecStore.from_url(place.url, storage_options(place.url), read_only=not writable)
    if writable:
        return zarr.open_group(_Signing(store), mode="a", zarr_format=3, use_consolidated=False)
    try:
        return zarr.open_group(_Checking(store), mode="r", zarr_format=3, use_consolidated=False)
    except TopicmillError:
        raise
    except (FileNotFoundError, KeyError, TypeError, ValueError):
        raise damaged(store, f"its {ROOT} is missing or unreadable") from None


def create_array(
    group: zarr.Group,
    name: str,
    shape: tuple[int, ...],
    dtype: DTypeLike,
    chunks: tuple[int, ...] | None = None,
    blosc: tuple[Any, int] | None = None,
    shuffle: Any = "shuffle",
) -> zarr.Array:
    """Create an array, by default chunked along its first axis. `dtype=str` is UTF-8 text.

    `blosc` is a codec and its level, for numbers whose writing has to be faster than the default's.
    """
    if chunks is None:
        rows = _CHUNK_STRINGS if dtype is str else _CHUNK_ELEMENTS // max(1, math.prod(shape[1:]))
        chunks = tuple(max(1, size) for size in (*(min(rows, n) for n in shape[:1]), *shape[1:]))
    if dtype is str:
        compressor: Any = ZstdCodec(level=3)
    else:  # the low bytes of floats are noise, which zstd spends long on for nothing
        codec: Any
        codec, level = blosc or ("lz4" if np.dtype(dtype).kind == "f" else "zstd", 3)
        compressor = BloscCodec(cname=codec, clevel=level, shuffle=shuffle)
    return group.create_array(
        name,
        shape=shape,
        dtype=dtype,
        chunks=chunks,
        compressors=[compressor, Crc32cCodec()],
        config={"write_empty_chunks": True},
        overwrite=True,
    )


def write(array: zarr.Array, selection: Any, values: NDArray[Any]) -> None:
    """Write part of an array. No two writers may share a chunk."""
    array.with_config({"write_empty_chunks": True})[selection] = values


def write_array(
    group: zarr.Group,
    name: str,
    values: NDArray[Any] | Sequence[str],
    chunks: tuple[int, ...] | None = None,
) -> None:
    """Store a NumPy array, or a list of strings."""
    is_text = not isinstance(values, np.ndarray) or values.dtype.kind in "OUT"
    data = np.asarray(values, np.dtypes.StringDType() if is_text else None)
    write(create_array(group, name, data.shape, str if is_text else data.dtype, chunks), ..., data)


def read(array: zarr.Array, selection: Any = ...) -> NDArray[Any]:
    """Read part of an array, reporting damage."""
    try:
        return np.asarray(array[selection])
    except (ValueError, RuntimeError) as error:
        raise damaged(array.store, f"in {array.path}, {error}") from None


def open_array(group: zarr.Group, name: str) -> zarr.Array:
    try:
        array = group[name]
    except (KeyError, TypeError, ValueError):
        raise damaged(group.store, f"the array {name} is missing or unreadable") from None
    assert isinstance(array, zarr.Array)
    return array


def read_array(group: zarr.Group, name: str, selection: Any = ...) -> NDArray[Any]:
    """Read a named array. For text, `.tolist()` gives the strings."""
    return read(open_array(group, name), selection)


class LazyArray:
    """A stored array, of which indexing reads just that part."""

    def __init__(self, group: zarr.Group, name: str, unchanged: Unchanged) -> None:
        self._array, self._unchanged = open_array(group, name), unchanged

    def __getitem__(self, selection: Any) -> NDArray[Any]:
        with self._unchanged:
            return read(self._array, selection)


def is_sound(key: str, stored: bytes) -> bool:
    """Whether a chunk passes its checksum, or a description is JSON."""
    try:
        json.loads(stored) if key.endswith(ROOT) else CRC32C(location="end").decode(stored)
    except (RuntimeError, ValueError):
        return False
    return True


def damaged(store: Store, cause: str) -> TopicmillError:
    inner = getattr(store, "_store", store)
    place = getattr(inner, "root", None) or getattr(inner, "path", "")
    return TopicmillError(
        f"{Location.shown(str(place))} is damaged: {cause.rstrip('.')}.\n"
        "Restore it from a copy, or delete it and build it again."
    )
