package testrig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Process is a running program whose output goes to a file.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	done    chan struct{}
	err     error // set before done closes
}

// Start runs a program in dir. It gets env and this process's environment, less any settings for
// Spanledger or OpenTelemetry that the developer's shell holds.
func Start(dir string, env []string, program string, args ...string) (*Process, error) {
	log, err := os.CreateTemp(dir, filepath.Base(program)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = dir, log, log, endWithParent()
	cmd.Env = append(slices.DeleteFunc(os.Environ(), isSetting), env...)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, logPath: log.Name(), done: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.done)
	}()
	return p, nil
}

func isSetting(variable string) bool {
	return strings.HasPrefix(variable, "OTEL_") ||
		strings.HasPrefix(variable, "SPANLEDGER_") && !strings.HasPrefix(variable, "SPANLEDGER_CHDB_")
}

// Await polls check as Poll does. If that fails, or the program ends first, the program is killed
// and the error holds its output.
func (p *Process) Await(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-p.done:
			cancel(errors.New(p.cmd.ProcessState.String()))
		case <-ctx.Done():
		}
	}()
	if err := Poll(ctx, check); err != nil {
		p.Kill()
		return p.explain(err)
	}
	return nil
}

// PID is the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Output is what the program has written so far.
func (p *Process) Output() string {
	output, _ := os.ReadFile(p.logPath)
	return string(output)
}

// Stop sends SIGTERM and waits. It returns an error unless the program then exits with status 0.
func (p *Process) Stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	select {
	case <-p.done:
	case <-time.After(Patience):
		p.Kill()
	}
	if p.err != nil {
		return p.explain(p.err)
	}
	return nil
}

// Kill sends SIGKILL and waits.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.done
}

func (p *Process) explain(err error) error {
	output := p.Output()
	return fmt.Errorf("%s: %w\n%s", filepath.Base(p.cmd.Path), err, output[max(0, len(output)-4000):])
}
