import asyncio
import contextvars
import subprocess
import sys
import threading

import pytest

from recapper.errors import BadReplyError, ModelError, SettingsError
from recapper.flow import arun, run, together
from recapper.models import Meter, Model
from recapper.testing import ScriptedModel

HELLO = [{"role": "user", "content": "Hello"}]


def plain(function):
    return function


def awaiting(function):
    async def model(messages):
        await asyncio.sleep(0)
        return function(messages)

    return model


def flow(model):
    return model.complete(HELLO, max_tokens=10, meter=Meter())


either_kind = pytest.mark.parametrize("kind", [plain, awaiting])


@either_kind
def test_a_function_gets_the_messages_and_the_callers_context(kind, ask):
    user = contextvars.ContextVar("user")
    user.set("zhang")
    assert ask(Model(kind(lambda messages: f"{messages[0]['content']} {user.get()}")), HELLO) == "Hello zhang"


@either_kind
def test_the_sync_driver_works_inside_a_running_loop(kind):
    async def notebook():
        return run(flow(Model(kind(ScriptedModel("Done.")))))

    assert asyncio.run(notebook()) == "Done."


@either_kind
@pytest.mark.parametrize(
    "raised", [KeyError("Hello"), StopIteration(), SystemExit(), asyncio.CancelledError(), TimeoutError()]
)
def test_whatever_a_function_raises_is_a_model_error(kind, raised, ask):
    with pytest.raises(ModelError) as caught:
        ask(Model(kind(ScriptedModel(raised)), retries=0))
    assert "Hello" not in str(caught.value)


def test_an_interrupt_still_stops_the_program():
    with pytest.raises(KeyboardInterrupt):
        run(flow(Model(ScriptedModel(KeyboardInterrupt()))))


def test_a_function_must_return_a_string(ask):
    with pytest.raises(BadReplyError, match="not NoneType"):
        ask(Model(lambda messages: None))


def test_an_async_function_that_hangs_is_cancelled(ask):
    cancelled = threading.Event()

    async def hang(messages):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    with pytest.raises(ModelError, match="timed out"):
        ask(Model(hang, timeout=0.2))
    assert cancelled.wait(5)


def test_cancelling_the_caller_cancels_the_call():
    async def main():
        started, stopped = asyncio.Event(), asyncio.Event()

        async def hang(messages):
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                stopped.set()

        task = asyncio.create_task(arun(flow(Model(hang))))
        await started.wait()
        task.cancel()
        await asyncio.wait_for(stopped.wait(), 5)
        return task.cancelled()

    assert asyncio.run(main())


def test_a_hung_function_lets_the_program_exit_and_no_heavy_library_is_loaded():
    program = """
import asyncio, sys, threading
from recapper.errors import ModelError
from recapper.flow import arun, run
from recapper.models import Meter, Model

model = Model(lambda messages: threading.Event().wait(), timeout=0.05)
Model("openai:test")
for drive in (run, lambda flow: asyncio.run(arun(flow))):
    try:
        drive(model.complete([{"role": "user", "content": "Hello"}], max_tokens=10, meter=Meter()))
    except ModelError as error:
        print("timed out" in str(error))
print(sorted({"openai", "anthropic", "pydantic", "numpy", "genai_prices", "langchain_core"} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60, check=True)
    assert (done.stdout.split(), done.stderr) == (["True", "True", "[]"], "")


def test_calls_side_by_side_share_a_script_and_a_meter(drive, meter):
    script = ScriptedModel("first", lambda messages: "later")
    model = Model(script)
    replies = drive(together(model.complete(HELLO, max_tokens=10, meter=meter) for _ in range(40)))
    assert sorted(replies) == ["first"] + ["later"] * 39
    assert script.prompts == [HELLO] * 40
    assert (meter.calls, meter.cost) == (40, None)


@pytest.mark.parametrize("replies", [(), (["a", "b"],)])
def test_a_script_takes_its_replies_as_arguments(replies):
    with pytest.raises(SettingsError, match="as an argument"):
        ScriptedModel(*replies)
