package sim

import (
	"reflect"

	"github.com/tiffin/tiffin/domain/cases"
	"github.com/tiffin/tiffin/domain/money"
	"github.com/tiffin/tiffin/domain/order"
	"github.com/tiffin/tiffin/domain/payment"
)

// promises is what callers were told, which no audit of the database can see.
type promises struct {
	// won holds the versions from which a status change was acknowledged.
	won map[orderVersion]bool
	// refunds gives the refund of each key, and owed the sum of those of each payment.
	refunds map[string]string
	owed    map[string]money.Amount
}

type orderVersion struct {
	id      string
	version int
}

func newPromises() promises {
	return promises{won: map[orderVersion]bool{}, refunds: map[string]string{}, owed: map[string]money.Amount{}}
}

func (w *world) checkOrderShown(shown *order.Order) {
	stored := w.db.orders.state(shown.ID)
	w.require(stored != nil && (stored.Version > shown.Version || stored.Version == shown.Version && stored.Status == shown.Status),
		"I8: order %s was acknowledged as %s at version %d, which is not stored", shown.ID, shown.Status, shown.Version)
}

func (w *world) checkOnlyWinner(id string, from int) {
	w.require(!w.promises.won[orderVersion{id, from}], "I8: two changes of order %s won from version %d", id, from)
	w.promises.won[orderVersion{id, from}] = true
}

func (w *world) checkRefundShown(paymentID, key string, shown *payment.Refund) {
	w.require(w.db.payments.state(paymentID).Refund(shown.ID) != nil, "I8: refund %s was acknowledged, and is not stored", shown.ID)
	earlier, repeat := w.promises.refunds[key]
	w.require(!repeat || earlier == shown.ID, "I1: one key made refunds %s and %s", earlier, shown.ID)
	if !repeat {
		w.promises.refunds[key] = shown.ID
		w.promises.owed[paymentID] += shown.Amount
	}
}

// checkSettled runs once nothing is left to do.
func (w *world) checkSettled() {
	w.require(len(w.db.orders.ids) == OrdersPerWorld, "I1: %d keys made %d orders", OrdersPerWorld, len(w.db.orders.ids))
	for _, id := range w.db.orders.ids {
		o := w.db.orders.state(id)
		w.require(o.Status == order.Completed || o.Status == order.Cancelled, "order %s is left %s", id, o.Status)
		if p := w.db.payments.state(o.PaymentID); o.PaymentID != "" {
			w.require(p != nil && reflect.DeepEqual(p.Summary, o.Payment), "order %s is left at odds with its payment", id)
		}
		if o.CancelReason != "" {
			w.note("cancelled: "+string(o.CancelReason), id)
		}
	}
	for _, id := range w.db.payments.ids {
		p := w.db.payments.state(id)
		w.require(p.Status != payment.Pending, "payment %s is left PENDING", id)
		for _, c := range w.db.casesOf[id] {
			w.require(c.Status != cases.Open, "the case of %s is left open", c.Subject)
		}
		for i := range p.Attempts {
			if t := w.trades[p.Attempts[i].OutTradeNo]; t != nil {
				w.checkBooks(t)
				w.checkPayer(t, p, &p.Attempts[i])
			}
		}
	}
}

// checkBooks holds our rows against the channel's.
func (w *world) checkBooks(t *trade) {
	ours := w.db.attempts[t.outTradeNo]
	var refunded money.Amount
	for _, r := range ours.refunds {
		w.require(!r.FinishedAt.IsZero(), "refund %s is left %s", r.Number, r.Status)
		if r.Status == payment.RefundDone {
			refunded += r.Amount
		}
	}
	w.require(ours.Received == t.paid && refunded == t.refunded(), "books: trade %s has %s paid and %s refunded with us, and %s and %s at the channel",
		t.outTradeNo, ours.Received, refunded, t.paid, t.refunded())
	w.tally["fen paid"] += int(t.paid)
	w.tally["fen refunded"] += int(refunded)
}

// checkPayer checks that the payer has back just what is theirs, and got what they paid for in time.
func (w *world) checkPayer(t *trade, p *payment.Payment, a *payment.Attempt) {
	returned := t.refunded()
	for _, r := range p.Refunds {
		if r.Attempt == a.Number && r.Status == payment.RefundSettled && r.SettledAs == "" {
			returned += r.Amount // In cash.
		}
	}
	o, owed := w.db.orders.state(p.BusinessRef), t.paid
	if a.Number == p.Kept && (o == nil || o.Status == order.Completed) {
		owed = w.promises.owed[p.ID]
	}
	w.require(returned == owed || t.meddled && returned > owed, "the payer of %s is owed %s, and got %s", t.outTradeNo, owed, returned)

	inTime := t.paid > 0 && t.paidAt.Before(p.ExpiresAt) && !t.wentUnanswered && !t.meddled
	w.require(!inTime || o == nil || o.CancelReason != order.Timeout, "trade %s was paid in time, and its order timed out", t.outTradeNo)
}
