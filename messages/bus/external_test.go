package bus_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiffin/tiffin/messages/bus"
	"github.com/tiffin/tiffin/test/ports"
)

func startServer(t *testing.T, options *server.Options) *server.Server {
	t.Helper()
	options.Host, options.JetStream, options.NoSigs, options.StoreDir = "127.0.0.1", true, true, t.TempDir()
	options.JetStreamMaxStore = 1 << 40
	s, err := server.NewServer(options)
	require.NoError(t, err)
	s.Start()
	t.Cleanup(func() { halt(s) })
	require.True(t, s.ReadyForConnections(patience))
	return s
}

func halt(s *server.Server) {
	s.Shutdown()
	s.WaitForShutdown()
}

// lines is a log that a test can read while it is written.
type lines chan string

func (l lines) Write(line []byte) (int, error) {
	l <- string(bytes.TrimSpace(line))
	return len(line), nil
}

func TestExternalServerMayBeDownAtTheStartAndComeBackWiped(t *testing.T) {
	t.Parallel()
	port, log := ports.Reserve(), make(lines, 1000)
	address := fmt.Sprint("127.0.0.1:", port)
	b := open(t, bus.Config{URL: "nats://tiffin:hunter2@" + address, Log: slog.New(slog.NewTextHandler(log, nil))})
	in := newInbox()
	in.consume(t, b, "checkout")
	require.False(t, b.Embedded())
	require.Equal(t, address, b.Address())

	var previous bus.StreamState
	for _, id := range []string{"1", "2"} {
		require.Eventually(t, func() bool { return !b.Connected() }, patience, tick)
		require.ErrorIs(t, b.Publish(t.Context(), numbered("refused", 1)), bus.ErrDisconnected)
		_, err := b.Ensure(t.Context())
		require.ErrorIs(t, err, bus.ErrDisconnected)

		s := startServer(t, &server.Options{Port: port, Username: "tiffin", Password: "hunter2"})
		state := ensure(t, b)
		require.NotEqual(t, previous.Created, state.Created)
		require.Zero(t, state.LastSeq, "nothing was buffered during the outage")
		require.Equal(t, 1, streamOf(t, b).CachedInfo().Config.Replicas)
		publish(t, b, paid("demo", id))
		require.Equal(t, id, receive(t, in).ID)
		previous = state
		halt(s)
	}

	require.NotEmpty(t, log)
	for range len(log) {
		require.NotContains(t, <-log, "hunter2")
	}
}

func startCluster(t *testing.T) (servers []*server.Server, urls string) {
	t.Helper()
	ports := []int{ports.Reserve(), ports.Reserve(), ports.Reserve()}
	var routes, clients []string
	for _, port := range ports {
		routes = append(routes, fmt.Sprint("nats://127.0.0.1:", port))
	}
	for i, port := range ports {
		s := startServer(t, &server.Options{
			ServerName: fmt.Sprint("n", i),
			Port:       server.RANDOM_PORT,
			Cluster:    server.ClusterOpts{Name: t.Name(), Host: "127.0.0.1", Port: port},
			Routes:     server.RoutesFromStr(strings.Join(routes, ",")),
		})
		servers, clients = append(servers, s), append(clients, s.ClientURL())
	}
	return servers, strings.Join(clients, ",")
}

func TestClusterKeepsTheStreamThroughTheLossOfItsLeader(t *testing.T) {
	t.Parallel()
	servers, urls := startCluster(t)
	require.Eventually(t, func() bool {
		return slices.ContainsFunc(servers, func(s *server.Server) bool { return len(s.JetStreamClusterPeers()) == len(servers) })
	}, patience, tick)
	b, in := open(t, bus.Config{URL: urls}), newInbox()
	before := ensure(t, b)
	publishEventually := func(id string) {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			require.NoError(c, b.Publish(t.Context(), []bus.Message{paid("demo", id)}))
		}, patience, 100*time.Millisecond)
	}
	publishEventually("1")
	info := streamOf(t, b).CachedInfo()
	require.Equal(t, 3, info.Config.Replicas)
	in.consume(t, b, "checkout")
	require.Equal(t, "1", receive(t, in).ID)

	halt(servers[slices.IndexFunc(servers, func(s *server.Server) bool { return s.Name() == info.Cluster.Leader })])
	after := ensure(t, b)
	require.Equal(t, before.Created, after.Created)
	require.NotZero(t, after.LastSeq)
	publishEventually("2")
	for receive(t, in).ID != "2" {
		t.Log("the first event was delivered again")
	}
}
