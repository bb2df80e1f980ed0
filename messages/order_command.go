// Package messages owns what travels: the commands that actors take, on one node
// or between nodes, and the events that Tiffin publishes.
package messages

import (
	"time"

	"github.com/tiffin/tiffin/domain/access"
	"github.com/tiffin/tiffin/domain/fault"
	"github.com/tiffin/tiffin/domain/order"
	"github.com/tiffin/tiffin/domain/payment"
	"github.com/tiffin/tiffin/domain/settlement"
)

// OrderCommand asks one thing of an order: one field besides By is set.
type OrderCommand struct {
	By access.Caller `json:"by"`

	Read    ReadMode            `json:"read,omitzero"`
	Place   *order.Placement    `json:"place,omitzero"`
	Attach  *Attach             `json:"attach,omitzero"`
	Settle  *settlement.Summary `json:"settle,omitzero"`
	Advance *Advance            `json:"advance,omitzero"`
	Cancel  *Cancel             `json:"cancel,omitzero"`
	Remind  *Remind             `json:"remind,omitzero"`
	Tick    bool                `json:"tick,omitzero"`
	// Foretell is a Settle that does not wait for the payment's commit. It means nothing on another node.
	Foretell *Forecast `json:"-"`
}

// Forecast is a summary that a payment has decided on, and is about to commit. What
// an order makes of it is stored only with that commit or after it.
type Forecast struct {
	PaymentID string
	Summary   settlement.Summary
	// Stored belongs to the group commit, which sets it once the payment's change has won.
	Stored bool
}

// ReadMode says how fresh a read must be.
type ReadMode string

// The modes of reading.
const (
	// Latest shows every write acknowledged before it.
	Latest ReadMode = "LATEST"
	// Committed may be old while two nodes both think that they own the id, but
	// costs nothing if the actor is warm.
	Committed ReadMode = "COMMITTED"
)

// Attach names an order's payment, under the idempotency key that will open it.
type Attach struct {
	PaymentID string `json:"paymentId"`
	Version   int    `json:"version"`
	KeyID     string `json:"keyId"`
}

// Advance is a step by the kitchen.
type Advance struct {
	To      order.Status `json:"to"`
	Version int          `json:"version"`
}

// Cancel is a person's cancellation.
type Cancel struct {
	Reason  order.CancelReason `json:"reason"`
	Version int                `json:"version"`
}

// Remind is a customer's reminder.
type Remind struct {
	Version int `json:"version"`
}

// Creates reports whether the command most likely finds no order, so that loading one first is a waste.
func (c OrderCommand) Creates() bool { return c.Place != nil }

// ReadMode is empty unless the command only reads.
func (c OrderCommand) ReadMode() ReadMode { return c.Read }

// KeyID is the idempotency key that the command uses up, if any.
func (c OrderCommand) KeyID() string {
	if c.Attach == nil {
		return ""
	}
	return c.Attach.KeyID
}

// Apply runs the command on the order, which must be a clone unless the command is a read.
func (c OrderCommand) Apply(o *order.Order, now time.Time) error {
	switch {
	case c.Place != nil:
		return o.Place(*c.Place, now)
	case !o.Exists() || !c.By.Sees(o.ShopID, o.CustomerID, o.Service):
		return fault.Missing("order")
	case c.Read != "":
	case c.Attach != nil:
		return o.AttachPayment(c.Attach.PaymentID, c.Attach.Version, payment.MinTimeToPay, now)
	case c.Advance != nil:
		return o.Advance(c.Advance.To, c.Advance.Version, now)
	case c.Cancel != nil:
		return o.Cancel(c.Cancel.Reason, c.Cancel.Version, now)
	case c.Remind != nil:
		return o.Remind(c.Remind.Version, now)
	case c.Settle != nil:
		o.Settle(*c.Settle, now)
	case c.Foretell != nil:
		if c.Foretell.PaymentID == o.PaymentID {
			o.Settle(c.Foretell.Summary, now)
		}
	case c.Tick:
		o.Tick(now)
	default:
		return unknownCommand()
	}
	return nil
}

// unknownCommand answers a newer node during a rolling upgrade.
func unknownCommand() error {
	return fault.New(fault.Unavailable, "this node does not know that command yet; it is safe to retry").RetryAfter(time.Second)
}
