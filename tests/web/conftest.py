"""What all tests of the web kit share: one `npm install`, one built page, and the browsers."""

import contextlib
import functools
import os
import shutil
from pathlib import Path

import pytest
from browsers import BROWSERS
from node_helpers import npm
from page_helpers import HOSTILE_NAME, Person
from static_host import Host

import netconv
from helpers import DATA, SE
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


@pytest.fixture(scope="session")
def page_kit(make_kit, tmp_path_factory):
    """A kit with a Maia-3 and an Lc0 net, whose page is built."""
    hostile = shutil.copy(SE, tmp_path_factory.mktemp("nets") / HOSTILE_NAME)
    kit = make_kit([DATA / "maia3/briefly-trained.pt", hostile])
    npm(kit, "run", "build")
    return kit


@pytest.fixture(scope="session")
def start_browser(node_modules):
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda name: stack.enter_context(BROWSERS[name]()))


@pytest.fixture
def browser(request, start_browser):
    """A new window, in Chromium unless the test is marked `in_every_browser`."""
    driver = start_browser(getattr(request, "param", "chromium"))
    first = driver.current_window_handle
    driver.switch_to.new_window("window")  # WebKit would not draw a new tab, which it opens behind the first.
    yield driver
    for tab in set(driver.window_handles) - {first}:
        driver.switch_to.window(tab)
        driver.close()
    driver.switch_to.window(first)


@pytest.fixture
def host(page_kit):
    """Afterwards, no script may have failed, and no other host may have been asked."""
    with Host(page_kit / "dist") as host:
        yield host
    assert not host.faults


@pytest.fixture
def visit(browser, host):
    """Opens the page. `script` runs first, and `broken` is as in `Host`."""

    def visit(script="", broken=()):
        host.page_script, host.broken = script, dict(broken)
        person = Person(browser, host)
        person.open()
        return person

    return visit
