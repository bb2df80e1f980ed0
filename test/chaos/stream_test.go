package chaos

import (
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiffin/tiffin/actors/workers"
	"github.com/tiffin/tiffin/cmd/tiffin/node"
	"github.com/tiffin/tiffin/domain/cases"
	"github.com/tiffin/tiffin/domain/order"
	"github.com/tiffin/tiffin/messages/bus"
	"github.com/tiffin/tiffin/test/rig"
)

const refilled = "the stream was lost or rolled back"

// awaitEveryEvent waits until the stream holds all that PostgreSQL does.
func awaitEveryEvent(t *testing.T, r *rig.Rig) {
	t.Helper()
	stored := column(t, r.Node.Store, publishedSince, 0)
	require.NotEmpty(t, stored)
	rig.Await(t, "the stream to hold every event", func() bool { return streamHolds(t.Context(), r.Node.Bus, stored) })
}

func TestOrdersAndPaymentsConvergeWithoutNATS(t *testing.T) {
	t.Parallel()
	servers := newNATS(t)
	r := rig.Start(t, node.Environment{"TIFFIN_NATS_URL": servers.URL()})
	rejected := r.Step(r.PaidOrder(), "rejection")
	r.AwaitRefunds(*rejected.Lifecycle.PaymentID, "SUCCEEDED")
	r.AwaitOrder(rejected.ID, order.Cancelled)
	assert.Equal(t, http.StatusOK, readyStatus(t, r.Node.URL))

	require.NoError(t, servers.Start(t.Context()))
	awaitEveryEvent(t, r)
	r.AwaitDrained()

	require.NoError(t, servers[0].Wipe())
	require.NoError(t, servers.Start(t.Context()))
	awaitEveryEvent(t, r)
	assert.Contains(t, r.Log.String(), refilled)
}

func TestTheEmbeddedStreamOutlivesAKillAndIsNotRefilled(t *testing.T) {
	t.Parallel()
	r := rig.Prepare(t)
	killed, store := rig.Serve(t, r.Env), inspect(t, r.Env["TIFFIN_DATABASE_URL"])
	callers := rig.Furnish(t, killed.URL, store)
	for range 20 {
		callers.Customer.Post("/orders", rig.NewOrder()).Is(http.StatusCreated)
	}
	rig.Await(t, "the outbox to drain", func() bool { return len(column(t, store, `select batch::text from outbox`)) == 0 })
	killed.Signal(syscall.SIGKILL)
	killed.Wait()

	r.Restart()
	callers.Customer.At(r.Node.URL).Post("/orders", rig.NewOrder()).Is(http.StatusCreated)
	assert.Len(t, r.Published(), 21)
	assert.NotContains(t, r.Log.String(), refilled)
}

func TestEventsAreReplayedByHand(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	r.PaidOrder()
	require.Len(t, r.Published(), 3)
	stream, err := r.Node.Bus.JetStream().Stream(t.Context(), bus.Stream)
	require.NoError(t, err)
	require.NoError(t, stream.Purge(t.Context()))
	r.Restart() // So that the stream forgets the ids that it has just had.
	require.Empty(t, r.Published(), "an operator's purge is no loss")

	output, exitCode := rig.Run(t, r.Env, "events", "replay", "--since", "10m")
	assert.Zero(t, exitCode)
	assert.Contains(t, output, "3 events")
	awaitEveryEvent(t, r)
}

func TestAPoisonMessageOpensACaseAndBlocksNothing(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	require.NoError(t, r.Node.Bus.Publish(t.Context(), []bus.Message{{Subject: "tiffin.payment.succeeded", ID: "poison", Data: []byte("\xff{")}}))
	assert.Contains(t, r.AwaitCase(cases.PoisonMessage).Detail, "tiffin.payment.succeeded")

	r.PaidOrder()
	r.AwaitDrained()
	rig.Await(t, "checkout to acknowledge everything", func() bool {
		consumer, err := r.Node.Bus.JetStream().Consumer(t.Context(), bus.Stream, workers.CheckoutConsumer)
		require.NoError(t, err)
		info := consumer.CachedInfo()
		return info.Delivered.Stream > 1 && info.NumPending == 0 && info.NumAckPending == 0
	})
	assert.Len(t, r.OpenCases(), 1)
}

func TestStoredEventsAreKeptForTheTimeSet(t *testing.T) {
	t.Parallel()
	const week = 7 * 24 * time.Hour
	r := rig.Start(t, node.Environment{"TIFFIN_KEEP_EVENTS": "7d"})
	old, recent := r.Place(), r.Place()
	r.AwaitDrained()
	for id, age := range map[string]time.Duration{old.ID: week + time.Hour, recent.ID: week - time.Hour} {
		_, err := r.Node.Store.Pool().Exec(t.Context(), `update events set batch = batch - $2 where entity_id = $1`, id, age.Nanoseconds())
		require.NoError(t, err)
	}

	r.Restart()
	rig.Await(t, "the old event to go", func() bool { return r.Count(`select count(*) from events where entity_id = $1`, old.ID) == 0 })
	assert.Equal(t, []string{recent.ID}, column(t, r.Node.Store, `select entity_id from events`))
	assert.Equal(t, old, r.Order(old.ID))
}
