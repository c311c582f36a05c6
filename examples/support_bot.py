"""A Chinese support bot that hands over to a person: python examples/support_bot.py TICKET CUSTOMER

It needs OPENAI_API_KEY, OPENAI_MODEL and, for another compatible server, OPENAI_BASE_URL.
"""

import os
import sys

from openai import OpenAI

from recapper import Memory

ticket, customer = sys.argv[1:]
client, model = OpenAI(), os.environ["OPENAI_MODEL"]
memory = Memory("support.db", budget=4000, preset="support", model=f"openai:{model}", background=True)
chat = memory.conversation(ticket, user=customer)
chat.add({"role": "system", "content": "你是网店客服。回答要简短，查不到的事不要编。"})

for line in filter(str.strip, sys.stdin):
    chat.add({"role": "user", "content": line.strip()})
    if urgent := [s for s in chat.signals() if s.urgent and not s.resolved and s.severity >= 0.7]:
        print("客服：正在为您转接人工客服。")
        print(f"[转人工] {urgent[-1].kind}：{urgent[-1].quote}\n{chat.compact().report.memory}")
        chat.resolve()
        break
    context = chat.context()
    reply = client.chat.completions.create(model=model, messages=context.messages)
    chat.report_usage(context, reply.usage)
    chat.add(reply.choices[0].message)
    print(f"客服：{reply.choices[0].message.content}")
