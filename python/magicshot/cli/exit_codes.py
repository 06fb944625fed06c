"""What the exit code of a command means."""

from enum import IntEnum


class ExitCode(IntEnum):
    DONE = 0
    CHECK_FAILED = 1
    BAD_INPUT = 2
    """Also bad usage, and a file that cannot be read or written."""
    DEVICE_UNAVAILABLE = 3
    SKIPPED = 77
    INTERRUPTED = 130
