"""A scripted chat-completions server on loopback."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from solver import TextSolver

from tablehand.agent.models import Request

# No answer; a closed connection; half an answer; blanks without end.
HANG, CUT, HALF, DRIP = "hang", "cut", "half", "drip"


def completion(content, finish_reason="stop", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    return 200, {"model": "served", "choices": [choice], "usage": {"prompt_tokens": 11, "completion_tokens": 7}}, {}


def failure(status, message="Something went wrong.", headers=None, **fields):
    return status, {"error": {"message": message, **fields}}, headers or {}


def text_of(body):
    return "".join(
        part.get("text", "<image>") for part in next(m for m in body["messages"] if m["role"] == "user")["content"]
    )


def solve(body):
    return completion(TextSolver().generate([Request((text_of(body),))])[0])


class ChatServer(ThreadingHTTPServer):
    """Gives the answers in `script` first, and then those of `answer(body)`."""

    request_queue_size = 64

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.settings = ["model=openai", f"model.base_url={self.url}", "model.name=scripted"]
        self.script, self.answer = [], solve
        self.bodies, self.keys, self.times, self.heads = [], [], [], []
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        try:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        except (OSError, ValueError):
            return
        server.bodies.append(body)
        server.keys.append(self.headers["Authorization"])
        server.heads.append((self.path, self.headers))
        server.times.append(time.monotonic())
        answer = server.script.pop(0) if server.script else server.answer(body)
        if answer == HANG:
            server.closing.wait(120)
        if answer in (HANG, CUT):
            return
        if answer in (HALF, DRIP):
            self._send(200, '{"choices": [', {"Content-Length": 10**6})
            with suppress(OSError):
                while answer == DRIP and not server.closing.wait(0.05):
                    self.wfile.write(b" ")
            return
        # The client may have been killed meanwhile.
        with suppress(OSError):
            self._send(*answer)

    def _send(self, status, payload, headers):
        data = (payload if isinstance(payload, str) else json.dumps(payload)).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass
