"""Runs a user's file for the profiler, whose side is interpreter.rs.

A message each way is a line of JSON, followed by as many raw bytes as its `bytes` says.
"""

import json
import os
import sys
import threading
import time
import traceback
from typing import Any, BinaryIO

Message = dict[str, Any]


def end_with_parent(parent: int) -> None:
    """A file that hangs never reads the end of its input, so the parent is watched instead."""
    while os.getppid() == parent:
        time.sleep(0.25)
    os._exit(1)


def describe(error: BaseException, path: str) -> str:
    """The error with its line in the user's file, and then the calls from that file on."""
    name = os.path.basename(path)
    frames = traceback.extract_tb(error.__traceback__)
    own = [index for index, frame in enumerate(frames) if frame.filename == path]
    line = frames[own[-1]].lineno if own else error.lineno if isinstance(error, SyntaxError) else None
    message = error.msg if isinstance(error, SyntaxError) else str(error)
    first, _, rest = message.strip().partition("\n")
    shown = [frame for index, frame in enumerate(frames) if own and (index in own or index == len(frames) - 1)]
    calls = [f"  {os.path.basename(it.filename)}:{it.lineno} in {it.name}: {it.line}" for it in shown[-12:]]
    place = f"{name}:{line}" if line else name
    return "\n".join([f"{place}: {type(error).__name__}: {first}", *calls, *rest.splitlines()[:40]])


def serve(requests: BinaryIO, replies: BinaryIO, path: str) -> None:
    def send(reply: Message, payload: bytes = b"") -> None:
        replies.write(b"\n" + json.dumps({**reply, "bytes": len(payload)}).encode() + b"\n" + payload)
        replies.flush()

    try:
        from convscope_execution import WrongResult
        from convscope_layer import Layer
    except ImportError as error:
        return send(
            {"unsupported": f"needs PyTorch in {sys.executable} ({error}): install it, or set CONVSCOPE_PYTHON"}
        )
    send({})
    layer = Layer(path)
    for line in requests:
        request = json.loads(line)
        payload = requests.read(request.pop("bytes"))
        try:
            send(*getattr(layer, request.pop("call"))(payload, **request))
        except WrongResult as error:
            send({"wrong": str(error)})
        except (Exception, SystemExit) as error:
            is_refusal = isinstance(error, NotImplementedError) and layer.is_refusing
            send(
                {"unsupported": str(error) or "does not take this"} if is_refusal else {"failed": describe(error, path)}
            )


def main() -> None:
    # What the user's code prints or reads must not touch the messages.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=end_with_parent, args=(os.getppid(),), daemon=True).start()
    serve(requests, replies, sys.argv[1])
    # The user's threads must not keep the process alive.
    os._exit(0)


if __name__ == "__main__":
    main()
