"""The state that a pickle holds: plain named values, and the version of their layout."""

from typing import Any

from magicshot.errors import ArgumentError

_VERSION = 1


def stored(**fields: Any) -> dict[str, Any]:
    return {"version": _VERSION, **fields}


def restored(state: dict[str, Any]) -> dict[str, Any]:
    """The fields that were given to `stored`."""
    fields = dict(state)
    version = fields.pop("version")
    if version > _VERSION:
        raise ArgumentError(
            f"this pickle has version {version}, and this magicshot reads up to {_VERSION}; "
            "upgrade magicshot"
        )
    return fields
