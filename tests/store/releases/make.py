"""Keeps a store and an archive of the present format, which every later release must read.

Run it once for each new format: python tests/store/releases/make.py
"""

import gzip
import sys
import tempfile
from pathlib import Path

from recapper import Memory
from recapper.store.versions import FORMAT

HERE = Path(__file__).parent
sys.path.append(str(HERE.parents[1]))

if __name__ == "__main__":
    from support.stores import embedder, model, populate

    with tempfile.TemporaryDirectory() as folder:
        with Memory(store := Path(folder, "store.db"), budget=600, model=model, embedder=embedder) as memory:
            populate(memory)
            memory.conversation("task").search("parser")  # for the vectors
            archive = "".join(memory.export())
        (HERE / f"{FORMAT}.db.gz").write_bytes(gzip.compress(store.read_bytes(), mtime=0))
        (HERE / f"{FORMAT}.jsonl").write_text(archive, encoding="utf-8")
