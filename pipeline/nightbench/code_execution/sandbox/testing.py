"""Whether a program passes. No expected value or comparison is ever in the solution's sandbox."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from nightbench.code_execution.sandbox import cases, drivers, python_tests
from nightbench.code_execution.sandbox.comparison import same_value, same_words, shown_values
from nightbench.code_execution.sandbox.isolation import Isolation, Job, UnavailableSandboxError
from nightbench.code_execution.sandbox.languages import LANGUAGES, Language, Program
from nightbench.suite.sandbox import Sandbox

# By language and statements. Every model, sample and translation of a problem shares them.
_expected_values: dict[tuple[Language, str], list[Any]] = {}


class Runner:
    def __init__(self, limits: Sandbox, hidden: Sequence[str] = ()) -> None:
        self.isolation = Isolation(limits, hidden)

    def lack(self, language: str) -> str | None:
        """Why programs in this language cannot run here."""
        toolchain = LANGUAGES[language]
        try:
            if language == "python":
                works = self.passes(Program(language, ""))
            else:
                works = self._values(toolchain, toolchain.head, f"{drivers.SHOW}(2);") == [[2]]
        except UnavailableSandboxError as error:
            return str(error)
        if works:
            return None
        return (
            f"The sandbox cannot run {language}. Install {toolchain.needs} under /usr on the "
            "workers, or raise the limits in the suite's `sandbox`."
        )

    def passes(self, program: Program) -> bool:
        language = LANGUAGES[program.language]
        if program.stdout is not None:
            printed = self._output(language, program.source, program.stdin)
            return printed is not None and same_words(printed, program.stdout)
        if program.language == "python":
            limits = self.isolation.limits
            longer = limits.model_copy(update={"seconds": limits.seconds * program.slowness})
            return replace(self.isolation, limits=longer).both_succeed(
                python_tests.solution_job(program), python_tests.checker_job(program)
            )
        divided = cases.divide(program.tests)
        if divided is None:
            return False
        returned = self._values(language, program.source, divided.calls)
        if not returned:
            return False
        return same_value(returned, self._expected(language, divided.expected), language.loose)

    def _expected(self, language: Language, statements: str) -> list[Any] | None:
        """The language reads its own literals, in a program that has no solution in it."""
        key = (language, statements)
        if key not in _expected_values:
            values = self._values(language, language.head, statements)
            if values is None:
                return None
            _expected_values[key] = values
        return _expected_values[key]

    def _values(self, language: Language, source: str, statements: str) -> list[Any] | None:
        driver = language.driver.replace(drivers.STATEMENTS, statements)
        printed = self._output(language, f"{source}\n{driver}")
        return None if printed is None else shown_values(printed)

    def _output(self, language: Language, source: str, stdin: str = "") -> str | None:
        files = {language.file: source, "stdin": stdin}
        run = f"{language.run} <stdin 2>/dev/null"
        return self.isolation.output(Job(files, run, language.build))
