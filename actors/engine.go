package actors

import (
	"context"
	"log/slog"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tiffin/tiffin/channel"
	"github.com/tiffin/tiffin/domain/access"
	"github.com/tiffin/tiffin/domain/cases"
	"github.com/tiffin/tiffin/domain/ident"
	"github.com/tiffin/tiffin/domain/order"
	"github.com/tiffin/tiffin/domain/payment"
	"github.com/tiffin/tiffin/domain/shop"
	"github.com/tiffin/tiffin/messages"
)

// Engine does what takes more than one command, or a command and a channel. It
// holds no state, so any node's Engine serves any request.
type Engine struct {
	Orders   Orders
	Payments Payments
	Records  Records
	Accounts *channel.Accounts

	Installation ident.Installation
	PayWindow    time.Duration
	// ReturnURL gives the page to which a channel sends the payer back from an attempt.
	ReturnURL func(paymentID string, attempt int) string
	Now       func() time.Time
	Log       *slog.Logger
}

// Records is what the Engine needs of storage besides orders and payments.
type Records interface {
	Shop(ctx context.Context, id string) (*shop.Shop, error)
	PauseIfUnattended(ctx context.Context, shopID string) (bool, error)
	OpenCase(ctx context.Context, concern cases.Concern) error
	DismissCase(ctx context.Context, id, by, why string) error
}

// Order gives an order as it is now.
func (e *Engine) Order(ctx context.Context, by access.Caller, id string) (*order.Order, error) {
	result, err := e.Orders.Do(ctx, id, messages.OrderCommand{By: by, Read: messages.Latest})
	return result.State, err
}

// Payment gives a payment as it is now.
func (e *Engine) Payment(ctx context.Context, by access.Caller, id string) (*payment.Payment, error) {
	result, err := e.Payments.Do(ctx, id, messages.PaymentCommand{By: by, Read: messages.Latest})
	return result.State, err
}

// PaymentID is the id of the one payment that an owner can have for a businessRef.
func (e *Engine) PaymentID(owner, businessRef string) string {
	return e.Installation.Derive("payment", owner, businessRef)
}

// OrderPaymentID is the id of the payment that an order has, or will have. That has no owner,
// and the order's id as its businessRef. It shares the order's slot, so that one node runs both.
func (e *Engine) OrderPaymentID(o *order.Order) string {
	if o.PaymentID != "" {
		return o.PaymentID
	}
	return ident.InSlot(e.PaymentID("", o.ID), ident.Slot(o.ID))
}

// key scopes an idempotency key to its caller and purpose, and digests the request that it came with.
func (e *Engine) key(purpose string, by access.Caller, key string, request any) (payment.Key, error) {
	content, err := json.Marshal(request, json.Deterministic(true))
	return payment.Key{ID: e.Installation.Derive(purpose, by.String(), key), Fingerprint: ident.Fingerprint(string(content))}, err
}
