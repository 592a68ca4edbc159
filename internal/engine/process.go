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

	// serveQuery listens until standard input closes. Standard input is a pipe from the parent, so
	// the engine cannot outlive it.
	serveQuery = "SYSTEM START LISTEN TCP; SELECT count() FROM file('/dev/stdin', LineAsString) FORMAT Null"
)

// process is the child that runs ClickHouse.
type process struct {
	cmd   *exec.Cmd
	stdin io.Closer
	done  chan struct{}
	err   error // set before done closes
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

	cmd := exec.Command(self, childCommand, library,
		"--path="+filepath.Join(dir, tablesDir), "--config-file="+filepath.Join(dir, configFile),
		"--listen_host=127.0.0.1", "--tcp_port="+strconv.Itoa(a.Port), "--query="+serveQuery)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	cmd.ExtraFiles = []*os.File{lock}
	// In a session of its own, the child does not get the terminal's Ctrl-C.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	p := &process{cmd: cmd, done: make(chan struct{})}
	if p.stdin, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the embedded ClickHouse: %w", err)
	}
	go p.wait(log.Name())
	if err := p.awaitReady(ctx, a); err != nil {
		_ = p.stop()
		return nil, err
	}
	return p, nil
}

func (p *process) wait(logPath string) {
	defer close(p.done)
	if err := p.cmd.Wait(); err != nil {
		output, _ := os.ReadFile(logPath)
		p.err = fmt.Errorf("the embedded ClickHouse ended (%w; see %s) %s", err, logPath, oneLine(string(output)))
	}
}

func (p *process) awaitReady(ctx context.Context, a access) error {
	for a.ping(ctx) != nil {
		select {
		case <-p.done:
			if p.err == nil {
				return fmt.Errorf("the embedded ClickHouse ended before it answered")
			}
			return p.err
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
	return nil
}

func (p *process) stop() error {
	p.stdin.Close()
	select {
	case <-p.done:
		return p.err
	case <-time.After(stopTimeout):
		_ = p.cmd.Process.Kill()
		<-p.done
		return fmt.Errorf("the embedded ClickHouse did not stop within %s and was killed", stopTimeout)
	}
}

// lostPort reports whether the engine failed because its port was taken.
func lostPort(err error) bool {
	return err != nil && strings.Contains(err.Error(), "Address already in use")
}

// oneLine shortens a program's output to fit an error message.
func oneLine(output string) string {
	return fmt.Sprintf("%.400s", strings.Join(strings.Fields(output), " "))
}
