package persistence_test

import (
	"context"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiffin/tiffin/actors"
	"github.com/tiffin/tiffin/domain/access"
	"github.com/tiffin/tiffin/domain/money"
	"github.com/tiffin/tiffin/domain/order"
	"github.com/tiffin/tiffin/domain/payment"
	"github.com/tiffin/tiffin/messages"
	"github.com/tiffin/tiffin/persistence"
)

// pair is the stored order "o" and its open payment "p".
type pair struct {
	t       *testing.T
	store   *persistence.Store
	order   persistence.Snapshot[order.Order]
	payment persistence.Snapshot[payment.Payment]
}

func openPair(t *testing.T) pair {
	t.Helper()
	p := pair{t: t, store: open(t)}
	orders, payments := actors.Unplaced(p.store, rules, nil)
	placement := place("o")
	placement.Place.Purchase.Service = "till"
	_, err := orders.Do(t.Context(), "o", placement)
	require.NoError(t, err)
	_, err = orders.Do(t.Context(), "o", messages.OrderCommand{By: access.Itself, Attach: &messages.Attach{PaymentID: "p", Version: 1}})
	require.NoError(t, err)
	terms := payment.Terms{ID: "p", BusinessRef: "o", Service: "till", Amount: money.Yuan, ExpiresAt: time.Now().Add(time.Hour)}
	_, err = payments.Do(t.Context(), "p", messages.PaymentCommand{By: access.Itself, Open: &payment.Opening{Terms: terms}})
	require.NoError(t, err)
	_, err = p.store.Pool().Exec(t.Context(), `truncate checkouts, outbox, events`)
	require.NoError(t, err)
	for len(p.store.Committed()) > 0 {
		<-p.store.Committed()
	}
	p.order, err = p.store.Orders.Load(t.Context(), "o")
	require.NoError(t, err)
	p.payment, err = p.store.Payments.Load(t.Context(), "p")
	require.NoError(t, err)
	return p
}

// closing gives the change that closes the payment, and the one that cancels the order on its forecast.
func (p pair) closing() (ofPayment, ofOrder *persistence.Change) {
	p.t.Helper()
	closed, err := rules.DecidePayment(p.t.Context(), p.payment,
		actors.Request[messages.PaymentCommand]{Command: messages.PaymentCommand{By: access.Itself, Close: true}})
	require.NoError(p.t, err)
	cancelled, err := rules.DecideOrder(p.t.Context(), p.order,
		actors.Request[messages.OrderCommand]{Command: messages.OrderCommand{By: access.Itself, Foretell: closed.Change.Forecast}})
	require.NoError(p.t, err)
	return closed.Change, cancelled.Change
}

func (p pair) commitTogether(changes ...*persistence.Change) []error {
	p.t.Helper()
	require.NoError(p.t, p.store.Orders.Commit(p.t.Context(), placing(p.t, "first")))
	return commitBehind(p.t, p.store, cancelling(p.t, "first"), changes...)
}

// outcome says how much of the closing is stored.
type outcome struct{ paymentClosed, orderCancelled, checkoutQueued bool }

func (p pair) outcome() outcome {
	p.t.Helper()
	cancelled := count(p.t, p.store, `orders where id = 'o' and status = 'CANCELLED'`)
	assert.Equal(p.t, cancelled, count(p.t, p.store, `events where entity_id = 'o'`))
	return outcome{count(p.t, p.store, `payments where status = 'CLOSED'`) > 0, cancelled > 0, count(p.t, p.store, `checkouts`) > 0}
}

func TestAnOrderSharesItsPaymentsCommitAndItsEventComesSecondEverywhere(t *testing.T) {
	p := openPair(t)
	require.Equal(t, []error{nil, nil}, p.commitTogether(p.closing()))
	assert.Equal(t, outcome{paymentClosed: true, orderCancelled: true}, p.outcome())
	assert.Equal(t, 1, count(t, p.store, `(select xmin::text from orders where id = 'o' union select xmin::text from payments) transactions`))

	_, err := p.store.Pool().Exec(t.Context(), `update outbox set due_at = now()`)
	require.NoError(t, err)
	swept, err := p.store.ClaimUnpublished(t.Context(), 3)
	require.NoError(t, err)
	timeline, err := p.store.Timeline(t.Context(), "o", "p")
	require.NoError(t, err)
	ofService, err := p.store.ServiceEvents(t.Context(), "till", 0, 10)
	require.NoError(t, err)
	<-p.store.Committed()
	<-p.store.Committed()

	want, body := []string{"payment.closed", "order.cancelled"}, func(e messages.Event) []byte { return e.Body }
	assert.Equal(t, want, typesOf(t, (<-p.store.Committed()).Events, body))
	assert.Equal(t, want, typesOf(t, swept[2].Events, body))
	assert.Equal(t, append([]string{"payment.close_requested"}, want...), typesOf(t, timeline, func(e persistence.TimelineEntry) []byte { return e.Body }))
	assert.Equal(t, want, typesOf(t, ofService, func(e persistence.ServiceEvent) []byte { return e.Body }))
}

func typesOf[Event any](t *testing.T, events []Event, body func(Event) []byte) (types []string) {
	t.Helper()
	for _, event := range events {
		var read struct {
			Type string `json:"type"`
		}
		require.NoError(t, json.Unmarshal(body(event), &read))
		types = append(types, read.Type)
	}
	return types
}

func TestAnOrderMayFollowInALaterCommitButNeverAnEarlierOne(t *testing.T) {
	p := openPair(t)
	ofPayment, ofOrder := p.closing()
	require.Equal(t, persistence.ErrGroundless, p.store.Orders.Commit(t.Context(), ofOrder))
	assert.Equal(t, outcome{}, p.outcome())

	require.NoError(t, p.store.Payments.Commit(t.Context(), ofPayment))
	require.NoError(t, p.store.Orders.Commit(t.Context(), ofOrder))
	assert.Equal(t, outcome{paymentClosed: true, orderCancelled: true, checkoutQueued: true}, p.outcome())
}

// spoilers are the two ways in which one change of a group fails.
var spoilers = map[string]func(*persistence.Change){
	"stale":   func(c *persistence.Change) { c.From++ },
	"refused": func(c *persistence.Change) { c.Events[0].Detail = "\x00" },
}

func TestAnOrderFallsWithItsPayment(t *testing.T) {
	for name, spoil := range spoilers {
		t.Run(name, func(t *testing.T) {
			p := openPair(t)
			ofPayment, ofOrder := p.closing()
			spoil(ofPayment)
			errs := p.commitTogether(ofPayment, ofOrder)
			require.Error(t, errs[0])
			assert.Equal(t, persistence.ErrGroundless, errs[1])
			assert.Equal(t, outcome{}, p.outcome())
		})
	}
}

func TestAPaymentStandsWithoutItsOrderAndQueuesACheckout(t *testing.T) {
	for name, spoil := range spoilers {
		t.Run(name, func(t *testing.T) {
			p := openPair(t)
			ofPayment, ofOrder := p.closing()
			spoil(ofOrder)
			errs := p.commitTogether(ofPayment, ofOrder)
			require.NoError(t, errs[0])
			require.Error(t, errs[1])
			assert.Equal(t, outcome{paymentClosed: true, checkoutQueued: true}, p.outcome())
		})
	}
}

func TestAnUnrelatedOrderBesideAFollowerNeedsNoPayment(t *testing.T) {
	p := openPair(t)
	require.NoError(t, p.store.Orders.Commit(t.Context(), placing(t, "other")))
	ofPayment, ofOrder := p.closing()
	ofPayment.From++
	assert.Equal(t, []error{persistence.ErrStale, persistence.ErrGroundless, nil}, p.commitTogether(ofPayment, ofOrder, cancelling(t, "other")))
}

func TestAnotherChangeOfThePaymentIsNoPremise(t *testing.T) {
	p := openPair(t)
	winner, _ := p.closing()
	loser, ofOrder := p.closing()
	assert.Equal(t, []error{nil, persistence.ErrStale, persistence.ErrGroundless}, p.commitTogether(winner, loser, ofOrder))
	assert.Equal(t, outcome{paymentClosed: true, checkoutQueued: true}, p.outcome())
}

func TestAnOrderFallsWithAPaymentThatLosesToAnotherNodeMidStatement(t *testing.T) {
	p := openPair(t)
	other, err := p.store.Pool().Begin(t.Context())
	require.NoError(t, err)
	defer other.Rollback(context.WithoutCancel(t.Context()))
	_, err = other.Exec(t.Context(), `update payments set revision = revision + 1`)
	require.NoError(t, err)

	errs := make(chan []error, 1)
	ofPayment, ofOrder := p.closing()
	go func() { errs <- p.commitTogether(ofPayment, ofOrder) }()
	for count(t, p.store, `pg_stat_activity where datname = current_database() and wait_event = 'transactionid'`) == 0 {
		require.Empty(t, errs, "the statement did not wait")
	}
	require.NoError(t, other.Commit(t.Context()))
	assert.Equal(t, []error{persistence.ErrStale, persistence.ErrGroundless}, <-errs)
	assert.Equal(t, outcome{}, p.outcome())
}
