// Package teststack runs the built binaries on servers that a test can kill and restart, and feeds them traffic with
// known totals. Everything listens on loopback.
package teststack

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"syscall"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/internal/database"
	"spanledger/internal/engine"
	"spanledger/internal/testrig"
)

const binVariable = "TESTSTACK_BIN"

// Main builds the binaries and runs a package's tests. Call it from TestMain.
func Main(m *testing.M) {
	engine.RunChildIfAsked()
	bin, err := os.MkdirTemp("", "spanledger-bin-")
	if err == nil {
		_, err = engine.Library(context.Background(), os.Stderr)
	}
	if err == nil {
		err = errors.Join(os.Setenv(binVariable, bin), testrig.Build(context.Background(), bin))
	}
	if err == nil {
		m.Run()
	}
	if err = errors.Join(err, os.RemoveAll(bin)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually ends the test unless check comes to succeed.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	Must(t, testrig.Poll(t.Context(), func(context.Context) error { return check() }))
}

// Ports returns free ports.
func Ports(t testing.TB, n int) []int {
	t.Helper()
	addrs, err := testrig.FreeAddrs(n)
	Must(t, err)
	ports := make([]int, n)
	for i, addr := range addrs {
		_, port, _ := net.SplitHostPort(addr)
		ports[i], _ = strconv.Atoi(port)
	}
	return ports
}

// ClickHouse is a server that keeps its port and data over a restart.
type ClickHouse struct {
	*engine.Engine
	t       testing.TB
	options engine.Options
}

// StartClickHouse runs a server until the test ends. The directory and the port may be left out.
func StartClickHouse(t testing.TB, options engine.Options) *ClickHouse {
	t.Helper()
	if options.Dir == "" {
		options.Dir = t.TempDir()
	}
	if options.Port == 0 {
		options.Port = Ports(t, 1)[0]
	}
	c := &ClickHouse{t: t, options: options}
	c.Restart()
	t.Cleanup(func() { _ = c.Stop() })
	return c
}

// Kill sends SIGKILL and waits.
func (c *ClickHouse) Kill() {
	c.t.Helper()
	Must(c.t, syscall.Kill(c.PID(), syscall.SIGKILL))
	<-c.Done()
	_ = c.Stop()
}

// Restart runs the server again after Kill.
func (c *ClickHouse) Restart() {
	c.t.Helper()
	// A client that keeps dialling a closed port on loopback can be given that very port for a moment.
	Eventually(c.t, func() error {
		started, err := engine.Start(c.t.Context(), c.options)
		if err == nil {
			c.Engine = started
		}
		return err
	})
}

// Connect opens a database until the test ends.
func Connect(t testing.TB, config database.Config) driver.Conn {
	t.Helper()
	conn, err := database.Connect(t.Context(), config)
	Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// Count answers a query of one number.
func Count(t testing.TB, conn driver.Conn, query string, args ...any) (count uint64) {
	t.Helper()
	Must(t, conn.QueryRow(t.Context(), query, args...).Scan(&count))
	return count
}
