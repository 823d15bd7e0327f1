#!/usr/bin/env python3
"""Stands in for an agent program: plays the recording that RECORDING names."""

import json
import os
import sys
import time
from pathlib import Path

recording = json.loads(Path(os.environ["RECORDING"]).read_text())


def send(message: object) -> None:
    print(json.dumps(message), flush=True)


def play(request_id: object) -> None:
    for event in recording["events"]:
        send({**event, "id": request_id} if "id" in event else event)
    if recording["exit"] == "timeout":
        time.sleep(600)


if sys.argv[1:2] == ["auth"]:
    sys.exit(0)
if not {"acp", "--acp"} & set(sys.argv):
    play(None)
    sys.exit(recording["exit"])

print("A banner that is not JSON", flush=True)
OPENINGS = {"initialize": {"protocolVersion": 1}, "session/new": {"sessionId": "s"}}
for line in sys.stdin:
    request = json.loads(line)
    if opening := OPENINGS.get(request.get("method")):
        send({"jsonrpc": "2.0", "id": request["id"], "result": opening})
    elif request.get("method") == "session/prompt":
        play(request["id"])
