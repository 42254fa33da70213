"""Writes docs/api.md from the docstrings of the public names: python -m docs.build_api"""

import inspect
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docstring_parser import Docstring, DocstringStyle, parse

import trajllm_graph as tg
from trajllm_graph import studio

PAGE = Path(__file__).with_name("api.md")
HEADING = """# API reference

Everything here is in `trajllm_graph`, imported as `tg`, except `graphs`, which is in `trajllm_graph.studio`. In the
examples, `run` is a week of Tokyo and `pd` is pandas. `python -m docs.build_api` writes this page from the docstrings.
"""


def public() -> Iterator[tuple[str, Any]]:
    """Each public name, with the methods of its class that have parameters or an example in their docstring."""
    for name in tg.__all__:
        yield name, (thing := getattr(tg, name))
        for method, function in inspect.getmembers(thing, inspect.isfunction) if inspect.isclass(thing) else ():
            if not method.startswith("_") and documentation(function).meta:
                yield f"{name}.{method}", function
    yield "graphs", studio.graphs


def documentation(thing: Any) -> Docstring:
    return parse(inspect.getdoc(thing) or "", DocstringStyle.GOOGLE)


def parameters(thing: Any) -> dict[str, inspect.Parameter]:
    """By their names as a docstring has them."""
    listed = [each for each in inspect.signature(thing).parameters.values() if each.name != "self"]
    return {"**" * (each.kind == each.VAR_KEYWORD) + each.name: each for each in listed}


def example(thing: Any) -> str:
    lines = (line for each in documentation(thing).examples for line in (each.description or "").splitlines())
    return textwrap.dedent("\n".join(line.strip()[4:] for line in lines))


def section(name: str, thing: Any) -> str:
    text = documentation(thing)
    parts = [f"{'###' if '.' in name else '##'} {name}", text.short_description, text.long_description]
    if text.params:
        takes = text.params[0].args[0] == "param"
        defaults = {key: each.default for key, each in parameters(thing).items()} if takes else {}
        rows = [f"| {'Parameter' if takes else 'Attribute'} | |", "|---|---|"]
        for each in text.params:
            default = defaults.get(each.arg_name, inspect.Parameter.empty)
            shown = each.arg_name + ("" if default is inspect.Parameter.empty else f"={default!r}".replace("'", '"'))
            rows.append(f"| `{shown}` | {' '.join((each.description or '').split())} |")
        parts.append("\n".join(rows))
    if text.returns:
        parts.append(f"Returns: {text.returns.description}")
    if code := example(thing):
        parts.append(f"```python\n{code}\n```")
    return "\n\n".join(filter(None, parts)) + "\n"


def page() -> str:
    return "\n".join([HEADING, *(section(name, thing) for name, thing in public())])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
