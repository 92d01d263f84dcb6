"""HMAC authentication of cache rows.

Anyone with the case file can rewrite its caches, and the audit log does not cover them. Each row
therefore has a tag keyed by a secret that stays on the user's computer, and a row with an invalid
tag is a cache miss. So is a corrupt row, or one computed with other libraries or networks.
"""

import hashlib
import hmac
import logging
import os
import secrets
from functools import cache
from pathlib import Path

import msgspec

from workbench.core.errors import WorkbenchError
from workbench.core.utils.environment import get_environment
from workbench.core.utils.exports import write_file_atomically

_SECRET_SIZE_BYTES = 32
_KEY_VARIABLE = "WORKBENCH_CACHE_KEY"


def compute_tag(cache_key: str, *data: bytes) -> bytes:
    """Return the SHA-256 of `cache_key` and `data`, followed by the HMAC of that digest.

    `cache_key` must identify the data and every input that it was computed from.
    """
    digest = _compute_digest(cache_key, data)
    return digest + hmac.digest(_derive_hmac_key(), digest, "sha256")


def has_valid_checksum(stored_tag: bytes, cache_key: str, *data: bytes) -> bool:
    """Return whether `data` matches the unkeyed digest in `stored_tag`.

    This detects corruption in any installation's rows, but not forgery.
    """
    return stored_tag.startswith(_compute_digest(cache_key, data))


def _compute_digest(cache_key: str, data: tuple[bytes, ...]) -> bytes:
    hasher = hashlib.sha256(msgspec.json.encode((cache_key, [len(part) for part in data])))
    for part in data:
        hasher.update(part)
    return hasher.digest()


@cache
def _derive_hmac_key() -> bytes:
    current_environment = get_environment()
    environment_json = msgspec.json.encode(
        (current_environment.networks, current_environment.libraries, current_environment.platform)
    )
    return hmac.digest(_load_or_create_secret(), environment_json, "sha256")


def _load_or_create_secret() -> bytes:
    """Return the user's secret, which is created on first use.

    An unusable file named by `_KEY_VARIABLE` raises `WorkbenchError`. The default file is replaced
    if it is too short; if it cannot be written, the secret lasts until the process exits.
    """
    configured_path = os.environ.get(_KEY_VARIABLE)
    secret_path = Path(configured_path or Path.home() / ".handwriting-workbench" / "cache.key")
    try:
        if not secret_path.exists() or (
            not configured_path and secret_path.stat().st_size < _SECRET_SIZE_BYTES
        ):
            secret_path.parent.mkdir(parents=True, exist_ok=True)
            write_file_atomically(
                secret_path,
                secrets.token_bytes(_SECRET_SIZE_BYTES),
                overwrite=True,
                permissions=0o600,
            )
        secret = secret_path.read_bytes()
    except (OSError, WorkbenchError) as error:
        if configured_path:
            raise WorkbenchError(
                f"{_KEY_VARIABLE} names a file that cannot be used: {error}"
            ) from error
        logging.getLogger(__name__).warning("Caches last only for this session: %s", error)
        return secrets.token_bytes(_SECRET_SIZE_BYTES)
    if len(secret) < _SECRET_SIZE_BYTES:
        raise WorkbenchError(
            f"The cache key {secret_path} has {len(secret)} bytes, and needs at least "
            f"{_SECRET_SIZE_BYTES}. Delete it to have a new one made, or change {_KEY_VARIABLE}."
        )
    return secret
