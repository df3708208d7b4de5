"""`show_config`, which prints what this build runs on."""

from __future__ import annotations

from . import _core


def show_config() -> None:
    """Print the version, the instruction sets in use and available, and the thread count.

    Examples
    --------
    >>> import fastbayes as fb
    >>> fb.show_config()  # doctest: +ELLIPSIS
    fastbayes ...
    instruction set: ...
    threads: ...
    """
    config = _core.config()
    print(f"fastbayes {config['version']}")
    print(f"instruction set: {config['isa']} (available: {', '.join(config['available_isas'])})")
    print(
        f"threads: {config['threads']} ({'OpenMP' if config['openmp'] else 'built without OpenMP'})"
    )
