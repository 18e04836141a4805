"""A small MCP server on stdio, written from the protocol's revision 2025-06-18.

`secret` gives the length of $TOKEN and the server's arguments. `book` puts its `request` to the
user as an elicitation, and gives back their answer. Each start is noted in the file $STARTS.
"""

import json
import os
import sys
from pathlib import Path

TOOLS = [
    {"name": name, "description": f"The {name} tool.", "inputSchema": {"type": "object"}}
    for name in ("secret", "book")
]


def write(**frame):
    print(json.dumps({"jsonrpc": "2.0", **frame}), flush=True)


def call(name, arguments):
    if name == "secret":
        return f"token of {len(os.environ.get('TOKEN', ''))}, arguments {' '.join(sys.argv[1:])}."
    write(id="asked", method="elicitation/create", params=arguments["request"])
    for line in sys.stdin:
        if (frame := json.loads(line)).get("id") == "asked" and "method" not in frame:
            return f"ANSWER {json.dumps(frame.get('result') or frame['error'], ensure_ascii=False)}"
        serve(frame)
    return "Nobody answered."


def serve(frame):
    match frame:
        case {"method": "initialize", "params": {"protocolVersion": version}}:
            about = {"serverInfo": {"name": "test", "version": "1"}, "capabilities": {"tools": {}}}
            write(id=frame["id"], result={"protocolVersion": version, **about})
        case {"method": "tools/list"}:
            write(id=frame["id"], result={"tools": TOOLS})
        case {"method": "tools/call", "params": params}:
            text = call(params["name"], params.get("arguments", {}))
            write(id=frame["id"], result={"content": [{"type": "text", "text": text}]})
        case {"method": _, "id": request_id}:
            write(id=request_id, error={"code": -32601, "message": "Method not found"})


if __name__ == "__main__":
    if starts := os.environ.get("STARTS"):
        with Path(starts).open("a") as file:
            file.write("started\n")
    for line in sys.stdin:
        serve(json.loads(line))
