"""A loopback HTTP server, and answers in the providers' formats."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import attrs


@attrs.frozen
class Call:
    path: str
    headers: dict
    body: dict | None


class Loopback:
    """Set `answer` to a function from a `Call` to (status, body) or (status, body, headers)."""

    def __init__(self):
        self.calls = []
        self.answer = lambda call: (404, {})
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                headers = {name.lower(): value for name, value in self.headers.items()}
                call = Call(self.path, headers, json.loads(raw) if raw else None)
                outer.calls.append(call)
                status, body, *extra = outer.answer(call)
                payload = body if isinstance(body, bytes) else json.dumps(body).encode()
                usual = {"Content-Type": "application/json", "Content-Length": len(payload)}
                self.send_response(status)
                for name, value in (usual | (extra[0] if extra else {})).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(payload)

            do_GET = do_POST

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # clients are killed on purpose
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def open_archive(url, event, files):
    """Answers as GWOSC does for one `event`, given the answer for each of its files' paths."""

    def answer(call):
        if call.path.startswith(f"/api/v2/event-versions/{event}/strain-files"):
            listed = [{"download_url": url + path} for path in files]
            return 200, {"num_pages": 1, "next": None, "results": listed}
        return files.get(call.path, (404, {}))

    return answer


def chat(text, finish="stop", usage=None, **message):
    choice = {"index": 0, "finish_reason": finish}
    choice["message"] = {"role": "assistant", "content": text, **message}
    usage = {"prompt_tokens": 100, "completion_tokens": 50} if usage is None else usage
    return 200, {
        "id": "1",
        "object": "chat.completion",
        "choices": [choice],
        "usage": usage or None,
    }


def claude(blocks, stop="end_turn", **usage):
    start = {"id": "1", "type": "message", "role": "assistant", "model": "m", "content": []}
    start["usage"] = {"input_tokens": 100, "output_tokens": 1, **usage}
    events = [{"type": "message_start", "message": start}]
    for index, block in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events.append({"type": "content_block_stop", "index": index})
    if stop:
        ending = {"delta": {"stop_reason": stop}, "usage": {"output_tokens": 50}}
        events += [{"type": "message_delta", **ending}, {"type": "message_stop"}]
    stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return 200, stream.encode(), {"Content-Type": "text/event-stream"}
