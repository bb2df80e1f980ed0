package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiffin/tiffin/channel/simulator"
	"github.com/tiffin/tiffin/domain/order"
	"github.com/tiffin/tiffin/httpapi/view"
	"github.com/tiffin/tiffin/persistence"
	"github.com/tiffin/tiffin/test/rig"
)

// Six orders are each stopped just after a different acknowledgement, and the node is killed.
func TestKillingANodeAtAnyStepLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	r := rig.Prepare(t, map[string]string{"TIFFIN_POLL_INTERVAL": "200ms"})
	process := rig.Serve(t, r.Env)
	store, err := persistence.Inspect(t.Context(), r.Env["TIFFIN_DATABASE_URL"])
	require.NoError(t, err)
	defer store.Close()
	r.Callers = rig.Furnish(t, process.URL, store)

	placed, notified := r.Place(), r.Place()
	paying, toNotify := r.StartPaying(r.Place()), r.StartPaying(notified)
	accepted, rejected, refunding := r.PaidOrder(), r.PaidOrder(), r.PaidOrder()
	r.Alipay.SetDelivery(simulator.Delivery{Hold: true})
	r.Alipay.Inject(simulator.Fault{Kind: simulator.Hang})
	r.Step(refunding, "rejection")
	awaitCalls(r, simulator.OpRefund, 1)
	r.Pay(toNotify)
	last := race(4, func(i int) rig.Response {
		switch i {
		case 0:
			return r.Staff.Post("/management/orders/"+accepted.ID+"/acceptance", object{"version": accepted.Version})
		case 1:
			return r.Staff.Post("/management/orders/"+rejected.ID+"/rejection", object{"version": rejected.Version})
		case 2:
			return r.Customer.PostWithKey("last", "/orders", rig.NewOrder())
		}
		assert.True(t, r.Alipay.Release(r.Alipay.TakeHeld()...))
		return rig.Response{}
	})
	process.Kill()
	require.Len(t, last[http.StatusOK], 2)

	// Only the acknowledged notification can have paid this order: the channel still hangs.
	r.Restart()
	r.AwaitOrder(notified.ID, order.Paid)
	require.NoError(t, r.Alipay.ClearFaults())
	assert.Equal(t, placed, r.Order(placed.ID))
	assert.Equal(t, order.Accepted, r.Order(accepted.ID).Status)
	assert.Equal(t, rig.Read[view.Order](last[http.StatusCreated][0], http.StatusCreated),
		rig.Read[view.Order](r.Customer.PostWithKey("last", "/orders", rig.NewOrder()), http.StatusOK))
	r.Pay(paying)
	r.AwaitOrder(paying.BusinessRef, order.Paid)
	for _, o := range []view.Order{rejected, refunding} {
		r.AwaitOrder(o.ID, order.Cancelled)
		trade := books(r, r.Payment(*o.Lifecycle.PaymentID))
		assert.Len(t, trade.Refunds, 1)
		assert.Zero(t, trade.Net())
	}

	published := map[string]bool{}
	for _, event := range r.Published() {
		published[event.ID] = true
	}
	assert.Len(t, published, r.Count(`select count(subject) from events`))
}
