package actors

import (
	"context"
	"fmt"

	"github.com/tiffin/tiffin/domain/access"
	"github.com/tiffin/tiffin/domain/fault"
	"github.com/tiffin/tiffin/domain/money"
	"github.com/tiffin/tiffin/domain/payment"
	"github.com/tiffin/tiffin/messages"
)

// RefundRequest asks for money back: an amount, or for an order, units of its lines.
type RefundRequest struct {
	Amount money.Amount `json:"amount,omitzero"`
	Lines  []RefundLine `json:"lines,omitempty"`
	Reason string       `json:"reason"`
}

// RefundLine is some units of one line of an order.
type RefundLine struct {
	LineID   string `json:"lineId" minLength:"1" maxLength:"8"`
	Quantity int    `json:"quantity" minimum:"1" maximum:"999"`
}

// Refunding is a refund with its payment.
type Refunding struct {
	Result[payment.Payment]
	Refund *payment.Refund
}

// RefundOrder refunds part or all of what was paid for an order.
func (e *Engine) RefundOrder(ctx context.Context, by access.Caller, orderID, idempotencyKey string, request RefundRequest) (Refunding, error) {
	o, err := e.Order(ctx, by, orderID)
	if err != nil {
		return Refunding{}, err
	}
	var parts []payment.Part
	for i, asked := range request.Lines {
		line, worth, found := o.Worth(asked.LineID)
		if !found {
			return Refunding{}, fault.New(fault.Invalid, "the order has no line %q", asked.LineID).At(fmt.Sprintf("lines[%d].lineId", i))
		}
		parts = append(parts, payment.Part{Ref: line.ID, Quantity: asked.Quantity, Of: line.Quantity, Worth: worth})
	}
	refunding, err := e.refund(ctx, by, e.OrderPaymentID(o), idempotencyKey, request, parts)
	if fault.Is(err, fault.NotFound) {
		err = fault.New(fault.StateConflict, "nothing was paid for this order")
	}
	return refunding, err
}

// RefundPayment refunds part or all of a payment's kept money.
func (e *Engine) RefundPayment(ctx context.Context, by access.Caller, paymentID, idempotencyKey string, request RefundRequest) (Refunding, error) {
	return e.refund(ctx, by, paymentID, idempotencyKey, request, nil)
}

func (e *Engine) refund(ctx context.Context, by access.Caller, paymentID, idempotencyKey string, request RefundRequest, parts []payment.Part) (Refunding, error) {
	key, err := e.key("refund", by, idempotencyKey, []any{paymentID, &request})
	if err != nil {
		return Refunding{}, err
	}
	result, err := e.Steer(ctx, paymentID, messages.PaymentCommand{By: by, Refund: &payment.RefundRequest{
		Key: key, Amount: request.Amount, Parts: parts, Reason: request.Reason, By: by.String(),
	}})
	if err != nil {
		return Refunding{}, err
	}
	made, _ := result.State.Request(key.ID)
	return Refunding{Result: result, Refund: result.State.Refund(made.RefundID)}, nil
}
