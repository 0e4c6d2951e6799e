"""Models behind an OpenAI-compatible server. docs/guides/servers.md describes the behaviour."""

from nightbench.inference.backends.server.logprobs import gives_logprobs
from nightbench.inference.backends.server.scheduler import Server
from nightbench.inference.backends.server.state import ServerState

__all__ = ["Server", "ServerState", "gives_logprobs"]
