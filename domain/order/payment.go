package order

import (
	"time"

	"github.com/tiffin/tiffin/domain/fault"
	"github.com/tiffin/tiffin/domain/settlement"
)

// AttachPayment names the order's one payment before that payment opens, so that
// no money can arrive for an order that does not know of it. The first time, it
// needs the current version and timeNeeded left before the deadline.
func (o *Order) AttachPayment(paymentID string, version int, timeNeeded time.Duration, now time.Time) error {
	if o.PaymentID != "" {
		return nil
	}
	if err := o.checkVersion(version); err != nil {
		return err
	}
	switch {
	case o.Status != Unpaid:
		return fault.New(fault.StateConflict, "an order that is %s cannot be paid", o.Status)
	case o.ExpiresAt.Sub(now) < timeNeeded:
		return fault.New(fault.StateConflict, "too little time is left to pay for this order")
	}
	o.PaymentID = paymentID
	o.Version++
	o.record(PaymentAttached)
	return nil
}

// Settle takes in the payment's summary, unless a newer one came first.
func (o *Order) Settle(summary settlement.Summary, now time.Time) {
	if o.PaymentID != "" && summary.Version > o.Payment.Version {
		known := o.Payment.RefundedUnits
		o.Payment = summary
		o.followPayment(now)
		o.reportRefundedUnits(known)
	}
}

// reportRefundedUnits tells a kitchen that still has the food which units, beyond those known, to leave out.
func (o *Order) reportRefundedUnits(known map[string]int) {
	var lines []Line
	for _, line := range o.Lines {
		if line.Quantity = o.Payment.RefundedUnits[line.ID] - known[line.ID]; line.Quantity > 0 {
			lines = append(lines, line)
		}
	}
	if len(lines) > 0 && o.InKitchen() && o.Status != Delivering {
		o.events = append(o.events, Event{What: ItemsRefunded, Status: o.Status, Version: o.Version, Lines: lines})
	}
}

// followPayment draws what follows from the stored summary. It runs after every
// transition, since a summary that meant nothing in one status may matter in the next.
func (o *Order) followPayment(now time.Time) {
	switch paid := o.Payment; {
	case o.Status == Unpaid && paid.Kept == o.Total:
		o.becomePaid(now)
	case o.Status == Unpaid && paid.Closed:
		o.cancel(Timeout, now)
	case o.Status == Paid && paid.Kept > 0 && paid.Refunded >= paid.Kept:
		o.cancel(Refunded, now)
	case o.Status == Cancelling || o.Status == Refunding:
		o.windDown(now)
	}
}

func (o *Order) becomePaid(now time.Time) {
	o.enter(Paid, now)
	o.followPayment(now)
	if o.Status == Paid && o.AutoAccept {
		o.enter(Accepted, now)
	}
}
