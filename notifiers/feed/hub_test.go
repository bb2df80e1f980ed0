package feed_test

import (
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiffin/tiffin/domain/fault"
	"github.com/tiffin/tiffin/messages"
	"github.com/tiffin/tiffin/messages/bus"
	"github.com/tiffin/tiffin/notifiers/feed"
	"github.com/tiffin/tiffin/test/ports"
)

const (
	patience = time.Minute
	tick     = 10 * time.Millisecond
	reload   = "reload"
)

var quiet = slog.New(slog.DiscardHandler)

// world is a NATS server that can be stopped and started, and a node's hub on it.
type world struct {
	t      *testing.T
	port   int
	store  string
	server *server.Server
	bus    *bus.Bus
	hub    *feed.Hub
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{t: t, port: ports.Reserve(), store: t.TempDir()}
	w.start()
	t.Cleanup(w.stop)
	var err error
	w.bus, err = bus.Open(t.Context(), bus.Config{URL: w.server.ClientURL(), Log: quiet})
	require.NoError(t, err)
	t.Cleanup(w.bus.Close)
	w.hub = w.anotherHub()
	return w
}

func (w *world) anotherHub() *feed.Hub {
	hub := feed.NewHub(w.bus, quiet)
	w.t.Cleanup(hub.Wait)
	return hub
}

func (w *world) start() {
	var err error
	w.server, err = server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: w.port, JetStream: true, NoSigs: true, StoreDir: w.store, JetStreamMaxStore: 1 << 40,
	})
	require.NoError(w.t, err)
	w.server.Start()
	require.True(w.t, w.server.ReadyForConnections(patience))
}

func (w *world) stop() {
	w.server.Shutdown()
	w.server.WaitForShutdown()
}

// publish sends an event for each name, which is its order's id and its body.
func (w *world) publish(names ...string) {
	w.t.Helper()
	var events []bus.Message
	for _, name := range names {
		events = append(events, bus.Message{Subject: messages.OrderSubject("demo", "paid"), ID: fmt.Sprintf("%.20s-1", name), Data: []byte(name)})
	}
	require.EventuallyWithT(w.t, func(c *assert.CollectT) { require.NoError(c, w.bus.Publish(w.t.Context(), events)) }, patience, tick)
}

func (w *world) stream() jetstream.Stream {
	stream, err := w.bus.JetStream().Stream(w.t.Context(), bus.Stream)
	require.NoError(w.t, err)
	return stream
}

type reader struct {
	*feed.Feed
	t        *testing.T
	position string
}

func (w *world) open(hub *feed.Hub, after string) *reader {
	w.t.Helper()
	opened, err := hub.Open(w.t.Context(), feed.Topic{ShopID: "demo"}, after)
	require.NoError(w.t, err)
	w.t.Cleanup(opened.Close)
	return &reader{Feed: opened, t: w.t}
}

// until reads up to an event, and gives all that it read.
func (r *reader) until(last string) (names []string) {
	r.t.Helper()
	for {
		events, position, open := r.Take()
		require.True(r.t, open)
		r.position = position.String()
		for _, event := range events {
			if names = append(names, string(event.Body)); event.Body == nil {
				names[len(names)-1] = reload
			}
		}
		if slices.Contains(names, last) {
			return names
		}
		select {
		case <-r.Ready():
		case <-time.After(patience):
			require.FailNow(r.t, "the feed is silent", "after %q", names)
		}
	}
}

func numbered(prefix string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

func TestANodeHasOneConsumerWhileItHasFeedsAndOtherwiseNone(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"a", "b"} {
		readers := []*reader{w.open(w.hub, ""), w.open(w.hub, ""), w.open(w.hub, "")}
		w.publish(name)
		for _, r := range readers {
			require.Equal(t, []string{name}, r.until(name))
			require.Equal(t, 1, w.stream().CachedInfo().State.Consumers)
			r.Close()
		}
		require.Eventually(t, func() bool { return w.stream().CachedInfo().State.Consumers == 0 }, patience, tick)
	}
}

func TestAReaderWhoHopsBetweenNodesGetsEachEventOnce(t *testing.T) {
	w := newWorld(t)
	hubs, names := []*feed.Hub{w.hub, w.anotherHub(), w.anotherHub()}, numbered("order", 300)
	w.open(hubs[0], "")
	w.open(hubs[1], "")
	r := w.open(w.hub, "")
	published := make(chan struct{})
	go func() {
		defer close(published)
		for few := range slices.Chunk(names, 5) {
			w.publish(few...)
		}
	}()
	var got []string
	for hop := 0; len(got) < len(names); hop++ {
		got = append(got, r.until(names[len(got)])...)
		r.Close()
		r = w.open(hubs[hop%len(hubs)], r.position)
	}
	<-published
	require.Equal(t, names, got)
}

func TestAPositionThatIsTooOldAsksForAReload(t *testing.T) {
	w := newWorld(t)
	r := w.open(w.hub, "")
	w.publish("a")
	r.until("a")
	r.Close()
	w.publish(numbered("order", 1001)...)
	far := w.open(w.hub, r.position)
	require.Equal(t, []string{reload}, far.until(reload))
	far.Close()

	w.publish("b", "c")
	require.NoError(t, w.stream().Purge(t.Context(), jetstream.WithPurgeKeep(1)))
	gone := w.open(w.hub, far.position)
	w.publish("d")
	require.Equal(t, []string{reload, "d"}, gone.until("d"))
}

func TestFeedsOutlastAnOutageAndNoticeARollback(t *testing.T) {
	w := newWorld(t)
	r := w.open(w.hub, "")
	w.publish("a")
	w.stop()
	_, err := w.hub.Open(t.Context(), feed.Topic{ShopID: "demo"}, "")
	require.True(t, fault.Is(err, fault.Unavailable), err)
	backup := t.TempDir()
	require.NoError(t, os.CopyFS(backup, os.DirFS(w.store)))
	w.start()
	w.publish("lost")
	require.Equal(t, []string{"a", "lost"}, r.until("lost"))
	beforeRollback := r.position

	// The stream grows past where it was, so that its numbers alone give nothing away.
	w.stop()
	w.store = backup
	w.start()
	w.publish("b", "c")
	require.Equal(t, reload, r.until(reload)[0])
	resumed := w.open(w.hub, beforeRollback)
	w.publish("d")
	r.until("d")
	require.Equal(t, reload, resumed.until("d")[0])
}

func TestAReaderWhoFallsBehindIsDroppedAndSlowsNobody(t *testing.T) {
	w := newWorld(t)
	slow, quick := w.open(w.hub, ""), w.open(w.hub, "")
	for _, name := range numbered("order", 10) {
		name += strings.Repeat(".", 500<<10)
		w.publish(name)
		quick.until(name)
	}
	events, _, open := slow.Take()
	require.False(t, open)
	require.Empty(t, events)
}
