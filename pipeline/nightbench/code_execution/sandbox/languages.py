"""How a program is built and run in each language."""

import re
from dataclasses import dataclass

from nightbench.code_execution.sandbox import drivers

JAVA = "java -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xshare:auto -Xss4m -Xmx${HEAP}m"


@dataclass(frozen=True)
class Program:
    """A solution and one test of it. Only `source` and `stdin` enter the solution's sandbox."""

    language: str
    source: str
    tests: str = ""  # Code that calls the solution.
    functions: tuple[str, ...] = ()  # What Python's tests take from the solution.
    helpers: str = ""  # What they take from the prompt.
    stdin: str = ""
    stdout: str | None = None  # What it must print, in the place of `tests`.
    slowness: int = 1  # By which the limit on time is multiplied.


@dataclass(frozen=True)
class Language:
    file: str
    run: str
    needs: str  # For the remedy.
    driver: str = ""  # Python has none.
    build: str = ""
    end: str = r"\n\}"  # Of a function.
    head: str = ""  # What the driver needs before it, where there is no solution.
    loose: bool = False  # Its tests take 1, "1" and true for equal.

    def to_end_of_function(self, code: str) -> str:
        found = re.search(self.end, "\n" + code)
        return code[: max(0, found.end() - 1)] if found else code


LANGUAGES = {
    "python": Language(
        "main.py", "python3 -s main.py", "python3", end=r"(?=\n(?:class|def|if|print)\b)"
    ),
    "javascript": Language("main.js", "node main.js", "node", drivers.JAVASCRIPT),
    "typescript": Language(
        "main.ts",
        "node main.js",
        "tsc and node",
        drivers.TYPESCRIPT,
        # It reports the types that it lacks for Node's modules, and still writes the program.
        build="tsc --target es2020 --module commonjs --skipLibCheck main.ts; test -f main.js",
        loose=True,
    ),
    "ruby": Language("main.rb", "ruby main.rb", "ruby", drivers.RUBY, end=r"\nend\b"),
    "php": Language("main.php", "php main.php", "php", drivers.PHP, head="<?php", loose=True),
    "perl": Language("main.pl", "perl main.pl", "perl", drivers.PERL, loose=True),
    "swift": Language("main.swift", "./main", "swiftc", drivers.SWIFT, build="swiftc main.swift"),
    "go": Language(
        "main.go",
        "{ ./main 2>&1; }",  # Without an import, it can print only to stderr.
        "go",
        drivers.GO,
        build="GOMAXPROCS=2 go build -o main main.go",
        head='package main\nimport "encoding/json"\nimport "reflect"',
    ),
    "java": Language(
        "Main.java",
        f"{JAVA} Main",
        "a JDK",
        drivers.JAVA,
        build="javac -J-XX:+UseSerialGC -J-XX:TieredStopAtLevel=1 -J-Xmx512m Main.java",
        head="import java.util.*;\nimport java.math.*;",
    ),
    "kotlin": Language(
        "main.kt",
        f"{JAVA} -jar main.jar",
        "kotlinc",
        drivers.KOTLIN,
        build="kotlinc main.kt -include-runtime -d main.jar",
    ),
    "scala": Language(
        "Main.scala",
        "scala -J-XX:+UseSerialGC -J-Xmx${HEAP}m Main",
        "scalac",
        drivers.SCALA,
        build="scalac Main.scala",
        end=r"\n {0,4}\}",
        head="object Main extends App {",
    ),
    "csharp": Language(
        "main.cs",
        "mono main.exe",
        "Mono and its mcs",
        drivers.CSHARP,
        build="mcs main.cs",
        end=r"\n {0,8}\}",
        head="using System;\nusing System.Collections.Generic;\n"
        "namespace Solution { class Program {",
    ),
}
