"""A Chinese support bot that hands over to a person: python examples/support_bot.py TICKET CUSTOMER

Run it again with another ticket of the same customer, and it knows what the first one left open.
It needs OPENAI_API_KEY, OPENAI_MODEL and, for another compatible server, OPENAI_BASE_URL.
"""

import os
import sys
import threading

from openai import OpenAI

from recapper import Memory

ticket, customer = sys.argv[1:]
client, model = OpenAI(), os.environ["OPENAI_MODEL"]
needs_person = threading.Event()


def on_signal(signal):
    if signal.urgent and signal.severity >= 0.7:
        needs_person.set()


memory = Memory(
    "support.db", budget=4000, preset="support", model=f"openai:{model}", background=True, on_signal=on_signal
)
chat = memory.conversation(ticket, user=customer)
chat.add({"role": "system", "content": "你是网店客服。回答要简短，查不到的事不要编。"})

for line in filter(str.strip, sys.stdin):
    chat.add({"role": "user", "content": line.strip()})
    if not needs_person.is_set():
        context = chat.context()
        reply = client.chat.completions.create(model=model, messages=context.messages)
        chat.report_usage(context, reply.usage)
        chat.add(reply.choices[0].message)
        print(f"客服：{reply.choices[0].message.content}")
    if needs_person.is_set():  # the model may have heard something while the reply was being written
        break

memory.wait()
if needs_person.is_set():
    print(f"客服：正在为您转接人工客服。\n[转人工] {chat.handover().text}")
elif len(chat.history()) > 1:
    print(f"[结单] {chat.close_ticket().text}")
