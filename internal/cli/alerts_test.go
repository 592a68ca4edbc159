package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCheckPointsOutASilentPackAndAnEmptySecret(t *testing.T) {
	t.Setenv("HOOK_SECRET", "")
	check := AlertsCheckCmd{File: filepath.Join(t.TempDir(), "config.yaml")}
	const text = `alerts: {receivers: [{name: ops, type: webhook, url: "http://127.0.0.1:1", secret: "${HOOK_SECRET:-}"}]}`
	if err := os.WriteFile(check.File, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	const want = "default_pack: notifies nobody\nops: the secret is empty, so requests are unsigned\n"
	if err := check.Run(t.Context(), &out); err != nil || !strings.HasPrefix(out.String(), want) {
		t.Errorf("got %q, %v", &out, err)
	}
}
