package audit

import (
	"github.com/tiffin/tiffin/domain/money"
	"github.com/tiffin/tiffin/domain/order"
	"github.com/tiffin/tiffin/persistence"
)

// Order is an order with all that one commit leaves stored about it.
type Order struct {
	persistence.Snapshot[order.Order]
	History History
	// Queued means that checkout is yet to look at the order and its payment.
	Queued bool
	// PaymentOpened is false while the order's payment is only named.
	PaymentOpened bool
}

// Check lists the invariants that the order breaks.
func (stored Order) Check() []Breach {
	o, history := stored.State, stored.History
	f := &findings{kind: "order", id: o.ID}
	checkKitchen(f, o, history)

	history.checkStart(f, "order."+order.Placed, stored.Revision)
	history.checkCount(f, "payments made", oneIf(!o.PaidAt.IsZero()), "order.paid")
	if steps := len(history.Types) - history.count("order."+order.Reminded, "order."+order.ItemsRefunded); steps > o.Version || steps < o.Version && history.Whole {
		f.add(NothingDropped, "it is at version %d after %d events that move the version", o.Version, steps)
	}
	if o.Payment.Version > 0 && !stored.PaymentOpened {
		f.add(SuccessStands, "its payment %s has reported, but is not stored", o.PaymentID)
	}
	if o.DueAt().IsZero() && o.Status != order.Completed && o.Status != order.Cancelled {
		f.add(NothingDropped, "it is %s with no due time", o.Status)
	}
	if o.AwaitsVoid() && !stored.Queued {
		f.add(NothingDropped, "it is cancelled, and nothing is queued to void its payment")
	}
	return f.breaches
}

func checkKitchen(f *findings, o *order.Order, history History) {
	if priced := priceOf(o); priced != o.Total {
		f.add(CookedIsPaid, "its total is %s, but its lines and fees come to %s", o.Total, priced)
	}
	cooked := o.InKitchen() || o.Status == order.Completed
	cancelled := o.CancelReason != "" || history.count("order.cancelling", "order.refunding", "order.cancelled") > 0
	switch {
	case cancelled && (cooked || o.Status == order.Unpaid):
		f.add(CookedIsPaid, "it was cancelled, and is now %s", o.Status)
	case cooked && o.Payment.Kept != o.Total:
		f.add(CookedIsPaid, "it is %s with %s kept of %s", o.Status, o.Payment.Kept, o.Total)
	case o.Status == order.Cancelled && o.PaymentID != "" && !o.Payment.Final():
		f.add(CookedIsPaid, "it is CANCELLED while its payment can still succeed")
	case o.Status == order.Unpaid && !o.PaidAt.IsZero():
		f.add(SuccessStands, "it was paid, and is now UNPAID")
	}
}

func priceOf(o *order.Order) money.Amount {
	price := o.DeliveryFee
	for _, line := range o.Lines {
		price += line.UnitPrice * money.Amount(line.Quantity)
	}
	for _, adjustment := range o.Adjustments {
		price += adjustment.Amount
	}
	return price
}
