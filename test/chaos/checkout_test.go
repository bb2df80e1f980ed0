package chaos

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiffin/tiffin/cmd/tiffin/node"
	"github.com/tiffin/tiffin/domain/order"
	"github.com/tiffin/tiffin/messages"
	"github.com/tiffin/tiffin/test/rig"
)

func TestEachWayFromAPaymentToItsOrderIsEnoughAlone(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"forecast", "nudge", "sweep"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			settings := node.Environment{}
			if way != "nudge" {
				settings["TIFFIN_NATS_URL"] = newNATS(t).URL() // It is never started.
			}
			r := rig.Start(t, settings)
			if way != "forecast" {
				r.Node.Store.OnForecast = func(string, *messages.Forecast) {}
			}
			if way != "sweep" {
				_, err := r.Node.Store.Pool().Exec(t.Context(), `alter table checkouts alter queued_at set default now() + interval '1 day'`)
				require.NoError(t, err)
			}
			assert.Equal(t, order.Paid, r.PaidOrder().Status)
		})
	}
}
