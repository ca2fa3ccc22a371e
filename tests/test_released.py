"""What users stored with a release opens whole. An archive has one output of each kind that was new."""

import json
import zipfile

import pytest

from helpers import DATA, HAS_CORE_AI, Case, call, call_json, load_runnable, net_path
from netconv.kits.manifest import digests, require_replaceable_kit
from netconv.model.contract import Metadata

STORED = [
    pytest.param(archive, name, id=f"{archive.stem}-{name}")
    for archive in sorted((DATA / "released").glob("*.zip"))
    for name in sorted({name.split("/")[0] for name in zipfile.ZipFile(archive).namelist()})
]
NEW_METADATA = {"fen.onnx": ("fen", ""), "maia3-interface.onnx": ("maia3", ""), "winograd.onnx": ("", "true")}


@pytest.mark.parametrize(("archive", "name"), STORED)
@pytest.mark.sample("*.onnx", "*-swift", "*-web", "*fixed-batches*", "*.aimodel")
def test_a_stored_model_opens_whole(archive, name, tmp_path):
    if name.endswith(".aimodel") and not HAS_CORE_AI:
        pytest.skip("run `make test-coreai`")
    zipfile.ZipFile(archive).extractall(tmp_path)
    path = tmp_path / name
    if name in ("swift", "web"):
        require_replaceable_kit(path, digests(path), [], force=False)  # so a later version may replace it
        [path] = path.rglob("*.mlpackage" if name == "swift" else "*.onnx")
    model = load_runnable(path)
    metadata = model.metadata
    if stored := call_json("info", path).get("metadata"):
        metadata = Metadata(**{key: value for key, value in stored.items() if value})
    assert metadata.version == archive.stem and len(metadata.entries()) >= 8
    if name in NEW_METADATA:
        assert (metadata.interface, metadata.winograd) == NEW_METADATA[name]
    case = Case(metadata.source.removesuffix(".pb.gz"))
    is_maia3 = case.name.endswith(".pt")
    result = call("verify", DATA / "maia3" / case.name if is_maia3 else net_path(case.name), path, "--json")
    assert (result.exit_code, result.stderr) == (0, "")
    if metadata.mean_kl:
        assert json.loads(result.stdout)["kl"]["mean"] == pytest.approx(float(metadata.mean_kl), rel=0.5)
    elif model.takes_planes and not is_maia3:  # tests/maia3 holds a Maia-3 to its authors' results.
        case.assert_matches(
            model.run(case.planes), "fp16" if metadata.precision == "linear16" else model.scheme.precision
        )
