package engine

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// fakeNPM puts first on the path an npm that packs a library holding "library", and returns the
// release that matches it and a file that grows by a byte at each call.
func fakeNPM(t *testing.T) (release, string) {
	t.Helper()
	bin := t.TempDir()
	calls := filepath.Join(bin, "calls")
	script := "#!/bin/sh\necho >>'" + calls + "'\nmkdir package && printf library >package/libchdb.so\n" +
		"tar -czf chdb-lib-test-" + libraryVersion + ".tgz package\n"
	if err := os.WriteFile(filepath.Join(bin, "npm"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	return release{"test", fmt.Sprintf("%x", sha256.Sum256([]byte("library")))}, calls
}

func TestConcurrentFetchesDownloadOnce(t *testing.T) {
	r, calls := fakeNPM(t)
	dir := t.TempDir()
	var fetches sync.WaitGroup
	for range 4 {
		fetches.Go(func() {
			path, err := r.ensure(t.Context(), dir, io.Discard)
			if content, _ := os.ReadFile(path); err != nil || string(content) != "library" {
				t.Errorf("got %q, %v", content, err)
			}
		})
	}
	fetches.Wait()
	if log, _ := os.ReadFile(calls); len(log) != 1 {
		t.Errorf("npm ran %d times", len(log))
	}
}

func TestAWrongChecksumLeavesNothing(t *testing.T) {
	r, _ := fakeNPM(t)
	r.sha256 = strings.Repeat("0", 64)
	dir := t.TempDir()
	if _, err := r.ensure(t.Context(), dir, io.Discard); err == nil || !strings.Contains(err.Error(), "SHA-256") {
		t.Errorf("got %v", err)
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 || left[0].Name() != "lock" {
		t.Errorf("left %v", left)
	}
}

func TestWithoutNPM(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := (release{}).ensure(t.Context(), t.TempDir(), io.Discard); err == nil || !strings.Contains(err.Error(), "npm is not installed") {
		t.Errorf("got %v", err)
	}
	own := filepath.Join(t.TempDir(), "own.so")
	t.Setenv(LibraryVariable, own)
	if _, err := Library(t.Context(), io.Discard); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("with a missing library: %v", err)
	}
	if err := os.WriteFile(own, []byte("no library"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Start(t.Context(), Options{Dir: t.TempDir()}); err == nil || !strings.Contains(err.Error(), "load "+own) {
		t.Errorf("with a damaged library: %v", err)
	}
}
