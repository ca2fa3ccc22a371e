"""Native nets, as the registry sees them."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from netconv.formats.format import Format, Output, Written
from netconv.formats.options import Options

if TYPE_CHECKING:
    from netconv.formats.source import Source


@dataclass(frozen=True, kw_only=True)
class NativeOptions(Options):
    PRECISIONS = ("linear16",)  # the only encoding that every release of Lc0 reads


class Native(Format[NativeOptions]):
    name, command = "net", "lc0"
    title, suffix = "Lc0 net", ".lc0.pb.gz"
    options = NativeOptions
    help = """Write a native net, for all of Lc0's back ends.

    NET is a .keras file that netconv wrote, also after training, or an Lc0 net in an older form.
    An output whose name ends in .pb is not gzipped."""
    examples = """netconv lc0 tuned.keras -o tuned.pb.gz
        netconv lc0 weights_run1.txt.gz -o zerofish.pb"""
    libraries = ()
    is_net = True

    def recognises(self, path: Path) -> bool:
        from netconv.lc0.reader import net_kind

        return net_kind(path) == "net"

    def may_replace(self, path: Path) -> bool:
        from netconv.lc0.provenance import is_as_netconv_wrote_it

        return is_as_netconv_wrote_it(path)

    def open(self, path: Path) -> "Source":
        """With the heads that were chosen when it was written, if it has them."""
        from netconv.formats.source import Source
        from netconv.lc0.reader import read_net, with_heads
        from netconv.model.contract import Metadata

        net = read_net(path)
        made = Metadata.from_entries(net.file.provenance)
        if made.policy_head in net.file.policy_heads and made.value_head in net.file.value_heads:
            net = with_heads(net, made.policy_head, made.value_head)
        return Source.of_net(net)

    def write(self, source: "Source", output: Output, options: NativeOptions) -> Written:
        from netconv.formats.lc0.write import write_net

        return Written(write_net(source.require_net(), output))


(NATIVE,) = FORMATS = (Native(),)
