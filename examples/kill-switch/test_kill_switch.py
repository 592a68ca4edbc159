"""Run with: python3 -m unittest discover -s examples/kill-switch"""

import json
import unittest

from kill_switch import KillSwitch, verify

SECRET = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3"
NOW = 1_700_000_000
BODY = b'{"a":1}'
HEADERS = {
    "webhook-id": "msg_1",
    "webhook-timestamp": str(NOW),
    "webhook-signature": "v1,b2xkIGtleQ== v1,WUgAXU8H0NQ1/7M+TtMwKma2b74a3/TCgekiM3YUdN8=",
}


class KillSwitchTest(unittest.TestCase):
    def test_only_a_fresh_and_unchanged_message_verifies(self) -> None:
        self.assertTrue(verify(SECRET, HEADERS, BODY, NOW))
        self.assertFalse(verify(SECRET, HEADERS, BODY, NOW + 301))
        self.assertFalse(verify(SECRET, HEADERS, b'{"a":2}', NOW))
        for name in HEADERS:
            self.assertFalse(verify(SECRET, HEADERS | {name: "é"}, BODY, NOW))

    def test_only_a_firing_trace_alert_stops_a_run(self) -> None:
        with KillSwitch(SECRET, 0) as switch:
            for state, label, stops in [
                ("firing", "trace_id", True),
                ("firing", "storm", True),
                ("firing", "tool", False),
                ("resolved", "trace_id", False),
            ]:
                run = state + label
                alert = {"state": state, "labels": {label: "x"}, "traces": [{"trace_id": run}]}
                switch.take(json.dumps(alert | {"rule": "r", "summary": "s"}).encode())
                self.assertEqual(switch.reason_to_stop(run), "r: s" if stops else None)
