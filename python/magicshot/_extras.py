"""Imports of the optional dependencies."""

import importlib
from types import ModuleType


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Imports `module`, or raises an ImportError that names the extra which provides it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'{purpose} needs {module}; install it with: pip install "magicshot[{extra}]"',
            name=error.name,
        ) from error
