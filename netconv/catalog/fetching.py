"""Downloads a net into the cache. pooch does every transfer, so that one set of rules holds for all."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from http.client import responses
from pathlib import Path
from typing import IO, Any

import pooch
import requests
from filelock import FileLock

from netconv.catalog.locating import Download, HubFile, has_hash
from netconv.errors import NetconvError, about
from netconv.support import progress
from netconv.support.digest import file_sha256

MAX_BYTES = 2**31
TIMEOUT_SECONDS = 30  # for a connection, and for each wait for more bytes


@dataclass(frozen=True)
class _Request:
    url: str = field(repr=False)
    sha256: str | None
    headers: dict[str, str] = field(default_factory=dict, repr=False)


def fetch(download: Download, require_readable: Callable[[Path], None]) -> None:
    """Puts the file into the cache unless it is there. `require_readable` may refuse it before that."""
    path, request = Path(download), _Request(download.url, download.sha256)
    if download.hub:
        try:
            request = _ask_hub(download.hub, download.sha256)
        except Exception as error:  # These are its HTTP library's errors, which differ between versions.
            if download.is_cached:
                return
            raise _with_advice(error, download) from error
    with about(path.parent):
        if has_hash(path, request.sha256):
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        progress.report(f"downloading {download.name}")
        # Whoever gets the lock second finds the file, and pooch then downloads nothing.
        with FileLock(path.parent.with_suffix(".lock")):
            _retrieve(download, request, require_readable)


def _ask_hub(file: HubFile, sha256: str | None) -> _Request:
    """huggingface_hub knows the endpoint, the user's token and the file's hash.

    requests drops the token when the hub redirects to another host."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url, utils

    url = hf_hub_url(file.repository, file.file, revision=file.revision)
    tag = get_hf_file_metadata(url, timeout=TIMEOUT_SECONDS).etag or ""
    # The tag of a small file is Git's own hash, and that of a large one its SHA-256.
    sha256 = sha256 or (tag if re.fullmatch(r"[0-9a-f]{64}", tag) else None)
    return _Request(url, sha256, utils.build_hf_headers())  # type: ignore[attr-defined]


def _retrieve(download: Download, request: _Request, require_readable: Callable[[Path], None]) -> None:
    def transfer(_url: str, temporary: str, _pooch: object) -> None:
        path = Path(temporary)
        path.unlink()  # A new file gets the usual permissions, and a temporary one only its owner's.
        try:
            with path.open("xb") as file:
                meter = _Meter(file, download.name)
                pooch.HTTPDownloader(
                    chunk_size=2**16,
                    timeout=TIMEOUT_SECONDS,
                    headers=request.headers | {"Accept-Encoding": "identity"},
                    hooks={"response": meter.expect},
                )(request.url, meter, None)
        except (requests.RequestException, ValueError) as error:
            raise _with_advice(error, download) from error
        if not has_hash(path, request.sha256):
            raise NetconvError(
                f"the download has the wrong SHA-256 hash, {file_sha256(path)} and not {request.sha256}"
            )
        # Without a hash, only reading shows a log-in page, or a transfer that ended early without a length.
        require_readable(path)

    # Otherwise pooch logs each download to standard error.
    pooch.get_logger().addFilter(drop := lambda record: False)
    try:
        pooch.retrieve(str(download), request.sha256, download.name, Path(download).parent, None, transfer)
    except NetconvError as error:
        error.path = str(download)  # The temporary file that it may name is gone.
        raise
    finally:
        pooch.get_logger().removeFilter(drop)


class _Meter:
    """Stands for the file that pooch writes to. It reports progress, and holds the size limit."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self.file, self.flush, self.stage, self.total = file, file.flush, f"downloading {name}", 0

    def expect(self, response: requests.Response, **_: Any) -> None:
        self.total = int(response.headers.get("Content-Length", 0))
        self.require_within_limit(self.total)

    def write(self, data: bytes) -> None:
        size = self.file.tell() + len(data)
        self.require_within_limit(size)
        self.file.write(data)
        progress.report(self.stage, min(size / self.total, 1) if self.total else 0)

    def require_within_limit(self, size: int) -> None:
        if size > MAX_BYTES:
            raise NetconvError(f"is larger than {MAX_BYTES / 2**30:g} GiB, the limit for a download")


def _cause_of(error: Exception) -> str:
    """The libraries' own messages are not shown, since they quote the address with its secrets."""
    status = getattr(getattr(error, "response", None), "status_code", 0)
    if status >= 400:
        return f"the server answered {status} {responses.get(status, '')}".rstrip()
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the transfer broke off"
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return f"it timed out, after {TIMEOUT_SECONDS:g} s without an answer"
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "the server's certificate is not trusted"
    return f"no connection to the server ({type(error).__name__})"


def _with_advice(error: Exception, download: Download) -> NetconvError:
    address = download.public_url
    if hub := download.hub:
        address = f"https://huggingface.co/{hub.repository}/resolve/{hub.revision}/{hub.file}"
    what = "it" if address == str(download) else address
    advice = f"fetch {what} by hand, and give netconv that file"
    return NetconvError(f"cannot be downloaded: {_cause_of(error)}; {advice}", str(download))
