package sim

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

var (
	orders = flag.Int("orders", 1000, "how many orders to simulate")
	first  = flag.Uint64("first", 1, "the first seed; those after it follow")
	seed   = flag.Uint64("seed", 0, "replay this seed alone, and print all that happens")
)

func TestSimulation(t *testing.T) {
	if *seed != 0 {
		require.NoError(t, Run(*seed, Tally{}, os.Stdout))
		return
	}
	// A world's heap is tiny, so the collector would otherwise run all the time.
	defer debug.SetGCPercent(debug.SetGCPercent(800))

	began, worlds := time.Now(), uint64((*orders+OrdersPerWorld-1)/OrdersPerWorld)
	var taken atomic.Uint64
	tallies := make([]Tally, runtime.GOMAXPROCS(0))
	group, ctx := errgroup.WithContext(t.Context())
	for i := range tallies {
		tallies[i] = Tally{}
		group.Go(func() error {
			for n := taken.Add(1); n <= worlds && ctx.Err() == nil; n = taken.Add(1) {
				if err := Run(*first+n-1, tallies[i], nil); err != nil {
					return fmt.Errorf("%w\nreplay it: go test ./test/sim -run TestSimulation -v -seed %d", err, *first+n-1)
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}

	total := Tally{}
	for _, tally := range tallies {
		for name, count := range tally {
			total[name] += count
		}
	}
	for _, name := range slices.Sorted(maps.Keys(total)) {
		t.Logf("%16d  %s", total[name], name)
	}
	t.Logf("%d orders in %d worlds took %s", total["order.placed"], worlds, time.Since(began).Round(time.Millisecond))
	for _, name := range mustHappen {
		assert.Positive(t, total[name], "the run never reached %q, so it says nothing of it", name)
	}
}

var mustHappen = []string{
	"order.completed", "order.reminded", "order.items_refunded", "order.cancelling", "order.refunding",
	"cancelled: CUSTOMER", "cancelled: MERCHANT_REJECTED", "cancelled: MERCHANT_CANCELLED",
	"cancelled: NOT_ACCEPTED", "cancelled: REFUNDED", "cancelled: TIMEOUT",
	"payment.attempt_unknown", "payment.attempt_refused", "payment.surplus_received", "payment.closed",
	"refund.succeeded", "refund.failed", "refund.replaced", "refund.settled_outside", "refund.made_outside",
	"case: REFUND_SLOW", "balance too low", "stale commit refused", "commit on a forecast", "groundless commit refused",
	"fault: crash before a commit", "fault: crash after a commit", "fault: commit lands late", "fault: second activation",
	"fault: call lands late", "fault: call's reply lost", "fault: notification lost", "fault: nudge lost", "fault: channel down",
}

func TestASeedReplaysExactly(t *testing.T) {
	story := func(seed uint64) string {
		var trace strings.Builder
		require.NoError(t, Run(seed, Tally{}, &trace))
		return trace.String()
	}
	for seed := range uint64(4) {
		told, retold := story(seed), story(seed)
		assert.Equal(t, told, retold)
		assert.NotEqual(t, told, story(seed+4))
	}
}
