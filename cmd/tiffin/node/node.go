// Package node owns a running Tiffin: its settings, and the wiring of its parts by hand.
package node

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tiffin/tiffin/actors"
	"github.com/tiffin/tiffin/actors/cluster"
	"github.com/tiffin/tiffin/actors/metrics"
	"github.com/tiffin/tiffin/actors/relay"
	"github.com/tiffin/tiffin/actors/workers"
	"github.com/tiffin/tiffin/channel"
	"github.com/tiffin/tiffin/domain/payment"
	"github.com/tiffin/tiffin/httpapi/route"
	"github.com/tiffin/tiffin/httpapi/view"
	"github.com/tiffin/tiffin/messages/bus"
	"github.com/tiffin/tiffin/persistence"
	"github.com/tiffin/tiffin/persistence/membership"
)

const (
	// stopTimeout bounds each stage of stopping.
	stopTimeout = 12 * time.Second
	// nudgesAtOnce is enough checkouts to fill a group commit.
	nudgesAtOnce = 256
)

// Options is what a node is given besides its settings.
type Options struct {
	Version string
	Now     func() time.Time
	Log     *slog.Logger
	// Extend, if set, may add routes before the node serves.
	Extend func(*Node) error
}

// Node is a running Tiffin.
type Node struct {
	Settings Settings
	Options

	Store   *persistence.Store
	Bus     *bus.Bus
	Cluster *cluster.Node
	Engine  *actors.Engine
	API     *route.API
	Links   view.Links
	// URL is where the node listens, and NotifyAddress where it does for notifications alone.
	URL, NotifyAddress string

	workers *workers.Workers
	relay   *relay.Relay
	nudge   bus.Handler
	metrics *metrics.Metrics
	// background is run from when the node has joined until it has stopped serving.
	background []func(context.Context)
	// draining ends when the node starts to stop, which is when long requests must end.
	draining context.Context
	stopping atomic.Bool
	// stops undoes the start, last first.
	stops []func()
}

// Start starts a node, and returns once it serves. ctx bounds only the start.
func Start(ctx context.Context, settings Settings, options Options) (*Node, error) {
	n := &Node{Settings: settings, Options: options}
	if err := n.start(ctx); err != nil {
		n.Stop()
		return nil, err
	}
	return n, nil
}

// Stop drains the node: it reports not ready, finishes its requests, hands over
// its actors, publishes what it committed, and leaves.
func (n *Node) Stop() {
	if !n.stopping.Swap(true) {
		for _, stop := range slices.Backward(n.stops) {
			stop()
		}
	}
}

func (n *Node) start(ctx context.Context) error {
	if err := n.Settings.Check(); err != nil {
		return err
	}
	for _, doubt := range n.Settings.Doubts() {
		n.Log.WarnContext(ctx, "a setting is doubtful", "why", doubt)
	}
	listener, err := n.listen(ctx, "TIFFIN_LISTEN", n.Settings.Listen)
	if err != nil {
		return err
	}
	n.URL = "http://" + listener.Addr().String()
	publicURL, notifyURL, err := n.Settings.Bases(listener.Addr().String())
	if err != nil {
		return err
	}
	accounts, err := n.Settings.OpenAccounts(notifyURL, n.Now, n.Log)
	if err != nil {
		return err
	}
	if err := n.Settings.CheckNotifyURL(notifyURL); err != nil && len(accounts.Names()) > 0 {
		n.Log.WarnContext(ctx, "payments will be found only by polling", "why", err)
	}
	if n.Store, err = n.Settings.Open(ctx); err != nil {
		return err
	}
	n.onStop(n.Store.Close)
	if err := n.Store.CheckDurability(ctx); err != nil {
		return fmt.Errorf("TIFFIN_DATABASE_URL: %w", err)
	}
	n.Links = view.Links{PublicURL: publicURL, Installation: n.Store.Installation()}

	n.wireEngine(accounts)
	if err := n.join(ctx); err != nil {
		return err
	}
	return n.serve(ctx, listener)
}

func (n *Node) wireEngine(accounts *channel.Accounts) {
	s := n.Settings
	n.Cluster = cluster.New(cluster.Config{
		Members: membership.New(n.Store.Pool()), Listen: s.ClusterListen, Advertise: s.ClusterAdvertise, Solo: s.NATSURL == "",
		Version: n.Version, Log: n.Log,
	})
	n.Engine = s.engine(n.Store, accounts, n.Links, n.Options)
	cache := actors.NewSnapshotCache(s.SnapshotCacheMB << 20)
	n.onStop(cache.Close)
	n.Engine.Orders, n.Engine.Payments = actors.Register(n.Cluster, n.Store, cache, s.rules(n.Store, n.Now), n.Log)

	n.workers = &workers.Workers{
		Engine: n.Engine, Store: n.Store, Gates: map[string]*channel.Gate{}, Slots: n.Cluster.OwnedSlots,
		KeepEvents: s.KeepEvents, HoldOrders: s.HoldOrders, Log: n.Log,
	}
	for _, name := range accounts.Channels() {
		n.workers.Gates[name] = channel.NewGate(s.ChannelRate, s.ChannelCalls)
	}
	n.relay = &relay.Relay{Store: n.Store, ReplayWindow: s.ReplayWindow, Log: n.Log}
	n.nudge, n.Store.OnForecast = n.workers.Nudge, n.workers.Foretell
	n.instrument()
	accounts.Wrap(func(name payment.Account, account channel.Channel) channel.Channel {
		return n.workers.Gates[name.Channel].Guard(account)
	})
}

// join joins the cluster before it opens NATS, so that a second node on the same
// data is refused before it touches the embedded store.
func (n *Node) join(ctx context.Context) error {
	if err := n.Cluster.Join(ctx); err != nil {
		return err
	}
	leave := sync.OnceFunc(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
		defer cancel()
		if err := n.Cluster.Leave(ctx); err != nil {
			n.Log.WarnContext(ctx, "the node did not leave cleanly", "error", err)
		}
	})
	n.onStop(leave)

	var err error
	if n.Bus, err = n.Settings.OpenBus(ctx, n.Log); err != nil {
		return err
	}
	n.onStop(n.Bus.Close)
	n.relay.Bus = n.Bus
	n.run(n.relay.Run)
	n.onStop(leave) // The actors finish while the relay can still publish for them.

	n.background = append(n.background, n.workers.Run, func(ctx context.Context) {
		if err := n.Bus.Consume(ctx, workers.CheckoutConsumer, workers.CheckoutSubjects, nudgesAtOnce, n.nudge); err != nil {
			n.Log.ErrorContext(ctx, "checkout gets no nudges, and is left to its sweep", "error", err)
		}
	})
	return nil
}

// run starts work that goes on until the node stops.
func (n *Node) run(works ...func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, work := range works {
		running.Go(func() { work(ctx) })
	}
	n.onStop(func() {
		cancel()
		running.Wait()
	})
}

func (n *Node) onStop(stop func()) { n.stops = append(n.stops, stop) }
