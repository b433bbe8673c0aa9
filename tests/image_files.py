"""A small test picture, and writers for the formats that no installed library writes."""

import struct

import numpy as np


def block(dtype=np.uint8, inside=200, outside=10):
    """Return 20 x 30 pixels with a block at rows 5-9 and columns 5-14."""
    image = np.full((20, 30), outside, dtype)
    image[5:10, 5:15] = inside
    return image


def stack(*leading):
    """Return blocks whose planes, in C order, have backgrounds 0, 1, 2 and so on."""
    planes = [block(np.uint16, 1000, k) for k in range(int(np.prod(leading)))]
    return np.reshape(planes, (*leading, 20, 30))


def write_digital_micrograph(path, image, scale, unit, shape=None):
    """Write float32 pixels as DM3 or DM4, by the suffix. `shape` is what the header claims."""
    version = int(path.suffix[-1])

    def counts(*values):
        return struct.pack(f">{len(values)}{'q' if version == 4 else 'l'}", *values)

    def encode(value):
        if isinstance(value, dict | list):
            items = value.items() if isinstance(value, dict) else [("", item) for item in value]
            return b"\0\0" + counts(len(value)) + b"".join(tag(*item) for item in items)
        if isinstance(value, str):
            return b"%%%%" + counts(3, 20, 4, len(value)) + value.encode("utf-16-le")
        if isinstance(value, np.ndarray):
            return b"%%%%" + counts(3, 20, 6, value.size) + value.astype("<f4").tobytes()
        code, layout = (6, "<f") if isinstance(value, float) else (5, "<L")
        return b"%%%%" + counts(1, code) + struct.pack(layout, value)

    def tag(name, value):
        body = encode(value)
        head = struct.pack(">BH", 20 if isinstance(value, dict | list) else 21, len(name))
        return head + name.encode() + (counts(len(body)) if version == 4 else b"") + body

    axis = {"Origin": 0.0, "Scale": scale, "Units": unit}
    calibrations = {"Brightness": axis | {"Units": "e"}, "Dimension": [axis] * image.ndim}
    data = {"Calibrations": calibrations, "Data": image, "DataType": 2}
    data["Dimensions"] = list(shape or image.shape)[::-1]
    body = encode({"ImageList": [{"ImageData": data, "ImageTags": {"Source": "test"}}]})
    path.write_bytes(struct.pack(">l", version) + counts(len(body)) + struct.pack(">l", 1) + body)
