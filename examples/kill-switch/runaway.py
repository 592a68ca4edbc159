"""An agent that never finishes, until the kill switch stops it. It calls no model, and needs no packages."""

import json
import os
import secrets
import time
import urllib.request

from kill_switch import KillSwitch

OTLP = os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:4318")
STEP_SECONDS = 0.2


def export(trace_id: str, span_id: str, parent_id: str, start: int, attributes: dict[str, str | int]) -> None:
    """Send one span that ends now, as an OpenTelemetry SDK would."""
    span = {
        "traceId": trace_id,
        "spanId": span_id,
        "parentSpanId": parent_id,
        "name": attributes["gen_ai.operation.name"],
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(time.time_ns()),
        "attributes": [
            {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": value}}
            for key, value in attributes.items()
        ],
    }
    body = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).encode()
    request = urllib.request.Request(f"{OTLP}/v1/traces", body, {"Content-Type": "application/json"})
    urllib.request.urlopen(request, timeout=30).close()


def main() -> None:
    switch = KillSwitch(os.environ["HOOK_SECRET"], int(os.environ.get("HOOK_PORT", "9000")))
    switch.start()
    trace_id, root_id, began = secrets.token_hex(16), secrets.token_hex(8), time.time_ns()
    steps = 0
    while (reason := switch.reason_to_stop(trace_id)) is None:
        steps, start = steps + 1, time.time_ns()
        time.sleep(STEP_SECONDS)
        call: dict[str, str | int] = {
            "gen_ai.operation.name": "chat",
            "gen_ai.agent.name": "runaway",
            "gen_ai.request.model": "gpt-4o",
            "gen_ai.usage.input_tokens": 1000 * steps,
            "gen_ai.usage.output_tokens": 100,
        }
        export(trace_id, secrets.token_hex(8), root_id, start, call)
    export(trace_id, root_id, "", began, {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "runaway"})
    print(f"Stopped run {trace_id} after {steps} steps. {reason}")


if __name__ == "__main__":
    main()
