"""Type aliases for the arrays that cross module boundaries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Pixels = NDArray[np.uint8]
"""An image of shape (height, width) if grayscale, or (height, width, 3) if RGB."""
Mask = NDArray[np.bool_]
"""A boolean image of shape (height, width), true at ink pixels."""
