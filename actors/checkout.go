package actors

import (
	"cmp"
	"context"

	"github.com/tiffin/tiffin/domain/access"
	"github.com/tiffin/tiffin/domain/fault"
	"github.com/tiffin/tiffin/domain/order"
	"github.com/tiffin/tiffin/domain/payment"
	"github.com/tiffin/tiffin/messages"
)

// Checkout, in this file, is the only code that keeps an order and its payment in step.

// PayOrder gives an order its payment, and that payment an attempt by the chosen means.
func (e *Engine) PayOrder(ctx context.Context, by access.Caller, orderID, idempotencyKey string, version int, request PayRequest) (Paying, error) {
	key, err := e.key("pay", by, idempotencyKey, []any{orderID, &request})
	if err != nil {
		return Paying{}, err
	}
	terms, err := e.termsToPay(ctx, by, orderID)
	if err != nil {
		return Paying{}, err
	}
	terms.ReturnURL = request.ReturnURL
	means, err := e.means(terms.AccountName, request)
	if err != nil {
		return Paying{}, err
	}
	attached, err := e.Orders.Do(ctx, orderID, messages.OrderCommand{
		By: by, Attach: &messages.Attach{PaymentID: terms.ID, Version: version, KeyID: key.ID},
	})
	if err != nil {
		return Paying{}, err
	}
	terms.ID = attached.State.PaymentID // Only the order can say which payment is its own.
	opening := payment.Opening{Terms: terms, Key: key, Means: means, RepeatOnly: attached.State.Status != order.Unpaid}
	return e.open(ctx, by, opening, request.PayerIP)
}

// termsToPay gives the terms of an order's payment. One that is open keeps its
// account, even if the shop has since moved to another.
func (e *Engine) termsToPay(ctx context.Context, by access.Caller, orderID string) (payment.Terms, error) {
	// The purchase never changes, so only "no such order" needs a second look.
	read, err := e.Orders.Do(ctx, orderID, messages.OrderCommand{By: by, Read: messages.Committed})
	if fault.Is(err, fault.NotFound) {
		read.State, err = e.Order(ctx, by, orderID)
	}
	if err != nil {
		return payment.Terms{}, err
	}
	terms, err := e.terms(ctx, read.State)
	if err != nil || read.State.PaymentID == "" {
		return terms, err
	}
	switch p, err := e.Payment(ctx, by, terms.ID); {
	case err == nil:
		terms.AccountName = p.AccountName
	case !fault.Is(err, fault.NotFound):
		return terms, err
	}
	return terms, nil
}

func (e *Engine) terms(ctx context.Context, o *order.Order) (payment.Terms, error) {
	seller, err := e.Records.Shop(ctx, o.ShopID)
	if err != nil {
		return payment.Terms{}, err
	}
	return payment.Terms{
		ID: e.OrderPaymentID(o), BusinessRef: o.ID, StoreRef: o.ShopID, Service: o.Service, CustomerID: o.CustomerID,
		Metadata: o.Metadata, AccountName: cmp.Or(seller.Account, payment.DefaultAccount),
		Subject: seller.Name, Amount: o.Total, ExpiresAt: o.ExpiresAt,
	}, nil
}

// Checkout takes the committed state of an order and its payment, and sends what
// is missing: the payment's summary to the order, a void to the payment. Whatever
// prompts it is only a nudge, so running it twice, or for no reason, does nothing.
func (e *Engine) Checkout(ctx context.Context, orderID string, mode messages.ReadMode) error {
	read, err := e.Orders.Do(ctx, orderID, messages.OrderCommand{By: access.Itself, Read: mode})
	if fault.Is(err, fault.NotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	for o := read.State; o.PaymentID != ""; {
		p, err := e.tellPayment(ctx, o, mode)
		if fault.Is(err, fault.NotFound) {
			return nil
		}
		if err != nil || p.Summary.Version <= o.Payment.Version {
			return err
		}
		settled, err := e.Orders.Do(ctx, o.ID, messages.OrderCommand{By: access.Itself, Settle: &p.Summary})
		if err != nil || !settled.State.AwaitsVoid() {
			return err
		}
		o = settled.State
	}
	return nil
}

// Foretell brings an order the summary that its payment is committing, so that the two share a
// commit, or at least need no event between them. If this fails, the payment's commit queues a Checkout.
func (e *Engine) Foretell(ctx context.Context, orderID string, forecast *messages.Forecast) {
	_, _ = e.Orders.Do(ctx, orderID, messages.OrderCommand{By: access.Itself, Foretell: forecast})
}

// tellPayment gives an order's payment, after telling it what it has to know.
func (e *Engine) tellPayment(ctx context.Context, o *order.Order, mode messages.ReadMode) (*payment.Payment, error) {
	command := messages.PaymentCommand{By: access.Itself}
	if lapsed := o.Status == order.Unpaid && !e.Now().Before(o.ExpiresAt); lapsed || o.AwaitsVoid() {
		terms, err := e.terms(ctx, o)
		if err != nil {
			return nil, err
		}
		if lapsed {
			command.Lapse = &terms
		} else {
			command.Void = &terms
		}
	} else {
		command.Read = mode
	}
	result, err := e.Payments.Do(ctx, o.PaymentID, command)
	return result.State, err
}

// Steer runs a person's command on a payment, and lets its order know before
// answering, so that their next read of the order shows it.
func (e *Engine) Steer(ctx context.Context, paymentID string, command messages.PaymentCommand) (Result[payment.Payment], error) {
	result, err := e.Payments.Do(ctx, paymentID, command)
	if err != nil || messages.OrderOf(result.State) == "" {
		return result, err
	}
	if err := e.Checkout(ctx, messages.OrderOf(result.State), messages.Latest); err != nil {
		e.Log.WarnContext(ctx, "checkout is left to the sweep", "paymentId", paymentID, "error", err)
	}
	return result, nil
}
