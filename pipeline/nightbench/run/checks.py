"""What a stage found to hold, or not. These become the `checks` table."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel

from nightbench.items import ALL
from nightbench.messages import say


class Check(BaseModel):
    check_name: str
    success: bool
    severity: Literal["error", "warning"] = "error"
    detail: str | None = None
    scenario: str = ALL
    model: str = ALL

    @property
    def blocks(self) -> bool:
        return not self.success and self.severity == "error"


def warning(name: str, detail: str | None, scenario: str = ALL, model: str = ALL) -> Check:
    """A check that holds where there is no `detail`."""
    return Check(
        check_name=name,
        success=not detail,
        severity="warning",
        detail=detail,
        scenario=scenario,
        model=model,
    )


def warn(checks: Iterable[Check]) -> None:
    """Each text once, with all the scenarios and models that it is about."""
    alike = defaultdict(list)
    for check in checks:
        if not check.success:
            alike[str(check.detail).splitlines()[0]].append(check)
    for text, found in alike.items():
        scenarios = dict.fromkeys(each.scenario for each in found if each.scenario != ALL)
        models = dict.fromkeys(each.model for each in found if each.model != ALL)
        where = " on ".join(", ".join(names) for names in (scenarios, models) if names)
        say(f"warning: {where}: {text}" if where else f"warning: {text}")
