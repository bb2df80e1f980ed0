// Package rig starts a whole Tiffin for a test: a node on a database of its own,
// with embedded NATS, simulated channels, a shop, and a caller of each kind.
package rig

import (
	"bytes"
	"context"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tiffin/tiffin/channel"
	"github.com/tiffin/tiffin/channel/alipay/alipaysim"
	"github.com/tiffin/tiffin/channel/simulator"
	"github.com/tiffin/tiffin/channel/wechat/wechatsim"
	"github.com/tiffin/tiffin/cmd/tiffin/node"
	"github.com/tiffin/tiffin/httpapi/route"
	"github.com/tiffin/tiffin/persistence"
	"github.com/tiffin/tiffin/persistence/audit"
	"github.com/tiffin/tiffin/persistence/pgtest"
	"github.com/tiffin/tiffin/test/ports"
)

// JWTSecret signs the rig's customer tokens.
const JWTSecret = "the-secret-of-tests-and-of-nothing-else"

// Rig is a running Tiffin and all that surrounds it.
type Rig struct {
	Callers
	T    testing.TB
	Node *node.Node
	// Env is the node's settings. A change holds from the next Restart.
	Env    node.Environment
	Clock  *Clock
	Alipay simulator.Simulator
	Wechat simulator.Simulator
	// Log is all that the node has logged. It is shown if the test fails.
	Log *Log
}

// Start starts a rig, which ends with the test. Settings given here replace the rig's own.
func Start(t testing.TB, settings ...node.Environment) *Rig {
	t.Helper()
	r := Prepare(t, settings...)
	r.Clock.skipNearMidnight()
	r.Restart()
	r.Callers = Furnish(t, r.Node.URL, r.Node.Store)
	return r
}

// Prepare makes all of a rig but its node and callers, for tests that run nodes as processes.
func Prepare(t testing.TB, settings ...node.Environment) *Rig {
	t.Helper()
	r := &Rig{T: t, Clock: &Clock{}, Log: &Log{}, Env: node.Environment{
		"TIFFIN_DATABASE_URL": pgtest.URL(t), "TIFFIN_DATA_DIR": t.TempDir(), "TIFFIN_LISTEN": ports.ReserveAddress(), "TIFFIN_JWT_SECRET": JWTSecret,
		// A test that puts the clock forward by days must not meet a reconciliation that it did not ask for.
		"TIFFIN_RECONCILE_EVERY": "0s",
	}}
	var err error
	r.Alipay, err = alipaysim.Start(r.SimulatorOptions())
	r.use(r.Alipay, err)
	r.Wechat, err = wechatsim.Start(r.SimulatorOptions())
	r.use(r.Wechat, err)
	for _, given := range settings {
		maps.Copy(r.Env, given)
	}
	t.Cleanup(func() {
		if r.Node != nil {
			r.Node.Stop()
			r.audit()
		}
		if t.Failed() {
			t.Logf("the node's log:\n%s", r.Log)
		}
	})
	return r
}

// audit makes every test also a test of the invariants.
func (r *Rig) audit() {
	ctx := context.WithoutCancel(r.T.Context())
	store, err := persistence.Inspect(ctx, r.Env["TIFFIN_DATABASE_URL"])
	require.NoError(r.T, err)
	defer store.Close()
	report, err := audit.Run(ctx, store)
	require.NoError(r.T, err)
	require.Empty(r.T, report.String())
}

// SimulatorOptions gives a simulator the rig's clock, and retries that come within a second.
func (r *Rig) SimulatorOptions() simulator.Options {
	return simulator.Options{Now: r.Clock.Now, RetryScale: 0.001, EarlyBills: true}
}

func (r *Rig) use(started simulator.Simulator, err error) {
	require.NoError(r.T, err)
	r.T.Cleanup(func() { _ = started.Close() })
	maps.Copy(r.Env, started.Env())
}

// Restart stops the node if it runs, and starts it on the same address and data.
func (r *Rig) Restart() {
	r.T.Helper()
	if r.Node != nil {
		r.Node.Stop()
	}
	settings, err := r.Env.Settings()
	require.NoError(r.T, err)
	log := slog.New(route.WithTraceIDs(slog.NewJSONHandler(r.Log, &slog.HandlerOptions{Level: settings.LogLevel})))
	r.Node, err = node.Start(r.T.Context(), settings, node.Options{Version: "test", Now: r.Clock.Now, Log: log})
	require.NoError(r.T, err)
	r.store = r.Node.Store
}

// Clock is the time of the node and the simulators. It runs, and can be put forward.
type Clock struct {
	ahead atomic.Int64
}

// Now gives the time.
func (c *Clock) Now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }

// Advance puts the clock forward.
func (c *Clock) Advance(by time.Duration) { c.ahead.Add(int64(by)) }

// AdvanceTo puts the clock forward to a time, unless that has passed.
func (c *Clock) AdvanceTo(when time.Time) { c.Advance(max(0, when.Sub(c.Now()))) }

// Midnight gives the start of the day that is some days from today, in the zone of the channels and the rig's shop.
func (c *Clock) Midnight(days int) time.Time {
	year, month, today := c.Now().In(channel.Zone).Date()
	return time.Date(year, month, today+days, 0, 0, 0, 0, channel.Zone)
}

// skipNearMidnight starts the next day if this one is nearly over, since tickets, takings and bills start again then.
func (c *Clock) skipNearMidnight() {
	const longerThanATest = 2 * time.Minute
	if next := c.Midnight(1); next.Sub(c.Now()) <= longerThanATest {
		c.AdvanceTo(next)
	}
}

// Log collects output from many goroutines.
type Log struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *Log) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
