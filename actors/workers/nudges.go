package workers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tiffin/tiffin/domain/cases"
	"github.com/tiffin/tiffin/domain/fault"
	"github.com/tiffin/tiffin/domain/ident"
	"github.com/tiffin/tiffin/messages"
	"github.com/tiffin/tiffin/messages/bus"
)

// CheckoutConsumer names checkout's durable consumer.
const CheckoutConsumer = "tiffin-checkout"

const (
	// nudgeTime is how long the sweep leaves a change to its nudge.
	nudgeTime = time.Second
	// strayPages is large because finding strays reads the whole queue, however few are wanted.
	strayPages = 200
)

// CheckoutSubjects are the events after which an order and its payment may disagree.
var CheckoutSubjects = []string{
	"tiffin.payment.*", "tiffin.refund.*", messages.OrderSubject("*", "cancelling"), messages.OrderSubject("*", "refunding"),
}

// Foretell passes a payment's forecast to its order, if that is on this node, and does not wait.
func (w *Workers) Foretell(orderID string, forecast *messages.Forecast) {
	if slots := w.Slots(); slots.Has(ident.Slot(orderID)) {
		go w.Engine.Foretell(context.Background(), orderID, forecast)
	}
}

// Nudge runs checkout for the order that an event names. The event is no evidence:
// a forged one does nothing, and one that cannot be handled opens a case and is dropped.
func (w *Workers) Nudge(ctx context.Context, delivery bus.Delivery) error {
	orderID, err := orderNamedBy(delivery)
	if err == nil && orderID != "" {
		if err = w.Engine.Checkout(ctx, orderID, messages.Committed); !fault.Is(err, fault.Internal) {
			return err
		}
	}
	if err == nil {
		return nil
	}
	w.Log.ErrorContext(ctx, "a message cannot be handled", "eventId", delivery.ID, "sequence", delivery.Sequence, "error", err)
	return w.Store.OpenCase(ctx, cases.Concern{
		Cause: cases.PoisonMessage, Subject: fmt.Sprintf("TIFFIN/%d", delivery.Sequence),
		Detail: fmt.Sprintf("The message on %.200q was dropped: %v", delivery.Subject, err),
	})
}

func orderNamedBy(delivery bus.Delivery) (string, error) {
	var event struct {
		Data struct {
			ID      string `json:"id"`
			OrderID string `json:"orderId"`
		} `json:"data"`
	}
	err := json.Unmarshal(delivery.Data, &event)
	orderID := event.Data.OrderID
	if strings.HasPrefix(delivery.Subject, "tiffin.order.") {
		orderID = event.Data.ID
	}
	if err != nil || event.Data.ID == "" || orderID != "" && !ident.Valid(orderID) {
		return "", errors.New("it is not one of Tiffin's events")
	}
	return orderID, nil
}

// sweepCheckouts does the work of the nudges that were lost.
func (w *Workers) sweepCheckouts(ctx context.Context) (bool, error) {
	ids, err := w.Store.StrayCheckouts(ctx, w.Slots(), nudgeTime, strayPages*pageSize)
	if err != nil {
		return false, err
	}
	for page := range slices.Chunk(ids, pageSize) {
		if _, err := w.each(ctx, page, func(ctx context.Context, id string) error { return w.Engine.Checkout(ctx, id, messages.Latest) }); err != nil {
			return false, err
		}
	}
	return len(ids) == strayPages*pageSize, nil
}
