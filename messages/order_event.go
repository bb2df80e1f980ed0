package messages

import (
	"time"

	"github.com/tiffin/tiffin/domain/money"
	"github.com/tiffin/tiffin/domain/order"
)

// OrderData is the data of an order's event. It holds no contact detail or address.
type OrderData struct {
	ID           string             `json:"id"`
	ShopID       string             `json:"shopId"`
	Status       order.Status       `json:"status"`
	Version      int                `json:"version"`
	Revision     int                `json:"revision"`
	Metadata     map[string]string  `json:"metadata"`
	ExternalRef  string             `json:"externalRef,omitzero"`
	Total        money.Amount       `json:"total"`
	Currency     string             `json:"currency"`
	Fulfilment   order.Fulfilment   `json:"fulfilment"`
	Ticket       int                `json:"ticket,omitzero"`
	CancelReason order.CancelReason `json:"cancelReason,omitzero"`

	// Items, Note and AcceptBy are in order.paid only.
	Items    []order.Line `json:"items,omitzero"`
	Note     string       `json:"note,omitzero"`
	AcceptBy time.Time    `json:"acceptBy,omitzero"`
	// RefundedItems is in order.items_refunded only.
	RefundedItems []order.Line `json:"refundedItems,omitzero"`
}

// OrderSubject is the subject of a shop's events of one kind. Either may be a wildcard.
func OrderSubject(shopID, what string) string { return "tiffin.order." + shopID + "." + what }

// OrderEvents writes out what has just happened to an order.
func OrderEvents(o *order.Order, origin Origin) ([]Event, error) {
	events := make([]Event, len(o.Events()))
	for i, happened := range o.Events() {
		event := &events[i]
		*event = Event{EntityID: o.ID, BornAt: o.CreatedAt, Revision: origin.After + i + 1, Type: "order." + happened.What, By: origin.By}
		if happened.What != order.PaymentAttached {
			event.Subject, event.Service = OrderSubject(o.ShopID, happened.What), o.Service
		}
		data := OrderData{
			ID: o.ID, ShopID: o.ShopID, Status: happened.Status, Version: happened.Version, Revision: event.Revision,
			Metadata: o.Metadata, ExternalRef: o.ExternalRef, Total: o.Total, Currency: money.Currency,
			Fulfilment: o.Fulfilment, Ticket: o.Ticket.Number, RefundedItems: happened.Lines,
		}
		switch happened.Status {
		case order.Cancelling, order.Refunding, order.Cancelled:
			data.CancelReason = o.CancelReason
		case order.Paid:
			if happened.What == order.Paid.EventName() {
				data.Items, data.Note, data.AcceptBy = o.Lines, o.Note, o.AcceptBy()
			}
		default:
		}
		if err := seal(event, o.ID, origin.At, data); err != nil {
			return nil, err
		}
	}
	return events, nil
}
