"""`netconv nets`"""

from netconv.catalog.locating import cache_folder, download_of
from netconv.catalog.published import published_nets
from netconv.cli import common, terminal

_KEYS = ("name", "family", "bytes", "license", "url", "sha256")


@common.command("nets", "netconv nets --json\nnetconv coreml maia-1500")
@common.json_option("Print one line of JSON for each net, with its address and hash.")
def nets(as_json: bool) -> None:
    """List the published nets that can be given by name.

    Wherever a net goes, give such a name, a path, an http(s) address or hf://OWNER/REPO/FILE.
    A net is downloaded once, into the folder that NETCONV_CACHE names or else the user's cache."""
    rows = [("name", "family", "size", "license", "cached")]
    for net in published_nets().values():
        is_cached = download_of(net).is_cached
        if as_json:
            terminal.say_json({key: getattr(net, key) for key in _KEYS} | {"cached": is_cached})
        size = terminal.format_size(net.bytes) if net.bytes else "unknown"
        rows.append((net.name, net.family, size, net.license or "unknown", "yes" if is_cached else "no"))
    if not as_json:
        terminal.say_table(rows)
        terminal.say(f"The cache is {cache_folder()}")
