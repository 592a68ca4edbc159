package engine

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/ebitengine/purego"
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

	argv, err := syscall.SlicePtrFromStrings(append([]string{"clickhouse"}, args...))
	if err != nil {
		return err
	}
	result := run(int32(len(args)+1), &argv[0])
	runtime.KeepAlive(argv)
	if result == 0 {
		return nil
	}
	if message := resultError(result); message != "" {
		return errors.New(message)
	}
	return nil
}
