"""JPEG XL decoder. libjxl applies the orientation and reports truncated or corrupt data."""

from typing import BinaryIO

import imagecodecs
import numpy as np

from workbench.core.io.bit_depth import flatten_channels
from workbench.core.io.errors import report_as_damage
from workbench.core.io.limits import check_page_count, check_page_size
from workbench.core.io.scan import Scan

_DECODER_ERRORS = (RuntimeError, ValueError, IndexError)


class JpegXlDecoder:
    """Decodes each frame of a JPEG XL file as one page. The codestream has no resolution."""

    def __init__(self, file: BinaryIO) -> None:
        self._stream = file.read()
        with report_as_damage(*_DECODER_ERRORS):
            info = imagecodecs.jpegxl_info(self._stream)
        self._page_count: int = info["frames"]
        check_page_count(self._page_count)
        height, width = info["shape"][1:3] if self._page_count > 1 else info["shape"][:2]
        check_page_size(width, height)
        # Other extra channels, such as a depth map, are not opacity.
        has_alpha = info["extrachannels"][:1] == (imagecodecs.JPEGXL.CHANNEL.ALPHA,)
        is_gray = info["colorspace"] == imagecodecs.JPEGXL.COLOR_SPACE.GRAY
        self._channel_count = (1 if is_gray else 3) + has_alpha

    def __len__(self) -> int:
        return self._page_count

    def read_page(self, page_index: int) -> Scan:
        with report_as_damage(*_DECODER_ERRORS):
            samples = imagecodecs.jpegxl_decode(self._stream, index=page_index, planar=False)
        return Scan(flatten_channels(np.atleast_3d(samples)[..., : self._channel_count]))
