"""A webhook that tells an agent which of its runs to stop.

The agent asks a set in its own memory between steps, so Spanledger is never in its request path: if Spanledger is
down, agents run on.
"""

import base64
import hmac
import json
import threading
import time
from collections.abc import Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOLERANCE_SECONDS = 300
MAX_BODY_BYTES = 1 << 20
REMEMBERED_RUNS = 10_000


def verify(secret: str, headers: Mapping[str, str], body: bytes, now: float) -> bool:
    """Check a Standard Webhooks signature. Header names are in lower case."""
    timestamp = headers.get("webhook-timestamp", "")
    if not timestamp.isdecimal() or len(timestamp) > 12 or abs(now - int(timestamp)) > TOLERANCE_SECONDS:
        return False
    key = base64.b64decode(secret.removeprefix("whsec_"))
    signed = f"{headers.get('webhook-id', '')}.{timestamp}.".encode() + body
    expected = b"v1," + base64.b64encode(hmac.digest(key, signed, "sha256"))
    return any(hmac.compare_digest(expected, given.encode()) for given in headers.get("webhook-signature", "").split())


class KillSwitch(ThreadingHTTPServer):
    """Listens for notifications, and remembers the runs that they name."""

    def __init__(self, secret: str, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.secret = secret
        self._reasons: dict[str, str] = {}
        self._lock = threading.Lock()

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reason_to_stop(self, trace_id: str) -> str | None:
        return self._reasons.get(trace_id)

    def take(self, body: bytes) -> None:
        """Act on a notification. Taking one twice does no harm, which suits delivery at least once."""
        notification = json.loads(body)
        # A metric alert's traces are only examples. Only a trace rule's alert is about the runs themselves.
        if notification["state"] != "firing" or not notification["labels"].keys() & {"trace_id", "storm"}:
            return
        with self._lock:
            for trace in notification["traces"]:
                self._reasons[trace["trace_id"]] = f"{notification['rule']}: {notification['summary']}"
            while len(self._reasons) > REMEMBERED_RUNS:
                del self._reasons[next(iter(self._reasons))]


class _Handler(BaseHTTPRequestHandler):
    server: KillSwitch
    timeout = 10

    def do_POST(self) -> None:
        self.send_response(self._receive())
        self.end_headers()

    def _receive(self) -> HTTPStatus:
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = headers.get("content-length", "")
        if not length.isdecimal() or len(length) > 12 or int(length) > MAX_BODY_BYTES:
            return HTTPStatus.BAD_REQUEST
        body = self.rfile.read(int(length))
        if not verify(self.server.secret, headers, body, time.time()):
            return HTTPStatus.UNAUTHORIZED
        self.server.take(body)
        return HTTPStatus.NO_CONTENT
