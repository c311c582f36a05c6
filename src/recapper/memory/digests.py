"""A model's digest in place of the preview of an oversized tool result."""

from dataclasses import replace

from recapper.flow import Flow, together
from recapper.formats import read
from recapper.messages import Entry, Message
from recapper.notes.summaries.model import MapReduce
from recapper.notes.summaries.prompts import digest_prompts
from recapper.notes.writer import Writer
from recapper.store.desk import Desk
from recapper.text.clip import abridge
from recapper.text.credentials import redact
from recapper.text.language import label
from recapper.view.layout import Layout
from recapper.view.remedies import Remedies

_SMALLEST, _LARGEST, _NOTICE = 60, 1500, 30  # tokens


def with_digests(writer: Writer, desk: Desk, remedies: Remedies, layout: Layout) -> Flow[Layout]:
    """A digest is used only if it passes its check, and takes no more room than the preview."""
    scene = remedies.scene
    asked = abridge(redact("\n".join(scene.at[position].reading.text for position in remedies.request)), 1000)
    prompts = digest_prompts(writer, asked.strip() or label(writer.language, "nothing"))

    def digested(entry: Entry) -> Flow[dict[str, Message]]:
        cap, key, digests = remedies.caps[entry.position], str(entry.position), dict[str, str]()
        preview = remedies.ruler.message(read(layout.previews[key]))
        tokens = min(cap, preview, _LARGEST) - _NOTICE
        for result in entry.reading.results:
            if writer.count(result.text) > cap and tokens >= _SMALLEST:
                written = yield from MapReduce(writer, desk, prompts).summarise([redact(result.text)], tokens)
                digests |= {result.id: written.text} if written.writer == "model" else {}
        message = remedies.shortener.previewed(entry, cap, digests)
        smaller = remedies.ruler.message(read(message)) <= preview
        return {key: message} if digests and smaller else {}

    due = [scene.at[position] for position in remedies.caps if str(position) in layout.previews]
    found = yield from together(digested(entry) for entry in due if entry.reading.results)
    return replace(layout, previews=layout.previews | {key: message for each in found for key, message in each.items()})
