"""A Griffe extension, which shows each parameter as its docstring describes it.

Griffe's own reading of a NumPy docstring states things that are false. It takes the first of
`{"a", "b"}, optional` for the default, and it gives every name in `a, b, c` the type and default
of the first.
"""

import re

import griffe

# An entry starts with its names, and perhaps a type: "a, b : int, optional".
ENTRY = re.compile(r"^([*\w]+(?:, [*\w]+)*)(?: : (.+))?$", re.M)


class ParametersAsWritten(griffe.Extension):
    def on_object(self, *, obj: griffe.Object, **_: object) -> None:
        if obj.docstring is None:
            return
        entries = ENTRY.findall(obj.docstring.value.partition("Parameters\n----------\n")[2])
        for section in obj.docstring.parsed:
            if isinstance(section, griffe.DocstringSectionParameters):
                section.value = _as_written(section.value, entries)


def _as_written(
    parsed: list[griffe.DocstringParameter], entries: list[tuple[str, str]]
) -> list[griffe.DocstringParameter]:
    """Returns one parameter for each entry. The entries may run on into later sections."""
    descriptions = {parameter.name: parameter.description for parameter in parsed}
    return [
        griffe.DocstringParameter(names, annotation=kind or None, description=description)
        for names, kind in entries
        if (description := descriptions.pop(names.split(", ")[0], None)) is not None
    ]
