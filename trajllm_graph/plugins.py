"""The parts of a simulation that a user replaces or adds: how they are given, checked, recorded and sent to workers."""

import hashlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import cloudpickle
import pandas as pd
from numpy.typing import ArrayLike

from trajllm_graph.errors import InputError, unknown
from trajllm_graph.files import PathLike, user_path
from trajllm_graph.llm.access import model_name
from trajllm_graph.memory.importance import ImportanceRule
from trajllm_graph.settings import PLUGIN

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

    from trajllm_graph.planners.protocol import PlanFunction, Planner
    from trajllm_graph.today import Today

EXTENSIBLE_NODES = ("draft", "respond_to_events", "plan_together", "choose_activity", "agent_day")
OUR_NAMES = (
    *EXTENSIBLE_NODES,
    *("recall_memories", "physical_destination", "llm_destination", "choose_mode", "travel_and_stay"),
    *("summarize_memory", "prune_memory", "commit", "meet_agent", "create_population", "simulate_day"),
    *("agents", "stays", "trips"),
)
SEAMS = ("planner", "destinations", "importance", "embeddings", "nodes")
# The seams that a fork may change, each with the values that take a plugin out.
CHANGEABLE_IN_A_FORK: dict[str, list[Any]] = {
    "planner": ["survey"],
    "destinations": ["physical", "paper"],
    "nodes": [[], ()],
}
_NAMED_IN_SETTINGS = ("planner", "destinations", "embeddings")
_KINDS = {  # what each part is, and the methods that show it
    "planner": ("a function or a tg.Planner object", "__call__", "ever_reconsiders"),
    "destinations": ("a function", "__call__"),
    "importance": ("a function", "__call__"),
    "embeddings": ("a LangChain Embeddings object", "embed_documents"),
}

Weigh = Callable[[pd.DataFrame, "Today"], ArrayLike]


@dataclass(frozen=True)
class Node:
    """An extra node in the day's graph: a function of a table and `today`.

    Args:
        function: Called as `function(table, today)`.
        after: The node that it follows. After `draft`, `respond_to_events` or `plan_together` it is given the table
            of plans, and after `choose_activity` the choices just made; it returns that table, changed. After
            `agent_day` it is given the day's stays, and may return any table, which is saved with the day.
        name: Its name in Studio, in traces and for `run.read`. By default, the function's.

    Example:
        >>> def count_outings(stays, today):
        ...     return stays[stays.category != "home"].groupby("agent_id").size().reset_index(name="outings")
        >>>
        >>>
        >>> run = tg.simulate(agents=20, days=2, nodes=[tg.Node(count_outings, after="agent_day")])
        >>> outings = run.read("count_outings")
    """

    function: Callable[[pd.DataFrame, "Today"], pd.DataFrame | None]
    after: str
    name: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.name or getattr(self.function, "__name__", ""))
        if self.after not in EXTENSIBLE_NODES:
            raise unknown("node to follow", self.after, EXTENSIBLE_NODES)
        if self.name in OUR_NAMES:
            raise InputError(f"A node cannot be named {self.name!r}, as one of the simulator's nodes or tables is.")
        if not callable(self.function) or not (self.name.isidentifier() and self.name[0] != "_"):
            raise InputError('A node needs a function and a name, as in tg.Node(function, "draft", name="my_node").')


@dataclass(frozen=True)
class Plugins:
    """What a user has plugged in. None leaves the part that the settings name."""

    planner: "Planner | PlanFunction | None" = None
    destinations: Weigh | None = None
    importance: ImportanceRule | None = None
    embeddings: "Embeddings | None" = None
    nodes: tuple[Node, ...] = ()
    module: "_Source | None" = field(default=None, compare=False)  # where some of them came from

    @classmethod
    def given(cls, options: Mapping[str, Any]) -> tuple["Plugins", dict[str, Any]]:
        """The plugins among a user's options, and the other options. `plugin` names a module that defines some."""
        names = {
            name: value for name, value in options.items() if name in _NAMED_IN_SETTINGS and isinstance(value, str)
        }
        parts = {name: options[name] for name in SEAMS if options.get(name) and name not in names}
        source = _Source.find(options["plugin"]) if options.get("plugin") else None
        if both := source and sorted(_defined_in(source).keys() & {*parts, *names}):
            raise InputError(f"{source.path.name} defines `{both[0]}`, which is also given as an option. Keep one.")
        plugins = _assemble(source, parts)
        if unplugged := [name for name, value in names.items() if value.strip().lower() == PLUGIN]:
            raise InputError(f"To plug in your own {unplugged[0]}, give --plugin with the module that defines it.")
        rest = {name: value for name, value in options.items() if name not in (*SEAMS, "plugin")}
        return plugins, rest | names

    @property
    def settings(self) -> dict[str, str]:
        """The settings that say which parts are plugged in."""
        return {name: PLUGIN for name in _NAMED_IN_SETTINGS if getattr(self, name) is not None}

    def after(self, name: str) -> list[Node]:
        return [node for node in self.nodes if node.after == name]

    def record(self) -> dict[str, Any]:
        """For run.json: each part's name, and a hash of its source and parameters."""
        record: dict[str, Any] = {seam: _identity(part) for seam in _KINDS if (part := getattr(self, seam)) is not None}
        if self.nodes:
            record["nodes"] = [
                _identity(node.function) | {"name": node.name, "after": node.after} for node in self.nodes
            ]
        if record and self.module:
            record["module"] = {"name": self.module.path.name, "sha256": hashlib.sha256(self.module.code).hexdigest()}
        return record

    def over(self, others: "Plugins") -> "Plugins":
        """These plugins, and `others` for the seams that these leave empty."""
        kept = {seam: getattr(others, seam) for seam in SEAMS if not getattr(self, seam)}
        return replace(self, **kept, module=self.module or others.module)

    def without(self, seams: Collection[str]) -> "Plugins":
        return replace(self, **{seam: getattr(NO_PLUGINS, seam) for seam in seams})

    def check_same(
        self, recorded: Mapping[str, Any], may_differ: Collection[str] = (), may_lack: Collection[str] = ()
    ) -> None:
        """Refuse to go on with a run with other plugins than it began with."""
        record = self.record()
        whole_module = {"module"} & record.keys() & recorded.keys() if not may_differ else ()
        for seam in (*SEAMS, *whole_module):
            was, now = recorded.get(seam), record.get(seam)
            if was and not now and seam not in may_lack:
                raise InputError(
                    f"This run has its own {seam} ({_names(was)}), and nothing is ever imported from a run. "
                    f"Give it again: --plugin MODULE, or {seam}=... in Python."
                )
            if now and was != now and seam not in may_differ:
                differs = f"is not as it was when the run began ({_names(was)})" if was else "is new to this run"
                remedy = "fork the run" if seam in (*CHANGEABLE_IN_A_FORK, "module") else "start a new run"
                raise InputError(f"The code given for `{seam}` {differs}. To go on with this code, {remedy}.")

    def can_be_sent(self) -> bool:
        """Whether they can be copied to another process."""
        with suppress(Exception):  # pickling fails with many kinds of error
            return bool(cloudpickle.dumps(self))
        return False

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker runs the module's source itself, so what the module defines need not be picklable."""
        defined = _assemble(self.module, {})
        others = {seam: part for seam in SEAMS if (part := getattr(self, seam)) != getattr(defined, seam)}
        return _assemble, (self.module, others)


NO_PLUGINS = Plugins()


@dataclass(frozen=True)
class _Source:
    """A plugin module's text."""

    path: Path
    code: bytes
    package: str = ""  # of an installed module, for its relative imports

    @classmethod
    def find(cls, module: PathLike) -> "_Source":
        """A .py file, or the name of a module that is in the current folder or is installed."""
        path = next(filter(Path.is_file, (user_path(module), user_path(f"{module}.py"))), None)
        if path:
            return cls(path.resolve(), path.read_bytes())
        with suppress(ImportError, ValueError):
            if (spec := importlib.util.find_spec(str(module))) and spec.origin and spec.has_location:
                return cls(Path(spec.origin), Path(spec.origin).read_bytes(), spec.parent or "")
        raise InputError(f"No plugin {module}: give a .py file, or the name of an installed module.")


@lru_cache(maxsize=8)
def _defined_in(source: _Source) -> dict[str, Any]:
    """Run the module, which may import the files beside it, and return the seams that it defines."""
    module = ModuleType(f"trajllm_plugin_{hashlib.sha256(source.code).hexdigest()[:12]}")
    module.__file__, module.__package__, sys.modules[module.__name__] = str(source.path), source.package, module
    if not source.package and str(source.path.parent) not in sys.path:
        sys.path.append(str(source.path.parent))
    exec(compile(source.code, source.path, "exec"), vars(module))
    cloudpickle.register_pickle_by_value(module)  # no other process can import it by this name
    if not (defined := {name: part for name, part in vars(module).items() if name in SEAMS}):
        raise InputError(f"{source.path.name} defines none of: {', '.join(SEAMS)}.")
    return defined


def _assemble(source: _Source | None, parts: Mapping[str, Any]) -> Plugins:
    parts = {**(_defined_in(source) if source else {}), **parts}
    nodes = parts.get("nodes", ())
    parts["nodes"] = nodes = tuple(nodes) if isinstance(nodes, Sequence) else (nodes,)
    if not all(isinstance(node, Node) for node in nodes):
        raise InputError('`nodes` should be a list such as [tg.Node(function, after="draft")].')
    if len({node.name for node in nodes}) < len(nodes):
        raise InputError("Two nodes have the same name. Give one of them another, with tg.Node(..., name=...).")
    for seam, (kind, *methods) in _KINDS.items():
        part = parts.get(seam)
        if part is not None and (isinstance(part, type) or not any(hasattr(part, method) for method in methods)):
            raise InputError(f"`{seam}` should be {kind}, not {part!r}.")
    return Plugins(**parts, module=source)


def _identity(part: Any) -> dict[str, str]:
    """A library's class is known by its name and model alone, so that an upgrade does not strand a run."""
    code = part.func if isinstance(part, partial) else part
    code = code if inspect.isroutine(code) else type(code)
    identity = {"name": code.__name__}
    if hasattr(part, "embed_documents"):
        model = model_name(part)
        return identity if model is None else identity | {"model": model}
    text = repr(_parameters(part))
    with suppress(OSError, TypeError):  # typed at a prompt, for instance
        text += inspect.cleandoc("\n" + inspect.getsource(code))
    return identity | {"sha256": hashlib.sha256(text.encode()).hexdigest()}


def _parameters(part: Any) -> list[tuple[str, Any]]:
    """The numbers and texts among a partial's arguments, an object's fields, or the variables that a function uses."""
    values: Mapping[Any, Any]
    if isinstance(part, partial):
        values = dict(enumerate(part.args)) | part.keywords | dict(_parameters(part.func))
    elif inspect.isfunction(part):
        variables = inspect.getclosurevars(part)
        values = dict(enumerate(part.__defaults__ or ())) | dict(variables.globals) | dict(variables.nonlocals)
    else:
        values = getattr(getattr(part, "__self__", part), "__dict__", {})
    return sorted((str(name), value) for name, value in values.items() if isinstance(value, str | int | float))


def _names(record: Any) -> str:
    return ", ".join(str(each.get("name")) for each in (record if isinstance(record, list) else [record]))
