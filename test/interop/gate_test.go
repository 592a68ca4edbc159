//go:build interop

package interop

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"spanledger/internal/testrig"
)

func TestTheGateFindsTheExampleHarnessesPlantedRegression(t *testing.T) {
	examples, spanledger := filepath.Join(rig.root, "examples"), filepath.Join(rig.bin, "spanledger")
	_, model := startModelServer(t, buildModelServer(t))
	addrs := freeAddrs(t, 2)
	serve(t, addrs[0], nil, spanledger, "up", "--data", t.TempDir(), "--http", addrs[0], "--otlp-http", addrs[1], "--otlp-grpc", "")
	must(t, testrig.Run(t.Context(), examples, "make", "eval", "OPENAI_API_KEY=unused",
		"OPENAI_BASE_URL=http://"+model+"/v1", "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+addrs[1]))

	gate := func(run, baseline string) (string, error) {
		printed, err := exec.CommandContext(t.Context(), spanledger, "gate", "--api", addrs[0], "--run", run, "--baseline", baseline,
			"--max-pass-rate-drop", "2%", "--max-cost-rise", "20%", "--settle", "1s").CombinedOutput()
		return string(printed), err
	}
	printed, err := gate("candidate", "main")
	t.Log(printed)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 || strings.Count(printed, "Regressed:") != 1 {
		t.Errorf("the gate must fail on one scenario: %v", err)
	}
	for _, want := range []string{
		"4 scenarios in 8 trials", "Regressed: “price-with-cents”", "fail  pass rate drop: 100% → 75%", "pass  cost rise",
		"step 2, tool refund_order: result changed from “refunded $19.99 for A-1002” to “refunded $19.00 for A-1002”",
	} {
		if !strings.Contains(printed, want) {
			t.Errorf("the gate does not print %q", want)
		}
	}
	if printed, err := gate("main", "candidate"); err != nil {
		t.Errorf("the fix does not pass: %v\n%s", err, printed)
	}
}
