"""Trained parameters of the default method, stored as one file that contains no code."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import msgspec
import numpy as np

from workbench.core.embedding.encoder import Encoder, VladEncoder
from workbench.core.embedding.legacy_encoder import LegacyEncoder
from workbench.core.errors import WorkbenchError
from workbench.core.likelihood_ratio.calibration import Calibration
from workbench.core.utils.arrays import Array
from workbench.core.utils.resources import get_resource_path

# The format version identifies the encoder; each format can hold any calibration version. Format 5
# adds the script classifier's third output to format 4.
_ENCODERS: dict[int, type[LegacyEncoder | VladEncoder]] = {
    3: LegacyEncoder,
    4: VladEncoder,
    5: VladEncoder,
}
_FORMAT_BY_OUTPUT_COUNT = {1: 3, 2: 4, 3: 5}
# Several times the size of any model that `workbench fit` produces.
_MAX_MODEL_SIZE_BYTES = 50_000_000
_PARSE_ERRORS = (ValueError, LookupError, OSError, EOFError, TypeError, MemoryError, RuntimeError)


@dataclass(frozen=True, eq=False)
class EmbeddingModel:
    """An encoder with its optional likelihood ratio calibration."""

    name: str
    encoder: Encoder
    calibration: Calibration | None = None
    legacy_calibration_arrays: Mapping[str, Array] = field(default_factory=dict)
    """Calibration from an earlier release.

    It gives no LRs, and is retained for the model's hash.
    """

    @property
    def format_version(self) -> int:
        return _FORMAT_BY_OUTPUT_COUNT[self.encoder.to_arrays()["last"].shape[1]]

    @property
    def has_outdated_calibration(self) -> bool:
        return bool(self.legacy_calibration_arrays)

    def with_calibration(self, calibration: Calibration) -> EmbeddingModel:
        return replace(self, calibration=calibration, legacy_calibration_arrays={})

    @cached_property
    def sha256(self) -> str:
        """SHA-256 of the whole file, including the calibration."""
        return hashlib.sha256(self.to_bytes()).hexdigest()

    @property
    def calibration_name(self) -> str:
        """Display name of the calibration and its reference population."""
        if self.legacy_calibration_arrays:
            return f"{self.legacy_calibration_arrays['calibration_name']}, by an earlier release"
        return self.calibration.name if self.calibration else "not calibrated"

    @property
    def calibration_sha256(self) -> str:
        values = {name: array.tolist() for name, array in self._get_calibration_arrays().items()}
        return hashlib.sha256(msgspec.json.encode(values)).hexdigest()

    def _get_calibration_arrays(self) -> dict[str, Array]:
        return (
            self.calibration.to_arrays()
            if self.calibration
            else dict(self.legacy_calibration_arrays)
        )

    def to_bytes(self) -> bytes:
        """Serialise to a platform-independent NPZ file, with weights in half precision."""
        arrays = {name: array.astype("<f2") for name, array in self.encoder.to_arrays().items()}
        arrays |= {"format": np.array(self.format_version), "name": np.array(self.name)}
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            for name, array in (arrays | self._get_calibration_arrays()).items():
                entry = zipfile.ZipInfo(f"{name}.npy")
                entry.create_system = 0
                with archive.open(entry, "w") as member:
                    np.save(member, array.copy(order="C"))
        return file.getvalue()

    @staticmethod
    def from_encoder(name: str, encoder: Encoder) -> EmbeddingModel:
        """Create an uncalibrated model, with weights rounded to half precision as in its file."""
        return EmbeddingModel.from_bytes(EmbeddingModel(name, encoder).to_bytes())

    @staticmethod
    def from_bytes(data: bytes) -> EmbeddingModel:
        """Load a model from `data`; raise `WorkbenchError` if it is invalid or unsupported."""
        try:
            with np.load(io.BytesIO(data), allow_pickle=False) as file:
                if sum(entry.file_size for entry in file.zip.infolist()) > _MAX_MODEL_SIZE_BYTES:
                    raise ValueError(f"uncompressed model exceeds {_MAX_MODEL_SIZE_BYTES} bytes")
                if (version := int(file["format"])) not in _ENCODERS:
                    raise WorkbenchError("This model is for another version. Fit it again.")
                encoder = _ENCODERS[version].from_arrays(file)
                return EmbeddingModel(str(file["name"]), encoder, *_read_calibration(file))
        except (*_PARSE_ERRORS, zipfile.BadZipFile, zlib.error) as error:
            raise WorkbenchError("This is not a model made by `workbench fit`.") from error

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the bundled model by reference, since workers load it faster than receiving it."""
        if self is load_bundled_model():
            return load_bundled_model, ()
        return EmbeddingModel, (
            self.name,
            self.encoder,
            self.calibration,
            self.legacy_calibration_arrays,
        )


def _read_calibration(file: Mapping[str, Array]) -> tuple[Calibration | None, dict[str, Array]]:
    """Return (calibration, {}), or (None, its arrays) if the calibration is outdated or absent."""
    arrays = {name: file[name] for name in file if name.startswith("calibration_")}
    if arrays and "calibration_name" not in arrays:
        raise ValueError(f"calibration_name is missing from {sorted(arrays)}")
    calibration = Calibration.from_arrays(arrays)
    return calibration, {} if calibration else arrays


@cache
def load_bundled_model() -> EmbeddingModel:
    return EmbeddingModel.from_bytes(get_resource_path("model.npz").read_bytes())
