"""A local stand-in for the Messages API. Its replies are scripted by the tests, not by a model."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-not-a-key"
USAGE = {"input_tokens": 1_000, "output_tokens": 500, "cache_read_input_tokens": 2_000}


def candidate(reason, patch=(), rewrites=(), sql=""):
    operations = [{"from": "", **op, "value": json.dumps(op.get("value", ""))} for op in patch]
    return {"reason": reason, "sql": sql, "patch": operations, "rewrites": list(rewrites)}


def reply(*candidates):
    return {"text": json.dumps({"candidates": candidates})}


class MessagesServer(ThreadingHTTPServer):
    """Each step of `script` has a `text` and perhaps a `stop`, or a `status`, `sleep` or `cut`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests = [], []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def prompt(self, number):
        return "\n".join(b["text"] for b in self.requests[number]["messages"][0]["content"])


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        self.server.requests.append(
            json.loads(self.rfile.read(int(self.headers["content-length"])))
        )
        step = self.server.script.pop(0) if self.server.script else reply()
        time.sleep(step.get("sleep", 0))
        self.send_response(step.get("status", 200))
        self.send_header(
            "content-type", "application/json" if "status" in step else "text/event-stream"
        )
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        if "status" in step:
            said = step.get("message", f"scripted, for {self.headers['x-api-key']}")
            error = {"type": "api_error", "message": said}
            self.wfile.write(json.dumps({"type": "error", "error": error}).encode())
            return
        for event in list(_events(step))[: step.get("cut")]:
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())


def _events(step):
    message = {"id": "m", "type": "message", "role": "assistant", "model": "stand-in"}
    yield {"type": "message_start", "message": message | {"content": [], "usage": USAGE}}
    thought = {"type": "thinking", "thinking": "{not the answer}", "signature": "s"}
    yield {"type": "content_block_start", "index": 0, "content_block": thought}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": ""}}
    delta = {"type": "text_delta", "text": step.get("text", "")}
    yield {"type": "content_block_delta", "index": 1, "delta": delta}
    yield {"type": "content_block_stop", "index": 1}
    stop = {"stop_reason": step.get("stop", "end_turn"), "stop_sequence": None}
    yield {"type": "message_delta", "delta": stop, "usage": USAGE}
    yield {"type": "message_stop"}
