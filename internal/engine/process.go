package engine

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	tablesDir   = "clickhouse"
	logFile     = "engine.log"
	stopTimeout = time.Minute

	// serveQuery listens until descriptor 3 closes. That is a pipe from the parent, the lifeline, so
	// the engine cannot outlive it.
	serveQuery = "SYSTEM START LISTEN TCP; SELECT count() FROM file('/dev/fd/3', LineAsString) FORMAT Null"
)

// process is the child that runs ClickHouse.
type process struct {
	cmd      *exec.Cmd
	lifeline io.Closer
	logPath  string
	done     chan struct{}
	err      error // set before done closes
}

// launch starts the child and waits until it answers.
func launch(ctx context.Context, library, dir string, a access, lock *os.File) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	log, err := os.OpenFile(filepath.Join(dir, logFile), os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	childEnd, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childEnd.Close()

	cmd := exec.Command(self, childCommand, library,
		"--path="+filepath.Join(dir, tablesDir), "--config-file="+filepath.Join(dir, configFile),
		"--listen_host=127.0.0.1", "--tcp_port="+strconv.Itoa(a.Port), "--query="+serveQuery)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	// On a capable terminal, the prompt would wait for answers to its escape codes.
	cmd.Env = append(os.Environ(), "TERM=dumb", "TZ=UTC")
	cmd.ExtraFiles = []*os.File{childEnd, lock}
	// In a session of its own, the child does not get the terminal's Ctrl-C.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		lifeline.Close()
		return nil, fmt.Errorf("start the embedded ClickHouse: %w", err)
	}
	p := &process{cmd: cmd, lifeline: lifeline, logPath: log.Name(), done: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.done)
	}()
	if err := p.awaitReady(ctx, a); err != nil {
		_ = p.stop()
		return nil, err
	}
	return p, nil
}

func (p *process) awaitReady(ctx context.Context, a access) error {
	for a.ping(ctx) != nil {
		select {
		case <-p.done:
			return p.failure()
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
	return nil
}

func (p *process) stop() error {
	defer p.lifeline.Close()
	select {
	case <-p.done:
		return p.failure()
	default:
	}
	p.lifeline.Close()
	select {
	case <-p.done:
		if p.err != nil {
			return p.failure()
		}
		return nil
	case <-time.After(stopTimeout):
		_ = p.cmd.Process.Kill()
		<-p.done
		return fmt.Errorf("the embedded ClickHouse did not stop within %s and was killed", stopTimeout)
	}
}

// failure explains an end that nobody asked for.
func (p *process) failure() error {
	output, _ := os.ReadFile(p.logPath)
	return fmt.Errorf("the embedded ClickHouse ended (%s; see %s) %s", p.cmd.ProcessState, p.logPath, oneLine(string(output)))
}

// lostPort reports whether the engine failed because its port was taken.
func lostPort(err error) bool {
	return err != nil && strings.Contains(err.Error(), "Address already in use")
}

// oneLine shortens a program's output to fit an error message.
func oneLine(output string) string {
	return fmt.Sprintf("%.400s", strings.Join(strings.Fields(output), " "))
}
