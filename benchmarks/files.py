"""The CPU time that reading a large ChatGPT export takes."""

import json
import time
from pathlib import Path

from recapper.formats.files import read_conversations, read_text

SAMPLE = Path(__file__).parent.parent / "tests" / "formats" / "saved" / "chatgpt.json"


def main() -> None:
    conversation = json.dumps(json.loads(read_text(SAMPLE))[0])
    print("| Export | Conversations | Messages | Reading |\n" + "|---" * 4 + "|")
    for megabytes in (10, 100):
        text = f"[{','.join([conversation] * (megabytes * 10**6 // len(conversation)))}]"
        started = time.process_time()
        found = read_conversations(text)
        messages = sum(len(saved.read().messages) for saved in found)
        print(f"| {megabytes} MB | {len(found):,} | {messages:,} | {time.process_time() - started:.1f} s |")


if __name__ == "__main__":
    main()
