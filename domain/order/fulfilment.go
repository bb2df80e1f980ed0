package order

import (
	"slices"
	"strings"
	"time"

	"github.com/tiffin/tiffin/domain/fault"
)

// RemindEvery is how often a customer may remind the kitchen.
const RemindEvery = time.Minute

// forward gives, for each step that the kitchen takes, the statuses from which it may.
var forward = map[Fulfilment]map[Status][]Status{
	Delivery: {
		Accepted:   {Paid},
		Ready:      {Accepted},
		Delivering: {Accepted, Ready},
		Completed:  {Delivering},
	},
	Pickup: {
		Accepted:  {Paid},
		Ready:     {Accepted},
		Completed: {Ready},
	},
}

// Advance takes the kitchen's next step, from the version that its caller saw.
func (o *Order) Advance(to Status, version int, now time.Time) error {
	if err := o.checkVersion(version); err != nil {
		return err
	}
	if !slices.Contains(forward[o.Fulfilment][to], o.Status) {
		return fault.New(fault.StateConflict, "a %s order that is %s cannot become %s", strings.ToLower(string(o.Fulfilment)), o.Status, to)
	}
	o.enter(to, now)
	o.followPayment(now)
	return nil
}

// Remind tells the kitchen that the customer is waiting.
func (o *Order) Remind(version int, now time.Time) error {
	if err := o.checkVersion(version); err != nil {
		return err
	}
	if !o.InKitchen() {
		return fault.New(fault.StateConflict, "an order that is %s is not with the kitchen", o.Status)
	}
	if wait := o.RemindedAt.Add(RemindEvery).Sub(now); wait > 0 {
		return fault.New(fault.TooOften, "the kitchen was reminded less than a minute ago").RetryAfter(wait)
	}
	o.RemindedAt = now
	o.record(Reminded)
	return nil
}

// InKitchen reports whether the order is paid and not yet completed or cancelled.
func (o *Order) InKitchen() bool {
	return o.Status == Paid || o.Status == Accepted || o.Status == Ready || o.Status == Delivering
}

func (o *Order) checkVersion(version int) error {
	if version != o.Version {
		return fault.New(fault.VersionConflict, "the order is now %s at version %d, not version %d", o.Status, o.Version, version).At("version")
	}
	return nil
}

// enter is the one place where the status changes.
func (o *Order) enter(status Status, now time.Time) {
	o.Status = status
	o.Version++
	o.record(status.EventName())
	switch status {
	case Paid:
		o.PaidAt = now
	case Accepted:
		o.AnsweredAt = now
	case Completed, Cancelled:
		o.FinishedAt = now
	default:
	}
}
