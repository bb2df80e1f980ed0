package chaos

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiffin/tiffin/actors"
	"github.com/tiffin/tiffin/actors/workers"
	"github.com/tiffin/tiffin/domain/access"
	"github.com/tiffin/tiffin/domain/ident"
	"github.com/tiffin/tiffin/domain/order"
	"github.com/tiffin/tiffin/messages"
	"github.com/tiffin/tiffin/messages/bus"
	"github.com/tiffin/tiffin/test/rig"
)

func TestEachWayFromAPaymentToItsOrderIsEnoughAlone(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"forecast", "nudge", "sweep"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			r := rig.Start(t)
			if way != "nudge" {
				rig.Await(t, "checkout's consumer to pause", func() bool {
					_, err := r.Node.Bus.JetStream().PauseConsumer(t.Context(), bus.Stream, workers.CheckoutConsumer, time.Now().Add(time.Hour))
					return err == nil
				})
			}
			if way != "forecast" {
				r.Node.Store.OnForecast = func(string, *messages.Forecast) {}
			}
			if way != "sweep" {
				_, err := r.Node.Store.Pool().Exec(t.Context(), `alter table checkouts alter queued_at set default now() + interval '1 day'`)
				require.NoError(t, err)
			}
			o := r.PaidOrder()
			assert.Equal(t, order.Paid, o.Status)
			assert.Equal(t, ident.Slot(o.ID), ident.Slot(*o.Lifecycle.PaymentID), "in a cluster, a forecast needs the two on one node")
		})
	}
}

func TestADecisionOnOldMemoryWastesNoTicket(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	for want, table := range []string{"payments", "orders", "payments"} {
		o := r.Place()
		p := r.StartPaying(o)
		_, err := r.Node.Store.Pool().Exec(t.Context(), `update `+table+` set revision = revision + 1 where id in ($1, $2)`, o.ID, p.ID)
		require.NoError(t, err)
		r.Pay(p)
		rig.Await(t, "a ticket", func() bool { return r.Count(`select count(ticket) from orders where id = $1`, o.ID) == 1 })
		assert.Equal(t, want+1, *r.Order(o.ID).Ticket)
	}
}

func TestAnOrderIsPaidThroughThePaymentThatItNames(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	o, named := r.Place(), ident.Fingerprint("named behind the node's back")
	orders, _ := actors.Unplaced(r.Node.Store, actors.Rules{Now: r.Clock.Now}, r.Node.Log)
	_, err := orders.Do(t.Context(), o.ID, messages.OrderCommand{By: access.Itself, Attach: &messages.Attach{PaymentID: named, Version: o.Version}})
	require.NoError(t, err)

	p := r.StartPaying(o)
	require.Equal(t, named, p.ID)
	r.Pay(p)
	r.AwaitOrder(o.ID, order.Paid)
	r.Manager.Post("/management/orders/"+o.ID+"/refunds", rig.Object{"amount": "0.01", "reason": "Cold"}).Is(http.StatusCreated)
}
