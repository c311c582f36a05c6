"""A coding agent that resumes after a restart: python examples/coding_agent.py "TASK"

It needs OPENAI_API_KEY and OPENAI_MODEL, and it runs the model's shell commands unasked, so use a sandbox.
"""

import json
import os
import subprocess
import sys
import uuid

from openai import OpenAI

from recapper import Memory

task, client = sys.argv[1], OpenAI()
chat = Memory("agent.db", budget=16_000, preset="agent").conversation(uuid.uuid4().hex, user="me")
prompt = f"You are a coding agent. Earlier work on this task:\n{chat.resume(task) or 'None.'}"
chat.add([{"role": "system", "content": prompt}, {"role": "user", "content": task}])
schema = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}
tools = [{"type": "function", "function": {"name": "bash", "parameters": schema}}, *chat.tools()]


def run(name, arguments):
    if name != "bash":
        return chat.run_tool(name, arguments)
    done = subprocess.run(json.loads(arguments)["command"], shell=True, capture_output=True, text=True)
    return f"{done.stdout}{done.stderr}\nExit code: {done.returncode}"


while True:
    messages = chat.context(tools=tools).messages
    reply = client.chat.completions.create(model=os.environ["OPENAI_MODEL"], messages=messages, tools=tools)
    chat.add(message := reply.choices[0].message)
    for call in message.tool_calls or []:
        chat.add({"role": "tool", "tool_call_id": call.id, "content": run(call.function.name, call.function.arguments)})
    if not message.tool_calls:
        print(message.content)
        break
