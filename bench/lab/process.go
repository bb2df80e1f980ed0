package lab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/tiffin/tiffin/cmd/tiffin/node"
	"github.com/tiffin/tiffin/test/ports"
)

// Tiffin names the system under test. The other systems are the rivals' designs.
const Tiffin = "tiffin"

// natsServer is the system that is only NATS.
const natsServer = "nats"

// The variables that make this program a server, beside Tiffin's own.
const (
	systemVariable      = "BENCH_SYSTEM"
	connectionsVariable = "BENCH_CONNECTIONS"
	profileVariable     = "BENCH_PROFILE"
)

// process is one running server.
type process struct {
	command *exec.Cmd
	exited  chan struct{}
	address string
	dataDir string
}

// launch starts a server and waits until it is ready. A rival, and a Tiffin that is
// to be profiled, is this same program.
func (l *Lab) launch(ctx context.Context, system string, d *Database, changes node.Environment) (*process, error) {
	env, err := l.settings(d.name, changes)
	if err != nil {
		return nil, err
	}
	p := &process{exited: make(chan struct{}), address: ports.ReserveAddress(), dataDir: env["TIFFIN_DATA_DIR"]}
	env["TIFFIN_LISTEN"] = p.address
	var program string
	if system == Tiffin && l.profiles == "" {
		program, err = l.tiffin(ctx)
	} else {
		env[systemVariable], env[profileVariable] = system, p.profile()
		program, err = os.Executable()
	}
	if err != nil {
		return nil, err
	}
	log, err := os.Create(p.log())
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p.command = command(ctx, program, env, "serve")
	p.command.Stdout, p.command.Stderr = log, log
	if err := p.command.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.command.Wait() // The log says why it ended.
		close(p.exited)
	}()
	if err := Await(ctx, system+" to be ready", func() (bool, error) { return p.ready(system) }); err != nil {
		p.stop()
		return nil, errors.Join(err, p.lastWords())
	}
	return p, nil
}

// Audit runs `tiffin audit`, which must find nothing, and gives the time that it took.
func (d *Database) Audit(ctx context.Context) (time.Duration, error) {
	program, buildErr := d.lab.tiffin(ctx)
	env, err := d.lab.settings(d.name, nil)
	if err := errors.Join(buildErr, err); err != nil {
		return 0, err
	}
	start := time.Now()
	if output, err := command(ctx, program, env, "audit").CombinedOutput(); err != nil {
		return 0, fmt.Errorf("tiffin audit: %w: %.2000s", err, output)
	}
	return time.Since(start), nil
}

// command runs in the data directory with just these settings, and those of Go's runtime.
func command(ctx context.Context, program string, env node.Environment, args ...string) *exec.Cmd {
	c := exec.CommandContext(ctx, program, args...)
	c.Dir = env["TIFFIN_DATA_DIR"]
	for _, name := range []string{"GOGC", "GOMEMLIMIT", "GOMAXPROCS", "GODEBUG"} {
		if value, set := os.LookupEnv(name); set {
			env[name] = value
		}
	}
	for name, value := range env {
		c.Env = append(c.Env, name+"="+value)
	}
	return c
}

func (p *process) log() string     { return filepath.Join(p.dataDir, "log") }
func (p *process) profile() string { return filepath.Join(p.dataDir, "profile") }

func (p *process) ready(system string) (bool, error) {
	select {
	case <-p.exited:
		return false, errors.New("it exited")
	default:
	}
	if system == natsServer {
		_, err := os.Stat(filepath.Join(p.dataDir, p.address))
		return err == nil, nil
	}
	response, err := http.Get("http://" + p.address + "/readyz")
	if err != nil {
		return false, nil //nolint:nilerr // It does not listen yet.
	}
	return response.StatusCode == http.StatusOK, response.Body.Close()
}

func (p *process) stop() {
	_ = p.command.Process.Signal(syscall.SIGTERM) // It fails only if the process has ended.
	select {
	case <-p.exited:
	case <-time.After(time.Minute):
		_ = p.command.Process.Kill()
		<-p.exited
	}
}

func (p *process) lastWords() error {
	log, err := os.ReadFile(p.log())
	if err != nil {
		return err
	}
	return fmt.Errorf("the server's log ends:\n%s", log[max(0, len(log)-2000):])
}
