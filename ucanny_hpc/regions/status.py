"""What can become of a layer in a sample."""

from enum import IntEnum


class Status(IntEnum):
    MATCHED = 1
    OPEN = 2
    MERGED = 3
    SPLIT = 4


# As plain numbers, for kernels.
MATCHED, OPEN, MERGED, SPLIT = (status.value for status in Status)
