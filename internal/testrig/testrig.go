// Package testrig runs real programs on loopback for the interop tests and the benchmark: Apache
// Kafka, the OpenTelemetry Collector and Spanledger's own binaries. What it downloads or builds from
// other projects is kept in the user's cache directory.
package testrig

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Patience is how long Poll waits. It is generous because machines under test are loaded.
const Patience = 2 * time.Minute

// Root returns the checkout's top directory.
func Root(ctx context.Context) (string, error) {
	out, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "spanledger").Output()
	if err != nil {
		return "", fmt.Errorf("find the checkout: %w", err)
	}
	return strings.TrimSpace(string(out)), nil
}

// Build writes ingester, api and spanledger into dir.
func Build(ctx context.Context, dir string) error {
	root, err := Root(ctx)
	if err != nil {
		return err
	}
	// Without debug information, linking is much quicker.
	return Run(ctx, root, "go", "build", "-ldflags=-w", "-o", dir+string(filepath.Separator), "./cmd/...")
}

// Run runs a command in dir to its end. Its output is part of the error.
func Run(ctx context.Context, dir, name string, args ...string) error {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

// FreeAddrs returns n different loopback addresses that nothing listens on.
func FreeAddrs(n int) ([]string, error) {
	addrs := make([]string, n)
	for i := range addrs {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addrs[i] = listener.Addr().String()
	}
	return addrs, nil
}

// Poll calls check until it succeeds. After Patience it returns check's last error.
func Poll(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return errors.Join(context.Cause(ctx), err)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// Answers is a check that url answers 200.
func Answers(url string) func(context.Context) error {
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s answered %s", url, response.Status)
		}
		return nil
	}
}

// cached returns the directory that build fills from tools/NAME, and runs build only when the given
// files there have changed.
func cached(ctx context.Context, name string, files []string, build func(source, out string) error) (string, error) {
	root, rootErr := Root(ctx)
	cache, cacheErr := os.UserCacheDir()
	if err := errors.Join(rootErr, cacheErr); err != nil {
		return "", err
	}
	source, hash := filepath.Join(root, "tools", name), sha256.New()
	for _, file := range files {
		content, err := os.ReadFile(filepath.Join(source, file))
		if err != nil {
			return "", err
		}
		hash.Write(content)
	}
	dir := filepath.Join(cache, "spanledger", fmt.Sprintf("%s-%.6x", name, hash.Sum(nil)))
	if exists(dir) {
		return dir, nil
	}
	scratch := fmt.Sprintf("%s.%d", dir, os.Getpid())
	defer os.RemoveAll(scratch)
	if err := errors.Join(os.MkdirAll(scratch, 0o755), build(source, scratch)); err != nil {
		return "", err
	}
	// Another process may have finished the same build first.
	if err := os.Rename(scratch, dir); err != nil && !exists(dir) {
		return "", err
	}
	return dir, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
