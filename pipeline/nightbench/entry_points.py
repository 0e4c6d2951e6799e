"""What other installed packages add: scenarios, metrics and backends."""

from functools import cache
from hashlib import sha256
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, get_args

from nightbench.errors import InputError, describe

Kind = Literal["scenarios", "metrics", "backends"]


@cache
def offered(kind: Kind) -> dict[str, EntryPoint]:
    return {each.name: each for each in _everything().select(group=f"nightbench.{kind}")}


def load(point: EntryPoint, expected: Any) -> Any:
    try:
        found = point.load()
    except Exception as error:
        raise faulty(point, f"did not load ({describe(error, 300)})") from None
    if not isinstance(found, expected):
        raise faulty(point, f"is not a {expected.__name__}")
    return found


def faulty(point: EntryPoint, fault: str) -> InputError:
    package = point.dist.name if point.dist else "its package"
    return InputError(
        f"{point.value}, in the entry points {point.group}, {fault}. Mend or uninstall {package}."
    )


def versions() -> dict[str, str]:
    """Each one's version, with a checksum of its module, since that may be edited in place."""
    found = {}
    for point in (each for kind in get_args(Kind) for each in offered(kind).values()):
        try:
            module = Path(getattr(find_spec(point.module), "origin", "") or "")
        except ImportError:
            continue  # Loading it will say so.
        source = module.read_bytes() if module.is_file() else b""
        version = point.dist.version if point.dist else ""
        found[point.module] = f"{version} ({sha256(source).hexdigest()[:12]})"
    return found


_everything = cache(entry_points)
