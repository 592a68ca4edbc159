// Package engine runs an embedded ClickHouse (chDB) as a child process that serves the native
// protocol on loopback, so that one client code path fits a laptop, a test and a cluster.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
)

const (
	// ownerLockFile is held by the process that called Start, and engineLockFile by its child too.
	// A start is refused by the first, but waits for the second: an engine whose parent was killed
	// is already stopping.
	ownerLockFile  = "owner.lock"
	engineLockFile = "engine.lock"

	// portAttempts covers another process taking a free port before the engine binds it.
	portAttempts = 3
)

// ErrInUse is wrapped by Start's error when another process has the data directory.
var ErrInUse = errors.New("in use by another Spanledger process")

// Options says where an engine keeps its data and where it listens.
type Options struct {
	// Dir is the data directory. It is created if missing.
	Dir string
	// Port is the loopback port. Zero takes the directory's last port if that is free, else any.
	Port int
	// Progress, if set, gets a line for each slow step, such as the first download.
	Progress io.Writer
	// ExtraConfig is XML to add to the server configuration, such as <remote_servers>.
	ExtraConfig string
}

// Engine is a running embedded ClickHouse.
type Engine struct {
	access  access
	process *process
	locks   []*os.File
	stop    sync.Once
	stopErr error
}

// Start runs an engine and returns once it answers. The context bounds the start only: the engine
// runs until Stop, or until this process ends in any way.
func Start(ctx context.Context, opts Options) (*Engine, error) {
	if opts.Dir == "" {
		return nil, errors.New("the embedded ClickHouse needs a data directory")
	}
	if opts.Progress == nil {
		opts.Progress = io.Discard
	}
	var err error
	if opts.Dir, err = filepath.Abs(opts.Dir); err != nil {
		return nil, err
	}
	e := &Engine{}
	if err := e.start(ctx, opts); err != nil {
		e.unlock()
		return nil, err
	}
	return e, nil
}

func (e *Engine) start(ctx context.Context, opts Options) error {
	engineLock, err := e.lock(ctx, opts)
	if err != nil {
		return err
	}
	library, err := Library(ctx, opts.Progress)
	if err != nil {
		return err
	}
	if e.access, err = loadAccess(opts.Dir); err != nil {
		return err
	}
	if err := writeSettings(opts.Dir, e.access, opts.ExtraConfig); err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		if e.access.Port, err = choosePort(opts.Port, e.access.Port); err != nil {
			return err
		}
		if err := e.access.save(opts.Dir); err != nil {
			return err
		}
		e.process, err = launch(ctx, library, opts.Dir, e.access, engineLock)
		if !lostPort(err) || attempt == portAttempts {
			return err
		}
	}
}

// lock takes the data directory, and returns the lock that the child is to share.
func (e *Engine) lock(ctx context.Context, opts Options) (*os.File, error) {
	if err := os.MkdirAll(filepath.Join(opts.Dir, tablesDir), 0o700); err != nil {
		return nil, fmt.Errorf("data directory: %w", err)
	}
	owner, err := tryLock(filepath.Join(opts.Dir, ownerLockFile))
	if errors.Is(err, errLocked) {
		return nil, fmt.Errorf("data directory %s is %w: stop it, or choose another with --data", opts.Dir, ErrInUse)
	}
	if err != nil {
		return nil, fmt.Errorf("data directory: %w", err)
	}
	e.locks = append(e.locks, owner)
	shared, err := awaitLock(ctx, filepath.Join(opts.Dir, engineLockFile), func() {
		fmt.Fprintln(opts.Progress, "Waiting for the previous embedded ClickHouse to stop")
	})
	if err != nil {
		return nil, err
	}
	e.locks = append(e.locks, shared)
	return shared, nil
}

func (e *Engine) unlock() {
	for _, lock := range e.locks {
		unlock(lock)
	}
}

// DSN is the address and credentials of the user that may do everything.
func (e *Engine) DSN() string { return e.access.ownerDSN() }

// ReaderDSN is the address and credentials of a user that may only select from Spanledger's
// databases, and change no setting but max_execution_time. Table functions such as file() and url()
// are refused. The scalar file() cannot be: it lets this user read any file that the engine can.
func (e *Engine) ReaderDSN() string { return e.access.readerDSN() }

// PID is the engine's process id.
func (e *Engine) PID() int { return e.process.cmd.Process.Pid }

// Done is closed when the engine has ended, by Stop or by itself. Stop then says why.
func (e *Engine) Done() <-chan struct{} { return e.process.done }

// Stop shuts the engine down, waits for it and frees the data directory. It returns an error if
// the engine had died or did not stop cleanly, and may be called again.
func (e *Engine) Stop() error {
	e.stop.Do(func() {
		e.stopErr = e.process.stop()
		e.unlock()
	})
	return e.stopErr
}
