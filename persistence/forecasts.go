package persistence

import (
	"github.com/tiffin/tiffin/domain/fault"
	"github.com/tiffin/tiffin/messages"
)

// An order may decide on its payment's summary while that waits in the commit queue, so
// that one statement stores both. This file keeps the order from ever being ahead.

// ErrGroundless refuses an order's change whose premise is not known to be stored. Nothing was written.
var ErrGroundless = fault.New(fault.StateConflict, "the payment's change that this follows from was not stored")

// NoteStored records that a change has won, for the changes that have its forecast as their premise.
func (c *Change) NoteStored() {
	if c.Forecast != nil {
		c.Forecast.Stored = true
	}
}

// AwaitedPayment names the payment whose change must win for this one to count, if any still must.
func (c *Change) AwaitedPayment() string {
	if c.Premise == nil || c.Premise.Stored {
		return ""
	}
	return c.Premise.PaymentID
}

// refuseGroundless leaves the jobs that one statement can judge. A premise was queued before
// what follows from it, so one that is neither stored nor among these jobs has had its turn.
func refuseGroundless(jobs []*commitJob) []*commitJob {
	present := make(map[*messages.Forecast]bool)
	for _, j := range jobs {
		if j.in.Forecast != nil {
			present[j.in.Forecast] = true
		}
	}
	grounded := make([]*commitJob, 0, len(jobs))
	for _, j := range jobs {
		if j.in.AwaitedPayment() == "" || present[j.in.Premise] {
			grounded = append(grounded, j)
		} else {
			j.err = ErrGroundless
		}
	}
	return grounded
}

// followers gives the order that follows from each forecast among the changes.
func followers(changes []*Change) map[*messages.Forecast]string {
	orderIDs := make(map[*messages.Forecast]string)
	for _, change := range changes {
		if change.Premise != nil {
			orderIDs[change.Premise] = change.ID
		}
	}
	return orderIDs
}
