"""The one `npm install` that all tests of the web kit share."""

import os
from pathlib import Path

import pytest
from node_helpers import npm

import netconv
from helpers import SE
from netconv.games.positions import builtin_positions


@pytest.fixture(scope="session")
def node_modules(tmp_path_factory):
    """NETCONV_NODE_MODULES may name such a folder that is installed already."""
    if not os.environ.get("NETCONV_WEB"):
        pytest.skip("run `make test-web`")
    if os.environ.get("NETCONV_NODE_MODULES"):
        return Path(os.environ["NETCONV_NODE_MODULES"])
    kit = netconv.to_web(SE, tmp_path_factory.mktemp("installed") / "kit", positions=builtin_positions()).path
    npm(kit, "install", "--no-audit", "--no-fund", "--prefer-offline")
    assert (kit / "lib/index.d.ts").exists()
    return kit / "node_modules"


@pytest.fixture(scope="session")
def make_kit(node_modules, tmp_path_factory):
    """As `to_web`, into a new folder that is ready for `npm run`. Gives that folder."""

    def make_kit(nets, **options):
        kit = netconv.to_web(nets, tmp_path_factory.mktemp("web") / "kit", **options).path
        (kit / "node_modules").symlink_to(node_modules)
        return kit

    return make_kit
