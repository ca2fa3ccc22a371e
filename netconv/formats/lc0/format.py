"""Native nets, as the registry sees them."""

from dataclasses import dataclass
from pathlib import Path

from netconv.formats.format import Format
from netconv.formats.options import Options


@dataclass(frozen=True, kw_only=True)
class NativeOptions(Options):
    # These two have no flags here. Every release of Lc0 reads linear16, which needs no rescaling.
    precision: str = "linear16"
    rescale: bool = False


def kind_of_net(path: Path) -> str | None:
    from netconv.lc0.reader import net_kind  # it needs NumPy, which `--help` must not wait for

    return net_kind(path)


def _is_native(path: Path) -> bool:
    return kind_of_net(path) == "net"


def _is_own(path: Path) -> bool:
    from netconv.lc0.provenance import is_as_netconv_wrote_it

    return is_as_netconv_wrote_it(path)


def _read_metadata(path: Path) -> dict[str, str]:
    from netconv.lc0.provenance import read_entries

    return read_entries(path)


NATIVE = Format(
    name="net",
    command="lc0",
    title="Lc0 net",
    suffix=".lc0.pb.gz",
    help="""Write a native net, for all of Lc0's back ends.

    NET is a .keras file that netconv wrote, also after training, or an Lc0 net in an older form.
    An output whose name ends in .pb is not gzipped.""",
    examples="""netconv lc0 tuned.keras -o tuned.pb.gz
        netconv lc0 weights_run1.txt.gz -o zerofish.pb""",
    options=NativeOptions,
    module="lc0.backend",
    libraries=(),
    recognises=_is_native,
    is_for_the_engine=True,
    is_own=_is_own,
    read_metadata=_read_metadata,
)
