"""The build backend: scikit-build-core, plus a declaration of the licence files in the wheel.

Those files come from the packages that are compiled in, which only CMake finds. By then
scikit-build-core has settled the metadata, so their License-File fields are added afterwards.
The hooks that give metadata ahead of a build are left out, since it would lack those fields.
"""

import base64
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from scikit_build_core import build

_FIRST_VERSION_WITH_LICENCE_FILES = b"Metadata-Version: 2.4"


def _declare_licences(wheel: Path) -> None:
    with ZipFile(wheel) as archive:
        entries = archive.infolist()
        contents = {entry.filename: archive.read(entry) for entry in entries}
    info = "-".join(wheel.name.split("-")[:2]) + ".dist-info"
    licences, metadata, record = (f"{info}/{name}" for name in ("licenses/", "METADATA", "RECORD"))

    held = [name.removeprefix(licences) for name in contents if name.startswith(licences)]
    fields = [f"License-File: {name}\n".encode() for name in sorted(held)]
    version_line, rest = contents[metadata].split(b"\n", 1)
    version_line = max(version_line, _FIRST_VERSION_WITH_LICENCE_FILES)
    undeclared = b"".join(field for field in fields if field not in rest)
    contents[metadata] = version_line + b"\n" + undeclared + rest

    digest = base64.urlsafe_b64encode(hashlib.sha256(contents[metadata]).digest()).rstrip(b"=")
    line = b"%s,sha256=%s,%d" % (metadata.encode(), digest, len(contents[metadata]))
    contents[record] = re.sub(re.escape(metadata.encode()) + rb",\S+", line, contents[record])

    with ZipFile(wheel, "w") as archive:
        for entry in entries:
            archive.writestr(entry, contents[entry.filename])


def _declaring(make_wheel: Callable[..., str]) -> Callable[..., str]:
    def hook(wheel_directory: str, *arguments: Any, **keywords: Any) -> str:
        name = make_wheel(wheel_directory, *arguments, **keywords)
        _declare_licences(Path(wheel_directory, name))
        return name

    return hook


build_wheel = _declaring(build.build_wheel)
build_editable = _declaring(build.build_editable)
build_sdist = build.build_sdist
get_requires_for_build_wheel = build.get_requires_for_build_wheel
get_requires_for_build_editable = build.get_requires_for_build_editable
get_requires_for_build_sdist = build.get_requires_for_build_sdist
