package bus_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tiffin/tiffin/messages/bus"
)

func streamOf(t *testing.T, b *bus.Bus) jetstream.Stream {
	t.Helper()
	stream, err := b.JetStream().Stream(t.Context(), bus.Stream)
	require.NoError(t, err)
	return stream
}

func TestBadSettingsAreNamed(t *testing.T) {
	t.Parallel()
	dir, usedDir := t.TempDir(), t.TempDir()
	other := open(t, bus.Config{DataDir: usedDir, Listen: "127.0.0.1:0", SubscriberPassword: password})
	portTaken := "TIFFIN_NATS_LISTEN: listen tcp " + other.Address() + ": bind: address already in use"
	for want, cfg := range map[string]bus.Config{
		"needs TIFFIN_DATA_DIR":                 {},
		"needs TIFFIN_NATS_SUBSCRIBER_PASSWORD": {DataDir: dir, Listen: "127.0.0.1:0"},
		"TIFFIN_NATS_LISTEN must be host:port":  {DataDir: dir, Listen: "4222", SubscriberPassword: password},
		portTaken:                               {DataDir: dir, Listen: other.Address(), SubscriberPassword: password},
		"cannot be used with TIFFIN_NATS_URL":   {URL: other.Address(), Listen: "127.0.0.1:0", SubscriberPassword: password},
		"is in use by another process":          {DataDir: usedDir},
		"keeps one replica":                     {DataDir: dir, Replicas: 3},
		"cannot be negative":                    {DataDir: dir, MaxBytes: -1},
		"TIFFIN_NATS_URL must look like":        {URL: "nats://me:hunter2%@" + other.Address()},
		"Authorization Violation":               {URL: "nats://me:hunter2@" + other.Address()},
	} {
		cfg.Log = logTo(t)
		_, err := bus.Open(t.Context(), cfg)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestEmbeddedStreamOutlivesARestartAndTakesNewLimits(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	dir := t.TempDir()
	first := open(t, bus.Config{DataDir: dir})
	require.True(t, first.Embedded())
	require.Empty(t, first.Address())
	config := streamOf(t, first).CachedInfo().Config
	require.Equal(t, jetstream.FileStorage, config.Storage)
	require.Equal(t, 72*time.Hour, config.MaxAge)
	require.EqualValues(t, 1<<30, config.MaxBytes)
	publish(t, first, numbered("a", 3)...)
	before := ensure(t, first)
	first.Close()
	require.ErrorIs(t, first.Publish(t.Context(), numbered("b", 1)), bus.ErrDisconnected)

	second := open(t, bus.Config{DataDir: dir, MaxAge: time.Hour})
	defer second.Close()
	after := ensure(t, second)
	require.Equal(t, before.Created, after.Created)
	require.EqualValues(t, 3, after.LastSeq)
	require.Equal(t, time.Hour, streamOf(t, second).CachedInfo().Config.MaxAge)
}

func TestConcurrentPublishersStoreEveryEventInOrder(t *testing.T) {
	t.Parallel()
	const publishers, each = 3, 1100
	b := open(t, bus.Config{})
	var group sync.WaitGroup
	for p := range publishers {
		group.Go(func() { assert.NoError(t, b.Publish(t.Context(), numbered(fmt.Sprint(p, "-"), each))) })
	}
	group.Wait()
	require.EqualValues(t, publishers*each, ensure(t, b).LastSeq)

	reader, err := streamOf(t, b).OrderedConsumer(t.Context(), jetstream.OrderedConsumerConfig{})
	require.NoError(t, err)
	messages, err := reader.Messages()
	require.NoError(t, err)
	defer messages.Stop()
	next := map[byte]int{}
	for range publishers * each {
		msg, err := messages.Next(jetstream.NextMaxWait(patience))
		require.NoError(t, err)
		id := msg.Headers().Get(jetstream.MsgIDHeader)
		require.Equal(t, fmt.Sprintf("%c-%d", id[0], next[id[0]]), id)
		require.Equal(t, "order "+id, string(msg.Data()))
		next[id[0]]++
	}
}

func TestARepeatedIDIsStoredOnce(t *testing.T) {
	t.Parallel()
	b := open(t, bus.Config{})
	publish(t, b, paid("demo", "1"), paid("demo", "2"), paid("demo", "1"))
	require.EqualValues(t, 2, ensure(t, b).LastSeq)
}

func TestOneRefusedEventFailsThePublish(t *testing.T) {
	t.Parallel()
	b := open(t, bus.Config{})
	config := streamOf(t, b).CachedInfo().Config
	config.MaxMsgSize = 100
	_, err := b.JetStream().UpdateStream(t.Context(), config)
	require.NoError(t, err)
	between := func(bad bus.Message) error {
		return b.Publish(t.Context(), []bus.Message{paid("demo", "before"), bad, paid("demo", "after")})
	}
	require.ErrorContains(t, between(bus.Message{Subject: "tiffin.x", ID: "big", Data: make([]byte, 200)}), "exceeds maximum")
	require.ErrorIs(t, between(bus.Message{Subject: "tiffin.x", ID: "huge", Data: make([]byte, 2<<20)}), nats.ErrMaxPayload)
	require.ErrorIs(t, between(bus.Message{Subject: "tiffin.x y", ID: "spaced"}), nats.ErrBadSubject)
	require.ErrorIs(t, between(bus.Message{Subject: "elsewhere", ID: "astray"}), jetstream.ErrNoStreamResponse)
}

func TestAFailedDeliveryComesBackAndBlocksNoOther(t *testing.T) {
	t.Parallel()
	b, in := open(t, bus.Config{}), newInbox()
	publish(t, b, paid("demo", "hard"), bus.Message{Subject: "tiffin.order.demo.ready", ID: "unwanted"}, paid("demo", "easy"))
	var easyDone bool
	background(t, func(ctx context.Context) error {
		return b.Consume(ctx, "checkout", []string{"tiffin.order.*.paid"}, 1, func(ctx context.Context, d bus.Delivery) error {
			if d.ID == "hard" && (!easyDone || d.Deliveries < 3) {
				return errors.New("not yet")
			}
			easyDone = true
			return in.handle(ctx, d)
		})
	})
	require.Equal(t, bus.Delivery{
		Subject: "tiffin.order.demo.paid", ID: "easy", Data: []byte("order easy"), Sequence: 3, Deliveries: 1,
	}, receive(t, in))
	again := receive(t, in)
	require.Equal(t, "hard", again.ID)
	require.GreaterOrEqual(t, again.Deliveries, uint64(3))
	awaitAcknowledged(t, b, "checkout")
}

func awaitAcknowledged(t *testing.T, b *bus.Bus, durable string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		consumer, err := b.JetStream().Consumer(t.Context(), bus.Stream, durable)
		require.NoError(c, err)
		require.Zero(c, consumer.CachedInfo().NumAckPending)
		require.Zero(c, consumer.CachedInfo().NumPending)
	}, patience, tick)
}

func TestAConsumerThatLeavesHandsItsEventsToTheNext(t *testing.T) {
	t.Parallel()
	const concurrency, events = 3, 50
	b, started := open(t, bus.Config{}), newInbox()
	publish(t, b, numbered("", events)...)
	leave := background(t, func(ctx context.Context) error {
		return b.Consume(ctx, "checkout", []string{"tiffin.>"}, concurrency, func(ctx context.Context, d bus.Delivery) error {
			started <- d
			<-ctx.Done()
			return ctx.Err()
		})
	})
	for range concurrency {
		receive(t, started)
	}
	leave()
	require.Empty(t, started, "more handlers ran than allowed")

	in, seen := newInbox(), map[string]bool{}
	in.consume(t, b, "checkout")
	in.consume(t, b, "checkout")
	for range events {
		seen[receive(t, in).ID] = true
	}
	require.Len(t, seen, events)
}

func TestConsumeSurvivesTheLossOfItsConsumerAndOfTheStream(t *testing.T) {
	t.Parallel()
	b, in := open(t, bus.Config{}), newInbox()
	in.consume(t, b, "checkout")
	publish(t, b, paid("demo", "1"))
	require.Equal(t, "1", receive(t, in).ID)
	require.NoError(t, b.JetStream().DeleteConsumer(t.Context(), bus.Stream, "checkout"))
	require.Equal(t, "1", receive(t, in).ID)

	before := ensure(t, b)
	require.NoError(t, b.JetStream().DeleteStream(t.Context(), bus.Stream))
	require.ErrorIs(t, b.Publish(t.Context(), numbered("lost", 1)), jetstream.ErrNoStreamResponse)
	after := ensure(t, b)
	require.NotEqual(t, before.Created, after.Created)
	require.Zero(t, after.LastSeq)
	publish(t, b, paid("demo", "2"))
	require.Equal(t, "2", receive(t, in).ID)
}
