"""Reads a pickle as a description of data. Nothing that it names is imported or called.

`pickle.Unpickler` calls what `find_class` returns, lets the file set attributes on it, and allocates as much
as the file asks for. So `pickletools` splits the pickle into instructions, and they only build records here.
"""

import pickletools
import re
from dataclasses import dataclass, field
from typing import Any

from netconv.errors import NetconvError, summarize

MAX_INSTRUCTIONS = 2_000_000

_LITERALS = {
    *("INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT", "NONE"),
    *("UNICODE", "BINUNICODE", "SHORT_BINUNICODE", "BINUNICODE8", "BINSTRING", "SHORT_BINSTRING"),
    *("BINBYTES", "SHORT_BINBYTES", "BINBYTES8", "BYTEARRAY8"),
}
# What trainers save beside the weights, such as settings and the optimizer. It is read as data, never built.
_USUAL_GLOBALS = re.compile(
    r"torch\.(_utils\._rebuild_\w+|_tensor\._rebuild_\w+|storage\.UntypedStorage|torch_version\.TorchVersion)"
    r"|torch\.(\w+Storage|Tensor|Size|device|b?float\w+|u?int\d+|bool|serialization\._get_layout)"
    r"|numpy\.(dtype|ndarray|_?core\.(multiarray\.(scalar|_reconstruct)|numeric\._frombuffer))"
    r"|(builtins|__builtin__)\.(set|frozenset|dict|list|tuple|int|long|float|complex|bytes|bytearray|x?range)"
    r"|collections\.(OrderedDict|defaultdict|Counter|deque)|argparse\.Namespace|types\.SimpleNamespace"
    r"|pathlib\.(_local\.)?\w*Path|datetime\.\w+|_codecs\.encode|__main__\.\w+"
)


@dataclass(frozen=True)
class Global:
    """The name of a class or a function."""

    name: str


@dataclass(eq=False, repr=False)
class Object:
    """A dictionary, or what calling `maker` would have returned. `items` has the entries with text keys."""

    maker: str
    arguments: tuple[Any, ...] = ()
    items: dict[str, Any] = field(default_factory=dict)
    state: Any = None

    @property
    def fields(self) -> dict[str, Any]:
        """A dictionary's entries, or an object's attributes."""
        return self.items or (self.state.items if isinstance(self.state, Object) else {})


def parse_pickle(data: bytes) -> Any:
    """A persistent id becomes an object made by "persistent"."""
    machine = _Machine()
    try:
        for count, (opcode, argument, _) in enumerate(pickletools.genops(data)):
            if count == MAX_INSTRUCTIONS:
                raise NetconvError(f"its pickle has more than {MAX_INSTRUCTIONS:,} instructions, the limit")
            machine.step(opcode.name, argument)
        return machine.stack.pop()
    except (ValueError, LookupError, DeprecationWarning) as error:  # A bad escape gives the warning.
        raise NetconvError(f"the checkpoint is damaged: its pickle is broken ({summarize(error)})") from error


class _Machine:
    def __init__(self) -> None:
        self.stack: list[Any] = []
        self.below_marks: list[list[Any]] = []
        self.memo: dict[int, Any] = {}

    def step(self, opcode: str, argument: Any) -> None:
        match opcode:
            case "PROTO" | "FRAME" | "STOP":
                pass
            case "MARK":
                self.below_marks.append(self.stack)
                self.stack = []
            case "PUT" | "BINPUT" | "LONG_BINPUT":
                self.memo[argument] = self.stack[-1]
            case "MEMOIZE":
                self.memo[len(self.memo)] = self.stack[-1]
            case "BUILD":
                state = self.stack.pop()
                if isinstance(self.stack[-1], Object):
                    self.stack[-1].state = state
            case "POP" | "APPEND":  # Neither a tensor nor a setting needs a list's entries.
                self.stack.pop()
            case "POP_MARK" | "APPENDS" | "ADDITEMS":
                self._since_mark()
            case "SETITEM":
                self._set_items(self._top(2))
            case "SETITEMS":
                self._set_items(self._since_mark())
            case _:
                value = self._value(opcode, argument)
                self.stack.append(value)

    def _value(self, opcode: str, argument: Any) -> Any:
        match opcode:
            case _ if opcode in _LITERALS:
                return argument
            case "NEWTRUE" | "NEWFALSE":
                return opcode == "NEWTRUE"
            case "GET" | "BINGET" | "LONG_BINGET":
                return self.memo[argument]
            case "EMPTY_TUPLE":
                return ()
            case "TUPLE1" | "TUPLE2" | "TUPLE3":
                return self._top(int(opcode[-1]))
            case "TUPLE" | "FROZENSET":
                return self._since_mark()
            case "EMPTY_DICT" | "EMPTY_LIST" | "EMPTY_SET":
                return Object(opcode.removeprefix("EMPTY_").lower())
            case "GLOBAL" | "INST":
                return self._global(*argument.split(" ", 1))
            case "STACK_GLOBAL":
                return self._global(*self._top(2))
            case "BINPERSID":
                return self._object(Global("persistent"), self.stack.pop())
            case "REDUCE" | "NEWOBJ":
                return self._object(*self._top(2))
            case "NEWOBJ_EX":
                return self._object(*self._top(3)[:2])
        raise ValueError(f"torch.save does not write {opcode}")

    def _global(self, *parts: Any) -> Global:
        if not all(isinstance(part, str) for part in parts):
            raise ValueError("a name is not text")
        if not _USUAL_GLOBALS.fullmatch(name := ".".join(parts)):
            raise NetconvError(
                f"the checkpoint asks for {name[:80]!r}, which is code and not a tensor, "
                "and netconv runs none; if you trust the file, save only the model's state_dict()"
            )
        return Global(name)

    def _object(self, maker: Any, arguments: Any) -> Object:
        if not isinstance(maker, Global) or not isinstance(arguments, tuple):
            raise ValueError("a call has no name or no arguments")
        return Object(maker.name, arguments)

    def _set_items(self, flat: tuple[Any, ...]) -> None:
        if not isinstance(owner := self.stack[-1], Object):
            raise ValueError("it sets entries outside a dictionary")
        pairs = zip(flat[::2], flat[1::2], strict=True)
        owner.items.update((key, value) for key, value in pairs if isinstance(key, str))

    def _top(self, count: int) -> tuple[Any, ...]:
        return tuple(self.stack.pop() for _ in range(count))[::-1]

    def _since_mark(self) -> tuple[Any, ...]:
        values, self.stack = self.stack, self.below_marks.pop()
        return tuple(values)
