"""Runs a command on a terminal. Its input is a JSON list of [text to await, keys to type]."""

import json
import os
import pty
import sys

dialogue: list[list[str]] = json.load(sys.stdin)
child, terminal = pty.fork()
if child == 0:
    os.execv(sys.argv[1], sys.argv[1:])
unread = b""
while True:
    try:
        shown = os.read(terminal, 4096)
    except OSError:
        break
    if not shown:
        break
    sys.stdout.buffer.write(shown)
    unread += shown
    if dialogue and dialogue[0][0].encode() in unread:
        unread = b""
        os.write(terminal, dialogue.pop(0)[1].encode())
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
