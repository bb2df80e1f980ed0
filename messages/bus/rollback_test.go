package bus_test

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/tiffin/tiffin/messages/bus"
)

func TestRewindBringsBackOnlyTheConsumersThatMayHaveSkipped(t *testing.T) {
	t.Parallel()
	b := open(t, bus.Config{DataDir: t.TempDir()})
	stream, consumers := streamOf(t, b), map[string]jetstream.Consumer{}
	for name, policy := range map[string]jetstream.DeliverPolicy{
		"ahead": jetstream.DeliverAllPolicy, "current": jetstream.DeliverAllPolicy, "behind": jetstream.DeliverAllPolicy, "new": jetstream.DeliverNewPolicy,
	} {
		consumer, err := stream.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: name, DeliverPolicy: policy})
		require.NoError(t, err)
		consumers[name] = consumer
	}
	// A consumer learns of a message after the stream has acknowledged it, so each is waited for.
	reads := func(name string, ids ...string) {
		t.Helper()
		for _, id := range ids {
			message, err := consumers[name].Next(jetstream.FetchMaxWait(patience))
			require.NoError(t, err, name)
			require.NoError(t, message.DoubleAck(t.Context()))
			require.Equal(t, id, message.Headers().Get(jetstream.MsgIDHeader), name)
		}
	}
	publish(t, b, paid("demo", "1"))
	trusted, err := ensure(t, b).StoredAt(t.Context(), 1)
	require.NoError(t, err)
	publish(t, b, paid("demo", "2"))
	reads("current", "1", "2")
	reads("new", "1", "2")
	_, err = stream.ResetConsumerToSequence(t.Context(), "ahead", 10)
	require.NoError(t, err)

	require.NoError(t, b.Rewind(t.Context(), time.Now().Add(time.Hour)))
	publish(t, b, paid("demo", "3"))
	reads("ahead", "3")
	reads("current", "3")

	require.NoError(t, b.Rewind(t.Context(), trusted))
	reads("current", "2", "3")
	reads("behind", "1", "2", "3")
	reads("new", "3")
}
