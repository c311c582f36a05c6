"""Real coding agents through the proxy, on loopback: python benchmarks/clients.py --folder DIR

It installs mini-swe-agent and Codex CLI in the folder, unless they are there. Each then works through a scripted task.
The upstream stands in for a provider: it refuses a request that is over the budget or breaks a rule of its API. In one
step it also asks for an original, which the client must never see. The exit status is 1 if any run goes wrong.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from starlette.responses import JSONResponse

from recapper.text.tokens import counting_function

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.proxying import KEY, Provider, Received, running, saying, serve_command
from support.replies import Thought, ToolCall
from support.strict import faults, size

MINI, CODEX = "mini-swe-agent==2.4.6", "@openai/codex@0.177.4"
TASK = "Find out why the ledger of the Quillhaven branch does not balance."
LOOKUP = ToolCall("lookup", "memory_search", {"query": "CHECKSUM3"})
count = counting_function("o200k_base")

CODEX_SETTINGS = """\
model = "scripted"
model_provider = "recapper"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false

[model_providers.recapper]
name = "recapper"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
"""


class Client(NamedTuple):
    name: str
    command: Callable[[Path, Path, str], list[Any]]  # given the clients' folder, a home folder and the proxy's address
    step: Callable[[str, str], list[Any]]  # the reply that runs a shell command, given an id and the command
    ending: list[Any]


def mini(*options: str) -> Callable[[Path, Path, str], list[Any]]:
    def command(folder: Path, home: Path, url: str) -> list[Any]:
        address = url if "anthropic/scripted" in options else f"{url}/v1"
        unattended = ["--yolo", "--exit-immediately", "--cost-limit", "0", "--output", home / "run.json"]
        return [
            folder / "venv/bin/mini",
            *options,
            "-c",
            f"model.model_kwargs.api_base={address}",
            *unattended,
            "-t",
            TASK,
        ]

    return command


def codex(folder: Path, home: Path, url: str) -> list[Any]:
    (home / "config.toml").write_text(CODEX_SETTINGS.format(url=url))
    return [folder / "node_modules/.bin/codex", "exec", "--skip-git-repo-check", "--sandbox", "read-only", TASK]


def as_call(id: str, command: str) -> list[Any]:
    return ["I will read the next part.", ToolCall(id, "bash", {"command": command})]


def as_text(id: str, command: str) -> list[Any]:
    return [f"THOUGHT: I will read the next part.\n\n```mswea_bash_command\n{command}\n```"]


def as_items(id: str, command: str) -> list[Any]:
    return [Thought(id), ToolCall(id, "exec_command", {"cmd": command, "login": False})]


SUBMIT = ("end", "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
CLIENTS = [
    Client(
        "mini-swe-agent, Chat Completions", mini("-m", "openai/scripted", "-c", "mini.yaml"), as_call, as_call(*SUBMIT)
    ),
    Client(
        "mini-swe-agent, Anthropic Messages",
        mini("-m", "anthropic/scripted", "-c", "mini.yaml"),
        as_call,
        as_call(*SUBMIT),
    ),
    Client(
        "mini-swe-agent, output as user turns",
        mini("-m", "openai/scripted", "--model-class", "litellm_textbased", "-c", "mini_textbased.yaml"),
        as_text,
        as_text(*SUBMIT),
    ),
    Client("Codex CLI, Responses", codex, as_items, ["The ledger balances now."]),
]


@dataclass
class Script:
    """The upstream's part. It keeps what it accepted, apart from the lookup's own round."""

    client: Client
    steps: int
    budget: int
    accepted: list[Received] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    lookup: str | None = None  # its result, once it has been asked for

    def __call__(self, request: Received) -> Any:
        if request.method != "POST" or not request.target.startswith("/v1/"):
            self.problems += [f"The client asked for {request.target}."] * (not request.target.startswith("/v1/"))
            return JSONResponse({"error": {"message": "Not found."}}, 404)
        self.sizes.append(tokens := tokens_in(request))
        if broken := faults(request.messages) + [f"{tokens} tokens"] * (tokens > self.budget):
            self.problems += broken
            return JSONResponse({"error": {"message": "; ".join(broken)}}, 400)
        if self.lookup == "":
            self.lookup = json.dumps(request.messages[-1])
        else:
            self.accepted.append(request)
        number = len(self.accepted)
        if number == self.steps and self.lookup is None:
            self.lookup = ""
            return saying(LOOKUP, tokens=tokens)(request)
        parts = (
            self.client.step(f"call_{number}", f"cat part{number}.txt") if number <= self.steps else self.client.ending
        )
        return saying(*parts, tokens=tokens)(request)


def tokens_in(request: Received) -> int:
    prompt = request.body.get("instructions") or request.body.get("system") or ""
    tools = json.dumps(request.body.get("tools", []), separators=(",", ":"))
    return size([{"role": "system", "content": prompt}, *request.messages], count) + count(tools)


def unmarked(fields: dict[str, Any]) -> dict[str, Any]:
    """A client moves its cache mark, and writes a text as a list of one block only while that has the mark."""
    match fields.get("content"):
        case [{"type": "text", "text": text}]:
            fields["content"] = text
    return {name: value for name, value in fields.items() if name != "cache_control"}


def prompt_of(request: Received) -> list[Any]:
    """What a provider's cache compares."""
    body = json.loads(request.raw, object_hook=unmarked)
    return [body.get(name) for name in ("tools", "instructions", "system")] + (body.get("input") or body["messages"])


def write_parts(home: Path, steps: int) -> None:
    for part in range(1, steps + 1):
        lines = (f"Entry {part}.{n}: the courier was paid {part * n + 17} euros for route {n}." for n in range(40))
        (home / f"part{part}.txt").write_text("\n".join([*lines, f"The CHECKSUM{part} is heron{part}.\n"]))


def environment(home: Path, upstream: str) -> dict[str, str]:
    """It holds no real key. Anything that is not for loopback is sent to the upstream, which refuses and reports it."""
    return {
        "PATH": os.environ["PATH"],
        **dict.fromkeys(("HOME", "CODEX_HOME", "MSWEA_GLOBAL_CONFIG_DIR"), str(home)),
        **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), KEY),
        **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"), upstream),
        "NO_PROXY": "127.0.0.1",
        "DO_NOT_TRACK": "1",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
        "MSWEA_CONFIGURED": "true",
        "MSWEA_COST_TRACKING": "ignore_errors",
        "MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT": "1",
    }


def run(client: Client, args: argparse.Namespace) -> list[str]:
    """Print the client's row, and return what went wrong."""
    provider, script = Provider(), Script(client, args.steps, args.budget)
    provider.script(script)
    with tempfile.TemporaryDirectory(dir=args.folder) as folder, running(provider) as upstream:
        write_parts(home := Path(folder), args.steps)
        options = ["--upstream", upstream, "--store", home / "store.db", "--budget", args.budget, "--memory-tools"]
        with serve_command(*options, "--preset", "agent") as (_, proxy):
            done = subprocess.run(
                client.command(args.folder, home, proxy.url),
                cwd=home,
                env=environment(home, upstream),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=600,
            )
            compactions, unfitted, before, after = (
                proxy.metric(f"{name}_total") for name in ("compactions", "unfitted", "tokens_before", "tokens_after")
            )
    prompts, output = list(map(prompt_of, script.accepted)), done.stdout + done.stderr
    breaks = sum(new[: len(old)] != old for old, new in pairwise(prompts))
    with_task = sum(TASK in request.raw.decode() for request in script.accepted)
    results = sum(f"heron{n}." in request.raw.decode() for n, request in enumerate(script.accepted))
    found = "heron3" in (script.lookup or "") and LOOKUP.name not in output
    cells = [
        results,
        f"{max(script.sizes, default=0):,}",
        f"{after / max(before, 1):.0%}",
        f"{compactions:.0f}",
        breaks,
    ]
    cells += [f"{with_task} of {len(prompts)}", "yes" if found else "no"]
    print(f"| {client.name} | {' | '.join(map(str, cells))} |", flush=True)
    checks = {
        f"It did not finish: {output[-1500:]}": done.returncode == 0 and len(prompts) == args.steps + 1,
        "A step's result did not reach the model.": results == args.steps,
        "A request went through unfitted.": not unfitted,
        "The cache was broken between compactions.": breaks <= compactions,
        "A request lacked the task.": with_task == len(prompts),
        "The lookup failed, or the client saw it.": found,
    }
    problems = [*dict.fromkeys(script.problems), *(problem for problem, passed in checks.items() if not passed)]
    return [f"{client.name}: {problem}" for problem in problems]


def install(folder: Path) -> None:
    call = partial(subprocess.run, check=True, stdout=sys.stderr)
    if not (folder / "venv/bin/mini").exists():
        call([sys.executable, "-m", "venv", folder / "venv"])
        call([folder / "venv/bin/pip", "install", "--quiet", MINI])
    if not (folder / "node_modules/.bin/codex").exists():
        call(["npm", "install", "--prefix", folder, "--no-audit", "--no-fund", "--no-update-notifier", CODEX])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--folder", type=lambda path: Path(path).absolute(), required=True, help="for the clients")
    parser.add_argument("--only", default="", help="a part of the name of the clients to run")
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--budget", type=int, default=20_000)
    args = parser.parse_args()
    install(args.folder)
    print("| Client | Steps | Largest request | Tokens sent | Compactions | Cache breaks | Has the task | Lookup |")
    print("|---" + "|--:" * 7 + "|")
    problems = [problem for client in CLIENTS if args.only in client.name for problem in run(client, args)]
    sys.exit("\n".join(problems) or 0)


if __name__ == "__main__":
    main()
