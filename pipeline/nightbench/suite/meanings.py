"""What each key means: the text under its declaration, for the manual and for editors."""

import ast
import inspect
from itertools import pairwise

from nightbench.suite.section import Section


def meanings(section: type[Section]) -> dict[str, str]:
    """Of the keys that the class itself declares. An internal one has none.

    Pydantic could read these too, but only by parsing the source at every start.
    """
    (declared,) = ast.parse(inspect.getsource(section)).body
    assert isinstance(declared, ast.ClassDef)
    found = {}
    for statement, following in pairwise(declared.body):
        match statement, following:
            case ast.AnnAssign(target=ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                found[key] = " ".join(text.split())
    return found
