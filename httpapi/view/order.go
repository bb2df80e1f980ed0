// Package view owns how orders, payments and shops look to callers of the API.
package view

import (
	"cmp"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tiffin/tiffin/domain/access"
	"github.com/tiffin/tiffin/domain/money"
	"github.com/tiffin/tiffin/domain/order"
	"github.com/tiffin/tiffin/domain/settlement"
)

// Order is an order.
type Order struct {
	ID          string             `json:"id"`
	ShopID      string             `json:"shopId"`
	CustomerID  string             `json:"customerId"`
	Status      order.Status       `json:"status" enum:"UNPAID,PAID,ACCEPTED,READY,DELIVERING,COMPLETED,CANCELLING,REFUNDING,CANCELLED"`
	Version     int                `json:"version" doc:"What the next status command must name"`
	Ticket      *int               `json:"ticket" doc:"The number that the kitchen calls out, once the order is paid"`
	Total       money.Amount       `json:"total"`
	Currency    string             `json:"currency"`
	Items       []order.Line       `json:"items"`
	DeliveryFee money.Amount       `json:"deliveryFee"`
	Adjustments []order.Adjustment `json:"adjustments,omitempty"`
	Fulfilment  order.Fulfilment   `json:"fulfilment" enum:"DELIVERY,PICKUP"`
	Address     *order.Address     `json:"address,omitzero"`
	Note        string             `json:"note,omitempty"`
	ExternalRef string             `json:"externalRef,omitempty"`
	Metadata    map[string]string  `json:"metadata,omitempty" doc:"The service's own; customers do not see it"`
	CreatedAt   time.Time          `json:"createdAt"`
	ExpiresAt   time.Time          `json:"expiresAt" doc:"The pay deadline"`
	Lifecycle   Lifecycle          `json:"lifecycle"`
}

// Lifecycle is what has become of an order and its money.
type Lifecycle struct {
	PaymentID      *string                 `json:"paymentId"`
	PaidAt         *time.Time              `json:"paidAt"`
	AcceptBy       time.Time               `json:"acceptBy,omitzero" doc:"While PAID: when the order is cancelled unless the shop accepts it"`
	RemindedAt     time.Time               `json:"remindedAt,omitzero"`
	FinishedAt     time.Time               `json:"finishedAt,omitzero"`
	CancelReason   *order.CancelReason     `json:"cancelReason" enum:"CUSTOMER,MERCHANT_REJECTED,MERCHANT_CANCELLED,NOT_ACCEPTED,REFUNDED,TIMEOUT"`
	RefundStatus   settlement.RefundStatus `json:"refundStatus" enum:"NONE,PENDING,SUCCEEDED,FAILED"`
	RefundedAmount money.Amount            `json:"refundedAmount"`
	RefundedLines  []RefundedLine          `json:"refundedLines,omitempty" doc:"The units for which a refund has been asked, which the kitchen leaves out"`
}

// TransformSchema adds the null that an enum tag cannot express.
func (Lifecycle) TransformSchema(_ huma.Registry, schema *huma.Schema) *huma.Schema {
	reason := schema.Properties["cancelReason"]
	reason.Enum = append(reason.Enum, nil)
	return schema
}

// OfOrder shows an order to a caller.
func OfOrder(o *order.Order, to access.Caller) *Order {
	shown := &Order{
		ID: o.ID, ShopID: o.ShopID, CustomerID: o.CustomerID, Status: o.Status, Version: o.Version, Ticket: orNull(o.Ticket.Number),
		Total: o.Total, Currency: money.Currency, Items: o.Lines, DeliveryFee: o.DeliveryFee, Adjustments: o.Adjustments,
		Fulfilment: o.Fulfilment, Address: o.Address, Note: o.Note, ExternalRef: o.ExternalRef,
		CreatedAt: o.CreatedAt, ExpiresAt: o.ExpiresAt,
		Lifecycle: Lifecycle{
			PaymentID: orNull(o.PaymentID), PaidAt: orNull(o.PaidAt), RemindedAt: o.RemindedAt, FinishedAt: o.FinishedAt,
			CancelReason: orNull(o.CancelReason), RefundStatus: cmp.Or(o.Payment.RefundStatus, settlement.NoRefund),
			RefundedAmount: o.Payment.Refunded,
		},
	}
	for _, line := range o.Lines {
		if units := o.Payment.RefundedUnits[line.ID]; units > 0 {
			shown.Lifecycle.RefundedLines = append(shown.Lifecycle.RefundedLines, RefundedLine{LineID: line.ID, Quantity: units})
		}
	}
	if o.Status == order.Paid {
		shown.Lifecycle.AcceptBy = o.AcceptBy()
	}
	if to.Role != access.Customer {
		shown.Metadata = o.Metadata
	}
	return shown
}

func orNull[Value comparable](value Value) *Value {
	var zero Value
	if value == zero {
		return nil
	}
	return new(value)
}
