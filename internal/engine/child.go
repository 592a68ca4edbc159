package engine

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/creack/pty"
	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// childCommand is the first argument of a process that is to be the engine.
const childCommand = "__embedded-clickhouse"

// RunChildIfAsked turns this process into the engine, and never returns, when Start launched it
// for that. Call it first in main and in TestMain.
func RunChildIfAsked() {
	if len(os.Args) < 3 || os.Args[1] != childCommand {
		return
	}
	// The parent decides when the engine stops: it has batches to flush first.
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	if err := runClickHouse(os.Args[2], os.Args[3:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// runClickHouse runs `clickhouse local` from the library, with the given arguments.
func runClickHouse(library string, args []string) error {
	runtime.LockOSThread()
	handle, err := purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_GLOBAL)
	if err != nil {
		return fmt.Errorf("load %s: %w", library, err)
	}
	var (
		run         func(argc int32, argv **byte) uintptr
		resultError func(result uintptr) string
	)
	purego.RegisterLibFunc(&run, handle, "chdb_query_cmdline")
	purego.RegisterLibFunc(&resultError, handle, "chdb_result_error")

	terminal, err := attachTerminal()
	if err != nil {
		return fmt.Errorf("open a pseudo-terminal: %w", err)
	}
	defer terminal.Close()
	args = append([]string{
		"clickhouse", "--interactive", "--disable_suggestion", "--history_file=" + os.DevNull,
		"--progress=off", "--progress-table=off", "--enable-progress-table-toggle=0",
	}, args...)
	argv, err := syscall.SlicePtrFromStrings(args)
	if err != nil {
		return err
	}
	result := run(int32(len(args)), &argv[0])
	runtime.KeepAlive(argv)
	if result == 0 {
		return nil
	}
	if message := resultError(result); message != "" {
		return errors.New(message)
	}
	return nil
}

// attachTerminal makes standard input a terminal on which end-of-file is already typed.
//
// Unless it runs interactively, this version of `clickhouse local` aborts whenever a connection
// ends in an error, such as a wrong password (ClickHouse pull request 115715). Interactively it
// runs its query as usual and then shows a prompt, which the end-of-file closes.
func attachTerminal() (*os.File, error) {
	keyboard, terminal, err := pty.Open()
	if err != nil {
		return nil, err
	}
	defer terminal.Close()
	const endOfFile = "\x04"
	_, err = keyboard.WriteString(endOfFile)
	return keyboard, errors.Join(err, unix.Dup2(int(terminal.Fd()), syscall.Stdin))
}
