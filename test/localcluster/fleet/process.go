package fleet

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/tiffin/tiffin/test/ports"
)

const loopback = "127.0.0.1"

// Process is a child that can be signalled.
type Process struct {
	command *exec.Cmd
	exited  chan struct{}
}

// launch gives the child a process group of its own, so that Ctrl-C leaves the
// order of stopping to the parent, and pipes that break if the parent dies.
func launch(output io.Writer, settings map[string]string, path string, args ...string) (*Process, error) {
	command := exec.CommandContext(context.Background(), path, args...)
	command.Dir, command.SysProcAttr = "/", &syscall.SysProcAttr{Setpgid: true}
	command.Stdout = struct{ io.Writer }{output}
	command.Stderr = command.Stdout
	command.Env = []string{"GORACE=atexit_sleep_ms=0"}
	for name, value := range settings {
		command.Env = append(command.Env, name+"="+value)
	}
	if _, err := command.StdinPipe(); err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	p := &Process{command: command, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		_ = command.Wait() // The process's state has the exit code.
	}()
	return p, nil
}

// PID is the process id.
func (p *Process) PID() int { return p.command.Process.Pid }

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.command.Process.Signal(signal) }

// Kill is kill -9.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Terminate sends SIGTERM, and waits for the process to end well.
func (p *Process) Terminate(ctx context.Context) error {
	p.Signal(syscall.SIGTERM)
	if err := await(ctx, "a process to end", p.Exited); err != nil {
		return err
	}
	if state := p.command.ProcessState; !state.Success() {
		return fmt.Errorf("after SIGTERM, process %d ended with %s", state.Pid(), state)
	}
	return nil
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func await(ctx context.Context, what string, holds func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for !holds() {
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, ctx.Err())
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

// Listening reports whether an address takes connections.
func Listening(ctx context.Context, address string) bool {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	return err == nil && conn.Close() == nil
}

func listen() (net.Listener, error) {
	return new(net.ListenConfig).Listen(context.Background(), "tcp", ports.Address(0))
}
