"""Reads a saved `.mlpackage` of any converter: its operations, constants and metadata."""

import json
import math
import struct
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from netconv.errors import NetconvError, explained
from netconv.formats.damage import damaged, require_batches, require_connected, require_part
from netconv.formats.options import function_names
from netconv.model.contract import Metadata
from netconv.model.packed import unpack_bits
from netconv.model.tensor import Array
from netconv.support import frameworks

_DTYPES = {
    "FLOAT16": "<f2",
    "FLOAT32": "<f4",
    "INT8": "i1",
    "INT16": "<i2",
    "INT32": "<i4",
    "UINT8": "u1",
    "UINT16": "<u2",
    "UINT32": "<u4",
    "BOOL": "?",
}
_PACKED_BITS = {"UINT1": 1, "UINT2": 2, "UINT3": 3, "UINT4": 4, "UINT6": 6, "INT4": 4}
_BLOB_HEADER, _BLOB_SENTINEL = struct.Struct("<IIQQ"), 0xDEADBEEF  # sentinel, type, size, offset
FIXED_BATCHES_KEY = "netconv.fixed_batches"  # in the metadata, such as "1,16"


@dataclass(frozen=True)
class Variable:
    name: str
    dtype: str  # as Core ML spells it: FLOAT16, INT32, ...
    shape: tuple[int | None, ...]


@dataclass(frozen=True)
class Operation:
    kind: str
    arguments: dict[str, list[Any]]  # each a variable's name, or a value as the file has it
    outputs: tuple[Variable, ...]

    @property
    def name(self) -> str:
        return self.outputs[0].name

    @property
    def is_constant(self) -> bool:
        return self.kind == "const" or self.kind.startswith("constexpr_")

    def inputs(self, parameter: str | None = None) -> list[str]:
        """Lists the variables that it reads, either all or those of one parameter."""
        lists = self.arguments.values() if parameter is None else [self.arguments.get(parameter, [])]
        return [argument for arguments in lists for argument in arguments if isinstance(argument, str)]


def spec_path(package: Path) -> Path:
    manifest = json.loads((package / "Manifest.json").read_bytes())
    return package / "Data" / str(manifest["itemInfoEntries"][manifest["rootModelIdentifier"]]["path"])


class Package:
    """One function of a package. With fixed batches there is one for each size, and `at` gives the others."""

    def __init__(self, path: Path, function_name: str = "main") -> None:
        proto = frameworks.load("coremltools").proto
        self.path = path
        self._type_names = proto.MIL_pb2.DataType
        self._weight_files: dict[str, Array] = {}
        require_part(path / "Manifest.json", "Manifest.json")
        with explained("the model is damaged: Manifest.json names no specification"):
            self._spec_path = spec_path(path)
        require_part(self._spec_path, f"its specification {self._spec_path.name}")
        with explained(f"the model is damaged: {self._spec_path.name} is cut short or garbled"):
            self.spec = proto.Model_pb2.Model.FromString(self._spec_path.read_bytes())
        self.functions = _fixed_functions(self.spec)  # by batch size; empty for an ordinary package
        described = getattr(self.spec.description, "functions", ())
        self._described = next((x for x in described if x.name == function_name), self.spec.description)
        with explained("the model is damaged: its specification cannot be read"):
            self._read(self.spec.mlProgram.functions[function_name])
        self._others = {
            size: Package(path, name)
            for size, name in self.functions.items()
            if function_name == "main" and name != "main"
        }
        for size, name in self.functions.items():
            if name == function_name and self.inputs[0].shape[:1] != (size,):
                raise damaged(f"its function {name} does not take a batch of {size}")

    def at(self, batch: int) -> "Package":
        """Returns the function that takes this batch size."""
        return self._others.get(batch, self)

    def _read(self, function: Any) -> None:
        if function.opset not in function.block_specializations:
            raise damaged(f"its program has no operations for its opset {function.opset}")
        if not function.inputs or not self._described.input:
            raise damaged("its program has no input")
        block = function.block_specializations[function.opset]
        self.inputs = [self._variable(x) for x in function.inputs]
        self.outputs = list(block.outputs)
        everything = [self._operation(operation) for operation in block.operations if operation.outputs]
        self.operations = [operation for operation in everything if not operation.is_constant]
        self.constants = {operation.name: operation for operation in everything if operation.is_constant}
        steps = ((op.name, op.inputs(), [x.name for x in op.outputs]) for op in everything)
        require_connected({x.name for x in self.inputs}, steps, self.outputs)
        require_batches([*self.batches, *self.inputs[0].shape[:1]])
        for operation in everything:
            if operation.kind == "const" and not operation.arguments.get("val"):
                raise damaged(f"the constant {operation.name} has no value")
            for value in chain.from_iterable(operation.arguments.values()):
                if not isinstance(value, str) and value.HasField("blobFileValue"):
                    self._require_whole(value)

    @property
    def metadata(self) -> Metadata:
        return Metadata.from_entries(self.spec.description.metadata.userDefined)

    @property
    def input_type(self) -> Any:
        return self._described.input[0].type.multiArrayType

    @property
    def batches(self) -> tuple[int, ...]:
        """The default size comes first."""
        if self.functions:
            return tuple(self.functions)
        enumerated = [shape.shape[0] for shape in self.input_type.enumeratedShapes.shapes]
        return tuple(dict.fromkeys([*self.input_type.shape[:1], *enumerated]))

    @cached_property
    def precision(self) -> str:
        if any(op.kind == "quantize" for op in self.operations):
            return "int8"
        return "fp16" if any(x.dtype == "FLOAT16" for op in self.operations for x in op.outputs) else "fp32"

    @property
    def fp16_softplus(self) -> list[Operation]:
        return [op for op in self.operations if "softplus" in op.kind and op.outputs[0].dtype == "FLOAT16"]

    @cached_property
    def compression(self) -> str | None:
        """Names the coarsest compression of any weight, by the nearest of netconv's own names."""
        bits, has_palette = [], False
        for constant in self.constants.values():
            if constant.kind == "constexpr_lut_to_dense":
                table = self.shape_of(constant.arguments["lut"][0])
                bits.append(int(math.log2(table[-2:][0] or 1)))
                has_palette = True
            elif constant.kind in ("constexpr_affine_dequantize", "constexpr_blockwise_shift_scale"):
                data = constant.arguments.get("data", constant.arguments.get("quantized_data", []))[0]
                bits.append(_PACKED_BITS.get(self._type_of(data).dtype, 8))
        if not bits or (self.precision == "int8" and min(bits) == 8 and not has_palette):
            return None
        if self.metadata.compression == "auto":
            return "auto"
        if min(bits) == 8:
            return "palette8" if has_palette else "int8"
        return "palette6" if min(bits) >= 6 else "palette4"

    def shape_of(self, constant: Any) -> tuple[int | None, ...]:
        return self._type_of(constant).shape

    def value_of(self, operation: Operation, parameter: str) -> Any:
        """Returns None if the operation lacks that argument, or if it is no plain constant."""
        argument = operation.arguments.get(parameter, [None])[0]
        return self.plain_value(argument) if isinstance(argument, str) else argument and self.decode(argument)

    def plain_value(self, name: str) -> Any:
        return self.value_of(self.constants[name], "val") if name in self.constants else None

    def decode(self, value: Any) -> Any:
        """Turns a stored value into an array or a string."""
        kind = self._type_of(value)
        shape = tuple(size or 0 for size in kind.shape)
        if value.HasField("blobFileValue"):
            raw = self._blob(value.blobFileValue)
        else:
            tensor = value.immediateValue.tensor
            numbers = getattr(tensor, tensor.WhichOneof("value")).values
            if kind.dtype == "STRING":
                return numbers[0]
            if not isinstance(numbers, bytes):
                return np.array(numbers, _DTYPES[kind.dtype]).reshape(shape)
            raw = np.frombuffer(numbers, np.uint8)
        if kind.dtype not in _PACKED_BITS:
            return raw.view(_DTYPES[kind.dtype]).reshape(shape)
        codes = unpack_bits(raw, _PACKED_BITS[kind.dtype], shape)
        return (codes ^ 8).astype(np.int8) - 8 if kind.dtype == "INT4" else codes

    def _require_whole(self, value: Any) -> None:
        kind, size = self._type_of(value), len(self._blob(value.blobFileValue))
        if kind.dtype in _DTYPES:
            needed = math.prod(length or 0 for length in kind.shape) * np.dtype(_DTYPES[kind.dtype]).itemsize
            if size != needed:
                raise damaged("its weights do not fit its specification, and may be another model's")

    def _blob(self, reference: Any) -> Array:
        name = reference.fileName.removeprefix("@model_path/")
        if name not in self._weight_files:
            file = self._spec_path.parent / name
            require_part(file, name)
            self._weight_files[name] = np.asarray(np.memmap(file, np.uint8, "r"))
        data = self._weight_files[name]
        if reference.offset + _BLOB_HEADER.size <= len(data):
            sentinel, _, size, start = _BLOB_HEADER.unpack_from(data.data, reference.offset)
            if sentinel != _BLOB_SENTINEL:
                raise damaged(f"{name} is garbled, or is another model's")
            if start + size <= len(data):
                return data[start : start + size]
        raise damaged(f"{name} is cut short")

    def _operation(self, operation: Any) -> Operation:
        arguments = {
            parameter: [binding.name or binding.value for binding in argument.arguments]
            for parameter, argument in operation.inputs.items()
        }
        arguments |= {key: [value] for key, value in operation.attributes.items() if key != "name"}
        return Operation(operation.type, arguments, tuple(map(self._variable, operation.outputs)))

    def _type_of(self, constant: Any) -> Variable:
        return self.constants[constant].outputs[0] if isinstance(constant, str) else self._variable(constant)

    def _variable(self, typed: Any) -> Variable:
        tensor = typed.type.tensorType
        shape = tuple(size.constant.size if size.HasField("constant") else None for size in tensor.dimensions)
        return Variable(getattr(typed, "name", ""), self._type_names.Name(tensor.dataType), shape)


def _fixed_functions(spec: Any) -> dict[int, str]:
    functions = spec.mlProgram.functions
    if not spec.WhichOneof("Type"):
        raise damaged("its specification holds no model, and is probably cut short")
    if not functions:
        raise NetconvError("the package holds no ML Program, the only kind of model that netconv reads")
    if sizes := spec.description.metadata.userDefined.get(FIXED_BATCHES_KEY):
        if not hasattr(spec.description, "functions"):
            raise NetconvError("a package with fixed batches, which needs coremltools 8 or newer")
        with explained(f"the model is damaged: {FIXED_BATCHES_KEY} is no list of sizes"):
            names = function_names([int(size) for size in sizes.split(",")])
        if set(names.values()) == set(functions) == {x.name for x in spec.description.functions}:
            return names
    # Older versions of coremltools do not know the description's list of functions.
    if list(functions) != ["main"] or getattr(spec.description, "functions", None):
        raise NetconvError(
            f"a multifunction package ({', '.join(sorted(functions))}), which netconv does not read; "
            "name a package that it was merged from"
        )
    return {}
