// Package settlement owns the summary in which a payment tells an order how its
// money stands. It is all that the two know of each other.
package settlement

import (
	"time"

	"github.com/tiffin/tiffin/domain/money"
)

// RefundStatus sums up a payment's refunds.
type RefundStatus string

// The refund statuses, each outranking those above it.
const (
	NoRefund        RefundStatus = "NONE"
	RefundSucceeded RefundStatus = "SUCCEEDED"
	RefundPending   RefundStatus = "PENDING"
	RefundFailed    RefundStatus = "FAILED"
)

// Summary is the whole truth as of Version, so only the newest one matters, and
// repeated or reordered ones are harmless.
type Summary struct {
	Version int `json:"version"`
	// Kept is the money that may be spent on the order: zero or the amount due.
	Kept   money.Amount `json:"kept,omitzero"`
	PaidAt time.Time    `json:"paidAt,omitzero"`
	// Closed means that no money will ever be kept.
	Closed bool `json:"closed,omitzero"`
	Voided bool `json:"voided,omitzero"`
	// Held is all money received and not yet returned, surplus included.
	Held money.Amount `json:"held,omitzero"`
	// RefundStatus and Refunded leave out the surplus of paying twice.
	RefundStatus RefundStatus `json:"refundStatus,omitzero"`
	Refunded     money.Amount `json:"refunded,omitzero"`
	// RefundedUnits counts, by line, the units for which a refund has been asked. Nobody may change it.
	RefundedUnits map[string]int `json:"refundedUnits,omitzero"`
}

// Final reports whether the payment has succeeded or closed.
func (s Summary) Final() bool { return s.Kept > 0 || s.Closed }
