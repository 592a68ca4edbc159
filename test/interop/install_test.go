//go:build interop

package interop

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"spanledger/internal/testrig"
)

func TestTheArchiveRunsOutsideTheCheckout(t *testing.T) {
	dir := t.TempDir()
	// Without -trimpath the build shares the cache of every other.
	must(t, testrig.Run(t.Context(), rig.root, "make", "dist", "DIST_DIR="+dir, "DIST_NAME=release", "DIST_FLAGS="))
	must(t, testrig.Run(t.Context(), dir, "tar", "-xzf", "release.tar.gz"))
	checkInstalled(t, filepath.Join(dir, "release", "bin"))
}

// The clone has only what is committed, so this also finds a file that was never added.
func TestACloneRunsOutsideTheCheckout(t *testing.T) {
	dir := t.TempDir()
	must(t, testrig.Run(t.Context(), dir, "git", "clone", "--quiet", "--depth=1", "file://"+rig.root, "."))
	must(t, testrig.Run(t.Context(), dir, "make", "build"))
	checkInstalled(t, filepath.Join(dir, "bin"))
}

// checkInstalled runs all three binaries: two behind the Collector, and `up` alone, across a restart.
func checkInstalled(t *testing.T, bin string) {
	cases := loadCases(t, "captured/otel-openai-")
	s := newStack(t)
	s.bin = bin
	cases.send(t, s.collector("otlp_proto", false))
	s.ingester()
	s.awaitCommitted(s.name)
	cases.check(t, s.api())

	addrs, data := freeAddrs(t, 3), t.TempDir()
	up := func() *testrig.Process {
		return serve(t, addrs[0], nil, filepath.Join(bin, "spanledger"), "up",
			"--data", data, "--http", addrs[0], "--otlp-http", addrs[1], "--otlp-grpc", addrs[2])
	}
	first := up()
	must(t, first.Await(t.Context(), func(context.Context) error {
		if output := first.Output(); !strings.Contains(output, "curl") || !strings.Contains(output, addrs[1]) {
			return errors.New("up has not printed its addresses and a first curl")
		}
		return nil
	}))
	cases.send(t, "http://"+addrs[1])
	must(t, first.Stop())
	up()
	cases.check(t, "http://"+addrs[0])
}
