"""A model's state as bytes: plain arrays with a format version, and never a pickle."""

import io
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, TypeVar, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

from models.forecasting.interface import State, UnreadableState

FORMAT = 1
_FORMAT_KEY = "__format__"
_LAYOUT_KEY = "layout"
_hints_of = cache(get_type_hints)

Record = TypeVar("Record")


def pack(state: State) -> bytes:
    buffer = io.BytesIO()
    arrays: dict[str, Any] = {**state, _FORMAT_KEY: np.array(FORMAT)}
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack(data: bytes) -> State:
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            state = {name: archive[name] for name in archive.files}
        version = state.pop(_FORMAT_KEY).item()
    except Exception as error:  # damaged archives raise a dozen unrelated types
        raise UnreadableState("the stored model is damaged; train it again") from error
    if version != FORMAT:
        raise UnreadableState(f"the stored model has format {version}, not {FORMAT}; train again")
    return state


def to_state(record: Any, layout: str) -> State:
    """Flatten nested dataclasses of arrays and numbers. `layout` names what the fields mean."""
    return {_LAYOUT_KEY: np.array(layout), **_flatten(record, "")}


def from_state(kind: type[Record], state: State, layout: str) -> Record:
    if str(state.get(_LAYOUT_KEY)) != layout:
        raise UnreadableState(f"the stored model is not of layout {layout}; train it again")
    try:
        record: Record = _build(kind, state, "")
    except (KeyError, TypeError, ValueError) as error:
        raise UnreadableState("the stored model is incomplete; train it again") from error
    return record


def _flatten(record: Any, prefix: str) -> dict[str, NDArray[Any]]:
    arrays = {}
    for field in fields(record):
        value = getattr(record, field.name)
        if is_dataclass(value):
            arrays.update(_flatten(value, f"{prefix}{field.name}."))
        elif value is not None:
            arrays[prefix + field.name] = np.array(value)
    return arrays


def _build(kind: Any, state: State, prefix: str) -> Any:
    hints = _hints_of(kind)
    return kind(**{f.name: _read(hints[f.name], state, prefix + f.name) for f in fields(kind)})


def _read(hint: Any, state: State, name: str) -> Any:
    if type(None) in get_args(hint):
        present = any(key.startswith(f"{name}.") for key in state)
        return _read(get_args(hint)[0], state, name) if present else None
    if is_dataclass(hint):
        return _build(hint, state, f"{name}.")
    return hint(state[name].item()) if hint in (bool, int, float, str) else state[name]
