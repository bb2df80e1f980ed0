// Package order owns what was bought and whether to cook it.
//
//	UNPAID → PAID → ACCEPTED → [READY] → DELIVERING → COMPLETED   delivery
//	                ACCEPTED →  READY  →              COMPLETED   pickup
//	cancel → [CANCELLING] → [REFUNDING] → CANCELLED
//
// The rules are pure: a verb changes the order in memory and records events,
// or refuses with a *fault.Error. Callers apply verbs to a Clone, and drop it on a refusal.
package order

import (
	"strings"
	"time"

	"github.com/tiffin/tiffin/domain/money"
	"github.com/tiffin/tiffin/domain/settlement"
)

// Status is where an order stands.
type Status string

// The statuses of an order.
const (
	Unpaid     Status = "UNPAID"
	Paid       Status = "PAID"
	Accepted   Status = "ACCEPTED"
	Ready      Status = "READY"
	Delivering Status = "DELIVERING"
	Completed  Status = "COMPLETED"
	// Cancelling waits to learn whether the payment took money.
	Cancelling Status = "CANCELLING"
	// Refunding waits for all money to be returned.
	Refunding Status = "REFUNDING"
	Cancelled Status = "CANCELLED"
)

// Statuses lists every status.
var Statuses = []Status{Unpaid, Paid, Accepted, Ready, Delivering, Completed, Cancelling, Refunding, Cancelled}

// Order is a purchase and its progress. The zero Order is one not yet placed.
type Order struct {
	Purchase
	Total     money.Amount `json:"total"`
	CreatedAt time.Time    `json:"createdAt"`
	ExpiresAt time.Time    `json:"expiresAt"`

	Status Status `json:"status"`
	// Version moves only with the status and when the payment is attached, so that
	// a reminder or a refund does not spoil the kitchen's tap.
	Version   int                `json:"version"`
	PaymentID string             `json:"paymentId,omitzero"`
	Payment   settlement.Summary `json:"payment,omitzero"`
	Ticket    Ticket             `json:"ticket,omitzero"`

	// PaidAt is when the order became PAID, from which the shop's time to accept counts.
	PaidAt time.Time `json:"paidAt,omitzero"`
	// AnsweredAt is when the shop accepted or turned down the order.
	AnsweredAt   time.Time    `json:"answeredAt,omitzero"`
	RemindedAt   time.Time    `json:"remindedAt,omitzero"`
	FinishedAt   time.Time    `json:"finishedAt,omitzero"`
	CancelReason CancelReason `json:"cancelReason,omitzero"`
	// ChasedAt is when the order last asked after a payment that outlived its deadline.
	ChasedAt time.Time `json:"chasedAt,omitzero"`

	events []Event
}

// Ticket is the number that the kitchen calls out, unique within a shop's business day.
type Ticket struct {
	Day    string `json:"day"`
	Number int    `json:"number"`
}

// Event is something that happened to an order, with how the order stood just after.
type Event struct {
	What    string
	Status  Status
	Version int
	// Lines are the units that an ItemsRefunded is about.
	Lines []Line
}

// EventName names the event of entering a status.
func (s Status) EventName() string { return strings.ToLower(string(s)) }

// The events that are not named after the status which they enter.
const (
	Placed          = "placed"
	PaymentAttached = "payment_attached"
	Reminded        = "reminded"
	ItemsRefunded   = "items_refunded"
)

// Exists reports whether the order has been placed.
func (o *Order) Exists() bool { return o.Status != "" }

// Clone gives a copy to change, with no events. The purchase never changes, so it is shared.
func (o *Order) Clone() *Order {
	clone := *o
	clone.events = nil
	return &clone
}

// Events lists what has happened since Clone.
func (o *Order) Events() []Event { return o.events }

// ForgetEvents drops the events, once they are written out.
func (o *Order) ForgetEvents() { o.events = nil }

// NeedsTicket reports whether the order was paid and has yet to be given its number.
func (o *Order) NeedsTicket() bool { return !o.PaidAt.IsZero() && o.Ticket.Number == 0 }

func (o *Order) record(what string) {
	o.events = append(o.events, Event{What: what, Status: o.Status, Version: o.Version})
}
