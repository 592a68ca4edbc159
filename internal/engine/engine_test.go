package engine

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
)

const parentCommand = "be-a-parent"

func TestMain(m *testing.M) {
	RunChildIfAsked()
	if len(os.Args) == 3 && os.Args[1] == parentCommand {
		e, err := Start(context.Background(), Options{Dir: os.Args[2]})
		if err != nil {
			panic(err)
		}
		fmt.Println(e.DSN())
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	m.Run()
}

func start(t *testing.T, dir string) *Engine {
	t.Helper()
	e, err := Start(t.Context(), Options{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Stop() })
	return e
}

func run(dsn, statement string) error {
	options, err := clickhouse.ParseDSN(dsn)
	if err != nil {
		return err
	}
	options.Auth.Database = "system"
	conn, err := clickhouse.Open(options)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Exec(context.Background(), statement)
}

func mustRun(t *testing.T, dsn string, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if err := run(dsn, statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

func storeRow(t *testing.T, dsn string) {
	t.Helper()
	mustRun(t, dsn, "CREATE DATABASE spanledger", "CREATE TABLE spanledger.t ENGINE = MergeTree ORDER BY n AS SELECT 7 AS n")
}

const expectRow = "SELECT throwIf(sum(n) != 7) FROM spanledger.t"

func TestARestartKeepsDataPortAndPasswords(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "R&D's <data> é")
	first := start(t, dir)
	storeRow(t, first.DSN())
	if dsn, ok := Running(dir); !ok || dsn != first.DSN() {
		t.Errorf("Running gave %q, %v", dsn, ok)
	}
	if _, err := Start(t.Context(), Options{Dir: dir}); !errors.Is(err, ErrInUse) {
		t.Errorf("a second start gave %v", err)
	}
	if err := first.Stop(); err != nil {
		t.Fatal(err)
	}
	if _, ok := Running(dir); ok {
		t.Error("still running")
	}
	second := start(t, dir)
	mustRun(t, second.ReaderDSN(), expectRow)
	if second.access.ReaderPassword != first.access.ReaderPassword {
		t.Error("the reader's password changed")
	}
	if saved, err := loadAccess(dir); err != nil || saved != second.access {
		t.Errorf("saved %+v, %v", saved, err)
	}
}

func TestChoosePort(t *testing.T) {
	listener, err := net.Listen("tcp", loopback(0))
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	taken := listener.Addr().(*net.TCPAddr).Port
	if port, err := choosePort(0, taken); err != nil || port == taken {
		t.Errorf("with the remembered port taken: %d, %v", port, err)
	}
	if _, err := choosePort(taken, 0); !errors.Is(err, syscall.EADDRINUSE) {
		t.Errorf("with the requested port taken: %v", err)
	}
	listener.Close()
	if port, err := choosePort(0, taken); err != nil || port != taken {
		t.Errorf("with the remembered port free: %d, %v", port, err)
	}
}

func TestOnlyKnownUsersGetIn(t *testing.T) {
	dir := t.TempDir()
	e := start(t, dir)
	for _, user := range []*url.Userinfo{url.User("default"), url.User(ownerUser), url.User(readerUser), url.UserPassword(ownerUser, e.access.ReaderPassword)} {
		var refusal *clickhouse.Exception
		if err := run("clickhouse://"+user.String()+"@"+loopback(e.access.Port), "SELECT 1"); !errors.As(err, &refusal) {
			t.Errorf("%s got %v", user.Username(), err)
		}
	}
	for _, name := range []string{accessFile, "users.xml", tablesDir} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is open to others: %v, %v", name, info, err)
		}
	}
}

func TestItOutlivesConnectionsThatEndInAnError(t *testing.T) {
	e := start(t, t.TempDir())
	options, err := clickhouse.ParseDSN(e.DSN())
	if err != nil {
		t.Fatal(err)
	}
	db := clickhouse.OpenDB(options)
	defer db.Close()
	for range 20 {
		if db.Ping() == nil || run("clickhouse://nobody@"+loopback(e.access.Port), "SELECT 1") == nil {
			t.Fatal("a missing database or user was accepted")
		}
		browser, err := net.Dial("tcp", loopback(e.access.Port))
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(browser, "GET / HTTP/1.0\r\n\r\n")
		_, _ = io.Copy(io.Discard, browser)
		browser.Close()
	}
	mustRun(t, e.DSN(), "SELECT sleep(0.2)")
	if err := e.Stop(); err != nil {
		t.Error(err)
	}
}

func TestTheReaderOnlyReadsOurDatabases(t *testing.T) {
	e := start(t, t.TempDir())
	storeRow(t, e.DSN())
	mustRun(t, e.DSN(), "CREATE DATABASE other", "CREATE TABLE other.t ENGINE = Memory AS SELECT 1 AS n")
	mustRun(t, e.ReaderDSN(), expectRow+" SETTINGS max_execution_time = 5")
	file := filepath.Join(t.TempDir(), "note.txt")
	if err := os.WriteFile(file, []byte("text\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, statement := range []string{
		"INSERT INTO spanledger.t SELECT 1",
		"DROP TABLE spanledger.t",
		"SELECT * FROM other.t",
		"SELECT 1 SETTINGS readonly = 0",
		"SELECT * FROM file('" + file + "', LineAsString)",
		"SELECT * FROM url('http://" + loopback(e.access.Port) + "', LineAsString)",
	} {
		const readOnly, accessDenied = 164, 497
		var refusal *clickhouse.Exception
		if err := run(e.ReaderDSN(), statement); !errors.As(err, &refusal) || refusal.Code != readOnly && refusal.Code != accessDenied {
			t.Errorf("%s: got %v", statement, err)
		}
	}
}

func TestSignalsMeantForTheParentDoNotStopIt(t *testing.T) {
	e := start(t, t.TempDir())
	if group, err := syscall.Getpgid(e.PID()); err != nil || group == syscall.Getpgrp() {
		t.Errorf("the engine shares the terminal's process group: %v", err)
	}
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if err := syscall.Kill(e.PID(), signal); err != nil {
			t.Fatal(err)
		}
		mustRun(t, e.DSN(), "SELECT sleep(0.2)")
	}
	if err := e.Stop(); err != nil {
		t.Error(err)
	}
}

func TestADeathIsReportedAndLosesNothing(t *testing.T) {
	dir := t.TempDir()
	e := start(t, dir)
	storeRow(t, e.DSN())
	if err := syscall.Kill(e.PID(), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	<-e.Done()
	if err := e.Stop(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Errorf("Stop gave %v", err)
	}
	mustRun(t, start(t, dir).DSN(), expectRow)
}

func TestItEndsWithAKilledParent(t *testing.T) {
	dir := t.TempDir()
	parent := exec.CommandContext(t.Context(), os.Args[0], parentCommand, dir)
	_, stdinErr := parent.StdinPipe()
	stdout, stdoutErr := parent.StdoutPipe()
	if err := errors.Join(stdinErr, stdoutErr, parent.Start()); err != nil {
		t.Fatal(err)
	}
	dsn, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	storeRow(t, strings.TrimSpace(dsn))
	_ = parent.Process.Kill()
	_ = parent.Wait()
	// This start waits for the orphan's lock, so it returns only once the orphan has ended.
	mustRun(t, start(t, dir).DSN(), expectRow)
}

func TestAFailedStartSaysWhyAndFreesTheDirectory(t *testing.T) {
	dir := t.TempDir()
	if _, err := Start(t.Context(), Options{Dir: dir, ExtraConfig: "<unclosed>"}); err == nil || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v", err)
	}
	e := start(t, dir)
	library, err := Library(t.Context(), io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	other, rival := t.TempDir(), access{Port: e.access.Port, Password: "a", ReaderPassword: "b"}
	if err := writeSettings(other, rival, ""); err != nil {
		t.Fatal(err)
	}
	if _, err := launch(t.Context(), library, other, rival, nil); !lostPort(err) {
		t.Errorf("on a taken port: %v", err)
	}
}
