package bus

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const (
	startTimeout = time.Minute
	// storeLimit leaves the bound to the stream. By default the server would
	// refuse to load a stream whose limit exceeds the disk space free at start.
	storeLimit = 1 << 60
	maxClients = 2 * maxConsumers
)

// embedded is a NATS server inside this process.
type embedded struct {
	server *server.Server
	gate   *gate
	lock   *os.File
}

func startEmbedded(cfg Config) (*embedded, error) {
	e := &embedded{gate: newGate(cfg.SubscriberPassword)}
	if err := e.start(cfg); err != nil {
		e.stop()
		return nil, err
	}
	return e, nil
}

func (e *embedded) start(cfg Config) (err error) {
	options := &server.Options{
		ServerName:                 "tiffin",
		DontListen:                 cfg.Listen == "",
		NoSigs:                     true,
		MaxConn:                    maxClients,
		JetStream:                  true,
		JetStreamMaxStore:          storeLimit,
		StoreDir:                   cfg.DataDir,
		CustomClientAuthentication: e.gate,
	}
	if cfg.Listen != "" {
		if options.Host, options.Port, err = splitListen(cfg.Listen); err != nil {
			return err
		}
	}
	if e.lock, err = lockStore(cfg.DataDir); err != nil {
		return err
	}
	if e.server, err = server.NewServer(options); err != nil {
		return err
	}
	log := serverLog{log: cfg.Log, fatal: make(chan error, 1)}
	e.server.SetLogger(log, false, false)
	if e.gate.accounts, err = openAccounts(e.server); err != nil {
		return err
	}

	e.server.Start()
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); {
		if e.server.ReadyForConnections(100 * time.Millisecond) {
			return e.gate.accounts.owner.EnableJetStream(nil, nil)
		}
		select {
		case err := <-log.fatal:
			return err
		default:
		}
	}
	return fmt.Errorf("it was not ready within %s", startTimeout)
}

func splitListen(listen string) (string, int, error) {
	host, digits, splitErr := net.SplitHostPort(listen)
	port, portErr := strconv.ParseUint(digits, 10, 16)
	if splitErr != nil || portErr != nil {
		return "", 0, errors.New("TIFFIN_NATS_LISTEN must be host:port, such as 127.0.0.1:4222")
	}
	return host, cmp.Or(int(port), server.RANDOM_PORT), nil
}

// lockStore keeps out a second server, which would corrupt the store.
func lockStore(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(dir, "nats.lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("%s is in use by another process; give each node its own TIFFIN_DATA_DIR: %w", dir, err), lock.Close())
	}
	return lock, nil
}

func (e *embedded) ownerOptions() []nats.Option {
	return []nats.Option{
		nats.InProcessServer(e.server),
		nats.UserInfo(ownerUser, e.gate.ownerPassword),
		nats.CustomInboxPrefix(ownerInbox),
		nats.Timeout(startTimeout),
	}
}

// reserve bars subscribers from a durable consumer. Permissions are fixed at
// login, so a name not reserved before makes those connected log in again.
func (e *embedded) reserve(durable string) error {
	if !e.gate.reserve(durable) {
		return nil
	}
	connected, err := e.server.Connz(&server.ConnzOptions{Account: e.gate.accounts.subscribers.Name, Limit: maxClients})
	if err != nil {
		return err
	}
	for _, conn := range connected.Conns {
		_ = e.server.DisconnectClientByID(conn.Cid) // It fails only for a client that has left.
	}
	return nil
}

func (e *embedded) address() string {
	if addr := e.server.Addr(); addr != nil {
		return addr.String()
	}
	return ""
}

func (e *embedded) stop() {
	e.gate.open(nil) // Frees logins that wait for a start that failed.
	if e.server != nil {
		e.server.Shutdown()
		e.server.WaitForShutdown()
	}
	if e.lock != nil {
		_ = e.lock.Close() // Nothing was written to it.
	}
}

// serverLog passes on the server's warnings and errors, and keeps the first fatal one.
type serverLog struct {
	log   *slog.Logger
	fatal chan error
}

func (serverLog) Tracef(string, ...any)  {}
func (serverLog) Debugf(string, ...any)  {}
func (serverLog) Noticef(string, ...any) {}

func (l serverLog) Warnf(format string, args ...any) {
	l.log.Warn("embedded NATS", "says", fmt.Sprintf(format, args...))
}

func (l serverLog) Errorf(format string, args ...any) {
	l.log.Error("embedded NATS", "says", fmt.Sprintf(format, args...))
}

func (l serverLog) Fatalf(format string, args ...any) {
	l.Errorf(format, args...)
	err := fmt.Errorf(format, args...)
	for _, arg := range args {
		if refused, ok := arg.(*net.OpError); ok {
			err = fmt.Errorf("TIFFIN_NATS_LISTEN: %w", refused)
		}
	}
	select {
	case l.fatal <- err:
	default:
	}
}
