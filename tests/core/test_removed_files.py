"""The block does not list a file as if it were there, once a call has deleted or moved it."""

import pytest

from recapper import Memory
from support.histories import assistant, call, result, user

TRACEBACK = 'Traceback (most recent call last):\n  File "x", line 1\nValueError: bad\nExit code: 1'


def shell(command, output=""):
    return "bash", {"command": command}, output


def wrote(path):
    return "write_file", {"path": path, "content": "x = 1"}, "Saved."


def block_after(*steps, request="Tidy the project."):
    chat = Memory(":memory:", budget=4000).conversation("run")
    chat.add(user(request))
    for n, (tool, arguments, output) in enumerate(steps):
        chat.add([call(f"c{n}", tool, **arguments), result(f"c{n}", output)])
    chat.add([assistant("OK."), user(request)])
    return chat.compact().report.memory


def files_after(*steps):
    rows = ("- Changed:", "- Deleted:", "- Moved:", "- Read or run:")
    return [line[2:] for line in block_after(*steps).splitlines() if line.startswith(rows)]


@pytest.mark.parametrize(
    "step",
    [
        shell("rm src/a.py"),
        shell("rm -f './src/a.py' 2>/dev/null || true"),
        shell("git rm src/a.py", "rm 'src/a.py'"),
        shell("rm -rf src/ __pycache__"),
        shell("rm src/*.py"),
        shell("cd src && rm a.py"),
        shell("cd /repo && rm src/a.py"),
        shell("rm /repo/src/a.py"),
        shell("rm src/a.py && make", TRACEBACK),
        shell("python src/a.py; rm src/a.py; make", TRACEBACK),
        shell("rm b.py src/a.py", "rm: cannot remove 'b.py': No such file or directory\nExit code: 1"),
        shell("apply_patch <<'EOF'\n*** Begin Patch\n*** Delete File: src/a.py\n*** End Patch\nEOF", "Success."),
        ("apply_patch", {"input": "*** Begin Patch\n*** Delete File: src/a.py\n*** End Patch"}, "Done!"),
        ("apply_patch", {"patch": "--- a/src/a.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-x = 1"}, "Done!"),
        ("apply_patch_call", {"type": "delete_file", "path": "src/a.py"}, "Done!"),
        ("delete_file", {"target_file": "src/a.py"}, "Deleted."),
        ("mcp__fs__removeDirectory", {"directory": "src"}, "Removed."),
        ("删除文件", {"路径": "src/a.py"}, "已删除"),
    ],
)
def test_a_deleted_file_is_listed_as_deleted(step):
    assert files_after(wrote("keep.py"), wrote("src/a.py"), step) == ["Changed: keep.py", "Deleted: src/a.py (#7)"]


@pytest.mark.parametrize(
    ("step", "target"),
    [
        (shell("mv src/a.py src/b.py"), "src/b.py"),
        (shell("git mv src/a.py lib"), "lib/a.py"),
        (shell("mv src lib"), "lib/a.py"),
        (shell("mv src old/"), "old/src/a.py"),
        (shell("mv src/*.py lib"), "lib/a.py"),
        (("move_file", {"source": "src/a.py", "destination": "b.py"}, "Moved."), "b.py"),
        (("editor", {"command": "rename", "old_path": "src/a.py", "new_path": "b.py"}, "Renamed."), "b.py"),
        (("apply_patch", {"input": "*** Update File: src/a.py\n*** Move to: b.py\n"}, "Done!"), "b.py"),
    ],
)
def test_a_moved_file_is_listed_where_it_now_is(step, target):
    assert files_after(wrote("src/a.py"), step) == [f"Changed: {target}", f"Moved: src/a.py → {target} (#5)"]


@pytest.mark.parametrize(
    "step",
    [
        shell("rm a.py", "Exit code: 1"),
        shell("rm a.py; ls", "rm: cannot remove 'a.py': Permission denied\nsrc"),
        shell("rm a.py && ls", "The user rejected this command."),
        shell("rm a.py && make", "Error: the sandbox blocked this command"),
        shell("make && rm a.py", TRACEBACK),
        shell("make || rm a.py"),
        shell("make; rm a.py", "Command timed out\nExit code: 124"),
        shell("cd nowhere && rm ../a.py && make", "bash: cd: nowhere: No such file or directory\nExit code: 1"),
        shell("git rm a.py; ls", "error: the following file has local modifications:\n    a.py"),
        shell("git rm --cached a.py", "rm 'a.py'"),
        shell("mv a.py b.py; ls", "mv: cannot move 'a.py' to 'b.py': Permission denied"),
        shell("echo 'rm a.py'"),
        shell("cat > clean.sh <<EOF\nrm a.py\nEOF"),
        shell("rm a.py && echo 'x = 2' > a.py"),
        shell("rm *.pyc tests/*"),
        ("delete_file", {"path": "a.py"}, "Error: permission denied"),
        ("delete_lines", {"path": "a.py", "start": 1}, "Done."),
        ("editor", {"command": "delete", "path": "a.py", "start_line": 3}, "Done."),
        ("import_remove", {"path": "a.py", "module": "os"}, "Done."),
        ("rename_symbol", {"path": "a.py", "new_name": "y"}, "Done."),
        ("write_file", {"path": "p.diff", "content": "*** Delete File: a.py"}, "Saved."),
        ("apply_patch", {"input": "*** Delete File: a.py"}, "Error: invalid patch"),
    ],
)
def test_a_file_that_was_not_removed_is_still_listed_as_changed(step):
    changed, *others = files_after(wrote("a.py"), step)
    assert "a.py" in changed.removeprefix("Changed: ").split("; ")
    assert not [row for row in others if row.startswith(("Deleted", "Moved"))]


@pytest.mark.parametrize(
    ("step", "is_back"),
    [
        (wrote("a.py"), True),
        (shell("git checkout a.py"), True),
        (shell("cat a.py", "x = 1"), True),
        (shell("git add a.py"), False),
        (shell("rm a.py; ls", "rm: cannot remove 'a.py': No such file or directory"), False),
    ],
)
def test_a_deleted_file_is_back_once_it_is_written_or_read(step, is_back):
    assert files_after(wrote("a.py"), shell("rm a.py"), step) == ["Changed: a.py" if is_back else "Deleted: a.py (#5)"]


@pytest.mark.parametrize("tool", ["ticket_move", "move", "delete", "delete_profile"])
def test_what_is_no_file_is_not_noted(tool):
    assert files_after((tool, {"from": "a.b", "to": "c.d", "profile_id": "e.f"}, "Done.")) == []


def test_a_file_that_is_moved_away_and_back_is_there():
    assert files_after(shell("mv a.py b.py; make; mv b.py a.py")) == ["Changed: a.py", "Moved: b.py → a.py (#3)"]


@pytest.mark.parametrize("command", ["rm scratch/a.py", "rm -r scratch", "rm scratch/a*"])
def test_a_file_that_was_named_from_the_root_is_deleted_by_its_short_name(command):
    assert files_after(wrote("/repo/scratch/a.py"), shell(command)) == ["Deleted: /repo/scratch/a.py (#5)"]


@pytest.mark.parametrize("copy", ["/tmp/a.py", "/backup/a.py"])
def test_deleting_a_copy_leaves_the_original(copy):
    steps = wrote("a.py"), shell(f"cp a.py {copy}"), shell(f"rm {copy}")
    assert files_after(*steps) == ["Changed: a.py", f"Deleted: {copy} (#7)"]


@pytest.mark.parametrize(
    ("asked", "row", "remark"),
    [
        ("Tidy up.", "- Deleted: a.py (#5)", "(#3); a.py was deleted at #5"),
        ("请把这个项目整理一下，删掉不用的文件。", "- 已删除：a.py (#5)", "(#3)；a.py 已在 #5 删除"),
    ],
)
def test_an_edit_says_that_its_file_is_gone(asked, row, remark):
    edit = "edit_file", {"path": "a.py", "old": "x = 1", "new": "x = 2"}, "Edited."
    block = block_after(edit, shell("rm a.py"), request=asked)
    assert row in block
    assert remark in block
