package webhook

import "github.com/tiffin/tiffin/domain/payment"

// EventTypes lists all that an endpoint can ask for.
var EventTypes = []string{
	"order.placed", "order.paid", "order.accepted", "order.ready", "order.delivering", "order.completed",
	"order.reminded", "order.items_refunded", "order.cancelling", "order.refunding", "order.cancelled",
	payment.HasSucceeded, payment.HasClosed,
	payment.RefundRequested, payment.RefundConfirmed, payment.RefundHasFailed,
	payment.RefundWasReplaced, payment.RefundWasSettled, payment.RefundMadeOutside,
}
