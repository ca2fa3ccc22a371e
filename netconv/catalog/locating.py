"""Tells a name or an address from a path, and says where its file is cached. It opens no connection."""

import hashlib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlparse

from netconv.catalog.published import PublishedNet, published_nets
from netconv.errors import OptionError
from netconv.support.digest import file_sha256

KIT_MANIFEST = "netconv.json"
_MODEL_NAME = re.compile(r".+\.(onnx|onnx\.pb\.gz|mlpackage|aimodel|savedmodel|keras)")
_ADDRESS = re.compile(r"(?i)[a-z][a-z0-9+.-]+://")
_CREDENTIALS = re.compile(r"(?<=://)[^/?#]*@")
_REPOSITORY = r"(?P<repository>[\w.-]+/[\w.-]+)"
_HUB_ADDRESS = re.compile(rf"(?i)hf://{_REPOSITORY}(@(?P<revision>[^/]+))?/(?P<file>[^?#]*[^?#/])")
_HUB_PAGE = re.compile(
    rf"https://huggingface\.co/{_REPOSITORY}/(blob|resolve)/(?P<revision>[^/]+)/(?P<file>[^?#]+)(\?download=true)?"
)


@dataclass(frozen=True)
class HubFile:
    repository: str
    revision: str
    file: str


@dataclass(frozen=True)
class Download:
    """A net that lies elsewhere. As a path it is its place in the cache, and as text it holds no secret."""

    url: str = field(repr=False)  # It may hold a password or a signature, so only `public_url` is shown.
    name: str  # of the cached file, after which outputs are named
    published: PublishedNet | None = None
    hub: HubFile | None = None

    @property
    def public_url(self) -> str:
        return _without_secrets(self.url)

    @property
    def sha256(self) -> str | None:
        return self.published.sha256 if self.published else None

    @property
    def is_cached(self) -> bool:
        return has_hash(Path(self), self.sha256)

    @property
    def may_change(self) -> bool:
        """A name always means one net, but a file on the hub may be replaced."""
        return bool(self.hub and not self.published)

    def __str__(self) -> str:
        return self.published.name if self.published else self.public_url

    def __fspath__(self) -> str:
        return str(_downloads() / _key(self.url) / self.name)


Place = Path | Download


def locate(given: str | os.PathLike[str]) -> Place:
    """Only text can be a name or an address, and a file of that name wins."""
    if isinstance(given, Download):
        return given
    if not isinstance(given, str) or (os.path.lexists(given) and not _is_earlier_output(given)):
        return Path(given)
    for net in published_nets().values():
        if given in (net.name, net.url):
            return download_of(net)
    return _download_at(given) if _ADDRESS.match(given) else Path(given)


def _is_earlier_output(name: str) -> bool:
    """Whether a kit, a launcher or a folder of models has the name of its net, as after `-o NAME`.

    None of these is a net or holds one, so the name must go on meaning the published net."""
    if name not in published_nets():
        return False
    path = Path(name)
    try:
        if path.is_file():
            with path.open("rb") as file:
                return file.read(2) == b"#!"
        entries = [entry.name for entry in path.iterdir() if not entry.name.startswith(".")]
    except OSError:
        return False  # Whoever opens it will say why that fails.
    return KIT_MANIFEST in entries or all(map(_MODEL_NAME.fullmatch, entries))


def download_of(net: PublishedNet) -> Download:
    return Download(net.url, net.name, net, _hub_file(net.url))


def _download_at(url: str) -> Download:
    if hub := _hub_file(url):
        return Download(url, _safe_name(hub.file), hub=hub)
    try:
        parts = urlparse(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        # Where the address cannot be parsed, a password may be anywhere before the last @.
        shown = _without_secrets(re.sub(r"(?<=://).*@", "", url))
        raise OptionError(f"{shown} is neither an http(s) address nor hf://OWNER/REPO/FILE")
    name = _safe_name(unquote(parts.path))
    # Lc0's training server has every net under one path, and tells them apart by the query.
    return Download(url, f"{name}-{_key(url)[:8]}" if parts.query and "." not in name else name)


def _hub_file(url: str) -> HubFile | None:
    found = _HUB_ADDRESS.fullmatch(url) or _HUB_PAGE.fullmatch(url)
    if not found:
        return None
    return HubFile(found["repository"], unquote(found["revision"] or "main"), unquote(found["file"]))


def _safe_name(path: str) -> str:
    """The last part of a path, in characters that are safe in a shell and on every file system."""
    return re.sub(r"[^\w.+-]+", "-", PurePosixPath(path).name, flags=re.ASCII)[-100:].strip(".-") or "net"


def _without_secrets(url: str) -> str:
    return re.split(r"[;?#]", _CREDENTIALS.sub("", url, count=1))[0]


def _key(url: str) -> str:
    return hashlib.sha256(os.fsencode(_CREDENTIALS.sub("", url, count=1))).hexdigest()[:16]


def cache_folder() -> Path:
    from platformdirs import user_cache_dir

    return Path(os.environ.get("NETCONV_CACHE") or user_cache_dir("netconv", False)).expanduser().absolute()


def _downloads() -> Path:
    return cache_folder() / "downloads"


def is_in_cache(path: Path) -> bool:
    return path.parent.parent == _downloads()


def has_hash(path: Path, sha256: str | None) -> bool:
    """Where the hash is not known, any file will do."""
    return path.is_file() and (not sha256 or file_sha256(path) == sha256)


def recognise(sha256: str, path: Path | None = None) -> PublishedNet | None:
    """Finds a published net by its hash. One whose hash is not known is found by its place in the cache."""
    nets = published_nets()
    named = nets.get(path.name) if path else None
    if named and not named.sha256 and path == Path(download_of(named)):
        return named
    return next((net for net in nets.values() if sha256 in (net.sha256, net.gunzipped_sha256)), None)
