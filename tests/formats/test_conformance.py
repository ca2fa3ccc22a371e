"""What every format in the registry must do. A new format gets these tests by being registered."""

import gzip
import hashlib
import io
import os
import pickle
import resource
import stat
import zipfile
from importlib.metadata import distributions

import pytest

import netconv
from helpers import (
    MULTIHEAD,
    PLAIN,
    ROOT,
    SE,
    Case,
    assert_refused,
    call,
    call_json,
    contents,
    names_in,
    net_path,
    run,
)
from netconv.formats.opening import open_source
from netconv.formats.registry import FORMATS, format_of
from netconv.model.contract import Metadata


def is_installed(format):
    return all(any(distributions(name=library)) for library in format.libraries)


every_format = pytest.mark.parametrize(
    "format",
    [
        pytest.param(x, id=x.command, marks=pytest.mark.skipif(not is_installed(x), reason="not installed"))
        for x in FORMATS
    ],
)


def precisions_of(format):
    """A native net has one precision, and so no option for it."""
    return [choice for _, flag in format.options.flags("precision") for choice in flag["type"].choices]


def converted(format, net, folder, *flags):
    result = call(format.command, net, "-o", f"{folder}/", *flags)
    assert (result.exit_code, result.stderr) == (0, "")
    return folder / (net.name + format.suffix)


@every_format
def test_it_can_be_sent_to_a_worker(format):
    assert pickle.loads(pickle.dumps(format)) == format


@every_format
@pytest.mark.parametrize("name", ["se-canonical-input", "classical-no-format", "transformer-multihead"])
@pytest.mark.sample("se-canonical-input-*")
def test_matches_lc0_and_records_its_source(format, name, tmp_path):
    case, net = Case(name), net_path(name)
    for precision in {"fp32", "fp16"}.intersection(precisions_of(format)) or ["linear16"]:
        flags = [f"--precision={precision}"] if precisions_of(format) else []
        path = converted(format, net, tmp_path, *flags)
        source = open_source(path)
        assert format_of(path) is format and call_json("info", path)["kind"] == format.name
        case.assert_matches(source.runnable.run(case.planes), "fp16" if precision == "fp16" else "fp32")
        made = (
            Metadata.from_entries(source.net.file.provenance) if format.is_net else source.runnable.metadata
        )
        assert (made.source, made.source_sha256) == (net.name, hashlib.sha256(net.read_bytes()).hexdigest())
        assert (made.precision, made.version) == (precision, netconv.__version__)
        assert int(made.input_format) == case.load().input_format


@every_format
@pytest.mark.parametrize("net", [SE, MULTIHEAD], ids=["tower", "transformer"])
@pytest.mark.sample("transformer-*")
def test_the_same_bytes_at_another_place_and_date(format, net, tmp_path):
    if "tensorflow" in format.libraries:
        pytest.skip("its library stores dates")
    for folder, zone in (("east", "UTC-14"), ("west", "UTC+12")):
        run(
            format.command,
            net,
            "-o",
            f"{tmp_path / folder}/",
            "--no-verify",
            check=True,
            env=os.environ | {"TZ": zone},
        )
    assert contents(tmp_path / "east") == contents(tmp_path / "west")


@every_format
@pytest.mark.sample("coreml", "onnx", "wrap", "lc0", "coreai")
def test_a_disk_that_takes_no_more_leaves_the_old_output(format, tmp_path):
    output = converted(format, PLAIN, tmp_path, "--no-verify")
    before = contents(tmp_path)
    result = run(
        format.command,
        SE,
        "-o",
        output,
        "--no-verify",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000,) * 2),
    )
    assert_refused(result, output, "cannot be written")
    assert contents(tmp_path) == before and names_in(tmp_path) == [output.name]


@every_format
def test_it_has_a_public_function(format):
    assert {f"to_{format.command}", format.command} & set(netconv.__all__)


def unpacked(data):
    """The bytes and, if they are gzipped or zipped, all that is packed in them."""
    yield data
    if data.startswith(b"\x1f\x8b"):
        yield from unpacked(gzip.decompress(data))
    elif data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for name in archive.namelist():
                yield from unpacked(archive.read(name))


@every_format
def test_modes_follow_the_umask_and_no_path_is_stored(format, tmp_path):
    previous = os.umask(0o027)
    try:
        call(format.command, SE, "-o", tmp_path, "--no-verify")
    finally:
        os.umask(previous)
    assert len(names_in(tmp_path)) == 1
    for entry in tmp_path.rglob("*"):
        assert stat.S_IMODE(entry.stat().st_mode) == (0o750 if entry.is_dir() else 0o640), entry
    files = [entry for entry in tmp_path.rglob("*") if entry.is_file()]
    parts = [(file, part) for file in files for part in unpacked(file.read_bytes())]
    # Every format stores the net's name, so a search that misses it would miss a path too.
    assert [file for file, part in parts if SE.name.encode() in part]
    for folder in (tmp_path, ROOT):
        assert [file for file, part in parts if bytes(folder) in part] == [], folder
