import hashlib

import pytest
from loopback import serving

from helpers import SE
from netconv.catalog.published import PublishedNet, published_nets


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Each test works in an empty folder, with an empty cache beside it."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("NETCONV_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return tmp_path / "cache"


@pytest.fixture
def server():
    with serving() as server:
        yield server


@pytest.fixture
def publish(server, monkeypatch):
    """Adds a net on the loopback server to those that have a name."""

    def publish(name="demo-1500", data=None, is_pinned=True):
        data = data or SE.read_bytes()
        sha256 = hashlib.sha256(data).hexdigest() if is_pinned else None
        url = server.serve(f"/weights/{name}.pb.gz", data)
        net = PublishedNet(name, "demo", len(data), "GPL-3.0" if is_pinned else None, url, sha256, None)
        monkeypatch.setitem(published_nets(), name, net)
        return net

    return publish
