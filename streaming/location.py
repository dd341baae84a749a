"""Where a store lies, and the manifest that says how to read it."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import msgspec
import obstore
import polars as pl
from deltalake.exceptions import DeltaError
from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import LocalStore, S3Store

from swaygraph.core.errors import InputError, UnavailableError
from swaygraph.streaming import device

FORMAT = 1
_MANIFEST = "swaygraph.json"
_S3_VARIABLES = (
    "AWS_ENDPOINT_URL",
    "AWS_REGION",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
)


class Manifest(msgspec.Struct):
    format: int
    id: str
    time_zone: str
    erasure_key: bytes


class Location:
    def __init__(self, address: str) -> None:
        parts = urlsplit(address)
        self.folder: Path | None = None
        self.storage_options: dict[str, str] = {}
        if parts.scheme == "s3":
            self.uri, self.storage_options = address.rstrip("/"), _s3_options()
        elif parts.scheme == "file" or "://" not in address:
            self.folder = (
                Path(url2pathname(parts.path) if parts.scheme == "file" else address).expanduser().resolve()
            )
            self.uri = str(self.folder)
        else:
            raise InputError(f"The store cannot be on {parts.scheme}://. Give a folder or an s3:// address.")
        if set(self.uri) & set("#?"):
            raise InputError(f"Delta Lake cannot read {self.uri}. Give a path without # or ?.")
        self._objects: LocalStore | S3Store | None = None

    @contextmanager
    def reached(self) -> Iterator[None]:
        """Give every failure of the storage one name."""
        try:
            yield
        except (OSError, DeltaError, BaseError, pl.exceptions.ComputeError) as error:
            cause = " ".join(str(error).partition("Debug source")[0].split())
            raise UnavailableError(
                f"The store {self.uri} cannot be used: {cause}. Check that it can be reached and written, "
                "and has free space."
            ) from error

    def put(self, path: str, content: bytes) -> None:
        """Write a new object, all at once and for good."""
        if self.folder:
            device.write(self.folder / path, content)
            device.flush([], [self.folder / parent for parent in Path(path).parents])
        else:
            obstore.put(self._opened(), path, content, mode="create")

    def flush(self, table: str, paths: Iterable[str]) -> None:
        """Make these files of a table's log outlast a power cut. An object store has done so already."""
        if self.folder:
            folder = self.folder / table
            device.flush([folder / path for path in paths], [folder / "_delta_log", folder, self.folder])

    def read_manifest(self) -> Manifest | None:
        if self.folder and not self.folder.is_dir():
            return None
        with self.reached():
            try:
                written = bytes(obstore.get(self._opened(), _MANIFEST).bytes())
            except FileNotFoundError:
                return None
        try:
            if (found := msgspec.json.decode(written, type=dict).get("format")) != FORMAT:
                raise InputError(
                    f"The store {self.uri} has format {found}, and this release reads {FORMAT}. "
                    "Upgrade swaygraph."
                )
            return msgspec.json.decode(written, type=Manifest)
        except msgspec.DecodeError as error:
            raise InputError(
                f"{self.uri}/{_MANIFEST} is damaged: {error}. Restore it from a backup."
            ) from error

    def open_manifest(self, time_zone: str) -> Manifest:
        """Read the manifest, or start a store. Of processes that start one together, the first wins."""
        while (manifest := self.read_manifest()) is None:
            fresh = Manifest(FORMAT, secrets.token_hex(6), time_zone, secrets.token_bytes(32))
            if self.folder:
                with self.reached():
                    self.folder.mkdir(mode=0o750, parents=True, exist_ok=True)
                    device.flush([], self.folder.parents)
            with self.reached(), suppress(AlreadyExistsError, FileExistsError):
                self.put(_MANIFEST, msgspec.json.encode(fresh))
        if manifest.time_zone != time_zone:
            raise InputError(
                f"The store {self.uri} counts days in {manifest.time_zone}, but time_zone is {time_zone}. "
                f"Set time_zone to {manifest.time_zone}, or read the topics into a new store."
            )
        return manifest

    def probe(self) -> str:
        """Try what a commit needs, and say how the store stands. This starts no store."""
        state = "is in use" if self.read_manifest() else "is not started yet"
        with self.reached():
            if self.folder:
                nearest = next(folder for folder in (self.folder, *self.folder.parents) if folder.exists())
                with TemporaryFile(dir=nearest, buffering=0) as trial:
                    trial.write(b"trial")
                return f"{self.uri} {state}, with {shutil.disk_usage(nearest).free / 1e9:.1f} GB free."
            self.put(name := f"trial-{secrets.token_hex(6)}", b"")
            try:
                self.put(name, b"")
            except AlreadyExistsError:
                return f"{self.uri} {state}, and takes conditional writes."
            finally:
                obstore.delete(self._opened(), name)
        raise InputError(f"{self.uri} ignores If-None-Match, so commits could be lost. Use other storage.")

    def remove_unfinished(self, before: float) -> None:
        """A killed writer leaves files named *#N in a folder, which Delta's vacuum does not see."""
        for path in self.folder.rglob("*.*#[0-9]*") if self.folder else ():
            with suppress(FileNotFoundError):
                if path.suffix.startswith((".parquet#", ".json#")) and path.stat().st_mtime < before:
                    path.unlink()

    def _opened(self) -> LocalStore | S3Store:
        if self._objects is None and self.folder:
            self._objects = LocalStore(self.folder)
        elif self._objects is None:
            config: Any = self.storage_options.copy()
            allow_http = config.pop("aws_allow_http") == "true"
            self._objects = S3Store.from_url(
                self.uri, config=config, client_options={"allow_http": allow_http}
            )
        return self._objects


def _s3_options() -> dict[str, str]:
    options = {name.lower(): os.environ[name] for name in _S3_VARIABLES if os.environ.get(name)}
    options.setdefault("aws_region", os.environ.get("AWS_DEFAULT_REGION", "us-east-1"))
    endpoint = options.get("aws_endpoint_url", "")
    if endpoint and not {"aws_access_key_id", "aws_secret_access_key"} <= options.keys():
        raise InputError(
            "AWS_ENDPOINT_URL is set without keys. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    return options | {"aws_allow_http": str(endpoint.startswith("http://")).lower()}
